import { asFault } from "../base/errors.js";
import type { Model } from "../model/model.js";
import type { Brief } from "../task/task.js";
import type { TestKind } from "../task/test-kinds.js";
import { AttemptStopped, Conversation } from "./conversation.js";
import { show } from "./edit.js";
import type { Emit } from "./events.js";
import { locate } from "./guided/locate.js";
import { ONE_BLOCK, prompt, shortError } from "./prompts.js";

const BUDGET = { turns: 3, tokens: 1800, seconds: 600 };
const REPLY_TOKENS = 600;
const SHOWN_LINES = 80;

export interface TestRequest {
  task: Brief;
  kind: TestKind;
  model: Model;
  seed: number;
  emit: Emit;
  signal: AbortSignal;
  /** Runs a test on the unfixed code. `problem` is absent when it fails an assertion there. */
  tryOut(code: string): Promise<{ output: string; problem?: string }>;
}

/** Asks for a test that fails while the flaw is there. Returns it with its output, or says why there is none. */
export async function writeTest({
  task,
  kind,
  model,
  seed,
  emit,
  signal,
  tryOut,
}: TestRequest): Promise<{ code: string; before: string } | string> {
  const conversation = new Conversation({
    attempt: 0,
    model,
    budget: BUDGET,
    sampling: { temperature: 0.2, seed },
    emit,
    signal,
  });
  const excerpts = locate(task, { failure: "" }, SHOWN_LINES).map(({ path, lines, from, to }) => ({
    path,
    code: show(lines.slice(from, to)),
  }));
  conversation.tell({
    role: "user",
    content: prompt("test-task", {
      description: task.description,
      excerpts,
      language: kind.language,
      advice: kind.advice,
    }),
  });
  const tried = new Set<string>();
  for (;;) {
    let text: string;
    try {
      ({ text } = await conversation.ask(
        { grammar: ONE_BLOCK, maxTokens: REPLY_TOKENS },
        { repeating: conversation.turns > 0 },
      ));
    } catch (error) {
      signal.throwIfAborted();
      return error instanceof AttemptStopped
        ? "None of the model's tests failed an assertion on the unfixed code."
        : asFault(error).message;
    }
    const code = /^```.*\n([\s\S]*?)^```/m.exec(text)?.[1]?.replaceAll("\0", "");
    const refusal = code === undefined ? "it is not one whole code block" : tried.has(code) && "you gave it before";
    const { output = "", problem } = refusal || code === undefined ? { problem: refusal } : await tryOut(code);
    if (code !== undefined && !problem) return { code, before: output };
    tried.add(code ?? "");
    conversation.tell({ role: "user", content: prompt("test-retry", { problem, output: shortError(output) }) });
  }
}
