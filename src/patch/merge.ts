import { posix } from "node:path";
import { diffArrays } from "diff";
import type { FileEntry } from "../base/file-entry.js";
import { endAlike, file, fileAt, type Tree, textFiles } from "../base/tree.js";
import { type Changes, withLineEndsOf } from "./changes.js";
import { languageOf } from "./versions.js";

// A three-way merge, as in a cherry-pick. It also looks past what a formatter changes, so it can misplace a line, and its
// result needs a proof.

const DIFF_MS = 10_000;
const COMMENT = { python: /^\s*(#|$)/, other: /^\s*(\/\/|$)/ };
const IMPORT = /^\s*(import |from \S+ import |"[\w./-]+"$)/;
/** A line that states a release's number or date. One that sets `min_version`, say, may be the fix. */
export const RELEASE_NUMBER =
  /^((export|const|var|let) +)*_*(version(_info)?|build|releasedate)_*\s*=\s*[("']*v?\d|^\tVersion += "\d+\.\d+\.\d/i;
const FUNCTION = /^(?:(?:export|async) )*(?:function|def|func(?: \([^)]*\))?) (\w+)/;
/** Of its lines, a new function has this share in common with older code by chance. */
const MOST_SHARED = 0.25;
const MOST_PASSED = 3;
const TOKEN = /\w+|\s+|[^\w\s]/g;

/** The base's items `from` to `to` became `added`. */
interface Edit {
  from: number;
  to: number;
  added: string[];
}

const linesOf = (entry: FileEntry): string[] => entry.bytes.toString("latin1").split(/\r?\n/);
const indentOf = (line: string): string => /^\s*/.exec(line)?.[0] ?? "";
const unformatted = (text: string): string => text.replace(/\s+|[,;]\s*$/g, "").replaceAll("'", '"');

function editsBetween(base: string[], changed: string[]): Edit[] {
  const edits: Edit[] = [];
  let at = 0;
  for (const { added, removed, value } of diffArrays(base, changed)) {
    const end = added ? at : at + value.length;
    const last = edits.at(-1);
    const inserted = added ? value : [];
    if ((added || removed) && last?.to === at) Object.assign(last, { to: end, added: [...last.added, ...inserted] });
    else if (added || removed) edits.push({ from: at, to: end, added: inserted });
    at = end;
  }
  return edits;
}

/** For each of the base's items, its place among the other's, if it has one. */
function placesIn(base: string[], other: string[]): (number | undefined)[] {
  const places: (number | undefined)[] = [];
  let at = 0;
  for (const { added, removed, count } of diffArrays(base.map(unformatted), other.map(unformatted), {
    timeout: DIFF_MS,
  }) ?? []) {
    if (!added) for (let each = 0; each < count; each++) places.push(removed ? undefined : at + each);
    if (!removed) at += count;
  }
  return places;
}

/** Where an edit goes, if what it removes is there in one piece, or what it adds has a neighbour there. */
function placed({ from, to, added }: Edit, base: string[], places: (number | undefined)[]): Edit | undefined {
  const start = places[from];
  if (to > from) {
    const isWhole = start !== undefined && base.slice(from, to).every((_, at) => places[from + at] === start + at);
    return isWhole ? { from: start, to: start + to - from, added } : undefined;
  }
  const above = base.findLastIndex((line, at) => at < from && /\S/.test(line));
  const below = base.findIndex((line, at) => at >= from && /\S/.test(line));
  const after = places[above];
  const before = places[below];
  if (after !== undefined) {
    const at = places[from - 1] === undefined ? after + 1 : (places[from - 1] ?? after) + 1;
    return { from: at, to: at, added };
  }
  return before === undefined ? undefined : { from: before, to: before, added };
}

/** An insertion that follows a few statements which came after our version goes where those would stand. */
function placedPastLater(edit: Edit, base: string[], ours: string[], places: (number | undefined)[]): Edit | undefined {
  const above = base.findLastIndex((line, at) => at < edit.from && places[at] !== undefined && /\S/.test(line));
  const below = base.findIndex((line, at) => at >= edit.from && places[at] !== undefined && /\S/.test(line));
  const after = places[above];
  if (edit.to > edit.from || after === undefined || edit.from - above - 1 > MOST_PASSED) return undefined;
  const first = edit.added.find((line) => /\S/.test(line)) ?? "";
  const isOneBlock = base
    .slice(above, edit.from)
    .every((line) => !/\S/.test(line) || indentOf(line) === indentOf(first));
  const hasOwnLines = ours.slice(after + 1, places[below]).some((line) => /\S/.test(line));
  return isOneBlock && !hasOwnLines ? { from: after + 1, to: after + 1, added: edit.added } : undefined;
}

function applied(items: string[], edits: Edit[]): string[] {
  const result = [...items];
  for (const { from, to, added } of edits.toReversed()) result.splice(from, to - from, ...added);
  return result;
}

/** Both sides changed these lines, but perhaps not the same words of them. */
function mergedByWords(edit: Edit, base: string[], ours: string[], places: (number | undefined)[]): Edit | undefined {
  const start = base.findLastIndex((_, at) => at < edit.from && places[at] !== undefined) + 1;
  const end = base.findIndex((_, at) => at >= edit.to && places[at] !== undefined);
  if (end < 0 || end - start > 40) return undefined;
  const from = (places[start - 1] ?? -1) + 1;
  const to = places[end] ?? from;
  const tokensOf = (lines: string[]): string[] => lines.join("\n").match(TOKEN) ?? [];
  const tokens = tokensOf(base.slice(start, end));
  const own = tokensOf(ours.slice(from, to));
  const fixed = tokensOf([...base.slice(start, edit.from), ...edit.added, ...base.slice(edit.to, end)]);
  const tokenPlaces = placesIn(tokens, own);
  const edits = editsBetween(tokens, fixed).map((each) => placed(each, tokens, tokenPlaces));
  if (!edits.every((each) => each !== undefined)) return undefined;
  return { from, to, added: applied(own, edits).join("").split("\n") };
}

/**
 * The function that an edit changes, if it came after our version: no file has its name, and ours has none of the lines
 * that the edit replaces and few of the others. One that was only renamed, or moved, still needs the edit.
 */
function laterFunction({ from, to }: Edit, base: string[], allCode: () => string): string | undefined {
  const start = base.findLastIndex((line, at) => at < from && /^[^\s)}]/.test(line));
  const name = FUNCTION.exec(base[start] ?? "")?.[1];
  const next = base.findIndex((line, at) => at > start && /^[^\s)]/.test(line));
  const end = next < 0 ? base.length : next;
  if (!name || to > end || allCode().includes(name)) return undefined;
  const telling = (lines: string[]): string[] => lines.map(unformatted).filter((line) => /\w{3}/.test(line));
  const known = new Set(allCode().split("\n").map(unformatted));
  const replaced = telling(base.slice(from, to));
  const body = telling(base.slice(start + 1, end));
  const isNew = body.filter((line) => known.has(line)).length <= MOST_SHARED * body.length;
  return isNew && replaced.length > 0 && !replaced.some((line) => known.has(line)) ? name : undefined;
}

