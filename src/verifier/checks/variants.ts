import { count } from "../../base/text.js";
import type { Check } from "../trial.js";
import { passed, skipped } from "../verdict.js";
import { failureOn } from "./reproducer.js";

export const checkVariants: Check = async (trial) => {
  const { reproducer, oracle } = trial.task;
  const showedFlaw = new Map(trial.baseline.variants);
  if (!reproducer || oracle.variants.length === 0) return skipped("the task has no variants");
  let cured = 0;
  for (const input of oracle.variants.filter(({ name }) => showedFlaw.has(name))) {
    const failure = await failureOn(trial, reproducer, input);
    if (failure) return failure;
    // A copy of the reproducer says nothing about a patch that treats the reproducer as a special case.
    if (showedFlaw.get(input.name) && !input.bytes.equals(reproducer.input.bytes)) cured++;
  }
  return cured > 0 ? passed(`${count(cured, "variant")} cured`) : skipped("no variant shows the flaw in another way");
};
