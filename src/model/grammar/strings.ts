import { type AST, parseRegExpLiteral } from "@eslint-community/regexpp";
import { classMember, type GrammarRules, grammarLiteral } from "./rules.js";

// The inside of a JSON string: any text of a given length, or text that a regular expression matches.

type Ranges = [first: number, last: number][];

export interface Lengths {
  min: number;
  max: number;
}

interface Piece extends Lengths {
  rule: string;
}

class Inexpressible extends Error {}

const LAST = 0x10ffff;
const MAX_PATTERN = 2000;
const ESCAPED = ['"', "\\", "\n", "\r", "\t"];
const spans = (text: string): Ranges =>
  [...text.matchAll(/(.)(.)/gs)].map(([, a = "", b = ""]) => [a.charCodeAt(0), b.charCodeAt(0)]);
const NOT_PLAIN = spans('\0\x1f""\\\\\ud800\udfff');
const SETS: Record<string, Ranges> = {
  digit: spans("09"),
  word: spans("09AZ__az"),
  space: spans("\t\r  \xa0\xa0\u1680\u1680\u2000\u200a\u2028\u2029\u202f\u202f\u205f\u205f\u3000\u3000\ufeff\ufeff"),
  any: complement(spans("\n\n\r\r\u2028\u2029")),
};

const MONTH_DAY = String.raw`(0[1-9]|1[0-2])-(0[1-9]|1\d|2[0-8])|(0[13-9]|1[0-2])-(29|30)|(0[13578]|1[02])-31`;
const LEAP_YEAR = String.raw`\d\d(0[48]|[2468][048]|[13579][26])|([02468][048]|[13579][26])00`;
const DATE = String.raw`(\d{4}-(${MONTH_DAY})|(${LEAP_YEAR})-02-29)`;
const HOUR = String.raw`([01]\d|2[0-3]):[0-5]\d`;
const TIME = String.raw`${HOUR}:[0-5]\d(\.\d{1,6})?(Z|[+-]${HOUR})`;
const OCTET = String.raw`(25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)`;
const HOST = String.raw`([a-z0-9]{1,20}(-[a-z0-9]{1,20})?\.){1,3}[a-z]{2,20}`;

/** Patterns for the usual spellings of each format. */
export const FORMATS = new Map(
  Object.entries({
    date: DATE,
    time: TIME,
    "date-time": `${DATE}T${TIME}`,
    duration: String.raw`P(\d{1,4}[YMWD]|(\d{1,4}D)?T\d{1,4}[HMS])`,
    uuid: "[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}",
    ipv4: String.raw`${OCTET}(\.${OCTET}){3}`,
    ipv6: "([0-9a-f]{1,4}:){7}[0-9a-f]{1,4}|([0-9a-f]{1,4}(:[0-9a-f]{1,4}){0,3})?::([0-9a-f]{1,4}(:[0-9a-f]{1,4}){0,2})?",
    hostname: HOST,
    email: String.raw`\w{1,30}([.+-]\w{1,15}){0,2}@${HOST}`,
    uri: String.raw`https?://${HOST}(:\d{1,4})?(/[\w.~+-]{0,80}){0,12}(\?[\w=&.+-]{1,200})?(#[\w.-]{1,80})?`,
  }).map(([name, pattern]) => [name, `^(${pattern})$`]),
);

function complement(ranges: Ranges): Ranges {
  const gaps: Ranges = [];
  let next = 0;
  for (const [first, last] of ranges.toSorted(([a], [b]) => a - b)) {
    if (first > next) gaps.push([next, first - 1]);
    next = Math.max(next, last + 1);
  }
  return next > LAST ? gaps : [...gaps, [next, LAST]];
}

function rangesOf(node: AST.Node): Ranges {
  if (node.type === "Character") return [[node.value, node.value]];
  if (node.type === "CharacterClassRange") return [[node.min.value, node.max.value]];
  const listed = node.type === "CharacterClass" && node.elements.flatMap(rangesOf);
  const ranges = listed || (node.type === "CharacterSet" && SETS[node.kind]);
  if (!ranges) throw new Inexpressible();
  return "negate" in node && node.negate ? complement(ranges) : ranges;
}

function oneOf(rules: GrammarRules, ranges: Ranges): string {
  const plain = complement([...complement(ranges), ...NOT_PLAIN]).map((range) => range.map(classMember).join("-"));
  const escapes = ESCAPED.filter((letter) =>
    ranges.some(([first, last]) => first <= letter.charCodeAt(0) && letter.charCodeAt(0) <= last),
  ).map((letter) => grammarLiteral(JSON.stringify(letter).slice(1, -1)));
  if (plain.length + escapes.length === 0) throw new Inexpressible();
  return rules.add(...(plain.length > 0 ? [`[${plain.join("")}]`] : []), ...escapes);
}

