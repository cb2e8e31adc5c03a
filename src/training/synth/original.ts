import { posix } from "node:path";
import { Fault, isFault } from "../../base/errors.js";
import { describeEnd, type Outcome, type Sandboxes, succeeded } from "../../sandbox/sandbox.js";
import type { Task } from "../../task/task.js";
import { unusable } from "../../verifier/baseline/runs.js";
import { tryRegression } from "../../verifier/baseline/suites.js";
import { type BuildSite, Candidate, withCandidate } from "../../verifier/candidate.js";
import { bytesOf } from "../../verifier/derive/sample.js";
import { WITHOUT_SYMBOLS } from "../../verifier/faults.js";
import { findOldLeaks } from "../../verifier/leaks.js";
import { imageOf } from "../../verifier/prepare.js";
import type { Expectation } from "../../verifier/suite.js";
import { withFuzzTarget } from "./fuzz-target.js";
import type { SynthesisSource } from "./origin.js";

/** The sound source, built, which every mutant is compared with. Its sandbox lasts as long as the job. */
export interface OriginalBuild extends BuildSite {
  build: Candidate;
  buildSeconds: number;
  /** What mutants are built on top of, if the build can run twice in one tree. */
  warm?: Buffer;
  tests: Expectation;
  /** The commands that take an input, the most telling first. */
  harnesses: string[];
}

/** A harness may go by its input's extension. */
export function extensionOf({ reproducer, oracle }: Task): string {
  const name = (reproducer?.input ?? oracle.behaviour?.inputs[0])?.name ?? "";
  return /^\.\w+$/.exec(posix.extname(name))?.[0] ?? "";
}

/** Runs one input. Naming a report's frames takes ten times as long as the run, so it is done only on request. */
export function feed(
  build: Candidate,
  task: Task,
  run: string,
  data: string,
  { symbols = false } = {},
): Promise<Outcome> {
  const input = { name: `input${extensionOf(task)}`, bytes: bytesOf(data) };
  return build.feed(symbols ? run : WITHOUT_SYMBOLS + run, input, true);
}

export const fuzzHarness = ({ fuzz }: Task): string | undefined => fuzz && `${fuzz.target} {input}`;

async function measure(site: BuildSite, build: Candidate, buildSeconds: number): Promise<OriginalBuild> {
  const { task } = site;
  const snapshot = await build.keep();
  const again = (candidate: Candidate): Promise<Outcome> =>
    candidate.build(new Map(), task.limits.build_seconds, snapshot);
  const warm = task.build && succeeded(await withCandidate(site, undefined, again)) ? snapshot : undefined;
  const tests = await withCandidate(site, snapshot, (copy) => tryRegression(task, copy, []));
  const runs = [task.reproducer?.run, task.oracle.behaviour?.run, fuzzHarness(task)];
  const harnesses = [...new Set(runs.filter((run) => run !== undefined))];
  const samples = [...(task.reproducer ? [task.reproducer.input] : []), ...(task.oracle.behaviour?.inputs ?? [])];
  const oldLeaks = harnesses[0] ? await findOldLeaks(build, harnesses[0], samples, true) : [];
  return {
    ...site,
    baseline: { oldLeaks },
    build,
    buildSeconds,
    warm,
    tests,
    harnesses,
  };
}

async function firstThatBuilds(
  origin: SynthesisSource,
  sandboxes: Sandboxes,
  say: (step: string) => void,
): Promise<OriginalBuild> {
  const image = await imageOf(origin.task, sandboxes);
  const fuzzed = origin.drafted ? withFuzzTarget(origin.task) : [];
  for (const task of [...fuzzed, origin.task]) {
    const site = { task, image, sandboxes };
    const build = new Candidate(site);
    const built = await build.build(new Map(), task.limits.build_seconds);
    if (succeeded(built)) {
      if (task === origin.task && fuzzed.length > 0) say("its fuzz target does not build, so only its tests are used");
      return measure(site, build, built.seconds);
    }
    await build.close();
    if (task === origin.task) throw unusable(task, `the build of the original source ${describeEnd(built)}`, built);
  }
  throw new Error("unreachable");
}

export async function buildOriginal(
  origin: SynthesisSource,
  sandboxes: Sandboxes,
  say: (step: string) => void,
): Promise<OriginalBuild> {
  try {
    return await firstThatBuilds(origin, sandboxes, say);
  } catch (error) {
    if (!origin.drafted || !isFault(error, "task_unsound")) throw error;
    const advice =
      "The project must build and have tests that pass. Its commands were guessed: to set them, start from `task init`.";
    throw new Fault(error.code, `${error.message}\n${advice}`);
  }
}
