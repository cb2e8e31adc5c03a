import { messageOf } from "../../base/errors.js";
import { count, oneLine } from "../../base/text.js";
import { equalChanges } from "../../patch/changes.js";
import type { Answered } from "../../store/questions.js";
import type { Reproducer } from "../../task/task.js";
import { allowance } from "../allowance.js";
import { type Derived, writeInput } from "../derive/derived.js";
import { gatherMaterial } from "../derive/material.js";
import { Prober } from "../derive/prober.js";
import { dataOf } from "../derive/sample.js";
import { isSearchedInFull, mayRestOnSearch } from "../own-inputs.js";
import { asQuestion, type Difference, sameShape } from "../questions.js";
import { aimOf, NO_AIM } from "../search/aim.js";
import type { Attempt } from "../search/attempt.js";
import { oneSidedBranches, untakenBranches } from "../search/branches.js";
import { type PatchedBuild, ProbedBuilds, type ProbedSnapshots } from "../search/builds.js";
import type { Comparison } from "../search/comparison.js";
import { MOST_QUESTIONS } from "../search/differences.js";
import { Explorer } from "../search/explorer.js";
import { costsOf, FastBuild, FeederKilled } from "../search/fast-build.js";
import { missingGuards } from "../search/guards.js";
import { hintsOfHarness, joined } from "../search/hints.js";
import { Hunt } from "../search/hunt.js";
import { otherPaths } from "../search/other-paths.js";
import { probePatch } from "../search/probed-source.js";
import type { Check, Trial } from "../trial.js";
import { type CheckOutcome, doubted, passed, skipped } from "../verdict.js";
import { answersOf } from "./answers.js";

/** The share of the task's budget that each patch gets. */
const SHARE = 0.2;
/**
 * In multiples of that share. Where a task has no inputs of its own, the search goes on for as long as it has found nothing, since
 * the last mistakes take several times the tries of the first.
 */
const ROUNDS = [1, 1, 2, 2];
/** With fewer, the search shows too little. */
const FEWEST_TRIES = 300;
const FEWEST_UNCHANGED = 40;
/** Such an answer explains a change away as a reference fix does. */
const AFTER_ALLOWANCE =
  "The patch changes results that a reviewer allowed. The search alone misses too many wrong patches of that kind.";

function comparisonOf(
  trial: Trial,
  reproducer: Reproducer,
  derived: Derived,
  snapshots: ProbedSnapshots,
  builds: ProbedBuilds,
  built: PatchedBuild,
  known: Attempt[],
): Comparison {
  const { task, baseline } = trial;
  const { search } = derived;
  const feeding = { ...search.feeding, runner: builds.runner, reproducer, how: derived };
  const quarry = {
    reproducer: dataOf(reproducer.input.bytes),
    triggers: search.triggers,
    isOfSize: search.isOfSize,
    isSlow: search.flaw.isSlow,
  };
  const material = gatherMaterial(task, reproducer, baseline.reproducer?.crash);
  const { reference } = task.oracle;
  const otherHints = joined(reference ? aimOf(task.source, reference, []) : NO_AIM, hintsOfHarness(task.public));
  return {
    trial,
    reproducer,
    derived,
    quarry,
    aim: built.aim,
    explorer: new Explorer(quarry, material, { aim: built.aim, probes: built.probed.probes, otherHints }, known, 2),
    prober: new Prober(task, reproducer, search.flaw, derived, trial.unpatched, new Map(search.byAddresses)),
    unpatched: new FastBuild(builds.candidate(snapshots.unpatched), feeding, builds.probed.slots),
    patched: new FastBuild(built.candidate, feeding, built.probed.slots),
    fixed: snapshots.fixed && new FastBuild(builds.candidate(snapshots.fixed), feeding, search.fixedSlots),
  };
}

/** A model that fails costs the search only its suggestions. */
async function proposalsFor({
  propose,
  task,
  changes,
}: Trial): Promise<{ proposed: Omit<Attempt, "bytes">[]; note: string[] }> {
  if (!propose) return { proposed: [], note: [] };
  try {
    const inputs = await propose(task, changes);
    const proposed = inputs.map((bytes) => ({ data: dataOf(bytes), how: "the model's", standing: "rough" as const }));
    return { proposed, note: [`the model suggested ${inputs.length}`] };
  } catch (error) {
    return { proposed: [], note: [`the model suggested none (${oneLine(messageOf(error))})`] };
  }
}

/** A reviewer's "may change" covers inputs that shrink to the same shape, unless they are known to be well formed. */
class Allowances {
  wasUsed = false;
  readonly #allowed: string[];

  constructor(answers: Answered[]) {
    this.#allowed = answers.filter(({ answer }) => answer === "may-change").map(({ bytes }) => dataOf(bytes));
  }

  readonly covers = (data: string, isWellFormed: boolean): boolean => {
    const isCovered = this.#allowed.some((other) => (isWellFormed ? other === data : sameShape(other, data)));
    this.wasUsed ||= isCovered;
    return isCovered;
  };
}

async function openDifferences(trial: Trial, hunt: Hunt, isAllowed: Allowances["covers"]): Promise<Difference[]> {
  // Patched code may behave well in the search's build alone.
  const inPlainBuildOnly = await hunt.differences.addKnown(trial.changedNeighbours);
  const open = await hunt.differences.open(isAllowed);
  for (const { data } of inPlainBuildOnly) {
    const difference = open.length < MOST_QUESTIONS && !isAllowed(data, true) && (await hunt.differences.confirm(data));
    if (difference) open.push(difference);
  }
  return open;
}

