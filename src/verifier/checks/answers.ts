import type { Answered } from "../../store/questions.js";
import { showInput } from "../derive/derived.js";
import { dataOf } from "../derive/sample.js";
import { isSteady, observe, showChange, unsteadyDoubt } from "../observation.js";
import { harnessKeyOf } from "../questions.js";
import { hasChanged } from "../search/outcomes.js";
import { blame, type Trial } from "../trial.js";
import { type CheckOutcome, failed } from "../verdict.js";

export const answersOf = ({ task, questions }: Trial): Answered[] => questions?.answersFor(harnessKeyOf(task)) ?? [];

/** The part of check 7 that runs the inputs of which a reviewer said that they must still work. */
export async function changeInAnswered(trial: Trial, doubts: string[]): Promise<CheckOutcome | undefined> {
  const { task, baseline, candidate, unpatched } = trial;
  const { reproducer } = task;
  if (!reproducer) return undefined;
  for (const { id, bytes } of answersOf(trial).filter(({ answer }) => answer === "must-work")) {
    const input = { name: reproducer.input.name, bytes };
    const before = await unpatched.feed(reproducer.run, input, baseline.keepExtension);
    const after = await candidate.feed(reproducer.run, input, baseline.keepExtension);
    if (!hasChanged(before, after, baseline.derived ?? { refusals: [] })) continue;
    const shown = showInput({ data: dataOf(bytes), how: `question ${id}` });
    if (!(await isSteady(observe(before), () => unpatched.feed(reproducer.run, input, baseline.keepExtension)))) {
      doubts.push(unsteadyDoubt(shown));
      continue;
    }
    const evidence = `input: ${shown}\n${showChange(observe(before), after)}`;
    const finding = failed("an input that a reviewer said must still work gives another result", evidence);
    return blame(trial, after, finding, (control) => control.feed(reproducer.run, input, baseline.keepExtension));
  }
  return undefined;
}
