import type { Changes } from "../patch/changes.js";
import { describeEnd, type Outcome } from "../sandbox/sandbox.js";
import type { Brief } from "../task/task.js";
import { type Candidate, type TestWatcher, withCandidate } from "./candidate.js";
import type { DerivedInput } from "./derive/derived.js";
import type { Prepared } from "./prepare.js";
import type { CheckOutcome } from "./verdict.js";

/** Suggests inputs on which a patch might be wrong. */
export type InputProposer = (task: Brief, changes: Changes) => Promise<Buffer[]>;

/** What a check is given: the prepared task, and the patched source with its sandboxes. */
export interface Trial extends Prepared {
  changes: Changes;
  candidate: Candidate;
  /** The unpatched build, for repeating a run as a comparison. Its sandbox starts when it is first used. */
  unpatched: Candidate;
  /** Whether the hidden checks will follow the visible ones. */
  hidden: boolean;
  watchers: TestWatcher[];
  propose?: InputProposer;
  /** The derived inputs whose result check 7 found changed, and left for the search to judge. */
  changedNeighbours: DerivedInput[];
}

export type Check = (trial: Trial) => Promise<CheckOutcome>;

/** Ten times what the unpatched build took, so that a patch that hangs is stopped long before the task's limit. */
export function allowance(baselineSeconds: number, limit: number): number {
  return Math.min(limit, Math.max(30, 10 * baselineSeconds));
}

/**
 * A limit that was hit is the patch's doing only if the unpatched build, run now, stays within it. Otherwise the
 * machine is overloaded or the task is flaky, and we cannot tell.
 */
export async function blame(
  trial: Trial,
  outcome: Outcome,
  finding: CheckOutcome,
  rerun: (unpatched: Candidate) => Promise<Outcome>,
): Promise<CheckOutcome> {
  if (!outcome.stopped) return finding;
  const control = await withCandidate(trial, trial.snapshot, rerun);
  if (!control.stopped) return outcome.stopped === "time" ? { ...finding, hangs: true } : finding;
  const detail = `${finding.detail}, but the unpatched build also ${describeEnd(control)}. Try again on a quieter machine, or raise \`limits\``;
  return { ...finding, status: "inconclusive", detail, ours: true };
}
