import { randomUUID } from "node:crypto";
import { Fault, isFault } from "../../base/errors.js";
import { JsonGrammar } from "../grammar/json.js";
import { type GrammarRules, grammarLiteral } from "../grammar/rules.js";
import { type Node, refuseSchema, Schema, typesOf } from "../grammar/schema.js";
import type { ToolCall, ToolSpec } from "../model.js";

// The ways in which models write a call: between <tool_call> tags as JSON (Hermes, Qwen2.5, Qwen3, Granite) or as XML
// (Qwen3-Coder), or after Mistral's control token. Each has a grammar, and a reader for exactly what that grammar allows.

export interface ToolCallSyntax {
  /** What a call starts with, and what stands between two. */
  open: string;
  between: string;
  /** What follows `open` in a call of this tool, up to its end. */
  rule(rules: GrammarRules, tool: ToolSpec): string;
  /** The call at the start of `text`, which follows `open`. Undefined until all of it is there. */
  read(text: string, tools: ToolSpec[]): { call: ToolCall; rest: string } | undefined;
}

const TAGGED = { open: "<tool_call>", between: "\n" };
const CLOSE = "\n</tool_call>";
const END_OF_VALUE = "\n</parameter>";

export const newCall = (name: string, given: string): ToolCall => ({
  id: `call_${randomUUID().replaceAll("-", "")}`,
  name,
  arguments: given,
});

function argumentsGrammar(rules: GrammarRules, { parameters, strict = false }: ToolSpec): JsonGrammar {
  return new JsonGrammar(rules, { schema: parameters, strict }, "compact");
}

function jsonArguments(rules: GrammarRules, tool: ToolSpec): string {
  return argumentsGrammar(rules, tool).value({ type: "object", allOf: [tool.parameters] }, "#");
}

export const JSON_CALLS: ToolCallSyntax = {
  ...TAGGED,
  rule(rules, tool) {
    const given = jsonArguments(rules, tool);
    return `${grammarLiteral(`\n{"name": "${tool.name}", "arguments": `)} ${given} ${grammarLiteral(`}${CLOSE}`)}`;
  },
  read(text) {
    // JSON has no line break of its own here, so the first closing tag on a new line is the real one.
    const [whole, name = "", given = ""] =
      /^\n\{"name": "([^"]+)", "arguments": ([^\n]*)\}\n<\/tool_call>/.exec(text) ?? [];
    return whole ? { call: newCall(name, given), rest: text.slice(whole.length) } : undefined;
  },
};

