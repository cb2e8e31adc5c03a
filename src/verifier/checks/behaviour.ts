import { clip, count } from "../../base/text.js";
import { harmlessKeepExtension, type Observation, observe, sameObservation } from "../baseline.js";
import { otherFault } from "../faults.js";
import { blame, type Check } from "../trial.js";
import { failed, passed, skipped } from "../verdict.js";

const show = (when: string, { exitCode, excerpt }: Observation): string => `${when} (status ${exitCode}):\n${excerpt}`;

export const checkBehaviour: Check = async (trial) => {
  const { behaviour } = trial.task.oracle;
  if (!behaviour) return skipped("the task has no harmless inputs");
  const expected = new Map(trial.baseline.behaviour);
  const keepExtension = harmlessKeepExtension(trial.task, trial.baseline.keepExtension);
  for (const input of behaviour.inputs) {
    const before = expected.get(input.name);
    if (!before) continue;
    const outcome = await trial.candidate.feed(behaviour.run, input, keepExtension);
    const [fault, after] = [otherFault(outcome), observe(outcome)];
    if (!fault && sameObservation(before, after)) continue;
    const evidence = [show("before", before), show("after", after), clip(outcome.stderr.toString(), 2000)]
      .join("\n")
      .trim();
    const finding = failed(`${input.name} ${fault ?? "gives another result than before"}`, evidence);
    return blame(trial, outcome, finding, (unpatched) => unpatched.feed(behaviour.run, input, keepExtension));
  }
  if (expected.size === 0) return skipped("every harmless input was set aside");
  return passed(`${count(expected.size, "harmless input")} gave the same result as before`);
};
