import { type Command, InvalidArgumentError } from "commander";
import { z } from "zod";
import { Fault } from "../../base/errors.js";
import { productVersion } from "../../base/files.js";
import { count, oneLine, some } from "../../base/text.js";
import { chooseItems } from "../../eval/selection.js";
import { type DataFile, Dataset } from "../../training/export/dataset.js";
import { type Exported, writeRows } from "../../training/export/export.js";
import { type ExportSources, gather } from "../../training/export/gather.js";
import type { HintModel } from "../../training/export/hinted.js";
import { passRate, type SetAside } from "../../training/export/material.js";
import { type Filters, sift } from "../../training/export/sift.js";
import type { SplitRule } from "../../training/export/split.js";
import { EXPORTABLE } from "../../training/export/subjects.js";
import { TrainingLedger } from "../../training/ledger.js";
import type { ModelOptions } from "../choose-model.js";
import { type Context, numberBetween, type RunCommand } from "../command.js";
import { type HeldOutOptions, heldOutIn, type SuiteAt, suiteAt, withHeldOut } from "../held-out.js";
import type { Line } from "../terminal.js";
import { evalContextOf, withSubset } from "./eval/options.js";
import { withModel, withModelOptions } from "./eval/run.js";

interface ExportOptions extends ExportSources, Filters, HeldOutOptions, ModelOptions {
  out: string;
  only?: string[];
  sample?: number;
  testAfter?: string;
  testShare?: number;
  hinted?: boolean;
}

const TEST_SHARE = 0.1;
const PROGRESS_MS = 5000;
const REASONS_SHOWN = 12;

const ruleOf = ({ testAfter, testShare }: ExportOptions): SplitRule => ({
  after: testAfter,
  share: testShare ?? (testAfter ? 0 : TEST_SHARE),
});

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
    const author = { name: model.name, sha256: about?.sha256 ?? null };
    if (!author.sha256 && !options.includeRemote)
      throw new Fault("usage", `Nothing identifies the weights of ${model.name}. Give --model, or --include-remote.`);
    return use({ model, author, signal: context.app.signal });
  });
}

async function fill(
  context: Context,
  options: ExportOptions,
  dataset: Dataset,
  setAside: SetAside,
): Promise<Exported[]> {
  const { app, terminal } = context;
  const heldOut = heldOutIn(context, options, [{ suite: "tasks" }]);
  let shown = Date.now();
  const onTask = (done: number, total: number, task: string): void => {
    if (Date.now() - shown < PROGRESS_MS) return;
    shown = Date.now();
    terminal.progress(`  ${done} of ${total}: ${task}`);
  };
  const exported: Exported[][] = [];
  await app.job("export", dataset.folder, async (job) => {
    const found = await gather(
      await app.caseStore(),
      { advisories: app.advisories, place: evalContextOf(context, job) },
      options,
      setAside,
    );
    const chosen = new Set(
      chooseItems(
        [...new Set(found.map(({ id }) => id))].map((id) => ({ id })),
        options,
      ).map(({ id }) => id),
    );
    const subjects = sift(
      found.filter(({ id }) => chosen.has(id)),
      heldOut,
      options,
      setAside,
    );
    const setting = {
      dataset,
      rule: ruleOf(options),
      passRate: options.passRate,
      gradeA: options.gradeA,
      setAside,
      onTask,
      signal: app.signal,
    };
    exported.push(await withHintModel(context, options, (hintModel) => writeRows(subjects, { ...setting, hintModel })));
  });
  return exported.flat();
}

function summaryLines(folder: string, files: DataFile[], aside: { reason: string; tasks: string[] }[]): Line[] {
  return [
    files.length > 0 ? `Wrote ${folder}:` : "There is nothing to export.",
    ...files.map(({ path, rows }) => `  ${path}  ${count(rows, "row")}`),
    ...(aside.length > 0 ? ["Set aside:"] : []),
    ...aside.slice(0, REASONS_SHOWN).map(({ reason, tasks }) => `  ${some(tasks, 3)}: ${reason}`),
    ...(aside.length > REASONS_SHOWN ? ["  --json gives the other reasons."] : []),
  ];
}

async function exportData(context: Context, options: ExportOptions): Promise<number> {
  const { app, terminal } = context;
  const reasons = new Map<string, Set<string>>();
  const note: SetAside = (what, reason) => {
    const key = oneLine(reason, 300);
    reasons.set(key, (reasons.get(key) ?? new Set<string>()).add(what));
  };
  const dataset = new Dataset(options.out);
  try {
    const exported = await fill(context, options, dataset, note);
    const files = await dataset.files();
    const setAside = [...reasons].map(([reason, tasks]) => ({ reason, tasks: [...tasks] }));
    if (files.length > 0) {
      const tasks = exported.map(({ subject, side, rows }) => {
        const { id, suite, project, licence, date, synthetic } = subject;
        return { task: id, suite, project, licence, date, synthetic, side, rows, passRate: passRate(subject) ?? null };
      });
      const { out: _, ...asked } = options;
      const trained = exported.flatMap(({ subject, side }) => (side === "train" ? subject.marks : []));
      app.store.audit.atomically(() => {
        new TrainingLedger(app.store).note(trained, "export");
        app.store.audit.record(app.actor, "export", dataset.folder, { files, includeRemote: !!options.includeRemote });
        dataset.finish({
          format: 1,
          cofferdam: productVersion(),
          options: asked,
          split: ruleOf(options),
          files,
          tasks,
          setAside,
        });
      });
    }
    const folder = files.length > 0 ? dataset.folder : null;
    terminal.result({ folder, files, tasks: exported.length, setAside }, summaryLines(dataset.folder, files, setAside));
    return folder ? 0 : 1;
  } finally {
    dataset.discard();
  }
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
