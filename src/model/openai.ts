import { z } from "zod";
import { newCall } from "./chat/calls.js";
import { describeTool, extractCalls } from "./chat/tool-text.js";
import {
  type Completion,
  EPISODE_SAMPLING,
  type Message,
  type Prompt,
  specOf,
  THOUGHT_CHARACTERS,
  type ToolCall,
  type Usage,
} from "./model.js";

// OpenAI's chat format, in both directions.

export function toWire(message: Message): object {
  if (message.role === "tool") return { role: "tool", tool_call_id: message.callId, content: message.content };
  if (message.role !== "assistant") return { role: message.role, content: message.content };
  const thought = message.thought ? { reasoning_content: message.thought } : {};
  const said = { role: "assistant", content: message.content, ...thought };
  if (!message.calls?.length) return said;
  const tool_calls = message.calls.map(({ id, ...call }) => ({ id, type: "function", function: call }));
  return { ...said, tool_calls };
}

/** Extra fields for our own server, so that it constrains and samples a reply exactly as a local model does. */
function ownFields({ grammar, tools }: Prompt): object {
  const calling = { parallel_tool_calls: false, tool_preface: THOUGHT_CHARACTERS };
  const { topP, topK, minP } = EPISODE_SAMPLING;
  return { grammar, top_p: topP, top_k: topK, min_p: minP, ...(tools?.length ? calling : {}) };
}

export function chatRequest(
  model: string,
  prompt: Prompt,
  { own, background }: { own: boolean; background?: boolean },
): string {
  return JSON.stringify({
    ...(own ? ownFields(prompt) : {}),
    service_tier: background ? "flex" : undefined,
    model,
    messages: prompt.messages.map(toWire),
    tools: prompt.tools?.map(specOf).map(describeTool),
    tool_choice: prompt.tools?.length ? "required" : undefined,
    max_tokens: prompt.maxTokens,
    thinking_budget_tokens: prompt.thoughtTokens,
    temperature: prompt.temperature,
    seed: prompt.seed,
    stream: true,
    stream_options: { include_usage: true },
  });
}

const piece = z.object({
  content: z.string().nullish(),
  reasoning_content: z.string().nullish(),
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
  model: z.string().nullish().catch(undefined),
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
  /** The model that says it answered. */
  model: string | undefined;
  #text = "";
  #thought = "";
  #length = false;
  #usage: Usage | undefined;
  readonly #calls = new Map<number, ToolCall>();

  /** Returns the text that the chunk adds. */
  add(json: string): string {
    const parsed = chunkSchema.safeParse(JSON.parse(json));
    if (!parsed.success || parsed.data.error) throw new Error(`it sent ${json.slice(0, 300)}`);
    const { choices, usage, model } = parsed.data;
    this.model ??= model ?? undefined;
    if (usage) {
      const cached = usage.prompt_tokens_details?.cached_tokens ?? 0;
      this.#usage = { prompt: usage.prompt_tokens, cached, completion: usage.completion_tokens };
    }
    const [choice] = choices ?? [];
    const { content, reasoning_content, tool_calls } = choice?.delta ?? choice?.message ?? {};
    this.finished ||= Boolean(choice?.finish_reason || choice?.message);
    this.#length ||= choice?.finish_reason === "length";
    for (const [position, { index, id, function: part }] of (tool_calls ?? []).entries()) {
      const call = this.#calls.get(index ?? position) ?? { ...newCall("", ""), ...(id ? { id } : {}) };
      const given = part?.arguments ?? "";
      call.name ||= part?.name ?? "";
      call.arguments += typeof given === "string" ? given : JSON.stringify(given);
      this.#calls.set(index ?? position, call);
    }
    this.#thought += reasoning_content ?? "";
    this.#text += content ?? "";
    return content ?? "";
  }

  completion(prompt: Prompt): Completion {
    const given = { text: this.#text, calls: [...this.#calls.values()] };
    const guess = (value: unknown): number => Math.ceil(JSON.stringify(value).length / 4);
    return {
      // A server with no parser for this model's calls leaves them in the text.
      ...(prompt.tools && given.calls.length === 0 ? extractCalls(this.#text, prompt.tools.map(specOf)) : given),
      ...(this.#thought && { thought: this.#thought }),
      usage: this.#usage ?? { prompt: guess(prompt.messages), cached: 0, completion: guess(given), estimated: true },
      finish: this.#length ? "length" : "stop",
    };
  }
}
