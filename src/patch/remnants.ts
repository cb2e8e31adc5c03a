import { fileSize, isText, type Tree, windowsOf } from "../base/tree.js";
import type { Hunk, Patch } from "./patch.js";

// Finds the code that a fix changes by its lines alone, so a copy is seen under any name, inside a bundle, or drifted.

const LEAST = { lines: 3, characters: 60, share: 0.7 };
/** Far longer than any hunk's stretch of lines, so that each stretch lies whole in one window of a large file. */
const OVERLAP_BYTES = 2 ** 18;

interface HunkSignature {
  old: Set<string>;
  removed: string[];
  added: string[];
  length: number;
}

function signatureOf({ lines }: Hunk): HunkSignature {
  const significantLines = (...kinds: string[]): string[] =>
    lines.flatMap(({ kind, text }) => (kinds.includes(kind) && /\w{3}/.test(text) ? text.trim() : []));
  const old = new Set(significantLines(" ", "-"));
  const now = new Set(significantLines(" ", "+"));
  return {
    old,
    removed: [...old].filter((line) => !now.has(line)),
    added: [...now].filter((line) => !old.has(line)),
    length: lines.length,
  };
}

const isDistinctive = ({ old, removed, added }: HunkSignature): boolean =>
  old.size >= LEAST.lines && [...old].join("").length >= LEAST.characters && removed.length + added.length > 0;

/** Whether some stretch holds most of the hunk's old lines, and not its change. */
function holdsUnfixed(lines: string[], { old, removed, added, length }: HunkSignature): boolean {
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
export function remnantsOf(patches: Patch[], tree: Tree, isIncluded: (path: string) => boolean): string[] {
  const wanted = patches
    .flatMap(({ files }) => files.map(({ hunks }) => hunks.map(signatureOf).filter(isDistinctive)))
    .filter((signatures) => signatures.length > 0);
  const all = wanted.flat();
  const marks = all.flatMap(({ old }) => [...old].sort((a, b) => b.length - a.length).slice(0, 2));
  const marked = new Set(marks);
  const found: string[] = [];
  for (const [path, entry] of wanted.length > 0 ? tree : []) {
    if (entry.kind !== "file" || !isIncluded(path) || !isText(entry)) continue;
    const unfixed = new Set<HunkSignature>();
    let isMarked = false;
    for (const window of windowsOf(entry, OVERLAP_BYTES)) {
      const lines = window
        .toString("latin1")
        .split("\n")
        .map((line) => line.trim());
      isMarked ||= lines.some((line) => marked.has(line));
      // In a file of several windows, the marked line may be yet to come.
      if (!isMarked && window.length === fileSize(entry)) break;
      for (const signature of all) if (holdsUnfixed(lines, signature)) unfixed.add(signature);
    }
    const isHalfUnfixed = (signatures: HunkSignature[]): boolean =>
      2 * signatures.filter((signature) => unfixed.has(signature)).length >= signatures.length;
    if (isMarked && wanted.some(isHalfUnfixed)) found.push(path);
  }
  return found;
}
