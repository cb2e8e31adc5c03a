import { type Command, Option } from "commander";
import { proposerOf } from "../../episode/proposer.js";
import { readPatch } from "../../patch/parse.js";
import { loadTask } from "../../task/load.js";
import { prepare, recordedAudit } from "../../verifier/prepare.js";
import type { InputProposer } from "../../verifier/trial.js";
import { verify } from "../../verifier/verify.js";
import type { ModelOptions } from "../choose-model.js";
import { asInconclusive, type Context, type RunCommand } from "../command.js";
import { auditLine, checkLine, VERDICT_STATUS, verdictLines } from "../present.js";

type VerifyOptions = Pick<ModelOptions, "model" | "endpoint" | "endpointModel"> & { patch: string };

/** The model is loaded only if the patch gets as far as the search. */
async function proposerFor(context: Context, options: VerifyOptions): Promise<InputProposer | undefined> {
  if (!options.model && !options.endpoint && !options.endpointModel) return undefined;
  const { chooseModel } = await import("../choose-model.js");
  const open = await chooseModel(context, options);
  return async (task, changes) => {
    const model = await open();
    return proposerOf(model, context.app.signal)(task, changes).finally(() => model.close());
  };
}

async function verifyPatch(context: Context, folder: string, options: VerifyOptions): Promise<number> {
  const { app, terminal } = context;
  const patch = readPatch(options.patch);
  const propose = await proposerFor(context, options);
  const task = await loadTask(folder, app.releases("offline"));
  const verdict = await app.job("verify", task.id, async (job) => ({
    ...(await verify({
      task,
      patch,
      propose,
      prepared: () => prepare(task, job, (step) => terminal.progress(`  preparing the task, once: ${step}`)),
      audit: () => recordedAudit(task, job),
      signal: app.signal,
      onCheck: (check) => terminal.progress(checkLine(check)),
    })),
    job: job.id,
  }));
  if (verdict.verdict === "verified") terminal.progress(auditLine(verdict.audit));
  terminal.result(verdict, verdictLines(verdict));
  return VERDICT_STATUS[verdict.verdict];
}

export function addVerify(program: Command, run: RunCommand): void {
  program
    .command("verify")
    .description("judge a patch against a task")
    .argument("<dir>", "the task's folder")
    .requiredOption("--patch <file>", "a unified diff against the task's source")
    .addOption(new Option("--model <gguf>", "let this model suggest inputs to the search").conflicts("endpoint"))
    .option("--endpoint <url>", "the same, from an OpenAI-compatible server")
    .option("--endpoint-model <name>", "the model to ask it for (default: the first that it lists)")
    .action((folder: string, options: VerifyOptions) =>
      run((context) => verifyPatch(context, folder, options), asInconclusive()),
    );
}
