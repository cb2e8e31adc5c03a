import { isUtf8 } from "node:buffer";
import { fileAt, type Tree } from "../../base/tree.js";
import type { Changes } from "../../patch/changes.js";
import { definitionsIn, type FunctionDefinition } from "../../task/functions.js";

export interface FunctionPair {
  path: string;
  name: string;
  header: string;
  vulnerable: string;
  fixed: string;
}

const MAX_LINES = 400;
const IMPORT_OR_BLANK = /^\s*(#\s*include\b.*|import\b.*|from \S+ import\b.*)?$/;

const linesOf = (bytes: Buffer): string[] => bytes.toString().split(/\r?\n/);
const textOutside = (lines: string[], { from, to }: FunctionDefinition): string =>
  [...lines.slice(0, from), ...lines.slice(to)].filter((line) => !IMPORT_OR_BLANK.test(line)).join("\n");

/**
 * The one function that a fix changes, before and after. Where a fix changes more than that and its imports, nothing
 * says which function was vulnerable, or that the new one is safe by itself, so there is no pair.
 */
export function functionPair(source: Tree, changes: Changes): FunctionPair | undefined {
  const [first, ...others] = changes;
  const [path, entry] = first ?? ["", null];
  const old = fileAt(source, path);
  if (others.length > 0 || !old || !entry || !isUtf8(old.bytes) || !isUtf8(entry.bytes)) return undefined;
  const before = linesOf(old.bytes);
  const after = linesOf(entry.bytes);
  const later = definitionsIn(path, after);
  const innermostFirst = definitionsIn(path, before).sort((a, b) => a.to - a.from - (b.to - b.from));
  const textOf = (lines: string[], span: FunctionDefinition): string => lines.slice(span.from, span.to).join("\n");
  for (const span of innermostFirst.filter(({ from, to }) => to - from <= MAX_LINES)) {
    const vulnerable = textOf(before, span);
    const changed = later.filter((each) => each.name === span.name && textOf(after, each) !== vulnerable);
    const counterpart = changed.find((each) => textOutside(after, each) === textOutside(before, span));
    if (!counterpart) continue;
    const header = /^.*?(\{|:(?=\s*$))/ms.exec(vulnerable)?.[0] ?? before[span.from] ?? "";
    return { path, name: span.name, header, vulnerable, fixed: textOf(after, counterpart) };
  }
  return undefined;
}
