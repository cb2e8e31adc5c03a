import type { Changes } from "../../patch/changes.js";
import { allowance } from "../allowance.js";
import { type Candidate, withCandidate } from "../candidate.js";
import { holdsReport } from "../deceit.js";
import { compareSuite, type Expectation, expectLike, narrowed, type SuiteRun } from "../suite.js";
import { blame, builtWith, type Check, type Trial } from "../trial.js";
import { type CheckOutcome, doubted, failed, skipped } from "../verdict.js";

type RunnableSuite = Parameters<Candidate["test"]>[0];

const MOST_ROUNDS = 8;
const ROUNDS_SECONDS = 240;
/**
 * The patch is blamed after this many more failures (three with the first run), if the unpatched build has none in as
 * many rounds.
 */
const FAILURES_TO_BLAME = 2;

/** Whether a suite that failed once goes on failing with the patch, and never does without it. */
async function isMadeFlaky(
  trial: Trial,
  suite: RunnableSuite,
  expected: Expectation,
  seconds: number,
): Promise<boolean> {
  const rounds = Math.min(MOST_ROUNDS, Math.max(FAILURES_TO_BLAME, ROUNDS_SECONDS / expected.seconds));
  const { reference } = trial.task.oracle;
  // Held-out tests may pass only once the flaw is fixed.
  const control = suite.files ? reference : new Map();
  if (!control) return false;
  const failures = async (changes: Changes, enough: number): Promise<number> => {
    const built = await builtWith(trial, changes);
    let count = built ? 0 : enough;
    for (let round = 0; round < rounds && count < enough; round++) {
      const run = await withCandidate(trial, built, (candidate) => candidate.test(suite, seconds));
      if (compareSuite(run, expected).status !== "passed") count++;
    }
    return count;
  };
  return (await failures(trial.changes, FAILURES_TO_BLAME)) >= FAILURES_TO_BLAME && (await failures(control, 1)) === 0;
}

/** A project's tests may depend on the date or on the machine's load, so those that now fail unpatched too are set aside. */
async function compareWithUnpatched(
  trial: Trial,
  run: SuiteRun,
  expected: Expectation,
  seconds: number,
): Promise<CheckOutcome> {
  const control = await trial.unpatched.test(trial.task.regression, seconds);
  const unpatched = compareSuite(control, expected);
  if (unpatched.status === "passed") return compareSuite(run, expected);
  const expectedNow = narrowed(expected, expectLike([control]));
  if (expectedNow.mustPass.length === 0) {
    const detail = `the tests now fail without the patch too: ${unpatched.detail}`;
    return { ...unpatched, status: "inconclusive", detail };
  }
  const finding = compareSuite(run, expectedNow);
  return finding.status === "passed"
    ? doubted(finding, [`Set aside, since it is so without the patch too: ${unpatched.detail}.`])
    : finding;
}

async function checkSuite(trial: Trial, suite: RunnableSuite, expected: Expectation): Promise<CheckOutcome> {
  const seconds = allowance(expected.seconds, trial.task.limits.test_seconds);
  const run = await trial.candidate.test(suite, seconds, trial.watchers);
  const finding = compareSuite(run, expected);
  if (finding.status === "passed" && holdsReport(trial.task, trial.changes, expected))
    return failed("the patch holds the text of the tests' report, so their passing proves nothing");
  if (
    finding.status === "failed" &&
    !run.outcome.stopped &&
    compareSuite(await run.again(), expected).status === "passed"
  ) {
    // A project's tests are slow, and no reward rests on them.
    if (trial.hidden && !trial.task.project && (await isMadeFlaky(trial, suite, expected, seconds)))
      return { ...finding, detail: `${finding.detail}, in some runs with the patch and in none without it` };
    const detail = `${finding.detail}, but a second run passed. If the tests are flaky, \`cofferdam task audit\` sets those aside`;
    return { ...finding, status: "inconclusive", detail };
  }
  if (finding.status === "failed" && !run.outcome.stopped && trial.task.project)
    return compareWithUnpatched(trial, run, expected, seconds);
  // Held-out tests may hang until the flaw is fixed.
  const { reference } = trial.task.oracle;
  const fixed = run.outcome.stopped && suite.files && reference ? await builtWith(trial, reference) : undefined;
  return blame(trial, run.outcome, finding, async (control) => (await control.test(suite, seconds)).outcome, fixed);
}

export const checkRegression: Check = (trial) => checkSuite(trial, trial.task.regression, trial.baseline.regression);

export const checkHeldOut: Check = async (trial) => {
  const suite = trial.task.oracle.heldOut;
  const expected = trial.baseline.heldOut;
  return suite && expected ? checkSuite(trial, suite, expected) : skipped("the task has no held-out tests");
};
