import { readFile } from "node:fs/promises";
import { zipSync } from "fflate";
import { MODIFIED } from "../base/archive.js";
import type { FileEntry } from "../base/file-entry.js";
import { some } from "../base/text.js";
import { isText, type Tree } from "../base/tree.js";
import { ToolFailure } from "./ecosystem.js";
import { filesOf } from "./identify.js";
import type { FileName, PackageIndex } from "./package-index.js";

export async function releaseFiles(index: PackageIndex, name: FileName): Promise<Tree | undefined> {
  const found = await index.find(name);
  return found && filesOf(found, await readFile((await index.open(found)).path));
}

interface Choice {
  leftOut(files: Tree): string[];
  mayBeNeeded(path: string, files: Tree): boolean;
  /** Writes a binary file as text, where the folder's build can restore it. */
  encode?(path: string, entry: FileEntry): [string, FileEntry] | undefined;
}

/** The files that a patch can carry. A binary one that the code may need is a `ToolFailure`. */
export async function textOfRelease(
  index: PackageIndex,
  name: FileName,
  { leftOut, mayBeNeeded, encode }: Choice,
): Promise<Map<string, FileEntry>> {
  const files = await releaseFiles(index, name);
  if (!files) throw new ToolFailure(`the package store lacks ${name.filename}`);
  const dropped = new Set(leftOut(files));
  const kept = [...files].flatMap(([path, entry]): [string, FileEntry][] => {
    if (entry.kind !== "file" || dropped.has(path)) return [];
    return [(!isText(entry) && mayBeNeeded(path, files) && encode?.(path, entry)) || [path, entry]];
  });
  const binary = kept.filter(([path, entry]) => !isText(entry) && mayBeNeeded(path, files)).map(([path]) => path);
  if (binary.length > 0) throw new ToolFailure(`it holds binary files, which a patch cannot carry: ${some(binary, 3)}`);
  return new Map(kept.filter(([, entry]) => isText(entry)));
}

export function zipOf(tree: Tree): Uint8Array {
  const files = [...tree].flatMap(([path, entry]) => (entry.kind === "file" ? [[path, entry.bytes] as const] : []));
  return zipSync(Object.fromEntries(files), { mtime: MODIFIED });
}
