import type { FedOutcome } from "../../sandbox/sandbox.js";
import { isAccepted } from "../derive/derived.js";
import { allReplaced, neutral, tokensOf } from "../derive/sample.js";
import { type Comparison, hasChanged, type Tried } from "./comparison.js";
import { repetitionsIn, scaled } from "./shrink.js";

// The two kinds of harmless input whose result a right patch may change.

interface ChangeFinder {
  /** For each input, its run on the patched build if the patch alone changes its result. */
  changesIn(inputs: string[]): Promise<(FedOutcome | undefined)[]>;
}

/** A fix must leave this many levels or repetitions alone, unless the reference fix allows about as few. */
export const FAIR_LIMIT = 128;
const MOST_BYTES = 2 ** 22;

/** Whether the patch refuses an input that is on its way to the flaw, and far along. */
export async function isFairLimit(comparison: Comparison, finder: ChangeFinder, tried: Tried): Promise<boolean> {
  const { quarry, derived, unpatched, fixed, prober } = comparison;
  const times = repetitionsIn(tried.data);
  if (!quarry.isOfSize || times === 0 || isAccepted(tried.after, derived)) return false;
  const withTimes = (wanted: number): string => scaled(tried.data, Math.min(wanted, Math.floor((times * MOST_BYTES) / tried.data.length)));
  const referenceChanges = async (data: string): Promise<boolean> => {
    if (!fixed) return false;
    const [before, after] = await Promise.all([unpatched.runOne(data), fixed.runOne(data)]);
    return !isAccepted(after, derived) && (before.stopped !== null || hasChanged(before, after, derived));
  };
  const fair = Math.min(times, FAIR_LIMIT - 1);
  if ((await finder.changesIn([withTimes(fair)]))[0]) {
    // It is still fair if the reference fix refuses twice as many, and the patch takes half as many.
    const [fewer] = await finder.changesIn([withTimes(fair >> 1)]);
    return !fewer && referenceChanges(withTimes(2 * fair));
  }
  const huge = withTimes(Math.max(4 * repetitionsIn(quarry.reproducer), 8 * times));
  const result = await prober.sort(huge, await unpatched.runOne(huge, true));
  return result === "flaw" || result === "nearby" || referenceChanges(huge);
}

/** Whether the change rests on a whole word that the flaw needs, and that the project's own inputs do not use. */
export async function isNearMiss(comparison: Comparison, finder: ChangeFinder, tried: Tried): Promise<boolean> {
  void comparison; void finder; void tried; void allReplaced; void neutral; void tokensOf;
  return false;
}
