import { z } from "zod";
import type { Message, ToolCall, ToolSpec } from "../model.js";
import { newCall } from "./calls.js";
import { untaggedCall } from "./untagged-calls.js";

// Tool calls as text, in the <tool_call> form that Qwen2.5, SmolLM3 and Hermes models are trained on.

export interface PlainMessage {
  role: "system" | "user" | "assistant";
  content: string;
}

/** A tool as OpenAI's API and chat templates take it. */
export function describeTool({ name, description, parameters }: ToolSpec): object {
  return { type: "function", function: { name, description, parameters } };
}

/** Folds tools, calls and results into plain turns, which every chat template can render. */
export function foldTools(messages: Message[], tools: ToolSpec[] = []): PlainMessage[] {
  const plain = messages.map((message): PlainMessage => {
    if (message.role === "tool") {
      return { role: "user", content: `<tool_response>\n${message.content}\n</tool_response>` };
    }
    const calls = message.role === "assistant" ? (message.calls ?? []) : [];
    const written = calls.map(
      (call) => `<tool_call>\n{"name": "${call.name}", "arguments": ${call.arguments}}\n</tool_call>`,
    );
    return { role: message.role, content: [message.content, ...written].filter(Boolean).join("\n") };
  });
  if (tools.length === 0) return plain;
  const manual = [
    "These are your tools:\n<tools>",
    ...tools.map((tool) => JSON.stringify(describeTool(tool))),
    '</tools>\nCall one like this:\n<tool_call>\n{"name": "...", "arguments": {...}}\n</tool_call>',
  ].join("\n");
  const [first, ...rest] = plain;
  if (first?.role !== "system") return [{ role: "system", content: manual }, ...plain];
  return [{ role: "system", content: `${first.content}\n\n${manual}` }, ...rest];
}

const writtenCall = z.object({ name: z.string(), arguments: z.unknown().default({}) });

/** Takes the calls out of a reply that was written without a grammar. One that is not valid JSON stays in the text. */
export function extractCalls(reply: string, tools: ToolSpec[]): { text: string; calls: ToolCall[] } {
  const untagged = untaggedCall(reply, tools);
  if (untagged) return { text: "", calls: [untagged] };
  const calls: ToolCall[] = [];
  const text = reply.replace(/<tool_call>\s*(\{.*?\})\s*<\/tool_call>/gs, (whole, json: string) => {
    try {
      const call = writtenCall.parse(JSON.parse(json));
      // The model's own spelling, where we can keep it, lets the next prompt match the cache.
      const spelled = /^\{"name": "\w+", "arguments": (\{.*\})\}$/s.exec(json)?.[1];
      const given = typeof call.arguments === "string" ? call.arguments : JSON.stringify(call.arguments);
      calls.push(newCall(call.name, spelled ?? given));
      return "";
    } catch {
      return whole;
    }
  });
  return { text: calls.length > 0 ? text.trim() : reply, calls };
}
