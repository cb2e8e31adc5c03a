import { createParser } from "eventsource-parser";
import { z } from "zod";
import { Fault, messageOf } from "../base/errors.js";
import {
  type EndpointSettings,
  firstListed,
  headersFor,
  IDLE_SECONDS,
  OVERFLOW,
  textOf,
  wholeText,
} from "../model/endpoint.js";
import { anyObject } from "../model/grammar/schema.js";
import type { RequestCost } from "../model/serving/inference-request.js";
import { RequestQueue } from "../model/serving/queue.js";
import type { Guard, Incoming } from "../net/guard.js";
import type { Backend, BackendCall, Status } from "./backend.js";
import { ApiError } from "./errors.js";
import { EventStream } from "./events.js";

export interface RelaySettings extends EndpointSettings {
  /** The requests that the other server is given at once. The rest wait here, where priority counts. */
  parallel: number;
  queue: number;
  onSpent(spent: RequestCost): void;
}

const HEALTH_MS = 2000;
const usageSchema = z.object({
  prompt_tokens: z.number().min(0),
  completion_tokens: z.number().min(0),
  prompt_tokens_details: z.object({ cached_tokens: z.number().min(0).nullish() }).nullish(),
});
/** vLLM and SGLang have put the message at the top; OpenAI and llama-server put it under `error`. */
const problemSchema = z.union([
  z.object({ error: z.object({ message: z.string() }) }).transform(({ error }) => error.message),
  z.object({ error: z.string() }).transform(({ error }) => error),
  z.object({ message: z.string() }).transform(({ message }) => message),
]);

const upstreamFailed = (why: string): ApiError =>
  new ApiError(502, "upstream_failed", `The server behind this one ${why}`);

function objectIn(text: string): Record<string, unknown> | undefined {
  try {
    return anyObject.parse(JSON.parse(text));
  } catch {
    return undefined;
  }
}

async function refusalOf({ statusCode: status, headers, body }: Incoming): Promise<ApiError> {
  const text = await wholeText(body);
  const message = (problemSchema.safeParse(objectIn(text)).data ?? text).slice(0, 1000);
  const retry = { headers: { "retry-after": String(Math.ceil(Number(headers["retry-after"])) || 1) } };
  if (status === 429) return new ApiError(429, "rate_limit_exceeded", message, retry);
  if (status === 401 || status === 403) return upstreamFailed("refused our key. Set COFFERDAM_ENDPOINT_KEY.");
  if (OVERFLOW.test(message)) return new ApiError(400, "context_length_exceeded", message);
  return [400, 413, 422].includes(status)
    ? new ApiError(400, "invalid_value", message)
    : upstreamFailed(`answered ${status}: ${message}`);
}

/** Puts our tokens, queue and metrics in front of vLLM, SGLang or another OpenAI-compatible server. */
export class RelayBackend implements Backend {
  readonly #queue: RequestQueue;
  #busy = 0;
  #model: string | undefined;
  #health = { at: Number.NEGATIVE_INFINITY, problem: Promise.resolve<string | undefined>(undefined) };

  constructor(
    private readonly guard: Guard,
    private readonly settings: RelaySettings,
  ) {
    guard.allow(settings.url);
    this.#queue = new RequestQueue(settings.queue);
    this.#model = settings.model;
  }

