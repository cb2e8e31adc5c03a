import { existsSync, readFileSync } from "node:fs";
import { rename, rm } from "node:fs/promises";
import { join } from "node:path";
import { z } from "zod";
import { createAtomically, requireSpace, writeAtomically } from "../base/files.js";
import { hashFile } from "../base/hash.js";
import { download } from "../net/download.js";
import type { Guard } from "../net/guard.js";
import { modelHub } from "../net/mirrors.js";
import type { Card } from "./cards.js";
import { convertCheckpoint } from "./convert/checkpoint.js";

/** Q8_0 takes 34 bytes for what bfloat16 holds in 64. */
const CONVERTED_SHARE = 0.55;

/** The models of one home: `ID.gguf`, `ID.json` with its origin and hash, and `default.json`. */
export class Shelf {
  constructor(private readonly folder: string) {}

  /** The model's file, if it is on the shelf. */
  find(id: string): string | undefined {
    const path = join(this.folder, `${id}.gguf`);
    return /^\w[\w.-]*$/.test(id) && existsSync(path) ? path : undefined;
  }

  defaultModel(): string | undefined {
    const path = join(this.folder, "default.json");
    if (!existsSync(path)) return undefined;
    return this.find(z.object({ id: z.string() }).parse(JSON.parse(readFileSync(path, "utf8"))).id);
  }

  makeDefault(id: string): Promise<void> {
    return writeAtomically(join(this.folder, "default.json"), `${JSON.stringify({ id })}\n`);
  }

  async fetch(card: Card, guard: Guard, signal: AbortSignal, onStep: (step: string) => void): Promise<void> {
    const needed = card.downloadGiB * 2 ** 30 * (card.preTokenizer ? 1 + CONVERTED_SHARE : 1);
    await requireSpace(this.folder, needed, `The model ${card.id}`);
    const hub = modelHub();
    for (const address of [hub.url, ...hub.storage]) guard.allow(address);
    const downloads = join(this.folder, `${card.id}.download`);
    for (const [name, hex] of Object.entries(card.files)) {
      let reported = 0;
      const onProgress = (received: number, total: number): void => {
        const percent = Math.floor((5 * received) / total) * 20;
        if (total > 2 ** 28 && percent > reported) onStep(`${name}: ${percent}%`);
        reported = percent;
      };
      const [url, path] = [`${hub.url}/${card.repository}/resolve/${card.revision}/${name}`, join(downloads, name)];
      const digest = hex ? { algorithm: "sha256" as const, hex } : undefined;
      if (!existsSync(path)) await download(guard, { url, path, digest, signal, onProgress });
    }
    await createAtomically(join(this.folder, `${card.id}.gguf`), async (out) => {
      if (card.preTokenizer) {
        onStep("converting to GGUF");
        await convertCheckpoint({ folder: downloads, out, preTokenizer: card.preTokenizer, signal });
      } else await rename(join(downloads, Object.keys(card.files)[0] ?? ""), out);
      const record = { format: 1, sha256: await hashFile(out), card };
      await writeAtomically(join(this.folder, `${card.id}.json`), `${JSON.stringify(record, null, 2)}\n`);
    });
    await rm(downloads, { recursive: true });
  }
}
