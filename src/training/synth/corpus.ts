import { z } from "zod";
import type { Outcome } from "../../sandbox/sandbox.js";
import type { Task } from "../../task/task.js";
import { boundaries } from "../../verifier/derive/boundaries.js";
import { counts } from "../../verifier/derive/counts.js";
import { gatherMaterial, type Material } from "../../verifier/derive/material.js";
import { havoc } from "../../verifier/derive/mutations.js";
import { interleave } from "../../verifier/derive/random.js";
import { dataOf } from "../../verifier/derive/sample.js";
import { explore, type ProbeResult, startSearch } from "../../verifier/derive/search.js";
import { otherFault } from "../../verifier/faults.js";
import { fuzz } from "../../verifier/fuzzer.js";
import { observe, sameObservation } from "../../verifier/observation.js";
import { extensionOf, feed, type OriginalBuild } from "./original.js";

/** Inputs on which the original has no fault. It is gathered once, and replayed on every mutant. */
export const corpusSchema = z.object({
  /** The task's and the project's own. */
  given: z.array(z.string()),
  /** Made from those, around the points where the original starts to refuse them. */
  edges: z.array(z.string()),
  fuzzed: z.array(z.string()),
  /** The functions that the fuzz target holds, and never entered. */
  unreached: z.array(z.string()),
});
export type Corpus = z.infer<typeof corpusSchema>;

const MAX_GIVEN = 60;
const MAX_EDGES = 200;
const MAX_BYTES = 2 ** 14;
const STARTS = 6;
const TRIES_A_START = 30;
const ROUND_SECONDS = 3;

export function materialOf(task: Task): Material {
  const model = task.reproducer?.input ?? task.oracle.behaviour?.inputs[0] ?? task.fuzz?.corpus[0];
  const input = { name: `input${extensionOf(task)}`, bytes: model?.bytes ?? Buffer.alloc(0) };
  return gatherMaterial(task, { run: "", input, failsWith: "sanitizer" }, undefined);
}

function givenInputs({ reproducer, oracle, fuzz: target }: Task, { files, literals }: Material): string[] {
  const flawed = [...(reproducer ? [reproducer.input] : []), ...oracle.variants];
  const own = [flawed, oracle.behaviour?.inputs ?? [], target?.corpus ?? []].map((inputs) =>
    inputs.map(({ bytes }) => dataOf(bytes)),
  );
  const found = interleave([files.map(({ data }) => data), literals.slice(0, MAX_GIVEN / 3)]);
  const small = [...interleave(own), ...found].filter((data) => data.length <= MAX_BYTES);
  return [...new Set([...flawed.slice(0, 1).map(({ bytes }) => dataOf(bytes)), ...small, "a"])];
}

/** The input with its first word padded, and truncated copies of it, to exercise length checks. */
const lengthVariants = (data: string): string[] => [
  data.replace(/[A-Za-z]+|$/, (word) => word.padEnd(300, word || "A")),
  ...[data.length - 1, data.length - 2, data.length >> 1].map((length) => data.slice(0, Math.max(0, length))),
];

/** An off-by-one shows only on the first input that the original refuses, which the verifier's bisection finds. */
async function edgesOf(
  given: string[],
  material: Material,
  run: (data: string) => Promise<Outcome>,
): Promise<string[]> {
  const short = given.filter((data) => data.length <= MAX_BYTES).slice(0, STARTS * 2);
  const starts = [...short, ...short.flatMap(lengthVariants)];
  const refused: string[] = [];
  for (const data of starts) if ((await run(data)).exitCode !== 0) refused.push(data);
  const found = [short.flatMap(lengthVariants)];
  for (const start of [...new Set([...refused, ...starts])].slice(0, STARTS)) {
    const before = observe(await run(start));
    const compare = async (data: string): Promise<ProbeResult> =>
      sameObservation(before, observe(await run(data))) ? "flaw" : "accepted";
    const search = startSearch(start, material);
    const bisection = boundaries(search);
    const budget = { tries: TRIES_A_START, seconds: 60, bytes: MAX_BYTES };
    await explore(search, [bisection, bisection, counts(search), havoc(search)], compare, budget);
    found.push(search.finds.map(({ data }) => data));
  }
  return [...new Set(interleave(found))].filter((data) => !given.includes(data));
}

async function grow({ build, task }: OriginalBuild, seeds: string[], seed: number, seconds: number): Promise<string[]> {
  const pool = new Set(seeds);
  // A round hands back a limited number of finds, so several short ones keep more than one long one.
  for (let round = 0; round * ROUND_SECONDS < seconds; round++) {
    const run = { seed: 1 + ((seed + round * 10) % 100), seconds: Math.min(seconds, ROUND_SECONDS), keepGoing: true };
    const { corpus, faults } = await fuzz(build, task, [...pool], run);
    for (const data of corpus) pool.add(data);
    for (const data of faults) pool.delete(data);
  }
  return [...pool];
}

async function unreachedBy({ build, task }: OriginalBuild, seeds: string[]): Promise<string[]> {
  const target = `${task.fuzz?.target} -print_coverage=1`;
  const { outcome, finished } = await fuzz(build, { ...task, fuzz: { target, corpus: [] } }, seeds, {
    seed: 1,
    seconds: 1,
  });
  const named = (pattern: RegExp): string[] =>
    [...outcome.stderr.toString().matchAll(pattern)].map(([, name = ""]) => name);
  const reached = new Set(named(/^COVERED_FUNC: .* (\w+) \S+$/gm));
  return finished ? named(/^UNCOVERED_FUNC: .* (\w+) \S+$/gm).filter((name) => !reached.has(name)) : [];
}

export async function gatherCorpus(
  original: OriginalBuild,
  options: { seed: number; fuzzSeconds: number },
): Promise<Corpus> {
  const { build, task, harnesses } = original;
  const [harness] = harnesses;
  if (!harness) return { given: [], edges: [], fuzzed: [], unreached: [] };
  const outcomes = new Map<string, Outcome>();
  const run = async (data: string): Promise<Outcome> => {
    const outcome = outcomes.get(data) ?? (await feed(build, task, harness, data));
    outcomes.set(data, outcome);
    return outcome;
  };
  const clean = async (inputs: string[], most: number): Promise<string[]> => {
    const kept: string[] = [];
    for (const data of inputs) if (kept.length < most && !otherFault(await run(data))) kept.push(data);
    return kept;
  };
  const material = materialOf(task);
  const given = await clean(givenInputs(task, material), MAX_GIVEN);
  const edges = await clean(await edgesOf(given, material, run), MAX_EDGES);
  if (!task.fuzz) return { given, edges, fuzzed: [], unreached: [] };
  const seeds = [...given, ...task.fuzz.corpus.map(({ bytes }) => dataOf(bytes)), ...edges];
  const small = seeds.filter((data) => data.length <= MAX_BYTES);
  const fuzzed = await grow(original, small, options.seed, options.fuzzSeconds);
  return { given, edges, fuzzed, unreached: await unreachedBy(original, fuzzed) };
}
