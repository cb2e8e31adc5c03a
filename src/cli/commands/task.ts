import type { Command } from "commander";
import type { Fault } from "../../base/errors.js";
import { count } from "../../base/text.js";
import { draftTask } from "../../task/draft.js";
import { loadTask } from "../../task/load.js";
import { provingTests } from "../../task/task.js";
import { MalformedTask } from "../../task/task-file.js";
import { auditTask, type CheatResult } from "../../verifier/audit/audit.js";
import { prepare } from "../../verifier/prepare.js";
import { judgeReference } from "../../verifier/soundness.js";
import { type Context, numberBetween, type RunCommand } from "../command.js";
import { auditLines, cheatLine, checkLine, warningLines } from "../present.js";
import { addMint } from "./task-mint.js";
import { addSynth } from "./task-synth.js";

const FEW_TRIES = 500;

async function checkTask({ app, terminal }: Context, folder: string, offline: boolean): Promise<number> {
  const task = await loadTask(folder, app.releases(offline ? "offline" : "online"));
  const result = await app.job("task check", task.id, async (job) => {
    const prepared = await prepare(task, job, (step) => terminal.progress(`  ${step}`));
    if (task.oracle.reference) terminal.progress("  judging the reference fix");
    const reference = await judgeReference(prepared, app.signal, (check) => terminal.progress(checkLine(check)));
    const { derived } = prepared.baseline;
    const noReproducer =
      task.reproducer || provingTests(task) ? [] : ["The task has no reproducer, so no patch can be verified."];
    return {
      valid: true,
      problems: [],
      warnings: [...(reference ?? prepared.baseline).warnings, ...noReproducer],
      id: task.id,
      signature: prepared.baseline.reproducer?.signature ?? null,
      buildSeconds: prepared.baseline.buildSeconds,
      derived: {
        tried: derived?.tried ?? 0,
        variants: derived?.variants.length ?? 0,
        harmless: derived?.neighbours.length ?? 0,
      },
      reference: reference ? { verdict: reference.verdict, grade: reference.grade } : null,
    };
  });
  const { tried, variants, harmless } = result.derived;
  const found =
    tried > 0 ? `; ${tried} tries gave ${count(variants, "variant")} and ${count(harmless, "harmless input")}` : "";
  if (tried > 0 && tried < FEW_TRIES)
    terminal.progress("  the search was thin; a higher `limits.derive_seconds` finds more variants");
  terminal.result(result, [
    ...warningLines(result.warnings),
    [["green", "valid"], ` - ${task.id} is prepared${found}.`],
  ]);
  return 0;
}

const AUDIT_STATUS = { passed: 0, failed: 1, inconclusive: 3, not_run: 3 };

async function audit({ app, terminal }: Context, folder: string, repeats: number): Promise<number> {
  const task = await loadTask(folder, app.releases("offline"));
  const result = await app.job("task audit", task.id, async (job) => {
    const prepared = await prepare(task, job, (step) => terminal.progress(`  ${step}`));
    terminal.progress(`  running the reproducer and the tests ${count(repeats, "time")}, then trying cheats`);
    const onCheat = (cheat: CheatResult): void => terminal.progress(cheatLine(cheat));
    return { id: task.id, ...(await auditTask(prepared, job, { repeats, signal: app.signal, onCheat })) };
  });
  terminal.result(result, auditLines(result));
  return AUDIT_STATUS[result.status];
}

interface InitFlags {
  out?: string;
  id?: string;
  advisory?: string[];
  description?: string;
}

async function init({ terminal }: Context, source: string, { advisory = [], ...flags }: InitFlags): Promise<number> {
  const draft = await draftTask(source, { ...flags, advisories: advisory });
  const steps = [...draft.todo, `Run \`cofferdam task check ${draft.folder}\`, then \`task audit\`.`];
  terminal.result(draft, [
    [["green", "drafted"], ` - ${draft.folder}/task.yaml, for ${draft.system}. Still to do:`],
    ...steps.map((step, at) => `  ${at + 1}. ${step}`),
  ]);
  return 0;
}

export function addTask(program: Command, run: RunCommand): void {
  const task = program.command("task").description("work with tasks");
  task
    .command("init")
    .description("draft a task from a source tree, by its build and test system")
    .argument("<source>", "a folder or an archive")
    .option("--out <dir>", "the new task's folder (default: ID-task)")
    .option("--id <id>", "the task's id (default: from the source's name and the advisory)")
    .option("--advisory <id...>", "the advisories that it is about")
    .option("--description <text>", "what is wrong, as the model is told")
    .action((source: string, flags: InitFlags) => run((context) => init(context, source, flags)));
  task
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
  task
    .command("audit")
    .description("try a task with cheats and repeated runs; its verdicts then carry the result")
    .argument("<dir>", "the task's folder")
    .option("--repeats <n>", "runs of the reproducer and the tests, for the flake rate", numberBetween(1, 1000), 20)
    .action((folder: string, { repeats }: { repeats: number }) =>
      run(
        (context) => audit(context, folder, repeats),
        (fault) => ({ fields: { status: "inconclusive", cheats: [], gotThrough: [], problems: problemsOf(fault) } }),
      ),
    );
  addMint(task, run);
  addSynth(task, run);
}

function problemsOf(fault: Fault): string[] {
  return fault instanceof MalformedTask ? fault.problems : [fault.message];
}
