import type { Advisory } from "../advisories/advisory.js";
import { textFiles } from "../base/tree.js";
import { isProgram } from "../task/editable.js";
import type { FixCommit, FixHistory } from "./history.js";

// Advisories link to the wrong commit, to another flaw's, or to a whole release. A link is therefore believed only
// where the commit itself bears it out.

export type AdvisoryText = Pick<Advisory, "id" | "aliases" | "summary" | "details">;

/** Whether a commit is this advisory's fix. A `broad` one holds it among other changes. */
export interface Tie {
  kind: "fix" | "broad" | "none";
  reason: string;
}

const MOST_CODE_FILES = 10;
const MOST_CODE_LINES = 500;
const MOST_MERGED = 8;
/** A word that stands in a larger share of the library's lines says nothing of one change. */
const COMMON_SHARE = 0.005;
const WORDS_FOR_ONE_BY_CHANCE = 15;
/** GitHub gives the first two subjects to a fix that was made in private. */
const SPEAKS_OF_SECURITY = /^Merge (commit from fork|pull request from GHSA)|securit|vulnerab/i;
const ID = /CVE-\d{4}-\d{4,}|GHSA(?:-[a-z\d]{4}){3}/gi;

/** The words by which people speak of one kind of flaw. */
const KINDS = [
  /redos|backtrack|catastrophic|quadratic|denial.of.service|\bdos\b|exponential|inefficient regular/i,
  /stack ?overflow|recursion|nest(ed|ing)|\bdepth\b/i,
  /__proto__|prototype pollution|proto.?pollut/i,
  /\bxss\b|cross.site script|running script/i,
  /[cx]srf|forgery/i,
  /travers|zip.?slip|outside (of )?(its|the) (root|directory|folder)/i,
  /open.?redirect|redirects? (\w+ ){0,3}to (a|an|another|other|third).{0,12}\b(site|host|domain)/i,
  /smuggl|crlf|(header|command|code|sql).injection/i,
  /infinite|endless|without end|forever/i,
  /out.of.memory|\boom\b|memory (exhaust|consum|usage)|allocat|unbounded|(deal|lot) of memory|up the heap/i,
  /\bxxe\b|external entit/i,
  /out.of.(bounds|range)|buffer over|\bpanics?\b/i,
  /timing (attack|side)|constant.time/i,
];
const PLAIN = new Set(
  `about after again allow also anoth attac avoid becau been befor being betwe both call can cause chang check could
  craft does each error even every fail file first from funct given have input instea into issue known like long made
  make many more most much must name only other over packa pass retur same secur shoul since some such take test than
  that their them then there these they this those throu time under until used user uses using value versi very vulne
  were what when where wheth which while will with witho would`.split(/\s+/),
);

function stemsOf(text: string): Set<string> {
  const words = text.replace(/https?:\S+/g, "").match(/[A-Z]?[a-z]{3,}|[A-Z]{4,}/g) ?? [];
  const stems = words
    .filter(({ length }) => length > 3)
    .map((word) => word.toLowerCase().replace(/s$/, "").slice(0, 5));
  return new Set(stems.filter((stem) => !PLAIN.has(stem)));
}

export const addedLines = (diff: string): string => (diff.match(/^\+(?!\+\+ ).*/gm) ?? []).join("\n");

function sharedWords(advisory: string, text: string, { name }: FixHistory): string[] {
  const own = stemsOf(name);
  const said = stemsOf(text);
  return [...stemsOf(advisory)].filter((stem) => said.has(stem) && !own.has(stem));
}

function rareAmong(stems: string[], { tree }: FixHistory): string[] {
  const lines = [...textFiles(tree, isProgram)].flatMap(([, bytes]) => bytes.toString().toLowerCase().split("\n"));
  const most = Math.max(10, COMMON_SHARE * lines.length);
  return stems.filter((stem) => lines.filter((line) => line.includes(stem)).length <= most);
}

function isBroad({ diff, merged }: FixCommit): boolean {
  const code = diff.split(/^(?=diff --git )/m).filter((part) => isProgram(/ b\/(\S+)/.exec(part)?.[1] ?? ""));
  const lines = code.join("").match(/^[-+](?![-+]{2} )/gm)?.length ?? 0;
  return code.length > MOST_CODE_FILES || lines > MOST_CODE_LINES || merged > MOST_MERGED;
}

export function namesAdvisory({ id, aliases }: AdvisoryText, text: string): boolean {
  const plain = (words: string): string => words.toLowerCase().replace(/[-_ ]/g, "");
  return [id, ...aliases].some((each) => new RegExp(`${plain(each).replace(/\W/g, ".")}(?!\\d)`).test(plain(text)));
}

/** An id counts as another flaw's only if the advisory has one of that kind, as a feed may not know every alias. */
function otherIds({ id, aliases }: AdvisoryText, text: string): string[] {
  const own = [id, ...aliases].map((each) => each.toUpperCase());
  const named = new Set(text.match(ID)?.map((each) => each.toUpperCase()));
  return [...named].filter((each) => !own.includes(each) && own.some((known) => known.startsWith(each.slice(0, 3))));
}

const textOf = ({ summary, details }: AdvisoryText): string => `${summary}\n${details}`;

export const isSameKind = (advisory: AdvisoryText, text: string): boolean =>
  KINDS.some((kind) => kind.test(textOf(advisory)) && kind.test(text));

/** How strongly a commit speaks of what the advisory describes. The kind of flaw counts as two words of its subject. */
function topicScore({ message, diff }: FixCommit, advisory: AdvisoryText, history: FixHistory): number {
  const text = `${message}\n${addedLines(diff)}`;
  const inSubject = sharedWords(textOf(advisory), message.split("\n").slice(0, 3).join("\n"), history).length;
  const rare = rareAmong(sharedWords(textOf(advisory), text, history), history).length;
  // A long advisory shares words with anything.
  const chance = Math.floor(stemsOf(textOf(advisory)).size / WORDS_FOR_ONE_BY_CHANCE);
  return (isSameKind(advisory, text) ? 2 : 0) + Math.max(0, inSubject + rare / 2 - chance);
}

export function tieOf(commit: FixCommit, advisory: AdvisoryText, history: FixHistory): Tie {
  const { link, message, diff } = commit;
  const text = `${message}\n${addedLines(diff)}`;
  const [other] = otherIds(advisory, namesAdvisory(advisory, message) ? message : text);
  const tied = (reason: string): Tie =>
    isBroad(commit) || other ? { kind: "broad", reason: `${reason}, among other changes` } : { kind: "fix", reason };
  if (link === "none") return { kind: "none", reason: "the advisory does not link to it" };
  // A message's body may only compare its change with the flaw.
  const declared = link === "id" ? `${message.split("\n")[0]}\n${addedLines(diff)}` : text;
  if (namesAdvisory(advisory, declared)) return tied("it names the advisory");
  if (other) return { kind: "none", reason: `it names another flaw, ${other}` };
  const isMarkedAsFix = link !== "web" || SPEAKS_OF_SECURITY.test(message);
  if (topicScore(commit, advisory, history) >= (isMarkedAsFix ? 2 : 2.5))
    return tied("the advisory links to it, and its words bear that out");
  return { kind: "none", reason: "the advisory links to it, but too little in it speaks of this flaw" };
}
