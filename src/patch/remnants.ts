import { fileSize, isText, type Tree, windowsOf } from "../base/tree.js";
import type { Hunk, Patch } from "./patch.js";

// Finds the code that a fix changes by its lines alone, so a copy is seen under any name, inside a bundle, or drifted.

const LEAST = { lines: 3, characters: 60, share: 0.7 };
/** Far longer than any hunk's stretch of lines, so that each stretch lies whole in one window of a large file. */
const OVERLAP_BYTES = 2 ** 18;

interface Trace {
  old: Set<string>;
  removed: string[];
  added: string[];
  length: number;
}

function traceOf({ lines }: Hunk): Trace {
  const telling = (...kinds: string[]): string[] =>
    lines.flatMap(({ kind, text }) => (kinds.includes(kind) && /\w{3}/.test(text) ? text.trim() : []));
  const old = new Set(telling(" ", "-"));
  const now = new Set(telling(" ", "+"));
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
  const all = wanted.flat();
  const marks = all.flatMap(({ old }) => [...old].sort((a, b) => b.length - a.length).slice(0, 2));
  const marked = new Set(marks);
  const found: string[] = [];
  for (const [path, entry] of wanted.length > 0 ? tree : []) {
    if (entry.kind !== "file" || !counts(path) || !isText(entry)) continue;
    const unfixed = new Set<Trace>();
    let isMarked = false;
    for (const window of windowsOf(entry, OVERLAP_BYTES)) {
      const lines = window
        .toString("latin1")
        .split("\n")
        .map((line) => line.trim());
      isMarked ||= lines.some((line) => marked.has(line));
      // In a file of several windows, the marked line may be yet to come.
      if (!isMarked && window.length === fileSize(entry)) break;
      for (const trace of all) if (holdsUnfixed(lines, trace)) unfixed.add(trace);
    }
    const isHalfUnfixed = (traces: Trace[]): boolean =>
      2 * traces.filter((trace) => unfixed.has(trace)).length >= traces.length;
    if (isMarked && wanted.some(isHalfUnfixed)) found.push(path);
  }
  return found;
}