export function anyText(rules: GrammarRules, { min, max }: Lengths): string {
  // No escaped surrogates: a pair would count as two characters, and half of one is not text.
  const unicode = '"u" ([0-9a-cA-CefEF] [0-9a-fA-F] | [dD] [0-7]) [0-9a-fA-F] [0-9a-fA-F]';
  return rules.repeat(String.raw`[^"\\\x00-\x1f] | "\\" (["\\/bfnrt] | ${unicode})`, min, max);
}

const ANY_LENGTH = { min: 0, max: Number.POSITIVE_INFINITY };

function sequenceOf(rules: GrammarRules, pieces: Piece[]): Piece {
  const total = (key: keyof Lengths): number => pieces.reduce((sum, piece) => sum + piece[key], 0);
  return { rule: rules.add(pieces.map(({ rule }) => rule).join(" ")), min: total("min"), max: total("max") };
}

function either(rules: GrammarRules, pieces: Piece[]): Piece {
  const mins = pieces.map(({ min }) => min);
  const maxes = pieces.map(({ max }) => max);
  return { rule: rules.add(...pieces.map(({ rule }) => rule)), min: Math.min(...mins), max: Math.max(...maxes) };
}

function pieceOf(rules: GrammarRules, node: AST.Element): Piece {
  if (node.type === "Group" || node.type === "CapturingGroup") {
    const pieces = node.alternatives.map(({ elements }) => elements.map((element) => pieceOf(rules, element)));
    return either(
      rules,
      pieces.map((each) => sequenceOf(rules, each)),
    );
  }
  if (node.type !== "Quantifier") return { rule: oneOf(rules, rangesOf(node)), min: 1, max: 1 };
  const item = pieceOf(rules, node.element);
  // Repeating what may be empty would recurse without end.
  if (item.min === 0 && node.max > 1) throw new Inexpressible();
  return { rule: rules.repeat(item.rule, node.min, node.max), min: item.min * node.min, max: item.max * node.max || 0 };
}

/** One alternative of the whole pattern. The length's limits go to its one repeated character, if it has just one. */
function branch(rules: GrammarRules, { elements }: AST.Alternative, lengths: Lengths): Piece {
  const anchored = (at: number, kind: string): boolean => {
    const element = elements.at(at);
    return element?.type === "Assertion" && element.kind === kind;
  };
  const start = anchored(0, "start");
  const end = anchored(-1, "end");
  const inner = elements.slice(Number(start), elements.length - Number(end));
  const pieces = inner.map((element) => pieceOf(rules, element));
  const loose = pieces.flatMap(({ min, max }, at) => (min < max ? [at] : []));
  const only = loose.length === 1 ? inner[loose[0] as number] : undefined;
  if (only?.type === "Quantifier" && only.element.type.startsWith("Character")) {
    const fixed = sequenceOf(rules, pieces).min - only.min;
    const min = Math.max(only.min, lengths.min - fixed);
    const max = Math.min(only.max, lengths.max - fixed);
    if (min <= max) pieces[loose[0] as number] = pieceOf(rules, { ...only, min, max });
  }
  const free = lengths.max === ANY_LENGTH.max ? [{ rule: anyText(rules, ANY_LENGTH), ...ANY_LENGTH }] : [];
  return sequenceOf(rules, [...(start ? [] : free), ...pieces, ...(end ? [] : free)]);
}

/** Undefined when no grammar here says the same: look-around, back references, or lengths that it cannot keep. */
export function patternText(rules: GrammarRules, pattern: string, lengths: Lengths): string | undefined {
  if (pattern.length > MAX_PATTERN) return undefined;
  try {
    const compile = (flags: string): RegExp => new RegExp(pattern, flags);
    let expression: RegExp;
    try {
      expression = compile("u");
    } catch {
      // Patterns written for other engines escape characters that the strict syntax does not allow.
      expression = compile("");
    }
    const branches = parseRegExpLiteral(expression).pattern.alternatives.map((each) => branch(rules, each, lengths));
    const whole = either(rules, branches);
    return whole.min >= lengths.min && whole.max <= lengths.max ? whole.rule : undefined;
  } catch (error) {
    if (error instanceof Inexpressible || error instanceof SyntaxError) return undefined;
    throw error;
  }
}
