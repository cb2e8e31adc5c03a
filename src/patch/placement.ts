import { posix } from "node:path";
import { fileAt, isText, type Tree } from "../base/tree.js";

/** Where one tree's files lie in another: the folder `from` there is the folder `to` here. Each ends in `/` or is empty. */
export interface Placement {
  from: string;
  to: string;
}

/** A file with fewer distinct lines is like too many others. */
const LEAST_LINES = 4;

export const prefixOf = (folder = ""): string => (folder && !folder.endsWith("/") ? `${folder}/` : folder);

export const moved = ({ from, to }: Placement, path: string): string | undefined =>
  path.startsWith(from) ? to + path.slice(from.length) : undefined;

export const reversed = ({ from, to }: Placement): Placement => ({ from: to, to: from });

function placementOf(theirs: string, ours: string): Placement {
  const [a, b] = [theirs.split("/"), ours.split("/")];
  while (a.length > 0 && a.at(-1) === b.at(-1)) for (const parts of [a, b]) parts.pop();
  return { from: prefixOf(a.join("/")), to: prefixOf(b.join("/")) };
}

function distinctLines(bytes: Buffer): Set<string> {
  const lines = bytes.toString("latin1").split("\n");
  return new Set(lines.map((line) => line.replace(/\s+/g, "")).filter((line) => line.length > 3));
}

/** Whether two files share at least half of their lines, as two versions of one file do. */
export function resembles(a: Buffer, b: Buffer): boolean {
  if (a.equals(b)) return true;
  if (!isText(a) || !isText(b)) return false;
  const [first, second] = [distinctLines(a), distinctLines(b)];
  return 2 * [...first].filter((line) => second.has(line)).length >= Math.max(first.size, second.size, 1);
}

/** Each placement that puts one of `paths` on a file of the same name for which `fits` holds. The fullest comes first. */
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

/** The copies in `tree` of a library, known by the content of its `keys`. A file belongs to one copy at most. */
export function copiesOf(library: Tree, keys: string[], tree: Tree): Placement[] {
  const telling = keys.filter(
    (path) => distinctLines(fileAt(library, path)?.bytes ?? Buffer.alloc(0)).size >= LEAST_LINES,
  );
  const alike = (theirs: string, ours: string): boolean => {
    const [a, b] = [fileAt(library, theirs), fileAt(tree, ours)];
    return !!a && !!b && resembles(a.bytes, b.bytes);
  };
  const taken = new Set<string>();
  return placements(telling, tree, alike).filter((placement) => {
    const own = telling.flatMap((path) => {
      const ours = moved(placement, path);
      return ours !== undefined && !taken.has(ours) && alike(path, ours) ? [ours] : [];
    });
    for (const path of own) taken.add(path);
    return own.length > 0;
  });
}
