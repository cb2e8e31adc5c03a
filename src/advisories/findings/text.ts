import { stripVTControlCharacters } from "node:util";
import { gunzipSync } from "node:zlib";
import { systemCode } from "../../base/errors.js";
import { decodeText, NOT_TEXT } from "../../base/text.js";

export const REPORT_LIMIT = 256 * 2 ** 20;
const TOO_LARGE = "it is larger than 256 MiB";

/** A parser's time and memory follow the number of values, which a small gzip file can make enormous. */
const PIECES = {
  json: { marks: ",[{", most: 8_000_000, name: "JSON values" },
  xml: { marks: "<=&", most: 2_000_000, name: "XML tags and attributes" },
  lines: { marks: "\n\r", most: 2_000_000, name: "line ends" },
  cells: { marks: ",;\t|", most: 20_000_000, name: "cells" },
};

export function limitPieces(text: string, kind: keyof typeof PIECES): void {
  const { marks, most, name } = PIECES[kind];
  let found = 0;
  for (const mark of marks) {
    for (let at = text.indexOf(mark); at >= 0; at = text.indexOf(mark, at + 1))
      if (++found > most) throw new RangeError(`it has more than ${most / 1e6} million ${name}`);
  }
}

function gunzipped(bytes: Buffer): Buffer {
  try {
    return gunzipSync(bytes, { maxOutputLength: REPORT_LIMIT });
  } catch (error) {
    if (systemCode(error) === "ERR_BUFFER_TOO_LARGE") throw new RangeError(`unpacked, ${TOO_LARGE}`);
    throw new Error("its gzip data is cut short or damaged");
  }
}

/** What is copied from a chat or a ticket often comes in a Markdown code block. */
function unfenced(text: string): string {
  const opening = /^\s{0,100}```\w{0,20}[\r\n]/.exec(text)?.[0];
  const end = text.trimEnd().length - "```".length;
  return opening && text.indexOf("```", opening.length) === end ? text.slice(opening.length - 1, end) : text;
}

export function textOf(bytes: Buffer): string {
  if (bytes.length > REPORT_LIMIT) throw new RangeError(TOO_LARGE);
  const plain = bytes[0] === 0x1f && bytes[1] === 0x8b ? gunzipped(bytes) : bytes;
  if (plain.toString("latin1", 0, 4) === "PK\x03\x04")
    throw new Error("it is a zip archive or a workbook, which must be unpacked or saved as CSV");
  const text = decodeText(plain);
  if (text.includes("\0")) throw new Error(NOT_TEXT);
  // A terminal's colour code ends in a letter, which would hide the id that follows it.
  return unfenced(text.includes("\x1b") ? stripVTControlCharacters(text) : text);
}
