import { clip } from "../../base/text.js";
import { type Tree, textFiles } from "../../base/tree.js";
import { distinct } from "../../ecosystems/locked.js";
import type { Changes } from "../../patch/changes.js";
import { addedText } from "../../patch/lines.js";
import type { AdvisoryText } from "../../proofs/relevance.js";

// What a minted task tells the model, and what it keeps from it.

const TELLING_LENGTH = 20;
const LONGEST_DESCRIPTION = 4000;
const MOST_MESSAGES = 3;
/** Under these headings, an advisory says how the flaw was fixed, or how to do without the fix. */
const ABOUT_THE_FIX =
  /^(#+ *|\*\*)(patch|fix|solution|remediation|recommend|suggested|mitigation|workaround|resolution|reference)/i;
const HEADING = /^(?=#+ |\*\*[^*\n]+\*\*:?\s*$)/m;

const linesOf = (text: string): string[] =>
  text.split("\n").flatMap((line) => (line.trim().length >= TELLING_LENGTH ? line.trim() : []));

/** The lines of the fix that the files which it changes did not have. */
export function newLinesOf(source: Tree, fix: Changes): string[] {
  const before = [...textFiles(source, (path) => fix.has(path))].map(([, bytes]) => bytes.toString()).join("\n");
  return distinct(linesOf(addedText(source, fix))).filter((line) => !before.includes(line));
}

/** Another file that holds most of the fix already, such as a dependency's own copy of the library. */
export function fileHolding(source: Tree, fix: Changes): string | undefined {
  const lines = newLinesOf(source, fix);
  const holds = (bytes: Buffer): boolean =>
    lines.filter((line) => bytes.includes(line)).length > (2 * lines.length) / 3;
  return lines.length > 1 ? [...textFiles(source)].find(([, bytes]) => holds(bytes))?.[0] : undefined;
}

/** Words that the hidden tests quote from a message that only the fix has. No patch could guess them. */
export function expectedMessages(tests: string[], source: Tree, fix: Changes): string[] {
  const added = addedText(source, fix);
  const messages = added.match(/"[^"\n]+"|'[^'\n]+'|`[^`\n]+`/g)?.join("\n") ?? "";
  const before = [...textFiles(source, (path) => fix.has(path))].map(([, bytes]) => bytes.toString()).join("\n");
  const phrases = tests.flatMap((code) => code.match(/[A-Za-z][\w-]*(?: [\w-]+){1,}/g) ?? []);
  const quoted = phrases.filter(
    (phrase) => phrase.length > 10 && messages.includes(phrase) && !before.includes(phrase),
  );
  return distinct(quoted).slice(0, MOST_MESSAGES);
}

/** Names that the hidden tests use and only the fix has, such as a new setting's. */
export function expectedNames(tests: string[], source: Tree, fix: Changes): string[] {
  const added = new Set(addedText(source, fix).match(/\w+/g));
  const used = distinct(tests.flatMap((code) => code.match(/(?<=\.)[A-Za-z]\w{3,}|\b[A-Za-z]\w{3,}(?=[=:])/g) ?? []));
  const texts = [...textFiles(source)].map(([, bytes]) => bytes);
  return used.filter((name) => added.has(name) && !texts.some((bytes) => bytes.includes(name)));
}

/** The advisory's words, without its links, its advice, and any line of `hidden`. */
export function describeFlaw(
  { summary, details }: AdvisoryText,
  hidden: string[],
  messages: string[],
  names: string[] = [],
): string {
  const secrets = hidden.flatMap(linesOf);
  const told = details
    .replace(/```[^`]*?(```|$)/g, (block) => (/^```(diff|patch)|^(@@|\+\+\+) /m.test(block) ? "" : block))
    .split(HEADING)
    .filter((section) => !ABOUT_THE_FIX.test(section))
    .join("");
  const lines = `${summary}\n\n${told}`
    .replace(/\[([^\]]*)\]\(https?:[^)]*\)/g, "$1")
    .replace(/https?:\/\/\S*\/(commits?|pull|compare|merge_requests)\/\S+/g, "")
    .split("\n")
    .filter((line) => !secrets.some((secret) => line.includes(secret)));
  const flaw = clip(
    lines
      .join("\n")
      .replace(/\n{3,}/g, "\n\n")
      .trim(),
    LONGEST_DESCRIPTION,
  );
  const wording = messages.map((message) => `Where the code refuses, its message should hold the words "${message}".`);
  const naming = names.length > 0 ? [`The fix is expected to bring these names: ${names.join(", ")}.`] : [];
  return [flaw, ...wording, ...naming].join("\n");
}
