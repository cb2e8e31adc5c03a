import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { type Command, Option } from "commander";
import { count } from "../../../base/text.js";
import { STRATEGIES } from "../../../episode/events.js";
import { createRunOfAnswers, manifestOfTasks, refusingAnotherModel } from "../../../eval/new-run.js";
import type { RunOptions } from "../../../eval/plan.js";
import { Runner } from "../../../eval/runner.js";
import { Runs } from "../../../eval/runs.js";
import type { RunManifest, SuiteName } from "../../../eval/shapes.js";
import { copyToRescore, modelToResume, requireSameModel, suiteOfRun, whereToFind } from "../../../eval/stored-run.js";
import type { SuiteTask } from "../../../eval/suite.js";
import { detectHardware } from "../../../model/hardware.js";
import type { Model } from "../../../model/model.js";
import { chooseModel, type ModelOptions } from "../../choose-model.js";
import { type Context, numberBetween, type RunCommand } from "../../command.js";
import { warningLines } from "../../present.js";
import { type BudgetOptions, budgetOf, withBudget } from "../remediate.js";
import { weightsHash } from "./identity.js";
import { chosenIn, evalContextOf, runArgument, type SuiteOptions, withParallel, withSuite } from "./options.js";
import { progressLine, runLines } from "./present.js";

export type EvalFlags = SuiteOptions &
  ModelOptions &
  Omit<RunOptions, "budget"> &
  BudgetOptions & { answers?: string; gpus?: number };
type ResumeOptions = ModelOptions & { parallel: number; path?: string };

export async function withModel<T>(
  context: Context,
  options: ModelOptions & { parallel: number },
  use: (model: Model, about: NonNullable<RunManifest["model"]>) => Promise<T>,
): Promise<T> {
  const openModel = await chooseModel(context, { ...options, background: true, sequences: options.parallel });
  const model = await openModel();
  try {
    const { name, device } = model;
    const sha256 = await weightsHash(context, options, name);
    const file = options.model && existsSync(options.model) ? resolve(options.model) : undefined;
    return await use(refusingAnotherModel(model), { name, device, sha256, file });
  } finally {
    await model.close();
  }
}

async function work(
  context: Context,
  run: number,
  items: SuiteTask[],
  parallel: number,
  model?: Model,
): Promise<number> {
  const { app, terminal } = context;
  const runs = new Runs(app.store);
  terminal.progress(
    `Run ${run}: ${count(runs.tasks(run).length, "task")}. If it is stopped, \`cofferdam eval resume ${run}\` goes on.`,
  );
  await app.job("eval", `run ${run}`, (job) =>
    new Runner({
      runs,
      run,
      job: job.id,
      evalContext: evalContextOf(context, job),
      items,
      model,
      parallel,
      onProgress: (progress) => terminal.progress(progressLine(progress)),
    }).run(),
  );
  return run;
}

function report({ app, terminal }: Context, run: number): number {
  const runs = new Runs(app.store);
  const described = runs.describe(run);
  terminal.result(described, runLines(described, described.errors > 0 ? runs.results(run) : []));
  return described.errors > 0 ? 3 : 0;
}

/** Returns the run's number, once it has ended. */
export async function start(
  context: Context,
  suite: SuiteName,
  given: string | undefined,
  options: EvalFlags,
): Promise<number> {
  const { app } = context;
  const chosen = chosenIn(context, suite, given, options);
  const { items } = chosen;
  const manifest = manifestOfTasks(chosen, { ...options, budget: budgetOf(options) });
  const runs = new Runs(app.store);
  if (options.answers) {
    const { run, unanswered } = await createRunOfAnswers(runs, app.actor, manifest, chosen, options.answers);
    if (unanswered > 0)
      context.terminal.progress(
        ...warningLines([`${options.answers} has no answer for ${count(unanswered, "task")}.`]),
      );
    return work(context, run, items, options.parallel);
  }
  const gpus = options.gpus ?? (options.endpoint ? 0 : (await detectHardware(app.env)).gpus.length);
  return withModel(context, options, (model, about) =>
    work(context, runs.create(app.actor, { ...manifest, model: about, gpus }, items), items, options.parallel, model),
  );
}

async function resume(context: Context, run: number, options: ResumeOptions): Promise<number> {
  const { store, modelStore } = context.app;
  const runs = new Runs(store);
  const { items } = suiteOfRun(runs, run, store.settings.read(), options.path);
  const used = modelToResume(runs, run);
  if (!used) return work(context, run, items, options.parallel);
  const isNamed = options.model || options.endpoint;
  const chosen = isNamed ? options : { ...options, ...whereToFind(used, modelStore, options.endpointModel) };
  return withModel(context, chosen, (model, about) => {
    requireSameModel(run, used, about);
    return work(context, run, items, options.parallel, model);
  });
}

function rescore(context: Context, from: number, options: ResumeOptions): Promise<number> {
  const { store, actor } = context.app;
  const runs = new Runs(store);
  const { path, items } = suiteOfRun(runs, from, store.settings.read(), options.path);
  return work(context, copyToRescore(runs, actor, from, path), items, options.parallel);
}

export const withModelOptions = (command: Command): Command =>
  command
    .addOption(new Option("--model <gguf>", "a GGUF file, or a model's id").conflicts("endpoint"))
    .option("--endpoint <url>", "an OpenAI-compatible server, such as http://127.0.0.1:8000/v1")
    .option("--endpoint-model <name>", "the model to ask it for (default: the first that it lists)");

export function addRunning(command: Command, run: RunCommand): void {
  withBudget(withModelOptions(withSuite(command.command("run").description("score a model on a suite"))))
    .option("--name <text>", "a label for the run")
    .addOption(new Option("--strategy <name>", "for suites that patch (default: guided)").choices(STRATEGIES))
    .option("--attempts <k>", "independent attempts at each task (default: 1)", numberBetween(1, 256))
    .option("--seed <n>", "for sampling (default: 1)", numberBetween(0, 2 ** 31 - 1))
    .option(
      "--temperature <t>",
      "(default: 0.8 for several attempts; else 0.2, or 0 for cti)",
      numberBetween(0, 2, "any"),
    )
    .option(
      "--gpus <n>",
      "how many the model runs on (default: those in sight; 0 for an endpoint)",
      numberBetween(0, 4096),
    )
    .option("--hour-cost <amount>", "what an hour of the model's hardware costs", numberBetween(0, 1e6, "any"))
    .addOption(
      new Option("--answers <file>", "grade these answers, and ask no model").conflicts([
        "model",
        "endpoint",
        "attempts",
      ]),
    )
    .action((suite: SuiteName, path: string | undefined, options: EvalFlags) =>
      run(async (context) => report(context, await start(context, suite, path, options))),
    );
  const storedRunCommand = (name: string, about: string): Command =>
    withParallel(command.command(name).description(about).addArgument(runArgument())).option(
      "--path <dir>",
      "where the suite is now",
    );
  withModelOptions(storedRunCommand("resume", "go on with a run that stopped, and try its errors again")).action(
    (id: number, options: ResumeOptions) => run(async (context) => report(context, await resume(context, id, options))),
  );
  storedRunCommand("rescore", "grade a run's answers again, as a new run, without the model").action(
    (id: number, options: ResumeOptions) =>
      run(async (context) => report(context, await rescore(context, id, options))),
  );
}
