import type { ByteSpan } from "../../verifier/derive/sample.js";

export type SourceLanguage = "c" | "java" | "javascript" | "go" | "python";

/** A source file, with one character for each byte. */
export interface SourceFile {
  path: string;
  language: SourceLanguage;
  text: string;
  /** As long as `text`, with comments blanked, strings filled with `_`, and preprocessor lines with `#`. */
  bare: string;
  comments: ByteSpan[];
}

const EXTENSIONS: [SourceLanguage, RegExp][] = [
  ["c", /\.(c|cc|cpp|cxx|h|hpp)$/],
  ["java", /\.java$/],
  ["javascript", /\.[cm]?js$/],
  ["go", /\.go$/],
  ["python", /\.py$/],
];

export const languageOf = (path: string): SourceLanguage | undefined =>
  EXTENSIONS.find(([, ends]) => ends.test(path))?.[0];

const QUOTED = /"(?:\\[\s\S]|[^"\\\n])*"|'(?:\\[\s\S]|[^'\\\n])*'/;
const SLASH_COMMENT = /(?<comment>\/\*[\s\S]*?\*\/|\/\/.*)/;
const LITERALS: Record<SourceLanguage, RegExp[]> = {
  c: [SLASH_COMMENT, /(?<directive>(?<=^[ \t]*)#(?:\\\r?\n|\/\*[\s\S]*?\*\/|.)*)/, QUOTED],
  java: [SLASH_COMMENT, /"""[\s\S]*?"""/, QUOTED],
  javascript: [
    SLASH_COMMENT,
    QUOTED,
    /`(?:\\[\s\S]|[^`\\])*`/,
    /\/(?<=(?:[(,=:!&|?;{}[]|\breturn)\s{0,40}\/)(?:\\.|\[(?:\\.|[^\]\\\n])*\]|[^/\\\n[])+\//,
  ],
  go: [SLASH_COMMENT, QUOTED, /`[^`]*`/],
  python: [/(?<comment>#.*)/, /"""[\s\S]*?"""|'''[\s\S]*?'''/, QUOTED],
};

export function readCode(path: string, text: string, language: SourceLanguage): SourceFile {
  const comments: ByteSpan[] = [];
  const pieces: string[] = [];
  let done = 0;
  const literals = new RegExp(LITERALS[language].map(({ source }) => source).join("|"), "gm");
  for (const { 0: found, index: from, groups } of text.matchAll(literals)) {
    if (groups?.comment) comments.push({ from, to: from + found.length });
    let filled: string;
    if (groups?.comment) filled = found.replace(/[^\r\n]/g, " ");
    else if (groups?.directive) filled = found.replace(/[^\r\n]/g, "#");
    else filled = `"${"_".repeat(found.length - 2)}"`;
    pieces.push(text.slice(done, from), filled);
    done = from + found.length;
  }
  return { path, language, text, bare: pieces.join("") + text.slice(done), comments };
}

/** The first of these characters from `from` on that no bracket opened since then encloses, or -1. */
function findOutsideBrackets(bare: string, from: number, wanted: string): number {
  let depth = 0;
  for (let at = from; at < bare.length && depth >= 0; at++) {
    const each = bare.charAt(at);
    if (depth === 0 && wanted.includes(each)) return at;
    if ("([{".includes(each)) depth++;
    if (")]}".includes(each)) depth--;
  }
  return -1;
}

export const closing = (bare: string, opening: number): number => findOutsideBrackets(bare, opening + 1, ")]}");

/** Without the blanks and comments at its ends. */
export function trimmed(bare: string, { from, to }: ByteSpan): ByteSpan {
  const inner = bare.slice(from, to);
  const start = to - inner.trimStart().length;
  return { from: start, to: Math.max(start, from + inner.trimEnd().length) };
}

/** The parts of a span between the separators that no bracket encloses. */
export function split(bare: string, span: ByteSpan, separator: RegExp): ByteSpan[] {
  const parts: ByteSpan[] = [];
  let from = span.from;
  let depth = 0;
  const marks = new RegExp(`[()[\\]{}]|${separator.source}`, "g");
  for (const { 0: mark, index } of bare.slice(span.from, span.to).matchAll(marks)) {
    if ("([{".includes(mark)) depth++;
    else if (")]}".includes(mark)) depth--;
    else if (depth === 0) {
      parts.push({ from, to: span.from + index });
      from = span.from + index + mark.length;
    }
  }
  return [...parts, { from, to: span.to }].map((part) => trimmed(bare, part));
}

export const lineStart = (text: string, at: number): number => (at > 0 ? text.lastIndexOf("\n", at - 1) + 1 : 0);
/** Just past the line's end. */
export const nextLine = (text: string, at: number): number => text.indexOf("\n", at) + 1 || text.length;
