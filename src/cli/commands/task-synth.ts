import { basename, join } from "node:path";
import type { Command } from "commander";
import { count, oneLine } from "../../base/text.js";
import { type Dropped, REASONS, type Reason } from "../../training/dropped.js";
import { openDestination } from "../../training/synth/destination.js";
import type { Mutant } from "../../training/synth/mutants.js";
import { loadOrigin } from "../../training/synth/origin.js";
import { type Synthesised, synthesise } from "../../training/synth/synthesise.js";
import { type Context, numberBetween, type RunCommand } from "../command.js";
import type { Line } from "../terminal.js";

interface Flags {
  count: number;
  out: string;
  seed: number;
  fuzzSeconds: number;
  deriveSeconds: number;
  repeats: number;
  minutes?: number;
  inputsOnly?: boolean;
  offline?: boolean;
}

function mutantLine({ path, line, kind }: Mutant, result: string | Dropped): Line {
  const what = `${path}:${line} ${kind.replaceAll("_", " ")}`;
  if (typeof result === "string") return ["  ", ["green", "kept   "], ` ${what}: ${basename(result)}`];
  return [["dim", `  dropped ${what}: ${result.message}${result.detail && ` (${oneLine(result.detail)})`}`]];
}

function summary({ tasks, made, mutants, untried, dropped }: Synthesised, flags: Flags): Line[] {
  const drops = Object.entries(dropped).map(([reason, times]) => `  ${times} dropped: ${REASONS[reason as Reason]}`);
  const held = `${flags.out} holds ${count(tasks.length, "synthetic task")} of this source, ${made} of them new.`;
  if (tasks.length >= flags.count) return [...drops, [["green", "made"], ` - ${held}`]];
  let advice = "A harness, a fuzz target or more inputs would reach more guards; see docs/synthesis.md.";
  if (mutants === 0) advice = "No guard was found in its editable C, C++, Go, Java, JavaScript or Python files.";
  else if (untried > 0) advice = "Run it again to go on.";
  return [...drops, [["yellow", "short"], ` - ${held} ${advice}`]];
}

async function synth({ app, terminal }: Context, path: string, flags: Flags, made: string[]): Promise<number> {
  const releases = app.releases(flags.offline ? "offline" : "online");
  const origin = await loadOrigin(path, releases);
  const out = openDestination(flags.out, path);
  const result = await app.job("task synth", origin.task.id, (preparationContext) =>
    synthesise({
      ...flags,
      origin,
      out,
      preparationContext,
      releases,
      journals: join(app.home, "synthesis"),
      signal: app.signal,
      say: (step) => terminal.progress(`  ${step}`),
      onMutant(mutant, outcome) {
        if (typeof outcome === "string") made.push(outcome);
        const isQuiet = typeof outcome !== "string" && outcome.reason === "not_reached";
        if (!isQuiet) terminal.progress(mutantLine(mutant, outcome));
      },
    }),
  );
  terminal.result(result, summary(result, flags));
  return result.tasks.length >= flags.count ? 0 : 1;
}

export function addSynth(task: Command, run: RunCommand): void {
  task
    .command("synth")
    .description("make practice tasks by weakening the guards of a project that builds")
    .argument("<dir>", "a task, or a project's folder or archive")
    .requiredOption("--count <n>", "how many of its tasks the folder should hold", numberBetween(1, 100_000))
    .requiredOption("--out <dir>", "the folder for the tasks; a second run goes on from the first")
    .option("--seed <n>", "orders the mutants", numberBetween(0, 2 ** 31 - 1), 1)
    .option("--fuzz-seconds <n>", "of fuzzing the original, for a corpus", numberBetween(0, 86_400), 15)
    .option("--derive-seconds <n>", "each task's limits.derive_seconds", numberBetween(0, 86_400), 5)
    .option("--repeats <n>", "runs of the reproducer and the tests in each audit", numberBetween(1, 1000), 3)
    .option("--minutes <n>", "start no mutant after this long", numberBetween(0, 100_000, "any"))
    .option("--inputs-only", "make no task that only the tests show, since it has no variants")
    .option("--offline", "fetch nothing")
    .action((path: string, flags: Flags) => {
      const made: string[] = [];
      return run(
        (context) => synth(context, path, flags, made),
        () => ({ fields: { tasks: made } }),
      );
    });
}
