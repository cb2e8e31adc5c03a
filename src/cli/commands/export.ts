import { type Command, InvalidArgumentError } from "commander";
import { z } from "zod";
import { Fault } from "../../base/errors.js";
import { count, some } from "../../base/text.js";
import {
  type DatasetContext,
  type DatasetSummary,
  type ExportRequest,
  exportDataset,
} from "../../training/export/export-dataset.js";
import type { HintModel } from "../../training/export/hinted.js";
import type { Filters } from "../../training/export/sift.js";
import { EXPORTABLE } from "../../training/export/subjects.js";
import type { ModelOptions } from "../choose-model.js";
import { type Context, numberBetween, type RunCommand } from "../command.js";
import { type HeldOutOptions, heldOutIn, type SuiteAt, suiteAt, withHeldOut } from "../held-out.js";
import type { Line } from "../terminal.js";
import { evalContextOf, withSubset } from "./eval/options.js";
import { withModel, withModelOptions } from "./eval/run.js";

interface ExportOptions extends ExportRequest, HeldOutOptions, ModelOptions {
  hinted?: boolean;
}

const PROGRESS_MS = 5000;
const REASONS_SHOWN = 12;

function withHintModel<T>(
  context: Context,
  options: ExportOptions,
  use: (hintModel?: HintModel) => Promise<T>,
): Promise<T> {
  if (!options.hinted) {
    if (options.model || options.endpoint) throw new Fault("usage", "--model and --endpoint are for --hinted.");
    return use();
  }
  if (options.endpoint && !options.includeRemote)
    throw new Fault("usage", "The traces of a model behind --endpoint are exported only with --include-remote.");
  return withModel(context, { ...options, parallel: 1 }, (model, about) => {
    const author = { name: model.name, sha256: about.sha256 };
    if (!author.sha256 && !options.includeRemote)
      throw new Fault("usage", `Nothing identifies the weights of ${model.name}. Give --model, or --include-remote.`);
    return use({ model, author, signal: context.app.signal });
  });
}

function summaryLines({ folder, files, setAside }: DatasetSummary): Line[] {
  return [
    folder ? `Wrote ${folder}:` : "There is nothing to export.",
    ...files.map(({ path, rows }) => `  ${path}  ${count(rows, "row")}`),
    ...(setAside.length > 0 ? ["Set aside:"] : []),
    ...setAside.slice(0, REASONS_SHOWN).map(({ reason, tasks }) => `  ${some(tasks, 3)}: ${reason}`),
    ...(setAside.length > REASONS_SHOWN ? ["  --json gives the other reasons."] : []),
  ];
}

async function exportData(context: Context, options: ExportOptions): Promise<number> {
  const { app, terminal } = context;
  let lastProgressAt = Date.now();
  const datasetContext: DatasetContext = {
    caseStore: await app.caseStore(),
    advisories: app.advisories,
    actor: app.actor,
    heldOut: heldOutIn(context, options, [{ suite: "tasks" }]),
    inJob: (folder, work) => app.job("export", folder, (job) => work(evalContextOf(context, job))),
    withHintModel: (use) => withHintModel(context, options, use),
    onTask(done, total, task) {
      if (Date.now() - lastProgressAt < PROGRESS_MS) return;
      lastProgressAt = Date.now();
      terminal.progress(`  ${done} of ${total}: ${task}`);
    },
  };
  const summary = await exportDataset(datasetContext, options);
  terminal.result(summary, summaryLines(summary));
  return summary.folder ? 0 : 1;
}

function rateRange(text: string): Filters["passRate"] {
  if (text.toLowerCase() === "mixed") return [1e-9, 1 - 1e-9];
  const ends = text.split("..");
  const [least = 1, most = 0] = ends.length === 2 ? ends.map(numberBetween(0, 1, "any")) : [];
  if (least <= most) return [least, most];
  throw new InvalidArgumentError("It must be `mixed`, or a range such as 0.1..0.9.");
}

function day(text: string): string {
  if (z.iso.date().safeParse(text).success) return text;
  throw new InvalidArgumentError("It must be a day, such as 2025-06-30.");
}

function ownSuites(text: string, earlier: SuiteAt[] = []): SuiteAt[] {
  const suites = [...earlier, suiteAt(text)];
  if (suites.every(({ suite }) => EXPORTABLE.includes(suite))) return suites;
  throw new InvalidArgumentError("Public benchmarks are not exported. It must be tasks:PATH or cti:PATH.");
}

export function addExport(program: Command, run: RunCommand): void {
  const runNumber = numberBetween(1, 2 ** 31);
  const command = program
    .command("export")
    .description("write verified work as training data (default: from every run, episode and case)")
    .requiredOption("--out <dir>", "a new folder")
    .option("--run <runs...>", "take these runs", (text, earlier: number[] = []) => [...earlier, runNumber(text)])
    .option("--episodes", "take the episodes of `remediate` and of cases")
    .option("--tasks <suite:path>", "take a suite's prompts and reference fixes; may be repeated", ownSuites);
  withHeldOut(withSubset(command), "the verifier set and those of promotions")
    .option("--drop-overlap", "leave out what overlaps an evaluation suite, rather than refuse")
    .option("--test-after <day>", "keep what was published later for the test set", day)
    .option(
      "--test-share <x>",
      "and this share of the projects (default: 0.1, or 0 with a day)",
      numberBetween(0, 1, "any"),
    )
    .option("--pass-rate <range>", "train only on tasks solved this often: `mixed`, or such as 0.1..0.9", rateRange)
    .option("--licence <ids...>", "take only tasks under these licences")
    .option("--grade-a", "take only patches with the grade A")
    .option("--include-remote", "take the work of remote and unknown models too")
    .option("--hinted", "for questions that are never solved, add traces that were written with the answer");
  withModelOptions(command).action((options: ExportOptions) => run((context) => exportData(context, options)));
}
