import type { Attempt, Quarry } from "./attempt.js";
import type { FastBuild } from "./fast-build.js";

// An input that shows the flaw may cost the unpatched build as much as a thousand others: it is slow, or ends the process.
// The patched build runs it either way.

const LONG_REPETITION = /(.{1,6}?)\1{15}/s;
const LARGE = 1024;
const SHORTEST_SLOW = 20;
const SHARE_OF_SLOW = 0.5;
const SHARE_OF_HEAVY = 0.5;
const RISKS_IN_A_BATCH = 3;

/** Those of the attempts that the unpatched build can afford to run. */
export function affordable(attempts: Attempt[], unpatched: FastBuild, { isSlow, reproducer }: Quarry): Attempt[] {
  if (!isSlow) {
    const hasRoom = unpatched.spentOnHeavy <= SHARE_OF_HEAVY * unpatched.spent;
    const risks = hasRoom ? [] : attempts.filter(({ isFromFlawed }) => isFromFlawed).slice(RISKS_IN_A_BATCH);
    return attempts.filter((attempt) => !risks.includes(attempt));
  }
  const isExponential = reproducer.length < LARGE;
  const risks = attempts.filter(({ data, bytes, result, isFromFlawed }) => {
    if (result) return result === "flaw";
    // Exponential time needs only a short input, and a change may hide its repetition.
    return bytes > LARGE || LONG_REPETITION.test(data) || (isFromFlawed && isExponential && bytes > SHORTEST_SLOW);
  });
  // A long input that grew from a valid one is what shows a limit on length to be too low.
  const wellFormed = risks.filter(({ standing, result }) => standing !== "rough" && !result);
  const hasRoom = unpatched.spentOnSlow <= SHARE_OF_SLOW * unpatched.spent;
  const taken = hasRoom ? [...wellFormed, ...risks].slice(0, RISKS_IN_A_BATCH) : wellFormed.slice(0, 1);
  return attempts.filter((attempt) => !risks.includes(attempt) || taken.includes(attempt));
}
