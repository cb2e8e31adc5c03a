import { randomUUID } from "node:crypto";
import { createReadStream } from "node:fs";
import { open, readdir, rm, stat } from "node:fs/promises";
import { join, posix } from "node:path";
import { pipeline, Readable } from "node:stream";
import { createGunzip } from "node:zlib";
import tar from "tar-stream";
import xz from "xz-decompress";
import { isDiskFull } from "../../base/errors.js";
import { isHistory } from "../../base/tree.js";
import { Expansion, LIMITS, PastLimit, refuseEscape } from "./limits.js";
import { isZip, zipEntries } from "./zip.js";

type Chunks = AsyncIterable<Buffer>;

/** A file with all its wrappings off. `head` is the whole of it, unless it is large: then `all` streams it. */
export interface Content {
  name: string;
  head: Buffer;
  all?: Chunks;
}
export type Unpacked = Content | { name: string; error: unknown };

interface Place {
  name: string;
  depth: number;
  expansion: Expansion;
  /** A folder for the copy of a zip that lies within another archive. */
  scratch: string;
}

const isClutter = (path: string): boolean => isHistory(path) || /(^|\/)(__MACOSX\/|\._|\.DS_Store$)/.test(path);

async function* counted(chunks: Chunks, count: (bytes: number) => void): Chunks {
  for await (const chunk of chunks) {
    count(chunk.length);
    yield chunk;
  }
}

async function* zipContents(fd: number, place: Place, outermost: boolean): AsyncIterable<Unpacked> {
  for await (const { path, packed, size, chunks } of zipEntries(fd)) {
    refuseEscape(path);
    if (outermost) place.expansion.read(packed);
    place.expansion.made(Math.max(size, LIMITS.entry));
    if (/[/\\]$/.test(path) || isClutter(path)) continue;
    yield* contents(chunks, { ...place, name: `${place.name}/${path}`, depth: place.depth + 1 });
  }
}

/** A zip is read from its end, so it needs a file. This one has no name, and goes with the process. */
async function* innerZipContents(chunks: Chunks, place: Place): AsyncIterable<Unpacked> {
  const path = join(place.scratch, `advisories.${randomUUID()}.partial`);
  const copy = await open(path, "wx+", 0o600);
  try {
    await rm(path);
    for await (const chunk of chunks) await copy.appendFile(chunk);
    yield* zipContents(copy.fd, place, false);
  } finally {
    await copy.close();
  }
}

async function* tarContents(chunks: Chunks, place: Place): AsyncIterable<Unpacked> {
  const extract = tar.extract();
  pipeline(chunks, extract as unknown as NodeJS.WritableStream, () => undefined);
  for await (const entry of extract) {
    const { name, type, linkname } = entry.header;
    refuseEscape(name);
    if (linkname)
      refuseEscape(type === "link" || linkname.startsWith("/") ? linkname : `${posix.dirname(name)}/${linkname}`);
    place.expansion.made(LIMITS.entry);
    // Leaving an entry's own iterator early would destroy the whole archive's stream.
    const reader = (entry as Chunks)[Symbol.asyncIterator]();
    const inner = { [Symbol.asyncIterator]: () => ({ next: () => reader.next() }) };
    if (type === "file" && !isClutter(name)) {
      yield* contents(inner, { ...place, name: `${place.name}/${name}`, depth: place.depth + 1 });
    }
    while (!(await reader.next()).done);
  }
}

function unwrap(head: Buffer, all: Chunks, place: Place): AsyncIterable<Unpacked> | undefined {
  const expanded = (chunks: Chunks): AsyncIterable<Unpacked> =>
    contents(
      counted(chunks, (bytes) => place.expansion.made(bytes)),
      { ...place, depth: place.depth + 1 },
    );
  const magic = head.toString("latin1", 0, 6);
  if (isZip(head)) return innerZipContents(all, place);
  if (magic.startsWith("\x1f\x8b"))
    return expanded(pipeline(all, createGunzip({ chunkSize: 1 << 16 }), () => undefined));
  if (magic === "\xfd7zXZ\0") {
    const source = Readable.toWeb(Readable.from(all)) as ReadableStream<Uint8Array>;
    // The decoder hands out views of memory that it goes on to reuse.
    return expanded(Readable.from(new xz.XzReadableStream(source)).map((chunk: Uint8Array) => Buffer.from(chunk)));
  }
  return head.toString("latin1", 257, 262) === "ustar" && head.includes(0) ? tarContents(all, place) : undefined;
}

async function* joined(first: Buffer[], reader: AsyncIterator<Buffer>): Chunks {
  yield* first;
  for (let next = await reader.next(); !next.done; next = await reader.next()) yield next.value;
}

async function* contents(chunks: Chunks, place: Place): AsyncIterable<Unpacked> {
  const reader = chunks[Symbol.asyncIterator]();
  try {
    if (place.depth > LIMITS.archiveDepth)
      throw new PastLimit(`it nests archives more than ${LIMITS.archiveDepth} deep`);
    const first: Buffer[] = [];
    let size = 0;
    while (size <= LIMITS.whole) {
      const next = await reader.next();
      if (next.done) break;
      first.push(next.value);
      size += next.value.length;
    }
    const [head, all] = [Buffer.concat(first), joined(first, reader)];
    const inner = unwrap(head, all, place);
    if (inner) yield* inner;
    else yield { name: place.name, head, all: size > LIMITS.whole ? all : undefined };
  } catch (error) {
    if (error instanceof PastLimit || isDiskFull(error)) throw error;
    yield { name: place.name, error };
  } finally {
    await reader.return?.();
  }
}

async function* fileContents(path: string, name: string, scratch: string): AsyncIterable<Unpacked> {
  const file = await open(path);
  try {
    const status = await file.stat();
    const expansion = new Expansion(status.isFile() ? status.size : Number.POSITIVE_INFINITY);
    const place = { name, depth: 0, expansion, scratch };
    if (status.isFile() && isZip((await file.read(Buffer.alloc(4), 0, 4, 0)).buffer)) {
      yield* zipContents(file.fd, place, true);
    } else {
      const stream = createReadStream("", { fd: file, autoClose: false });
      yield* contents(
        counted(stream, (bytes) => expansion.read(bytes)),
        place,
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
      const [inner, shown] = [join(path, entry.name), join(name, entry.name)];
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
