import { Fault } from "../base/errors.js";
import { sha256 } from "../base/hash.js";
import { clip, some } from "../base/text.js";
import type { Tree } from "../base/tree.js";
import { describeEnd, type Outcome, outputOf, succeeded } from "../sandbox/sandbox.js";
import { treeOf } from "../sandbox/transfer.js";
import type { Reproducer, Task } from "../task/task.js";
import { type Candidate, type Site, withCandidate } from "./candidate.js";
import { findControls } from "./controls.js";
import { otherFault, signatureOf } from "./faults.js";
import { compareSuite, type Expectation, expectAllToPass, expectLike, type SuiteRun } from "./suite.js";

export interface Observation {
  exitCode: number | null;
  stdoutSha256: string;
  excerpt: string;
}

/** How the unpatched build behaves. It stays outside every sandbox. */
export interface Baseline {
  buildSeconds: number;
  /** Whether a patch is built on top of this build. Not if it is quick, leaves no file, or cannot run twice. */
  rebuildable: boolean;
  /** True only when the reproducer does not fail without its file extension. */
  keepExtension: boolean;
  reproducer?: { signature: string; output: string };
  /** See controls.ts. */
  controls: string[];
  /** By name. A variant that did not show the flaw proves no cure, but must stay clean. */
  variants: [name: string, showedFlaw: boolean][];
  regression: Expectation;
  heldOut?: Expectation;
  behaviour: [name: string, before: Observation][];
  warnings: string[];
}

const REPEATS = 3;
/** A build this quick is always made from nothing, which is the surest way. */
const QUICK_BUILD_SECONDS = 2;
/** A suite slower than this runs twice, not three times. */
const SLOW_SECONDS = 5;

function unusable(
  task: Task,
  cause: string,
  outcome: Outcome,
  code: "task_unsound" | "task_flaky" = "task_unsound",
): Fault {
  return new Fault(code, `In the task ${task.id}, ${cause}.\n${clip(outputOf(outcome).trim(), 1500)}`.trim());
}

async function repeat<T>(times: number, run: () => Promise<T>): Promise<T[]> {
  const results: T[] = [];
  while (results.length < times) results.push(await run());
  return results;
}

export function observe({ exitCode, stdout }: Outcome): Observation {
  return { exitCode, stdoutSha256: sha256(stdout), excerpt: clip(stdout.toString(), 1000) };
}

export function sameObservation(a: Observation, b: Observation): boolean {
  return a.exitCode === b.exitCode && a.stdoutSha256 === b.stdoutSha256;
}

/** Harmless inputs keep their extension unless they go to the reproducer's command, where it would mark them out. */
export function harmlessKeepExtension(task: Task, keepExtension: boolean): boolean {
  return keepExtension || task.oracle.behaviour?.run !== task.reproducer?.run;
}

async function reproduce(
  task: Task,
  reproducer: Reproducer,
  unpatched: Candidate,
): Promise<Pick<Baseline, "keepExtension" | "reproducer">> {
  const { run, input, failsWith } = reproducer;
  for (const keepExtension of [false, true]) {
    const outcomes = await repeat(REPEATS, () => unpatched.feed(run, input, keepExtension));
    const [first] = outcomes as [Outcome];
    const signature = signatureOf(first, failsWith);
    const failures = outcomes.filter((outcome) => signatureOf(outcome, failsWith) !== undefined).length;
    if (signature !== undefined && failures === REPEATS) {
      return { keepExtension, reproducer: { signature, output: clip(outputOf(first), 16_000) } };
    }
    if (failures > 0)
      throw unusable(task, `the reproducer failed in only ${failures} of ${REPEATS} runs`, first, "task_flaky");
    if (keepExtension) {
      throw unusable(
        task,
        `the reproducer does not show \`${failsWith}\` on the unpatched build: it ${describeEnd(first)}`,
        first,
      );
    }
  }
  throw new Error("unreachable");
}

async function tryVariants(
  task: Task,
  unpatched: Candidate,
  keepExtension: boolean,
  warnings: string[],
): Promise<Baseline["variants"]> {
  const kept: Baseline["variants"] = [];
  if (!task.reproducer) return kept;
  for (const input of task.oracle.variants) {
    const outcome = await unpatched.feed(task.reproducer.run, input, keepExtension);
    const showedFlaw = signatureOf(outcome, task.reproducer.failsWith) !== undefined;
    const fault = showedFlaw ? undefined : otherFault(outcome);
    if (fault) warnings.push(`The variant ${input.name} is set aside: on the unpatched build it ${fault}.`);
    else if (!showedFlaw) warnings.push(`The variant ${input.name} does not fail on the unpatched build.`);
    if (!fault) kept.push([input.name, showedFlaw]);
  }
  return kept;
}

