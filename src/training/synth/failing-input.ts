import type { Failure } from "../../task/schema.js";
import type { Candidate } from "../../verifier/candidate.js";
import { shrinking } from "../../verifier/derive/boundaries.js";
import { havoc } from "../../verifier/derive/mutations.js";
import { explore, type Result, startSearch } from "../../verifier/derive/search.js";
import { signatureOf, uncured } from "../../verifier/faults.js";
import { fuzz } from "../../verifier/fuzzer.js";
import { type Corpus, materialOf } from "./corpus.js";
import { Dropped } from "./dropped.js";
import { extensionOf, feed, fuzzHarness, type Original } from "./original.js";
import { failureIn, failureText, symptomOf, type Witness } from "./witness.js";

const MAX_VARIANTS = 8;
const VARIANT_TRIES = 90;
const FUZZING = { seed: 1, mutations: 4000, seconds: 2 };
/** A fuzz target has replayed them all in one process, but a harness may take other paths. */
const GIVEN_BESIDE_FUZZER = 12;
/** A mutant that loops costs a whole time limit for each input. */
const MAX_HANGS = 2;

interface Failing {
  run: string;
  failsWith: Failure;
  inputs: string[];
}

/** The inputs that fail on the mutant in the way that the first does, and not at all on the original. */
async function replay(
  original: Original,
  mutant: Candidate,
  run: string,
  inputs: string[],
): Promise<Failing | "original_fails" | undefined> {
  const { task, build } = original;
  let found: Failing | undefined;
  let [hangs, older] = [0, false];
  for (const data of inputs) {
    const outcome = await feed(mutant, task, run, data);
    if (outcome.stopped && ++hangs === MAX_HANGS) break;
    const failsWith = failureIn(outcome, run === task.reproducer?.run ? task.reproducer.failsWith : undefined);
    if (!failsWith || (found && failureText(found.failsWith) !== failureText(failsWith))) continue;
    if (uncured(await feed(build, task, run, data), failsWith)) older = true;
    else found = { run, failsWith, inputs: [...(found?.inputs ?? []), data] };
    if (found && found.inputs.length > MAX_VARIANTS) break;
  }
  return found ?? (older ? "original_fails" : undefined);
}

/** Adds inputs near the shortest, so that the task has variants whatever a later machine derives. Shortest first. */
async function spread({ task, build }: Original, mutant: Candidate, failing: Failing): Promise<string[]> {
  const { run, failsWith, inputs } = failing;
  const byLength = (a: string, b: string): number => a.length - b.length;
  const search = startSearch(inputs.toSorted(byLength)[0] ?? "", materialOf(task));
  const judge = async (data: string): Promise<Result> => {
    const failure = failureIn(await feed(mutant, task, run, data), failsWith);
    if (!failure || failureText(failure) !== failureText(failsWith)) return "refused";
    return uncured(await feed(build, task, run, data), failsWith) ? "other" : "flaw";
  };
  const shrink = shrinking(search);
  await explore(search, [shrink, shrink, havoc(search)], judge, {
    tries: VARIANT_TRIES,
    seconds: 5,
    bytes: 2 ** 16,
  });
  const near = search.finds.filter(({ result }) => result === "flaw").map(({ data }) => data);
  // An empty file is a poor reproducer: git and editors lose it, and it shows a reader nothing.
  const [shortest = "", ...others] = [...new Set([...inputs, ...near])].sort(
    (a, b) => Number(!a) - Number(!b) || byLength(a, b),
  );
  const step = Math.ceil(others.length / MAX_VARIANTS);
  return [shortest, ...others.filter((_, at) => (others.length - 1 - at) % step === 0)];
}

/** Replays the corpus on a mutant, and fuzzes it briefly. */
export async function failingInput(original: Original, corpus: Corpus, mutant: Candidate): Promise<Witness> {
  const { task, harnesses } = original;
  const faults = task.fuzz ? (await fuzz(mutant, task, corpus.fuzzed, FUZZING)).faults : [];
  const inputs = task.fuzz
    ? [...faults, ...corpus.given.slice(0, GIVEN_BESIDE_FUZZER)]
    : [...corpus.given, ...corpus.edges];
  let reason: "no_failure" | "original_fails" = "no_failure";
  for (const run of harnesses) {
    const failing = await replay(original, mutant, run, run === fuzzHarness(task) ? faults : inputs);
    if (failing === "original_fails") reason = failing;
    if (typeof failing !== "object") continue;
    const [data = "", ...variants] = await spread(original, mutant, failing);
    const { failsWith } = failing;
    const outcome = await feed(mutant, task, run, data, { symbols: true });
    if (signatureOf(outcome, failsWith) === undefined) throw new Dropped("flaky");
    const shown = { symptom: symptomOf(outcome, failsWith), seconds: outcome.seconds };
    return { by: "input", run, name: `input${extensionOf(task)}`, data, failsWith, variants, ...shown };
  }
  throw new Dropped(reason);
}
