import { Template } from "@huggingface/jinja";

// Chat templates are written for Python's Jinja. This library's `string` filter throws on null, and spells lists and
// booleans as JavaScript does, so each use of it becomes a call of our own function.

const PYTHON_STRING = "python_string";

/** The library hands over a list's items and a mapping's values still wrapped. */
interface Wrapped {
  type?: string;
  value: unknown;
}

function represent({ type, value }: Wrapped): string {
  if (type === "NullValue") return "None";
  if (typeof value === "boolean") return value ? "True" : "False";
  if (typeof value === "string") {
    const escaped = JSON.stringify(value).slice(1, -1).replaceAll('\\"', '"');
    return value.includes("'") && !value.includes('"') ? `"${escaped}"` : `'${escaped.replaceAll("'", "\\'")}'`;
  }
  if (Array.isArray(value)) return `[${value.map(represent).join(", ")}]`;
  if (!(value instanceof Map)) return String(value ?? "");
  const entries = [...(value as Map<string, Wrapped>)];
  return `{${entries.map(([key, item]) => `${represent({ value: key })}: ${represent(item)}`).join(", ")}}`;
}

/** Its operand comes in a list, since a bare null would arrive as undefined. */
const pythonString = ([given]: [Wrapped]): string => (typeof given.value === "string" ? given.value : represent(given));

interface SyntaxNode {
  type?: string;
  operand?: unknown;
  filter?: { value?: unknown };
}

function replaceStringFilters(node: unknown): void {
  if (typeof node !== "object" || node === null) return;
  for (const child of node instanceof Map ? node.values() : Object.values(node)) replaceStringFilters(child);
  const { type, operand, filter } = node as SyntaxNode;
  if (type === "FilterExpression" && filter?.value === "string")
    Object.assign(node, {
      type: "CallExpression",
      callee: { type: "Identifier", value: PYTHON_STRING },
      args: [{ type: "ArrayLiteral", value: [operand] }],
    });
}

export type Renderer = (values: Record<string, unknown>) => string;

export function compileTemplate(source: string): Renderer {
  const template = new Template(source);
  replaceStringFilters(template.parsed);
  return (values) => template.render({ ...values, [PYTHON_STRING]: pythonString });
}
