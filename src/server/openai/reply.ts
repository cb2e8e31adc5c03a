import { randomUUID } from "node:crypto";
import type { Delta } from "../../model/chat/reply.js";
import type { Completion, ToolCall } from "../../model/model.js";

/** How one route writes a choice: whole, or as the chunks of a stream. */
export interface ReplyFormat {
  idPrefix: string;
  object: string;
  chunkObject: string;
  whole(choice: Completion, index: number): object;
  opening(index: number): object | undefined;
  delta(delta: Delta, callsBefore: number): object;
  closing: object;
}

const wireCall = ({ id, ...call }: ToolCall): object => ({ id, type: "function", function: call });

export const CHAT: ReplyFormat = {
  idPrefix: "chatcmpl",
  object: "chat.completion",
  chunkObject: "chat.completion.chunk",
  whole: ({ text, thought, calls }) => ({
    message: {
      role: "assistant",
      content: calls.length > 0 ? text || null : text,
      reasoning_content: thought,
      refusal: null,
      ...(calls.length > 0 ? { tool_calls: calls.map(wireCall) } : {}),
    },
  }),
  opening: () => ({ delta: { role: "assistant", content: "" } }),
  delta: (delta, index) => {
    if ("call" in delta) return { delta: { tool_calls: [{ index, ...wireCall(delta.call) }] } };
    return { delta: "text" in delta ? { content: delta.text } : { reasoning_content: delta.thought } };
  },
  closing: { delta: {} },
};

export function textWording(echo: (index: number) => string): ReplyFormat {
  return {
    idPrefix: "cmpl",
    object: "text_completion",
    chunkObject: "text_completion",
    whole: ({ text }, index) => ({ text: echo(index) + text }),
    opening: (index) => (echo(index) ? { text: echo(index) } : undefined),
    delta: (delta) => ({ text: "text" in delta ? delta.text : "" }),
    closing: { text: "" },
  };
}

export function heading({ idPrefix }: ReplyFormat, model: string): object {
  return { id: `${idPrefix}-${randomUUID().replaceAll("-", "")}`, created: Math.floor(Date.now() / 1000), model };
}

export function choiceOf(index: number, fields: object, ended?: Completion): object {
  const calledTools = ended?.finish === "stop" && ended.calls.length > 0;
  const finish_reason = calledTools ? "tool_calls" : (ended?.finish ?? null);
  return { index, ...fields, logprobs: null, finish_reason };
}

/** A prompt counts once, however many samples it has. It is cached only as far as none of them had to evaluate it. */
export function usageOf(choices: Completion[], samples: number): object {
  let prompt_tokens = 0;
  let cached_tokens = 0;
  for (let first = 0; first < choices.length; first += samples) {
    const usages = choices.slice(first, first + samples).map(({ usage }) => usage);
    prompt_tokens += usages[0]?.prompt ?? 0;
    cached_tokens += Math.min(...usages.map(({ cached }) => cached));
  }
  const completion_tokens = choices.reduce((sum, { usage }) => sum + usage.completion, 0);
  return {
    prompt_tokens,
    completion_tokens,
    total_tokens: prompt_tokens + completion_tokens,
    prompt_tokens_details: { cached_tokens },
  };
}
