import { createWriteStream } from "node:fs";
import { extname } from "node:path";
import { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { type Command, Option } from "commander";
import { Fault, fileProblem } from "../../../base/errors.js";
import { createAtomically } from "../../../base/files.js";
import { compareRuns } from "../../../eval/compare.js";
import { exportRun, FORMATS, type RunExportFormat } from "../../../eval/export/export.js";
import { titleOf, withInterval } from "../../../eval/export/figures.js";
import { Runs } from "../../../eval/runs.js";
import { type Context, numberBetween, type RunCommand, showing } from "../../command.js";
import type { Line } from "../../terminal.js";
import { runArgument } from "./options.js";
import { comparisonLines, resultLine, runLines } from "./present.js";

function runsOf({ app }: Context): Runs {
  app.store.jobs.abandonExpired();
  return new Runs(app.store);
}

async function exportTo(
  context: Context,
  id: number,
  { out, format: given }: { out: string; format?: RunExportFormat },
): Promise<{ path: string; format: RunExportFormat }> {
  const format = given ?? FORMATS.find((each) => extname(out).toLowerCase() === `.${each}`);
  if (!format) throw new Fault("usage", "End the file's name in .json, .csv or .html, or give --format.");
  const runs = runsOf(context);
  runs.manifest(id);
  const { store, actor } = context.app;
  store.audit.record(actor, "run.export", `run ${id}`, { format, withTranscripts: true });
  const pieces = exportRun(runs, id, format, { ...store.settings.read(), withTranscripts: true });
  await createAtomically(out, (partial) => pipeline(Readable.from(pieces), createWriteStream(partial))).catch(
    (error: unknown) => {
      throw new Fault("usage", `Cannot write to ${out}: ${fileProblem(error)}.`);
    },
  );
  return { path: out, format };
}

const showRun = (id: number): ReturnType<typeof showing> =>
  showing(
    (context) => ({ ...runsOf(context).describe(id), tasks: runsOf(context).results(id) }),
    (run) => [...run.tasks.map(resultLine), ...runLines(run, [])],
  );

const showTask = (id: number, task: string): ReturnType<typeof showing> =>
  showing(
    (context) => ({ attempts: runsOf(context).transcripts(id, task) }),
    ({ attempts }) =>
      attempts.flatMap(({ attempt, effort, steps, grade, error }): Line[] => [
        [["bold", `Attempt ${attempt}: ${effort.stop}`]],
        ...steps.flatMap(({ role, text }): Line[] => [[["cyan", role]], text]),
        [["bold", error ?? grade?.detail ?? "It waits to be graded."]],
        grade?.evidence ?? "",
      ]),
  );

export function addResults(command: Command, run: RunCommand): void {
  command
    .command("list")
    .description("list the latest runs")
    .option("--limit <n>", "how many", numberBetween(1, 10_000), 20)
    .action(({ limit }: { limit: number }) =>
      run(
        showing(
          (context) => ({ runs: runsOf(context).latest(limit) }),
          ({ runs }) =>
            runs.length === 0
              ? ["There is no run yet."]
              : runs.map(
                  (each) =>
                    `${titleOf(each)}: ${each.solved} of ${each.total}, ${withInterval({ ...each, value: each.rate })}, ${each.errors} in error, ${each.state}`,
                ),
        ),
      ),
    );
  command
    .command("show")
    .description("print a run's results, or one task's transcripts")
    .addArgument(runArgument())
    .argument("[task]")
    .action((id: number, task?: string) => run(task === undefined ? showRun(id) : showTask(id, task)));
  command
    .command("compare")
    .description("test, task by task, whether one run beats another")
    .addArgument(runArgument("before"))
    .addArgument(runArgument("after"))
    .action((before: number, after: number) =>
      run(showing((context) => compareRuns(runsOf(context), before, after), comparisonLines)),
    );
  command
    .command("export")
    .description("write a run as JSON, as CSV or as one HTML page")
    .addArgument(runArgument())
    .requiredOption("--out <file>", "where to")
    .addOption(new Option("--format <name>", "(default: by the file's name)").choices(FORMATS))
    .action((id: number, options: { out: string; format?: RunExportFormat }) =>
      run(
        showing(
          (context) => exportTo(context, id, options),
          ({ path }) => [`Wrote ${path}.`],
        ),
      ),
    );
  command
    .command("remove")
    .description("delete a run with its transcripts")
    .addArgument(runArgument())
    .action((id: number) =>
      run(async (context) => {
        runsOf(context).remove(context.app.actor, id);
        context.terminal.result({ run: id }, [`Removed run ${id}.`]);
        return 0;
      }),
    );
}
