import { type Command, Option } from "commander";
import { Fault, isFault, messageOf } from "../../base/errors.js";
import { STRATEGIES } from "../../episode/events.js";
import { Runs } from "../../eval/runs.js";
import type { SuiteName } from "../../eval/shapes.js";
import type { SuiteTask } from "../../eval/suite.js";
import { TrainingLedger } from "../../training/ledger.js";
import { requireMarks } from "../../training/marks.js";
import { type Decision, decide, type EvaluatedModel, refuseTrainedOn, trainedOn } from "../../training/promotion.js";
import { makeDefault } from "../choose-model.js";
import { type Context, numberBetween, type RunCommand } from "../command.js";
import { weightsHash } from "./eval/identity.js";
import { chosenIn, suiteArgument, withParallel, withSubset } from "./eval/options.js";
import { comparisonLines } from "./eval/present.js";
import { type EvalFlags, start, suiteOf } from "./eval/run.js";
import { withBudget } from "./remediate.js";

type PromoteOptions = EvalFlags & { runs?: number[]; path?: string; acceptOverlap?: boolean };
interface Request {
  id: string;
  suite?: SuiteName;
  path?: string;
  options: PromoteOptions;
}

function currentDefault({ app: { modelStore } }: Context, id: string): string {
  modelStore.require(id);
  const current = modelStore.defaultId();
  if (!current)
    throw new Fault("usage", `There is no default model to compare with. \`cofferdam model use ${id}\` sets one.`);
  if (current === id) throw new Fault("usage", `${id} is the default already.`);
  return current;
}

/** The two runs: those that were named, or new ones. Overlap is refused before any time is spent. */
async function evaluate(
  context: Context,
  { id, suite, path, options }: Request,
): Promise<{ pair: number[]; overlap: number }> {
  const { app } = context;
  const current = currentDefault(context, id);
  const overlapIn = (name: SuiteName, items: SuiteTask[]): number => {
    const marked = items.map((item) => ({ id: item.id, marks: requireMarks(name, item, app.advisories) }));
    const found = trainedOn(new TrainingLedger(app.store), marked);
    if (!options.acceptOverlap) refuseTrainedOn(found);
    new TrainingLedger(app.store).holdOut(
      marked.flatMap(({ marks }) => marks),
      `the promotion of ${id}`,
    );
    return found.length;
  };
  if (suite && !options.runs) {
    const overlap = overlapIn(suite, chosenIn(context, suite, path, options).items);
    const pair: number[] = [];
    for (const model of [current, id])
      pair.push(await start(context, suite, path, { ...options, model, name: `promote ${id}` }));
    return { pair, overlap };
  }
  const after = options.runs?.[1];
  if (suite || !after || options.runs?.length !== 2)
    throw new Fault("usage", "Give either a suite to evaluate on, or --runs BEFORE AFTER.");
  const runs = new Runs(app.store);
  const own = new Set(runs.tasks(after).map(({ task }) => task));
  const items = suiteOf(context, runs, after, options.path).items.filter((item) => own.has(item.id));
  if (items.length < own.size)
    throw new Fault(
      "conflict",
      `Tasks of run ${after} are missing from its suite, so overlap cannot be ruled out. --path names the suite's folder.`,
    );
  return { pair: options.runs, overlap: overlapIn(runs.manifest(after).suite, items) };
}

async function judge(context: Context, request: Request): Promise<{ decision: Decision; record: object }> {
  const { pair, overlap } = await evaluate(context, request);
  const evaluated = async (id: string, run = 0): Promise<EvaluatedModel> => ({
    id,
    run,
    sha256: await weightsHash(context, { model: id }, id),
  });
  // The default may have changed while the runs went on.
  const current = await evaluated(currentDefault(context, request.id), pair[0]);
  const candidate = await evaluated(request.id, pair[1]);
  const runs = new Runs(context.app.store);
  const decision = decide(runs, current, candidate);
  const { pairs, leftOut, measures } = decision.comparison;
  const { suite, path } = runs.manifest(candidate.run);
  const evidence = { suite, path, pairs, leftOut: leftOut.length, solved: measures[0], overlapAccepted: overlap };
  return { decision, record: { reason: decision.reason, current, candidate, ...evidence } };
}

async function promote(context: Context, request: Request): Promise<number> {
  const { app, terminal } = context;
  const { id } = request;
  const { audit } = app.store;
  const { decision, record } = await judge(context, request).catch((error: unknown) => {
    if (isFault(error, "conflict")) audit.record(app.actor, "model.promote", id, { reason: error.message }, "refused");
    throw error;
  });
  // First, because a server goes on with the change even if this command is stopped.
  audit.record(app.actor, "model.promote", id, record, decision.promoted ? "done" : "refused");
  if (decision.promoted)
    await makeDefault(context, id).catch((error: unknown) => {
      const reason = `The change of model failed: ${messageOf(error)}`;
      if (!app.signal.aborted) audit.record(app.actor, "model.promote", id, { reason }, "refused");
      throw error;
    });
  const standing = app.modelStore.defaultId();
  terminal.result({ ...decision, default: standing }, [
    ...comparisonLines(decision.comparison),
    [
      decision.promoted ? ["green", `${id} is promoted. `] : ["yellow", `${standing} stays the default. `],
      decision.reason,
    ],
  ]);
  return decision.promoted ? 0 : 1;
}

export function addPromote(model: Command, run: RunCommand): void {
  const command = model
    .command("promote")
    .description("make a model the default, if a paired evaluation shows that it beats the current one")
    .argument("<id>")
    .addArgument(suiteArgument().argOptional())
    .argument("[path]", "the suite's folder (default for tasks: the verifier set)");
  const runNumber = numberBetween(1, 2 ** 31);
  withBudget(withParallel(withSubset(command)))
    .addOption(new Option("--strategy <name>", "for suites that patch (default: guided)").choices(STRATEGIES))
    .option("--attempts <k>", "independent attempts at each task (default: 1)", numberBetween(1, 256))
    .addOption(
      new Option("--runs <runs...>", "decide on two finished runs: the default model's, then this one's")
        .argParser((text, earlier: number[] = []) => [...earlier, runNumber(text)])
        .conflicts(["only", "sample", "strategy", "attempts", "maxTurns", "maxTokens", "maxSeconds"]),
    )
    .option("--path <dir>", "with --runs: where the suite is now")
    .option("--accept-overlap", "go on though tasks of the evaluation were handed out for training")
    .action((id: string, suite: SuiteName | undefined, path: string | undefined, options: PromoteOptions) =>
      run((context) => promote(context, { id, suite, path, options })),
    );
}
