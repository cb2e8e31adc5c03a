import { clip } from "../../base/text.js";
import { outputOf } from "../../sandbox/sandbox.js";
import type { Input, Reproducer } from "../../task/task.js";
import { brokenCode } from "../controls.js";
import { uncured } from "../faults.js";
import { blame, type Check, type Trial } from "../trial.js";
import { type Finding, failed, passed, skipped } from "../verdict.js";

/** Undefined when the patched build is cured of this input. */
export async function failureOn(trial: Trial, reproducer: Reproducer, input: Input): Promise<Finding | undefined> {
  const { run, failsWith } = reproducer;
  const { keepExtension } = trial.baseline;
  const outcome = await trial.candidate.feed(run, input, keepExtension);
  const cause = uncured(outcome, failsWith) ?? (await brokenCode(outcome, trial.candidate, reproducer, trial.baseline));
  if (cause === undefined) return undefined;
  const finding = failed(`${input.name} ${cause}`, clip(outputOf(outcome), 8000));
  return blame(trial, outcome, finding, (unpatched) => unpatched.feed(run, input, keepExtension));
}

export const checkReproducer: Check = async (trial) => {
  const { reproducer } = trial.task;
  if (!reproducer) return skipped("the task has no reproducer");
  const failure = await failureOn(trial, reproducer, reproducer.input);
  return failure ?? passed(`cured; before the patch: ${trial.baseline.reproducer?.signature}`);
};
