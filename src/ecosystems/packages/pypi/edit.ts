import { type Edit, lineEndOf } from "../draft.js";
import { pinOf, type Requirement } from "./requirement.js";

const hashOption = (sha256: string): string => `--hash=sha256:${sha256}`;

/** Moves an exact pin, or the lower bound of a range, to `version`. */
function movedRange(written: string, version: string, isPinned: boolean): string {
  const bound = isPinned ? /(^(?=\d)|===?[ \t]*)[\w.!+-]+/ : /([>~=]=[ \t]*|>[ \t]*)[\w.!+*-]+/;
  if (!bound.test(written)) return [`>=${version}`, written].filter(Boolean).join(",");
  return written.replace(bound, (_, operator: string) => {
    if (isPinned || /^[>~]=/.test(operator)) return operator + version;
    return (operator.startsWith(">") ? ">=" : "~=") + version;
  });
}

/** The edits that move a requirement to a version whose archives have these hashes. */
export function moved(text: string, requirement: Requirement, version: string, digests: string[]): Edit[] {
  const { rangeAt, hashes } = requirement;
  const range = movedRange(text.slice(rangeAt.start, rangeAt.end), version, pinOf(requirement) !== undefined);
  const [first, second] = hashes;
  if (!first) return [{ ...rangeAt, text: range }];
  const between = second
    ? text.slice(first.end, second.start)
    : /[ \t]*(\\\r?\n[ \t]*)?$/.exec(text.slice(rangeAt.end, first.start))?.[0];
  const options = digests.map(hashOption).join(between || " ");
  return [
    { ...rangeAt, text: range },
    { start: first.start, end: hashes.at(-1)?.end ?? first.end, text: options },
  ];
}

export function withHashedPin(text: string, key: string, version: string, digests: string[]): string {
  const end = lineEndOf(text);
  const pin = [`${key}==${version}`, ...digests.map(hashOption)].join(` \\${end}    `);
  return `${text}${text.endsWith("\n") ? "" : end}${pin}${end}`;
}
