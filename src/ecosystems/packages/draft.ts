import { isUtf8 } from "node:buffer";
import { Fault, messageOf } from "../../base/errors.js";
import { toUtf8, UTF8_BOM } from "../../base/text.js";
import { file, fileAt, parentsOf, type Tree } from "../../base/tree.js";
import type { Draft } from "./outcome.js";

/** Latin-1 keeps every byte of a file that is not UTF-8. */
const encodingOf = (bytes: Buffer): BufferEncoding => (isUtf8(bytes) ? "utf8" : "latin1");

export function textAt(tree: Tree, path: string): string | undefined {
  const entry = fileAt(tree, path);
  const plain = entry && toUtf8(entry.bytes);
  return plain?.toString(encodingOf(plain));
}

export function parsedAt<T>(tree: Tree, path: string, parse: (text: string) => T): T {
  try {
    return parse(textAt(tree, path) ?? "");
  } catch (error) {
    const problem = messageOf(error).split("\n")[0];
    throw new Fault("input_malformed", `${path} cannot be read: ${problem}. Have its own tool write it again.`);
  }
}

export const lineEndOf = (text: string): string => (text.includes("\r\n") ? "\r\n" : "\n");

/** Changes a file's text. Its mode, byte-order mark and encoding stay. */
export function rewrite(draft: Draft, path: string, edit: (text: string) => string): void {
  const { bytes, executable } = fileAt(draft, path) ?? file("");
  const plain = toUtf8(bytes);
  const marked = bytes.subarray(0, 3).equals(UTF8_BOM);
  if (plain === bytes || marked) {
    const encoding = encodingOf(plain);
    const edited = Buffer.from(edit(plain.toString(encoding)), encoding);
    draft.set(path, file(marked ? Buffer.concat([UTF8_BOM, edited]) : edited, executable));
    return;
  }
  // UTF-16, as from `pip freeze >` in PowerShell.
  const wide = Buffer.from(((bytes[0] ?? 0) >= 0xfe ? "\ufeff" : "") + edit(plain.toString()), "utf16le");
  draft.set(path, file(bytes[0] === 0xfe || bytes[0] === 0 ? wide.swap16() : wide, executable));
}

export interface Span {
  start: number;
  end: number;
}

export type Edit = Span & { text: string };

export function spliced(text: string, edits: readonly Edit[]): string {
  const sorted = edits.toSorted((a, b) => a.start - b.start);
  const parts = sorted.map((edit, at) => text.slice(sorted[at - 1]?.end ?? 0, edit.start) + edit.text);
  return parts.join("") + text.slice(sorted.at(-1)?.end ?? 0);
}

/** Whether a path that untrusted text gave stays below the folder it is joined to. */
export function staysInside(path: string): boolean {
  return !/[\\\p{Cc}]/u.test(path) && path.split("/").every((part) => !/^(\.{0,2}|\.git)$/i.test(part));
}

/** A link or a file that stands where a folder is needed gives way, so that nothing is written through a link. */
export function makeParents(draft: Draft, path: string): void {
  for (const parent of parentsOf(path)) if (draft.get(parent)?.kind !== "folder") draft.set(parent, { kind: "folder" });
}

/** Copies a release's files into a folder. Its links are left out, as npm, pip and Go leave them out. */
export function lay(draft: Draft, folder: string, files: Tree): void {
  for (const [name, entry] of files) {
    const path = `${folder}/${name}`;
    if (entry.kind !== "file" || !staysInside(path)) continue;
    makeParents(draft, path);
    draft.set(path, entry);
  }
}

export function removeWhere(draft: Draft, doomed: (path: string) => boolean): void {
  for (const path of draft.keys()) if (doomed(path)) draft.delete(path);
}
