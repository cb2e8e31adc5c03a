import { clip } from "../base/text.js";
import { textFiles } from "../base/tree.js";
import type { Model } from "../model/model.js";
import { writeDiff } from "../patch/changes.js";
import { isProgram } from "../task/editable.js";
import type { InputProposer } from "../verifier/trial.js";
import { prompt } from "./prompts.js";

const COUNT = 12;
const MOST_TOKENS = 800;
const GRAMMAR = String.raw`root ::= line{1,${COUNT}}
line ::= "\"" character{1,120} "\"\n"
character ::= [^"\\\x00-\x1f] | "\\" ["\\nrt]`;
const JSON_STRING = /"(?:[^"\\\p{Cc}]|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})*"/gu;

/** Lets a model suggest inputs to the verifier's search. They are run like any others, and its opinion counts for nothing. */
export function proposerOf(model: Model, signal: AbortSignal): InputProposer {
  return async (task, changes) => {
    const harness = [...textFiles(task.public)].flatMap(([path, bytes]) => (isProgram(path) ? [bytes.toString()] : []));
    const content = prompt("aside/inputs", {
      description: clip(task.description, 1500),
      harness: clip(harness.join("\n") || (task.reproducer?.run ?? ""), 2500),
      reproducer: JSON.stringify(clip(task.reproducer?.input.bytes.toString() ?? "", 400)),
      patch: clip(writeDiff(task.source, changes).toString(), 2500),
      count: COUNT,
    });
    const messages = [{ role: "user" as const, content }];
    const request = { messages, grammar: GRAMMAR, maxTokens: MOST_TOKENS, temperature: 0.7, seed: 1 };
    const { text } = await model.complete(request, { signal });
    return (text.match(JSON_STRING) ?? [])
      .slice(0, 4 * COUNT)
      .map((written) => Buffer.from(String(JSON.parse(written))));
  };
}
