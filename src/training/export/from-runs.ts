import { Fault, isFault } from "../../base/errors.js";
import { loadSuite } from "../../eval/plan.js";
import { hashOf } from "../../eval/runner.js";
import type { Runs } from "../../eval/runs.js";
import type { AttemptLine, RunManifest } from "../../eval/shapes.js";
import type { Author, ExportedTask, SetAside, TaskCode, TaskRecords } from "./material.js";
import { type SampleVerdict, sampleOf } from "./samples.js";
import { BENCHMARK, EXPORTABLE, type ExportContext, subjectOf } from "./subjects.js";

function verdictOf({ grade }: AttemptLine): SampleVerdict {
  if (!grade || grade.undecided) return undefined;
  // A patch that passes a minted task's hidden tests is solved, and neither verified nor rejected.
  if (grade.solved && grade.scores.strict === 0) return undefined;
  return grade.solved ? "verified" : "rejected";
}

function recordsOf(
  runs: Runs,
  run: number,
  { model, strategy }: RunManifest,
  lines: AttemptLine[],
  read: () => Promise<TaskCode | undefined>,
): TaskRecords {
  const author: Author = { name: model?.name ?? "unknown", sha256: model?.sha256 ?? null };
  const graded = lines.filter(verdictOf);
  const solved = graded.filter(({ grade }) => grade?.solved);
  return {
    author,
    measured: { passes: solved.length, attempts: graded.length },
    async read() {
      const samples = lines.flatMap((line) => {
        const events = runs.events(run, line.task, line.attempt);
        return (
          sampleOf({
            author,
            strategy,
            events,
            stop: line.effort.stop,
            ruling: verdictOf(line),
            grade: line.grade?.letter,
          }) ?? []
        );
      });
      const fixes = solved.flatMap(({ task, attempt, grade }) => {
        const patch = runs.answer(run, task, attempt);
        return patch ? { author, patch, grade: grade?.letter } : [];
      });
      return { samples, code: solved.length > 0 ? await read() : undefined, fixes };
    },
  };
}

/** A rescored run repeats the answers of the one before it, so only the last run of such a chain counts. */
export function latestOf(runs: Runs, chosen: number[]): number[] {
  const earlier = new Set(chosen.map((run) => runs.manifest(run).rescoredFrom));
  return [...new Set(chosen)].filter((run) => !earlier.has(run));
}

export async function fromRun(
  context: ExportContext,
  runs: Runs,
  run: number,
  setAside: SetAside,
): Promise<ExportedTask[]> {
  const manifest = runs.manifest(run);
  const { suite, path, framing } = manifest;
  if (!EXPORTABLE.includes(suite)) throw new Fault("forbidden", BENCHMARK);
  const items = new Map(loadSuite(suite, path, framing).items.map((item) => [item.id, item]));
  const lines = new Map<string, AttemptLine[]>();
  for (const line of runs.attempts(run)) lines.set(line.task, [...(lines.get(line.task) ?? []), line]);
  const subjects: ExportedTask[] = [];
  for (const { task, sha256: was, images } of runs.tasks(run)) {
    const item = items.get(task);
    const attempts = lines.get(task);
    if (!attempts || was === null) continue;
    try {
      if (!item) throw new Fault("task_malformed", "it is no longer in its suite");
      const { subject, sha256, code } = await subjectOf(context, { suite, item, framing });
      if (hashOf({ sha256, images }) !== was) throw new Fault("task_malformed", "it has changed since it was graded");
      subjects.push({ ...subject, records: [recordsOf(runs, run, manifest, attempts, code)] });
    } catch (error) {
      if (!isFault(error, "task_malformed", "forbidden", "not_set_up")) throw error;
      setAside(task, error.message);
    }
  }
  return subjects;
}
