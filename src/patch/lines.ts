import { type StructuredPatchHunk, structuredPatch } from "diff";
import { endAlike, fileAt, type Tree } from "../base/tree.js";
import type { Changes } from "./changes.js";

/** A changed file's hunks, without context. */
export function hunksOf(source: Tree, changes: Changes, path: string): StructuredPatchHunk[] {
  const before = fileAt(source, path)?.bytes.toString("latin1") ?? "";
  const after = changes.get(path)?.bytes.toString("latin1") ?? "";
  return structuredPatch("", "", before, after, "", "", { context: 0 }).hunks;
}

/** All the lines that the changes add. */
export function addedText(source: Tree, changes: Changes): string {
  const lines = [...changes.keys()].flatMap((path) => hunksOf(source, changes, path).flatMap((hunk) => hunk.lines));
  return lines.flatMap((line) => (line.startsWith("+") ? [line.slice(1)] : [])).join("\n");
}

/** Where a line of the patched source stood before; undefined if the changes wrote it. `file` may lack its folders. */
export function originalLine(source: Tree, changes: Changes, file: string, line: number): number | undefined {
  const path = [...changes.keys()].find((each) => endAlike(each, file));
  let shift = 0;
  for (const { newStart, newLines, oldLines } of path ? hunksOf(source, changes, path) : []) {
    if (line < newStart) break;
    if (line < newStart + newLines) return undefined;
    shift += oldLines - newLines;
  }
  return line + shift;
}
