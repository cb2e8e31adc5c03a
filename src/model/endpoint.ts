import { setTimeout as sleep } from "node:timers/promises";
import { createParser } from "eventsource-parser";

import { z } from "zod";
import { Fault, messageOf } from "../base/errors.js";
import type { Guard, Incoming } from "../net/guard.js";
import type { Completion, Listener, Model, Prompt } from "./model.js";
import { ChatReply, chatRequest } from "./openai.js";

export interface EndpointSettings {
  url: string;
  /** The first model that the server lists, when absent. */
  model?: string;
  key?: string;
  /** Reach it through this Unix socket. */
  socket?: string;
  /** Ask it to serve all others first. */
  background?: boolean;
}

/** The `owned_by` of a model that our own runtime serves. */
export const OWN_RUNTIME = "cofferdam";
const TRIES = 5;
/** A busy server on a CPU can be silent this long while it reads a prompt. The episode's budget ends it sooner. */
export const IDLE_SECONDS = 3600;
const MAX_REPLY_BYTES = 64 * 2 ** 20;
const MAX_WAIT_SECONDS = 60;
export const OVERFLOW = /context[ _](length|size|window)|maximum context|too many tokens/i;

class Busy extends Error {
  constructor(
    message: string,
    readonly waitSeconds: number,
  ) {
    super(message);
  }
}

export function parseEndpoint(address: string): string {
  const url = URL.parse(address);
  if (!url || !/^https?:$/.test(url.protocol)) {
    throw new Fault("usage", `The endpoint ${address} is not a URL such as http://127.0.0.1:8000/v1.`);
  }
  if (url.username || url.password)
    throw new Fault("usage", "Put the endpoint's key in COFFERDAM_ENDPOINT_KEY, not in its URL.");
  const path = url.pathname.replace(/(\/chat\/completions)?\/*$/, "");
  return url.origin + (path || "/v1");
}

export async function* textOf(body: AsyncIterable<Buffer>): AsyncIterable<string> {
  const decoder = new TextDecoder();
  let bytes = 0;
  for await (const chunk of body) {
    bytes += chunk.length;
    if (bytes > MAX_REPLY_BYTES) throw new Fault("model_failed", "The endpoint's reply is larger than 64 MiB.");
    yield decoder.decode(chunk, { stream: true });
  }
}

export async function wholeText(body: AsyncIterable<Buffer>): Promise<string> {
  let text = "";
  for await (const part of textOf(body)) text += part;
  return text;
}

async function requireSuccess({ statusCode, headers, body }: Incoming, url: string): Promise<void> {
  if (statusCode === 200) return;
  const cause = `it answered ${statusCode}: ${(await wholeText(body)).slice(0, 300).trim()}`;
  if (statusCode !== 429 && OVERFLOW.test(cause))
    throw new Fault("context_overflow", `The prompt is too long for ${url}; ${cause}`);
  if (statusCode === 408 || statusCode === 429 || statusCode >= 500)
    throw new Busy(cause, Number(headers["retry-after"]) || 0);
  const advice = statusCode === 401 || statusCode === 403 ? " Set COFFERDAM_ENDPOINT_KEY to its key." : "";
  throw new Fault("model_failed", `The endpoint ${url} refused the request; ${cause}${advice}`);
}

async function readReply({ headers, body }: Incoming, onText: Listener["onText"]): Promise<ChatReply> {
  const reply = new ChatReply();
  const take = (json: string): void => {
    const text = reply.add(json);
    if (text) onText?.(text);
  };
  if (String(headers["content-type"]).includes("event-stream")) {
    const parser = createParser({
      onEvent({ data }) {
        if (data === "[DONE]") reply.finished = true;
        else take(data);
      },
    });
    for await (const text of textOf(body)) parser.feed(text);
  } else take(await wholeText(body));
  if (!reply.finished) throw new Error("its reply broke off");
  return reply;
}

export function headersFor({ key }: EndpointSettings): Record<string, string> {
  return { "content-type": "application/json", ...(key ? { authorization: `Bearer ${key}` } : {}) };
}

const listing = z.object({ data: z.array(z.object({ id: z.string(), owned_by: z.unknown().optional() })) });

/** The first model in a reply to /models. Not every server lists its models, and one with a single model ignores the name. */
export function firstListed(text: string): { name: string; own: boolean } {
  try {
    const [first] = listing.parse(JSON.parse(text)).data;
    return { name: first?.id ?? "default", own: first?.owned_by === OWN_RUNTIME };
  } catch {
    return { name: "default", own: false };
  }
}

/** An OpenAI-compatible server, such as vLLM or llama-server. */
export async function openEndpoint(guard: Guard, settings: EndpointSettings, signal?: AbortSignal): Promise<Model> {
  const url = parseEndpoint(settings.url);
  const { socket, background } = settings;
  if (!socket) guard.allow(url);
  const headers = headersFor(settings);

  async function retrying<T>(request: () => Promise<T>, stop?: AbortSignal): Promise<T> {
    for (let attempt = 1; ; attempt++) {
      try {
        return await request();
      } catch (error) {
        stop?.throwIfAborted();
        if (error instanceof Fault) throw error;
        if (attempt === TRIES)
          throw new Fault("model_failed", `The endpoint ${url} failed ${TRIES} times: ${messageOf(error)}`);
        const asked = error instanceof Busy ? Math.min(error.waitSeconds, MAX_WAIT_SECONDS) : 0;
        await sleep(1000 * Math.max(asked, 2 ** attempt / 4), undefined, { signal: stop });
      }
    }
  }

  async function firstModel(): Promise<{ name: string; own: boolean }> {
    const response = await guard.request(`${url}/models`, { headers, signal, socket, idleSeconds: 10 });
    return firstListed(await wholeText(response.body));
  }

  const { name, own } =
    settings.model === undefined ? await retrying(firstModel, signal) : { name: settings.model, own: false };
  // Our server may change its model between two turns. Each reply says which one wrote it.
  const authors = new Set<string>();
  return {
    get name() {
      return [...authors].join(", then ") || name;
    },
    device: socket ? "the running server" : url,
    complete: (prompt: Prompt, listener: Listener = {}): Promise<Completion> =>
      retrying(async () => {
        const body = chatRequest(name, prompt, { own, background });
        const outgoing = { headers, body, socket, signal: listener.signal, idleSeconds: IDLE_SECONDS };
        const response = await guard.request(`${url}/chat/completions`, { method: "POST", ...outgoing });
        await requireSuccess(response, url);
        const reply = await readReply(response, listener.onText);
        if (own && reply.model) authors.add(reply.model);
        return reply.completion(prompt);
      }, listener.signal),
    close: () => Promise.resolve(),
  };
}
