import { fileAt, type Tree } from "../../base/tree.js";
import { type Changes, withChanges } from "../../patch/changes.js";
import { hunksOf } from "../../patch/lines.js";
import { readNodes, type SyntaxNode } from "../../task/syntax.js";
import { literalsIn } from "../derive/material.js";
import { type Pattern, readPattern } from "./patterns.js";
import type { Probe } from "./probes.js";

/** What a patch gives the search to aim at. */
export interface Aim {
  /** The probes on lines that it wrote. */
  written: Probe[];
  /** The functions that it changed. */
  functions: Probe[];
  /** The strings, characters, numbers and regular expressions on its old and new lines. A few words of those functions too. */
  words: string[];
  numbers: number[];
  patterns: Pattern[];
}

export const NO_AIM: Aim = { written: [], functions: [], words: [], numbers: [], patterns: [] };

type Lines = [from: number, to: number];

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
const MOST_NEARBY = 12;
const MOST_OF_EACH = 60;

const overlaps = (spans: Lines[], from: number, to: number): boolean =>
  spans.some(([first, last]) => first <= to && from <= last);

function stringIn({ type, text }: SyntaxNode): string {
  if (type === "regex_pattern") return text;
  const [, prefix = "", quotes = "", inside = ""] = /^(\w*)("""|'''|["'`])(.*)\2$/s.exec(text) ?? [];
  if (/r/i.test(prefix) || quotes === "`" || quotes.length === 3) return inside;
  // Python leaves an unknown escape as it is, and regular expressions rely on that.
  const kept = inside.replace(/\\(.)/g, (whole, next: string) => (/[dswDSW.]/.test(next) ? `\\${whole}` : whole));
  return literalsIn(quotes + kept + quotes)[0] ?? kept;
}

function stringsOn(tree: Tree, path: string, spans: Lines[]): string[] {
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

/** `probes` are those of the patched files. */
export function aimOf(source: Tree, changes: Changes, probes: Probe[]): Aim {
  const patched = withChanges(source, changes);
  const written: Probe[] = [];
  const functions: Probe[] = [];
  const strings: string[] = [];
  const nearby: string[] = [];
  const numbers: number[] = [];
  for (const path of [...changes.keys()].sort()) {
    const hunks = hunksOf(source, changes, path);
    const added = hunks.filter(({ newLines }) => newLines > 0);
    const newLines = added.map(({ newStart, newLines: size }): Lines => [newStart, newStart + size - 1]);
    const oldLines = hunks.map(({ oldStart, oldLines: size }): Lines => [oldStart, oldStart + size - 1]);
    const places = hunks.map(({ newStart, newLines: size }): Lines => [newStart, newStart + Math.max(0, size - 1)]);
    for (const probe of probes.filter((each) => each.path === path)) {
      if (probe.kind === "function") {
        if (overlaps(places, probe.from, probe.to)) functions.push(probe);
      } else if (overlaps(newLines, probe.from, probe.to)) written.push(probe);
    }
    strings.push(...stringsOn(patched, path, newLines), ...stringsOn(source, path, oldLines));
    const bodies = functions.filter((each) => each.path === path).map(({ from, to }): Lines => [from, to]);
    nearby.push(...stringsOn(patched, path, bodies).filter((each) => /^\S{1,24}$/.test(each)));
    const code = added.flatMap(({ lines }) => lines.filter((line) => line.startsWith("+"))).join("\n");
    for (const number of numbersIn(code)) numbers.push(number);
  }
  const distinct = [...new Set(strings)].filter(Boolean);
  const words = distinct.filter((each) => each.length <= 40 && !/\w \w+ \w/.test(each));
  const marks = words.filter((word) => word.length > 1).flatMap((word) => word.match(/[^\w\s]|[a-z_]{3,}/gi) ?? []);
  return {
    written,
    functions,
    words: [...new Set([...words, ...marks, ...nearby.slice(0, MOST_NEARBY)])].slice(0, 2 * MOST_OF_EACH),
    numbers: [...new Set(numbers)].filter((each) => each > 1 && each <= 2 ** 53).slice(0, MOST_OF_EACH),
    patterns: distinct.flatMap((each) => readPattern(each) ?? []).slice(0, MOST_OF_EACH),
  };
}
