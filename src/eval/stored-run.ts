import { Fault } from "../base/errors.js";
import { productVersion } from "../base/files.js";
import type { Actor } from "../store/audit.js";
import type { SiteSettings } from "../store/settings.js";
import { loadSuite, promptsHash, questionsHash, requireEnabled } from "./plan.js";
import { needsModel } from "./runner.js";
import type { Runs } from "./runs.js";
import type { RunManifest } from "./shapes.js";
import type { SuiteTask } from "./suite.js";
import { SUITES } from "./suites/suites.js";

// Resuming a run, or grading it again. Its score means something only if its questions, prompts and model stay the same.

type UsedModel = NonNullable<RunManifest["model"]>;

/** A stored run's suite, as it is now. `movedTo` is its folder, if that has changed. */
export function suiteOfRun(
  runs: Runs,
  run: number,
  settings: SiteSettings,
  movedTo?: string,
): { path: string; items: SuiteTask[] } {
  const { suite, path: storedPath, framing, questionsSha256 } = runs.manifest(run);
  requireEnabled(suite, settings);
  const { path, items } = loadSuite(suite, movedTo ?? storedPath, framing);
  const taskIds = new Set(runs.tasks(run).map(({ task }) => task));
  if (questionsSha256 && questionsSha256 !== questionsHash(items.filter(({ id }) => taskIds.has(id))))
    throw new Fault(
      "conflict",
      `The questions in ${path} have changed or moved since run ${run} began. Put them back, or start a new run.`,
    );
  return { path, items };
}

/** The model that the rest of a run must ask. Undefined where only grading is left. */
export function modelToResume(runs: Runs, run: number): UsedModel | undefined {
  const { model, attempts, promptsSha256, rescoredFrom } = runs.manifest(run);
  const answered = runs.attempts(run).filter((attempt) => !needsModel(attempt)).length;
  if (!model || rescoredFrom || answered === runs.tasks(run).length * attempts) return undefined;
  if (promptsHash() !== promptsSha256)
    throw new Fault("conflict", `Cofferdam's prompts have changed since run ${run} began. Start a new run.`);
  return model;
}

/** The endpoint that a run asked, or the model that it loaded. */
export function whereToFind(
  used: UsedModel,
  models: { has(id: string): boolean },
  nameAtEndpoint = used.name,
): { endpoint: string; endpointModel: string } | { model: string | undefined } {
  if (/^https?:/.test(used.device)) return { endpoint: used.device, endpointModel: nameAtEndpoint };
  return { model: used.file ?? (models.has(used.name) ? used.name : undefined) };
}

export function requireSameModel(run: number, used: UsedModel, now: UsedModel): void {
  if (used.sha256 ? now.sha256 !== used.sha256 : now.name !== used.name) {
    const advice = "Name the same one with --model, or with --endpoint and --endpoint-model.";
    throw new Fault(
      "conflict",
      `Run ${run} began with the model ${used.name}, and this ${now.name} is another. ${advice}`,
    );
  }
  if (!used.sha256 && now.device !== used.device)
    throw new Fault(
      "conflict",
      `Run ${run} asked ${used.device}, and nothing shows that ${now.device} has the same weights. Serve them there again, or start a new run.`,
    );
}

/** Makes a new run with the same answers, for today's rule to grade. Returns its number. */
export function copyToRescore(runs: Runs, actor: Actor, from: number, path: string): number {
  const old = runs.manifest(from);
  const { rule, scores } = SUITES[old.suite];
  return runs.copy(actor, from, { ...old, path, rule, scores, cofferdam: productVersion(), rescoredFrom: from });
}
