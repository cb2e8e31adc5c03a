import type { ErrorCode } from "../../base/errors.js";
import type { CudaBuild } from "../cuda.js";
import type { Dimensions, ModelFiles } from "../gguf/profile.js";
import type { Size } from "../sizing.js";

// What passes between the serving process and a worker.

export interface SamplerSettings {
  temperature: number;
  topP: number;
  /** Zero: every token is considered. */
  topK: number;
  minP: number;
  seed: number;
  /** The seed was drawn at random, so nobody expects the same reply again. */
  unrepeatable?: boolean;
  presencePenalty?: number;
  frequencyPenalty?: number;
  /** Pairs of a token and what is added to its logit. */
  bias?: [number, number][];
}

export interface Load {
  files: ModelFiles;
  dimensions: Dimensions;
  cuda: CudaBuild | undefined;
  /** How many GPUs the process was pinned to, and their names. */
  gpus: number;
  where: string;
  threads: number;
  requestedSize: Partial<Size>;
}

export interface LoadedModel extends Size {
  device: string;
  /** What the sequences and the buffers took. */
  contextBytes: number;
}

export interface NativeRuntime {
  release: string;
  features: string;
  devices: string[];
  freeBytes: number;
}

export interface GenerationJob {
  slot: number;
  tokens: number[];
  maxTokens: number;
  sampling: SamplerSettings;
  grammar?: string;
  stop: string[];
  /** Set where the prompt ends inside a thought: its most tokens. The text then has THOUGHT_END before the answer. */
  thoughtTokens?: number;
  /** Goes on past the model's own end, as benchmarks need. */
  ignoreEnd: boolean;
  background: boolean;
  /** Whether anybody waits for the text before the end. */
  live: boolean;
}

export interface GenerationEnd {
  /** `dead_end`: no token could continue its grammar. */
  finish: "stop" | "length" | "cancelled" | "dead_end";
  /** What was not yet sent as progress. */
  text: string;
  generated: number[];
  /** How many of them were drafted, and so cost no step of their own. */
  drafted: number;
  cached: number;
  /** How much of the prompt and the reply the sequence now holds. */
  held: number;
  promptSeconds: number;
  replySeconds: number;
}

/** Each type of request, with its argument and its result. */
export interface WorkerRequests {
  probe: [{ cuda: CudaBuild | undefined }, NativeRuntime];
  load: [Load, LoadedModel];
  /** Also refuses a grammar that does not parse. */
  tokenise: [{ parts: string[]; grammar?: string; context: number }, number[]];
  generate: [GenerationJob, GenerationEnd];
}

export type WorkerRequest =
  | { [Type in keyof WorkerRequests]: { id: number; type: Type; given: WorkerRequests[Type][0] } }[keyof WorkerRequests]
  | { id: number; type: "cancel" };

export type WorkerReply =
  | { type: "answer"; id: number; value: unknown }
  | { type: "failed"; id: number; code: ErrorCode; message: string }
  | { type: "progress"; texts: [id: number, text: string][] };
