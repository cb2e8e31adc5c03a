/** Why a mutant, or a proof, gave no task. */
export const REASONS = {
  not_built: "does not build",
  not_reached: "lies in a function that the fuzzer never reached",
  no_failure: "makes nothing fail",
  original_fails: "fails only where the original fails too",
  always_fails: "leaves no harmless input as it was",
  tests_hang: "makes the tests hang or exceed a limit",
  answer_in_source: "has its guard in another file too",
  duplicate: "repeats a task",
  flaky: "fails only now and then",
  unsound: "does not verify its own fix",
  audit_failed: "fails its audit",
} as const;

export type Reason = keyof typeof REASONS;

/** Ends the work on one task. Any other error is ours, and is held against no task. */
export class Dropped extends Error {
  constructor(
    readonly reason: Reason,
    readonly detail = "",
  ) {
    super(REASONS[reason]);
  }
}
