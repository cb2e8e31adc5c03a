import { Fault } from "../base/errors.js";
import { count, oneLine, some, timeOf } from "../base/text.js";
import { compareRuns } from "../eval/compare.js";
import type { Runs } from "../eval/runs.js";
import type { Comparison } from "../eval/shapes.js";
import type { TrainingLedger } from "./ledger.js";
import { showMark } from "./marks.js";

/** A model, and the run that is said to be of it. */
export interface EvaluatedModel {
  id: string;
  sha256: string | null;
  run: number;
}

export interface Decision {
  promoted: boolean;
  reason: string;
  comparison: Comparison;
}

function requireRunOf(runs: Runs, { id, sha256, run }: EvaluatedModel, role: string): void {
  const { state, manifest } = runs.describe(run);
  if (!sha256 || manifest.model?.sha256 !== sha256) {
    const used = manifest.model?.sha256
      ? `of other weights (${manifest.model.name})`
      : "of weights that nothing identifies";
    throw new Fault("conflict", `Run ${run} must be of ${role}, ${id}, but it is ${used}.`);
  }
  if (state !== "finished")
    throw new Fault("conflict", `Run ${run} has not finished. \`cofferdam eval resume ${run}\` goes on with it.`);
}

/** Each task that this home has handed out for training, and how. */
export function trainedOn(ledger: TrainingLedger, tasks: { id: string; marks: string[] }[]): string[] {
  return tasks.flatMap(({ id, marks }) => {
    const found = ledger.find(marks);
    return found
      ? oneLine(`${id} (${showMark(found.mark)}, by ${found.usedBy} on ${timeOf(found.at).slice(0, 10)})`)
      : [];
  });
}

export function refuseTrainedOn(overlap: string[]): void {
  if (overlap.length === 0) return;
  const advice = "Evaluate on others, or give --accept-overlap if this model never saw them.";
  throw new Fault(
    "conflict",
    `This home has handed out ${count(overlap.length, "task")} of the evaluation for training: ${some(overlap, 3)}. ${advice}`,
  );
}

/** The candidate must solve more of the same tasks, under the same settings, by more than chance explains. */
export function decide(runs: Runs, current: EvaluatedModel, candidate: EvaluatedModel): Decision {
  requireRunOf(runs, current, "the default model");
  requireRunOf(runs, candidate, "the candidate");
  const comparison = compareRuns(runs, current.run, candidate.run);
  const { differences, finding, gained, lost, pairs, measures } = comparison;
  const unlike = differences.filter((each) => !each.startsWith("model: "));
  if (unlike.length > 0)
    throw new Fault("conflict", `The runs must differ in the model alone, but ${unlike.join("; ")}.`);
  // Otherwise a candidate could be run on just the tasks that it solves.
  const first = runs.tasks(current.run);
  const second = runs.tasks(candidate.run);
  const hashes = new Map(first.map(({ task, sha256 }) => [task, sha256]));
  const changed = second.some(
    ({ task, sha256 }) => !hashes.has(task) || (sha256 && (hashes.get(task) ?? sha256) !== sha256),
  );
  if (changed || first.length !== second.length) {
    const tasks = some(
      comparison.leftOut.map(({ task }) => task),
      3,
    );
    throw new Fault("conflict", `The runs must be of the very same tasks, but they differ in ${tasks}.`);
  }
  const tally = `Of ${count(pairs, "task")}, it gained ${gained.length} and lost ${lost.length}`;
  const decision = (promoted: boolean, reason: string): Decision => ({ promoted, reason, comparison });
  if (finding === "worse") return decision(false, `${tally}: it is worse.`);
  if (finding === "undecided") return decision(false, `${tally}, which does not show that it is better.`);
  // A benchmark's own rule can be met by patches that our verifier rejects.
  if (measures.some(({ name, difference }) => name === "strict" && difference <= 0))
    return decision(false, `${tally}, but no more of its patches pass our verifier.`);
  return decision(true, `${tally}: it is better.`);
}
