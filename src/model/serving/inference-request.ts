import { Fault } from "../../base/errors.js";
import { type Constraint, grammarFor } from "../chat/constraint.js";
import { type Delta, ReplyReader } from "../chat/reply.js";
import { thoughtWithin } from "../chat/thought.js";
import type { Completion, Message } from "../model.js";
import type { GenerationEnd, GenerationJob, SamplerSettings } from "../worker/protocol.js";
import type { QueueSlot, RequestPriority } from "./queue.js";
import type { ReplicaSet } from "./replica-set.js";

/** A conversation for the template; or text in which control tokens count as such; or tokens. */
export type ModelInput = { messages: Message[] } | { text: string } | { tokens: number[] };

/** One request: some samples of each of some inputs. */
export interface InferenceRequest {
  inputs: ModelInput[];
  samples: number;
  constraint: Constraint;
  /** Each further sample takes the next seed. */
  sampling: SamplerSettings;
  /** Absent: until the context is full. */
  maxTokens?: number;
  /** The most of them that a model which can think may spend on that. */
  thoughtTokens?: number;
  stop: string[];
  ignoreEnd: boolean;
  priority: RequestPriority;
}

export interface ReplyListener {
  signal?: AbortSignal;
  /** Choices are numbered by input, and then by sample. */
  onDelta?: (choice: number, delta: Delta) => void;
}

/** What one choice cost, however it ended. */
export interface RequestCost extends Partial<Pick<GenerationEnd, "promptSeconds" | "replySeconds" | "drafted">> {
  cached: number;
  evaluated: number;
  generated: number;
  queueSeconds: number;
  priority: RequestPriority;
}

/** A prompt that leaves less than this, or than the reply's own limit, is refused rather than answered with a stub. */
const LEAST_ROOM = 64;

const limitOf = ({ length }: number[], context: number, maxTokens = Number.POSITIVE_INFINITY): number => {
  // Stopping short of the end keeps the library from shifting the context, which erases the prompt's start.
  const room = context - length - 2;
  if (room >= Math.min(maxTokens, LEAST_ROOM)) return Math.min(maxTokens, room);
  throw new Fault(
    "context_overflow",
    `This model's maximum context length is ${context} tokens. However, the prompt has ${length} tokens, ` +
      "which leaves no room for the reply. Shorten it.",
  );
};

function requireKnown(tokens: number[], { vocabulary }: ReplicaSet): void {
  const unknown = tokens.find((token) => token >= vocabulary);
  if (unknown !== undefined)
    throw new Fault("request_invalid", `The model has no token ${unknown}; its last is ${vocabulary - 1}.`);
}

/** Turns a request into a job for each choice. All that can be wrong with it is found here, before it waits. */
export async function planJobs(
  replicaSet: ReplicaSet,
  inference: InferenceRequest,
  live: boolean,
  signal: AbortSignal,
): Promise<Omit<GenerationJob, "slot">[]> {
  const { constraint, sampling, stop, ignoreEnd, thoughtTokens = 0 } = inference;
  const grammar = grammarFor(constraint, replicaSet.template.dialect);
  if (ignoreEnd && grammar !== undefined)
    throw new Fault("request_invalid", "A reply that is held to a grammar has an end, so ignore_eos cannot apply.");
  requireKnown(sampling.bias?.map(([token]) => token) ?? [], replicaSet);
  const jobs: Omit<GenerationJob, "slot">[] = [];
  for (const input of inference.inputs) {
    let parts: string[] = [];
    const thinks = "messages" in input && thoughtTokens > 0 && replicaSet.template.canThink;
    if ("messages" in input) parts = replicaSet.template.render(input.messages, constraint.toolset?.tools, thinks);
    else if ("text" in input) parts = [input.text];
    // Call the worker even when the input is already tokens, since it also checks the grammar.
    const written = await replicaSet.tokenise(parts, grammar, signal);
    const tokens = "tokens" in input ? input.tokens : written;
    if (tokens.length === 0) throw new Fault("request_invalid", "The prompt is empty.");
    requireKnown(tokens, replicaSet);
    const maxTokens = limitOf(tokens, replicaSet.context, inference.maxTokens);
    const shared = {
      tokens,
      maxTokens,
      thoughtTokens: thinks ? thoughtWithin(thoughtTokens, maxTokens) : undefined,
      grammar,
      stop,
      ignoreEnd,
      live,
      background: inference.priority === "background",
    };
    for (let sample = 0; sample < inference.samples; sample++) {
      // llama.cpp takes the highest 32-bit seed to mean a random one.
      jobs.push({ ...shared, sampling: { ...sampling, seed: (sampling.seed + sample) % (2 ** 32 - 1) } });
    }
  }
  return jobs;
}

export async function runChoice(
  replicaSet: ReplicaSet,
  { constraint, priority }: InferenceRequest,
  choice: {
    job: Omit<GenerationJob, "slot">;
    ticket: QueueSlot;
    signal: AbortSignal;
    onDelta(delta: Delta): void;
    onSpent?(spent: RequestCost): void;
  },
): Promise<Completion> {
  const { job, signal } = choice;
  const reader = new ReplyReader(
    constraint,
    replicaSet.template.dialect,
    choice.onDelta,
    job.thoughtTokens !== undefined,
  );
  const ending = await replicaSet.run(choice.ticket, job, { signal, onText: (text) => reader.push(text) });
  const { finish, text, generated, held, ...spent } = ending;
  const evaluated = Math.max(0, Math.min(held, job.tokens.length) - spent.cached);
  choice.onSpent?.({ ...spent, evaluated, generated: generated.length, priority });
  if (finish === "cancelled") throw signal.reason;
  if (finish === "dead_end")
    throw new Fault("request_invalid", "The grammar or schema asks for text that no token of this model can write.");
  reader.push(text);
  reader.end();
  const usage = { prompt: job.tokens.length, cached: spent.cached, completion: generated.length };
  return { text: reader.text, ...(reader.thought && { thought: reader.thought }), calls: reader.calls, usage, finish };
}
