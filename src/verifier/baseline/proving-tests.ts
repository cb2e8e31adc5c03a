import { escapeRegExp, some } from "../../base/text.js";
import { COMPILE_ERROR, MISSING_NAME } from "../../languages/missing-names.js";
import type { TestResult } from "../../languages/reports.js";
import { describeEnd, outputOf } from "../../sandbox/sandbox.js";
import type { Oracle, Task } from "../../task/task.js";
import { allowance } from "../allowance.js";
import type { Candidate } from "../candidate.js";
import type { ComparedBuilds } from "../derive/confirm.js";
import { compareSuite, type Expectation, expectLike, narrowed, type SuiteRun } from "../suite.js";
import { unusable } from "./runs.js";

const resultsOf = ({ report }: SuiteRun): TestResult[] => report?.tests ?? [];

/** Runners put a class or a group before a test's name, and a parameter or a subtest after it. */
const isOneOf = (functions: string[], { name, section }: TestResult): boolean =>
  functions.some((each) => each === section || new RegExp(`(^| > )${escapeRegExp(each)}($|[[(/]| > )`).test(name));

/**
 * A test that the fix turns from failing to passing is required only if it is one of `proves`: the others may check
 * anything else that came with upstream's fix.
 */
export function expectProof(proves: string[], before: SuiteRun, after: SuiteRun): Expectation {
  const required = new Set(
    resultsOf(after)
      .filter((test) => isOneOf(proves, test))
      .map(({ name }) => name),
  );
  const ofFix = expectLike([after]);
  const ofBoth = narrowed(ofFix, expectLike([before]));
  const join = (key: "mustPass" | "mayFail"): Expectation[typeof key] => [
    ...ofFix[key].filter(([name]) => required.has(name)),
    ...ofBoth[key].filter(([name]) => !required.has(name)),
  ];
  return { ...ofFix, mustSucceed: false, mustPass: join("mustPass"), mayFail: join("mayFail") };
}

/** No patch could pass such a test without guessing what upstream called a new function or error. */
function needsNewName(proves: string[], before: SuiteRun): boolean {
  const failures = resultsOf(before).filter((test) => test.status === "failed" && isOneOf(proves, test));
  const printed = outputOf(before.outcome);
  if (failures.length > 0) return failures.some(({ failure = "" }) => MISSING_NAME.test(failure));
  return MISSING_NAME.test(printed) || COMPILE_ERROR.test(printed);
}

/** The fix may change on purpose what an older test expects. */
async function withoutOutdated(
  task: Task,
  fixed: Candidate,
  expected: Expectation,
  warnings: string[],
): Promise<Expectation> {
  const run = await fixed.test(task.regression, task.limits.test_seconds);
  const kept = narrowed(expected, expectLike([run]));
  const times = new Map(kept.mustPass);
  const outdated = expected.mustPass.filter(([name, each]) => (times.get(name) ?? 0) < each).map(([name]) => name);
  if (outdated.length > kept.mustPass.length)
    throw unusable(task, "the reference fix fails most of the regression tests", run.outcome);
  if (outdated.length > 0)
    warnings.push(`The reference fix fails these tests, so they are set aside: ${some(outdated, 20)}.`);
  return kept;
}

/** For a task whose held-out tests take the place of a reproducer. */
export async function tryProvingTests(
  task: Task,
  { unpatched, fixed }: ComparedBuilds,
  regression: Expectation,
  warnings: string[],
): Promise<{ regression: Expectation; heldOut: Expectation }> {
  const suite = task.oracle.heldOut as NonNullable<Oracle["heldOut"]>;
  const { proves = [] } = suite;
  if (!fixed) throw unusable(task, "the reference fix does not build");
  const after = await fixed.test(suite, task.limits.test_seconds);
  if (after.outcome.stopped)
    throw unusable(task, `the held-out command ${describeEnd(after.outcome)} with the reference fix`, after.outcome);
  if (!resultsOf(after).some((test) => test.status === "passed" && isOneOf(proves, test)))
    throw unusable(task, "no test of `held_out.proves` passes with the reference fix", after.outcome);
  const before = await unpatched.test(suite, allowance(after.outcome.seconds, task.limits.test_seconds));
  if (needsNewName(proves, before))
    throw unusable(task, "the held-out tests use a name that the unpatched source lacks", before.outcome);
  const heldOut = expectProof(proves, before, after);
  if (compareSuite(before, heldOut).status !== "failed")
    throw unusable(task, "the tests of `held_out.proves` pass without the fix", before.outcome);
  return { regression: await withoutOutdated(task, fixed, regression, warnings), heldOut };
}
