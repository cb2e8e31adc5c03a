import { clip } from "../../base/text.js";
import type { Outcome } from "../../sandbox/sandbox.js";
import type { Reproducer } from "../../task/task.js";
import type { Candidate } from "../candidate.js";
import type { Crash } from "../crashes.js";
import { type Observation, observe } from "../observation.js";
import { bytesOf, isTextual, runsOf } from "./sample.js";
import type { Validity } from "./search.js";

export interface DerivedInput {
  /** One character for each byte. */
  data: string;
  how: string;
}

export interface Variant extends DerivedInput {
  /** It fails in the flawed function, but with another signature. It may be another flaw, so it never rejects. */
  nearby: boolean;
}

export interface Neighbour extends DerivedInput {
  before: Observation;
  accepted: boolean;
  wroteToStderr: boolean;
  standing: Validity;
}

/** How derived inputs are run and read. */
export interface Replay {
  /** They have a name of their own, so that a patch cannot rely on the reproducer's. */
  stem: string;
  keepExtension: boolean;
  seconds: number;
  /** The hashes of what the harness prints for nonsense while still exiting with 0. */
  refusals: string[];
}

/** The oracle that was derived from the reproducer. Like the given one, it stays outside every sandbox. */
export interface Derived extends Replay {
  tried: number;
  /** Whether a reference fix cures each variant and leaves each neighbour as it was. */
  vouched: boolean;
  variants: Variant[];
  neighbours: Neighbour[];
  /** The other faults that the unpatched build showed. */
  oldFaults: Crash[];
}

export function replay(candidate: Candidate, reproducer: Reproducer, how: Replay, data: string): Promise<Outcome> {
  return candidate.feed(reproducer.run, { name: reproducer.input.name, bytes: bytesOf(data) }, how.keepExtension, how);
}

const COMPLAINT =
  /^\W*(\w+\W+){0,2}(\w*error|invalid|malformed|bad|not|cannot|fail|reject|refus|unknown|unsupported|truncated|too )/i;

export function isAccepted(outcome: Outcome, { refusals }: Replay): boolean {
  if (outcome.exitCode !== 0 || refusals.includes(observe(outcome).stdoutSha256)) return false;
  return ![outcome.stdout, outcome.stderr].some((text) => text.length < 200 && COMPLAINT.test(text.toString()));
}

/** Enough for a reviewer to run the input again, or to recognise it if it is long. */
export function showInput({ data, how }: DerivedInput): string {
  const write = (part: string): string =>
    isTextual(data) ? JSON.stringify(bytesOf(part).toString()) : `hex ${bytesOf(part).toString("hex")}`;
  const runs = runsOf(data).filter(({ from, to }) => to - from > 40);
  const pieces = runs.flatMap(({ from, unit, times }, at) => [
    write(data.slice(runs[at - 1]?.to ?? 0, from)),
    `${write(unit)} × ${times}`,
  ]);
  const written =
    [...pieces, write(data.slice(runs.at(-1)?.to ?? 0))].filter((piece) => piece !== write("")).join(" + ") || '""';
  return `${clip(written, 400).replaceAll("\n", " ")} (${how})`;
}
