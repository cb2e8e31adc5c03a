import type { Random } from "./random.js";

// The search holds an input as a string of one character for each byte, so that text and binary share its code.

export const bytesOf = (data: string): Buffer => Buffer.from(data, "latin1");
export const dataOf = (bytes: Buffer): string => bytes.toString("latin1");

export interface ByteSpan {
  from: number;
  to: number;
}

export interface InputToken extends ByteSpan {
  text: string;
  kind: "word" | "number" | "mark" | "byte";
}

/** A unit that repeats, such as the brackets of deep nesting or the filling of an overlong field. */
export interface Repetition extends ByteSpan {
  unit: string;
  times: number;
}

const TOKEN = /(?<mark>%[0-9A-Fa-f]{2}|\\u[0-9A-Fa-f]{4}|\\["\\nrt])|(?<word>[A-Za-z_]\w*)|(?<number>\d+)|./gs;
const OPENING: Record<string, string> = { ")": "(", "]": "[", "}": "{", ">": "<" };
/** Structure is looked for in this much of an input. */
const MAX_PARSED = 2 ** 16;

export function isTextual(data: string): boolean {
  const head = data.slice(0, 4096);
  const others = [...head.replace(/[ -~\t\r\n]/g, "")];
  return others.every((each) => each > "~") && others.length <= head.length / 4;
}

export function isJson(data: string): boolean {
  try {
    return (
      data.length < MAX_PARSED &&
      /^\s*[[{]/.test(data) &&
      /[\]}]\s*$/.test(data.slice(-20)) &&
      typeof JSON.parse(data) === "object"
    );
  } catch {
    return false;
  }
}

function tokenKind(groups: RegExpMatchArray["groups"]): InputToken["kind"] {
  if (groups?.word) return "word";
  return groups?.number ? "number" : "mark";
}

export function tokensOf(data: string): InputToken[] {
  const head = data.slice(0, MAX_PARSED);
  if (!isTextual(data)) return [...head].map((text, from) => ({ text, from, to: from + 1, kind: "byte" }));
  return [...head.matchAll(TOKEN)].map(({ 0: text, index: from, groups }) => ({
    text,
    from,
    to: from + text.length,
    kind: tokenKind(groups),
  }));
}

/** A token at random, and as many after it as `more` says. */
export function phraseOf(data: string, random: Random, more: () => number): ByteSpan {
  const tokens = tokensOf(data);
  const first = random.below(tokens.length);
  const last = Math.min(tokens.length - 1, first + more());
  return { from: tokens[first]?.from ?? 0, to: tokens[last]?.to ?? 0 };
}

/** Whatever stands between matching brackets, with the brackets. */
export function groupsOf(data: string): ByteSpan[] {
  const open: number[] = [];
  const groups: ByteSpan[] = [];
  for (const { 0: bracket, index } of data.slice(0, MAX_PARSED).matchAll(/[()[\]{}<>]/g)) {
    if (!(bracket in OPENING)) open.push(index);
    else if (data[open.at(-1) ?? -1] === OPENING[bracket]) groups.push({ from: open.pop() ?? 0, to: index + 1 });
  }
  return groups;
}

/** Lines and other fields, each with the separator that ends it. */
export function fieldsOf(data: string, separator: string): ByteSpan[] {
  const fields: ByteSpan[] = [];
  for (let from = 0; from < Math.min(data.length, MAX_PARSED); ) {
    const to = data.indexOf(separator, from) + 1 || data.length;
    fields.push({ from, to });
    from = to;
  }
  return fields;
}

export function runsOf(data: string, most = 8): Repetition[] {
  const runs: Repetition[] = [];
  const start = /(.{1,48}?)\1{7}/gs;
  const head = data.slice(0, 8 * MAX_PARSED);
  for (let found = start.exec(head); found && runs.length < most; found = start.exec(head)) {
    const from = found.index;
    const unit = found[1] ?? "";
    let to = from;
    while (data.startsWith(unit, to)) to += unit.length;
    runs.push({ from, to, unit, times: (to - from) / unit.length });
    start.lastIndex = to;
  }
  return runs;
}

export const point = (at: number): ByteSpan => ({ from: at, to: at });
export const slice = (data: string, { from, to }: ByteSpan): string => data.slice(from, to);

export function replaced(data: string, { from, to }: ByteSpan, text: string): string {
  return data.slice(0, from) + text + data.slice(to);
}

/** The spans must be in order, and apart. */
export function allReplaced<T extends ByteSpan>(
  data: string,
  spans: T[],
  text: (span: T, at: number) => string,
): string {
  const pieces = spans.map((span, at) => data.slice(spans[at - 1]?.to ?? 0, span.from) + text(span, at));
  return pieces.join("") + data.slice(spans.at(-1)?.to ?? 0);
}

/** `text` as it must be written at an offset: inside a JSON string, with escapes. */
export function writtenAt(data: string, offset: number, text: string): string {
  const inString = isJson(data) && data.slice(0, offset).replace(/\\./g, "").split('"').length % 2 === 0;
  return inString ? JSON.stringify(text).slice(1, -1) : text;
}

/** Other letters and digits in the same shape, which no program gives a meaning to. */
export function neutral(text: string): string {
  const moved = (first: string, size: number, step: number) => (each: string) =>
    String.fromCharCode(first.charCodeAt(0) + ((each.charCodeAt(0) - first.charCodeAt(0) + step) % size));
  return text
    .replace(/[a-z]/g, moved("a", 26, 2))
    .replace(/[A-Z]/g, moved("A", 26, 2))
    .replace(/[1-9]/g, moved("1", 9, 1));
}
