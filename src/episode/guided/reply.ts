import { isFault } from "../../base/errors.js";
import type { FileEntry } from "../../base/file-entry.js";
import { fileAt } from "../../base/tree.js";

import { applyPatch } from "../../patch/apply.js";
import { type Changes, effective } from "../../patch/changes.js";
import { parsePatch } from "../../patch/parse.js";
import type { LineSpan } from "../../task/functions.js";
import type { Brief } from "../../task/task.js";
import { findLines, linesOf, replaceLines } from "../edit.js";
import type { Excerpt } from "./excerpts.js";

/** Our own two forms, and the SEARCH and REPLACE blocks that many models write unasked. */
const BLOCK = new RegExp(
  [
    String.raw`^(?:(Before this line)|Replace):\s*~[^\n]*\n(.*?)^~\s*(?:insert|with):\s*~[^\n]*\n(.*?)^~`.replaceAll(
      "~",
      "```",
    ),
    String.raw`^<{5,} ?SEARCH[^\n]*\n(.*?)^={5,}[ \t\r]*\n(.*?)^>{5,} ?REPLACE`,
  ].join("|"),
  "gims",
);

/** Where a block applies: its only match; else the match in the best excerpt, nearest to the fault. */
function placeOf(task: Brief, excerpts: Excerpt[], search: string): { path: string; span: LineSpan } | string {
  for (const { path, lines, from, to, faultLine = from } of excerpts) {
    const shown = findLines(lines, search).filter((span) => span.from < to && span.to > from);
    const [span] = shown.sort((a, b) => Math.abs(a.from - faultLine) - Math.abs(b.from - faultLine));
    if (span) return { path, span };
  }
  const elsewhere = [...task.source].flatMap(([path, entry]) =>
    entry.kind === "file" && task.isEditable(path)
      ? findLines(linesOf(entry.bytes), search).map((span) => ({ path, span }))
      : [],
  );
  if (elsewhere.length > 1) return "the quoted lines stand in several places; add lines that tell them apart";
  return elsewhere[0] ?? "the quoted lines are not in the original code; copy them exactly";
}

/** Whether an insertion ends with its anchor, or with a new version of the anchor's `if` or loop: it replaces it then. */
function restates(anchor: string, inserted: string): boolean {
  const old = anchor.trim();
  const last = inserted.trim().split("\n").at(-1)?.trim() ?? "";
  const opener = (line: string): string | undefined => /^(if|for|while)\b.*[):{]$/.exec(line)?.[1];
  return last === old || (opener(last) !== undefined && opener(last) === opener(old));
}

function fromBlocks(task: Brief, excerpts: Excerpt[], blocks: RegExpExecArray[]): Changes | string {
  const edits: { path: string; span: LineSpan; replacement: string }[] = [];
  for (const [, inserts, ...parts] of blocks) {
    const [search = "", replacement = ""] = parts.filter((part) => part !== undefined);
    const place = placeOf(task, excerpts, search);
    if (typeof place === "string") return place;
    if (inserts && !restates(search, replacement)) place.span.to = place.span.from;
    // Small models give one edit twice, in both forms. Only the first edit at a place is kept.
    const overlaps = edits.some(
      ({ path, span, replacement: earlier }) =>
        path === place.path &&
        ((span.from < place.span.to && place.span.from < span.to) ||
          (span.from === place.span.from && earlier.includes(replacement.trim()))),
    );
    if (!overlaps) edits.push({ ...place, replacement });
  }
  const changes = new Map<string, FileEntry>();
  for (const { path, span, replacement } of edits.sort((a, b) => b.span.from - a.span.from || b.span.to - a.span.to)) {
    const entry = changes.get(path) ?? fileAt(task.source, path);
    if (entry) changes.set(path, replaceLines(entry, span, replacement));
  }
  return effective(task.source, changes);
}

function fromDiff(task: Brief, reply: string): Changes | string {
  try {
    const applied = applyPatch(task.source, parsePatch(Buffer.from(reply), "reply"), task);
    return "refusal" in applied ? applied.refusal : applied.changes;
  } catch (error) {
    if (isFault(error, "patch_malformed")) return error.message;
    throw error;
  }
}

/**
 * The changes that a reply asks for, or what is wrong with it. A model that is not constrained by a grammar may send a
 * diff.
 */
export function readEdit(task: Brief, excerpts: Excerpt[], reply: string): Changes | string {
  const answer = reply.replace(/^.*<\/think>/s, "");
  const blocks = [...answer.matchAll(BLOCK)];
  if (blocks.length === 0 && !/^\+\+\+ /m.test(answer))
    return "it holds no complete edit in the form that was asked for";
  const changes = blocks.length > 0 ? fromBlocks(task, excerpts, blocks) : fromDiff(task, answer);
  return typeof changes !== "string" && changes.size === 0 ? "the new lines are the same as the old ones" : changes;
}
