import { readSync } from "node:fs";
import { crc32, inflateRawSync } from "node:zlib";
import yauzl from "yauzl";
import { messageOf } from "../../base/errors.js";
import { MIB } from "./limits.js";

export interface ZipEntry {
  path: string;
  /** The bytes that it takes up in the zip, with its two headers. */
  packed: number;
  size: number;
  chunks: AsyncIterable<Buffer>;
}

const HEADERS = 76;
const STORED = 0;

export function isZip(head: Buffer): boolean {
  return ["PK\x03\x04", "PK\x05\x06"].includes(head.toString("latin1", 0, 4));
}

/** For a record of a few kilobytes, setting up streams costs several times what inflating does. */
async function smallEntry(zip: yauzl.ZipFile, fd: number, entry: yauzl.Entry): Promise<Buffer> {
  const { fileDataStart } = await zip.readLocalFileHeaderPromise(entry, { minimal: true });
  const packed = Buffer.allocUnsafe(entry.compressedSize);
  const data = packed.subarray(0, readSync(fd, packed, 0, packed.length, fileDataStart));
  if (entry.compressionMethod === STORED) return data;
  const size = entry.uncompressedSize + 64;
  return inflateRawSync(data, { maxOutputLength: size, chunkSize: size });
}

/** An entry is held to its stated size. yauzl does not check its sum. */
async function* chunksOf(zip: yauzl.ZipFile, fd: number, entry: yauzl.Entry): AsyncIterable<Buffer> {
  if (!entry.canDecodeFileData()) throw new Error("it is encrypted, or not packed with Deflate; unpack it first");
  let sum = 0;
  try {
    const small = Math.max(entry.compressedSize, entry.uncompressedSize) < MIB;
    for await (const chunk of small ? [await smallEntry(zip, fd, entry)] : await zip.openReadStreamPromise(entry)) {
      sum = crc32(chunk, sum);
      yield chunk;
    }
  } catch (error) {
    throw new Error(`it is damaged (${messageOf(error)})`);
  }
  if (sum !== entry.crc32) throw new Error("it is damaged (its checksum is wrong)");
}

/** The caller keeps the file open meanwhile, and closes it. */
export async function* zipEntries(fd: number): AsyncIterable<ZipEntry> {
  const zip = await yauzl.fromFdPromise(fd, { autoClose: false, decodeStrings: false }).catch((error: unknown) => {
    throw new Error(`the zip is damaged or cut short (${messageOf(error)})`);
  });
  for await (const entry of zip.eachEntry()) {
    const [path, size] = [entry.fileNameRaw.toString(), entry.uncompressedSize];
    yield { path, size, packed: entry.compressedSize + HEADERS, chunks: chunksOf(zip, fd, entry) };
  }
}
