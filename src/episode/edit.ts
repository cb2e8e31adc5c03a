import type { FileEntry } from "../base/file-entry.js";
import { file } from "../base/tree.js";
import { indentOf, type LineSpan } from "../task/functions.js";

/** A file as lines that keep every byte. `show` gives the text that a model reads. */
export const linesOf = (bytes: Buffer): string[] => bytes.toString("latin1").split("\n");
export const show = (lines: string[]): string =>
  Buffer.from(lines.join("\n"), "latin1").toString().replaceAll("\r", "");

const asBytes = (text: string): string[] => linesOf(Buffer.from(text.replaceAll("\r", "")));
const squeeze = (line: string): string => line.replace(/[ \t\r]+/g, "");

/** Every place where the lines of `wanted` stand, whatever their spaces and blank lines. */
export function findLines(lines: string[], wanted: string): LineSpan[] {
  const needle = asBytes(wanted).map(squeeze).filter(Boolean);
  const filled = lines.map((line, number) => ({ text: squeeze(line), number })).filter(({ text }) => text);
  if (needle.length === 0) return [];
  return filled.flatMap(({ number }, at) =>
    needle.every((text, index) => filled[at + index]?.text === text)
      ? [{ from: number, to: (filled[at + needle.length - 1]?.number ?? number) + 1 }]
      : [],
  );
}

/** Puts `replacement` in the span's place, moved to the indentation there, with the file's kind of line break. */
export function replaceLines(entry: FileEntry, span: LineSpan, replacement: string): FileEntry {
  const lines = linesOf(entry.bytes);
  const added = replacement.trim() === "" ? [] : asBytes(replacement.replace(/^\n+|\n+$/g, ""));
  const have = indentOf(added[0] ?? "");
  const want = indentOf(lines[span.from] ?? "");
  // A model that drops the first line's indentation often keeps the others'.
  const onlyFirst =
    have === "" &&
    want !== "" &&
    added.slice(1).every((line) => !line.trim() || line.startsWith(want)) &&
    !/:\s*$/.test(added[0] ?? "");
  const ending = lines[span.from]?.endsWith("\r") ? "\r" : "";
  const moved = added.map((line, index) => {
    if (!line.trim()) return ending;
    return (line.startsWith(have) && !(onlyFirst && index > 0) ? want + line.slice(have.length) : line) + ending;
  });
  return file(
    Buffer.from(lines.toSpliced(span.from, span.to - span.from, ...moved).join("\n"), "latin1"),
    entry.executable,
  );
}
