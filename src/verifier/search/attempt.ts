import type { ProbeResult, Validity } from "../derive/search.js";
import type { Seed } from "./corpus.js";

export interface Edited {
  data: string;
  how: string;
}

export interface Mutant extends Edited {
  /** Its size once unpacked. */
  bytes: number;
}

export interface GrowingInput {
  how: string;
  make(times: number): Mutant;
}

/** One input at several sizes. */
export interface Series {
  input: GrowingInput;
  /** What one more repetition adds. */
  bytesOfEach: number;
  standing: Validity;
  /** How each size that has been tried fared. */
  effects: Map<number, { effect: string; seed: Seed }>;
  isNarrowed: boolean;
}

/** An input to run. */
export interface Attempt extends Mutant {
  standing: Validity;
  /** What it does on the unpatched build, where that is known. */
  result?: ProbeResult;
  /** Set on one size of an input that can grow. */
  growing?: { series: Series; times: number };
  /** Whether it was made from an input that shows the flaw, and so is likely to show it too. */
  isFromFlawed?: boolean;
}

/** What the search knows of the flaw. */
export interface Quarry {
  reproducer: string;
  triggers: string[];
  /** Whether it is one of time, memory or depth, which only a large input shows. */
  isOfSize: boolean;
  /** Whether an input that shows it is slow on the unpatched build. */
  isSlow: boolean;
}
