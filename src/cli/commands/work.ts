import { type Command, Option } from "commander";
import { count } from "../../base/text.js";
import type { StartCaseJob } from "../../cases/work/case-job.js";
import { siteUpstreams } from "../../net/site-mirrors.js";
import { CaseModels } from "../case-model.js";
import type { ModelOptions } from "../choose-model.js";
import type { Context, RunCommand } from "../command.js";
import { answerIntakeRequest } from "../intake.js";
import { caseLine } from "../present-case.js";

/** Runs the waiting cases that `next` names until it names none, and returns those that it finished. */
export async function workOn(
  context: Context,
  options: ModelOptions,
  next: () => number | undefined,
  onEnd?: (id: number) => void,
): Promise<number[]> {
  const { app } = context;
  const { runQueuedCases } = await import("../../cases/work/case-job.js");
  const models = new CaseModels(context, options);
  const startJob: StartCaseJob = async (subject, cancelled, work) => {
    app.signal.throwIfAborted();
    const signal = AbortSignal.any([app.signal, cancelled]);
    const services = {
      signal,
      releases: app.releases("offline"),
      upstreams: () => siteUpstreams(app.home, app.guard, signal),
      engineAnswers: () => app.engineAnswers(),
      openModel: () => models.open(),
    };
    return app.job("case", subject, (job) => work({ ...services, job }), signal);
  };
  try {
    return await runQueuedCases(await app.caseStore(), next, startJob, onEnd);
  } finally {
    await models.close();
  }
}

async function work(context: Context, options: ModelOptions & { supervised?: boolean }): Promise<number> {
  const { app, terminal } = context;
  if (options.supervised)
    process.stdin
      .on("end", () => process.emit("SIGTERM"))
      .resume()
      .unref();
  const { queue, records } = await app.caseStore();
  const finished = await workOn(
    context,
    options,
    () => queue.waiting(1)[0],
    (id) => terminal.progress(caseLine(records.line(id))),
  );
  terminal.result({ finished }, [`Finished ${count(finished.length, "case")}.`]);
  return 0;
}

export function withModelOptions(command: Command): Command {
  return command
    .addOption(
      new Option(
        "--model <gguf>",
        "a GGUF file, a model's id, or none (default: the server's, or the default one)",
      ).conflicts("endpoint"),
    )
    .option("--endpoint <url>", "an OpenAI-compatible server")
    .option("--endpoint-model <name>", "the model to ask it for");
}

export function addWork(program: Command, run: RunCommand): void {
  withModelOptions(program.command("work").description("run the waiting cases, as a server does, until none is left"))
    .addOption(new Option("--supervised").hideHelp())
    .action((options: ModelOptions) => run((context) => work(context, options)));
  program.command("intake", { hidden: true }).action(() => run(answerIntakeRequest));
}
