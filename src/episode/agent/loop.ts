import type { Tool, ToolCall } from "../../model/model.js";
import { AttemptStopped, type Conversation } from "../conversation.js";
import { prompt } from "../prompts.js";

const REPLY_TOKENS = 4096;
const MAX_REPEATS = 3;

/** What to tell the model of a call, as values for prompts/agent-result.jinja. `done` ends the attempt. */
export type CallResult = Record<string, unknown> | "done";

/** Asks for tool calls and answers them, until one ends the work. Otherwise it throws `AttemptStopped`. */
export async function useTools(
  conversation: Conversation,
  tools: Tool[],
  answer: (call: ToolCall) => Promise<CallResult>,
): Promise<void> {
  let previous = "";
  let repeats = 0;
  while (repeats < MAX_REPEATS) {
    const { calls } = await conversation.ask({ tools, maxTokens: REPLY_TOKENS }, { repeating: repeats > 0 });
    const asked = JSON.stringify(calls.map((call) => [call.name, call.arguments]));
    repeats = asked === previous ? repeats + 1 : 0;
    previous = asked;
    if (calls.length === 0) conversation.tell({ role: "user", content: prompt("agent-result", { silent: true }) });

    for (const call of calls) {
      const facts = await answer(call);
      if (facts === "done") return;
      conversation.tell({
        role: "tool",
        callId: call.id,
        content: prompt("agent-result", { ...facts, repeated: repeats > 0 }),
      });
    }
  }
  throw new AttemptStopped("repeating");
}
