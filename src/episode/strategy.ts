import type { Changes } from "../patch/changes.js";
import type { Sandbox } from "../sandbox/sandbox.js";
import type { Place } from "../task/functions.js";
import type { Brief } from "../task/task.js";
import type { Conversation } from "./conversation.js";
import type { Budget } from "./events.js";

/** All that a strategy is given. The oracle and the hidden checks are out of its reach by construction. */
export interface Attempt {
  task: Brief;
  /** The reproducer's output on the unpatched build. */
  failure: string;
  /** Where the task says that the flaw is. */
  places?: Place[];
  /** The functions that the reproducer runs, where that can be measured. */
  executed?(): Promise<Place[] | undefined>;
  conversation: Conversation;
  /** A sandbox with the unpatched build in it. The caller destroys it. */
  openWorkspace(): Promise<Sandbox>;
  /** Runs checks 1 to 4. `problem` is absent when they pass. */
  submit(changes: Changes): Promise<{ problem?: { check: string; detail: string; output: string }; repeated: boolean }>;
}

/** What points at the flaw, besides the task's description. */
export interface Leads {
  failure: string;
  places?: Place[];
  executed?: Place[];
}

export async function leadsOf({ failure, places, executed }: Attempt): Promise<Leads> {
  return { failure, places, executed: await executed?.() };
}

export interface Strategy {
  budget: Budget;
  /** Returns once a candidate passes; otherwise it throws `AttemptStopped`. */
  run(attempt: Attempt): Promise<void>;
}
