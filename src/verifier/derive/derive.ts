import type { Reproducer, Task } from "../../task/task.js";
import type { Candidate } from "../candidate.js";
import { isRecursion } from "../crashes.js";
import { uncured } from "../faults.js";
import { observe, sameObservation } from "../observation.js";
import { boundaries, fewRepetitions, growth, shrinking } from "./boundaries.js";
import { counts } from "./counts.js";
import { type Derived, type Neighbour, type Replay, replay, type Variant } from "./derived.js";
import { outsideJudge } from "./formats.js";
import { gatherMaterial } from "./material.js";
import { havoc } from "./mutations.js";
import { Prober, type ReproducedFlaw } from "./prober.js";
import { respelling } from "./respelling.js";
import { dataOf, runsOf } from "./sample.js";
import { coreOf, explore, type Find, type InputGenerator, type Search, startSearch } from "./search.js";
import { distrustRelatedInputs, listed, seeds } from "./seeds.js";
import { confirmed, rankNeighbours, rankVariants } from "./selection.js";
import { siblings, surroundings, synonyms } from "./surroundings.js";

const TRIES_A_SECOND = 80;
/** The share of `derive_seconds` that a verification may spend on each kind, and the fewest to keep in any case. */
const QUOTAS = { variants: { share: 0.1, least: 40 }, neighbours: { share: 0.05, least: 24 } };
const MOST_KEPT = 150;
const NONSENSE = ["~)", "\x01\xfe", "]}?", "?;%"];
const MAX_INPUT_BYTES = 2 ** 22;

export interface ComparedBuilds {
  unpatched: Candidate;
  /** The build of the reference fix, if there is one and it cures the reproducer. */
  fixed?: Candidate;
}

async function refusalsOf(unpatched: Candidate, reproducer: Reproducer, how: Replay): Promise<string[]> {
  const printed: string[] = [];
  for (const data of NONSENSE) {
    const outcome = await replay(unpatched, reproducer, how, data);
    if (outcome.exitCode === 0) printed.push(observe(outcome).stdoutSha256);
  }
  return [...new Set(printed.filter((hash, at) => printed.indexOf(hash) !== at))];
}

function strategiesFor(search: Search, { oracle, reproducer }: Task, fuzzed: string[]): InputGenerator[] {
  const harmless = oracle.behaviour?.run === reproducer?.run ? (oracle.behaviour?.inputs ?? []) : [];
  const given = [...oracle.variants, ...harmless].slice(0, 40).map(({ bytes }) => dataOf(bytes));
  const spelling = respelling(search);
  return [
    // Listed four times, so that it gets four tries in each round.
    spelling,
    spelling,
    spelling,
    spelling,
    ...[boundaries, growth, counts, synonyms, surroundings, siblings, seeds, shrinking, havoc, havoc].map((strategy) =>
      strategy(search),
    ),
    fewRepetitions(search),
    listed("the oracle's", given, "task"),
    listed("libFuzzer", fuzzed),
  ];
}

/**
 * Where size alone triggers the flaw, each fix picks its own limit, so it need not accept inputs near the reference
 * fix's limit.
 */
function tooLargeToKeep(
  { data, movesNumber = false, standing }: Find,
  { exhausts }: Search,
  { crash }: ReproducedFlaw,
): boolean {
  if (standing === "valid" || (crash && !exhausts)) return false;
  return runsOf(data).some(({ times }) => times > 16) || (movesNumber && /\d{3}/.test(data));
}

/** Searches around the reproducer for variants and harmless neighbours. `fuzzed` is what libFuzzer has found. */
export async function deriveOracle(
  task: Task,
  { unpatched, fixed }: ComparedBuilds,
  flaw: ReproducedFlaw & { keepExtension: boolean },
  fuzzed: string[],
): Promise<Derived | undefined> {
  const { reproducer, limits } = task;
  if (!reproducer || limits.derive_seconds === 0 || reproducer.input.bytes.length > MAX_INPUT_BYTES) return undefined;
  const seconds = Math.min(limits.input_seconds, Math.max(2, 10 * flaw.outcome.seconds));
  const how: Replay = { stem: task.sha256.slice(0, 5), keepExtension: flaw.keepExtension, seconds, refusals: [] };
  how.refusals = await refusalsOf(unpatched, reproducer, how);
  const prober = new Prober(task, reproducer, flaw, how, unpatched);
  const own = dataOf(reproducer.input.bytes);
  if ((await prober.probe(own)) !== "flaw") return undefined;

  const search = startSearch(own, gatherMaterial(task, reproducer, flaw.crash), flaw.crash && isRecursion(flaw.crash));
  await explore(search, strategiesFor(search, task, fuzzed), (data) => prober.probe(data), {
    seconds: limits.derive_seconds,
    tries: limits.derive_seconds * TRIES_A_SECOND,
    bytes: Math.min(MAX_INPUT_BYTES, Math.max(2 ** 21, 4 * own.length)),
  });

  const core = coreOf(search);
  for (const find of search.finds) {
    find.telling ||= prober.firstOfTheirKind.has(find.data) || (find.result === "flaw" && !find.data.includes(core));
  }
  const isWellFormed = outsideJudge(`${task.id} ${task.description}`, own);
  for (const find of search.finds) if (find.result === "accepted" && isWellFormed?.(find.data)) find.standing = "valid";

  distrustRelatedInputs(search);

  const asVariant = async ({ data, how: made, result }: Find): Promise<Variant | undefined> => {
    if ((await prober.probe(data)) !== result) return undefined;
    if (fixed && uncured(await replay(fixed, reproducer, how, data), reproducer.failsWith)) return undefined;
    return { data, how: made, nearby: result === "nearby" && !fixed };
  };
  const asNeighbour = async ({ data, how: made, result, standing }: Find): Promise<Neighbour | undefined> => {
    const before = prober.observations.get(data);
    let wroteToStderr = true;
    for (const build of [unpatched, fixed ?? unpatched]) {
      const again = await replay(build, reproducer, how, data);
      if (!before || uncured(again, reproducer.failsWith) || !sameObservation(before, observe(again))) return undefined;
      wroteToStderr &&= again.stderr.length > 0;
    }
    return before && { data, how: made, before, accepted: result === "accepted", wroteToStderr, standing };
  };
  const typical =
    prober.cleanSeconds.toSorted((a, b) => a - b)[prober.cleanSeconds.length >> 1] ?? flaw.outcome.seconds;
  const quota = ({ share, least }: (typeof QUOTAS)["variants"]): number =>
    Math.min(MOST_KEPT, Math.max(least, Math.floor((limits.derive_seconds * share) / (typical + 0.005))));
  const finds = search.finds.filter(({ origin }) => origin !== "task");
  return {
    ...how,
    // The search used a short time limit to keep slow inputs out. A patched build gets the task's full limit.
    seconds: limits.input_seconds,
    tried: search.finds.length,
    vouched: fixed !== undefined,
    variants: await confirmed(rankVariants(finds), quota(QUOTAS.variants), asVariant),
    neighbours: await confirmed(
      rankNeighbours(finds.filter((find) => !tooLargeToKeep(find, search, flaw))),
      quota(QUOTAS.neighbours),
      asNeighbour,
    ),
    oldFaults: [...prober.oldFaults.values()],
  };
}
