import { crc32 } from "node:zlib";
import { type ByteSpan, bytesOf, dataOf, isTextual } from "../derive/sample.js";

// In many formats a number says how long a later part is, and a change that leaves it as it was is refused at once. No
// format is known here. Any number that fits may be such a length, and the program's answer shows which guesses were right.

/** Writes a length, or gives undefined if it has no room for it. */
export type Writer = (length: number) => string | undefined;

/** A number that may be a length. Its own span is where it is written. */
export interface LengthField extends ByteSpan {
  covers: ByteSpan;
  /** A byte below 128 reads the same as a plain byte, in ASN.1 and as a varint. */
  writers: Writer[];
  /** Whether what it covers ends where something else ends or starts. */
  isLikely: boolean;
  /** Whether a CRC-32 of all that lies between the number and itself follows, as in PNG. */
  hasChecksum?: boolean;
}

const MOST_SCANNED = 1024;
export const LONGEST_TAG = 2;
const LONGEST_SEPARATOR = 4;
const LONGEST_HEADER = 32;
const TEXT = /^[ -~]*$/;

export function integer(width: number, order: "LE" | "BE"): Writer {
  return (length) => {
    if (length >= 256 ** width) return undefined;
    const bytes = Buffer.alloc(width);
    bytes[`writeUInt${order}`](length, 0, width);
    return dataOf(bytes);
  };
}

export const widthOf = (length: number): number => Math.max(1, Math.ceil(Math.log2(length + 1) / 8));
export const asn1Long = (length: number, width: number): string =>
  String.fromCharCode(128 + width) + integer(width, "BE")(length);
export const asn1: Writer = (length) =>
  length < 128 ? String.fromCharCode(length) : asn1Long(length, widthOf(length));
const varint: Writer = (length) =>
  length < 128 ? String.fromCharCode(length) : String.fromCharCode(128 + (length & 127)) + varint(length >> 7);

interface Reading extends ByteSpan {
  value: number;
  writers: Writer[];
}

const BYTE = integer(1, "LE");
const WIDE = ([2, 4] as const).flatMap((width) =>
  (["LE", "BE"] as const).map((order) => ({ width, order, writers: [integer(width, order)] })),
);

function integersAt(bytes: Buffer, from: number): Reading[] {
  const first = bytes[from] ?? 0;
  const second = bytes[from + 1] ?? 255;
  const reading = (width: number, value: number, writers: Writer[]): Reading => ({
    from,
    to: from + width,
    value,
    writers,
  });
  const readings = [reading(1, first, first < 128 ? [BYTE, asn1, varint] : [BYTE])];
  for (const { width, order, writers } of WIDE)
    if (from + width <= bytes.length) readings.push(reading(width, bytes[`readUInt${order}`](from, width), writers));
  const following = first - 128;
  if (following > 0 && following < 4 && from + following < bytes.length)
    readings.push(reading(1 + following, bytes.readUIntBE(from + 1, following), [asn1]));
  if (first >= 128 && second < 128) readings.push(reading(2, following + 128 * second, [varint]));
  return readings;
}

function hasChecksumAt(bytes: Buffer, from: number, end: number): boolean {
  return end + 4 <= bytes.length && bytes.readUInt32BE(end) === crc32(bytes.subarray(from, end));
}

function binaryFields(data: string): LengthField[] {
  const bytes = bytesOf(data);
  const fields: LengthField[] = [];
  const ends = new Set([data.length]);
  const innermostByEnd = new Map<number, LengthField>();
  // From the end, since a record ends where the next one starts.
  for (let at = Math.min(data.length, MOST_SCANNED) - 1; at >= 0; at--) {
    for (const { from, to, value, writers } of integersAt(bytes, at)) {
      if (value === 0 || value > data.length) continue;
      // Any letter of a text in the input would pass for the length of what follows.
      if (to - from === 1 && from > 1 && to + value !== data.length && TEXT.test(data.slice(from - 2, to))) continue;
      const add = (start: number, isLikely: boolean, hasChecksum?: boolean): LengthField => {
        const field = { from, to, writers, covers: { from: start, to: start + value }, isLikely, hasChecksum };
        fields.push(field);
        if (isLikely) for (let tag = 0; tag <= LONGEST_TAG; tag++) ends.add(from - tag);
        return field;
      };
      const lastPart = data.length - value;
      const isNear = lastPart === 0 || Math.abs(lastPart - from) < LONGEST_HEADER;
      if (to - from === 4 && hasChecksumAt(bytes, to, to + 4 + value)) add(to + 4, true, true);
      else if (to - from > 1 && value > 8 && lastPart !== to && isNear) add(lastPart, true);
      if (to + value > data.length) continue;
      const inner = innermostByEnd.get(to + value);
      const holdsAnother = !!inner && inner.from >= to && inner.covers.to - inner.covers.from > 8;
      if (inner && holdsAnother) inner.isLikely = true;
      const isFilling = value === 1 && (bytes[from - 1] === 1 || bytes[to] === 1);
      const field = add(to, holdsAnother || (!isFilling && ends.has(to + value)));
      if (!inner) innermostByEnd.set(to + value, field);
    }
  }
  return fields;
}

/** Decimal or hexadecimal. One counts only if what it covers ends with the input, or at a line's or an item's end. */
function writtenFields(data: string): LengthField[] {
  const endsItem = (end: number): boolean =>
    end === data.length || (end < data.length && (/[\r\n,]/.test(data[end] ?? "") || data[end - 1] === "\n"));
  const body = /\r?\n\r?\n/.exec(data);
  return [...data.slice(0, MOST_SCANNED).matchAll(/\b[\da-f]{1,7}\b(?=(\W*))/gi)].flatMap((found) => {
    const { 0: digits, 1: gap = "", index: from } = found;
    const to = from + digits.length;
    const afterGap = Array.from({ length: Math.min(gap.length, LONGEST_SEPARATOR) }, (_, at) => to + at + 1);
    const startsLine = from === 0 || data[from - 1] === "\n";
    const starts = [...afterGap, ...(startsLine ? [from] : []), ...(body ? [body.index + body[0].length] : [])];
    return [10, ...(startsLine ? [16] : [])].flatMap((base) => {
      const value = base === 16 ? Number.parseInt(digits, 16) : Number(digits);
      const writers = [(length: number): string => length.toString(base)];
      return starts
        .filter((start) => value > 1 && start >= from && endsItem(start + value))
        .map((start) => ({ from, to, writers, covers: { from: start, to: start + value }, isLikely: true }));
    });
  });
}

export function lengthFieldsOf(data: string): LengthField[] {
  return isTextual(data) ? writtenFields(data) : binaryFields(data);
}
