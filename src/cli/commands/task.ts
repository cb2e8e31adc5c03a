import type { Command } from "commander";
import type { Fault } from "../../base/errors.js";
import { loadTask } from "../../task/load.js";
import { MalformedTask } from "../../task/task-file.js";
import { prepare } from "../../verifier/prepare.js";
import { judgeReference } from "../../verifier/soundness.js";
import type { Context, Run } from "../command.js";
import { checkLine, warningLines } from "../present.js";

async function checkTask({ app, terminal }: Context, folder: string, offline: boolean): Promise<number> {
  const task = await loadTask(folder, app.releases(offline ? "offline" : "online"));
  const result = await app.job("task check", task.id, async (job) => {
    const prepared = await prepare(task, job, (step) => terminal.progress(`  ${step}`));
    if (task.oracle.reference) terminal.progress("  judging the reference fix");
    const reference = await judgeReference(prepared, app.signal, (check) => terminal.progress(checkLine(check)));
    const noReproducer = task.reproducer ? [] : ["The task has no reproducer, so no patch can be verified."];
    return {
      valid: true,
      problems: [],
      warnings: [...(reference ?? prepared.baseline).warnings, ...noReproducer],
      id: task.id,
      signature: prepared.baseline.reproducer?.signature ?? null,
      reference: reference ? { verdict: reference.verdict, grade: reference.grade } : null,
    };
  });
  terminal.result(result, [...warningLines(result.warnings), [["green", "valid"], ` - ${task.id} is prepared.`]]);
  return 0;
}

export function addTask(program: Command, run: Run): void {
  program
    .command("task")
    .description("work with tasks")
    .command("check")
    .description("fetch and prepare a task, and judge its reference fix")
    .argument("<dir>", "the task's folder")
    .option("--offline", "fetch nothing")
    .action((folder: string, { offline }: { offline?: boolean }) =>
      run(
        (context) => checkTask(context, folder, offline ?? false),
        (fault) => ({
          fields: { valid: false, problems: problemsOf(fault) },
          status: fault.code === "task_unsound" ? 1 : undefined,
        }),
      ),
    );
}

function problemsOf(fault: Fault): string[] {
  return fault instanceof MalformedTask ? fault.problems : [fault.message];
}
