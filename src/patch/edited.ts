// A browser's editor holds text with plain line ends, and leaves a hunk's header as it was when lines come and go.

const HUNK_HEADER = /^@@ -(\d+)(?:,\d+)? \+(\d+)(?:,\d+)? @@/;

/** Lines with their ends, one character for each byte. */
const linesOf = (bytes: Buffer): string[] => bytes.toString("latin1").match(/[^\n]*\n|[^\n]+/g) ?? [];

/** What an editor shows of these bytes. */
const shown = (bytes: string): string => Buffer.from(bytes, "latin1").toString().replace(/\r\n?/g, "\n");

/** Lines that were left alone get their bytes back. A new one ends as the line of the file before it does. */
function withOriginalBytes(text: string, original: Buffer): string[] {
  const untaken = new Map<string, string[]>();
  for (const line of linesOf(original).reverse()) {
    const alike = untaken.get(shown(line));
    if (alike) alike.push(line);
    else untaken.set(shown(line), [line]);
  }
  let lineEnd = "\n";
  return linesOf(Buffer.from(text.replace(/\r\n?/g, "\n").replace(/\n?$/, "\n"))).map((line) => {
    const restored = untaken.get(shown(line))?.pop() ?? line.replace(/\n$/, /^[-+ ]/.test(line) ? lineEnd : "\n");
    lineEnd = restored.endsWith("\r\n") ? "\r\n" : "\n";
    return restored;
  });
}

/** Empty if the hunk no longer changes anything. */
function recounted(hunk: string[]): string {
  const [header = "", ...body] = hunk;
  while (body.at(-1) === "\n") body.pop();
  const starting = (marks: RegExp): number => body.filter((line) => marks.test(line)).length;
  if (starting(/^[-+]/) === 0) return "";
  const counts = `@@ -$1,${starting(/^[- \r\n]/)} +$2,${starting(/^[+ \r\n]/)} @@`;
  return header.replace(HUNK_HEADER, counts) + body.join("");
}

function splitBefore(lines: string[], start: RegExp): string[][] {
  const groups: string[][] = [[]];
  for (const line of lines) {
    if (start.test(line)) groups.push([]);
    groups.at(-1)?.push(line);
  }
  return groups;
}

/** The patch that a person meant, who edited one of ours as `text`. */
export function editedPatch(text: string, original: Buffer): Buffer {
  if (text.replace(/\r\n?/g, "\n") === shown(original.toString("latin1"))) return original;
  const [preamble = [], ...files] = splitBefore(withOriginalBytes(text, original), /^diff --git /);
  const rewritten = files.map((file) => {
    const [header = [], ...hunks] = splitBefore(file, HUNK_HEADER);
    const body = hunks.map(recounted).join("");
    return hunks.length > 0 && !body ? "" : header.join("") + body;
  });
  return Buffer.from(preamble.join("") + rewritten.join(""), "latin1");
}
