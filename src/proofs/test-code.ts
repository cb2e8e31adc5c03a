import { clip, escapeRegExp } from "../base/text.js";

// Finds tests in the text of their files.

const HEADER =
  /^([-+])\s*(?:(?:async |public )?(?:def (?=test)|func (?=Test)|void )(\w+) ?\(|(?:[\w.]+\.)?(?:it|test)\(\s*(["'`].+?["'`]))/gm;

/** The index of the line that names a test. */
function lineOfTest(text: string, name: string): number | undefined {
  const lines = text.split("\n");
  const parts = name
    .split(" > ")
    .reverse()
    .map((part) => part.split(" "));
  // A runner puts the titles of the groups before a test's own.
  const titles = parts.flatMap((words) => words.map((_, at) => words.slice(at).join(" ")));
  const starts = titles.map((title) => {
    const header = new RegExp(`(def|func|void) ${escapeRegExp(title)}\\(|\\(\\s*["'\`]${escapeRegExp(title)}["'\`]`);
    return lines.findIndex((line) => header.test(line.replaceAll("\\", "")));
  });
  return starts.find((at) => at >= 0);
}

/** The test as a reader needs it: from the line that names it to the end of its block. */
export function codeOfTest(text: string, name: string): string {
  const lines = text.split("\n");
  const start = lineOfTest(text, name);
  if (start === undefined) return clip(text, 6000);
  const indentOf = (line = ""): number => line.search(/\S/);
  const isOutside = (line: string): boolean => /^\s*[^\s){]/.test(line) && indentOf(line) <= indentOf(lines[start]);
  const next = lines.findIndex((line, at) => at > start && isOutside(line));
  const end = next < 0 ? lines.length : next + Number(/^\s*\}/.test(lines[next] ?? ""));
  const blank = lines.findLastIndex((line, at) => at < start && line.trim() === "");
  return clip(
    lines
      .slice(start - blank <= 40 ? blank + 1 : start, end)
      .join("\n")
      .trimEnd(),
    6000,
  );
}

/** Whether the test was there before, and has lost a line since. One that only gained lines still expects what it did. */
export function isRewritten(before: string, after: string, name: string): boolean {
  if (lineOfTest(before, name) === undefined) return false;
  const linesIn = (text: string): string[] =>
    codeOfTest(text, name)
      .split("\n")
      .map((line) => line.trim());
  const kept = new Set(linesIn(after));
  return linesIn(before).some((line) => /\w/.test(line) && !kept.has(line));
}

/** Whether a diff brings a test of a new name to one of the files for which `isTest` holds. */
export function addsTests(diff: string, isTest: (path: string) => boolean): boolean {
  const parts = diff.split(/^(?=diff --git )/m).filter((part) => isTest(/ b\/(\S+)/.exec(part)?.[1] ?? ""));
  const headers = [...parts.join("").matchAll(HEADER)].map(([, sign, name, title]) => ({ sign, name: name ?? title }));
  const removed = new Set(headers.filter(({ sign }) => sign === "-").map(({ name }) => name));
  return headers.some(({ sign, name }) => sign === "+" && !removed.has(name));
}
