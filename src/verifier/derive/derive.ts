import { type Outcome, outputOf } from "../../sandbox/sandbox.js";
import type { Reproducer, Task } from "../../task/task.js";
import type { BuildSite, Candidate } from "../candidate.js";
import { type Crash, crashIn, isRecursion } from "../crashes.js";
import { observe } from "../observation.js";
import { aimAtCrash, NO_AIM } from "../search/aim.js";
import type { Attempt } from "../search/attempt.js";
import { compileSupport, ProbedBuilds, type ProbedSnapshots } from "../search/builds.js";
import { type Calibrated, calibrate, natureOf } from "../search/calibration.js";
import { Explorer } from "../search/explorer.js";
import { costsOf, FastBuild } from "../search/fast-build.js";
import { GuardFinder } from "../search/guards.js";
import { hintsOfHarness } from "../search/hints.js";
import { filesToProbe, runnerOf } from "../search/probed-source.js";
import { inputsOfTests } from "../search/recording.js";
import { storedSeeds, survey } from "../search/survey.js";
import { asNeighbour, asVariant, type ComparedBuilds } from "./confirm.js";
import { type Derived, type Replay, replay } from "./derived.js";
import { outsideJudge } from "./formats.js";
import { gatherMaterial } from "./material.js";
import { addressesIn, mannerOf, Prober } from "./prober.js";
import { interleave } from "./random.js";
import { dataOf, runsOf, slice } from "./sample.js";
import { coreOf, explore, type Find, type Search, startSearch } from "./search.js";
import { distrustRelatedInputs } from "./seeds.js";
import { confirmed, distinct, rankNeighbours, rankVariants, spread } from "./selection.js";
import { strategiesFor } from "./strategies.js";

/** The shares of the budget for taking the reproducer apart, and for exploring by coverage. */
const SHARES = { strategies: 0.08, survey: 0.3 };
/** However costly they are. Unless the flaw is one of time, each second of the budget buys a few such tries. */
const FEWEST_STRATEGY_TRIES = 24;
const STRATEGY_TRIES_A_SECOND = 16 / 3;
const MOST_STRATEGY_TRIES = 1500;
/** How many of each kind every verification runs in fresh processes. Only those look for leaks. */
const QUOTAS = { quickToStart: 24, slowToStart: 10, slowFlaw: 3 };
const QUICK_SECONDS = 0.04;
const LONGEST_TRIGGER = 200;
const SHORT_INPUT = 2000;
const QUICK_START = 50;
const NONSENSE = ["~)", "\x01\xfe", "]}?", "?;%"];
const MAX_INPUT_BYTES = 2 ** 22;

/** What the baseline has measured so far. */
export interface Reproduced {
  outcome: Outcome;
  crash?: Crash;
  keepExtension: boolean;
  controls: string[];
  /** The plain build, if another can be built on top of it. */
  warm?: Buffer;
  /** What libFuzzer has found. */
  fuzzed: string[];
}

export interface Derivation {
  derived: Derived;
  snapshots: ProbedSnapshots;
}

async function refusalsOf(unpatched: Candidate, reproducer: Reproducer, how: Replay): Promise<string[]> {
  const printed: string[] = [];
  for (const data of NONSENSE) {
    const outcome = await replay(unpatched, reproducer, how, data);
    if (outcome.exitCode === 0) printed.push(observe(outcome).stdoutSha256);
  }
  return [...new Set(printed.filter((hash, at) => printed.indexOf(hash) !== at))];
}

/** Where size alone triggers the flaw, each fix picks its own limit. The search judges large inputs by that. */
function tooLargeToKeep({ data, movesNumber = false, standing }: Find, { exhausts }: Search, crash?: Crash): boolean {
  if (standing === "valid" || (crash && !exhausts)) return false;
  return runsOf(data).some(({ times }) => times > 16) || (movesNumber && /\d{3}/.test(data));
}

function markFinds(task: Task, search: Search, prober: Prober): void {
  const core = coreOf(search);
  const isWellFormed = outsideJudge(`${task.id} ${task.description}`, search.reproducer);
  for (const find of search.finds) {
    find.telling ||= prober.firstOfTheirKind.has(find.data) || (find.result === "flaw" && !find.data.includes(core));
    if (find.result === "accepted" && isWellFormed?.(find.data)) find.standing = "valid";
  }
  distrustRelatedInputs(search);
}

