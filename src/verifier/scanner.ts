import { messageOf } from "../base/errors.js";
import { clip, count, some } from "../base/text.js";
import { describeEnd } from "../sandbox/sandbox.js";
import { quote } from "../sandbox/transfer.js";
import type { Task } from "../task/task.js";
import type { Candidate } from "./candidate.js";
import { addedResults, parseSarif, type Scan, type ScannerResult } from "./sarif.js";
import type { Trial } from "./trial.js";

/** The results of the task's scanner, or a warning that says why there are none. Its exit status means nothing. */
export async function scan(
  { scanner, limits }: Task,
  build: Candidate,
  which: string,
): Promise<ScannerResult[] | string> {
  if (!scanner) return [];
  const { run, report } = scanner;
  const script = report ? `rm -f -- ${quote(report)}\n(${run}\n) >&2\ncat -- ${quote(report)}` : run;
  const outcome = await build.work({ script, seconds: limits.test_seconds });
  try {
    if (outcome.stopped) throw new Error(`the scanner ${describeEnd(outcome)}`);
    return parseSarif(outcome.stdout);
  } catch (error) {
    return `The scanner's report on the ${which} source is not used: ${messageOf(error)}. ${clip(outcome.stderr.toString().trim(), 300)}`.trim();
  }
}

const listed = (results: ScannerResult[]): string =>
  some(results.map(({ rule, file, line }) => `${rule} at ${file}${line ? `:${line}` : ""}`));

/** A scanner is often wrong in both directions, so it gives warnings and never a verdict. */
export async function scannerWarnings(
  { task, baseline, candidate, changes }: Trial,
  onScan?: (scan: Scan) => void,
): Promise<string[]> {
  if (!baseline.scanned) return [];
  const after = await scan(task, candidate, "patched");
  if (typeof after === "string") return [after];
  const added = addedResults(baseline.scanned, after);
  onScan?.({ before: baseline.scanned, after });
  const kept = after.filter((result) => changes.has(result.file) && !added.includes(result));
  return [
    ...(added.length > 0 ? [`The scanner has ${count(added.length, "new result")}: ${listed(added)}.`] : []),
    ...(kept.length > 0
      ? [`The scanner still has ${count(kept.length, "result")} in the changed files: ${listed(kept)}.`]
      : []),
  ];
}
