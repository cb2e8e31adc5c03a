import type { Candidate } from "../candidate.js";
import { compareSuite, type Expectation } from "../suite.js";
import { allowance, blame, type Check, type Trial } from "../trial.js";
import { type Finding, skipped } from "../verdict.js";

async function checkSuite(
  trial: Trial,
  suite: Parameters<Candidate["test"]>[0],
  expected: Expectation,
): Promise<Finding> {
  const seconds = allowance(expected.seconds, trial.task.limits.test_seconds);
  const run = await trial.candidate.test(suite, seconds);
  const rerun = async (unpatched: Candidate): Promise<typeof run.outcome> =>
    (await unpatched.test(suite, seconds)).outcome;
  return blame(trial, run.outcome, compareSuite(run, expected), rerun);
}

export const checkRegression: Check = (trial) => checkSuite(trial, trial.task.regression, trial.baseline.regression);

export const checkHeldOut: Check = async (trial) => {
  const [suite, expected] = [trial.task.oracle.heldOut, trial.baseline.heldOut];
  return suite && expected ? checkSuite(trial, suite, expected) : skipped("the task has no held-out tests");
};