/** The project's own inputs: what its tests pass in, its data files, and the strings in its tests. */
function inputsOfProject({ material }: Search, recorded: string[], most: number): Attempt[] {
  const listed = (how: string, inputs: string[]): Attempt[] =>
    inputs.map((data) => ({ data, how, bytes: data.length, standing: "valid" }));
  const files = material.files.map(({ data }) => data);
  const kinds = [
    listed("given by the tests", recorded),
    listed("the project's data", files),
    listed("the tests' string", material.literals),
  ];
  return interleave(kinds).slice(0, most);
}

async function deriveOn(
  task: Task,
  plain: ComparedBuilds,
  builds: ProbedBuilds,
  { fast, shown }: Calibrated,
  reproduced: Reproduced,
): Promise<Derivation> {
  const { reproducer, how, loop, isLeak, warmUp, extraCost } = fast.feeding;
  const own = dataOf(reproducer.input.bytes);
  const nature = natureOf([task.description, ...task.cwe].join(" "), shown, reproduced.crash);
  fast.feeding.isOfSize = nature.isOfSize || shown.seconds > QUICK_SECONDS;
  // A sanitizer's report can be slow too, at any size.
  const isOfSize = nature.isOfSize || (fast.feeding.isOfSize && !addressesIn(shown));
  // Probes may move lines, so traces are compared within one build.
  const crash = addressesIn(shown) || shown.stopped ? reproduced.crash : crashIn(outputOf(shown));
  const flaw = { crash: reproduced.crash && crash, manner: mannerOf(shown, reproducer), isSlow: nature.isSlow };
  const prober = new Prober(task, reproducer, flaw, how, plain.unpatched);
  const costs = costsOf(builds.runner);
  const budget = task.limits.derive_seconds * costs.triesASecond;

  const material = gatherMaterial(task, reproducer, reproduced.crash);
  const search = startSearch(own, material, nature.isSlow || (!!crash && isRecursion(crash)));
  const fewestTries = Math.max(
    FEWEST_STRATEGY_TRIES,
    nature.isSlow ? 0 : STRATEGY_TRIES_A_SECOND * task.limits.derive_seconds,
  );
  const strategiesEnd = fast.spent + SHARES.strategies * budget;
  const probe = async (data: string): Promise<Find["result"]> => prober.sort(data, await fast.runOne(data));
  await explore(search, strategiesFor(search, task, reproduced.fuzzed), probe, {
    tries: MOST_STRATEGY_TRIES,
    bytes: Math.min(MAX_INPUT_BYTES, Math.max(2 ** 21, 4 * own.length)),
    isSpent: () => fast.spent > strategiesEnd && search.finds.length > fewestTries,
  });
  markFinds(task, search, prober);

  const snapshots: ProbedSnapshots = { unpatched: await fast.candidate.keep() };
  const samples = [own, warmUp].filter((data) => data.length <= 2 ** 14 && (data !== own || !nature.isSlow));
  const recorded = builds.runner?.records
    ? await inputsOfTests(task, builds.candidate(snapshots.unpatched), fast.feeding, samples)
    : [];
  const reference = plain.fixed && task.oracle.reference;
  const warm = reproduced.warm && snapshots.unpatched;
  const fixedBuild = reference && (await builds.buildPatched(reference, task.limits.build_seconds, warm));
  snapshots.fixed = await fixedBuild?.candidate.keep();
  const fixed = fixedBuild && new FastBuild(fixedBuild.candidate, fast.feeding, fixedBuild.probed.slots);

  const variants = rankVariants(search.finds);
  const neighbours = rankNeighbours(search.finds);
  const most = Math.floor((SHARES.survey * budget) / 10);
  const known = interleave([variants, neighbours]).slice(0, most);
  const start = [
    ...known.map((find) => ({ ...find, bytes: find.data.length })),
    ...inputsOfProject(search, recorded, most),
  ];
  const pieces = [coreOf(search), ...search.harmlessEdits.map(({ span }) => slice(own, span))];
  const triggers = [...new Set(pieces)].filter((piece) => piece !== "" && piece.length <= LONGEST_TRIGGER).slice(0, 12);
  const quarry = { reproducer: own, triggers, ...nature };
  const guards = new GuardFinder(fixedBuild?.aim ?? NO_AIM, how);
  const guidance = {
    aim: fixedBuild?.aim ?? aimAtCrash(reproduced.crash, builds.probed.probes),
    probes: (fixedBuild ?? builds).probed.probes,
    otherHints: hintsOfHarness(task.public),
  };
  const explorer = new Explorer(quarry, material, guidance, start, 1);
  const surveyed = await survey(explorer, prober, { unpatched: fast, fixed }, SHARES.survey * budget, guards);

  const isMade = ({ origin }: Find): boolean => origin !== "task";
  // A right fix for a flaw of time may still be slow on a far larger input.
  const isFair = (find: Find): boolean => isMade(find) && (!nature.isSlow || find.data.length <= 2 * own.length);
  const found = (result: Find["result"]): Find[] =>
    surveyed
      .filter((seed) => seed.result === result && seed.data.length <= SHORT_INPUT)
      // The tests also pass in malformed inputs, so a change to one of these is asked about, and does not reject.
      .map((seed) => ({ ...seed, standing: "rough" }));
  const near = search.finds.filter((find) => isMade(find) && !tooLargeToKeep(find, search, reproduced.crash));
  const quota = costs.start <= QUICK_START ? QUOTAS.quickToStart : QUOTAS.slowToStart;
  const derived: Derived = {
    ...how,
    // The search used a short time limit to keep slow inputs out. A patched build gets the task's full limit.
    seconds: task.limits.input_seconds,
    tried: fast.runs,
    vouched: plain.fixed !== undefined,
    variants: await confirmed(
      distinct([...variants.filter(isFair), ...found("flaw").filter(isFair)], own),
      nature.isSlow ? QUOTAS.slowFlaw : quota,
      (find) => asVariant(plain, reproducer, how, find),
    ),
    neighbours: await confirmed(distinct(spread(rankNeighbours(near), found("accepted"), 2), own), quota, (find) =>
      asNeighbour(plain, reproducer, how, find),
    ),
    oldFaults: [...prober.oldFaults.values()],
    search: {
      plan: builds.plan,
      feeding: { loop, isLeak, warmUp, extraCost, isOfSize: fast.feeding.isOfSize },
      flaw,
      isOfSize,
      fixedSlots: fixedBuild?.probed.slots ?? 0,
      byAddresses: [...prober.byAddresses],
      neededWords: [...search.neededWords],
      triggers,
      guards: guards.guards(),
      seeds: storedSeeds(interleave([surveyed, interleave([variants, neighbours]).slice(0, 600)])),
    },
  };
  return { derived, snapshots };
}

