import { randomUUID } from "node:crypto";
import { createReadStream } from "node:fs";
import { type FileHandle, open, readdir, rm, stat } from "node:fs/promises";
import { join, posix } from "node:path";
import yauzl from "yauzl";
import { compressionOf, decompress, isZip, tarMembers, zipMembers } from "../../base/archive-reader.js";
import { isDiskFull } from "../../base/errors.js";
import { isHistory } from "../../base/tree.js";
import { Expansion, LIMITS, PastLimit, refuseEscape } from "./limits.js";

type Chunks = AsyncIterable<Buffer>;

/**
 * A file after all decompression and unpacking. `head` is the whole of it, unless it is large: then `all` streams it.
 */
export interface Content {
  name: string;
  head: Buffer;
  all?: Chunks;
}
export type Unpacked = Content | { name: string; error: unknown };

interface UnpackContext {
  name: string;
  depth: number;
  expansion: Expansion;
  /** A folder for what must be read twice, or from its end. */
  scratch: string;
  /** Whether the content's checksum comes only after it. */
  isUnchecked?: boolean;
}

/** An entry's two headers. */
const ZIP_HEADERS = 76;

const isClutter = (path: string): boolean => isHistory(path) || /(^|\/)(__MACOSX\/|\._|\.DS_Store$)/.test(path);

async function* counted(chunks: Chunks, count: (bytes: number) => void): Chunks {
  for await (const chunk of chunks) {
    count(chunk.length);
    yield chunk;
  }
}

async function* zipContents(fd: number, context: UnpackContext, outermost: boolean): AsyncIterable<Unpacked> {
  const opening = yauzl.fromFdPromise(fd, { autoClose: false, decodeStrings: false });
  for await (const { entry, content } of zipMembers(opening)) {
    const path = entry.fileNameRaw.toString();
    refuseEscape(path);
    if (outermost) context.expansion.read(entry.compressedSize + ZIP_HEADERS);
    context.expansion.made(Math.max(entry.uncompressedSize, LIMITS.entry));
    if (/[/\\]$/.test(path) || isClutter(path)) continue;
    yield* contents(content, {
      ...context,
      name: `${context.name}/${path}`,
      depth: context.depth + 1,
      isUnchecked: true,
    });
  }
}

/** Reads from a temporary copy, which is unlinked at once so that a crash leaves nothing behind. */
async function* fromCopy(
  chunks: Chunks,
  scratch: string,
  read: (copy: FileHandle) => AsyncIterable<Unpacked>,
): AsyncIterable<Unpacked> {
  const path = join(scratch, `advisories.${randomUUID()}.partial`);
  const copy = await open(path, "wx+", 0o600);
  try {
    await rm(path);
    for await (const chunk of chunks) await copy.appendFile(chunk);
    yield* read(copy);
  } finally {
    await copy.close();
  }
}

async function* tarContents(chunks: Chunks, context: UnpackContext): AsyncIterable<Unpacked> {
  for await (const { header, content } of tarMembers(chunks)) {
    const { name, type, linkname } = header;
    refuseEscape(name);
    if (linkname)
      refuseEscape(type === "link" || linkname.startsWith("/") ? linkname : `${posix.dirname(name)}/${linkname}`);
    context.expansion.made(LIMITS.entry);
    if (type === "file" && !isClutter(name))
      yield* contents(content, { ...context, name: `${context.name}/${name}`, depth: context.depth + 1 });
  }
}

function unwrap(head: Buffer, all: Chunks, context: UnpackContext): AsyncIterable<Unpacked> | undefined {
  const checked = { ...context, isUnchecked: false };
  // A zip is read from its end.
  if (isZip(head)) return fromCopy(all, context.scratch, ({ fd }) => zipContents(fd, checked, false));
  // Nothing is stored before its checksum has been seen.
  if (context.isUnchecked && head.length > LIMITS.whole)
    return fromCopy(all, context.scratch, (copy) =>
      contents(copy.createReadStream({ start: 0, autoClose: false }), checked),
    );
  const compression = compressionOf(head);
  if (compression) {
    const expanded = counted(decompress(compression, all), (bytes) => context.expansion.made(bytes));
    return contents(expanded, { ...context, depth: context.depth + 1, isUnchecked: true });
  }
  return head.toString("latin1", 257, 262) === "ustar" && head.includes(0) ? tarContents(all, checked) : undefined;
}

async function* joined(first: Buffer[], reader: AsyncIterator<Buffer>): Chunks {
  yield* first;
  for (let next = await reader.next(); !next.done; next = await reader.next()) yield next.value;
}

async function* contents(chunks: Chunks, context: UnpackContext): AsyncIterable<Unpacked> {
  const reader = chunks[Symbol.asyncIterator]();
  try {
    if (context.depth > LIMITS.archiveDepth)
      throw new PastLimit(`it nests archives more than ${LIMITS.archiveDepth} deep`);
    const first: Buffer[] = [];
    let size = 0;
    while (size <= LIMITS.whole) {
      const next = await reader.next();
      if (next.done) break;
      first.push(next.value);
      size += next.value.length;
    }
    const head = Buffer.concat(first);
    const all = joined(first, reader);
    const inner = unwrap(head, all, context);
    if (inner) yield* inner;
    else yield { name: context.name, head, all: size > LIMITS.whole ? all : undefined };
  } catch (error) {
    if (error instanceof PastLimit || isDiskFull(error)) throw error;
    yield { name: context.name, error };
  } finally {
    await reader.return?.();
  }
}

async function* fileContents(path: string, name: string, scratch: string): AsyncIterable<Unpacked> {
  const file = await open(path);
  try {
    const status = await file.stat();
    const expansion = new Expansion(status.isFile() ? status.size : Number.POSITIVE_INFINITY);
    const context = { name, depth: 0, expansion, scratch };
    if (status.isFile() && isZip((await file.read(Buffer.alloc(4), 0, 4, 0)).buffer)) {
      yield* zipContents(file.fd, context, true);
    } else {
      const stream = createReadStream("", { fd: file, autoClose: false });
      yield* contents(
        counted(stream, (bytes) => expansion.read(bytes)),
        context,
      );
    }
  } finally {
    await file.close();
  }
}

/** Every file in a file, an archive or a folder, one at a time. What cannot be read is yielded with its error. */
export async function* unpack(path: string, name: string, scratch: string): AsyncIterable<Unpacked> {
  try {
    if (!(await stat(path)).isDirectory()) return yield* fileContents(path, name, scratch);
    const entries = await readdir(path, { withFileTypes: true });
    for (const entry of entries.sort((a, b) => (a.name < b.name ? -1 : 1))) {
      const inner = join(path, entry.name);
      const shown = join(name, entry.name);
      if (isClutter(entry.isDirectory() ? `${entry.name}/` : entry.name)) continue;
      const plain = entry.isDirectory() || entry.isFile() || (await stat(inner).catch(() => undefined))?.isFile();
      if (plain) yield* unpack(inner, shown, scratch);
      else yield { name: shown, error: "it is neither a file, a link to one, nor a folder" };
    }
  } catch (error) {
    if (isDiskFull(error)) throw error;
    yield { name, error };
  }
}
