export interface LineSpan {
  /** Line numbers from 0; `to` is the line after the last. */
  from: number;
  to: number;
}

export const indentOf = (line: string): string => /^[ \t]*/.exec(line)?.[0] ?? "";

export interface FunctionDefinition extends LineSpan {
  name: string;
}

const NOT_A_NAME = /^(if|for|while|switch|catch|return|else|do|with|sizeof|function|func|defined|synchronized|try)$/;
const HEADERS = [
  /^\s*(?:async\s+)?def\s+(\w+)/,
  /^func\s+(?:\([^)]*\)\s*)?(\w+)/,
  /\bfunction\s*\*?\s*([\w$]+)\s*\(/,
  /([\w$]+)\s*[=:]\s*(?:async\s+)?(?:function\b|\([^()]*\)\s*=>)/,
  // C, C++, Java and methods: the name before the last opening bracket of a line that is not a statement.
  /^[\w\s*&:<>[\],()]*?(\w+)\s*\((?:[^();]|\(\*\w+\)\([^();]*\))*(?:\)[\w\s,]*\{?)?\s*$/,
];
const MAX_HEADER_LINES = 6;

function endOf(lines: string[], from: number): number | undefined {
  const depth = indentOf(lines[from] ?? "").length;
  const python = /^\s*(async\s+)?def\s/.test(lines[from] ?? "");
  const header = lines.slice(from, from + MAX_HEADER_LINES);
  const opening = header.findIndex((line) => (python ? /:\s*(#.*)?$/ : /[{;]/).test(line));
  if (opening < 0 || !(python || /\{\s*(\/[/*].*)?$/.test(header[opening] ?? ""))) return undefined;
  let last = from + opening;
  for (let at = last + 1; at < lines.length; at++) {
    const line = lines[at] ?? "";
    const outer = indentOf(line).length <= depth;
    if (python && outer && line.trim() && !line.trim().startsWith("#")) break;
    if (!python && outer && line.trim().startsWith("}")) return at + 1;
    if (line.trim()) last = at;
  }
  return python ? last + 1 : undefined;
}

/** Finds functions by their layout, which needs no parser for each language and no build. Nested ones are listed too. */
export function definitionsIn(lines: string[]): FunctionDefinition[] {
  return lines.flatMap((line, from) => {
    if (line.length > 300 || /^\s*(\/?\*|\/\/|#|(else|return|if|for|while|switch)\b)/.test(line)) return [];
    const name = HEADERS.map((header) => header.exec(line)?.[1]).find((word) => word && !NOT_A_NAME.test(word));
    const to = name ? endOf(lines, from) : undefined;
    return name && to ? [{ name, from, to }] : [];
  });
}
