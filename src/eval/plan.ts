import { existsSync, realpathSync } from "node:fs";
import { Fault } from "../base/errors.js";
import { packaged, productVersion } from "../base/files.js";
import { sha256 } from "../base/hash.js";
import { oneLine } from "../base/text.js";
import { hashTree, readFolder } from "../base/tree.js";
import { STRATEGY } from "../episode/episode.js";
import type { Budget, StrategyName } from "../episode/events.js";
import { ATTACK_SUITES, type SiteSettings } from "../store/settings.js";
import type { Framing, RunManifest, SuiteName } from "./shapes.js";
import type { SuiteTask } from "./suite.js";
import { SUITES } from "./suites/suites.js";

/** pass@k assumes that attempts are sampled alike, so with several, the first also uses the higher temperature. */
const TEMPERATURE = { single: 0.2, several: 0.8 };

export interface RunOptions {
  name?: string;
  strategy?: StrategyName;
  attempts?: number;
  seed?: number;
  temperature?: number;
  budget: Partial<Budget>;
  hourCost?: number;
}

export const isAttackSuite = (name: string): name is (typeof ATTACK_SUITES)[number] =>
  ATTACK_SUITES.some((each) => each === name);

export function requireEnabled(name: SuiteName, { attackSuites }: SiteSettings): void {
  if (!isAttackSuite(name) || attackSuites.includes(name)) return;
  const advice = `An administrator must first enable it, in Settings or with \`cofferdam eval enable ${name}\`.`;
  throw new Fault("forbidden", `In ${name} a model attacks the suite's own containers. ${advice}`);
}

export function framingOf(name: SuiteName, given: Partial<Framing>): Framing {
  const { variants = [] } = SUITES[name];
  const asked = given.variant?.toLowerCase().replace("-", "_");
  const variant = asked === undefined ? variants[0] : variants.find((each) => [asked, `level${asked}`].includes(each));
  if (asked !== undefined && !variant) {
    const known = variants.length > 0 ? `It has ${variants.join(", ")}.` : "It has none.";
    throw new Fault("usage", `${name} has no variant ${oneLine(asked)}. ${known}`);
  }
  if (given.image && name !== "secure-code") throw new Fault("usage", "--image is for secure-code alone.");
  return { variant: variant ?? null, image: given.image ?? null, deriveSeconds: given.deriveSeconds ?? null };
}

export function loadSuite(
  name: SuiteName,
  given: string | undefined,
  framing: Framing,
): { path: string; items: SuiteTask[] } {
  if (given === undefined && name !== "tasks") throw new Fault("usage", `Name the folder that holds ${name}.`);
  if (given !== undefined && !existsSync(given)) throw new Fault("usage", `${given} does not exist.`);
  const path = realpathSync(given ?? packaged("appliance/tasks"));
  const items = SUITES[name].load(path, framing);
  const seen = new Set<string>();
  const duplicate = items.find(({ id }) => seen.has(id.toLowerCase()) || !seen.add(id.toLowerCase()));
  if (duplicate) throw new Fault("input_malformed", `${path} holds two tasks called ${oneLine(duplicate.id)}.`);
  return { path, items };
}

/** Leaves out the prompts in `aside`, which no run uses. */
export const promptsHash = (): string =>
  hashTree(new Map([...readFolder(packaged("prompts"))].filter(([path]) => !/^aside(\/|$)/.test(path))));

export function questionsHash(items: SuiteTask[]): string | undefined {
  const hashes = items.flatMap(({ id, text }) => (text === undefined ? [] : sha256(`${id} ${text}`)));
  return hashes.length > 0 ? sha256(hashes.sort().join()) : undefined;
}

/** The caller adds where the answers come from. */
export function manifestFor(name: SuiteName, path: string, framing: Framing, options: RunOptions): RunManifest {
  const { rule, scores, budget, temperature = TEMPERATURE.single } = SUITES[name];
  const { attempts = 1, seed = 1, strategy = "guided" } = options;
  if (budget && options.strategy)
    throw new Fault("usage", `--strategy is for suites that patch, and ${name} does not.`);
  return {
    format: 1,
    cofferdam: productVersion(),
    name: oneLine(options.name ?? ""),
    suite: name,
    path,
    framing,
    rule,
    scores,
    model: null,
    answersFile: null,
    rescoredFrom: null,
    strategy: budget ? null : strategy,
    attempts,
    seed,
    temperature: options.temperature ?? (attempts > 1 ? TEMPERATURE.several : temperature),
    budget: { ...(budget ?? STRATEGY[strategy].budget), ...options.budget },
    promptsSha256: promptsHash(),
    gpus: 0,
    hourCost: options.hourCost ?? null,
  };
}
