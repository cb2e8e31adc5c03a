import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Argument, type Command } from "commander";
import { Fault, fileProblem } from "../../base/errors.js";
import { ANSWERS, type Answer } from "../../store/questions.js";
import { TaskCatalogue } from "../../task/catalogue.js";
import { readTaskFile } from "../../task/task-file.js";
import type { Context, RunCommand } from "../command.js";
import { questionLines } from "../present.js";

/** A task is named by its folder, as `verify` takes it, or by its id. */
function idOf(app: Context["app"], named: string): string {
  if (existsSync(join(named, "task.yaml"))) return readTaskFile(named).values.id;
  const isKnown =
    app.store.questions.list(named).length > 0 || new TaskCatalogue(app.home).list().some(({ id }) => id === named);
  if (isKnown) return named;
  throw new Fault("usage", `${named} is neither a task's folder nor the id of a task that this home knows.`);
}

async function list({ app, terminal }: Context, named: string | undefined, withAnswered: boolean): Promise<number> {
  const task = named && idOf(app, named);
  const questions = app.store.questions.list(task).filter(({ answer }) => withAnswered || answer === null);
  const none = `There are no ${withAnswered ? "" : "open "}questions${task ? ` about the task ${task}` : ""}.`;
  terminal.result({ questions }, questions.length > 0 ? questions.flatMap(questionLines) : [none]);
  return 0;
}

async function show({ app, terminal }: Context, id: string, out: string | undefined): Promise<number> {
  const { question, bytes } = app.store.questions.get(id);
  try {
    if (out) writeFileSync(out, bytes, { flag: "wx" });
  } catch (error) {
    throw new Fault("usage", `Cannot write ${out}: ${fileProblem(error)}.`);
  }
  terminal.result(question, questionLines(question));
  return 0;
}

async function answer({ app, terminal }: Context, id: string, given: Answer): Promise<number> {
  const question = app.store.questions.answer(id, given, app.actor);
  terminal.result(question, [...questionLines(question), "Verify the patch again, or retry its case."]);
  return 0;
}

export function addQuestion(program: Command, run: RunCommand): void {
  const question = program.command("question").description("the verifier's questions about harmless inputs");
  question
    .command("list")
    .description("show the open questions")
    .argument("[task]", "only those about this task: its folder or its id")
    .option("--all", "the answered ones too")
    .action((task: string | undefined, { all }: { all?: boolean }) => run((context) => list(context, task, !!all)));
  question
    .command("show")
    .description("show one question")
    .argument("<id>")
    .option("--out <file>", "save its input in this new file")
    .action((id: string, { out }: { out?: string }) => run((context) => show(context, id, out)));
  question
    .command("answer")
    .description("settle a question for every later patch to its task")
    .argument("<id>")
    .addArgument(new Argument("<answer>", "whether the input must keep its old result").choices(ANSWERS))
    .action((id: string, given: Answer) => run((context) => answer(context, id, given)));
}
