import { isUtf8 } from "node:buffer";
import { setTimeout as sleep } from "node:timers/promises";
import { Argument, type Command, Option } from "commander";
import { Fault } from "../../base/errors.js";
import { count, some, withoutBom } from "../../base/text.js";
import {
  type Case,
  type CaseOptions,
  type CasePriority,
  caseOptionsSchema,
  filterSchema,
  GRADES,
  PRIORITIES,
  RETRIED_STATES,
  type RetryFilter,
  ROUTES,
  STATES,
} from "../../cases/shapes.js";
import { RunningServer } from "../../model/running-server.js";
import type { ModelOptions } from "../choose-model.js";
import { type Context, numberBetween, parsed, type RunCommand } from "../command.js";
import { caseLine, caseLines, caseStatus, eventLine } from "../present-case.js";
import { withModelOptions, workOn } from "./work.js";

const POLL_MS = 300;
const caseId = (): Argument =>
  new Argument("<id>", "the case's number").argParser(numberBetween(1, Number.MAX_SAFE_INTEGER));

type CaseFlags = CaseOptions & ModelOptions & { wait?: boolean };

async function caseOptionsOf({
  hint,
  route,
  attempts,
  assumeAffected,
  test,
  patch,
}: CaseOptions): Promise<CaseOptions> {
  const { bytesOf } = await import("../../cases/intake/context.js");
  const read = async (path: string | undefined): Promise<Buffer | undefined> =>
    path ? withoutBom(await bytesOf({ path, name: path }, 2 ** 23)) : undefined;
  const diff = await read(patch);
  const isLatin1 = (diff && !isUtf8(diff)) || undefined;
  return parsed(caseOptionsSchema, {
    hint,
    route,
    attempts,
    assumeAffected,
    test: (await read(test))?.toString(),
    patch: diff?.toString(isLatin1 ? "latin1" : "utf8"),
    isLatin1,
  });
}

/** Shows the cases' steps until they end. With no server to run them, or with a model of its own, this process does. */
async function follow(context: Context, ids: number[], options: ModelOptions): Promise<Case[]> {
  const { app, terminal } = context;
  const { records } = await app.caseStore();
  const lastEventIds = new Map<number, number>();
  const show = (): void => {
    for (const id of ids) {
      const events = records.events(id, lastEventIds.get(id) ?? 0, -1);
      const { run } = records.line(id);
      terminal.progress(...events.filter((event) => event.run === run && event.kind !== "end").map(eventLine));
      lastEventIds.set(id, events.at(-1)?.id ?? lastEventIds.get(id) ?? 0);
    }
  };
  const firstInState = (...states: string[]): number | undefined =>
    ids.find((id) => states.includes(records.line(id).state));
  const timer = setInterval(show, POLL_MS);
  try {
    while (firstInState("queued", "running")) {
      if (options.model || options.endpoint || !(await RunningServer.find(app.guard, app.home)))
        await workOn(context, options, () => firstInState("queued"));
      if (firstInState("queued", "running")) await sleep(POLL_MS, undefined, { signal: app.signal });
    }
  } finally {
    clearInterval(timer);
  }
  show();
  return ids.map((id) => records.show(id));
}

const QUEUED = "A running server takes up waiting cases; so does `cofferdam work`.";

async function submit(
  context: Context,
  advisories: string[],
  options: CaseFlags & { source: string; priority?: CasePriority },
): Promise<number> {
  const { app, terminal } = context;
  const { cases, records } = await app.caseStore();
  const submitted = cases.submit(app.actor, advisories, options.source, options.priority, await caseOptionsOf(options));
  if (submitted.cases.length === 0) throw new Fault("usage", submitted.skipped.map(({ reason }) => reason).join(" "));
  for (const { reason } of submitted.skipped) terminal.progress([["yellow", "skipped: "], reason]);
  const ids = submitted.cases.map(({ id }) => id);
  const existingIds = submitted.cases.flatMap(({ id, created }) => (created ? [] : String(id)));
  if (existingIds.length > 0)
    terminal.progress([
      ["yellow", "note: "],
      `case ${some(existingIds)} was there already, and is not run again. \`cofferdam case retry ID\` does that, with any new options.`,
    ]);
  const shown = options.wait ? await follow(context, ids, options) : ids.map((id) => records.show(id));
  const whole = shown.map((each, at) => ({ ...each, created: submitted.cases[at]?.created }));
  terminal.result(
    { ...submitted, cases: whole },
    options.wait ? shown.flatMap(caseLines) : [...shown.map(caseLine), QUEUED],
  );
  return options.wait ? Math.max(...shown.map(caseStatus)) : 0;
}

async function retry(context: Context, id: number, options: CaseFlags): Promise<number> {
  const { app, terminal } = context;
  const queued = (await app.caseStore()).cases.retry(app.actor, id, await caseOptionsOf(options));
  const [shown = queued] = options.wait ? await follow(context, [id], options) : [];
  terminal.result(shown, options.wait ? caseLines(shown) : [caseLine(shown), QUEUED]);
  return options.wait ? caseStatus(shown) : 0;
}

