import { readNodes, type SyntaxNode } from "./syntax.js";

export interface LineSpan {
  /** Line numbers from 0; `to` is the line after the last. */
  from: number;
  to: number;
}

export interface Place extends LineSpan {
  path: string;
}

export const indentOf = (line: string): string => /^[ \t]*/.exec(line)?.[0] ?? "";

export interface FunctionDefinition extends LineSpan {
  name: string;
}

export const FUNCTION_TYPES = [
  "arrow_function",
  "constructor_declaration",
  "function_declaration",
  "function_definition",
  "function_expression",
  "function_item",
  "generator_function_declaration",
  "method_declaration",
  "method_definition",
];
/** The fields by which a declaration, an assignment or a property names the function that it holds. */
const HOLDER_FIELDS = ["name", "left", "key"];
/** After a preprocessor line that the parser could not place, a statement may read as a function. */
const KEYWORD = /^(if|for|while|switch|catch|else)$/;

/** In C, the name is deep inside the declarator, and a macro may wrap it, as in `PREFIX(scan)(int a)`. */
function nameInDeclarator(declarator: SyntaxNode): string | undefined {
  const [first, ...inner] = [declarator, ...declarator.descendantsOfType("function_declarator")].filter(
    ({ type }) => type === "function_declarator",
  );
  const own = inner.findLast(({ endIndex }) => endIndex === first?.endIndex) ?? first;
  return own?.childForFieldName("declarator")?.text;
}

function writtenNameOf(node: SyntaxNode): string | undefined {
  const declarator = node.childForFieldName("declarator");
  const holderName = HOLDER_FIELDS.map((field) => node.parent?.childForFieldName(field)).find(Boolean);
  const written = declarator ? nameInDeclarator(declarator) : (node.childForFieldName("name") ?? holderName)?.text;
  return written?.match(/[\w$]+/g)?.at(-1);
}

export function nameOf(node: SyntaxNode): string | undefined {
  const name = writtenNameOf(node);
  return name && KEYWORD.test(name) ? undefined : name;
}

/** The line of the function's name, or of the type above it. Annotations and decorators are left out. */
function firstLineOf(node: SyntaxNode): number {
  const isAnnotated = node.firstChild?.type === "modifiers";
  return (isAnnotated ? (node.childForFieldName("name") ?? node) : node).startPosition.row;
}

/** The named functions of a file that take several lines. Nested ones are listed too. */
export function definitionsIn(path: string, lines: string[]): FunctionDefinition[] {
  return readNodes(path, lines.join("\n"), FUNCTION_TYPES, (node) => {
    const name = nameOf(node);
    const from = firstLineOf(node);
    const to = node.endPosition.row + 1;
    const hasBlock = /block|body|compound/.test(node.childForFieldName("body")?.type ?? "");
    return name && hasBlock && to > from + 1 ? [{ name, from, to }] : [];
  });
}
