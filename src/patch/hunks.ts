import type { Hunk } from "./patch.js";

const withoutBreak = (line: string): string => line.replace(/\r{0,2}\n$/, "");

const trimmed = (line: string): string => line.replace(/(?<![ \t])[ \t]+$/, "");

/** The place nearest to `expected`, and not before `floor`, where the lines match. */
function locate(file: string[], wanted: string[], expected: number, floor: number): number | undefined {
  const last = file.length - wanted.length;
  const start = Math.max(floor, Math.min(expected, last));
  for (let distance = 0; start + distance <= last || start - distance >= floor; distance++) {
    for (const at of [start + distance, start - distance]) {
      if (at >= floor && at <= last && wanted.every((line, index) => file[at + index] === line)) return at;
    }
  }
  return undefined;
}

/**
 * Applies hunks as `git apply` does: a hunk may have moved, but all its context must match. Trailing space and line
 * breaks are ignored, and added lines then take the file's kind of break.
 * Returns the first hunk that does not fit, if there is one.
 */
export function applyHunks(content: Buffer, hunks: Hunk[], converted: boolean): Buffer | Hunk {
  const original = content.toString("latin1").match(/[^\n]*\n|[^\n]+/g) ?? [];
  const bare = original.map(withoutBreak);
  const lineBreak = original[0]?.endsWith("\r\n") ? "\r\n" : "\n";
  const result: string[] = [];
  let next = 0;
  let drift = 0;

  for (const hunk of hunks) {
    const old = hunk.lines.filter(({ kind }) => kind !== "+").map(({ text }) => text);
    const stated = old.length === 0 ? hunk.oldStart : hunk.oldStart - 1;
    const at =
      locate(bare, old.map(withoutBreak), stated + drift, next) ??
      locate(bare.map(trimmed), old.map(withoutBreak).map(trimmed), stated + drift, next);
    if (at === undefined || (old.length === 0 && at !== stated + drift)) return hunk;
    drift = at - stated;
    const exact = old.length === 0 ? !converted : old.every((text, index) => text === original[at + index]);
    while (next < at) result.push(original[next++] as string);
    for (const { kind, text } of hunk.lines) {
      if (kind === " ") result.push(original[next] as string);
      if (kind !== "+") next++;
      else result.push(exact || !text.endsWith("\n") ? text : withoutBreak(text) + lineBreak);
    }
  }
  const lines = result.concat(original.slice(next));
  const joined = lines.map((line, index) =>
    line.endsWith("\n") || index === lines.length - 1 ? line : line + lineBreak,
  );
  return Buffer.from(joined.join(""), "latin1");
}
