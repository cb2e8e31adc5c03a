import { isUtf8 } from "node:buffer";
import { sha256 } from "../../base/hash.js";
import { clip } from "../../base/text.js";
import type { Loop } from "../../languages/fast-runner.js";
import type { Outcome } from "../../sandbox/sandbox.js";
import type { Reproducer } from "../../task/task.js";
import type { Candidate } from "../candidate.js";
import type { Crash } from "../crashes.js";
import type { Observation } from "../observation.js";
import { openContainer } from "../search/containers.js";
import type { Seed } from "../search/corpus.js";
import { bytesOf, runsOf } from "./sample.js";
import type { ProbeResult, Validity } from "./search.js";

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

/** The flaw as the reproducer showed it. */
export interface ShownFlaw {
  crash?: Crash;
  /** Its exit status, and whether its failure was on stdout. */
  manner: string;
  /** Whether an input that is stopped for being slow counts as the flaw. */
  isSlow: boolean;
}

/** A branch of the reference fix that refuses inputs, none of which could be made to show the flaw. */
export interface Guard {
  /** Its file and line. */
  place: string;
  inputs: string[];
}

/** What each patch's search starts from. */
export interface SearchStart {
  /** The files of the unpatched source that have probes, and the runner's compiled support file. */
  plan: { files: string[]; compiled: string };
  feeding: { loop?: Loop; isLeak: boolean; warmUp: string; extraCost: number; isOfSize: boolean };
  flaw: ShownFlaw;
  /** Whether the flaw is one of time, memory or depth. */
  isOfSize: boolean;
  /** How many slots the reference fix's build has. */
  fixedSlots: number;
  byAddresses: [addresses: string, result: ProbeResult][];
  neededWords: string[];
  /** The pieces of the reproducer without which it is harmless. */
  triggers: string[];
  guards: Guard[];
  seeds: Seed[];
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
  search: SearchStart;
}

export function replay(candidate: Candidate, reproducer: Reproducer, how: Replay, data: string): Promise<Outcome> {
  return candidate.feed(reproducer.run, { name: reproducer.input.name, bytes: bytesOf(data) }, how.keepExtension, how);
}

/** For a sandbox in which a feeder runs, since that has a file under the usual name. */
export const besideFeeder = (how: Replay): Replay => ({ ...how, stem: `${how.stem}2` });

const COMPLAINT =
  /^\W*(\w+\W+){0,2}(\w*error|invalid|malformed|bad|not|cannot|fail|reject|refus|unknown|unsupported|truncated|too )/i;

export function isAccepted(outcome: Outcome, { refusals }: Pick<Replay, "refusals">): boolean {
  if (outcome.exitCode !== 0 || (refusals.length > 0 && refusals.includes(sha256(outcome.stdout)))) return false;
  return ![outcome.stdout, outcome.stderr].some((text) => text.length < 200 && COMPLAINT.test(text.toString()));
}

/** Other characters may be invisible, or look like ASCII. */
export const inAscii = (text: string): string =>
  text.replace(/[^ -~]/g, (each) => `\\u${each.charCodeAt(0).toString(16).padStart(4, "0")}`);

/** Enough for a reviewer to run the input again, or to recognise it if it is long. */
export function writeInput(data: string): string {
  const container = openContainer(data);
  if (container) {
    const members = container.members.map(({ name, content, target }) =>
      container.isArchive
        ? `${writeInput(name)} ${target ? `-> ${writeInput(target)}` : `= ${writeInput(content)}`}`
        : writeInput(content),
    );
    const parts = container.header ? [`header ${writeInput(container.header)}`, ...members] : members;
    return clip(`${container.format}(${parts.join(", ")})`, 400).replaceAll("\n", " ");
  }
  const isText = isUtf8(bytesOf(data)) && data.replace(/[\t\n\r -\xff]/g, "").length <= 1 + data.length / 8;
  const write = (part: string): string =>
    isText ? inAscii(JSON.stringify(bytesOf(part).toString())) : `hex ${bytesOf(part).toString("hex")}`;
  const runs = runsOf(data).filter(({ from, to }) => to - from > 40);
  const pieces = runs.flatMap(({ from, unit, times }, at) => [
    write(data.slice(runs[at - 1]?.to ?? 0, from)),
    `${write(unit)} × ${times}`,
  ]);
  const written =
    [...pieces, write(data.slice(runs.at(-1)?.to ?? 0))].filter((piece) => piece !== write("")).join(" + ") || '""';
  return clip(written, 400).replaceAll("\n", " ");
}

export const showInput = ({ data, how }: DerivedInput): string => `${writeInput(data)} (${how})`;
