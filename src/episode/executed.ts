import type { Place } from "../task/functions.js";
import { dataOf } from "../verifier/derive/sample.js";
import type { Prepared } from "../verifier/prepare.js";
import { ProbedBuilds } from "../verifier/search/builds.js";
import { FastBuild, FeederKilled } from "../verifier/search/fast-build.js";

/** Measuring takes a sandbox, and every attempt at a task gets the same answer. */
const measured = new WeakMap<Prepared, Place[] | undefined>();

/** The functions and conditions that the reproducer reaches, by the unpatched build's probes. Nothing of the oracle takes part. */
export async function executedByReproducer(prepared: Prepared): Promise<Place[] | undefined> {
  if (!measured.has(prepared)) measured.set(prepared, await measure(prepared));
  return measured.get(prepared);
}

async function measure(prepared: Prepared): Promise<Place[] | undefined> {
  const { task, baseline, probed } = prepared;
  const { reproducer } = task;
  const { derived } = baseline;
  if (!reproducer || !derived || !probed) return undefined;
  const builds = new ProbedBuilds(prepared, derived.search.plan);
  const feeding = { ...derived.search.feeding, loop: undefined, runner: builds.runner, reproducer, how: derived };
  try {
    const build = new FastBuild(builds.candidate(probed.unpatched), feeding, builds.probed.slots);
    const { hits } = await build.runOne(dataOf(reproducer.input.bytes));
    // Slots alternate with their counts.
    const reached = new Set(hits.filter((_, at) => at % 2 === 0));
    return builds.probed.probes
      .filter(({ slot, kind }) => reached.has(slot) || (kind === "condition" && reached.has(slot + 1)))
      .map(({ path, from }) => ({ path, from: from - 1, to: from }));
  } catch (error) {
    if (error instanceof FeederKilled) return undefined;
    throw error;
  } finally {
    await builds.close();
  }
}
