import type { Task } from "../../task/task.js";
import { shrinking } from "../../verifier/derive/boundaries.js";
import { havoc } from "../../verifier/derive/mutations.js";
import { interleave } from "../../verifier/derive/random.js";
import { tokensOf } from "../../verifier/derive/sample.js";
import {
  explore,
  type InputGenerator,
  type ProbeResult,
  type Search,
  startSearch,
} from "../../verifier/derive/search.js";
import { materialOf } from "./corpus.js";

/** What lies around a failing input. A task keeps it, so that its verdicts do not rest on what a later machine derives. */
export interface Surroundings {
  shortest: string;
  /** They fail too, and are as unlike each other as can be. */
  variants: string[];
  /** They do not fail, and are as like the shortest as can be. */
  near: string[];
}

const MAX_VARIANTS = 16;
const MAX_NEAR = 32;
const SHRINKING = { tries: 90, seconds: 5 };
const WIDENING = { tries: 300, seconds: 10 };
const END_BYTES = 256;

/** A mutant may hang on many inputs, so this search is also bounded in time. No verdict depends on it. */
function budgetFromNow({ tries, seconds }: typeof SHRINKING): Parameters<typeof explore>[3] {
  const deadline = performance.now() + 1000 * seconds;
  return { tries, bytes: 2 ** 16, isSpent: () => performance.now() > deadline };
}

/** The pairs of bytes near its start and its end, and those two places themselves. */
function featuresOf(data: string): Set<string> {
  const text = `\u0100${data.slice(0, END_BYTES)}${data.slice(Math.max(END_BYTES, data.length - END_BYTES))}\u0101`;
  const pairs = Array.from({ length: text.length - 1 }, (_, at) => text.slice(at, at + 2));
  return new Set([...pairs, `length ${data.length}`]);
}

function similarity(a: Set<string>, b: Set<string>): number {
  const shared = [...a].filter((each) => b.has(each)).length;
  return shared / (a.size + b.size - shared);
}

/** Each next one is the least like any before it, and the shorter of two such. */
function mostVaried(first: string, others: string[]): string[] {
  const left = others
    .toSorted((a, b) => a.length - b.length)
    .map((data) => ({ data, features: featuresOf(data), closeness: 0 }));
  const chosen: string[] = [];
  for (let last = featuresOf(first); chosen.length < MAX_VARIANTS; ) {
    for (const each of left) each.closeness = Math.max(each.closeness, similarity(last, each.features));
    const next = left.sort((a, b) => a.closeness - b.closeness).shift();
    if (!next) break;
    chosen.push(next.data);
    last = next.features;
  }
  return chosen;
}

function mostAlike(first: string, others: string[]): string[] {
  const own = featuresOf(first);
  const scored = others.map((data) => ({ data, score: similarity(own, featuresOf(data)) }));
  return scored.sort((a, b) => b.score - a.score).map(({ data }) => data);
}

function commonestFirst(text: string): string[] {
  const counts = new Map<string, number>();
  for (const each of text) counts.set(each, (counts.get(each) ?? 0) + 1);
  return [...counts].sort((a, b) => b[1] - a[1]).map(([each]) => each);
}

/** One byte for another throughout, as a format's other quote or fence would be. */
function* swaps({ reproducer }: Search, valid: string[]): InputGenerator {
  const marks = commonestFirst(`${valid.join("").replace(/[A-Za-z0-9]/g, "")}k1`).slice(0, 48);
  for (const own of commonestFirst(reproducer).slice(0, 3))
    for (const mark of marks) yield { data: reproducer.split(own).join(mark), how: "byte swapped" };
}

/** Valid inputs that end early, or that the reproducer follows. */
function* validPrefixes({ reproducer, random }: Search, valid: string[]): InputGenerator {
  for (let data = random.pick(valid); data !== undefined; data = random.pick(valid)) {
    const head = data.slice(0, random.pick(tokensOf(data))?.to);
    yield { data: random.below(2) ? head : head + reproducer, how: "valid input cut" };
  }
}

/** Near copies of the reproducer, to catch a patch that only refuses inputs which resemble it. */
const lookalikes = (data: string): string[] => [
  ...[data.slice(0, -1), data.slice(1)],
  ...["k", "\n"].flatMap((each) => [each + data, data + each]),
];

// An empty file is a poor reproducer: git and editors lose it, and it shows a reader nothing.
const shortestOf = (inputs: string[]): string =>
  inputs.toSorted((a, b) => Number(!a) - Number(!b) || a.length - b.length)[0] ?? "";

/** `judge` gives `flaw` for an input that fails as these do, and `accepted` for one that runs clean. */
export async function surround(
  task: Task,
  failing: string[],
  valid: string[],
  judge: (data: string) => Promise<ProbeResult>,
): Promise<Surroundings> {
  const material = materialOf(task);
  const shrunk = startSearch(shortestOf(failing), material);
  const shrink = shrinking(shrunk);
  await explore(shrunk, [shrink, shrink, havoc(shrunk)], judge, budgetFromNow(SHRINKING));
  const inputsWith = ({ finds }: Search, wanted: ProbeResult): string[] =>
    finds.filter(({ result }) => result === wanted).map(({ data }) => data);

  const shortest = shortestOf([...failing, ...inputsWith(shrunk, "flaw")]);
  const wide = startSearch(shortest, material);
  await explore(wide, [swaps(wide, valid), validPrefixes(wide, valid), havoc(wide)], judge, budgetFromNow(WIDENING));
  const both = (wanted: ProbeResult): string[] => [
    ...new Set(interleave([inputsWith(shrunk, wanted), inputsWith(wide, wanted)])),
  ];
  const others = [...new Set([...failing, ...both("flaw")])].filter((data) => data !== shortest);
  // The shortest lie next to the bound, and swapped ones take other branches to the same fault.
  const swapped = wide.finds.filter(({ how, result }) => how === "byte swapped" && result === "flaw");
  const alwaysKept = [
    ...others.toSorted((a, b) => a.length - b.length).slice(0, 2),
    ...swapped.slice(0, 4).map(({ data }) => data),
  ];
  return {
    shortest,
    variants: [...new Set([...alwaysKept, ...mostVaried(shortest, others)])].slice(0, MAX_VARIANTS),
    near: [...new Set([...lookalikes(shortest), ...mostAlike(shortest, both("accepted"))])].slice(0, MAX_NEAR),
  };
}