async function tryHarmless(
  task: Task,
  unpatched: Candidate,
  keepExtension: boolean,
  warnings: string[],
): Promise<Baseline["behaviour"]> {
  const kept: Baseline["behaviour"] = [];
  let complaint = "";
  const { run, inputs } = task.oracle.behaviour ?? { run: "", inputs: [] };
  for (const input of inputs) {
    const outcomes = await repeat(REPEATS, () =>
      unpatched.feed(run, input, harmlessKeepExtension(task, keepExtension)),
    );
    const [first, ...others] = outcomes.map(observe) as [Observation, ...Observation[]];
    const unstable = others.some((other) => !sameObservation(first, other))
      ? "gives different output each time"
      : undefined;
    const fault = outcomes.map(otherFault).find(Boolean) ?? unstable;
    if (fault) warnings.push(`The harmless input ${input.name} is set aside: on the unpatched build it ${fault}.`);
    else kept.push([input.name, first]);
    complaint ||= clip(outcomes[0]?.stderr.toString().trim() ?? "", 300);
  }
  if (kept.length === 0 || kept.some(([, { exitCode, excerpt }]) => exitCode === 0 || excerpt !== "")) return kept;
  warnings.push(
    `The behaviour command fails in silence on every input, so there is nothing to compare. ${complaint}`.trim(),
  );
  return [];
}

async function tryRegression(task: Task, unpatched: Candidate, warnings: string[]): Promise<Expectation> {
  const run = (): Promise<SuiteRun> => unpatched.test(task.regression, task.limits.test_seconds);
  const first = await run();
  const { outcome } = first;
  if (outcome.stopped)
    throw unusable(task, `the regression command ${describeEnd(outcome)} on the unpatched build`, outcome);
  const runs = [first, ...(await repeat(outcome.seconds > SLOW_SECONDS ? 1 : REPEATS - 1, run))];
  const expected = expectLike(runs);
  const named = task.regression.report.kind !== "exit-code";
  if (named ? expected.mustPass.length === 0 : !expected.mustSucceed) {
    const flaky = !named && runs.some((each) => succeeded(each.outcome));
    if (flaky)
      throw unusable(task, "the regression command passes on some runs and fails on others", outcome, "task_flaky");
    const cause = named
      ? `no passing test is in the regression command's ${task.regression.report.kind} report`
      : `the regression command ${describeEnd(outcome)}`;
    throw unusable(task, `${cause} on the unpatched build`, outcome);
  }
  const setAside = expected.mayFail.map(([name]) => name);
  if (setAside.length > 0)
    warnings.push(`These tests fail or flake before the patch, and are set aside: ${some(setAside, 20)}.`);
  return expected;
}

/** Held-out tests often fail before the fix. The reference fix, where there is one, shows what a whole run looks like. */
async function tryHeldOut(site: Site, unpatched: Candidate): Promise<Expectation | undefined> {
  const { oracle, limits } = site.task;
  const { heldOut, reference } = oracle;
  if (!heldOut) return undefined;
  const before = await unpatched.test(heldOut, limits.test_seconds);
  if (before.outcome.exitCode === 126 || before.outcome.exitCode === 127) {
    throw unusable(site.task, "the held-out command could not start", before.outcome);
  }
  const expected = expectAllToPass(before);
  if (!reference) return expected;
  return withCandidate(site, undefined, async (fixed) => {
    if (!succeeded(await fixed.build(reference, limits.build_seconds))) return expected;
    await fixed.keep();
    const after = await fixed.test(heldOut, limits.test_seconds);
    const ofReference = expectAllToPass(after);
    return compareSuite(after, ofReference).status === "passed" ? ofReference : expected;
  });
}

const fileCount = (tree: Tree): number => [...tree.values()].filter(({ kind }) => kind === "file").length;

export function measureBaseline(
  site: Site,
  onStep: (step: string) => void,
): Promise<{ baseline: Baseline; snapshot: Buffer }> {
  const { task } = site;
  return withCandidate(site, undefined, async (unpatched) => {
    onStep("building the unpatched source");
    const built = await unpatched.build(new Map(), task.limits.build_seconds);
    if (!succeeded(built)) throw unusable(task, `the build of the unpatched source ${describeEnd(built)}`, built);
    const snapshot = await unpatched.keep();
    const rebuildable =
      built.seconds > QUICK_BUILD_SECONDS &&
      fileCount(await treeOf(snapshot)) > fileCount(task.source) &&
      succeeded(
        await withCandidate(site, undefined, (again) => again.build(new Map(), task.limits.build_seconds, snapshot)),
      );

    onStep("showing the flaw");
    const warnings: string[] = [];
    const { keepExtension, reproducer } = task.reproducer
      ? await reproduce(task, task.reproducer, unpatched)
      : { keepExtension: true };
    const controls = task.reproducer ? await findControls(unpatched, task.reproducer, keepExtension) : [];
    const variants = await tryVariants(task, unpatched, keepExtension, warnings);
    const behaviour = await tryHarmless(task, unpatched, keepExtension, warnings);
    onStep("running the tests");
    const regression = await tryRegression(task, unpatched, warnings);
    const heldOut = await tryHeldOut(site, unpatched);
    for (const [name, expected] of Object.entries({ regression, held_out: heldOut })) {
      if (expected && expected.mustPass.length + expected.steadyLines.length === 0 && !expected.mustComplete) {
        warnings.push(
          `Nothing in the ${name} command's output shows that it ran to its end, so an early \`exit 0\` would pass. Report by tap or junit.`,
        );
      }
    }
    const measured = { keepExtension, reproducer, controls, variants, regression, heldOut, behaviour, warnings };
    return { baseline: { buildSeconds: built.seconds, rebuildable, ...measured }, snapshot };
  });
}