  async #checkHealth(): Promise<string | undefined> {
    try {
      const response = await this.guard.request(`${this.settings.url}/models`, {
        headers: headersFor(this.settings),
        idleSeconds: 5,
      });
      if (response.statusCode !== 200 && response.statusCode !== 404) return (await refusalOf(response)).message;
      const { name } = firstListed(await wholeText(response.body));
      this.#model = this.settings.model ?? name;
      return undefined;
    } catch (error) {
      return `${this.settings.url} does not answer: ${messageOf(error)}`;
    }
  }

  /** Why the other server cannot be used, if it cannot. */
  problem(): Promise<string | undefined> {
    if (performance.now() - this.#health.at > HEALTH_MS)
      this.#health = { at: performance.now(), problem: this.#checkHealth() };
    return this.#health.problem;
  }

  async status(): Promise<Status> {
    return {
      state: (await this.problem()) ? "down" : "ready",
      model: this.#model ?? "default",
      owner: "upstream",
      context: null,
      replicas: [],
      slots: { busy: this.#busy, total: this.settings.parallel },
      waiting: { ...this.#queue.waiting },
    };
  }

  knows(name: string): boolean {
    return name === this.#model;
  }

  async answer(call: BackendCall): ReturnType<Backend["answer"]> {
    const { parallel, onSpent } = this.settings;
    const queued = performance.now();
    const [ticket] = this.#queue.admit(call.priority, 1, { free: parallel - this.#busy, total: parallel });
    await ticket?.waitForTurn(() => (this.#busy < parallel ? ++this.#busy : undefined), call.signal);
    const started = performance.now();
    const count = (reply: Record<string, unknown>): void => {
      const usage = usageSchema.safeParse(reply.usage).data;
      if (!usage) return;
      const cached = Math.min(usage.prompt_tokens_details?.cached_tokens ?? 0, usage.prompt_tokens);
      const queueSeconds = (started - queued) / 1000;
      onSpent({
        cached,
        evaluated: usage.prompt_tokens - cached,
        generated: usage.completion_tokens,
        queueSeconds,
        priority: call.priority,
      });
    };
    const answered = this.#forward(call, count);
    const release = (): void => {
      this.#busy--;
      this.#queue.advance((performance.now() - started) / 1000);
    };
    void answered.then(({ ended }) => ended).then(release, release);
    return answered;
  }

  async #forward(
    { route, body, signal }: BackendCall,
    count: (reply: Record<string, unknown>) => void,
  ): ReturnType<Backend["answer"]> {
    const throwUpstreamError = (error: unknown): never => {
      throw error instanceof ApiError ? error : upstreamFailed(`failed: ${messageOf(error)}`);
    };
    if (this.#model === undefined) await this.problem();
    const counted = body.stream ? { stream_options: { ...body.stream_options, include_usage: true } } : {};
    const sent = JSON.stringify({ ...body, ...counted, model: this.#model ?? "default", service_tier: undefined });
    const outgoing = { headers: headersFor(this.settings), body: sent, signal, idleSeconds: IDLE_SECONDS };
    const incoming = await this.guard
      .request(`${this.settings.url}/${route}`, { method: "POST", ...outgoing })
      .catch(throwUpstreamError);
    if (incoming.statusCode !== 200) throw await refusalOf(incoming).catch(throwUpstreamError);
    if (String(incoming.headers["content-type"]).includes("event-stream")) {
      const stream = new EventStream();
      const ended = relayEvents(incoming, stream, Boolean(body.stream_options?.include_usage)).then(
        count,
        throwUpstreamError,
      );
      void stream.endAfter(ended);
      return { response: stream.response, ended };
    }
    const text = await wholeText(incoming.body).catch(throwUpstreamError);
    count(objectIn(text) ?? throwUpstreamError("its answer is not JSON"));
    return { response: new Response(text, { headers: { "content-type": "application/json" } }) };
  }

  async use(): Promise<void> {
    throw new Fault("usage", `The running server stands in front of ${this.settings.url}. Change the model there.`);
  }

  close(): Promise<void> {
    return this.guard.close();
  }
}

/** Passes a stream on, and returns the last event that had counts. Throws if the stream ends without [DONE]. */
async function relayEvents(
  { body }: Incoming,
  stream: EventStream,
  withUsage: boolean,
): Promise<Record<string, unknown>> {
  let done = false;
  let counted = {};
  const parser = createParser({
    onEvent({ data }) {
      done = data === "[DONE]";
      if (done) return;
      const event = objectIn(data);
      if (!event || event.error) throw new Error(problemSchema.safeParse(event).data ?? "an event is not JSON");
      if (event.usage) counted = event;
      if (withUsage) stream.send(event);
      else if (!event.usage || JSON.stringify(event.choices) !== "[]") stream.send({ ...event, usage: undefined });
    },
  });
  for await (const text of textOf(body)) parser.feed(text);
  if (!done) throw new Error("its reply broke off");
  return counted;
}
