import { pipeline, Readable } from "node:stream";
import { ReadableStream } from "node:stream/web";
import { crc32, createGunzip, inflateRawSync } from "node:zlib";
import tar from "tar-stream";
import xz from "xz-decompress";
import type yauzl from "yauzl";
import { messageOf, systemCode } from "./errors.js";

// Reads gzip, xz, tar and zip for sources, packages and feeds alike, and checks all that each format lets be checked.

type Chunks = AsyncIterable<Buffer>;

const PIECE_BYTES = 2 ** 18;
const TAR_BLOCK = 512;
const STORED = 0;
const XZ_SHA256 = 10;
const DIRECTORY_RECORD = "PK\x01\x02";
/** For a smaller entry, setting up streams costs several times what inflating does. */
const SMALL_ENTRY = 2 ** 20;

export class DamagedArchive extends Error {
  constructor(cause: string) {
    super(`it is damaged or cut short (${cause}); copy it again from where it came`);
  }
}

/** Tells a decoder's own errors from the failures of its input, which pass through it unchanged. */
class WatchedInput {
  #failure: unknown;

  async *read(chunks: Chunks): Chunks {
    try {
      for await (const chunk of chunks) yield chunk;
    } catch (error) {
      this.#failure = error;
      throw error;
    }
  }

  blame(cause: string): unknown {
    return this.#failure ?? new DamagedArchive(cause);
  }
}

export const isZip = (head: Buffer): boolean => ["PK\x03\x04", "PK\x05\x06"].includes(head.toString("latin1", 0, 4));

export function compressionOf(head: Buffer): "gzip" | "xz" | undefined {
  const magic = head.toString("latin1", 0, 6);
  if (magic.startsWith("\x1f\x8b")) return "gzip";
  if (magic !== "\xfd7zXZ\0") return undefined;
  if (head[7] === XZ_SHA256) throw new Error("it is xz with a SHA-256 check, which is not read; unpack it first");
  return "xz";
}

/** The checksum comes last, so nothing that this yields can be trusted until it has ended. */
export async function* decompress(compression: "gzip" | "xz", chunks: Chunks): Chunks {
  const input = new WatchedInput();
  try {
    if (compression === "gzip") {
      yield* pipeline(input.read(chunks), createGunzip({ chunkSize: PIECE_BYTES }), () => undefined);
    } else {
      // The decoder hands out views of memory that it goes on to reuse.
      for await (const view of new xz.XzReadableStream(ReadableStream.from(input.read(chunks))))
        yield Buffer.from(view);
    }
  } catch (error) {
    const isCut = systemCode(error) === "Z_BUF_ERROR";
    throw input.blame(isCut ? "its gzip data ends early" : `its ${compression} data fails its checks`);
  }
}

export interface TarMember {
  header: tar.Header;
  /** What is left unread of it is skipped. */
  content: Chunks;
}

export async function* tarMembers(chunks: Chunks): AsyncIterable<TarMember> {
  let length = 0;
  let lastBlock: Buffer = Buffer.alloc(0);
  async function* measured(): Chunks {
    for await (const chunk of chunks) {
      length += chunk.length;
      lastBlock = (chunk.length >= TAR_BLOCK ? chunk : Buffer.concat([lastBlock, chunk])).subarray(-TAR_BLOCK);
      yield chunk;
    }
  }
  const input = new WatchedInput();
  const failure = (): never => {
    throw input.blame("it is not a whole .zip, .tar, .tar.gz or .tar.xz archive");
  };
  // Automake still writes the old V7 format, which has no magic number. Each header's checksum is checked.
  const extract = tar.extract({ allowUnknownFormat: true } as Parameters<typeof tar.extract>[0]);
  pipeline(input.read(measured()), extract as unknown as NodeJS.WritableStream, () => undefined);
  const entries = extract[Symbol.asyncIterator]();
  let endOfEntries = 0;
  try {
    for (let next = await entries.next().catch(failure); !next.done; next = await entries.next().catch(failure)) {
      const { header, offset } = next.value as typeof next.value & { offset: number };
      // A folder has no content, whatever size its header states.
      const isFolder = header.type === "directory";
      endOfEntries = offset + TAR_BLOCK + (isFolder ? 0 : Math.ceil((header.size ?? 0) / TAR_BLOCK) * TAR_BLOCK);
      const reader = (isFolder ? Readable.from([]) : (next.value as unknown as Chunks))[Symbol.asyncIterator]();
      const read = (): Promise<IteratorResult<Buffer>> => reader.next().catch(failure);
      // Leaving an entry's own iterator early would destroy the whole archive's stream.
      yield { header, content: { [Symbol.asyncIterator]: () => ({ next: read }) } };
      while (!(await read()).done);
    }
  } finally {
    extract.destroy();
  }
  const isClosed = length >= endOfEntries + TAR_BLOCK && lastBlock.every((byte) => byte === 0);
  if (length > 0 && !isClosed) throw new DamagedArchive("it lacks the empty block that ends a tar archive");
}

