import { resolve } from "node:path";
import { Fault } from "../base/errors.js";
import { hashFile } from "../base/hash.js";
import type { Model } from "../model/model.js";
import type { Actor } from "../store/audit.js";
import type { SiteSettings } from "../store/settings.js";
import { readAnswers } from "./answers.js";
import { framingOf, loadSuite, manifestFor, questionsHash, type RunOptions, requireEnabled } from "./plan.js";
import type { Runs } from "./runs.js";
import { chooseItems, type Subset } from "./selection.js";
import type { Framing, RunManifest, SuiteName } from "./shapes.js";
import type { SuiteTask } from "./suite.js";

export interface ChosenTasks {
  suite: SuiteName;
  path: string;
  framing: Framing;
  /** Every task of the suite. */
  all: SuiteTask[];
  /** Those that the run will do. */
  items: SuiteTask[];
}

export function chooseTasks(
  suite: SuiteName,
  folder: string | undefined,
  options: Subset & Partial<Framing>,
  settings: SiteSettings,
): ChosenTasks {
  requireEnabled(suite, settings);
  const framing = framingOf(suite, options);
  const { path, items } = loadSuite(suite, folder, framing);
  return { suite, path, framing, all: items, items: chooseItems(items, options) };
}

export function manifestOfTasks({ suite, path, framing, items }: ChosenTasks, options: RunOptions): RunManifest {
  return { ...manifestFor(suite, path, framing, options), questionsSha256: questionsHash(items) };
}

/** Stores a run that grades the answers in a file, and asks no model. */
export async function createRunOfAnswers(
  runs: Runs,
  actor: Actor,
  manifest: RunManifest,
  { all, items }: ChosenTasks,
  file: string,
): Promise<{ run: number; unanswered: number }> {
  const answers = readAnswers(file, all, items);
  const answersFile = { path: resolve(file), sha256: await hashFile(file) };
  const run = runs.create(actor, { ...manifest, answersFile }, items, answers);
  return { run, unanswered: answers.filter(({ answer }) => !answer).length };
}

/** A server's model can be changed during a run, and the score would then mix two models. */
export function refusingAnotherModel(model: Model): Model {
  const { name, device } = model;
  return {
    name,
    device,
    async complete(...args) {
      const reply = await model.complete(...args);
      if (model.name !== name) throw new Fault("model_failed", `The server changed its model from ${name}.`);
      return reply;
    },
    close: () => model.close(),
  };
}
