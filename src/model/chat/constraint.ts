import { JsonGrammar, type Shape } from "../grammar/json.js";
import { classMember, GrammarRules, grammarLiteral } from "../grammar/rules.js";
import type { ToolSpec } from "../model.js";
import { callRule, type ToolCallSyntax } from "./calls.js";

export interface Toolset {
  tools: ToolSpec[];
  choice: "auto" | "required" | "none" | { name: string };
  /** Whether a reply may hold more than one call. */
  parallel: boolean;
  /** The characters that the model may write, on one line, before a call that is required. */
  preface: number;
}

/** What constrains a reply. If the caller gives a grammar, the other fields do not change it. */
export interface Constraint {
  toolset?: Toolset;
  shape?: Shape;
  grammar?: string;
}

export function grammarFor({ toolset, shape, grammar }: Constraint, dialect: ToolCallSyntax): string | undefined {
  if (grammar !== undefined || !(toolset || shape)) return grammar;
  const { open, between } = dialect;
  const rules = new GrammarRules();
  const json = shape && new JsonGrammar(rules, shape, "free").value(shape.schema, "#");
  if (!toolset || toolset.choice === "none") return rules.text(json ?? rules.textUntil(open, { mayEnd: true }));

  const { tools, choice, parallel, preface } = toolset;
  const named = typeof choice === "object";
  const call = callRule(rules, dialect, named ? tools.filter(({ name }) => name === choice.name) : tools);
  const calls = parallel && !named ? `${call} ${rules.repeat(`${grammarLiteral(between + open)} ${call}`, 0)}` : call;
  const opened = `${grammarLiteral(open)} ${calls}`;
  if (choice === "auto")
    return rules.text(json ? `${opened} | ${json}` : rules.textUntil(open, { after: calls, mayEnd: true }));
  const thought =
    preface > 0
      ? rules.add(String.raw`${rules.repeat(String.raw`[^${classMember(open.charCodeAt(0))}\n]`, 1, preface)} "\n"`, "")
      : "";
  return rules.text(`${thought} ${opened}`);
}
