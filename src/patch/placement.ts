import { posix } from "node:path";
import { fileAt, isText, type Tree } from "../base/tree.js";
import { includedFile, includesOf } from "./includes.js";
import { type FileMatch, isHeader, languageOf, versionsOf } from "./versions.js";

/** Where one tree's files lie in another: the folder `from` there is the folder `to` here. Each ends in `/` or is empty. */
export interface Placement {
  from: string;
  to: string;
  /** The files that lie elsewhere or have another name, each by its whole path there and here. */
  renamed?: ReadonlyMap<string, string>;
}

/** A file with fewer distinct lines is like too many others. */
const LEAST_LINES = 4;

export const prefixOf = (folder = ""): string => (folder && !folder.endsWith("/") ? `${folder}/` : folder);

/** No two paths move to one: a file whose place a renamed one has taken moves nowhere. */
export function moved({ from, to, renamed }: Placement, path: string): string | undefined {
  if (renamed?.has(path)) return renamed.get(path);
  if (!path.startsWith(from)) return undefined;
  const place = to + path.slice(from.length);
  return renamed && [...renamed.values()].includes(place) ? undefined : place;
}

export function reversed({ from, to, renamed }: Placement): Placement {
  if (!renamed) return { from: to, to: from };
  return { from: to, to: from, renamed: new Map([...renamed].map(([theirs, ours]) => [ours, theirs])) };
}

/** The folders that put one file in the other's folder, whatever the two are called. */
export function placementOf(theirs: string, ours: string): Placement {
  const from = theirs.split("/").slice(0, -1);
  const to = ours.split("/").slice(0, -1);
  while (from.length > 0 && from.at(-1) === to.at(-1)) {
    from.pop();
    to.pop();
  }
  return { from: prefixOf(from.join("/")), to: prefixOf(to.join("/")) };
}

function distinctLines(bytes: Buffer): Set<string> {
  const lines = bytes.toString("latin1").split("\n");
  return new Set(lines.map((line) => line.replace(/\s+/g, "")).filter((line) => line.length > 3));
}

/** Whether two files share at least half of their lines, as two versions of one file do. */
export function resembles(a: Buffer, b: Buffer): boolean {
  if (a.equals(b)) return true;
  if (!isText(a) || !isText(b)) return false;
  const first = distinctLines(a);
  const second = distinctLines(b);
  return 2 * [...first].filter((line) => second.has(line)).length >= Math.max(first.size, second.size, 1);
}

/**
 * Each placement that puts one of `paths` on a file of the same name for which `fits` holds. The one that places the
 * most files comes first.
 */
export function placements(paths: string[], tree: Tree, fits: (theirs: string, ours: string) => boolean): Placement[] {
  const byName = new Map<string, string[]>();
  for (const path of paths) byName.set(posix.basename(path), [...(byName.get(posix.basename(path)) ?? []), path]);
  const found = new Map<string, Placement & { files: number }>();
  for (const [ours, { kind }] of tree) {
    for (const theirs of kind === "file" ? (byName.get(posix.basename(ours)) ?? []) : []) {
      if (!fits(theirs, ours)) continue;
      const placement = placementOf(theirs, ours);
      const key = `${placement.from}\0${placement.to}`;
      found.set(key, { ...placement, files: (found.get(key)?.files ?? 0) + 1 });
    }
  }
  const length = ({ from, to }: Placement): number => from.length + to.length;
  return [...found.values()]
    .sort((a, b) => b.files - a.files || length(a) - length(b))
    .map(({ from, to }) => ({ from, to }));
}

/** Gives `theirs` the place of `ours`. */
export function withFile(placement: Placement, theirs: string, ours: string): Placement {
  if (moved(placement, theirs) === ours) return placement;
  return { ...placement, renamed: new Map([...(placement.renamed ?? []), [theirs, ours]]) };
}

/** A copy as it is being pieced together. */
interface Found {
  placement: Placement;
  /** From the library's paths to the tree's. */
  files: Map<string, string>;
}

function add(copy: Found, { theirs, ours }: FileMatch): void {
  copy.placement = withFile(copy.placement, theirs, ours);
  copy.files.set(theirs, ours);
}

