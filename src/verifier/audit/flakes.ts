import { some } from "../../base/text.js";
import { succeeded } from "../../sandbox/sandbox.js";
import { repeat } from "../baseline/runs.js";
import { withCandidate } from "../candidate.js";
import { signatureOf } from "../faults.js";
import type { Prepared } from "../prepare.js";
import { compareSuite, type Expectation, expectLike, narrowed, type SuiteRun } from "../suite.js";
import { builtWith } from "../trial.js";

export interface Flakes {
  runs: number;
  /** The share of runs whose result differed from the commonest. */
  rate: number;
  /** Tests that passed while the task was prepared, but not in every run here. They are now set aside. */
  tests: string[];
  /** Flakiness that setting tests aside does not cure. */
  problems: string[];
}

/** Tests that prove a fix by a time limit may fail a right patch by chance. */
async function unsteadyProof(prepared: Prepared, repeats: number): Promise<string[]> {
  const { heldOut, reference } = prepared.task.oracle;
  const expected = prepared.baseline.heldOut;
  if (!heldOut?.proves || !reference || !expected) return [];
  const built = await builtWith(prepared, reference);
  const runs = await repeat(repeats, () =>
    withCandidate(prepared, built, (fixed) => fixed.test(heldOut, prepared.task.limits.test_seconds)),
  );
  const failures = runs.filter((run) => compareSuite(run, expected).status !== "passed").length;
  return failures > 0 ? [`The reference fix failed the held-out tests in ${failures} of ${repeats} runs.`] : [];
}

/** Runs the reproducer and the tests on the unpatched build, each time in a fresh sandbox. */
export async function measureFlakes(
  prepared: Prepared,
  repeats: number,
): Promise<{ flakes: Flakes; regression: Expectation; runs: SuiteRun[] }> {
  const { task, baseline, snapshot } = prepared;
  const { reproducer } = task;
  const runs: (SuiteRun & { reproduced: boolean })[] = [];
  while (runs.length < repeats) {
    await withCandidate(prepared, snapshot, async (unpatched) => {
      const reproduced =
        !reproducer ||
        signatureOf(
          await unpatched.feed(reproducer.run, reproducer.input, baseline.keepExtension),
          reproducer.failsWith,
        ) !== undefined;
      runs.push({ ...(await unpatched.test(task.regression, task.limits.test_seconds)), reproduced });
    });
  }
  const results = runs.map(({ reproduced, outcome, report }) =>
    JSON.stringify([
      reproduced,
      succeeded(outcome),
      report?.tests.map(({ name, status }) => `${status} ${name}`).sort(),
    ]),
  );
  const commonest = Math.max(...results.map((result) => results.filter((each) => each === result).length));

  // A run that broke off says nothing about the tests that it did not reach.
  const whole = runs.filter(
    ({ outcome, report }) => report && !outcome.stopped && (report.complete || !baseline.regression.mustComplete),
  );
  const candidate = whole.length > 0 ? narrowed(baseline.regression, expectLike(whole)) : baseline.regression;
  const regression = candidate.mustPass.length > 0 ? candidate : baseline.regression;
  const kept = new Map(regression.mustPass);
  const tests = baseline.regression.mustPass
    .filter(([name, times]) => (kept.get(name) ?? 0) < times)
    .map(([name]) => name);
  const missed = runs.filter(({ reproduced }) => !reproduced).length;
  const failures = runs.map((run) => compareSuite(run, regression)).filter(({ status }) => status !== "passed");
  const problems = [
    ...(await unsteadyProof(prepared, repeats)),
    ...(missed > 0 ? [`The reproducer did not fail in ${missed} of ${repeats} runs.`] : []),
    ...(failures.length > 0
      ? [
          `The unpatched build failed its tests in ${failures.length} of ${repeats} runs: ${some([...new Set(failures.map(({ detail }) => detail))], 2)}.`,
        ]
      : []),
  ];
  return { flakes: { runs: repeats, rate: (repeats - commonest) / repeats, tests, problems }, regression, runs };
}
