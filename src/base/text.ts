import { stripVTControlCharacters } from "node:util";
import { getBOMEncoding, legacyHookDecode } from "@exodus/bytes/encoding-lite.js";

/** The cause to give for decoded text that holds a NUL. */
export const NOT_TEXT = "it is not text in UTF-8, or in UTF-16 with a byte-order mark";

/** UTF-8, unless a byte-order mark says UTF-16. */
export const decodeText = (bytes: Uint8Array): string => legacyHookDecode(bytes, "utf-8");

/** For telling what a file is by its start. NULs are dropped, so that a file which `NOT_TEXT` refuses is not overlooked. */
export const sniffText = (head: Uint8Array): string => decodeText(head).replaceAll("\0", "");

/** Like `decodeText`, for a file that is read in chunks, given its first one. */
export const decoderFor = (head: Uint8Array): InstanceType<typeof TextDecoder> =>
  new TextDecoder(getBOMEncoding(head) ?? "utf-8");

/** For a patch, whose lines must stay the bytes of the source: only one with a byte-order mark is decoded. */
export const withoutBom = (bytes: Buffer): Buffer => (getBOMEncoding(bytes) ? Buffer.from(decodeText(bytes)) : bytes);

/** Changes a file's text, which `change` sees with plain line ends. Its encoding, byte-order mark and line ends stay. */
export function rewritten(bytes: Buffer, change: (text: string) => string): Buffer {
  const marked = getBOMEncoding(bytes);
  const swapped = (each: Buffer): Buffer => (marked === "utf-16be" ? Buffer.from(each).swap16() : each);
  // Latin-1 keeps every byte, and only ASCII is edited.
  const encoding = marked?.startsWith("utf-16") ? "utf16le" : "latin1";
  const whole = swapped(bytes).toString(encoding);
  const mark = /^(\ufeff|\xef\xbb\xbf)?/.exec(whole)?.[0] ?? "";
  const isCrlf = whole.includes("\r\n") && !/(?<!\r)\n/.test(whole);
  const changed = change(isCrlf ? whole.slice(mark.length).replaceAll("\r\n", "\n") : whole.slice(mark.length));
  return swapped(Buffer.from(mark + (isCrlf ? changed.replaceAll("\n", "\r\n") : changed), encoding));
}

/** Keeps the start and the end of long output, where tools put the cause and the summary. */
export function clip(text: string, limit: number): string {
  if (text.length <= limit) return text;
  const half = Math.floor(limit / 2);
  return `${text.slice(0, half)}\n[${text.length - 2 * half} characters left out]\n${text.slice(-half)}`;
}

/** Makes untrusted text safe for a terminal: no escape sequences, and no reordering or overprinting. */
export function printable(text: string): string {
  return stripVTControlCharacters(text)
    .replaceAll("\r\n", "\n")
    .replace(/[^\P{Cc}\n\t]|[\u202a-\u202e\u2066-\u2069]/gu, "\ufffd");
}

/** The length of the longest end of `text` that more text could turn into one of the markers. */
export function unfinished(text: string, markers: readonly string[]): number {
  const longest = Math.max(0, ...markers.map(({ length }) => length - 1));
  for (let length = Math.min(longest, text.length); length > 0; length--) {
    if (markers.some((marker) => marker.length > length && marker.startsWith(text.slice(-length)))) return length;
  }
  return 0;
}

export function escapeRegExp(text: string): string {
  return text.replace(/[.*+?^${}()|[\]\\]/g, "\\$&");
}

export function count(amount: number, noun: string): string {
  return `${amount} ${noun}${amount === 1 ? "" : "s"}`;
}

/** Names the first few items and counts the rest. */
export function some(items: readonly string[], shown = 5): string {
  const rest = items.length - shown;
  return items.slice(0, shown).join(", ") + (rest > 0 ? ` and ${rest} more` : "");
}

export function gibibytes(bytes: number): string {
  return `${(bytes / 2 ** 30).toFixed(1)} GiB`;
}

/** Untrusted text for a place that holds one line, such as a header. */
export function oneLine(text: string, limit = 200): string {
  const line = printable(text.slice(0, 4 * limit))
    .replace(/\s+/g, " ")
    .trim();
  return line.length > limit ? `${line.slice(0, limit - 1).replace(/[\ud800-\udbff]$/, "")}…` : line;
}

export const timeOf = (milliseconds: number): string => new Date(milliseconds).toISOString();

export const sizeOf = (bytes: number): string =>
  bytes < 2 ** 28 ? `${Math.ceil(bytes / 2 ** 20)} MiB` : gibibytes(bytes);
