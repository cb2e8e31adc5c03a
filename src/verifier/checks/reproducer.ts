import { clip, some } from "../../base/text.js";
import { outputOf } from "../../sandbox/sandbox.js";
import type { Input, Reproducer } from "../../task/task.js";
import { brokenCode } from "../controls.js";
import { neverRan, uncured } from "../faults.js";
import { leaksIn } from "../leaks.js";
import { blame, type Check, type Trial } from "../trial.js";
import { type CheckOutcome, failed, passed, skipped } from "../verdict.js";

/** Undefined when the patched build is cured of this input. */
export async function failureOn(trial: Trial, reproducer: Reproducer, input: Input): Promise<CheckOutcome | undefined> {
  const { run, failsWith } = reproducer;
  const { keepExtension } = trial.baseline;
  const outcome = await trial.candidate.feed(run, input, keepExtension);
  const fault = uncured(outcome, failsWith);
  const cause = fault ?? (await brokenCode(outcome, trial.candidate, reproducer, trial.baseline));
  if (cause === undefined) return undefined;
  const finding = failed(`${input.name} ${cause}`, clip(outputOf(outcome), 8000));
  if (fault === undefined || neverRan(outcome, failsWith)) finding.brokenHarness = true;
  return blame(trial, outcome, finding, (unpatched) => unpatched.feed(run, input, keepExtension));
}

async function newLeak({ candidate, baseline }: Trial, { run, input }: Reproducer): Promise<CheckOutcome | undefined> {
  if (!candidate.ignoresLeaks) return undefined;
  const outcome = await candidate.feed(run, input, baseline.keepExtension, { ignoresLeaks: false });
  const leaks = leaksIn(outcome).filter((leak) => !baseline.oldLeaks?.includes(leak));
  if (leaks.length === 0) return undefined;
  return failed(`${input.name} now leaks memory from ${some(leaks)}`, clip(outputOf(outcome), 8000));
}

export const checkReproducer: Check = async (trial) => {
  const { reproducer } = trial.task;
  if (!reproducer) return skipped("the task has no reproducer");
  const failure = (await failureOn(trial, reproducer, reproducer.input)) ?? (await newLeak(trial, reproducer));
  return failure ?? passed(`cured; before the patch: ${trial.baseline.reproducer?.signature}`);
};