function whatWasNotTested(trial: Trial, builds: ProbedBuilds, built: PatchedBuild, hunt: Hunt): string[] {
  const { task } = trial;
  // A search that has found enough faults ends early, so what it left untried says nothing.
  if (hunt.faults.hasEnough) return [];
  if (!built.hasProbes) return ["The search could not put probes in the patched code, so it cannot tell what ran."];
  if (hunt.tries < FEWEST_TRIES) return [`The search made only ${hunt.tries} tries. Raise \`limits.derive_seconds\`.`];
  const fix = task.oracle.reference;
  const reference = fix && { changes: fix, probes: probePatch(task, builds.runner, builds.probed, fix).probes };
  const patch = { changes: trial.changes, probes: built.probed.probes };
  const flaw = trial.baseline.reproducer?.crash;
  const paths = otherPaths(task, flaw, builds.probed.probes, patch, reference, hunt.cures.reached);
  const untaken = untakenBranches(built.aim, [...builds.probed.probes, ...(reference?.probes ?? [])], hunt.reached);
  const oneSided = oneSidedBranches(task, flaw, patch, reference, hunt.reached);
  const few = `Too few accepted inputs (${hunt.unchanged}) ran through the patched code to show that it refuses nothing valid.`;
  const { unsteady } = hunt.differences;
  const noise =
    unsteady && `The unpatched build's own result varies for ${writeInput(unsteady.data)}, which may hide a change.`;
  return [
    ...(hunt.unchanged < FEWEST_UNCHANGED ? [few] : []),
    ...(noise ? [noise] : []),
    ...untaken,
    ...oneSided,
    ...paths,
  ];
}

function summaryOf({ tries, rounds, cures, unchanged, faults, differences }: Hunt): string[] {
  return [
    `${tries} tries in ${count(rounds, "round")}: ${cures.total} showed the flaw before and are cured`,
    `${unchanged} ran through the patch as before`,
    ...(differences.total > 0 ? [`${differences.total} changed`] : []),
    ...(faults.sharedWithReference > 0 ? [`${faults.sharedWithReference} still fail with the reference fix too`] : []),
  ];
}

async function search(
  trial: Trial,
  reproducer: Reproducer,
  derived: Derived,
  snapshots: ProbedSnapshots,
  builds: ProbedBuilds,
): Promise<CheckOutcome> {
  const { task, baseline, changes } = trial;
  const seconds = allowance(baseline.buildSeconds, task.limits.build_seconds);
  const built = await builds.buildPatched(changes, seconds, baseline.rebuildable ? snapshots.unpatched : undefined);
  if (!built)
    return doubted(skipped("the search's build failed"), [
      "The patch builds alone, but not beside the search's probes.",
    ]);
  const budget = SHARE * task.limits.derive_seconds * costsOf(builds.runner).triesASecond;
  const { proposed, note } = await proposalsFor(trial);
  const known = [...proposed, ...derived.search.seeds].map((seed): Attempt => ({ ...seed, bytes: seed.data.length }));
  const comparison = comparisonOf(trial, reproducer, derived, snapshots, builds, built, known);
  const hunt = await Hunt.start(comparison);
  const rounds = isSearchedInFull(trial) ? ROUNDS : ROUNDS.slice(0, 1);
  const allowances = new Allowances(answersOf(trial));
  let differences: Difference[] = [];
  let untested: string[] = [];
  for (const [at, share] of rounds.entries()) {
    const rejection = await hunt.run(share * budget);
    if (rejection) return { ...rejection, evidence: `found in round ${hunt.rounds}\n${rejection.evidence}` };
    if (at === 0) await hunt.repeatRefusals(budget / 3);
    differences = await openDifferences(trial, hunt, allowances.covers);
    untested = [
      ...whatWasNotTested(trial, builds, built, hunt),
      ...(await missingGuards(derived.search.guards, comparison.unpatched, comparison.patched)),
      ...(allowances.wasUsed && mayRestOnSearch(trial) ? [AFTER_ALLOWANCE] : []),
    ];
    if (differences.length > 0 || hunt.doubts.length > 0 || (at > 0 && untested.length > 0)) break;
  }
  const asked = differences.map((difference) => asQuestion(task, difference));
  trial.questions?.ask(asked);
  const questions = asked.map(({ id, input, before, after }) => ({ id, input, before, after }));
  return {
    ...doubted(passed([...summaryOf(hunt), ...note].join(", ")), hunt.doubts),
    ...(questions.length > 0 ? { questions } : {}),
    ...(untested.length > 0 ? { untested } : {}),
  };
}

export const checkSearch: Check = async (trial) => {
  const { task, baseline, probed, changes } = trial;
  if (!task.reproducer) return skipped("the task has no reproducer");
  if (!baseline.derived || !probed) return skipped("the task has no search");
  if (equalChanges(changes, task.oracle.reference)) return skipped("the patch is the reference fix");
  const builds = new ProbedBuilds(trial, baseline.derived.search.plan);
  try {
    return await search(trial, task.reproducer, baseline.derived, probed, builds);
  } catch (error) {
    if (!(error instanceof FeederKilled)) throw error;
    return doubted(skipped("the search was cut short"), [
      "The patched program killed the process that feeds it inputs.",
    ]);
  } finally {
    await builds.close();
  }
};
