import { isFault } from "../../base/errors.js";
import type { Dataset } from "./dataset.js";
import { hintedSample, type Tutor } from "./hinted.js";
import { passRate, type Sample, type SetAside, type Subject } from "./material.js";
import { functionRows, preferenceRows, promptRow, type Row, supervisedRows } from "./rows.js";
import { type Filters, outsideRate } from "./sift.js";
import { type Side, type SplitRule, split } from "./split.js";

export interface Export {
  dataset: Dataset;
  rule: SplitRule;
  passRate: Filters["passRate"];
  gradeA?: boolean;
  tutor?: Tutor;
  setAside: SetAside;
  signal: AbortSignal;
  onTask(done: number, total: number, task: string): void;
}

export interface Exported {
  subject: Subject;
  side: Side;
  rows: number;
}

async function rowsOf(subject: Subject, { setAside, gradeA }: Export): Promise<Row[]> {
  const isWanted = ({ grade }: { grade?: string }): boolean => !gradeA || (grade ?? "A") === "A";
  const rows: Row[] = [];
  const samples: Sample[] = [];
  for (const holding of subject.holdings) {
    try {
      const { samples: own = [], fixes = [], code, prompt } = await holding.read();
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
export async function writeRows(subjects: Subject[], job: Export): Promise<Exported[]> {
  const { dataset, tutor, setAside, signal } = job;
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
    if (tutor && subject.question && side === "train" && passRate(subject) === 0) {
      const sample = await hintedSample(subject.question, tutor);
      if (sample) rows.push(...supervisedRows(subject, [sample]));
      else setAside(subject.id, "no hinted trace passed its checks");
    }
    // Questions are read without a pause, so a signal would otherwise wait until the end.
    await new Promise(setImmediate);
    signal.throwIfAborted();
    const added = rows.filter((row) => dataset.add(side, row)).length;
    if (added > 0) exported.push({ subject, side, rows: added });
  }
  return exported;
}
