import type { FedOutcome } from "../../sandbox/sandbox.js";
import type { Reproducer } from "../../task/task.js";
import type { Derived } from "../derive/derived.js";
import type { Prober } from "../derive/prober.js";
import type { Trial } from "../trial.js";
import type { Aim } from "./aim.js";
import type { Quarry } from "./attempt.js";
import type { Explorer } from "./explorer.js";
import type { FastBuild } from "./fast-build.js";

/** A patch's search: its builds, and what is known of the flaw. */
export interface Comparison {
  trial: Trial;
  reproducer: Reproducer;
  derived: Derived;
  quarry: Quarry;
  aim: Aim;
  explorer: Explorer;
  prober: Prober;
  unpatched: FastBuild;
  patched: FastBuild;
  fixed?: FastBuild;
}

/** An input with its run on the patched build. */
export interface Tried {
  data: string;
  how: string;
  /** Whether it is the project's own, or is otherwise known to be valid. */
  isWellFormed: boolean;
  after: FedOutcome;
}