/** yauzl's types leave these out. */
interface OpenZip {
  readEntryCursor: number;
  reader: {
    read(into: Buffer, at: number, length: number, position: number, done: (error?: Error | null) => void): void;
  };
}

function bytesAt(zip: yauzl.ZipFile, position: number, length: number): Promise<Buffer> {
  const bytes = Buffer.alloc(length);
  if (length === 0) return Promise.resolve(bytes);
  return new Promise((resolve, reject) =>
    (zip as unknown as OpenZip).reader.read(bytes, 0, length, position, (error) =>
      error ? reject(error) : resolve(bytes),
    ),
  );
}

/** yauzl holds an entry to the size that it states, but checks neither its sum nor its second copy of the name. */
async function* zipContent(zip: yauzl.ZipFile, entry: yauzl.Entry): Chunks {
  const name = entry.fileNameRaw.toString();
  if (!entry.canDecodeFileData()) throw new Error(`${name} is encrypted, or not packed with Deflate; unpack it first`);
  const withSlashes = (raw: Buffer): string => raw.toString("latin1").replaceAll("\\", "/");
  let sum = 0;
  try {
    const { fileName, fileDataStart } = await zip.readLocalFileHeaderPromise(entry);
    if (withSlashes(fileName) !== withSlashes(entry.fileNameRaw)) throw new Error("its two headers disagree");
    const whole = async (): Promise<Buffer> => {
      const packed = await bytesAt(zip, fileDataStart, entry.compressedSize);
      const room = entry.uncompressedSize + 64;
      return entry.compressionMethod === STORED || packed.length === 0
        ? packed
        : inflateRawSync(packed, { maxOutputLength: room, chunkSize: room });
    };
    const isSmall = Math.max(entry.compressedSize, entry.uncompressedSize) < SMALL_ENTRY;
    for await (const chunk of isSmall ? [await whole()] : await zip.openReadStreamPromise(entry)) {
      sum = crc32(chunk, sum);
      yield chunk;
    }
  } catch (error) {
    const isTooLong = systemCode(error) === "ERR_BUFFER_TOO_LARGE";
    throw new DamagedArchive(`${name}: ${isTooLong ? "it holds more bytes than its header states" : messageOf(error)}`);
  }
  if (sum !== entry.crc32) throw new DamagedArchive(`the checksum of ${name} is wrong`);
}

export interface StreamedZipMember {
  entry: yauzl.Entry;
  /** The entry's data is read only when this is iterated. */
  content: Chunks;
}

/** Give yauzl `autoClose: false`: the caller closes the file. */
export async function* zipMembers(opening: Promise<yauzl.ZipFile>): AsyncIterable<StreamedZipMember> {
  try {
    const zip = await opening;
    for await (const entry of zip.eachEntry()) yield { entry, content: zipContent(zip, entry) };
    // yauzl stops at the count that the archive states.
    const following = await bytesAt(zip, (zip as unknown as OpenZip).readEntryCursor, DIRECTORY_RECORD.length);
    if (following.toString("latin1") === DIRECTORY_RECORD) throw new Error("it has more entries than it counts");
  } catch (error) {
    const isRefusal = systemCode(error) || /^(absolute|invalid relative) path/.test(messageOf(error));
    throw isRefusal ? error : new DamagedArchive(messageOf(error).replace(/\.$/, ""));
  }
}
