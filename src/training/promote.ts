import type { Advisories } from "../advisories/advisories.js";
import { Fault, isFault, messageOf } from "../base/errors.js";
import { Runs } from "../eval/runs.js";
import type { SuiteName } from "../eval/shapes.js";
import { suiteOfRun } from "../eval/stored-run.js";
import type { SuiteTask } from "../eval/suite.js";
import type { ModelStore } from "../model/storage/model-store.js";
import type { Actor } from "../store/audit.js";
import type { Store } from "../store/store.js";
import { TrainingLedger } from "./ledger.js";
import { requireMarks } from "./marks.js";
import { type Decision, decide, type EvaluatedModel, refuseTrainedOn, trainedOn } from "./promotion.js";

export interface PromotionContext {
  store: Store;
  advisories: Advisories;
  modelStore: ModelStore;
  actor: Actor;
  signal: AbortSignal;
  hashOf(model: string): Promise<string | null>;
  makeDefault(model: string): Promise<unknown>;
}

/** What the two models are compared on: new runs of a suite, or two runs that have finished. */
export type PromotionEvaluation =
  | { kind: "new"; suite: SuiteName; items: SuiteTask[]; run(model: string): Promise<number> }
  | { kind: "finished"; before: number; after: number; suiteFolder?: string };

export interface PromotionRequest {
  model: string;
  evaluation: PromotionEvaluation;
  acceptOverlap?: boolean;
}

function currentDefault(modelStore: ModelStore, id: string): string {
  modelStore.require(id);
  const current = modelStore.defaultId();
  if (!current)
    throw new Fault("usage", `There is no default model to compare with. \`cofferdam model use ${id}\` sets one.`);
  if (current === id) throw new Fault("usage", `${id} is the default already.`);
  return current;
}

function tasksOf(store: Store, evaluation: PromotionEvaluation): { suite: SuiteName; items: SuiteTask[] } {
  if (evaluation.kind === "new") return evaluation;
  const { after, suiteFolder } = evaluation;
  const runs = new Runs(store);
  const own = new Set(runs.tasks(after).map(({ task }) => task));
  const items = suiteOfRun(runs, after, store.settings.read(), suiteFolder).items.filter(({ id }) => own.has(id));
  if (items.length < own.size)
    throw new Fault(
      "conflict",
      `Tasks of run ${after} are missing from its suite, so overlap cannot be ruled out. --path names the suite's folder.`,
    );
  return { suite: runs.manifest(after).suite, items };
}

/** Keeps the evaluation's tasks out of later training. Returns how many have been trained on already. */
function holdOut({ store, advisories }: PromotionContext, request: PromotionRequest): number {
  const { suite, items } = tasksOf(store, request.evaluation);
  const ledger = new TrainingLedger(store);
  const marked = items.map((item) => ({ id: item.id, marks: requireMarks(suite, item, advisories) }));
  const overlap = trainedOn(ledger, marked);
  if (!request.acceptOverlap) refuseTrainedOn(overlap);
  ledger.holdOut(
    marked.flatMap(({ marks }) => marks),
    `the promotion of ${request.model}`,
  );
  return overlap.length;
}

async function compare(
  context: PromotionContext,
  request: PromotionRequest,
): Promise<{ decision: Decision; record: object }> {
  const { store, modelStore } = context;
  const { model, evaluation } = request;
  const defaultAtStart = currentDefault(modelStore, model);
  // Overlap is refused before any time is spent.
  const overlapAccepted = holdOut(context, request);
  const before = evaluation.kind === "new" ? await evaluation.run(defaultAtStart) : evaluation.before;
  const after = evaluation.kind === "new" ? await evaluation.run(model) : evaluation.after;
  const evaluated = async (id: string, run: number): Promise<EvaluatedModel> => ({
    id,
    run,
    sha256: await context.hashOf(id),
  });
  // The default may have changed while the runs went on.
  const current = await evaluated(currentDefault(modelStore, model), before);
  const candidate = await evaluated(model, after);
  const runs = new Runs(store);
  const decision = decide(runs, current, candidate);
  const { pairs, leftOut, measures } = decision.comparison;
  const { suite, path } = runs.manifest(after);
  const evidence = { suite, path, pairs, leftOut: leftOut.length, solved: measures[0], overlapAccepted };
  return { decision, record: { reason: decision.reason, current, candidate, ...evidence } };
}

/** Makes a model the default if it beats the current one. The audit log gets the decision, or the refusal. */
export async function promote(context: PromotionContext, request: PromotionRequest): Promise<Decision> {
  const { store, actor, signal } = context;
  const { model } = request;
  const recordRefusal = (reason: string): void =>
    void store.audit.record(actor, "model.promote", model, { reason }, "refused");
  const { decision, record } = await compare(context, request).catch((error: unknown) => {
    if (isFault(error, "conflict")) recordRefusal(error.message);
    throw error;
  });
  // Record the decision first, because a server completes the change even if this process is stopped.
  store.audit.record(actor, "model.promote", model, record, decision.promoted ? "done" : "refused");
  if (decision.promoted)
    await context.makeDefault(model).catch((error: unknown) => {
      if (!signal.aborted) recordRefusal(`The change of model failed: ${messageOf(error)}`);
      throw error;
    });
  return decision;
}
