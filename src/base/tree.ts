import { createHash } from "node:crypto";
import { lstatSync, mkdirSync, readdirSync, readFileSync, readlinkSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { DiskFile } from "./disk-file.js";
import type { FileEntry } from "./file-entry.js";
import { sha256 } from "./hash.js";
import type { Spool } from "./spool.js";
import { gibibytes } from "./text.js";
export type Entry = FileEntry | { kind: "link"; target: string } | { kind: "folder" };

/** Files in memory or on disk, by relative path with `/`. Links are kept as links and never followed. */
export type Tree = ReadonlyMap<string, Entry>;

export const TREE_LIMITS = { bytes: 2 ** 30, entries: 200_000 };

const HEAD_BYTES = 8192;
const PIECE_BYTES = 2 ** 20;

/** Version history is left out of every tree, since it may hold the fix. */
export function isHistory(path: string): boolean {
  return /(^|\/)\.(git|hg|svn)(\/|$)/i.test(path);
}

export function file(content: Buffer | string, executable = false): FileEntry {
  return { kind: "file", bytes: typeof content === "string" ? Buffer.from(content) : content, executable };
}

export function fileAt(tree: Tree, path: string): FileEntry | undefined {
  const entry = tree.get(path);
  return entry?.kind === "file" ? entry : undefined;
}

export function fileSize(entry: FileEntry): number {
  return entry instanceof DiskFile ? entry.extent.size : entry.bytes.length;
}

/** The SHA-256 of a file's content. That of a file on disk is known already. */
export function fileHash(entry: FileEntry): string {
  return entry instanceof DiskFile ? entry.extent.sha256 : sha256(entry.bytes);
}

/** Up to `length` bytes of a file, from `start`. */
export function sliceOf(entry: FileEntry, start: number, length: number): Buffer {
  return entry instanceof DiskFile ? entry.slice(start, length) : entry.bytes.subarray(start, start + length);
}

export function* piecesOf(entry: FileEntry, length = PIECE_BYTES): Iterable<Buffer> {
  if (entry instanceof DiskFile) yield* entry.pieces(length);
  else for (let start = 0; start < entry.bytes.length; start += length) yield sliceOf(entry, start, length);
}

export function isText(content: Buffer | FileEntry): boolean {
  const head = Buffer.isBuffer(content) ? content.subarray(0, HEAD_BYTES) : sliceOf(content, 0, HEAD_BYTES);
  return !head.includes(0);
}

/** Reads each text file whole, and of the others only the head. To search files of any size, use `windowsOf`. */
export function* textFiles(
  tree: Tree,
  isWanted: (path: string) => boolean = () => true,
): Iterable<[path: string, bytes: Buffer]> {
  for (const [path, entry] of tree) {
    if (entry.kind === "file" && isWanted(path) && isText(entry)) yield [path, entry.bytes];
  }
}

/** A file in overlapping parts. Every stretch of up to `overlap` bytes lies whole in one of them. */
export function* windowsOf(entry: FileEntry, overlap: number): Iterable<Buffer> {
  let carried: Buffer = Buffer.alloc(0);
  for (const piece of piecesOf(entry, Math.max(PIECE_BYTES, 4 * overlap))) {
    const window = carried.length > 0 ? Buffer.concat([carried, piece]) : piece;
    yield window;
    carried = window.subarray(Math.max(0, window.length - overlap));
  }
}

/** Whether two paths may name one file, as when a stack trace gives more or fewer of its folders. */
export function endAlike(a: string, b: string): boolean {
  return a === b || a.endsWith(`/${b}`) || b.endsWith(`/${a}`);
}

export function parentsOf(path: string): string[] {
  return [...path.matchAll(/\//g)].map((slash) => path.slice(0, slash.index));
}

export function under(folder: string, tree: Tree): Tree {
  const moved = new Map<string, Entry>();
  for (const [path, entry] of tree) moved.set(`${folder}/${path}`, entry);
  return moved;
}

export function within(folder: string, tree: Tree): Tree {
  const prefix = `${folder}/`;
  const inside = new Map<string, Entry>();
  for (const [path, entry] of tree) if (path.startsWith(prefix)) inside.set(path.slice(prefix.length), entry);
  return inside;
}

/** Returns a function to call before each entry is read; it throws once the tree is past its limits. */
export function sizeMeter(): (bytes: number) => void {
  let total = 0;
  let entries = 0;
  return (bytes) => {
    total += bytes;
    if (total > TREE_LIMITS.bytes) throw new Error(`it holds more than ${gibibytes(TREE_LIMITS.bytes)}`);
    if (++entries > TREE_LIMITS.entries) throw new Error(`it holds more than ${TREE_LIMITS.entries} files`);
  };
}

/** Reads the files into memory or, given a spool, copies them there. */
export function readFolder(root: string, spool?: Spool): Tree {
  const tree = new Map<string, Entry>();
  const meter = sizeMeter();
  const visit = (folder: string): void => {
    for (const name of readdirSync(join(root, folder)).sort()) {
      if (isHistory(name)) continue;
      const path = folder ? `${folder}/${name}` : name;
      const full = join(root, path);
      const status = lstatSync(full);
      meter(status.isFile() ? status.size : 0);
      if (status.isSymbolicLink()) tree.set(path, { kind: "link", target: readlinkSync(full) });
      else if (status.isFile()) {
        const executable = (status.mode & 0o100) !== 0;
        tree.set(path, spool ? spool.copy(full, status.size, executable) : file(readFileSync(full), executable));
      } else if (status.isDirectory()) {
        tree.set(path, { kind: "folder" });
        visit(path);
      }
    }
  };
  visit("");
  return tree;
}

export function writeFolder(root: string, tree: Tree): void {
  for (const [path, entry] of tree) {
    const full = join(root, path);
    mkdirSync(entry.kind === "folder" ? full : dirname(full), { recursive: true });
    if (entry.kind === "file") writeFileSync(full, entry.bytes, { mode: entry.executable ? 0o755 : 0o644 });
    if (entry.kind === "link") symlinkSync(entry.target, full);
  }
}

export function hashTree(tree: Tree): string {
  const hash = createHash("sha256");
  for (const [path, entry] of [...tree].sort(([a], [b]) => (a < b ? -1 : 1))) {
    const header = entry.kind === "file" ? [entry.executable, fileSize(entry)] : entry;
    hash.update(JSON.stringify([path, header]));
    if (entry.kind === "file") for (const piece of piecesOf(entry)) hash.update(piece);
  }
  return hash.digest("hex");
}

/** in-toto's `dirHash`, which `find`, `sort` and `sha256sum` can check. It covers the files' paths and bytes. */
export function dirHash(tree: Tree): string {
  const files: [path: Buffer, entry: FileEntry][] = [];
  for (const [path, entry] of tree) if (entry.kind === "file") files.push([Buffer.from(path), entry]);
  files.sort(([a], [b]) => a.compare(b));
  const hash = createHash("sha256");
  for (const [path, entry] of files) hash.update(`${fileHash(entry)}  ${path}\n`);
  return hash.digest("hex");
}
