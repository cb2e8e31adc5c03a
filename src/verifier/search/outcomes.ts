import type { Outcome } from "../../sandbox/sandbox.js";
import { type Derived, isAccepted } from "../derive/derived.js";

export const isSame = (a: Outcome, b: Outcome): boolean => a.exitCode === b.exitCode && a.stdout.equals(b.stdout);

/** For two runs without a fault. A patch may change the words of a refusal. */
export function hasChanged(before: Outcome, after: Outcome, derived: Pick<Derived, "refusals">): boolean {
  return !isSame(before, after) && (isAccepted(before, derived) || isAccepted(after, derived));
}

export function wasHit(hits: Uint32Array, slot: number): boolean {
  for (let at = 0; at < hits.length; at += 2) if (hits[at] === slot) return true;
  return false;
}
