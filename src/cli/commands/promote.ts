import { type Command, Option } from "commander";
import { Fault } from "../../base/errors.js";
import { STRATEGIES } from "../../episode/events.js";
import type { SuiteName } from "../../eval/shapes.js";
import { type PromotionContext, type PromotionEvaluation, promote } from "../../training/promote.js";
import { makeDefault } from "../choose-model.js";
import { type Context, numberBetween, type RunCommand } from "../command.js";
import { weightsHash } from "./eval/identity.js";
import { chosenIn, suiteArgument, withParallel, withSubset } from "./eval/options.js";
import { comparisonLines } from "./eval/present.js";
import { type EvalFlags, start } from "./eval/run.js";
import { withBudget } from "./remediate.js";

type PromoteOptions = EvalFlags & { runs?: number[]; path?: string; acceptOverlap?: boolean };
interface PromoteArguments {
  id: string;
  suite?: SuiteName;
  path?: string;
  options: PromoteOptions;
}

function evaluationOf(context: Context, { id, suite, path, options }: PromoteArguments): PromotionEvaluation {
  if (suite && !options.runs) {
    const run = (model: string): Promise<number> =>
      start(context, suite, path, { ...options, model, name: `promote ${id}` });
    return { kind: "new", suite, items: chosenIn(context, suite, path, options).items, run };
  }
  const [before, after, ...more] = options.runs ?? [];
  if (suite || !before || !after || more.length > 0)
    throw new Fault("usage", "Give either a suite to evaluate on, or --runs BEFORE AFTER.");
  return { kind: "finished", before, after, suiteFolder: options.path };
}

async function promoteModel(context: Context, request: PromoteArguments): Promise<number> {
  const { app, terminal } = context;
  const { id, options } = request;
  const promotionContext: PromotionContext = {
    store: app.store,
    advisories: app.advisories,
    modelStore: app.modelStore,
    actor: app.actor,
    signal: app.signal,
    hashOf: (model) => weightsHash(context, { model }, model),
    makeDefault: (model) => makeDefault(context, model),
  };
  const evaluation = evaluationOf(context, request);
  const decision = await promote(promotionContext, { model: id, evaluation, acceptOverlap: options.acceptOverlap });
  const defaultModel = app.modelStore.defaultId();
  terminal.result({ ...decision, default: defaultModel }, [
    ...comparisonLines(decision.comparison),
    [
      decision.promoted ? ["green", `${id} is promoted. `] : ["yellow", `${defaultModel} stays the default. `],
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
      run((context) => promoteModel(context, { id, suite, path, options })),
    );
}
