import { constants, createReadStream } from "node:fs";
import { open } from "node:fs/promises";
import { posix } from "node:path";
import { Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";
import tar from "tar-stream";
import yauzl from "yauzl";
import { compressionOf, decompress, isZip, tarMembers, zipMembers } from "./archive-reader.js";
import type { FileEntry } from "./file-entry.js";
import type { Spool } from "./spool.js";
import { gibibytes } from "./text.js";
import {
  type Entry,
  file,
  fileSize,
  isHistory,
  parentsOf,
  piecesOf,
  sizeMeter,
  TREE_LIMITS,
  type Tree,
  within,
} from "./tree.js";

/** One old time for every file: build tools then regenerate nothing, and a tree always packs to the same bytes. */
export const MODIFIED = new Date("2000-01-01T00:00:00Z");

/** The largest tree, with room for each entry's header and padding. */
export const ARCHIVE_BYTES = TREE_LIMITS.bytes + 2048 * TREE_LIMITS.entries;

const PIECE_BYTES = 2 ** 18;
const LONGEST_LINK = 4096;

/** Waits for the pack's reader, so that only one piece of a file is in memory. */
async function packEntry(pack: tar.Pack, name: string, entry: Entry): Promise<void> {
  if (entry.kind === "file" && fileSize(entry) > PIECE_BYTES) {
    const sink = pack.entry({ name, mtime: MODIFIED, mode: modeOf(entry), size: fileSize(entry) });
    return pipeline(piecesOf(entry, PIECE_BYTES), sink as unknown as NodeJS.WritableStream);
  }
  return new Promise((resolve, reject) => {
    const done = (error?: Error | null): void => (error ? reject(error) : resolve());
    const mtime = MODIFIED;
    if (entry.kind === "file") pack.entry({ name, mtime, mode: modeOf(entry) }, entry.bytes, done).on("error", reject);
    else if (entry.kind === "link")
      pack.entry({ name, mtime, type: "symlink", linkname: entry.target }, done).on("error", reject);
    else pack.entry({ name, mtime, type: "directory", mode: 0o755 }, done).on("error", reject);
  });
}

const modeOf = (entry: FileEntry): number => (entry.executable ? 0o755 : 0o644);

/** A tree as a tar stream, made as it is read. */
export async function* packPieces(tree: Tree): AsyncIterable<Buffer> {
  const pack = tar.pack();
  const fill = async (): Promise<void> => {
    for (const [name, entry] of tree) await packEntry(pack, name, entry);
    pack.finalize();
  };
  fill().catch((error: Error) => pack.destroy(error));
  // Headers and small files are joined, since each piece costs its reader a system call or more.
  let chunks: Buffer[] = [];
  let length = 0;
  for await (const chunk of pack as unknown as AsyncIterable<Buffer>) {
    chunks.push(chunk);
    length += chunk.length;
    if (length < PIECE_BYTES) continue;
    yield Buffer.concat(chunks);
    chunks = [];
    length = 0;
  }
  yield Buffer.concat(chunks);
}

export async function packTree(tree: Tree): Promise<Buffer> {
  const pieces: Buffer[] = [];
  for await (const piece of packPieces(tree)) pieces.push(piece);
  return Buffer.concat(pieces);
}

/** The first chunk must hold the archive's magic number. */
async function* decompressed(archive: AsyncIterable<Buffer>): AsyncIterable<Buffer> {
  const chunks = archive[Symbol.asyncIterator]();
  try {
    const first = await chunks.next();
    if (first.done) return;
    const whole = async function* (): AsyncIterable<Buffer> {
      for (let next: IteratorResult<Buffer> = first; !next.done; next = await chunks.next()) yield next.value;
    };
    if (first.value.toString("latin1", 0, 3) === "BZh") {
      throw new Error("only .zip, .tar, .tar.gz and .tar.xz archives are read; unpack this one into a folder");
    }
    const compression = compressionOf(first.value);
    yield* compression ? decompress(compression, whole()) : whole();
  } finally {
    await chunks.return?.();
  }
}

/** Padding and extended headers belong to no entry, so the entries' sizes alone do not bound a tar stream. */
async function* limitSize(chunks: AsyncIterable<Buffer>): AsyncIterable<Buffer> {
  let left = ARCHIVE_BYTES;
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

interface ArchiveMember {
  name: string;
  type?: string | null;
  mode: number;
  linkname?: string | null;
  content: AsyncIterable<Uint8Array>;
}

async function* membersOfTar(archive: AsyncIterable<Buffer>): AsyncIterable<ArchiveMember> {
  const meter = sizeMeter();
  for await (const { header, content } of tarMembers(limitSize(decompressed(archive)))) {
    const { name, type, mode = 0, linkname, size = 0 } = header;
    meter(size);
    yield { name, type, mode, linkname, content };
  }
}

async function* membersOfZip(opening: Promise<yauzl.ZipFile>): AsyncIterable<ArchiveMember> {
  const meter = sizeMeter();
  for await (const { entry, content } of zipMembers(opening)) {
    meter(entry.uncompressedSize);
    const name = entry.fileName;
    const mode = entry.externalFileAttributes >>> 16;
    const isLink = (mode & constants.S_IFMT) === constants.S_IFLNK;
    if (isLink && entry.uncompressedSize > LONGEST_LINK) throw new Error(`the link ${name} is too long`);
    if (isLink) {
      const target = await buffer(content);
      yield { name, mode, type: "symlink", linkname: target.toString(), content: Readable.from([target]) };
    } else yield { name, mode, type: name.endsWith("/") ? "directory" : "file", content };
  }
}

async function joined(content: AsyncIterable<Uint8Array>): Promise<Buffer> {
  const chunks: Uint8Array[] = [];
  for await (const chunk of content) chunks.push(chunk);
  return Buffer.concat(chunks);
}

export async function* zipEntries(archive: Buffer): AsyncIterable<Omit<ArchiveMember, "content"> & { bytes: Buffer }> {
  for await (const { content, ...member } of membersOfZip(yauzl.fromBufferPromise(archive))) {
    yield { ...member, bytes: await joined(content) };
  }
}

/** Files go to the spool, or with none into memory. */
async function treeOf(members: AsyncIterable<ArchiveMember>, spool?: Spool): Promise<Tree> {
  const tree = new Map<string, Entry>();
  for await (const { name, type, mode, linkname, content } of members) {
    const path = safePath(name);
    const isLeftOut = path === "." || isHistory(path) || path.split("/")[0] === "__MACOSX";
    if (isLeftOut || type !== "file") for await (const _ of content);
    if (isLeftOut) continue;
    const executable = (mode & 0o100) !== 0;
    if (type === "file")
      tree.set(path, spool ? await spool.add(content, executable) : file(await joined(content), executable));
    else if (type === "directory") tree.set(path, { kind: "folder" });
    else if (type === "symlink") tree.set(path, { kind: "link", target: linkname ?? "" });
    else if (type === "link") {
      const original = tree.get(safePath(linkname ?? ""));
      if (original) tree.set(path, original);
    }
  }
  // Measured again, since each hard link becomes a copy of its own once the tree is packed.
  const meter = sizeMeter();
  for (const [path, entry] of tree) {
    meter(entry.kind === "file" ? fileSize(entry) : 0);
    const blocker = parentsOf(path).find((parent) => (tree.get(parent)?.kind ?? "folder") !== "folder");
    if (blocker) throw new Error(`the entry ${path} lies behind ${blocker}, which is not a folder`);
  }
  return tree;
}

/** Reads a zip or a tar archive, plain, gzip or xz, into memory. Nothing is written to disk. */
export async function unpackTree(archive: Buffer): Promise<Tree> {
  return treeOf(
    isZip(archive) ? membersOfZip(yauzl.fromBufferPromise(archive)) : membersOfTar(Readable.from([archive])),
  );
}

/** Reads a tar stream, plain, gzip or xz, into a spool. */
export function spoolTar(archive: AsyncIterable<Buffer>, spool: Spool): Promise<Tree> {
  return treeOf(membersOfTar(archive), spool);
}

/** A file's first bytes as Latin-1, which tell its format. */
export async function magicOf(path: string): Promise<string> {
  const handle = await open(path);
  const { buffer: head, bytesRead } = await handle.read(Buffer.alloc(32)).finally(() => handle.close());
  return head.toString("latin1", 0, bytesRead);
}

/** Reads the zip or tar archive at `path` into a spool. */
export async function spoolArchive(path: string, spool: Spool): Promise<Tree> {
  if (!isZip(Buffer.from(await magicOf(path), "latin1")))
    return spoolTar(createReadStream(path, { highWaterMark: PIECE_BYTES }), spool);
  const handle = await open(path);
  const opening = (): Promise<yauzl.ZipFile> => yauzl.fromFdPromise(handle.fd, { autoClose: false });
  try {
    // A zip's directory states every size, so one that is too large is refused before anything is unpacked.
    const meter = sizeMeter();
    for await (const { entry } of zipMembers(opening())) meter(entry.uncompressedSize);
    return await treeOf(membersOfZip(opening()), spool);
  } finally {
    await handle.close();
  }
}

/** Release archives keep everything in one top folder, which is no part of the source's paths. */
export function withoutTopFolder(tree: Tree): Tree {
  const [top, ...others] = new Set([...tree.keys()].map((path) => path.split("/")[0]));
  return top && others.length === 0 && (tree.get(top)?.kind ?? "folder") === "folder" ? within(top, tree) : tree;
}
