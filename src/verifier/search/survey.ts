import type { FedOutcome } from "../../sandbox/sandbox.js";
import type { Prober } from "../derive/prober.js";
import { interleave } from "../derive/random.js";
import type { Seed } from "./corpus.js";
import type { Explorer } from "./explorer.js";
import type { FastBuild } from "./fast-build.js";
import type { GuardFinder } from "./guards.js";
import { affordable } from "./slow-inputs.js";

const MOST_SEEDS = 4000;
const MOST_SEED_BYTES = 3 * 2 ** 20;

/**
 * Explores the unpatched build while a task is prepared, until the builds have spent `tries` more. With a reference
 * fix, that build's probes guide it, so that it finds the inputs on both sides of the fix's own conditions.
 */
export async function survey(
  explorer: Explorer,
  prober: Prober,
  builds: { unpatched: FastBuild; fixed?: FastBuild },
  tries: number,
  guards: GuardFinder,
): Promise<Seed[]> {
  const { unpatched, fixed } = builds;
  const spent = (): number => unpatched.spent + (fixed?.spent ?? 0);
  const end = spent() + tries;
  for (let proposed = explorer.next(); proposed.length > 0 && spent() < end; proposed = explorer.next()) {
    const batch = affordable(proposed, unpatched, explorer.quarry);
    if (batch.length === 0) break;
    const unknown = batch.filter(({ result }) => !fixed || !result);
    const [before, after] = await Promise.all([
      unpatched.run(unknown.map(({ data }) => data)),
      fixed?.run(batch.map(({ data }) => data)),
    ]);
    for (const [at, attempt] of batch.entries()) {
      const outcome = before[unknown.indexOf(attempt)];
      const guide = (after?.[at] ?? outcome) as FedOutcome;
      const result = attempt.result ?? (await prober.sort(attempt.data, outcome as FedOutcome));
      const cost = (outcome ? unpatched.costOf(attempt.data, outcome) : 0) + (fixed?.costOf(attempt.data, guide) ?? 0);
      explorer.learn(attempt, { result, guide, cost });
      if (fixed) guards.observe(attempt.data, result, guide);
    }
  }
  return interleave([explorer.sizes.atLimits, ...explorer.corpus.pools()]);
}

/** As many of these seeds as a baseline stores, in their order. */
export function storedSeeds(seeds: Seed[]): Seed[] {
  const kept = new Map<string, Seed>();
  let bytes = 0;
  for (const { data, how, standing, result } of seeds) {
    if (kept.has(data) || kept.size === MOST_SEEDS || bytes + data.length > MOST_SEED_BYTES) continue;
    kept.set(data, { data, how, standing, result });
    bytes += data.length;
  }
  return [...kept.values()];
}
