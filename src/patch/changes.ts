import { structuredPatch } from "diff";
import { DiskFile } from "../base/disk-file.js";
import type { FileEntry } from "../base/file-entry.js";
import { type Entry, file, fileAt, fileHash, fileSize, isText, type Tree } from "../base/tree.js";
import { quoteName } from "./names.js";

/** The result of a patch: each path's new content, or null where the file is deleted. */
export type Changes = ReadonlyMap<string, FileEntry | null>;

export function sameFile(a: FileEntry | null | undefined, b: FileEntry | null | undefined): boolean {
  if (!a || !b) return !a && !b;
  if (a === b) return true;
  if (a.executable !== b.executable || fileSize(a) !== fileSize(b)) return false;
  return a instanceof DiskFile || b instanceof DiskFile ? fileHash(a) === fileHash(b) : a.bytes.equals(b.bytes);
}

export function equalChanges(a: Changes | undefined, b: Changes | undefined): boolean {
  return (
    !!a && !!b && a.size === b.size && [...a].every(([path, entry]) => b.has(path) && sameFile(entry, b.get(path)))
  );
}

/** What turns the files of one tree into those of another. */
export function changesBetween(before: Tree, after: Tree): Changes {
  const changes = new Map<string, FileEntry | null>();
  for (const tree of [before, after]) {
    for (const path of tree.keys()) {
      if (tree === after && before.has(path)) continue;
      const entry = fileAt(after, path) ?? null;
      if (!sameFile(fileAt(before, path), entry)) changes.set(path, entry);
    }
  }
  return changes;
}

/** Leaves out the entries that change nothing. */
export function effective(source: Tree, changes: Changes): Changes {
  return new Map([...changes].filter(([path, entry]) => !sameFile(fileAt(source, path), entry)));
}

export function withChanges(source: Tree, changes: Changes): Tree {
  const tree = new Map<string, Entry>(source);
  for (const [path, entry] of changes) {
    if (entry) tree.set(path, entry);
    else tree.delete(path);
  }
  return tree;
}

const modeOf = (entry: FileEntry): string => (entry.executable ? "100755" : "100644");

function fileDiff(path: string, before: FileEntry | undefined, after: FileEntry | null): Buffer {
  const a = quoteName(`a/${path}`);
  const b = quoteName(`b/${path}`);
  const header = [`diff --git ${a} ${b}`];
  if (!before && after) header.push(`new file mode ${modeOf(after)}`);
  else if (before && !after) header.push(`deleted file mode ${modeOf(before)}`);
  else if (before && after && before.executable !== after.executable) {
    header.push(`old mode ${modeOf(before)}`, `new mode ${modeOf(after)}`);
  }
  const oldText = before?.bytes.toString("latin1") ?? "";
  const newText = after?.bytes.toString("latin1") ?? "";
  const { hunks } = structuredPatch("", "", oldText, newText, "", "", { context: 3 });
  // The tab tells `patch` where a name with spaces ends.
  const end = path.includes(" ") ? "\t" : "";
  if (hunks.length > 0) header.push(`--- ${before ? a + end : "/dev/null"}`, `+++ ${after ? b + end : "/dev/null"}`);
  const range = (start: number, length: number): string => `${length === 0 ? start - 1 : start},${length}`;
  const body = hunks.flatMap((hunk) => [
    `@@ -${range(hunk.oldStart, hunk.oldLines)} +${range(hunk.newStart, hunk.newLines)} @@`,
    ...hunk.lines,
  ]);
  return Buffer.concat([
    Buffer.from(`${header.join("\n")}\n`),
    Buffer.from(body.map((line) => `${line}\n`).join(""), "latin1"),
  ]);
}

/** A diff that `git apply` and `patch -p1` read. */
export function writeDiff(source: Tree, changes: Changes): Buffer {
  const sorted = [...effective(source, changes)].sort(([a], [b]) => (a < b ? -1 : 1));
  return Buffer.concat(sorted.map(([path, entry]) => fileDiff(path, fileAt(source, path), entry)));
}

/** A tool or a release has its own line ends, and a patch that changed a file's would change every line. */
export function withLineEndsOf(before: FileEntry | undefined, after: FileEntry): FileEntry {
  if (!before || !isText(before) || !isText(after)) return after;
  const [lineEnd, ...others] = new Set(before.bytes.toString("latin1").match(/\r?\n/g));
  if (!lineEnd || others.length > 0) return after;
  return file(Buffer.from(after.bytes.toString("latin1").replace(/\r?\n/g, lineEnd), "latin1"), after.executable);
}
