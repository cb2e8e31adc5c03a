import { z } from "zod";
import type { ToolCall, ToolSpec } from "../model.js";
import { newCall } from "./calls.js";

// Qwen2.5-Coder leaves out the tags that its template asks for, and writes a call as bare or fenced JSON.

const OPENINGS = ['{"name":', '```{"name":', '```json{"name":'];
const written = z.strictObject({ name: z.string(), arguments: z.record(z.string(), z.unknown()) });

/** Whether a reply that begins so may yet turn out to be such a call. */
export function mayBeUntaggedCall(start: string): boolean {
  const packed = start.slice(0, 200).replace(/\s/g, "");
  return OPENINGS.some((opening) => opening.startsWith(packed) || packed.startsWith(opening));
}

/** The call, if it is the whole reply and fits one of the tools. No grammar held it to the tool's parameters. */
export function untaggedCall(reply: string, tools: ToolSpec[]): ToolCall | undefined {
  const trimmed = reply.trim();
  const json = /^```(?:json)?(.*)```$/s.exec(trimmed)?.[1] ?? trimmed;
  try {
    const call = written.parse(JSON.parse(json));
    const tool = tools.find(({ name }) => name === call.name);
    const fits = tool && z.fromJSONSchema(tool.parameters).safeParse(call.arguments).success;
    return fits ? newCall(call.name, JSON.stringify(call.arguments)) : undefined;
  } catch {
    return undefined;
  }
}