/** A string, or a brace outside one. */
const STRING_OR_BRACE = /"(?:[^"\\]|\\.)*("|\\?$)|[{}]/g;

export const MISTRAL_CALLS: ToolCallSyntax = {
  open: "[TOOL_CALLS]",
  between: "",
  rule(rules, tool) {
    const given = jsonArguments(rules, tool);
    return `${grammarLiteral(`${tool.name}[ARGS]`)} ${given}`;
  },
  read(text) {
    const [start, name = ""] = /^([^[]+)\[ARGS\]/.exec(text) ?? [];
    if (!start || !text.includes("}")) return undefined;
    let depth = 0;
    for (const { 0: part, index } of text.matchAll(STRING_OR_BRACE)) {
      if (part === "{") depth++;
      if (part === "}" && --depth === 0)
        return { call: newCall(name, text.slice(start.length, index + 1)), rest: text.slice(index + 1) };
    }
    return undefined;
  },
};

/** The schemas that a value may match, with unions spread out. */
function choices(schema: Schema, part: unknown, depth = 0): Node[] {
  const node = schema.flatten(part, "#");
  const { anyOf, oneOf, ...shared } = node;
  const branches = anyOf ?? oneOf;
  return branches && depth < 4
    ? branches.flatMap((each) => choices(schema, { allOf: [shared, each] }, depth + 1))
    : [node];
}

/** XML writes a string bare, with no quotes or escapes, and every other value as JSON. */
function xmlValue(rules: GrammarRules, grammar: JsonGrammar, part: unknown, path: string): string {
  const options = choices(grammar.schema, part);
  const end = grammarLiteral(END_OF_VALUE);
  const free = options.find((node) => !node.enum && typesOf(node).includes("string"));
  if (free) {
    const unenforced = ["pattern", "format", "minLength", "maxLength"].find((keyword) => free[keyword] !== undefined);
    if (unenforced) grammar.schema.onLoose(path, `${unenforced} on a string that this model writes bare`);
    return rules.textUntil(END_OF_VALUE, { after: "", mayEnd: false });
  }
  const written = options.flatMap((node) =>
    node.enum
      ? grammar.schema
          .listed(node, path)
          .map((value) => grammarLiteral(typeof value === "string" ? value : JSON.stringify(value)))
      : [grammar.value(node, path)],
  );
  if (written.length === 0) refuseSchema(path, "allows no value");
  return `${rules.add(...written)} ${end}`;
}

function jsonTypeOf(value: unknown): string {
  if (value === null) return "null";
  return Array.isArray(value) ? "array" : typeof value;
}

/** The JSON for a value as XML wrote it. Text stays text, unless the schema names the type that it spells. */
function jsonOf(text: string, options: Node[]): string {
  const listed = options.flatMap((node) => node.enum ?? []);
  if (listed.includes(text)) return JSON.stringify(text);
  const open = options.filter((node) => !node.enum);
  if (!open.some((node) => typesOf(node).includes("string")) || listed.some((value) => JSON.stringify(value) === text))
    return text;
  try {
    const value: unknown = JSON.parse(text);
    const type = jsonTypeOf(value);
    const types: string[] = open.flatMap(typesOf);
    if (type !== "string" && (types.includes(type) || (Number.isInteger(value) && types.includes("integer"))))
      return text;
  } catch {
    // It is plain text.
  }
  return JSON.stringify(text);
}

export const XML_CALLS: ToolCallSyntax = {
  ...TAGGED,
  rule(rules, tool) {
    const grammar = argumentsGrammar(rules, tool);
    const node = grammar.schema.flatten(tool.parameters, "#");
    if (node.anyOf || node.oneOf) grammar.schema.onLoose("#", "a union of whole argument lists");
    const parameters = grammar.members(node).map(({ name, schema, required }) => {
      if (/[>\n]/.test(name)) throw new Fault("request_invalid", `This model cannot write a parameter named ${name}.`);
      const value = xmlValue(rules, grammar, schema, `#/properties/${name}`);
      return { rule: `${grammarLiteral(`\n<parameter=${name}>\n`)} ${value}`, required };
    });
    const start = grammarLiteral(`\n<function=${tool.name}>`);
    const end = grammarLiteral(`\n</function>${CLOSE}`);
    return `${start} ${rules.series(parameters, "")} ${end}`;
  },
  read(text, tools) {
    const [start, name = ""] = /^\n<function=([^>]+)>/.exec(text) ?? [];
    const tool = tools.find((each) => each.name === name);
    if (!start || !tool || !text.includes(CLOSE)) return undefined;
    const schema = new Schema(tool.parameters, () => undefined);
    const { properties = {}, additionalProperties } = schema.flatten(tool.parameters, "#");
    const fields: string[] = [];
    let rest = text.slice(start.length);
    for (const [whole, key = "", value = ""] of rest.matchAll(/\n<parameter=([^>]*)>\n(.*?)\n<\/parameter>/gsy)) {
      const part = Object.hasOwn(properties, key) ? properties[key] : additionalProperties;
      fields.push(`${JSON.stringify(key)}: ${jsonOf(value, choices(schema, part))}`);
      rest = rest.slice(whole.length);
    }
    const end = `\n</function>${CLOSE}`;
    return rest.startsWith(end)
      ? { call: newCall(name, `{${fields.join(", ")}}`), rest: rest.slice(end.length) }
      : undefined;
  },
};

/** A call of any one of the tools. */
export function callRule(rules: GrammarRules, dialect: ToolCallSyntax, tools: ToolSpec[]): string {
  const each = tools.map((tool) => {
    try {
      return dialect.rule(rules, tool);
    } catch (error) {
      if (!isFault(error, "request_invalid")) throw error;
      throw new Fault("request_invalid", `In the tool ${tool.name}: ${error.message}`);
    }
  });
  return rules.add(...each);
}
