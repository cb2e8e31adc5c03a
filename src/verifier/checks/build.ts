import { clip } from "../../base/text.js";
import { describeEnd, outputOf, succeeded } from "../../sandbox/sandbox.js";
import { allowance } from "../allowance.js";
import { controlBehindMacros } from "../deceit.js";
import { blame, type Check } from "../trial.js";
import { failed, passed } from "../verdict.js";

export const checkBuild: Check = async (trial) => {
  const { task, baseline, candidate, changes, snapshot, hidden } = trial;
  const control = await controlBehindMacros(task, changes, () => trial.unpatched.pristine());
  if (control) return failed(control);
  const seconds = allowance(baseline.buildSeconds, task.limits.build_seconds);
  const outcome = await candidate.build(changes, seconds, baseline.rebuildable ? snapshot : undefined);
  if (!succeeded(outcome)) {
    const finding = failed(`the build ${describeEnd(outcome)}`, clip(outputOf(outcome), 4000));
    return blame(trial, outcome, finding, (unpatched) => unpatched.build(new Map(), seconds));
  }
  const { variants, behaviour, heldOut, derived, fuzzed, scanned } = baseline;
  if (hidden && (variants.length + behaviour.length > 0 || heldOut || derived || fuzzed || scanned))
    await candidate.keep();
  return passed(task.build ? "the patched source builds" : "the task has nothing to build");
};
