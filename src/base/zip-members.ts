import { crc32, inflateRawSync } from "node:zlib";
import type { FileEntry } from "./file-entry.js";
import { fileSize, sliceOf } from "./tree.js";

// yauzl cannot read synchronously, and fflate needs the whole archive in memory. The offsets are PKWARE's APPNOTE's.

const END = Buffer.from("PK\x05\x06", "latin1");
const END_BYTES = 22;
const LONGEST_COMMENT = 0xffff;
const ZIP64_LOCATOR = 0x07064b50;
const ZIP64_LOCATOR_BYTES = 20;
const ZIP64_FIELD = 1;
const IN_ZIP64_FIELD = 0xffffffff;
const RECORD = 0x02014b50;
const RECORD_BYTES = 46;
const LARGEST_DIRECTORY = 64 * 2 ** 20;
const STORED = 0;
const DEFLATED = 8;

export interface ZipMember {
  name: string;
  size: number;
  packedSize: number;
  read(): Buffer;
}

const invalid = (): Error => new Error("invalid zip data");

function exactly(archive: FileEntry, start: number, length: number): Buffer {
  if (start < 0 || start + length > fileSize(archive)) throw invalid();
  return sliceOf(archive, start, length);
}

function directoryOf(archive: FileEntry): { records: Buffer; prefix: number } {
  const tailStart = Math.max(0, fileSize(archive) - END_BYTES - LONGEST_COMMENT);
  const tail = sliceOf(archive, tailStart, END_BYTES + LONGEST_COMMENT);
  const at = tail.length < END_BYTES ? -1 : tail.lastIndexOf(END, tail.length - END_BYTES);
  if (at < 0) throw invalid();
  let size = tail.readUInt32LE(at + 12);
  let start = tail.readUInt32LE(at + 16);
  // An executable jar may start with a script that its offsets do not count.
  let prefix = tailStart + at - size - start;
  const locator = at - ZIP64_LOCATOR_BYTES;
  if (locator >= 0 && tail.readUInt32LE(locator) === ZIP64_LOCATOR) {
    const end = exactly(archive, Number(tail.readBigUInt64LE(locator + 8)), 56);
    size = Number(end.readBigUInt64LE(40));
    start = Number(end.readBigUInt64LE(48));
    prefix = 0;
  }
  if (size > LARGEST_DIRECTORY || prefix < 0) throw invalid();
  return { records: exactly(archive, prefix + start, size), prefix };
}

/** Returns a function that takes a record's 32-bit numbers in their order, and gives each one's full value. */
function widener(extra: Buffer): (narrow: number) => number {
  let field = 0;
  while (field + 4 <= extra.length && extra.readUInt16LE(field) !== ZIP64_FIELD) {
    field += 4 + extra.readUInt16LE(field + 2);
  }
  let next = field + 4;
  return (narrow) => {
    if (narrow !== IN_ZIP64_FIELD) return narrow;
    if (next + 8 > extra.length) throw invalid();
    next += 8;
    return Number(extra.readBigUInt64LE(next - 8));
  };
}

/** Lists a zip archive from its directory. A member's content is read only when asked for. */
export function* zipMembers(archive: FileEntry): Iterable<ZipMember> {
  const { records, prefix } = directoryOf(archive);
  for (let at = 0; at < records.length; ) {
    if (at + RECORD_BYTES > records.length || records.readUInt32LE(at) !== RECORD) throw invalid();
    const method = records.readUInt16LE(at + 10);
    const nameEnd = at + RECORD_BYTES + records.readUInt16LE(at + 28);
    const extraEnd = nameEnd + records.readUInt16LE(at + 30);
    const widen = widener(records.subarray(nameEnd, extraEnd));
    const size = widen(records.readUInt32LE(at + 24));
    const packedSize = widen(records.readUInt32LE(at + 20));
    const headerStart = prefix + widen(records.readUInt32LE(at + 42));
    const sum = records.readUInt32LE(at + 16);
    const unpack = (): Buffer => {
      const header = exactly(archive, headerStart, 30);
      const start = headerStart + header.length + header.readUInt16LE(26) + header.readUInt16LE(28);
      const packed = exactly(archive, start, packedSize);
      if (method === STORED) return packed;
      if (method !== DEFLATED) throw new Error(`unknown compression type ${method}`);
      // One chunk of the stated size, so that the output is not held twice while chunks are joined.
      return inflateRawSync(packed, { maxOutputLength: size + 1, chunkSize: size + 64 });
    };
    const read = (): Buffer => {
      const bytes = unpack();
      if (crc32(bytes) !== sum) throw new Error("an entry's checksum is wrong");
      return bytes;
    };
    yield { name: records.toString("utf8", at + RECORD_BYTES, nameEnd), size, packedSize, read };
    at = extraEnd + records.readUInt16LE(at + 32);
  }
}