function isVersionAt(library: Tree, theirs: string, tree: Tree, ours: string | undefined): boolean {
  const original = fileAt(library, theirs);
  const entry = ours === undefined ? undefined : fileAt(tree, ours);
  return !!original && !!entry && resembles(original.bytes, entry.bytes);
}

function copiesByName(library: Tree, keys: string[], tree: Tree): Found[] {
  const alike = (theirs: string, ours: string): boolean => isVersionAt(library, theirs, tree, ours);
  const taken = new Set<string>();
  return placements(keys, tree, alike).flatMap((placement) => {
    const files = new Map<string, string>();
    for (const theirs of keys) {
      const ours = moved(placement, theirs);
      if (ours === undefined || taken.has(ours) || !alike(theirs, ours)) continue;
      files.set(theirs, ours);
      taken.add(ours);
    }
    return files.size > 0 ? [{ placement, files }] : [];
  });
}

/** The library's files in the languages of `paths`. */
function codeLike(library: Tree, paths: string[]): string[] {
  const languages = new Set(paths.map(languageOf));
  return [...library.keys()].filter((path) => languages.has(languageOf(path)));
}

/** Versions of the keys under other names, the most similar first. */
function renamedKeys(library: Tree, keys: string[], tree: Tree, taken: Set<string>): FileMatch[] {
  const free = [...tree.keys()].filter((path) => !taken.has(path));
  const near = versionsOf(library, keys, tree, free).map(({ ours }) => ours);
  if (near.length === 0) return [];
  // A library may have two files that are much alike, of which only one is a key.
  const code = [...new Set([...keys, ...codeLike(library, keys)])];
  const versions = versionsOf(library, code, tree, near).filter(({ theirs }) => keys.includes(theirs));
  return versions.sort((a, b) => b.share - a.share);
}

/** Adds the library's other files that the copy keeps under other names: beside its keys, or as headers that they include. */
function addCompanions(copy: Found, library: Tree, tree: Tree, taken: Set<string>): void {
  const files = [...copy.files.values()];
  const folders = new Set(files.map((ours) => posix.dirname(ours)));
  const included = files
    .filter((ours) => languageOf(ours) === "c")
    .flatMap((ours) =>
      includesOf(fileAt(tree, ours)?.bytes).flatMap(({ name }) => includedFile(tree, ours, name) ?? []),
    )
    .filter(isHeader);
  const beside = [...tree.keys()].filter((path) => folders.has(posix.dirname(path)));
  const back = reversed(copy.placement);
  const unmatched = [...new Set([...included, ...beside])].filter(
    (ours) => !taken.has(ours) && !isVersionAt(library, moved(back, ours) ?? "", tree, ours),
  );
  if (unmatched.length === 0) return;
  // The files keep their order, so an included header comes before another version that is only in the same folder.
  for (const version of versionsOf(library, codeLike(library, [...copy.files.keys()]), tree, unmatched)) {
    const { theirs, ours } = version;
    if (copy.files.has(theirs)) continue;
    const place = moved(copy.placement, theirs);
    const isPreferred = included.includes(ours) && !included.includes(place ?? "");
    if (isPreferred || !isVersionAt(library, theirs, tree, place)) add(copy, version);
  }
}

/** The copies in `tree` of a library, known by the content of its `keys`, under any names. A key belongs to one copy at most. */
export function copiesOf(library: Tree, keys: string[], tree: Tree): Placement[] {
  const distinctiveKeys = keys.filter(
    (path) => distinctLines(fileAt(library, path)?.bytes ?? Buffer.alloc(0)).size >= LEAST_LINES,
  );
  const copies = copiesByName(library, distinctiveKeys, tree);
  const keysFound = (): Set<string> => new Set(copies.flatMap(({ files }) => [...files.values()]));
  for (const version of renamedKeys(library, distinctiveKeys, tree, keysFound())) {
    const placement = placementOf(version.theirs, version.ours);
    const isNear = (other: Placement): boolean => other.from === placement.from && other.to === placement.to;
    const near = copies.find((copy) => isNear(copy.placement) && !copy.files.has(version.theirs));
    const copy = near ?? { placement, files: new Map() };
    if (!near) copies.push(copy);
    add(copy, version);
  }
  const taken = keysFound();
  for (const copy of copies) addCompanions(copy, library, tree, taken);
  return copies.map(({ placement }) => placement);
}
