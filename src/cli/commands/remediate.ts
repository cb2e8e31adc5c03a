import { resolve } from "node:path";
import { type Command, Option } from "commander";
import { count } from "../../base/text.js";
import { runEpisode } from "../../episode/episode.js";
import { type Budget, type EpisodeEvent, STRATEGIES, type StrategyName } from "../../episode/events.js";
import { loadTask } from "../../task/load.js";
import { prepare } from "../../verifier/prepare.js";
import { chooseModel, type ModelOptions } from "../choose-model.js";
import { asInconclusive, type Context, numberBetween, type RunCommand } from "../command.js";
import { OutFolder } from "../out-folder.js";
import { auditLine, patchLines, rankingLines, showEvent, VERDICT_STATUS, verdictLines } from "../present.js";
import { weightsHash } from "./eval/identity.js";

export interface BudgetOptions {
  maxTurns?: number;
  maxTokens?: number;
  maxSeconds?: number;
}

export interface RemediateOptions extends ModelOptions, BudgetOptions {
  out?: string;
  strategy: StrategyName;
  attempts: number;
  firstPass?: boolean;
  rank?: boolean;
  judge?: boolean;
  seed: number;
  temperature?: number;
}

export const withBudget = (command: Command): Command =>
  command
    .option("--max-turns <n>", "replies in one attempt", numberBetween(1, 1000))
    .option("--max-tokens <n>", "generated tokens in one attempt", numberBetween(1, 10_000_000))
    .option("--max-seconds <n>", "time for one attempt", numberBetween(1, 86_400));

export function budgetOf({ maxTurns, maxTokens, maxSeconds }: BudgetOptions): Partial<Budget> {
  return Object.fromEntries(
    Object.entries({ turns: maxTurns, tokens: maxTokens, seconds: maxSeconds }).filter(([, value]) => value),
  );
}

export async function remediate(context: Context, folder: string, options: RemediateOptions): Promise<number> {
  const { app, terminal } = context;
  const task = await loadTask(folder, app.releases("offline"));
  const openModel = await chooseModel(context, options);
  const out = options.out === undefined ? undefined : new OutFolder(options.out);
  terminal.progress([["bold", task.advisories.join(", ") || task.id], ` - ${task.description}`]);

  const result = await app.job("remediate", task.id, async (job) => {
    const prepared = await prepare(task, job, (step) => terminal.progress(`  preparing the task, once: ${step}`));
    const emit = (event: EpisodeEvent): void => {
      showEvent(terminal, event);
      if (event.type === "text") return;
      const stamped = { at: new Date().toISOString(), ...event };
      job.record(stamped);
      out?.append(stamped);
    };
    const started = performance.now();
    const model = await openModel();
    const { strategy, attempts, seed, temperature, firstPass = false } = options;
    const settings = { strategy, attempts, seed, temperature, firstPass, budget: budgetOf(options) };
    let ranking: "judged" | "plain" | undefined;
    if (options.judge) ranking = "judged";
    else if (options.rank) ranking = "plain";
    const hashing = weightsHash(context, options, model.name).catch(() => null);
    const { name } = model;
    const { verdict, patch, ...spent } = await runEpisode({
      prepared,
      model,
      ...settings,
      ranking,
      emit,
      signal: app.signal,
    }).finally(() => model.close());
    const summary = {
      ...verdict,
      patch: patch?.toString() ?? "",
      tokens: spent.usage.prompt + spent.usage.completion,
      ...spent,
      seconds: Math.round(performance.now() - started) / 1000,
      model: model.name,
      // A server's model can be changed in the middle of an episode.
      modelSha256: model.name === name ? await hashing : null,
      folder: resolve(task.folder),
      strategy,
      job: job.id,
    };
    await out?.finish(patch, summary);
    return summary;
  });

  const spent = `${count(result.turns, "turn")}, ${count(result.tokens, "token")}, ${result.seconds.toFixed(0)} s.`;
  const kept = out
    ? `The patch, the verdict and the trajectory are in ${out.path}.`
    : `\`cofferdam job show ${result.job}\` has the trajectory.`;
  if (result.verdict === "verified") terminal.progress(auditLine(result.audit));
  terminal.result(result, [
    ...(result.ranking ? rankingLines(result.ranking) : []),
    ...(result.patch ? patchLines(result.patch) : []),
    ...verdictLines(result),
    `${spent} ${kept}`,
  ]);
  return VERDICT_STATUS[result.verdict];
}

export const remediateFailed = asInconclusive({ patch: "", turns: 0, tokens: 0 });

export function addRemediate(program: Command, run: RunCommand): void {
  const command = program
    .command("remediate")
    .description("let a model fix a task, and judge its patch")
    .argument("<dir>", "the task's folder")
    .addOption(new Option("--model <gguf>", "a GGUF file, or a model's id").conflicts("endpoint"))
    .option("--endpoint <url>", "an OpenAI-compatible server, such as http://127.0.0.1:8000/v1")
    .option("--endpoint-model <name>", "the model to ask it for (default: the first that it lists)")
    .option("--background", "on a server, wait behind all other work, as a benchmark should")
    .option("--out <dir>", "write patch.diff, verdict.json and trajectory.jsonl here")
    .addOption(
      new Option("--strategy <name>", "a fixed workflow, or a free loop with tools")
        .choices(STRATEGIES)
        .default("guided"),
    )
    .option("--attempts <k>", "sample this many times, and select one candidate", numberBetween(1, 256), 1)
    .option("--first-pass", "stop sampling once a candidate passes checks 1 to 4")
    .option("--rank", "verify every candidate that passes checks 1 to 4, and take the best of the verified")
    .addOption(new Option("--judge", "as --rank, and let the local model reorder them").conflicts("endpoint"))
    .option("--seed <n>", "for sampling", numberBetween(0, 2 ** 31 - 1), 1)
    .option("--temperature <t>", "for every attempt (default: 0.2, then 0.8)", numberBetween(0, 2, "any"));
  withBudget(command).action((folder: string, options: RemediateOptions) =>
    run((context) => remediate(context, folder, options), remediateFailed),
  );
}
