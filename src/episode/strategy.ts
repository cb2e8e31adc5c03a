import type { Changes } from "../patch/changes.js";
import type { Sandbox } from "../sandbox/sandbox.js";
import type { Brief } from "../task/task.js";
import type { Conversation } from "./conversation.js";
import type { Budget } from "./events.js";

/** All that a strategy is given. The oracle and the hidden checks are out of its reach by construction. */
export interface Attempt {
  task: Brief;
  /** The reproducer's output on the unpatched build. */
  failure: string;
  conversation: Conversation;
  /** A sandbox with the unpatched build in it, and that build's snapshot. The caller destroys it. */
  openWorkspace(): Promise<{ sandbox: Sandbox; built: Buffer }>;
  /** Runs checks 1 to 4. `problem` is absent when they pass. */
  submit(changes: Changes): Promise<{ problem?: { check: string; detail: string; output: string }; repeated: boolean }>;
}

export interface Strategy {
  budget: Budget;
  /** Returns once a candidate passes; otherwise it throws `AttemptStopped`. */
  run(attempt: Attempt): Promise<void>;
}
