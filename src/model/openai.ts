import { randomUUID } from "node:crypto";
import { z } from "zod";
import { type Completion, type Message, type Prompt, type ToolCall, toolSchema, type Usage } from "./model.js";
import { extractCalls } from "./tool-text.js";

// OpenAI's chat format, in both directions.

function toWire(message: Message): object {
  if (message.role === "tool") return { role: "tool", tool_call_id: message.callId, content: message.content };
  if (message.role !== "assistant" || !message.calls?.length) return { role: message.role, content: message.content };
  const tool_calls = message.calls.map(({ id, ...call }) => ({ id, type: "function", function: call }));
  return { role: "assistant", content: message.content, tool_calls };
}

export function chatRequest(model: string, prompt: Prompt): string {
  return JSON.stringify({
    model,
    messages: prompt.messages.map(toWire),
    tools: prompt.tools?.map(toolSchema),
    max_tokens: prompt.maxTokens,
    temperature: prompt.temperature,
    seed: prompt.seed,
    stream: true,
    stream_options: { include_usage: true },
  });
}

const piece = z.object({
  content: z.string().nullish(),
  tool_calls: z
    .array(
      z.object({
        index: z.int().min(0).max(255).nullish(),
        id: z.string().nullish(),
        function: z.object({ name: z.string().nullish(), arguments: z.unknown().optional() }).nullish(),
      }),
    )
    .nullish(),
});
const chunkSchema = z.object({
  error: z.unknown().optional(),
  choices: z
    .array(z.object({ delta: piece.nullish(), message: piece.nullish(), finish_reason: z.string().nullish() }))
    .nullish(),
  usage: z
    .object({
      prompt_tokens: z.number(),
      completion_tokens: z.number(),
      prompt_tokens_details: z.object({ cached_tokens: z.number().nullish() }).nullish(),
    })
    .nullish(),
});

/** Puts a reply together from the chunks of a stream, or from one whole response. */
export class ChatReply {
  finished = false;
  #text = "";
  #length = false;
  #usage: Usage | undefined;
  readonly #calls = new Map<number, ToolCall>();

  /** Returns the text that the chunk adds. */
  add(json: string): string {
    const parsed = chunkSchema.safeParse(JSON.parse(json));
    if (!parsed.success || parsed.data.error) throw new Error(`it sent ${json.slice(0, 300)}`);
    const { choices, usage } = parsed.data;
    if (usage) {
      const cached = usage.prompt_tokens_details?.cached_tokens ?? 0;
      this.#usage = { prompt: usage.prompt_tokens, cached, completion: usage.completion_tokens };
    }
    const [choice] = choices ?? [];
    const { content, tool_calls } = choice?.delta ?? choice?.message ?? {};
    this.finished ||= Boolean(choice?.finish_reason || choice?.message);
    this.#length ||= choice?.finish_reason === "length";
    for (const [position, { index, id, function: part }] of (tool_calls ?? []).entries()) {
      const call = this.#calls.get(index ?? position) ?? { id: id || `call_${randomUUID()}`, name: "", arguments: "" };
      const given = part?.arguments ?? "";
      call.name ||= part?.name ?? "";
      call.arguments += typeof given === "string" ? given : JSON.stringify(given);
      this.#calls.set(index ?? position, call);
    }
    this.#text += content ?? "";
    return content ?? "";
  }

  completion(prompt: Prompt): Completion {
    const given = { text: this.#text, calls: [...this.#calls.values()] };
    const guess = (value: unknown): number => Math.ceil(JSON.stringify(value).length / 4);
    return {
      // A server with no parser for this model's calls leaves them in the text.
      ...(prompt.tools && given.calls.length === 0 ? extractCalls(this.#text) : given),
      usage: this.#usage ?? { prompt: guess(prompt.messages), cached: 0, completion: guess(given), estimated: true },
      finish: this.#length ? "length" : "stop",
    };
  }
}
