import { Fault } from "../../base/errors.js";
import { clip } from "../../base/text.js";
import { type Outcome, outputOf } from "../../sandbox/sandbox.js";
import type { Task } from "../../task/task.js";

export const REPEATS = 3;

export class UnusableTask extends Fault {
  constructor(
    code: "task_unsound" | "task_flaky",
    task: Task,
    readonly problem: string,
  ) {
    super(code, `In the task ${task.id}, ${problem}`);
  }
}

export function unusable(
  task: Task,
  cause: string,
  outcome?: Outcome,
  code: "task_unsound" | "task_flaky" = "task_unsound",
): Fault {
  return new UnusableTask(code, task, `${cause}.\n${clip(outcome ? outputOf(outcome).trim() : "", 1500)}`.trim());
}

export async function repeat<T>(times: number, run: () => Promise<T>): Promise<T[]> {
  const results: T[] = [];
  while (results.length < times) results.push(await run());
  return results;
}
