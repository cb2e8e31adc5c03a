import { fileAt, type Tree } from "../../base/tree.js";
import { readNodes, type SyntaxNode } from "../../task/syntax.js";
import { literalsIn } from "../derive/material.js";
import { type Pattern, readPattern } from "./patterns.js";

/** The strings, characters, numbers and regular expressions of some code, as material for inputs. */
export interface Hints {
  words: string[];
  numbers: number[];
  patterns: Pattern[];
}

export type Lines = [from: number, to: number];

const STRINGS = [
  "char_literal",
  "character_literal",
  "interpreted_string_literal",
  "raw_string_literal",
  "regex_pattern",
  "rune_literal",
  "string",
  "string_literal",
];
const NUMBER = /(?<![\w.])(0x[\da-f]+|\d[\d_]*)[ul]*((?:\s*(?:\*\*?|<<)\s*\d[\d_]*)*)/gi;
const CODE = /\.(c|cc|cpp|[cm]?js|py|java|go)$/;
const MOST_OF_EACH = 60;
const MOST_HARNESS_FILES = 4;

export const overlaps = (spans: Lines[], from: number, to: number): boolean =>
  spans.some(([first, last]) => first <= to && from <= last);

function stringIn({ type, text }: SyntaxNode): string {
  if (type === "regex_pattern") return text;
  const [, prefix = "", quotes = "", inside = ""] = /^(\w*)("""|'''|["'`])(.*)\2$/s.exec(text) ?? [];
  if (/r/i.test(prefix) || quotes === "`" || quotes.length === 3) return inside;
  // Python leaves an unknown escape as it is, and regular expressions rely on that.
  const kept = inside.replace(/\\(.)/g, (whole, next: string) => (/[dswDSW.]/.test(next) ? `\\${whole}` : whole));
  return literalsIn(quotes + kept + quotes)[0] ?? kept;
}

export function stringsOn(tree: Tree, path: string, spans: Lines[] = [[1, Infinity]]): string[] {
  const text = fileAt(tree, path)?.bytes.toString("latin1");
  if (!text || spans.length === 0) return [];
  return readNodes(path, text, STRINGS, (node) =>
    node.isNamed && overlaps(spans, node.startPosition.row + 1, node.endPosition.row + 1) ? [stringIn(node)] : [],
  );
}

/** With products and shifts worked out, as in `10 << 20`. */
export function numbersIn(code: string): number[] {
  return [...code.matchAll(NUMBER)].map(({ 1: first = "", 2: rest = "" }) => {
    let value = Number(first.replaceAll("_", ""));
    for (const [, operator, operand = ""] of rest.matchAll(/(\*\*?|<<)\s*([\d_]+)/g)) {
      const other = Number(operand.replaceAll("_", ""));
      if (operator === "**") value **= other;
      else value *= operator === "*" ? other : 2 ** other;
    }
    return value;
  });
}

export function hintsFrom(strings: string[], numbers: number[]): Hints {
  const distinct = [...new Set(strings)].filter(Boolean);
  const words = distinct.filter((each) => each.length <= 40 && !/\w \w+ \w/.test(each));
  const patterns = distinct.filter((each) => readPattern(each));
  const parts = [...words, ...patterns].flatMap((word) => word.match(/[^\w\s]|[a-z_]{3,}/gi) ?? []);
  return {
    words: [...new Set([...words, ...parts])].slice(0, 2 * MOST_OF_EACH),
    numbers: [...new Set(numbers)].filter((each) => each > 1 && each <= 2 ** 53).slice(0, MOST_OF_EACH),
    patterns: patterns.flatMap((each) => readPattern(each) ?? []).slice(0, MOST_OF_EACH),
  };
}

/** A harness has to say what counts as the flaw, so its words and patterns name other forms of it. */
export function hintsOfHarness(files: Tree): Hints {
  const paths = [...files.keys()].filter((path) => CODE.test(path)).slice(0, MOST_HARNESS_FILES);
  const strings = paths
    .flatMap((path) => stringsOn(files, path))
    .filter((each) => !/%[-.*\d]*[a-z]|\{\w*\}/.test(each));
  const numbers = paths.flatMap((path) => numbersIn(fileAt(files, path)?.bytes.toString("latin1") ?? ""));
  return hintsFrom(strings, numbers);
}

export function joined(...all: Hints[]): Hints {
  return {
    words: [...new Set(all.flatMap(({ words }) => words))],
    numbers: [...new Set(all.flatMap(({ numbers }) => numbers))],
    patterns: all.flatMap(({ patterns }) => patterns),
  };
}
