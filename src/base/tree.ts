import { createHash } from "node:crypto";
import { lstatSync, mkdirSync, readdirSync, readFileSync, readlinkSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { sha256 } from "./hash.js";
import { gibibytes } from "./text.js";

export interface FileEntry {
  kind: "file";
  bytes: Buffer;
  executable: boolean;
}
export type Entry = FileEntry | { kind: "link"; target: string } | { kind: "folder" };

/** Files in memory, by relative path with `/`. Links are kept as links and never followed. */
export type Tree = ReadonlyMap<string, Entry>;

export const TREE_LIMITS = { bytes: 2 ** 30, entries: 200_000 };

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

export function isText(bytes: Buffer): boolean {
  return !bytes.subarray(0, 8192).includes(0);
}

export function* textFiles(tree: Tree): Iterable<[path: string, bytes: Buffer]> {
  for (const [path, entry] of tree) if (entry.kind === "file" && isText(entry.bytes)) yield [path, entry.bytes];
}

/** Whether two paths may name one file, as when a stack trace gives more or fewer of its folders. */
export function endAlike(a: string, b: string): boolean {
  return a === b || a.endsWith(`/${b}`) || b.endsWith(`/${a}`);
}

export function parentsOf(path: string): string[] {
  return [...path.matchAll(/\//g)].map((slash) => path.slice(0, slash.index));
}

export function under(folder: string, tree: Tree): Tree {
  return new Map([...tree].map(([path, entry]) => [`${folder}/${path}`, entry]));
}

export function within(folder: string, tree: Tree): Tree {
  const inside = [...tree].filter(([path]) => path.startsWith(`${folder}/`));
  return new Map(inside.map(([path, entry]) => [path.slice(folder.length + 1), entry]));
}

/** Returns a function to call before each entry is read; it throws once the tree is past its limits. */
export function sizeMeter(): (bytes: number) => void {
  let [total, entries] = [0, 0];
  return (bytes) => {
    total += bytes;
    if (total > TREE_LIMITS.bytes) throw new Error(`it holds more than ${gibibytes(TREE_LIMITS.bytes)}`);
    if (++entries > TREE_LIMITS.entries) throw new Error(`it holds more than ${TREE_LIMITS.entries} files`);
  };
}

export function readFolder(root: string): Tree {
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
      else if (status.isFile()) tree.set(path, file(readFileSync(full), (status.mode & 0o100) !== 0));
      else if (status.isDirectory()) {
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
    const header = entry.kind === "file" ? [entry.executable, entry.bytes.length] : entry;
    hash.update(JSON.stringify([path, header]));
    if (entry.kind === "file") hash.update(entry.bytes);
  }
  return hash.digest("hex");
}

/** in-toto's `dirHash`, which `find`, `sort` and `sha256sum` can check. It covers the files' paths and bytes. */
export function dirHash(tree: Tree): string {
  const files = [...tree].flatMap(([path, entry]) =>
    entry.kind === "file" ? [[Buffer.from(path), entry.bytes] as const] : [],
  );
  return sha256(
    files
      .sort(([a], [b]) => a.compare(b))
      .map(([path, bytes]) => `${sha256(bytes)}  ${path}\n`)
      .join(""),
  );
}
