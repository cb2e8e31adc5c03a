import { indentOf } from "../../task/functions.js";
import { allReplaced, type ByteSpan, slice } from "../../verifier/derive/sample.js";
import { lineStart, nextLine, type SourceFile } from "./code.js";
import type { Conditional } from "./conditionals.js";

// An edit must leave no trace: no comment about what was there, and no gap in the layout.

export interface Edit extends ByteSpan {
  text: string;
}

const isBlank = (text: string): boolean => text.trim() === "";

/** Where the lines that hold only comments begin, directly above the line at `line`. */
function commentsAbove({ text, bare, comments }: SourceFile, line: number): number {
  const start = (at: number): number => {
    const above = lineStart(text, at - 1);
    const comment = comments.find(({ from, to }) => from < at && to > above);
    const top = comment && lineStart(text, comment.from);
    return top !== undefined && isBlank(bare.slice(top, at)) ? start(top) : at;
  };
  return start(line);
}

/** Takes a statement out, with its comments and with one of the blank lines that would then meet. */
export function removal(code: SourceFile, statement: ByteSpan): Edit[] {
  const { text, bare, comments } = code;
  const first = lineStart(text, statement.from);
  const last = nextLine(text, statement.to);
  const cutsComment = comments.some(({ from, to }) => [first, last].some((edge) => from < edge && edge < to));
  const endsLine = isBlank(bare.slice(statement.to, last));
  if (cutsComment || !endsLine || !isBlank(bare.slice(first, statement.from))) {
    const from = endsLine ? first + text.slice(first, statement.from).trimEnd().length : statement.from;
    const to = statement.to + (endsLine ? 0 : indentOf(text.slice(statement.to, last)).length);
    return replacement(code, statement, { from, to, text: "" });
  }
  let from = commentsAbove(code, first);
  let to = last;
  const above = { from: lineStart(text, from - 1), to: from };
  const below = text.slice(to, nextLine(text, to));
  if (from > 0 && isBlank(slice(text, above)) && (isBlank(below) || /^\s*\}/.test(below))) from = above.from;
  else if (/[{:]\s*$/.test(slice(bare, above)) && isBlank(below)) to += below.length;
  return [{ from, to, text: "" }];
}

/** One edit within `guard`, and the removal of the comments above it and on its lines. */
export function replacement(code: SourceFile, guard: ByteSpan, edit: Edit): Edit[] {
  const { text, bare, comments } = code;
  const first = lineStart(text, guard.from);
  const last = nextLine(text, guard.to);
  const beside = comments
    .filter(({ from, to }) => from >= first && to <= last && (to <= edit.from || from >= edit.to))
    .map(({ from, to }) => {
      const start = lineStart(text, from);
      const end = nextLine(text, to);
      if (isBlank(bare.slice(start, end))) return { from: start, to: end, text: "" };
      const leading = text.slice(start, from);
      if (!isBlank(leading)) return { from: start + leading.trimEnd().length, to, text: "" };
      return { from, to: to + indentOf(text.slice(to, end)).length, text: "" };
    })
    .filter(({ from, to }) => to <= edit.from || from >= edit.to);
  return [{ from: commentsAbove(code, first), to: first, text: "" }, ...beside, edit].sort((a, b) => a.from - b.from);
}

/** Leaves the body in the place of its `if`, at that depth. */
export function unwrapping(code: SourceFile, guard: Conditional): Edit[] {
  const { text } = code;
  const indentAt = (at: number): string => indentOf(text.slice(lineStart(text, at), at));
  const outer = indentAt(guard.from);
  const inner = indentAt(guard.body.from);
  const body = slice(text, guard.body).replaceAll(`\n${inner}`, `\n${outer}`);
  return replacement(code, guard, { from: guard.from, to: guard.to, text: body });
}

export const edited = (text: string, edits: Edit[]): string => allReplaced(text, edits, (edit) => edit.text);
