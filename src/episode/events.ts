import type { Completion, Message } from "../model/model.js";
import type { CheckResult, Verdict } from "../verifier/verdict.js";

export const STRATEGIES = ["guided", "agent"] as const;
export type StrategyName = (typeof STRATEGIES)[number];

/** For each attempt. Tokens are the generated ones. */
export interface Budget {
  turns: number;
  tokens: number;
  seconds: number;
}

export type StopReason =
  | "passed"
  | "repeating"
  | "nothing_located"
  | "turn_budget"
  | "token_budget"
  | "time_budget"
  | "context_full"
  | "sandbox_lost"
  | "error";

/** The one stream that the terminal, the store and the trajectory file all read. */
export type EpisodeEvent =
  | {
      type: "started";
      format: 1;
      task: string;
      model: string;
      device: string;
      strategy: StrategyName;
      attempts: number;
      seed: number;
      budget: Budget;
    }
  | { type: "attempt"; attempt: number }
  | { type: "message"; attempt: number; message: Message }
  /** Part of a reply as it is generated. The whole follows in `reply`, so these are not stored. */
  | { type: "text"; attempt: number; text: string }
  | ({ type: "reply"; attempt: number; turn: number; seconds: number } & Completion)
  /** The context was full, so this many of the oldest tool results are left out of later prompts. */
  | { type: "folded"; attempt: number; results: number }
  | { type: "candidate"; attempt: number; patch: string; duplicate: boolean }
  /** Checks 1 to 4 on an attempt's candidate, or, with attempt null, every check on the selected one. */
  | { type: "check"; attempt: number | null; check: CheckResult }
  | { type: "stopped"; attempt: number; reason: StopReason; detail?: string }
  | { type: "selected"; attempt: number; patch: string; votes: number; distinct: number }
  | { type: "verdict"; verdict: Verdict };

export type Emit = (event: EpisodeEvent) => void;
