import type { Changes } from "../patch/changes.js";
import { describeEnd, type Outcome, succeeded } from "../sandbox/sandbox.js";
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

/** The snapshot of the source built with these changes, if it builds. */
export function builtWith(prepared: Prepared, changes: Changes): Promise<Buffer | undefined> {
  const warm = prepared.baseline.rebuildable ? prepared.snapshot : undefined;
  return withCandidate(prepared, undefined, async (candidate) => {
    const outcome = await candidate.build(changes, prepared.task.limits.build_seconds, warm);
    return succeeded(outcome) ? candidate.keep() : undefined;
  });
}

/**
 * A limit that was hit is the patch's doing only if the unpatched build, run now, stays within it. Otherwise the
 * machine is overloaded or the task is flaky, and we cannot tell. `fixed` is the reference fix's build, to run in its place.
 */
export async function blame(
  trial: Trial,
  outcome: Outcome,
  finding: CheckOutcome,
  rerun: (unpatched: Candidate) => Promise<Outcome>,
  fixed?: Buffer,
): Promise<CheckOutcome> {
  if (!outcome.stopped) return finding;
  const control = await withCandidate(trial, fixed ?? trial.snapshot, rerun);
  if (!control.stopped) return outcome.stopped === "time" ? { ...finding, hangs: true } : finding;
  const detail = `${finding.detail}, but the ${fixed ? "reference fix" : "unpatched build"} also ${describeEnd(control)}. Try again on a quieter machine, or raise \`limits\``;
  return { ...finding, status: "inconclusive", detail, ours: true };
}