/** Searches the unpatched build for variants, harmless neighbours, and the seeds of each later patch's search. */
export async function deriveOracle(
  site: BuildSite,
  plain: ComparedBuilds,
  reproduced: Reproduced,
): Promise<Derivation | undefined> {
  const { task } = site;
  const { reproducer, limits } = task;
  if (!reproducer || limits.derive_seconds === 0 || reproducer.input.bytes.length > MAX_INPUT_BYTES) return undefined;
  const { keepExtension, crash, controls } = reproduced;
  const seconds = Math.min(limits.input_seconds, Math.max(2, 10 * reproduced.outcome.seconds));
  const how: Replay = { stem: task.sha256.slice(0, 5), keepExtension, seconds, refusals: [] };
  how.refusals = await refusalsOf(plain.unpatched, reproducer, how);

  const runner = runnerOf(task);
  const compiled = await compileSupport(site);
  const inTrace = (crash?.frames ?? []).map(({ file }) => file);
  const files = runner ? filesToProbe(task, runner, inTrace) : [];
  // One file that the parser misreads can break the build, so fewer and fewer get probes.
  const sizes = new Set([files.length, Math.min(1, files.length), 0]);
  for (const size of sizes) {
    const builds = new ProbedBuilds(site, { files: files.slice(0, size), compiled });
    try {
      const probed = await builds.buildUnpatched(reproduced.warm);
      await probed?.keep();
      const calibrated =
        probed && (await calibrate(builds, probed, plain.unpatched, { reproducer, how, crash, controls }));
      if (calibrated) return await deriveOn(task, plain, builds, calibrated, reproduced);
    } finally {
      await builds.close();
    }
  }
  return undefined;
}
