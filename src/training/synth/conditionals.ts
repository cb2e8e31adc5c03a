import { indentOf } from "../../task/functions.js";
import { type ByteSpan, slice } from "../../verifier/derive/sample.js";
import { closing, lineStart, nextLine, outside, type SourceFile, split, trimmed } from "./code.js";

/** An `if` or a loop, from its keyword to the end of its body. */
export interface Conditional extends ByteSpan {
  isLoop: boolean;
  condition: ByteSpan;
  /** Without its braces. */
  body: ByteSpan;
  /** Whether it is a statement of its own, with no `else`, so that the code around it is whole without it. */
  detachable: boolean;
}

/** How far to look for what stands before or after a statement, past blanks and comments. */
const NEAR = 2000;
const before = (bare: string, at: number): string => bare.slice(Math.max(0, at - NEAR), at).trimEnd();
const after = (bare: string, at: number): string => bare.slice(at, at + NEAR).trimStart();

function bodyAt({ bare, language }: SourceFile, from: number): { body: ByteSpan; to: number } | undefined {
  const start = trimmed(bare, { from, to: Math.min(bare.length, from + NEAR) }).from;
  if (bare[start] === "{") {
    const end = closing(bare, start);
    return end < 0 ? undefined : { body: trimmed(bare, { from: start + 1, to: end }), to: end + 1 };
  }
  const end = outside(bare, start, language === "javascript" ? ";\n}" : ";");
  const body = trimmed(bare, { from: start, to: bare[end] === ";" ? end + 1 : end });
  return end < 0 ? undefined : { body, to: body.to };
}

function braced(code: SourceFile): Conditional[] {
  const { bare, language } = code;
  const keywords = language === "go" ? /\b(if|for) /g : /(?<![.\w$])(if|while|for)\s*\(/g;
  return [...bare.matchAll(keywords)].flatMap(({ 0: opening, 1: keyword, index: from }) => {
    const inside = from + opening.length;
    const end = outside(bare, inside, language === "go" ? "{" : ")");
    const rest = end < 0 ? undefined : bodyAt(code, language === "go" ? end : end + 1);
    if (!rest) return [];
    const parts = split(bare, { from: inside, to: end }, /;/);
    const condition = parts[parts.length > 1 ? 1 : 0];
    if (!condition || (keyword === "for" && language !== "go" && parts.length !== 3)) return [];
    const nested = bare[rest.to - 1] !== "}" && /^(if|for|while|do|switch)\b/.test(slice(bare, rest.body));
    const governed = (language === "go" ? /\belse$/ : /(\belse|\bdo|\b(if|for|while)\s*\(.*\))$/).test(
      before(bare, from),
    );
    const detachable = parts.length === 1 && !nested && !governed && !/^else\b/.test(after(bare, rest.to));
    return [{ from, ...rest, condition, isLoop: keyword !== "if", detachable }];
  });
}

function indented({ bare }: SourceFile): Conditional[] {
  return [...bare.matchAll(/^([ \t]*)(if|elif|while)\b/gm)].flatMap(
    ({ 0: opening, 1: indent = "", 2: word, index }) => {
      const from = index + indent.length;
      const inside = index + opening.length;
      const colon = outside(bare, inside, ":\n");
      if (bare[colon] !== ":") return [];
      let end = colon;
      let following = "";
      while (end < bare.length) {
        const lineEnd = outside(bare, end, "\n");
        end = lineEnd < 0 ? bare.length : lineEnd + 1;
        following = bare.slice(end, nextLine(bare, end));
        if (following.trim() && indentOf(following).length <= indent.length) break;
      }
      const body = trimmed(bare, { from: colon + 1, to: end });
      const hasSibling =
        !before(bare, from).endsWith(":") || (following.trim() !== "" && indentOf(following) === indent);
      const hasElse = indentOf(following) === indent && /^\s*(elif|else)\b/.test(following);
      const whole = trimmed(bare, { from: inside, to: colon });
      const bracketed = bare[whole.from] === "(" && closing(bare, whole.from) === whole.to - 1;
      const condition = bracketed ? trimmed(bare, { from: whole.from + 1, to: whole.to - 1 }) : whole;
      const detachable = word === "if" && hasSibling && !hasElse;
      return [{ from, to: body.to, condition, body, isLoop: word === "while", detachable }];
    },
  );
}

/** Found by their brackets and layout, which needs no parser. One that a preprocessor line cuts through stays put. */
export function conditionalsIn(code: SourceFile): Conditional[] {
  const { bare, language } = code;
  return (language === "python" ? indented(code) : braced(code))
    .filter(({ from, condition }) => !bare.slice(lineStart(bare, from), condition.to).includes("##"))
    .map((each) => ({ ...each, detachable: each.detachable && !slice(bare, each).includes("##") }));
}
