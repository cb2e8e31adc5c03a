import { messageOf } from "../base/errors.js";
import { clip } from "../base/text.js";
import { describeEnd } from "../sandbox/sandbox.js";
import { quote } from "../sandbox/transfer.js";
import type { Task } from "../task/task.js";
import type { Candidate } from "./candidate.js";
import { parseSarif, type ScannerResult } from "./sarif.js";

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
