import { Fault } from "../../base/errors.js";
import { type Constraint, grammarFor } from "../chat/constraint.js";
import { type Delta, ReplyReader } from "../chat/reply.js";
import type { Completion, Message } from "../model.js";
import type { Ending, Job, Sampling } from "../worker/protocol.js";
import type { Fleet } from "./fleet.js";
import type { Priority, Ticket } from "./queue.js";

/** A conversation for the template; or text in which control tokens count as such; or tokens. */
export type Input = { messages: Message[] } | { text: string } | { tokens: number[] };

/** One request: some samples of each of some inputs. */
export interface Inquiry {
  inputs: Input[];
  samples: number;
  constraint: Constraint;
  /** Each further sample takes the next seed. */
  sampling: Sampling;
  /** Absent: until the context is full. */
  maxTokens?: number;
  stop: string[];
  ignoreEnd: boolean;
  priority: Priority;
}

export interface Hearer {
  signal?: AbortSignal;
  /** Choices are numbered by input, and then by sample. */
  onDelta?: (choice: number, delta: Delta) => void;
}

/** What one choice cost, however it ended. */
export interface Spent extends Partial<Pick<Ending, "promptSeconds" | "replySeconds">> {
  cached: number;
  evaluated: number;
  generated: number;
  queueSeconds: number;
  priority: Priority;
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

function requireKnown(tokens: number[], { vocabulary }: Fleet): void {
  const unknown = tokens.find((token) => token >= vocabulary);
  if (unknown !== undefined)
    throw new Fault("request_invalid", `The model has no token ${unknown}; its last is ${vocabulary - 1}.`);
}

/** Turns an inquiry into a job for each choice. All that can be wrong with it is found here, before it waits. */
export async function planJobs(
  fleet: Fleet,
  inquiry: Inquiry,
  live: boolean,
  signal: AbortSignal,
): Promise<Omit<Job, "slot">[]> {
  const { constraint, sampling, stop, ignoreEnd } = inquiry;
  const grammar = grammarFor(constraint, fleet.template.dialect);
  if (ignoreEnd && grammar !== undefined)
    throw new Fault("request_invalid", "A reply that is held to a grammar has an end, so ignore_eos cannot apply.");
  requireKnown(sampling.bias?.map(([token]) => token) ?? [], fleet);
  const jobs: Omit<Job, "slot">[] = [];
  for (const input of inquiry.inputs) {
    const parts =
      "messages" in input
        ? fleet.template.render(input.messages, constraint.toolset?.tools)
        : "text" in input
          ? [input.text]
          : [];
    // Tokens make the trip too, since the worker is also what checks a grammar.
    const written = await fleet.tokenise(parts, grammar, signal);
    const tokens = "tokens" in input ? input.tokens : written;
    if (tokens.length === 0) throw new Fault("request_invalid", "The prompt is empty.");
    requireKnown(tokens, fleet);
    const maxTokens = limitOf(tokens, fleet.context, inquiry.maxTokens);
    const shared = { tokens, maxTokens, grammar, stop, ignoreEnd, live, background: inquiry.priority === "background" };
    for (let sample = 0; sample < inquiry.samples; sample++) {
      // llama.cpp takes the highest 32-bit seed to mean a random one.
      jobs.push({ ...shared, sampling: { ...sampling, seed: (sampling.seed + sample) % (2 ** 32 - 1) } });
    }
  }
  return jobs;
}

export async function runChoice(
  fleet: Fleet,
  { constraint, priority }: Inquiry,
  choice: {
    job: Omit<Job, "slot">;
    ticket: Ticket;
    signal: AbortSignal;
    onDelta(delta: Delta): void;
    onSpent?(spent: Spent): void;
  },
): Promise<Completion> {
  const { job, signal } = choice;
  const reader = new ReplyReader(constraint, fleet.template.dialect, choice.onDelta);
  const ending = await fleet.run(choice.ticket, job, { signal, onText: (text) => reader.push(text) });
  const { finish, text, generated, held, ...spent } = ending;
  const evaluated = Math.max(0, Math.min(held, job.tokens.length) - spent.cached);
  choice.onSpent?.({ ...spent, evaluated, generated: generated.length, priority });
  if (finish === "cancelled") throw signal.reason;
  if (finish === "dead_end")
    throw new Fault("request_invalid", "The grammar or schema asks for text that no token of this model can write.");
  reader.push(text);
  reader.end();
  const usage = { prompt: job.tokens.length, cached: spent.cached, completion: generated.length };
  return { text: reader.text, calls: reader.calls, usage, finish };
}
