import { asCsv, type Columns } from "../../base/spreadsheet.js";
import type { Runs } from "../runs.js";
import type { EvalRun, TaskResult, Transcript } from "../shapes.js";
import { asReport } from "./report.js";

export const FORMATS = ["json", "csv", "html"] as const;
export type RunExportFormat = (typeof FORMATS)[number];

function columnsFor({ run, manifest }: EvalRun): Columns<TaskResult> {
  return {
    run: () => run,
    task: ({ task }) => task,
    kind: ({ kind }) => kind,
    outcome: ({ outcome }) => outcome,
    attempts: () => manifest.attempts,
    passes: ({ passes }) => passes,
    ...Object.fromEntries(manifest.scores.map(({ name }) => [name, ({ scores }: TaskResult) => scores[name]])),
    stop: ({ stop }) => stop,
    tokens: ({ tokens }) => tokens,
    seconds: ({ seconds }) => Math.round(seconds * 1000) / 1000,
    detail: ({ detail }) => detail,
    sha256: ({ sha256 }) => sha256,
  };
}

/** In pieces, since a large run's transcripts would not fit one string. */
export function* exportRun(
  runs: Runs,
  id: number,
  format: RunExportFormat,
  { classification, withTranscripts }: { classification: string; withTranscripts: boolean },
): Iterable<string> {
  const run = runs.describe(id);
  const results = runs.results(id);
  const transcripts = (task: string): Transcript[] => (withTranscripts ? runs.transcripts(id, task) : []);
  if (format === "csv") yield asCsv(columnsFor(run), results);
  else if (format === "html") yield asReport(run, results, transcripts, classification);
  else {
    yield `${JSON.stringify(run, null, 2).slice(0, -2)},\n  "tasks": [`;
    for (const [at, result] of results.entries())
      yield `${at > 0 ? "," : ""}\n    ${JSON.stringify({ ...result, attempts: transcripts(result.task) })}`;
    yield "\n  ]\n}\n";
  }
}
