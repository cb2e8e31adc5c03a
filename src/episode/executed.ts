import type { FedOutcome } from "../sandbox/sandbox.js";
import type { Place } from "../task/functions.js";
import { dataOf } from "../verifier/derive/sample.js";
import type { Prepared } from "../verifier/prepare.js";
import { ProbedBuilds } from "../verifier/search/builds.js";
import { FastBuild, FeederKilled } from "../verifier/search/fast-build.js";

function countsOf({ hits }: FedOutcome): Map<number, number> {
  const counts = new Map<number, number>();
  for (let at = 0; at < hits.length; at += 2) counts.set(hits[at] ?? 0, hits[at + 1] ?? 0);
  return counts;
}

/**
 * The functions and conditions that the reproducer reaches, by the probes of the unpatched build. Those that an empty
 * input reaches as often only start the program, and are left out. Nothing of the oracle takes part.
 */
export async function executedByReproducer(prepared: Prepared): Promise<Place[] | undefined> {
  const { task, baseline, probed } = prepared;
  const { reproducer } = task;
  const { derived } = baseline;
  if (!reproducer || !derived || !probed) return undefined;
  const builds = new ProbedBuilds(prepared, derived.search.plan);
  const feeding = { ...derived.search.feeding, loop: undefined, runner: builds.runner, reproducer, how: derived };
  try {
    const build = new FastBuild(builds.candidate(probed.unpatched), feeding, builds.probed.slots);
    const idle = countsOf(await build.runOne(""));
    const flawed = countsOf(await build.runOne(dataOf(reproducer.input.bytes)));
    const isReached = (slot: number): boolean => (flawed.get(slot) ?? 0) > (idle.get(slot) ?? 0);
    return builds.probed.probes
      .filter(({ slot, kind }) => isReached(slot) || (kind === "condition" && isReached(slot + 1)))
      .map(({ path, from }) => ({ path, from: from - 1, to: from }));
  } catch (error) {
    if (error instanceof FeederKilled) return undefined;
    throw error;
  } finally {
    await builds.close();
  }
}
