import { type AST, RegExpParser } from "@eslint-community/regexpp";
import type { Random } from "../derive/random.js";

// No probe sees inside a regular expression. So the search reads those in the patch, and writes text to fit them.

export interface Pattern {
  tree: AST.Pattern;
  /** Its quantifiers that have no small bound. */
  loops: AST.Quantifier[];
}

/** A text that repeats in the middle, which is where a pattern may backtrack. */
export interface Pump {
  before: string;
  unit: string;
  after: string;
}

const LONGEST = 4000;
const SETS = { digit: "0159", space: " \t\n", word: "a0_Z", any: "a0 ./-", property: "a" };
const PRINTABLE = Array.from({ length: 95 }, (_, at) => String.fromCharCode(32 + at)).join("");
const MARK = "\uffff";

/** The spellings of Python, Java and Go that JavaScript lacks, as their nearest equals. */
function inJavaScript(source: string): string {
  const compact = source.includes("\n") ? source.replace(/(?<!\\)(\s+#.*|\s+)/g, "") : source;
  return compact
    .replace(/\(\?P?<\w+>/g, "(")
    .replace(/\(\?[a-zA-Z-]*[>:]/g, "(?:")
    .replace(/\(\?[a-zA-Z-]+\)|\\[AZz]/g, "")
    .replace(/(?<!\\)([*+?}])\+/g, "$1");
}

function loopsIn(node: AST.Node): AST.Quantifier[] {
  if (node.type === "Quantifier") return [...(node.max > 20 ? [node] : []), ...loopsIn(node.element)];
  if (node.type === "Alternative") return node.elements.flatMap(loopsIn);
  return node.type !== "Assertion" && "alternatives" in node ? node.alternatives.flatMap(loopsIn) : [];
}

/** Undefined for text that does not look like a regular expression. */
export function readPattern(source: string): Pattern | undefined {
  if (source.length > LONGEST || !/\[.+\]|\\[dswDSW]|[\])][*+?{]|\.[*+]|\(.*\|.*\)/s.test(source)) return undefined;
  try {
    const tree = new RegExpParser().parsePattern(inJavaScript(source));
    return { tree, loops: loopsIn(tree) };
  } catch {
    return undefined;
  }
}

const encoded = (code: number): string =>
  code < 128 ? String.fromCharCode(code) : Buffer.from(String.fromCodePoint(code)).toString("latin1");

/** A character that the class or set takes. `liked` ones come first, so that neighbouring loops overlap. */
function characterFor(node: AST.Node, random: Random, liked: string): string {
  if (node.type === "Character") return encoded(node.value);
  const matcher = new RegExp(node.raw);
  const fitting = [...liked].filter((each) => matcher.test(each));
  if (fitting.length > 0 && random.below(3)) return random.pick(fitting) ?? "";
  if (node.type === "CharacterClass" && !node.negate) {
    const element = random.pick<AST.Node>(node.elements);
    if (element?.type === "CharacterClassRange") return encoded((random.below(2) ? element.min : element.max).value);
    return element ? characterFor(element, random, "") : "";
  }
  const common = node.type === "CharacterSet" ? SETS[node.kind] : SETS.any;
  return random.pick([...(random.below(2) ? common : PRINTABLE)].filter((each) => matcher.test(each))) ?? "a";
}

function holds(node: AST.Node, inner: AST.Node | undefined): boolean {
  return !!inner && node.start <= inner.start && inner.end <= node.end;
}

function write(node: AST.Node, random: Random, liked: string, pumped?: AST.Quantifier): string {
  const writeInner = (inner: AST.Node): string => write(inner, random, liked, pumped);
  switch (node.type) {
    case "Pattern":
    case "Group":
    case "CapturingGroup": {
      const chosen = node.alternatives.find((each) => holds(each, pumped)) ?? random.pick(node.alternatives);
      return chosen ? writeInner(chosen) : "";
    }
    case "Alternative":
      return node.elements.map(writeInner).join("");
    case "Quantifier": {
      if (node === pumped) return MARK + write(node.element, random, liked) + MARK;
      if (holds(node, pumped)) return writeInner(node.element);
      const times = Math.min(node.max, 64, node.min + random.below(random.below(4) + 1));
      return Array.from({ length: times }, () => writeInner(node.element)).join("");
    }
    case "Character":
    case "CharacterClass":
    case "CharacterSet":
      return characterFor(node, random, liked);
    default:
      return "";
  }
}

export function textFor({ tree }: Pattern, random: Random): string {
  return write(tree, random, "").slice(0, LONGEST);
}

export function pumpFor({ tree, loops }: Pattern, random: Random, liked: string): Pump | undefined {
  const loop = random.pick(loops);
  const [before = "", unit = "", after = ""] = loop ? write(tree, random, liked, loop).split(MARK) : [];
  if (!unit) return undefined;
  // A pattern that is searched for is also slow when its whole start repeats.
  return random.below(4) ? { before, unit, after } : { before: "", unit: before + unit, after };
}
