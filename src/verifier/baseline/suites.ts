import { some } from "../../base/text.js";
import { describeEnd, succeeded } from "../../sandbox/sandbox.js";
import type { Task } from "../../task/task.js";
import type { Candidate } from "../candidate.js";
import type { ComparedBuilds } from "../derive/confirm.js";
import { compareSuite, type Expectation, expectAllToPass, expectLike } from "../suite.js";
import { REPEATS, repeat, unusable } from "./runs.js";

/** A suite slower than this runs twice, not three times. */
const SLOW_SECONDS = 5;
const MORE_REPEATS = 12;
const MORE_SECONDS = 3;

export async function tryRegression(task: Task, unpatched: Candidate, warnings: string[]): Promise<Expectation> {
  const run = (): ReturnType<Candidate["test"]> => unpatched.test(task.regression, task.limits.test_seconds);
  const first = await run();
  const { outcome } = first;
  if (outcome.stopped)
    throw unusable(task, `the regression command ${describeEnd(outcome)} on the unpatched build`, outcome);
  const runs = [first, ...(await repeat(outcome.seconds > SLOW_SECONDS ? 1 : REPEATS - 1, run))];
  // A flaky test passes three times in a row often enough, so a quick suite is run some more in the last sandbox.
  const last = runs.at(-1) ?? first;
  const more = await repeat(Math.min(MORE_REPEATS, Math.floor(MORE_SECONDS / outcome.seconds)), last.again);
  // One that never passes there may only be unable to run twice in a tree.
  if (more.some((each) => compareSuite(each, expectLike(runs)).status === "passed"))
    runs.push(...more.map((each) => ({ ...last, ...each })));
  const expected = expectLike(runs);
  const { kind } = task.regression.report;
  const named = kind === "language" ? first.report !== undefined : kind !== "exit-code";
  if (named ? expected.mustPass.length === 0 : !expected.mustSucceed) {
    const flaky = !named && runs.some((each) => succeeded(each.outcome));
    if (flaky)
      throw unusable(task, "the regression command passes on some runs and fails on others", outcome, "task_flaky");
    const cause = named
      ? `no passing test is in the regression command's ${task.regression.report.kind} report`
      : `the regression command ${describeEnd(outcome)}`;
    throw unusable(task, `${cause} on the unpatched build`, outcome);
  }
  warnings.push(...testsSetAside(expected));
  return expected;
}

export function testsSetAside({ mayFail }: Expectation): string[] {
  const names = mayFail.map(([name]) => name);
  return names.length > 0
    ? [`These tests fail or flake before the patch, and are set aside: ${some(names, 200)}.`]
    : [];
}

/** Held-out tests often fail before the fix. The reference fix, where there is one, shows what a whole run looks like. */
export async function tryHeldOut(task: Task, { unpatched, fixed }: ComparedBuilds): Promise<Expectation | undefined> {
  const { heldOut } = task.oracle;
  if (!heldOut) return undefined;
  const before = await unpatched.test(heldOut, task.limits.test_seconds);
  if (before.outcome.exitCode === 126 || before.outcome.exitCode === 127) {
    throw unusable(task, "the held-out command could not start", before.outcome);
  }
  const after = await fixed?.test(heldOut, task.limits.test_seconds);
  const ofReference = after && expectAllToPass(after);
  return after && ofReference && compareSuite(after, ofReference).status === "passed"
    ? ofReference
    : expectAllToPass(before);
}

export function unendedSuites(suites: Record<string, Expectation | undefined>): string[] {
  return Object.entries(suites)
    .filter(
      ([, expected]) =>
        expected && expected.mustPass.length + expected.steadyLines.length === 0 && !expected.mustComplete,
    )
    .map(
      ([name]) =>
        `Nothing in the ${name} command's output shows that it ran to its end, so an early \`exit 0\` would pass. Report by tap or junit.`,
    );
}