async function list(
  { app, terminal }: Context,
  options: { limit?: number; csv?: boolean; kev?: boolean; search?: string },
): Promise<number> {
  const filter = parsed(filterSchema, { ...options, q: options.search, kev: options.kev && "true" });
  const found = (await app.caseStore()).records.list(filter, options);
  if (options.csv && !terminal.json)
    process.stdout.write((await import("../../cases/spreadsheet.js")).casesAsCsv(found.cases));
  else terminal.result(found, found.cases.length > 0 ? found.cases.map(caseLine) : ["No case matches."]);
  return 0;
}

function withRunOptions(command: Command): Command {
  return withModelOptions(
    command
      .option("--hint <text>", "advice for the model")
      .addOption(new Option("--route <route>", "try this route alone").choices(ROUTES))
      .option("--attempts <k>", "the model's attempts (default: 4)", numberBetween(1, 64))
      .option("--assume-affected", "go on where Cofferdam cannot tell, or finds the source not affected")
      .option("--wait", "show its steps, and end when it does"),
  );
}

export function addCase(program: Command, run: RunCommand): void {
  const group = program.command("case").description("from an advisory and a source to an approved fix");
  const runChange = (
    change: (caseStore: Awaited<ReturnType<Context["app"]["caseStore"]>>, context: Context) => Case,
  ): Promise<void> =>
    run(async (context) => {
      const changed = change(await context.app.caseStore(), context);
      context.terminal.result(changed, [caseLine(changed)]);
      return 0;
    });
  withRunOptions(
    group
      .command("submit")
      .description("open a case for each advisory")
      .argument("<advisory...>", "ids, such as CVE-2021-44906"),
  )
    .requiredOption("--source <name>", "a registered source")
    .addOption(new Option("--priority <level>").choices(PRIORITIES))
    .action((advisories: string[], options: Parameters<typeof submit>[2]) =>
      run((context) => submit(context, advisories, options)),
    );
  group
    .command("list")
    .description("list cases, the most pressing first")
    .option("--search <words>")
    .addOption(new Option("--state <state>").choices(STATES))
    .addOption(new Option("--grade <grade>").choices(GRADES))
    .option("--source <name>")
    .option("--kev", "only known exploited flaws")
    .option("--limit <n>", "how many (default: all)", numberBetween(1, 10_000_000))
    .option("--csv", "as CSV, safe to open in a spreadsheet")
    .action((options: Parameters<typeof list>[1]) => run((context) => list(context, options)));
  group
    .command("show")
    .description("show a case's patch, grade and needs; with --json, its timeline too")
    .addArgument(caseId())
    .action((id: number) =>
      run(async ({ app, terminal }) => {
        const { records } = await app.caseStore();
        const shown = records.show(id);
        terminal.result({ ...shown, events: records.events(id, 0, -1) }, caseLines(shown));
        return 0;
      }),
    );
  withRunOptions(group.command("retry").description("run a case again").addArgument(caseId()))
    .option("--patch <file>", "judge this patch, and try no route")
    .option("--test <file>", "a script that fails an assertion while the flaw is there")
    .action((id: number, options: CaseFlags) => run((context) => retry(context, id, options)));
  group
    .command("retry-all")
    .description("run again all the cases that ended in one state")
    .addOption(new Option("--state <state>").choices(RETRIED_STATES).default("failed"))
    .option("--source <name>", "only this source's")
    .action((filter: RetryFilter) =>
      run(async ({ app, terminal }) => {
        const retried = (await app.caseStore()).cases.retryAll(app.actor, filter);
        terminal.result({ retried }, [`Queued ${count(retried.length, "case")}. ${QUEUED}`]);
        return 0;
      }),
    );
  group
    .command("cancel")
    .description("stop a case, or close one that cannot go on")
    .addArgument(caseId())
    .action((id: number) => runChange(({ cases }, { app }) => cases.cancel(app.actor, id)));
  group
    .command("priority")
    .description("move a case in the queue")
    .addArgument(caseId())
    .addArgument(new Argument("<level>").choices(PRIORITIES))
    .action((id: number, level: CasePriority) =>
      runChange(({ cases }, { app }) => cases.prioritise(app.actor, id, level)),
    );
  for (const verb of ["approve", "reject"]) {
    group
      .command(verb)
      .description(`${verb} the result of a case in which you had no hand`)
      .addArgument(caseId())
      .requiredOption("--run <n>", "the run that you read", numberBetween(1, 1_000_000))
      .option("--comment <text>", "why", "")
      .action((id: number, decision: { run: number; comment: string }) =>
        runChange(({ cases }, { app }) => cases.decide(app.actor, id, { ...decision, approved: verb === "approve" })),
      );
  }
}
