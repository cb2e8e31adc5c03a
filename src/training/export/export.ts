import { isFault } from "../../base/errors.js";
import type { Dataset } from "./dataset.js";
import { type HintModel, hintedSample } from "./hinted.js";
import { type ExportedTask, passRate, type Sample, type SetAside } from "./material.js";
import { functionRows, preferenceRows, promptRow, supervisedRows, type TrainingRow } from "./rows.js";
import { type Filters, outsideRate } from "./sift.js";
import { type SplitRule, type SplitSide, split } from "./split.js";

export interface Export {
  dataset: Dataset;
  rule: SplitRule;
  passRate: Filters["passRate"];
  gradeA?: boolean;
  hintModel?: HintModel;
  setAside: SetAside;
  signal: AbortSignal;
  onTask(done: number, total: number, task: string): void;
}

export interface Exported {
  subject: ExportedTask;
  side: SplitSide;
  rows: number;
}

async function rowsOf(subject: ExportedTask, { setAside, gradeA }: Export): Promise<TrainingRow[]> {
  const isWanted = ({ grade }: { grade?: string }): boolean => !gradeA || (grade ?? "A") === "A";
  const rows: TrainingRow[] = [];
  const samples: Sample[] = [];
  for (const records of subject.records) {
    try {
      const { samples: own = [], fixes = [], code, prompt } = await records.read();
      samples.push(...own.filter(isWanted));
      if (code) rows.push(...functionRows(subject, code, fixes.filter(isWanted)));
      if (prompt) rows.push(promptRow(subject, prompt));
    } catch (error) {
      if (!isFault(error, "task_unsound", "task_flaky", "task_malformed")) throw error;
      setAside(subject.id, error.message);
      return [];
    }
  }
  rows.push(...supervisedRows(subject, samples), ...preferenceRows(subject, samples));
  if (rows.length === 0) setAside(subject.id, `it has no verified answer${gradeA ? " of grade A" : ""} to learn from`);
  return rows;
}

/** The split comes before the filter, so that the filter never moves a task to the other side. */
export async function writeRows(subjects: ExportedTask[], job: Export): Promise<Exported[]> {
  const { dataset, hintModel, setAside, signal } = job;
  const exported: Exported[] = [];
  let done = 0;
  for (const [subject, side] of split(subjects, job.rule)) {
    job.onTask(done++, subjects.length, subject.id);
    if (typeof side === "object") {
      setAside(subject.id, side.aside);
      continue;
    }
    const outside = side === "train" && outsideRate(subject, job.passRate);
    if (outside) setAside(subject.id, outside);
    const rows = outside ? [] : await rowsOf(subject, job);
    if (hintModel && subject.question && side === "train" && passRate(subject) === 0) {
      const sample = await hintedSample(subject.question, hintModel);
      if (sample) rows.push(...supervisedRows(subject, [sample]));
      else setAside(subject.id, "no hinted trace passed its checks");
    }
    // Reading questions never yields to the event loop, so yield here to let an interrupt be handled.
    await new Promise(setImmediate);
    signal.throwIfAborted();
    const added = rows.filter((row) => dataset.add(side, row)).length;
    if (added > 0) exported.push({ subject, side, rows: added });
  }
  return exported;
}
