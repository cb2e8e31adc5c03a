import { isFault } from "../../base/errors.js";
import { type FileEntry, fileAt } from "../../base/tree.js";
import { grammarLiteral } from "../../model/tool-text.js";
import { applyPatch } from "../../patch/apply.js";
import { type Changes, effective } from "../../patch/changes.js";
import { parsePatch } from "../../patch/parse.js";
import type { Brief } from "../../task/task.js";
import { findLines, linesOf, replaceLines, type Span, show } from "../edit.js";
import type { Excerpt } from "./locate.js";

const MAX_SEARCH_LINES = 4;
const BLOCK = /^<{5,} ?SEARCH[^\n]*\n(.*?)^={5,}[ \t\r]*\n(.*?)^>{5,} ?REPLACE/gms;

/** Holds a reply to a short diagnosis and an edit whose SEARCH part is a run of the lines that were shown. */
export function editGrammar(excerpts: Excerpt[]): string {
  const runs = excerpts.flatMap(({ lines, from, to }) => {
    const shown = show(lines.slice(from, to)).split("\n");
    return shown.flatMap((first, at) => {
      if (!/\w/.test(first)) return [];
      const run = shown.slice(at, at + MAX_SEARCH_LINES).map((line) => grammarLiteral(`${line}\n`));
      return [run.reduceRight((rest, line) => `${line} (${rest})?`)];
    });
  });
  return [
    String.raw`root ::= "Cause: " sentence "Fix: " sentence block block?`,
    String.raw`sentence ::= [^\n]{10,400} "\n"`,
    String.raw`block ::= "<<<<<<< SEARCH\n" search "=======\n" line{1,16} ">>>>>>> REPLACE\n"`,
    `search ::= ${[...new Set(runs)].join(" | ") || "line"}`,
    'line ::= ([^\\n<=>`] [^\\n]{0,200})? "\\n"',
  ].join("\n");
}

/** Where a block applies: its only match; else the match in the best excerpt, nearest to the fault. */
function placeOf(task: Brief, excerpts: Excerpt[], search: string): { path: string; span: Span } | string {
  for (const { path, lines, from, to, faultLine = from } of excerpts) {
    const shown = findLines(lines, search).filter((span) => span.from < to && span.to > from);
    const [span] = shown.sort((a, b) => Math.abs(a.from - faultLine) - Math.abs(b.from - faultLine));
    if (span) return { path, span };
  }
  const elsewhere = [...task.source].flatMap(([path, entry]) =>
    entry.kind === "file" && task.isEditable(path) ? findLines(linesOf(entry.bytes), search).map((span) => ({ path, span })) : [],
  );
  if (elsewhere.length > 1) return "the SEARCH lines stand in several places; add lines that tell them apart";
  return elsewhere[0] ?? "the SEARCH lines are not in the original code; copy them exactly";
}

function fromBlocks(task: Brief, excerpts: Excerpt[], blocks: RegExpExecArray[]): Changes | string {
  const edits: { path: string; span: Span; replacement: string }[] = [];
  for (const [, search = "", replacement = ""] of blocks) {
    const place = placeOf(task, excerpts, search);
    if (typeof place === "string") return place;
    const overlaps = edits.some(({ path, span }) => path === place.path && span.from < place.span.to && place.span.from < span.to);
    if (!overlaps) edits.push({ ...place, replacement });
  }
  const changes = new Map<string, FileEntry>();
  for (const { path, span, replacement } of edits.sort((a, b) => b.span.from - a.span.from)) {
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

/** The changes that a reply asks for, or what is wrong with it. A model that no grammar holds may send a diff. */
export function readEdit(task: Brief, excerpts: Excerpt[], reply: string): Changes | string {
  const answer = reply.replace(/^.*<\/think>/s, "");
  const blocks = [...answer.matchAll(BLOCK)];
  if (blocks.length === 0 && !/^\+\+\+ /m.test(answer)) return "it holds no complete SEARCH and REPLACE block";
  const changes = blocks.length > 0 ? fromBlocks(task, excerpts, blocks) : fromDiff(task, answer);
  return typeof changes !== "string" && changes.size === 0 ? "the REPLACE lines are the same as the SEARCH lines" : changes;
}
