import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { Language, type Node, Parser } from "web-tree-sitter";

// Node has it, and its type declarations do not.
declare const WebAssembly: { Module: new (bytes: Uint8Array) => object };

export type SyntaxNode = Node;

/** The C++ grammar reads real C, with its macros, at least as well as the C grammar does. */
const GRAMMARS: [grammar: string, path: RegExp][] = [
  ["cpp", /\.(c|cc|cpp|cxx|h|hh|hpp|hxx|inl|inc)$/],
  ["go", /\.go$/],
  ["java", /\.java$/],
  ["javascript", /\.([cm]?js|jsx)$/],
  ["python", /\.py$/],
  ["rust", /\.rs$/],
  ["tsx", /\.tsx$/],
  ["typescript", /\.[cm]?ts$/],
];

const require = createRequire(import.meta.url);
const parsers = new Map<string, Parser>();
await Parser.init();

function parserFor(grammar: string): Parser {
  let parser = parsers.get(grammar);
  if (!parser) {
    const wasm = readFileSync(require.resolve(`@vscode/tree-sitter-wasm/wasm/tree-sitter-${grammar}.wasm`));
    parser = new Parser().setLanguage(Language.loadSync(new WebAssembly.Module(wasm)));
    parsers.set(grammar, parser);
  }
  return parser;
}

/**
 * Gives `read` each node of these types, in the order of the text. The nodes are freed when it returns. A file in
 * another language has none.
 */
export function readNodes<T>(path: string, text: string, types: string[], read: (node: SyntaxNode) => T[]): T[] {
  const grammar = GRAMMARS.find(([, pattern]) => pattern.test(path))?.[0];
  const tree = grammar && parserFor(grammar).parse(text);
  if (!tree) return [];
  try {
    return tree.rootNode.descendantsOfType(types).flatMap(read);
  } finally {
    tree.delete();
  }
}
