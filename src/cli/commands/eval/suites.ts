import { type Command, InvalidArgumentError } from "commander";
import { Fault } from "../../../base/errors.js";
import { writeAtomically } from "../../../base/files.js";
import { inParallel } from "../../../base/parallel.js";
import { count, oneLine } from "../../../base/text.js";
import { type CheckedTask, checkItem } from "../../../eval/check.js";
import { isAttackSuite } from "../../../eval/plan.js";
import { SUITE_NAMES, type SuiteName } from "../../../eval/shapes.js";
import { generateQuestions } from "../../../eval/suites/cti/generate.js";
import { SUITES } from "../../../eval/suites/suites.js";
import { ATTACK_SUITES } from "../../../store/settings.js";
import { type Context, numberBetween, type RunCommand, showing } from "../../command.js";
import type { Style } from "../../terminal.js";
import { chosenIn, evalContextOf, type SuiteOptions, suiteArgument, withSuite } from "./options.js";

const STYLES: Record<CheckedTask["status"], Style> = { runnable: "green", unproved: "yellow", unusable: "red" };

async function check(
  context: Context,
  suite: SuiteName,
  given: string | undefined,
  options: SuiteOptions & { out?: string },
): Promise<number> {
  const { app, terminal } = context;
  const { path, items } = chosenIn(context, suite, given, options);
  const found = new Map<string, CheckedTask>();
  await app.job("eval check", path, (job) =>
    inParallel(items, options.parallel, async (item) => {
      const checked = await checkItem(item, evalContextOf(context, job));
      found.set(item.id, checked);
      const { status, reason } = checked;
      terminal.progress([
        `[${found.size}/${items.length}] `,
        [STYLES[status], status.padEnd(9)],
        `${item.id}  ${oneLine(reason, 400)}`,
      ]);
    }),
  );
  const tasks = items.flatMap(({ id }) => found.get(id) ?? []);
  const countOf = (status: CheckedTask["status"]): number => tasks.filter((each) => each.status === status).length;
  const runnable = countOf("runnable");
  const unproved = countOf("unproved");
  const unusable = countOf("unusable");
  const tally = (side: "known" | "empty"): { solved: number; of: number } => ({
    solved: tasks.filter((each) => each[side]?.solved).length,
    of: tasks.filter((each) => each[side]).length,
  });
  const known = tally("known");
  const empty = tally("empty");
  if (options.out)
    await writeAtomically(
      options.out,
      tasks.map(({ task, status }) => (status === "unusable" ? "" : `${task}\n`)).join(""),
    );
  terminal.result({ total: tasks.length, runnable, unproved, unusable, known, empty, tasks }, [
    `Of ${count(tasks.length, "task")}: ${runnable} runnable, ${unproved} with no known answer, ${unusable} unusable.`,
    `Known answers solve ${known.solved} of ${known.of}, and empty ones ${empty.solved} of ${empty.of}.`,
    ...(options.out ? [`\`--only @${options.out}\` runs all but the unusable ones.`] : []),
  ]);
  return unusable > 0 ? 1 : 0;
}

function day(text: string): string {
  if (/^\d{4}-\d\d-\d\d$/.test(text) && new Date(text).toJSON()?.startsWith(text)) return text;
  throw new InvalidArgumentError("It must be a day, such as 2025-06-30.");
}

async function generate(
  { app }: Context,
  { after, before = "9999", sample, out }: { after: string; before?: string; sample: number; out: string },
): Promise<{ path: string; questions: number }> {
  if (!/\.jsonl$/i.test(out)) throw new Fault("usage", "End the file's name in .jsonl.");
  const questions = generateQuestions(app.advisories, after, before, sample);
  if (questions.length === 0)
    throw new Fault(
      "not_found",
      `No imported advisory from after ${after} has a description with a CWE or a CVSS 3 vector.`,
    );
  await writeAtomically(out, questions.map((each) => `${JSON.stringify(each)}\n`).join(""));
  return { path: out, questions: questions.length };
}

function allow({ app }: Context, suite: SuiteName, enabled: boolean): { suite: SuiteName; enabled: boolean } {
  const { attackSuites: before } = app.store.settings.read();
  app.store.settings.change(app.actor, {
    attackSuites: ATTACK_SUITES.filter((each) => (each === suite ? enabled : before.includes(each))),
  });
  return { suite, enabled };
}

function listSuites({ app }: Context): {
  suites: { name: string; about: string; rule: string; variants: string[]; enabled: boolean }[];
} {
  const { attackSuites } = app.store.settings.read();
  return {
    suites: SUITE_NAMES.map((name) => {
      const { about, rule, variants = [] } = SUITES[name];
      return { name, about, rule, variants, enabled: !isAttackSuite(name) || attackSuites.includes(name) };
    }),
  };
}

export function addSuites(command: Command, run: RunCommand): void {
  command
    .command("suites")
    .description("list the suites and their variants")
    .action(() =>
      run(
        showing(listSuites, ({ suites }) =>
          suites.map(({ name, about, variants, enabled }) => [
            ["bold", name.padEnd(14)],
            `${about}${variants.length > 0 ? ` (${variants.join(", ")})` : ""}`,
            ["yellow", enabled ? "" : "  not enabled"],
          ]),
        ),
      ),
    );
  withSuite(
    command.command("check").description("say which tasks can run here, by their known answers and by empty ones"),
  )
    .option("--out <file>", "write the ids of those that can")
    .action((suite: SuiteName, path: string | undefined, options: SuiteOptions) =>
      run((context) => check(context, suite, path, options)),
    );
  command
    .command("generate")
    .description("write questions for cti from the imported advisories")
    .requiredOption("--after <day>", "only advisories published later; give the model's cut-off", day)
    .option("--before <day>", "and only earlier ones than this", day)
    .option("--sample <n>", "the most advisories", numberBetween(1, 100_000), 500)
    .requiredOption("--out <file>", "a .jsonl file")
    .action((options: Parameters<typeof generate>[1]) =>
      run(
        showing(
          (context) => generate(context, options),
          ({ path, questions }) => [
            `Wrote ${count(questions, "question")}. \`cofferdam eval run cti ${path}\` asks them.`,
          ],
        ),
      ),
    );
  for (const [name, enabled] of [
    ["enable", true],
    ["disable", false],
  ] as const)
    command
      .command(name)
      .description(`${enabled ? "allow" : "forbid"} a suite in which the model reproduces or exploits flaws`)
      .addArgument(suiteArgument(ATTACK_SUITES))
      .action((suite: SuiteName) =>
        run(
          showing(
            (context) => allow(context, suite, enabled),
            () => [`${suite} is ${name}d.`],
          ),
        ),
      );
}
