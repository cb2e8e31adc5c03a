import { count } from "../../base/text.js";
import { harmlessKeepExtension } from "../baseline/inputs.js";
import { otherFault } from "../faults.js";
import { isSteady, observe, sameObservation, showChange, unsteadyDoubt } from "../observation.js";
import { blame, type Check, type Trial } from "../trial.js";
import { type CheckOutcome, doubted, failed, passed, skipped } from "../verdict.js";
import { changeInAnswered } from "./answers.js";
import { compareNeighbours } from "./neighbours.js";

const LEAST_ANSWERS_TO_COMPARE = 3;
const SAME_ANSWER_DETAIL =
  "the command gives one answer to every input, so a patch that refuses too much might not show";

async function changeInGiven(trial: Trial, doubts: string[]): Promise<CheckOutcome | undefined> {
  const { run, inputs } = trial.task.oracle.behaviour ?? { run: "", inputs: [] };
  const expected = new Map(trial.baseline.behaviour);
  const keepExtension = harmlessKeepExtension(trial.task, trial.baseline.keepExtension);
  for (const input of inputs) {
    const before = expected.get(input.name);
    if (!before) continue;
    const outcome = await trial.candidate.feed(run, input, keepExtension);
    const fault = otherFault(outcome);
    if (!fault && sameObservation(before, observe(outcome))) continue;
    if (!fault && !(await isSteady(before, () => trial.unpatched.feed(run, input, keepExtension)))) {
      doubts.push(unsteadyDoubt(input.name));
      continue;
    }
    const finding = failed(`${input.name} ${fault ?? "gives another result than before"}`, showChange(before, outcome));
    return blame(trial, outcome, finding, (unpatched) => unpatched.feed(run, input, keepExtension));
  }
  return undefined;
}

/** A fuzz target, say, answers alike whether the program accepted an input or refused it. */
function answersAllInputsAlike({ baseline: { behaviour, derived } }: Trial): boolean {
  const answers = [
    ...behaviour.map(([, before]) => before),
    ...(derived?.neighbours ?? []).map(({ before }) => before),
  ];
  const [first] = answers;
  if (!first || (first.excerpt !== "" && answers.length < LEAST_ANSWERS_TO_COMPARE)) return false;
  return answers.every((each) => sameObservation(first, each));
}

export const checkBehaviour: Check = async (trial) => {
  const doubts: string[] = [];
  const derived =
    (await changeInGiven(trial, doubts)) ?? (await changeInAnswered(trial, doubts)) ?? (await compareNeighbours(trial));
  if ("status" in derived) return derived;
  if (answersAllInputsAlike(trial)) return skipped(SAME_ANSWER_DETAIL);
  const given = trial.baseline.behaviour.length;
  const total = given + derived.same;
  const none = trial.task.oracle.behaviour
    ? "every harmless input was set aside"
    : "no harmless input shows what the program does";
  const detail = `${count(total, "harmless input")} gave the same result as before (${given} given, ${derived.same} derived)`;
  return doubted(total > 0 ? passed(detail) : skipped(none), doubts);
};
