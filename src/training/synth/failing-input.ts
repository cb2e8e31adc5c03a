import { succeeded } from "../../sandbox/sandbox.js";
import type { Failure } from "../../task/schema.js";
import type { Candidate } from "../../verifier/candidate.js";
import type { ProbeResult } from "../../verifier/derive/search.js";
import { signatureOf, uncured } from "../../verifier/faults.js";
import { fuzz } from "../../verifier/fuzzer.js";
import { Dropped } from "../dropped.js";
import type { Corpus } from "./corpus.js";
import { extensionOf, feed, fuzzHarness, type OriginalBuild } from "./original.js";
import { surround } from "./surroundings.js";
import { failureIn, failureText, symptomOf, type Witness } from "./witness.js";

const ENOUGH_FAILING = 9;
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
  original: OriginalBuild,
  mutant: Candidate,
  run: string,
  inputs: string[],
): Promise<Failing | "original_fails" | undefined> {
  const { task, build } = original;
  let found: Failing | undefined;
  let hangs = 0;
  let originalFails = false;
  for (const data of inputs) {
    const outcome = await feed(mutant, task, run, data);
    if (outcome.stopped) hangs++;
    if (hangs === MAX_HANGS) break;
    const failsWith = failureIn(outcome, run === task.reproducer?.run ? task.reproducer.failsWith : undefined);
    if (!failsWith || (found && failureText(found.failsWith) !== failureText(failsWith))) continue;
    if (uncured(await feed(build, task, run, data), failsWith)) originalFails = true;
    else found = { run, failsWith, inputs: [...(found?.inputs ?? []), data] };
    if (found && found.inputs.length >= ENOUGH_FAILING) break;
  }
  return found ?? (originalFails ? "original_fails" : undefined);
}

async function resultOf(
  { task, build }: OriginalBuild,
  mutant: Candidate,
  expected: Failing,
  data: string,
): Promise<ProbeResult> {
  const outcome = await feed(mutant, task, expected.run, data);
  const failure = failureIn(outcome, expected.failsWith);
  if (!failure) return succeeded(outcome) ? "accepted" : "refused";
  if (failureText(failure) !== failureText(expected.failsWith)) return "other";
  return uncured(await feed(build, task, expected.run, data), expected.failsWith) ? "other" : "flaw";
}

/** Replays the corpus on a mutant, and fuzzes it briefly. */
export async function failingInput(original: OriginalBuild, corpus: Corpus, mutant: Candidate): Promise<Witness> {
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
    const judge = (each: string): Promise<ProbeResult> => resultOf(original, mutant, failing, each);
    const { shortest: data, variants, near } = await surround(task, failing.inputs, corpus.given, judge);
    const { failsWith } = failing;
    const outcome = await feed(mutant, task, run, data, { symbols: true });
    if (signatureOf(outcome, failsWith) === undefined) throw new Dropped("flaky");
    const shown = { symptom: symptomOf(outcome, failsWith), seconds: outcome.seconds };
    return { by: "input", run, name: `input${extensionOf(task)}`, data, failsWith, variants, near, ...shown };
  }
  throw new Dropped(reason);
}
