import type { Command } from "commander";
import { isFault } from "../../base/errors.js";
import { readCards } from "../../model/storage/cards.js";
import { APPLIANCE } from "../../store/audit.js";
import type { Context, RunCommand } from "../command.js";
import { runIntake } from "../intake.js";
import { type ServeOptions, serve, withServeOptions } from "./serve.js";
import { SAMPLE_TASK, setup } from "./setup.js";

const SUBMITTED = "sample submitted";

/** Runs once for each home. With a model it forces the model route, since the task's own fix would otherwise be used first. */
async function submitSample({ app, terminal }: Context, hasModel: boolean): Promise<void> {
  const { cases, catalogue, store } = await app.caseStore();
  if (store.settings.recall(SUBMITTED)) return;
  try {
    const { name } = await runIntake(app, "addTaskSource", { id: SAMPLE_TASK }, { actor: APPLIANCE });
    const { advisories = [] } = catalogue.list().find(({ id }) => id === SAMPLE_TASK) ?? {};
    cases.submit(APPLIANCE, advisories, name, "normal", hasModel ? { route: "model" } : {});
    store.settings.remember(SUBMITTED, true);
  } catch (error) {
    if (!isFault(error, "task_malformed", "not_set_up", "conflict")) throw error;
    terminal.progress([["yellow", "warning: "], `there is no sample case. ${error.message}`]);
  }
}

async function start(context: Context, options: ServeOptions & { yes?: boolean }): Promise<number> {
  const isCard = readCards().some(({ id }) => id === options.model);
  const model = isCard || !(options.model || options.endpoint) ? options.model : "none";
  await context.app.guard.briefly(() => setup(context, { model, yes: options.yes }));
  await submitSample(context, options.model !== "none");
  return serve(context, options);
}

export function addStart(program: Command, run: RunCommand): void {
  const command = program.command("start").description("set up what is missing, submit a sample case, and serve");
  withServeOptions(command, "a card's id, a GGUF file, or none (default: the best that fits this machine)")
    .option("-y, --yes", "install system packages without asking")
    .action((options: ServeOptions) => run((context) => start(context, options), undefined, { endsBySignal: true }));
}
