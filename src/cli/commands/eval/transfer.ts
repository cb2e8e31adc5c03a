import { join, resolve } from "node:path";
import type { Command } from "commander";
import { Fault } from "../../../base/errors.js";
import { freeBytes } from "../../../base/files.js";
import { count, sizeOf, some } from "../../../base/text.js";
import type { Subset } from "../../../eval/selection.js";
import type { SuiteName } from "../../../eval/shapes.js";
import { fetchSuite } from "../../../eval/transfer/fetch.js";
import { loadFetchedSuite, TASK_LIST } from "../../../eval/transfer/fetched-suite.js";
import { ORIGINS, type SuiteOrigin } from "../../../eval/transfer/origins.js";
import { type Context, prompterOf, type RunCommand } from "../../command.js";
import { suiteArgument, withSubset } from "./options.js";

type FetchOptions = Subset & { out: string; commit?: string; yes?: boolean };

async function fetch(
  context: Context,
  suite: SuiteName,
  { out, commit, yes, ...subset }: FetchOptions,
): Promise<number> {
  const { app, terminal } = context;
  const { confirm, say, signal } = prompterOf(context, yes);
  const pinned = ORIGINS[suite] as SuiteOrigin;
  if (commit !== undefined && !/^[\da-f]{40}$/.test(commit))
    throw new Fault("usage", "--commit takes a full hash of 40 digits.");
  const origin = { ...pinned, commit: commit ?? pinned.commit };
  const ask = async (question: string): Promise<void> => {
    if (!(await confirm(question))) throw new Fault("usage", "That was not confirmed. --yes confirms it.");
  };
  terminal.progress(
    `${suite} is ${origin.repository} at ${origin.commit.slice(0, 12)}. Licence: ${origin.licence}`,
    `All ${origin.tasks} tasks come to an estimated ${sizeOf(origin.tasks * origin.bytesEach)}, which is ${sizeOf(origin.bytesEach)} for each.`,
  );
  await ask("Fetch the list of tasks?");
  const approve = async (tasks: number): Promise<void> => {
    if (origin.bytesEach < 2 ** 20) return;
    terminal.progress(
      `Chosen: ${count(tasks, "task")}, an estimated ${sizeOf(tasks * origin.bytesEach)}. ${out} has ${sizeOf(await freeBytes(out))} free.`,
    );
    await ask("Fetch their data and images?");
  };
  const { guard, env } = app;
  const { files, ...contents } = await fetchSuite({
    suite,
    origin,
    subset,
    out: resolve(out),
    guard,
    env,
    signal,
    say,
    approve,
    engine: () => app.engine(),
  });
  terminal.result({ path: out, ...contents }, [
    ...contents.missing.map(({ task, reason }) => `Not fetched, ${task}: ${reason}`),
    `${out} holds ${count(contents.tasks.length, "task")}, in ${sizeOf(contents.bytes)}. Inside the gap, run \`cofferdam eval load\` on it.`,
  ]);
  return contents.missing.length > 0 ? 3 : 0;
}

async function load(context: Context, folder: string): Promise<number> {
  const { contents, damaged } = await loadFetchedSuite(folder, () => context.app.engine(), prompterOf(context));
  const { suite, tasks, images } = contents;
  context.terminal.result({ suite, tasks, images, damaged }, [
    damaged.length > 0
      ? `Nothing was loaded, as these files are missing or changed: ${some(damaged, 20)}.`
      : `Loaded ${count(images.length, "image")}. Next: cofferdam eval check ${suite} ${folder} --only @${join(folder, TASK_LIST)}`,
  ]);
  return damaged.length > 0 ? 1 : 0;
}

export function addTransfer(command: Command, run: RunCommand): void {
  withSubset(command.command("fetch").description("on a connected machine, gather a suite's data and images"))
    .addArgument(suiteArgument(Object.keys(ORIGINS)))
    .requiredOption("--out <dir>", "a new folder, or one that an earlier fetch left")
    .option("--commit <hash>", "of upstream's repository (default: the one that the adapter follows)")
    .option("-y, --yes", "accept the size and the licence without being asked")
    .action((suite: SuiteName, options: FetchOptions) => run((context) => fetch(context, suite, options)));
  command
    .command("load")
    .description("check a fetched suite against its hashes, and load its images")
    .argument("<dir>")
    .action((folder: string) => run((context) => load(context, folder)));
}
