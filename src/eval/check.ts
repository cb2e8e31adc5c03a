import { asFault, Fault } from "../base/errors.js";
import { clip } from "../base/text.js";
import type { Grade } from "./shapes.js";
import type { Environment, Item, Place } from "./suite.js";

export interface Checked {
  task: string;
  /** `unproved`: it runs and an empty answer fails, but there is no known answer to show that it can be solved. */
  status: "runnable" | "unproved" | "unusable";
  reason: string;
  known: Grade | null;
  empty: Grade | null;
}

const DOWNLOAD =
  /Could not resolve|Temporary failure (in name resolution|resolving)|Network is unreachable|unable to resolve host|Unable to locate package|ENOTFOUND|EAI_AGAIN|dial tcp/i;

function whyFailed({ detail, evidence = "" }: Omit<Grade, "scores">): string {
  const download = evidence.split("\n").find((line) => DOWNLOAD.test(line));
  return download ? `It needs the network: ${clip(download.trim(), 200)}` : `Its known answer fails: ${detail}`;
}

/** A miss says nothing of the model if the known answer misses too. */
export async function requireSound(environment: Environment): Promise<void> {
  const answer = await environment.known();
  const grade = answer && (await (environment.solves?.(answer) ?? environment.grade(answer)));
  if (grade && !grade.solved) throw new Fault("task_unsound", whyFailed(grade));
}

/** Grades a task's known answer and an empty one. No model is asked. */
export async function checkItem(item: Item, place: Place): Promise<Checked> {
  const checked: Checked = { task: item.id, status: "unusable", reason: "", known: null, empty: null };
  try {
    const environment = await item.open(place);
    const answer = await environment.known();
    checked.known = answer ? await environment.grade(answer) : null;
    if (checked.known && !checked.known.solved) return { ...checked, reason: whyFailed(checked.known) };
    checked.empty = await environment.grade(Buffer.alloc(0));
    if (checked.empty.solved) return { ...checked, reason: "An empty answer solves it." };
    if (!checked.known) return { ...checked, status: "unproved", reason: "It has no known answer." };
    return { ...checked, status: "runnable", reason: checked.known.scores.strict === 0 ? checked.known.detail : "" };
  } catch (error) {
    place.signal.throwIfAborted();
    return { ...checked, reason: asFault(error).message };
  }
}
