import { Argument, type Command, InvalidArgumentError } from "commander";
import { type ChosenTasks, chooseTasks } from "../../../eval/new-run.js";
import type { Subset } from "../../../eval/selection.js";
import { type Framing, SUITE_NAMES, type SuiteName } from "../../../eval/shapes.js";
import type { EvalContext } from "../../../eval/suite.js";
import type { Job } from "../../app.js";
import { type Context, numberBetween } from "../../command.js";

export type SuiteOptions = Subset & Partial<Framing> & { parallel: number };

export function suiteArgument(names: readonly string[] = SUITE_NAMES): Argument {
  return new Argument("<suite>", names.join(", ")).argParser((given) => {
    if (names.includes(given.toLowerCase())) return given.toLowerCase();
    throw new InvalidArgumentError(`It must be one of ${names.join(", ")}.`);
  });
}

export const runArgument = (name = "run"): Argument =>
  new Argument(`<${name}>`, "a run's number").argParser(numberBetween(1, 2 ** 31));

export const withSubset = (command: Command): Command =>
  command
    .option("--only <ids>", "ids or globs, with commas, or @FILE; may be repeated", (value, all: string[] = []) => [
      ...all,
      value,
    ])
    .option("--sample <n>", "this many tasks; the same ones in every run", numberBetween(1, 10_000_000));

export const withParallel = (command: Command, parallel = 1): Command =>
  command.option("--parallel <n>", "tasks at once", numberBetween(1, 256), parallel);

export function withSuite(command: Command, names?: readonly string[], parallel?: number): Command {
  return withParallel(withSubset(command), parallel)
    .addArgument(suiteArgument(names))
    .argument("[path]", "its folder, as upstream lays it out (default for tasks: the verifier set)")
    .option("--variant <name>", "such as level2 or zero_day; `eval suites` lists them")
    .option("--image <name>", "for secure-code: an image with pytest and the tasks' libraries")
    .option("--derive-seconds <n>", "how long our verifier searches for more inputs", numberBetween(0, 86_400));
}

export function chosenIn(
  { app }: Context,
  suite: SuiteName,
  given: string | undefined,
  options: Omit<SuiteOptions, "parallel">,
): ChosenTasks {
  return chooseTasks(suite, given, options, app.store.settings.read());
}

export const evalContextOf = ({ app }: Context, { sandboxes, preparations, questions }: Job): EvalContext => ({
  sandboxes,
  preparations,
  questions,
  signal: app.signal,
  releases: app.releases("offline"),
});
