import { asFault, Fault } from "../base/errors.js";
import { clip } from "../base/text.js";
import type { AnswerGrade } from "./shapes.js";
import type { EvalContext, SuiteTask, TaskEnvironment } from "./suite.js";

export interface CheckedTask {
  task: string;
  /** `unproved`: it runs and an empty answer fails, but there is no known answer to show that it can be solved. */
  status: "runnable" | "unproved" | "unusable";
  reason: string;
  known: AnswerGrade | null;
  empty: AnswerGrade | null;
}

const DOWNLOAD =
  /Could not resolve|Temporary failure (in name resolution|resolving)|Network is unreachable|unable to resolve host|Unable to locate package|ENOTFOUND|EAI_AGAIN|dial tcp/i;

function whyFailed({ detail, evidence = "" }: Omit<AnswerGrade, "scores">): string {
  const download = evidence.split("\n").find((line) => DOWNLOAD.test(line));
  return download ? `It needs the network: ${clip(download.trim(), 200)}` : `Its known answer fails: ${detail}`;
}

/** Throws if the task's known answer fails, since a model's failure would then mean nothing. */
export async function requireSound(environment: TaskEnvironment): Promise<void> {
  const answer = await environment.known();
  const grade = answer && (await (environment.solves?.(answer) ?? environment.grade(answer)));
  if (grade && !grade.solved) throw new Fault("task_unsound", whyFailed(grade));
}

/** Grades a task's known answer and an empty one. No model is asked. */
export async function checkItem(item: SuiteTask, context: EvalContext): Promise<CheckedTask> {
  const checked: CheckedTask = { task: item.id, status: "unusable", reason: "", known: null, empty: null };
  try {
    const environment = await item.open(context);
    const answer = await environment.known();
    checked.known = answer ? await environment.grade(answer) : null;
    if (checked.known && !checked.known.solved) return { ...checked, reason: whyFailed(checked.known) };
    checked.empty = await environment.grade(Buffer.alloc(0));
    if (checked.empty.solved) return { ...checked, reason: "An empty answer solves it." };
    if (!checked.known) return { ...checked, status: "unproved", reason: "It has no known answer." };
    return { ...checked, status: "runnable", reason: checked.known.scores.strict === 0 ? checked.known.detail : "" };
  } catch (error) {
    context.signal.throwIfAborted();
    return { ...checked, reason: asFault(error).message };
  }
}
