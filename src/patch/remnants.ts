import { fileAt, isText, type Tree } from "../base/tree.js";
import type { Hunk, Patch } from "./patch.js";

// Finds the code that a fix changes by its lines alone, so a copy is seen under any name, inside a bundle, or drifted.

const LEAST = { lines: 3, characters: 60, share: 0.7 };

interface Trace {
  old: Set<string>;
  removed: string[];
  added: string[];
  length: number;
}

function traceOf({ lines }: Hunk): Trace {
  const telling = (...kinds: string[]): string[] =>
    lines.flatMap(({ kind, text }) => (kinds.includes(kind) && /\w{3}/.test(text) ? text.trim() : []));
  const [old, now] = [new Set(telling(" ", "-")), new Set(telling(" ", "+"))];
  return {
    old,
    removed: [...old].filter((line) => !now.has(line)),
    added: [...now].filter((line) => !old.has(line)),
    length: lines.length,
  };
}

const isTelling = ({ old, removed, added }: Trace): boolean =>
  old.size >= LEAST.lines && [...old].join("").length >= LEAST.characters && removed.length + added.length > 0;

/** Whether some stretch holds most of the hunk's old lines, and not its change. */
function holdsUnfixed(lines: string[], { old, removed, added, length }: Trace): boolean {
  return lines.some((line, at) => {
    if (!old.has(line)) return false;
    const stretch = new Set(lines.slice(at, at + 2 * length));
    if ([...old].filter((each) => stretch.has(each)).length < LEAST.share * old.size) return false;
    const around = new Set(lines.slice(Math.max(0, at - length), at + 2 * length));
    return added.length > 0
      ? added.filter((each) => around.has(each)).length < added.length / 2
      : removed.some((each) => around.has(each));
  });
}

/** The files that hold, still unfixed, at least half of what one of these patches changes in one file. */
export function remnantsOf(patches: Patch[], tree: Tree, counts: (path: string) => boolean): string[] {
  const wanted = patches
    .flatMap(({ files }) => files.map(({ hunks }) => hunks.map(traceOf).filter(isTelling)))
    .filter((traces) => traces.length > 0);
  const marks = wanted.flat().flatMap(({ old }) => [...old].sort((a, b) => b.length - a.length).slice(0, 2));
  const marked = new Set(marks);
  const found: string[] = [];
  for (const path of wanted.length > 0 ? tree.keys() : []) {
    const bytes = counts(path) ? fileAt(tree, path)?.bytes : undefined;
    if (!bytes || !isText(bytes)) continue;
    const lines = bytes
      .toString("latin1")
      .split("\n")
      .map((line) => line.trim());
    if (!lines.some((line) => marked.has(line))) continue;
    if (wanted.some((traces) => 2 * traces.filter((trace) => holdsUnfixed(lines, trace)).length >= traces.length))
      found.push(path);
  }
  return found;
}
