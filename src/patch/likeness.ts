import type { Tree } from "../base/tree.js";
import { type Changes, effective, writeDiff } from "./changes.js";

/** The comparison is quadratic at best, so longer diffs are compared by their beginnings. */
const MOST_CHARACTERS = 4000;

type CharacterRange = [from: number, to: number];

/** The longest common run, and of those the earliest in `a`, and then in `b`. */
function longestRun(
  a: string,
  b: string,
  [aFrom, aTo]: CharacterRange,
  [bFrom, bTo]: CharacterRange,
): [number, number, number] {
  let best: [number, number, number] = [aFrom, bFrom, 0];
  const lengths = new Uint32Array(bTo - bFrom);
  for (let i = aFrom; i < aTo; i++) {
    const code = a.charCodeAt(i);
    for (let j = bFrom, diagonal = 0; j < bTo; j++) {
      const length = code === b.charCodeAt(j) ? diagonal + 1 : 0;
      diagonal = lengths[j - bFrom] ?? 0;
      lengths[j - bFrom] = length;
      if (length > best[2]) best = [i - length + 1, j - length + 1, length];
    }
  }
  return best;
}

/** Bounds the work on texts that are built to match in many short runs. What is left then counts as unlike. */
const MOST_COMPARISONS = 200_000_000;

/** Ratcliff and Obershelp's ratio, as Python's difflib gives it without its junk rule. */
export function similarity(a: string, b: string): number {
  let matched = 0;
  let comparisons = 0;
  const pending: [CharacterRange, CharacterRange][] = [
    [
      [0, a.length],
      [0, b.length],
    ],
  ];
  for (const [inA, inB] of pending) {
    comparisons += (inA[1] - inA[0]) * (inB[1] - inB[0]);
    if (comparisons > MOST_COMPARISONS) break;
    const [i, j, length] = longestRun(a, b, inA, inB);
    matched += length;
    if (length > 0)
      pending.push(
        [
          [inA[0], i],
          [inB[0], j],
        ],
        [
          [i + length, inA[1]],
          [j + length, inB[1]],
        ],
      );
  }
  return a.length + b.length === 0 ? 1 : (2 * matched) / (a.length + b.length);
}

/** SWE-RL's signal, from 0 to 1: the mean similarity of two patches' hunks, over the files that either changes. */
export function likeness(source: Tree, proposed: Changes, reference: Changes): number {
  const ours = effective(source, proposed);
  const theirs = effective(source, reference);
  const hunks = (changes: Changes, path: string): string => {
    const diff = writeDiff(source, new Map([[path, changes.get(path) ?? null]])).toString();
    return diff
      .slice(diff.indexOf("\n@@") + 1)
      .trim()
      .slice(0, MOST_CHARACTERS);
  };
  const paths = new Set([...ours.keys(), ...theirs.keys()]);
  const shared = [...paths].filter((path) => ours.has(path) && theirs.has(path));
  return shared.reduce((sum, path) => sum + similarity(hunks(ours, path), hunks(theirs, path)), 0) / (paths.size || 1);
}
