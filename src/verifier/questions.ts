import { sha256 } from "../base/hash.js";
import { clip } from "../base/text.js";
import { hashTree } from "../base/tree.js";
import { describeEnd, type Outcome, outputOf } from "../sandbox/sandbox.js";
import type { Asked } from "../store/questions.js";
import type { Task } from "../task/task.js";
import { inAscii, writeInput } from "./derive/derived.js";
import { bytesOf, isTextual } from "./derive/sample.js";

/** A harmless input that a patch gives another result, as fresh processes showed it. */
export interface Difference {
  data: string;
  before: Outcome;
  after: Outcome;
  note?: string;
}

/** What an answer belongs to. An input means the same while the harness does, whatever else in the task changes. */
export const harnessKeyOf = ({ id, reproducer, public: files }: Task): string =>
  sha256(JSON.stringify([id, reproducer?.run, hashTree(files)]));

/** Whether two shrunk inputs differ only in their numbers, their kinds of white space, or their other control bytes. */
export function sameShape(a: string, b: string): boolean {
  const shapeOf = (data: string): string =>
    data
      .replace(/(?<![A-Za-z])\d(?![A-Za-z\d])/g, "1")
      .replace(/[ \t\r\n]/g, " ")
      .replace(/[^ -~\x80-\xff]/g, "\0");
  return a === b || (isTextual(a.replace(/[^ -\xff]/g, " ")) && shapeOf(a) === shapeOf(b));
}

/** The frames of a stack trace, in Python, Java and Node. They are most of a refusal, and tell a reviewer nothing. */
const FRAMES = /^(?:Traceback \(most.*\n(?: .*\n)*|[ \t]+at .*\n?)/gm;

const printable = ({ stdout, stderr }: Outcome): string => `${stdout}${stderr}`.replace(/[^!-~]+/g, " ").trim();

/** With `isQuoted`, white space and other characters that cannot be told apart are written out. */
function describeRun(outcome: Outcome, isQuoted: boolean): string {
  const output = outputOf({ ...outcome, stderr: Buffer.from(outcome.stderr.toString().replace(FRAMES, "")) });
  return `${describeEnd(outcome)}\n${clip(isQuoted ? inAscii(JSON.stringify(output)) : output, 1500)}`.trim();
}

export function asQuestion(task: Task, { data, before, after, note }: Difference): Asked {
  const harness = harnessKeyOf(task);
  const looksAlike = before.exitCode === after.exitCode && printable(before) === printable(after);
  return {
    id: sha256(Buffer.concat([Buffer.from(harness), bytesOf(data)])).slice(0, 10),
    harness,
    task: task.id,
    bytes: bytesOf(data),
    input: writeInput(data) + (note ? ` (${note})` : ""),
    before: describeRun(before, looksAlike),
    after: describeRun(after, looksAlike),
  };
}
