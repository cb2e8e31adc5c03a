import type { ComponentChildren, JSX } from "preact";
import { useMemo, useState } from "preact/hooks";

const SHOWN_LINES = 1500;
/** Characters that draw nothing, or reorder their neighbours, and so could make a patch read as another. */
const HIDDEN = /([^\P{C}\t]|\p{Default_Ignorable_Code_Point}|[\u2028\u2029])/u;

interface DiffLine {
  kind: "file" | "hunk" | "added" | "removed" | "same";
  text: string;
  old?: number;
  now?: number;
  /** The part that differs from the line which it replaces, or which replaces it. */
  marked?: [from: number, to: number];
}

/** Hunks are read by their counts, so that a removed line which starts with `--` is not taken for a header. No line is dropped but a file's repeated names. */
function linesOf(patch: string): DiffLine[] {
  const lines: DiffLine[] = [];
  let old = 0;
  let now = 0;
  let oldLeft = 0;
  let newLeft = 0;
  let named = false;
  for (const text of patch.replace(/\r?\n$/, "").split(/\r?\n/)) {
    const hunk = /^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@/.exec(text);
    if (oldLeft + newLeft > 0 && /^([-+ ]|$)/.test(text)) {
      const inOld = text[0] !== "+";
      const inNew = text[0] !== "-";
      let kind: DiffLine["kind"] = "added";
      if (inOld) kind = inNew ? "same" : "removed";
      lines.push({
        kind,
        text,
        old: inOld ? old++ : undefined,
        now: inNew ? now++ : undefined,
      });
      oldLeft = oldLeft - Number(inOld);
      newLeft = newLeft - Number(inNew);
    } else if (hunk) {
      old = Number(hunk[1]);
      oldLeft = Number(hunk[2] ?? 1);
      now = Number(hunk[3]);
      newLeft = Number(hunk[4] ?? 1);
      named = false;
      lines.push({ kind: "hunk", text });
    } else if (text.startsWith("diff --git ")) {
      named = true;
      lines.push({ kind: "file", text: text.replace(/^diff --git a\/(.*) b\/\1$/, "$1") });
    } else if (!named || !/^(---|\+\+\+) /.test(text)) lines.push({ kind: "hunk", text });
  }
  return lines;
}

function markPair(a: DiffLine, b: DiffLine): void {
  const most = Math.min(a.text.length, b.text.length);
  let head = 1;
  let tail = 0;
  while (head < most && a.text[head] === b.text[head] && a.text.charCodeAt(head) < 0xd800) head++;
  while (
    head + tail < most &&
    a.text.at(-1 - tail) === b.text.at(-1 - tail) &&
    a.text.charCodeAt(a.text.length - 1 - tail) < 0xd800
  )
    tail++;
  if (/\w/.test(a.text.slice(1, head) + a.text.slice(a.text.length - tail)))
    for (const line of [a, b]) line.marked = [head, line.text.length - tail];
}

/** Where some lines are replaced by as many, each is compared with its counterpart. */
function marked(lines: DiffLine[]): DiffLine[] {
  for (let at = 0; at < lines.length; at++) {
    const run = (from: number, kind: DiffLine["kind"]): number => {
      let length = 0;
      while (lines[from + length]?.kind === kind) length++;
      return length;
    };
    const removed = run(at, "removed");
    if (removed > 0 && run(at + removed, "added") === removed)
      for (let each = at; each < at + removed; each++)
        markPair(lines[each] as DiffLine, lines[each + removed] as DiffLine);
    at += removed;
  }
  return lines;
}

function revealed(text: string): ComponentChildren {
  const code = (character: string): string =>
    `U+${character.codePointAt(0)?.toString(16).toUpperCase().padStart(4, "0")}`;
  return text.split(HIDDEN).map((part, at) =>
    at % 2 ? (
      <span key={at} class="hidden-character">
        {code(part)}
      </span>
    ) : (
      part
    ),
  );
}

function Row({ line: { kind, text, old, now, marked: [from, to] = [0, 0] } }: { line: DiffLine }): JSX.Element {
  if (kind === "file" || kind === "hunk") return <div class={kind}>{revealed(text)}</div>;
  return (
    <div class={kind}>
      <span class="number" aria-hidden="true">
        {old}
      </span>
      <span class="number" aria-hidden="true">
        {now}
      </span>
      <span class="text">
        {revealed(text.slice(0, from))}
        {to > from && <mark>{revealed(text.slice(from, to))}</mark>}
        {revealed(text.slice(to))}
      </span>
    </div>
  );
}

export function Diff({ patch }: { patch: string }): JSX.Element {
  const lines = useMemo(() => marked(linesOf(patch)), [patch]);
  const [whole, setWhole] = useState(false);
  const left = whole ? 0 : lines.length - SHOWN_LINES;
  return (
    <>
      <div class="diff">
        {lines.slice(0, whole ? undefined : SHOWN_LINES).map((line, at) => (
          <Row key={at} line={line} />
        ))}
      </div>
      {left > 0 && (
        <button type="button" onClick={() => setWhole(true)}>
          Show the other {left.toLocaleString("en")} lines
        </button>
      )}
    </>
  );
}
