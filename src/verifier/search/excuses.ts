import type { FedOutcome } from "../../sandbox/sandbox.js";
import { isAccepted } from "../derive/derived.js";
import { replaced, tokensOf } from "../derive/sample.js";
import type { Comparison, Tried } from "./comparison.js";
import { hasChanged } from "./outcomes.js";
import { repetitionsIn, scaled } from "./shrink.js";

// The two kinds of harmless input whose result a right patch may change.

interface ChangeFinder {
  /** For each input, its run on the patched build if the patch alone changes its result. */
  changesIn(inputs: string[]): Promise<(FedOutcome | undefined)[]>;
}

/** A measure of an input that can be turned up or down. */
interface Dial {
  value: number;
  /** A fix must leave smaller values alone. */
  fair: number;
  /** A value that is well past the flaw's start, if this is what the flaw depends on. */
  huge: number;
  at(value: number): string;
}

const FAIR_REPETITIONS = 128;
const FAIR_NUMBER = 4096;
const MOST_BYTES = 2 ** 22;
/** Names such as `__proto__` and `__class__`, which a language keeps for itself, and no data has a use for. */
const RESERVED = /\b__[a-z]+__\b/g;

const largestNumberIn = (data: string) =>
  tokensOf(data)
    .filter(({ kind, text }) => kind === "number" && text.length < 16)
    .sort((a, b) => Number(b.text) - Number(a.text))[0];

function dialsOf(data: string, reproducer: string): Dial[] {
  const dials: Dial[] = [];
  const times = repetitionsIn(data);
  if (times > 0) {
    const huge = Math.min(Math.max(4 * repetitionsIn(reproducer), 8 * times), (times * MOST_BYTES) / data.length);
    dials.push({ value: times, fair: FAIR_REPETITIONS, huge: Math.floor(huge), at: (value) => scaled(data, value) });
  }
  const number = largestNumberIn(data);
  const huge = Number(largestNumberIn(reproducer)?.text ?? 0);
  if (number && huge >= FAIR_NUMBER)
    dials.push({
      value: Number(number.text),
      fair: FAIR_NUMBER,
      huge,
      at: (value) => replaced(data, number, `${value}`),
    });
  return dials;
}

async function isFairOn(
  comparison: Comparison,
  finder: ChangeFinder,
  { value, fair, huge, at }: Dial,
): Promise<boolean> {
  const { derived, unpatched, fixed, prober } = comparison;
  const isRefusedByReference = async (data: string): Promise<boolean> => {
    const after = await fixed?.runOne(data);
    if (!after || isAccepted(after, derived)) return false;
    const before = await unpatched.runOne(data);
    return (
      before.stopped !== null || hasChanged(before, after, derived) || (await prober.sort(data, before)) === "flaw"
    );
  };
  const below = Math.min(value, fair - 1);
  const [changesBelow, changesAtHalf] = await finder.changesIn([at(below), at(below >> 1)]);
  if (changesBelow || changesAtHalf) return false;
  if (await isRefusedByReference(at(huge))) return true;
  // A new process, since a warm one has smaller stack frames.
  const result = await prober.sort(at(huge), await unpatched.runOne(at(huge), true));
  return result === "flaw" || result === "nearby";
}

/** Whether the patch refuses an input that is on its way to a flaw of size, and far along. */
export async function isFairLimit(comparison: Comparison, finder: ChangeFinder, tried: Tried): Promise<boolean> {
  const { quarry, derived } = comparison;
  if (!quarry.isOfSize || isAccepted(tried.after, derived)) return false;
  for (const dial of dialsOf(tried.data, quarry.reproducer)) if (await isFairOn(comparison, finder, dial)) return true;
  return false;
}

/** A long input can look like an attempt at a flaw of size, and be none. A reviewer needs to be told which it is. */
export async function noteOnSize({ quarry, unpatched, prober }: Comparison, data: string): Promise<string | undefined> {
  const [dial] = quarry.isOfSize && repetitionsIn(data) > 0 ? dialsOf(data, quarry.reproducer) : [];
  if (!dial) return undefined;
  const result = await prober.sort(dial.at(dial.huge), await unpatched.runOne(dial.at(dial.huge), true));
  if (result === "flaw") return "more of this repetition shows the flaw, so this is where the patch's limit lies";
  return result === "accepted"
    ? `${dial.huge} repetitions are harmless too, so this is no attempt at the flaw`
    : undefined;
}

/** Whether the change rests on a reserved name that the flaw needs: an attempt at it that happened to be harmless. */
export async function isNearMiss({ derived }: Comparison, finder: ChangeFinder, { data }: Tried): Promise<boolean> {
  const isNeeded = (name: string): boolean => derived.search.neededWords.includes(name);
  const without = data.replace(RESERVED, (name) => (isNeeded(name) ? "name" : name));
  return without !== data && !(await finder.changesIn([without]))[0];
}
