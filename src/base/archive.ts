import { constants } from "node:fs";
import { posix } from "node:path";
import { Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";
import { createGunzip } from "node:zlib";
import tar from "tar-stream";
import xz from "xz-decompress";
import yauzl from "yauzl";
import { gibibytes } from "./text.js";
import { type Entry, file, isHistory, parentsOf, sizeMeter, TREE_LIMITS, type Tree, within } from "./tree.js";

/** One old time for every file: build tools then regenerate nothing, and a tree always packs to the same bytes. */
const MODIFIED = new Date("2000-01-01T00:00:00Z");

export async function packTree(tree: Tree): Promise<Buffer> {
  const pack = tar.pack();
  for (const [name, entry] of tree) {
    const header = { name, mtime: MODIFIED };
    if (entry.kind === "file") pack.entry({ ...header, mode: entry.executable ? 0o755 : 0o644 }, entry.bytes);
    else if (entry.kind === "link") pack.entry({ ...header, type: "symlink", linkname: entry.target });
    else pack.entry({ ...header, type: "directory", mode: 0o755 });
  }
  pack.finalize();
  return buffer(Readable.from(pack));
}

function decompressed(archive: Buffer): Readable {
  const magic = archive.toString("latin1", 0, 6);
  if (magic.startsWith("\x1f\x8b")) return createGunzip().end(archive);
  if (magic === "\xfd7zXZ\0") return Readable.from(new xz.XzReadableStream(new Blob([archive]).stream()));
  if (magic.startsWith("BZh")) {
    throw new Error("only .zip, .tar, .tar.gz and .tar.xz archives are read; unpack this one into a folder");
  }
  return Readable.from([archive]);
}

/** Padding and extended headers belong to no entry, so the entries' sizes alone do not bound a tar stream. */
async function* bounded(chunks: AsyncIterable<Uint8Array>): AsyncIterable<Uint8Array> {
  let left = TREE_LIMITS.bytes + 2048 * TREE_LIMITS.entries;
  for await (const chunk of chunks) {
    left -= chunk.length;
    if (left < 0) throw new Error(`it expands to more than ${gibibytes(TREE_LIMITS.bytes)}`);
    yield chunk;
  }
}

function safePath(name: string): string {
  if (name.startsWith("/") || name.split("/").includes("..")) throw new Error(`the entry ${name} points outside it`);
  return posix.normalize(name).replace(/\/$/, "");
}

interface Member {
  name: string;
  type?: string | null;
  mode: number;
  linkname?: string | null;
  bytes: Buffer;
}

async function* tarEntries(archive: Buffer): AsyncIterable<Member> {
  const meter = sizeMeter();
  // Automake still writes the old V7 format, which has no magic number. Each header's checksum is checked.
  const extract = tar.extract({ allowUnknownFormat: true } as Parameters<typeof tar.extract>[0]);
  const fed = pipeline(decompressed(archive), bounded, extract as unknown as NodeJS.WritableStream);
  fed.catch(() => undefined);
  for await (const item of extract) {
    meter(item.header.size ?? 0);
    yield { ...item.header, mode: item.header.mode ?? 0, bytes: await buffer(Readable.from(item)) };
  }
  await fed;
}

export async function* zipEntries(archive: Buffer): AsyncIterable<Member> {
  const meter = sizeMeter();
  const zip = await yauzl.fromBufferPromise(archive);
  for await (const entry of zip.eachEntry()) {
    // yauzl holds each entry to the size that it states.
    meter(entry.uncompressedSize);
    const [name, mode] = [entry.fileName, entry.externalFileAttributes >>> 16];
    const bytes = await buffer(await zip.openReadStreamPromise(entry));
    if ((mode & constants.S_IFMT) === constants.S_IFLNK)
      yield { name, mode, bytes, type: "symlink", linkname: bytes.toString() };
    else yield { name, mode, bytes, type: name.endsWith("/") ? "directory" : "file" };
  }
}

/** Reads a zip or a tar archive, plain, gzip or xz, into memory. Nothing is written to disk. */
export async function unpackTree(archive: Buffer): Promise<Tree> {
  const tree = new Map<string, Entry>();
  const copies = sizeMeter();
  const entries = archive.toString("latin1", 0, 4) === "PK\x03\x04" ? zipEntries : tarEntries;
  for await (const { name, type, mode, linkname, bytes } of entries(archive)) {
    const path = safePath(name);
    if (path === "." || isHistory(path) || path.split("/")[0] === "__MACOSX") continue;
    if (type === "file") tree.set(path, file(bytes, (mode & 0o100) !== 0));
    else if (type === "directory") tree.set(path, { kind: "folder" });
    else if (type === "symlink") tree.set(path, { kind: "link", target: linkname ?? "" });
    else if (type === "link") {
      const original = tree.get(safePath(linkname ?? ""));
      // Each hard link becomes a copy of its own once the tree is packed again.
      if (original?.kind === "file") copies(original.bytes.length);
      if (original) tree.set(path, original);
    }
  }
  for (const path of tree.keys()) {
    const blocker = parentsOf(path).find((parent) => (tree.get(parent)?.kind ?? "folder") !== "folder");
    if (blocker) throw new Error(`the entry ${path} lies behind ${blocker}, which is not a folder`);
  }
  return tree;
}

/** Release archives keep everything in one top folder, which is no part of the source's paths. */
export function withoutTopFolder(tree: Tree): Tree {
  const [top, ...others] = new Set([...tree.keys()].map((path) => path.split("/")[0]));
  return top && others.length === 0 && (tree.get(top)?.kind ?? "folder") === "folder" ? within(top, tree) : tree;
}
