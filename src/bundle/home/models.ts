import { existsSync, lstatSync, readFileSync } from "node:fs";
import { mkdir, rm, symlink } from "node:fs/promises";
import { join } from "node:path";
import { isFault } from "../../base/errors.js";
import { writeAtomically } from "../../base/files.js";
import { foldersIn, parsedAt } from "../../eval/files.js";
import { type ModelRecord, ModelStore } from "../../model/storage/model-store.js";
import type { Store } from "../../store/store.js";
import { Objects } from "../site/objects.js";
import type { InstalledRelease, Site } from "../site/site.js";

const DEFAULT_MODEL = "default model of the bundle";

/**
 * A marker file: a bundle stored this model, with these hashes. `model remove` leaves it, so the model stays removed.
 */
const markerPath = (modelStore: ModelStore, id: string): string => join(modelStore.folder, `${id}.bundled`);
const hashesOf = (record: ModelRecord | undefined): string => String(record?.files.map(({ sha256 }) => sha256));
const markedHashes = (modelStore: ModelStore, id: string): string | undefined =>
  existsSync(markerPath(modelStore, id)) ? readFileSync(markerPath(modelStore, id), "utf8") : undefined;

/** The models that a bundle stored, and that have since been retrained, or lost their weights to an uninstallation. */
function outdated(modelStore: ModelStore, bundled: Map<string, ModelRecord>): string[] {
  const isOutdated = (id: string): boolean => {
    const paths = modelStore.paths(id);
    const hashes = hashesOf(modelStore.record(id));
    const isOwn = paths.some((path) => lstatSync(path, { throwIfNoEntry: false })?.isFile());
    if (isOwn || markedHashes(modelStore, id) !== hashes) return false;
    return bundled.has(id) ? hashesOf(bundled.get(id)) !== hashes : !paths.every(existsSync);
  };
  const hasBase = (id: string): number => Number(Boolean(modelStore.record(id)?.base));
  const marked = modelStore.ids().filter((id) => markedHashes(modelStore, id));
  return marked.filter(isOutdated).sort((a, b) => hasBase(b) - hasBase(a));
}

async function addToStore(site: Site, modelStore: ModelStore, id: string, record: ModelRecord): Promise<void> {
  if (!modelStore.has(id) && markedHashes(modelStore, id) === hashesOf(record)) return;
  const { format: _, sha256: __, files, ...details } = record;
  const staged = files.map((file) => ({ ...file, from: join(modelStore.folder, `${file.name}.link`) }));
  try {
    for (const { from, sha256 } of staged) {
      await rm(from, { force: true });
      await symlink(new Objects(site).path(sha256), from);
    }
    await modelStore.add(id, staged, details);
    await writeAtomically(markerPath(modelStore, id), hashesOf(record));
  } finally {
    for (const { from } of staged) await rm(from, { force: true });
  }
}

/** The weights stay in the prefix, where the service cannot change them, and the model store links to them. Returns warnings. */
export async function linkModels(
  { site, release, modelStore }: { site: Site; release: Pick<InstalledRelease, "folder">; modelStore: ModelStore },
  settings: Pick<Store["settings"], "recall" | "remember">,
): Promise<string[]> {
  const folder: string = join(release.folder, "models");
  const warnings: string[] = [];
  const warn =
    (what: string) =>
    (error: unknown): void => {
      if (!isFault(error, "usage")) throw error;
      warnings.push(`${what} ${error.message}`);
    };
  const bundled = new Map(
    foldersIn(folder).map((id) => [id, new ModelStore(join(folder, id)).record("record") as ModelRecord]),
  );
  await mkdir(modelStore.folder, { recursive: true });
  for (const id of outdated(modelStore, bundled))
    await modelStore
      .locked(id, () => modelStore.remove(id).then(() => rm(markerPath(modelStore, id))))
      .catch(warn(`The earlier ${id} stays.`));
  for (const [id, record] of bundled)
    await modelStore
      .locked(id, () => addToStore(site, modelStore, id, record))
      .catch(warn(`The bundle's ${id} was left out.`));

  // A default that the site chose itself stays.
  const named = join(folder, "default.json");
  const wanted = existsSync(named) ? parsedAt(named, (text) => String(JSON.parse(text).id)) : undefined;
  if (wanted && modelStore.has(wanted) && [undefined, settings.recall(DEFAULT_MODEL)].includes(modelStore.defaultId()))
    await modelStore.makeDefault(wanted);
  settings.remember(DEFAULT_MODEL, wanted ?? null);
  return warnings;
}
