import { readFileSync } from "node:fs";
import { packaged } from "../base/files.js";

/** Where a search's sandbox has the files of appliance/search. */
export const SEARCH_FOLDER = "/.search";

export const searchFile = (name: string): string => readFileSync(packaged(`appliance/search/${name}`), "latin1");

/** Inputs run one after another in one `process`, or each in a `fork` of it. */
export type Loop = "process" | "fork";

/** A function's parameter. `type` is empty in a language that writes none. */
export interface Parameter {
  name: string;
  type: string;
}

/**
 * What a search costs, counted in tries so that a busy machine does the same work as an idle one. One try is a run on
 * a short input that does little.
 */
export interface TryCosts {
  /** The tries that one second of `limits.derive_seconds` stands for. */
  triesASecond: number;
  /** How many probes a run may pass for the cost of one more try. */
  stepsATry: number;
  /** The cost of starting the program. A fork costs a third of it. */
  start: number;
}

/**
 * How to put probes into a language's source, and how to run an unchanged harness on many inputs in one process or a
 * fork server. `tag` tells one file's helpers from another's.
 */
export interface FastRunner {
  /** The files that can take probes. */
  files: RegExp;
  isCompiled: boolean;
  /** Whether its probes can record the arguments of functions. */
  records: boolean;
  /** What goes before and after a condition, to count it in `slot` when it holds and in the next slot when not. */
  aroundCondition(slot: number, tag: string): [before: string, after: string];
  /** A statement that counts in `slot`, and records those of the parameters that hold text or bytes. */
  statement(slot: number, tag: string, parameters: Parameter[]): string;
  /** What the probes need at the top of a file, after its package clause or `__future__` imports, and at its end. */
  helpers(tag: string): { top: string; end: string };
  /** The files of appliance/search that its sandboxes need. */
  support: string[];
  /** A script that prints one more support file, with that file's name. */
  compiled?: { name: string; script: string };
  /** Shell lines for any command that runs code with probes. */
  environment: string;
  /** The loops that it has, the fastest first. */
  loops: Loop[];
  /** The reproducer's command, changed so that it takes input after input. */
  looping(run: string): string;
  /** A harness's source, changed to the same end. */
  loopingHarness?(text: string): string;
  costs: TryCosts;
}
