import { AttemptStopped } from "../conversation.js";
import { show } from "../edit.js";
import { exampleTurns, prompt, publicInput, shortError } from "../prompts.js";
import { type Attempt, leadsOf, type Strategy } from "../strategy.js";
import { editGrammar } from "./grammar.js";
import { locate } from "./locate.js";
import { readEdit } from "./reply.js";

const REPLY_TOKENS = 2048;
const MAX_REPEATS = 2;

/** What a sanitizer's report says in its own jargon, which small models misread. */
function crashFacts(failure: string): { nullPointer: boolean; overrun: string; inside: string } {
  const libraryFrame = /^ *#\d+ 0x\w+ in (?:__interceptor_|__asan_)?((?:str|mem)\w+) /m.exec(
    failure.split(/ \/src\/\S+:\d+/)[0] ?? "",
  );
  return {
    nullPointer: failure.includes("address points to the zero page"),
    overrun: /-buffer-overflow.*\n(READ|WRITE)/.exec(failure)?.[1]?.toLowerCase() ?? "",
    inside: libraryFrame?.[1] ?? "",
  };
}

/** Locate, show, ask for an edit, check it, feed back the short error, and ask again. */
async function run(attempt: Attempt): Promise<void> {
  const { task, failure, conversation, submit } = attempt;
  const excerpts = locate(task, await leadsOf(attempt), conversation.scaffold.shownLines);
  if (excerpts.length === 0) throw new AttemptStopped("nothing_located");
  const shown = excerpts.map(({ path, name, lines, from, to, faultLine }) => ({
    path,
    name,
    code: show(lines.slice(from, to)),
    fault: faultLine === undefined ? "" : show([lines[faultLine] ?? ""]).trim(),
  }));
  const facts = {
    description: task.description,
    input: publicInput(task)?.text ?? "",
    failure: shortError(failure),
    crash: crashFacts(failure),
    excerpts: shown,
  };
  conversation.tell({ role: "system", content: prompt("guided-system") });
  for (const message of exampleTurns("guided-examples")) conversation.tell(message);
  conversation.tell({ role: "user", content: prompt("guided-task", facts) });

  for (let repeats = 0; repeats < MAX_REPEATS; ) {
    const grammar = editGrammar(excerpts, { nearFault: conversation.turns === 0 });
    const reply = await conversation.ask({ grammar, maxTokens: REPLY_TOKENS }, { repeating: repeats > 0 });
    const edit = readEdit(task, excerpts, reply.text);
    if (typeof edit === "string") {
      conversation.tell({ role: "user", content: prompt("guided-retry", { unusable: edit }) });
      continue;
    }
    const { problem, repeated } = await submit(edit);
    if (!problem) return;
    if (repeated) repeats++;
    conversation.tell({ role: "user", content: prompt("guided-retry", { problem, repeated }) });
  }
  throw new AttemptStopped("repeating");
}

export const guided: Strategy = { budget: { turns: 3, tokens: 4096, seconds: 900 }, run };
