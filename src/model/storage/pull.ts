import { existsSync } from "node:fs";
import { rm, stat } from "node:fs/promises";
import { join } from "node:path";
import { requireSpace } from "../../base/files.js";
import { hashFile } from "../../base/hash.js";
import { download } from "../../net/download.js";
import type { Guard } from "../../net/guard.js";
import { modelHub } from "../../net/mirrors.js";
import { convertCheckpoint } from "../convert/checkpoint.js";
import { partSuffix, readProfile } from "../gguf/profile.js";
import type { Card } from "./cards.js";
import type { ModelStore, StoredModelFile } from "./model-store.js";

/** What slow work in the model store needs from its caller. */
export interface DownloadContext {
  guard: Guard;
  signal: AbortSignal;
  say(step: string): void;
}

/** Q8_0 takes 34 bytes for what bfloat16 holds in 64. */
const CONVERTED_SHARE = 0.55;

export async function fetchFromHub(
  { guard, signal, say }: DownloadContext,
  file: { repository: string; revision: string; name: string; sha256?: string | null },
  path: string,
): Promise<void> {
  const hub = modelHub();
  for (const address of [hub.url, ...hub.storage]) guard.allow(address);
  let reported = 0;
  const onProgress = (received: number, total: number): void => {
    const percent = Math.floor((5 * received) / total) * 20;
    if (total > 2 ** 28 && percent > reported) say(`${file.name}: ${percent}%`);
    reported = percent;
  };
  const digest = file.sha256 ? { algorithm: "sha256" as const, hex: file.sha256 } : undefined;
  await download(guard, {
    url: `${hub.url}/${file.repository}/resolve/${file.revision}/${file.name}`,
    path,
    digest,
    signal,
    onProgress,
  });
}

/** Hashes finished files, and gives them their names in the model store. */
export async function stage(
  id: string,
  paths: string[],
  signal: AbortSignal,
): Promise<(StoredModelFile & { from: string })[]> {
  const staged = [];
  for (const [index, from] of paths.entries()) {
    const [{ size }, sha256] = await Promise.all([stat(from), hashFile(from, "sha256", signal)]);
    staged.push({ from, name: `${id}${partSuffix(index, paths.length)}.gguf`, sha256, bytes: size });
  }
  return staged;
}

/** Fetches a card's model, unless it is in the model store and whole. Returns whether it had to. */
export function pull(modelStore: ModelStore, card: Card, context: DownloadContext): Promise<boolean> {
  const { id, preTokenizer } = card;
  const { signal, say } = context;
  const work = async (): Promise<boolean> => {
    if (modelStore.has(id) && (await modelStore.problems(id, { signal })).length === 0) return false;
    say(`fetching the model ${id} (${card.downloadGiB} GiB, ${card.licence})`);
    await requireSpace(
      modelStore.folder,
      card.downloadGiB * 2 ** 30 * (preTokenizer ? 1 + CONVERTED_SHARE : 1),
      `The model ${id}`,
    );
    const folder = join(modelStore.folder, `${id}.download`);
    const pinned = preTokenizer ? undefined : modelStore.record(id)?.files;
    for (const [index, [name, known]] of Object.entries(card.files).entries()) {
      const file = { ...card, name, sha256: known ?? pinned?.[index]?.sha256 };
      if (!existsSync(join(folder, name))) await fetchFromHub(context, file, join(folder, name));
    }
    const path = join(folder, preTokenizer ? "converted.gguf" : (Object.keys(card.files)[0] ?? ""));
    if (preTokenizer) {
      say("converting to GGUF");
      await convertCheckpoint({ folder, out: path, preTokenizer, signal });
    }
    try {
      await modelStore.add(id, await stage(id, readProfile({ path }).parts, signal), { card });
    } finally {
      // Files that were refused must not pass for finished downloads next time.
      if (!signal.aborted) await rm(folder, { recursive: true });
    }
    return true;
  };
  return modelStore.locked(id, work, signal);
}