function mergeLines(
  base: string[],
  fixed: string[],
  ours: string[],
  comment: RegExp,
  isNeedless: (edit: Edit, base: string[]) => boolean,
): string[] | undefined {
  const places = placesIn(base, ours);
  const edits: Edit[] = [];
  for (const edit of editsBetween(base, fixed)) {
    const lines = [...base.slice(edit.from, edit.to), ...edit.added];
    if (lines.every((line) => RELEASE_NUMBER.test(line))) continue;
    const exact = placed(edit, base, places);
    if (exact) {
      // The code may stand at another depth.
      const anchor =
        [edit.from, edit.from - 1].find((at) => places[at] !== undefined && /\S/.test(base[at] ?? "")) ?? -1;
      const theirs = indentOf(base[anchor] ?? "");
      const own = indentOf(ours[places[anchor] ?? -1] ?? "");
      edits.push({
        ...exact,
        added: edit.added.map((line) => (line.startsWith(theirs) && line ? own + line.slice(theirs.length) : line)),
      });
      continue;
    }
    if (lines.every((line) => comment.test(line)) || isNeedless(edit, base)) continue;
    const firstImport = edit.added.every((line) => IMPORT.test(line))
      ? ours.findIndex((line) => IMPORT.test(line) && !/__future__|\($/.test(line))
      : -1;
    const merged =
      placedPastLater(edit, base, ours, places) ??
      mergedByWords(edit, base, ours, places) ??
      (firstImport < 0 ? undefined : { from: firstImport, to: firstImport, added: edit.added });
    if (!merged) return undefined;
    edits.push(merged);
  }
  edits.sort((a, b) => a.from - b.from);
  return edits.some((edit, at) => edit.from < (edits[at - 1]?.to ?? 0)) ? undefined : applied(ours, edits);
}

/** The file of another version of a library that a path names. */
export function counterpartOf(path: string, tree: Tree): string | undefined {
  const named = [...tree.keys()].filter((each) => posix.basename(each) === posix.basename(path) && fileAt(tree, each));
  if (named.includes(path)) return path;
  const alike = named.filter((each) => endAlike(each, path)).sort((a, b) => b.length - a.length);
  return alike[0] ?? (named.length === 1 ? named[0] : undefined);
}

export interface Merged {
  changes: Changes;
  /** Changed files that our version does not have. */
  lacking: string[];
  /** Changed functions that came after our version. */
  later: string[];
}

/** Carries changes that were made to `base` over to `ours`. */
export function merge(base: Tree, changes: Changes, ours: Tree): Merged | undefined {
  const merged = new Map<string, FileEntry | null>();
  const lacking: string[] = [];
  const later = new Set<string>();
  const languages = new Set([...changes.keys()].map(languageOf));
  let code: string | undefined;
  const allCode = (): string => {
    code ??= [...textFiles(ours, (path) => languages.has(languageOf(path)))]
      .map(([, bytes]) => bytes.toString("latin1"))
      .join("\n");
    return code;
  };
  const isNeedless = (edit: Edit, lines: string[]): boolean => {
    const name = laterFunction(edit, lines, allCode);
    if (name) later.add(name);
    return name !== undefined;
  };
  const pairs = [...changes.keys()].map((path) => ({
    path,
    own: base.has(path) ? counterpartOf(path, ours) : undefined,
  }));
  // A repository may keep its package under src/.
  const prefix =
    pairs.map(({ path, own }) => (own && path.endsWith(own) ? path.slice(0, -own.length) : "")).find(Boolean) ?? "";
  for (const { path, own } of pairs) {
    const before = fileAt(base, path);
    const after = changes.get(path);
    const entry = own && fileAt(ours, own);
    if (!before && after) merged.set(path.startsWith(prefix) ? path.slice(prefix.length) : path, after);
    else if (!own || !entry || !before) lacking.push(path);
    else if (!after) merged.set(own, null);
    else {
      const lines = mergeLines(
        linesOf(before),
        linesOf(after),
        linesOf(entry),
        own.endsWith(".py") ? COMMENT.python : COMMENT.other,
        isNeedless,
      );
      if (!lines) return undefined;
      merged.set(own, withLineEndsOf(entry, file(Buffer.from(lines.join("\n"), "latin1"), entry.executable)));
    }
  }
  return { changes: merged, lacking, later: [...later] };
}
