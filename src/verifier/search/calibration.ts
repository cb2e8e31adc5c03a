import type { Outcome } from "../../sandbox/sandbox.js";
import type { Reproducer } from "../../task/task.js";
import type { Candidate } from "../candidate.js";
import { type Crash, isRecursion } from "../crashes.js";
import { type Replay, replay } from "../derive/derived.js";
import { allReplaced, dataOf, runsOf } from "../derive/sample.js";
import { signatureOf, uncured } from "../faults.js";
import type { ProbedBuilds } from "./builds.js";
import { costsOf, FastBuild, FeederKilled } from "./fast-build.js";

// A harness was written to run once. Before a search relies on a loop, the loop must give what fresh processes give.

const LONGEST_WARM_UP = 2000;
const TIMED_RUNS = 40;

export interface Calibrated {
  fast: FastBuild;
  /** The reproducer's run on it. */
  shown: Outcome;
}

/** Inputs that run clean, and the same each time, with their outcomes. */
async function steadyInputs(
  unpatched: Candidate,
  reproducer: Reproducer,
  how: Replay,
  controls: string[],
): Promise<[string, Outcome][]> {
  const own = dataOf(reproducer.input.bytes);
  const short = allReplaced(own, runsOf(own), ({ unit }) => unit.repeat(2));
  // Ever shorter ones show a harness that counts on its buffers being empty.
  const inputs = new Set([
    short,
    `~${short.slice(1)}~~`,
    short.slice(0, short.length >> 1),
    ...controls.slice(0, 1),
    "",
  ]);
  const steady: [string, Outcome][] = [];
  for (const data of inputs) {
    if (data === own || data.length > LONGEST_WARM_UP) continue;
    const outcome = await replay(unpatched, reproducer, how, data);
    if (!uncured(outcome, reproducer.failsWith)) steady.push([data, outcome]);
  }
  return steady;
}

const isAlike = (a: Outcome, b: Outcome | undefined): boolean =>
  a.exitCode === b?.exitCode && a.stdout.equals(b.stdout);

/** For a harness that does much of its own, such as making folders. In powers of two, so that few machines differ. */
async function extraCostOf(fast: FastBuild): Promise<number> {
  const { warmUp, runner } = fast.feeding;
  const outcomes = await fast.run(Array.from({ length: TIMED_RUNS }, () => warmUp));
  const typical = outcomes.toSorted((a, b) => a.seconds - b.seconds)[TIMED_RUNS >> 2];
  const extra = typical ? typical.seconds * costsOf(runner).triesASecond - fast.countedCostOf(warmUp, typical) : 0;
  return extra < 2 ? 0 : 2 ** Math.floor(Math.log2(extra));
}

/** The fastest way to feed the build with probes that is true to the plain build. Undefined if there is none. */
export async function calibrate(
  builds: ProbedBuilds,
  probed: Candidate,
  unpatched: Candidate,
  flaw: { reproducer: Reproducer; how: Replay; crash?: Crash; controls: string[] },
): Promise<Calibrated | undefined> {
  const { reproducer, how, crash, controls } = flaw;
  const steady = await steadyInputs(unpatched, reproducer, how, controls);
  const inputs = steady.map(([data]) => data);
  const own = dataOf(reproducer.input.bytes);
  const isLeak = crash?.kind.startsWith("Leak") ?? false;
  // Without symbols, a pattern that names a function would not match.
  const showsFlaw = (outcome: Outcome): boolean =>
    outcome.stopped !== null ||
    signatureOf(outcome, crash?.kind.includes("Sanitizer") ? "sanitizer" : reproducer.failsWith) !== undefined;
  for (const loop of [...(builds.runner?.loops ?? []), undefined]) {
    const feeding = {
      runner: builds.runner,
      reproducer,
      how,
      loop,
      isLeak,
      warmUp: inputs[0] ?? "",
      extraCost: 0,
      isOfSize: true,
    };
    const fast = new FastBuild(probed, feeding, builds.probed.slots);
    const outcomes = await fast.run([...inputs, own, ...inputs]).catch((error: unknown) => {
      if (error instanceof FeederKilled) return [];
      throw error;
    });
    const shown = outcomes[inputs.length];
    const again = outcomes.slice(inputs.length + 1);
    const agrees = steady.every(([, fresh], at) => isAlike(fresh, outcomes[at]) && isAlike(fresh, again[at]));
    const keepsRunning = outcomes.some(({ wasStarted }) => !wasStarted);
    if (shown && showsFlaw(shown) && (!loop || (agrees && keepsRunning))) {
      if (loop) feeding.extraCost = await extraCostOf(fast);
      return { fast, shown };
    }
    await fast.close();
  }
  return undefined;
}

const OF_TIME = /\bCWE-(407|1333|835|409)\b|ReDoS|backtrack|quadratic|exponential|infinite loop|endless|\bbomb/i;
const OF_SIZE = /\bCWE-(400|674|770|776|789)\b/;

/** Whether the flaw is one of time, and whether it is one of any resource. */
export function natureOf(described: string, shown: Outcome, crash?: Crash): { isSlow: boolean; isOfSize: boolean } {
  const isSlow = shown.stopped !== null || (!crash && OF_TIME.test(described));
  return { isSlow, isOfSize: isSlow || (!!crash && isRecursion(crash)) || OF_SIZE.test(described) };
}
