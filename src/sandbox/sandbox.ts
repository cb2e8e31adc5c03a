import type { Duplex } from "node:stream";
import type { Tree } from "../base/tree.js";
import type { Group, GroupSpec } from "./group.js";
import type { Limits } from "./limits.js";

export interface SandboxSpec {
  image: string;
  limits: Limits;
  /** Trees that no command can change, by mount point, such as `/public`. */
  readOnly?: Record<string, Tree>;
  environment?: Record<string, string>;
  /**
   * For a benchmark's own image, whose scripts expect both: the builder is root, and the image's disk is writable and
   * has no limit. There is still no network.
   */
  asRoot?: boolean;
  /** It will be saved as an image. Nothing is mounted in it, since later mounts would take the modes of those places. */
  becomesImage?: boolean;
  /** Whether `feed` will be called. */
  hasFeeder?: boolean;
  /** Takes each connection that a command makes to `LOOPBACK_PORT` on the sandbox's own loopback. */
  onConnection?: (connection: Duplex) => void;
}

/** Below the range that the kernel hands out, and no common service's. */
export const LOOPBACK_PORT = 29_517;

export interface Command {
  /** Run by `sh -c` in /src. */
  script: string;
  seconds: number;
  /** The `builder`, which is the default, owns /src. The `runner` only reads it, and its files last for one command. */
  as?: "builder" | "runner";
  /** A file that exists for this command alone, or its standard input when there is no path. */
  input?: { bytes: Buffer; path?: string };
  outputBytes?: number;
}

/** `tampering`: the command killed the driver, or got in its way. The sandbox is of no more use then. */
export const STOPS = ["time", "output", "memory", "processes", "disk", "tampering"] as const;
export type StopCause = (typeof STOPS)[number];

export interface Outcome {
  /** Null when a signal or a limit ended the command. */
  exitCode: number | null;
  signal: number | null;
  stopped: StopCause | null;
  seconds: number;
  stdout: Buffer;
  stderr: Buffer;
}

export interface FeedJob {
  script: string;
  /** The file in /tmp that holds each input in turn. */
  inputName: string;
  /** How many counters the command's probes have. */
  slots: number;
  /** An input that a process gets first, so that loading the program counts against no other. */
  warmUp?: Buffer;
}

/** A run on one input. The command could have forged any of it. Long output has lost its middle, and `seconds` is processor time. */
export interface FedOutcome extends Outcome {
  /** Whether a process had to be started for it. */
  wasStarted: boolean;
  /** Pairs of a slot and its count, for the slots that were reached. */
  hits: Uint32Array;
}

export interface FeedOptions {
  /** Whether the first input gets a new process. */
  restart: boolean;
  /** The processor time that one input may take. */
  milliseconds: number;
}

export interface Feeder {
  /** Undefined when the command has killed the feeder. */
  run(inputs: Buffer[], options: FeedOptions): Promise<FedOutcome[] | undefined>;
  close(): Promise<void>;
}

/**
 * No network and, unless `asRoot`, no capabilities, no root and a read-only root file system. Commands run one at a
 * time.
 */
export interface Sandbox {
  /** Ends every process that the command started. Rejects only when the failure is ours, not the command's. */
  run(command: Command): Promise<Outcome>;
  /** Starts a command that takes input after input, as a user of its own who only reads /src. One at a time. */
  feed(job: FeedJob): Promise<Feeder>;
  destroy(): Promise<void>;
}

/** Starts sandboxes for one job, none of which outlives it. */
export interface Sandboxes {
  /** The id of a local image, which names its content for good, or undefined when there is none of that name. */
  imageId(name: string): Promise<string | undefined>;
  /** Where an image's own commands start. */
  workingFolder(image: string): Promise<string>;
  start(spec: SandboxSpec): Promise<Sandbox>;
  /** Makes the image `name` of what `install` leaves on the disk of a sandbox that runs as root. */
  buildImage(spec: SandboxSpec, name: string, install: (sandbox: Sandbox) => Promise<void>): Promise<void>;
  startGroup(spec: GroupSpec): Promise<Group>;
}

export const OUTPUT_BYTES = 16 * 2 ** 20;

export function succeeded(outcome: Outcome): boolean {
  return outcome.exitCode === 0 && outcome.stopped === null;
}

export function outputOf(outcome: Outcome): string {
  return [outcome.stdout.toString(), outcome.stderr.toString()].filter(Boolean).join("\n");
}

const STOP_TEXT: Record<StopCause, string> = {
  time: "ran past its time limit",
  output: "flooded its output",
  memory: "ran out of memory",
  processes: "started too many processes",
  disk: "filled its disk",
  tampering: "interfered with the driver that runs it",
};

/** How a command ended, to follow its name in a sentence. */
export function describeEnd(outcome: Outcome): string {
  if (outcome.stopped) return `${STOP_TEXT[outcome.stopped]} and was stopped`;
  return outcome.signal ? `was killed by signal ${outcome.signal}` : `exited with status ${outcome.exitCode}`;
}
