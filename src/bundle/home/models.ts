import { existsSync, lstatSync, readFileSync } from "node:fs";
import { mkdir, rm, symlink } from "node:fs/promises";
import { join } from "node:path";
import { isFault } from "../../base/errors.js";
import { writeAtomically } from "../../base/files.js";
import { foldersIn, parsedAt } from "../../eval/files.js";
import { type ModelRecord, Shelf } from "../../model/shelf/shelf.js";
import type { Store } from "../../store/store.js";
import { Objects } from "../site/objects.js";
import type { Release, Site } from "../site/site.js";

const DEFAULT_MODEL = "default model of the bundle";

/** Says that a bundle shelved this model, and with which hashes. `model remove` leaves it, so the model stays removed. */
const markOf = (shelf: Shelf, id: string): string => join(shelf.folder, `${id}.bundled`);
const hashesOf = (record: ModelRecord | undefined): string => String(record?.files.map(({ sha256 }) => sha256));
const markedWith = (shelf: Shelf, id: string): string | undefined =>
  existsSync(markOf(shelf, id)) ? readFileSync(markOf(shelf, id), "utf8") : undefined;

/** Those that a bundle shelved, and that have since been retrained, or lost their weights to an uninstallation. */
function outdated(shelf: Shelf, brought: Map<string, ModelRecord>): string[] {
  const isOutdated = (id: string): boolean => {
    const paths = shelf.paths(id);
    const hashes = hashesOf(shelf.record(id));
    const isOwn = paths.some((path) => lstatSync(path, { throwIfNoEntry: false })?.isFile());
    if (isOwn || markedWith(shelf, id) !== hashes) return false;
    return brought.has(id) ? hashesOf(brought.get(id)) !== hashes : !paths.every(existsSync);
  };
  const hasBase = (id: string): number => Number(Boolean(shelf.record(id)?.base));
  const marked = shelf.ids().filter((id) => markedWith(shelf, id));
  return marked.filter(isOutdated).sort((a, b) => hasBase(b) - hasBase(a));
}

async function shelve(site: Site, shelf: Shelf, id: string, record: ModelRecord): Promise<void> {
  if (!shelf.has(id) && markedWith(shelf, id) === hashesOf(record)) return;
  const { format: _, sha256: __, files, ...details } = record;
  const staged = files.map((file) => ({ ...file, from: join(shelf.folder, `${file.name}.link`) }));
  try {
    for (const { from, sha256 } of staged) {
      await rm(from, { force: true });
      await symlink(new Objects(site).path(sha256), from);
    }
    await shelf.add(id, staged, details);
    await writeAtomically(markOf(shelf, id), hashesOf(record));
  } finally {
    for (const { from } of staged) await rm(from, { force: true });
  }
}

/** The weights stay in the prefix, where the service cannot change them, and the shelf links to them. Returns warnings. */
export async function shelveModels(
  { site, release, shelf }: { site: Site; release: Pick<Release, "folder">; shelf: Shelf },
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
  const brought = new Map(
    foldersIn(folder).map((id) => [id, new Shelf(join(folder, id)).record("record") as ModelRecord]),
  );
  await mkdir(shelf.folder, { recursive: true });
  for (const id of outdated(shelf, brought))
    await shelf
      .locked(id, () => shelf.remove(id).then(() => rm(markOf(shelf, id))))
      .catch(warn(`The earlier ${id} stays.`));
  for (const [id, record] of brought)
    await shelf.locked(id, () => shelve(site, shelf, id, record)).catch(warn(`The bundle's ${id} was left out.`));

  // A default that the site chose itself stays.
  const named = join(folder, "default.json");
  const wanted = existsSync(named) ? parsedAt(named, (text) => String(JSON.parse(text).id)) : undefined;
  if (wanted && shelf.has(wanted) && [undefined, settings.recall(DEFAULT_MODEL)].includes(shelf.defaultId()))
    await shelf.makeDefault(wanted);
  settings.remember(DEFAULT_MODEL, wanted ?? null);
  return warnings;
}
