import { DEFAULT_DERIVE_SECONDS } from "../task/schema.js";
import type { Input } from "../task/task.js";
import type { Prepared } from "./prepare.js";

/** Whether the task gives variants and harmless inputs itself, so that a verdict need not rest on the search. */
export function hasOwnInputs({ task, baseline }: Prepared): boolean {
  const flawed = new Set(baseline.variants.filter(([, showedFlaw]) => showedFlaw).map(([name]) => name));
  const isVariant = ({ name, bytes }: Input): boolean =>
    flawed.has(name) && !task.reproducer?.input.bytes.equals(bytes);
  return task.oracle.variants.some(isVariant) && baseline.behaviour.length > 0;
}

/** Whether the search takes the place of such inputs, with the budget at which its rate of misses was measured. */
export function isSearchedInFull(prepared: Prepared): boolean {
  return !hasOwnInputs(prepared) && prepared.task.limits.derive_seconds >= DEFAULT_DERIVE_SECONDS;
}

/**
 * A reference fix explains away many changes, and wrong patches then pass that those changes would have held up. On unseen
 * tasks, about twice as many did.
 */
export const mayRestOnSearch = (prepared: Prepared): boolean =>
  isSearchedInFull(prepared) && !prepared.task.oracle.reference;
