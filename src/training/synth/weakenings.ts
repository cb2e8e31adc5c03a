import { type ByteSpan, slice } from "../../verifier/derive/sample.js";
import { closing, lineStart, type SourceFile, split, trimmed } from "./code.js";
import { type Conditional, conditionalsIn } from "./conditionals.js";
import { type Edit, removal, replacement, unwrapping } from "./edits.js";

export type WeakeningKind =
  "check_removed" | "clause_dropped" | "off_by_one" | "clamp_removed" | "allocation_shortened";

export interface Weakening {
  kind: WeakeningKind;
  /** Where the guard starts. Several weakenings may share one. */
  at: number;
  /** 0 is the likeliest to open a flaw: a bound. 1 is any other check, and 2 one that does work or needs memory to run out. */
  rank: number;
  edits: Edit[];
}

const COMPARISON = /(?<![<>=-])[<>]=?(?![<>=])/g;
const BOUND_WORDS = /len(gth)?\b|len_|size|bound|access|overflow|limit|max|remain|avail|capacity|depth|end\b/i;
const EMPTINESS = /\b(NULL|nullptr|nil|None|null|undefined|not)\b|!(?!=)|[=!]==? *(0\b|"__")|^[\w.>*-]+$/;
const REPORTS_ERROR =
  /\b(throw|raise|panic|abort|goto)\b|err|fail|invalid|return *\(?(-|NULL|nil|null|None|false|False)/i;
const EXIT_STATEMENT = /^(return|goto|break|continue|throw|raise|panic|abort|exit|sys\.exit)\b/;
const SIDE_EFFECT = /(?<![=!<>])=(?![=>])|\+\+|--/;
const PURE = /^(is|has|can)|len|size|cmp|valid|check|fit|^(not|and|or|in)$/i;
const ALLOCATION = /\b\w*(?:alloc\w*|make)\s*\(/gi;

const hasComparison = (text: string): boolean => text.search(COMPARISON) >= 0;

/** 0 or 1 for a test that guards something, and undefined for one that only chooses a path. */
function rankOf(test: string, reportsError: boolean): number | undefined {
  if (hasComparison(test) || BOUND_WORDS.test(test)) return 0;
  return reportsError || EMPTINESS.test(test) ? 1 : undefined;
}

const doesWork = (test: string): boolean =>
  SIDE_EFFECT.test(test) || [...test.matchAll(/(\w+)\s*\(/g)].some(([, name = ""]) => !PURE.test(name));

/** Whether the body runs when something is wrong, to leave, clamp a value or make room, and not when all is well. */
function roleOf(
  { bare, language }: SourceFile,
  { isLoop, condition, body }: Conditional,
): "refuses" | "clamps" | "permits" {
  if (isLoop) return "permits";
  const statements = split(bare, body, language === "c" || language === "java" ? /;/ : /[;\n]/)
    .map((each) => slice(bare, each))
    .filter(Boolean);
  if (EXIT_STATEMENT.test(statements.at(-1) ?? "")) return "refuses";
  const test = slice(bare, condition);
  const assigned = statements.length === 1 && /^([^=]+?)\s*=(?!=)/.exec(statements[0] ?? "")?.[1];
  const corrects = (assigned && test.includes(assigned)) || /realloc|grow|resize|expand/i.test(slice(bare, body));
  return corrects && hasComparison(test) ? "clamps" : "permits";
}

/** Each clause, with the edit that drops it. If only one clause remains, its brackets are removed too. */
function withoutClause(
  { text, bare, language }: SourceFile,
  condition: ByteSpan,
  refuses: boolean,
): [ByteSpan, Edit][] {
  const or = language === "python" ? /\bor\b/ : /\|\|/;
  const and = language === "python" ? /\band\b/ : /&&/;
  const alternatives = split(bare, condition, or);
  if (split(bare, condition, /\?|\bif\b/).length > 1 || (!refuses && alternatives.length > 1)) return [];
  const clauses = refuses ? alternatives : split(bare, condition, and);
  return clauses.flatMap((clause, at): [ByteSpan, Edit][] => {
    const previous = clauses[at - 1];
    const next = clauses[at + 1];
    const other = previous ?? next;
    if (!other || SIDE_EFFECT.test(slice(bare, clause))) return [];
    if (clauses.length > 2)
      return [[clause, { from: previous?.to ?? clause.from, to: previous ? clause.to : other.from, text: "" }]];
    const bracketed = bare[other.from] === "(" && closing(bare, other.from) === other.to - 1;
    const kept = bracketed ? trimmed(bare, { from: other.from + 1, to: other.to - 1 }) : other;
    return [[clause, { ...condition, text: slice(text, kept) }]];
  });
}

/** Edits that let one more value past each comparison. */
function offByOne({ bare }: SourceFile, condition: ByteSpan, refuses: boolean): Edit[] {
  const test = slice(bare, condition);
  return [...test.matchAll(COMPARISON)].flatMap(({ 0: operator, index }) => {
    const from = condition.from + index;
    const to = from + operator.length;
    if (refuses === operator.endsWith("=")) return [{ from, to, text: refuses ? operator.charAt(0) : `${operator}=` }];
    // The operator cannot be relaxed further, so change its right operand by one.
    const rest = test.slice(index + operator.length);
    const step = operator.startsWith(">") === refuses ? 1 : -1;
    const [, blank = "", number] = /^(\s*)([1-9]\d{0,8})(?=\s*($|[)&|]|and\b|or\b))/.exec(rest) ?? [];
    const start = to + blank.length;
    if (number) return [{ from: start, to: start + number.length, text: String(Number(number) + step) }];
    const [, operand = "", margin] = (step > 0 ? /^([^&|]*?)( *- *1\b)/ : /^([^&|]*?)( *\+ *1\b)/).exec(rest) ?? [];
    return margin ? [{ from: to + operand.length, to: to + operand.length + margin.length, text: "" }] : [];
  });
}

function ofConditional(code: SourceFile, guard: Conditional): Weakening[] {
  const { bare } = code;
  const role = roleOf(code, guard);
  const refuses = role !== "permits";
  const reportsError = role === "refuses" && REPORTS_ERROR.test(slice(bare, guard.body));
  const test = slice(bare, guard.condition);
  const header = { from: guard.from, to: guard.condition.to };
  const justAllocated = /alloc|_new|create|dup\b/i.test(
    bare.slice(lineStart(bare, lineStart(bare, guard.from) - 1), guard.from),
  );
  const weakening = (kind: WeakeningKind, tested: string, edits: Edit[]): Weakening[] => {
    const rank = rankOf(tested, reportsError);
    const unlikely = (kind !== "off_by_one" && doesWork(tested)) || (rank === 1 && justAllocated);
    return rank === undefined ? [] : [{ kind, at: guard.from, rank: unlikely ? 2 : rank, edits }];
  };
  const whole = (): Weakening[] => {
    if (guard.isLoop || !guard.detachable || guard.body.from === guard.body.to) return [];
    if (refuses) return weakening(role === "clamps" ? "clamp_removed" : "check_removed", test, removal(code, guard));
    // Most such bodies are an optional step, so always running them rarely opens a flaw.
    const unwrapped = weakening("check_removed", test, unwrapping(code, guard));
    return unwrapped.map((each) => ({ ...each, rank: Math.min(2, each.rank + 1) }));
  };
  return [
    ...whole(),
    ...withoutClause(code, guard.condition, refuses).flatMap(([clause, edit]) =>
      weakening("clause_dropped", slice(bare, clause), replacement(code, header, edit)),
    ),
    ...offByOne(code, guard.condition, refuses).flatMap((edit) =>
      weakening("off_by_one", test, replacement(code, header, edit)),
    ),
  ];
}

/** `min(a, b)` or `a < b ? a : b`, to either operand. */
function ofClamps(code: SourceFile): Weakening[] {
  const { text, bare } = code;
  const calls = [...bare.matchAll(/(?<![\w.])(?:[Mm]ath\.|std::)?(?:min|max|MIN|MAX|Min|Max)\(/g)].map(
    ({ 0: name, index: from }) => {
      const end = closing(bare, from + name.length - 1);
      const operands = end < 0 ? [] : split(bare, { from: from + name.length, to: end }, /,/);
      const isDefinition = /^\s*[{:]/.test(bare.slice(end + 1, end + 80));
      return { from, to: end + 1, operands: operands.length === 2 && !isDefinition ? operands : [] };
    },
  );
  const choices = [...bare.matchAll(/(?<=[^=!<>]= |return )([^;?\n=]+=?[^;?\n=]*)\?([^;?:\n]+):([^;?:\n]+);/g)].map(
    ({ 0: all, 1: test = "", 2: first = "", index: from }) => {
      const to = from + all.length - 1;
      const colon = from + test.length + 1 + first.length;
      const both = [trimmed(bare, { from: from + test.length + 1, to: colon }), trimmed(bare, { from: colon + 1, to })];
      const isClamp =
        hasComparison(test) &&
        split(bare, { from, to }, /[?:,]/).length === 3 &&
        both.every((operand) => test.includes(slice(bare, operand)));
      return { from, to, operands: isClamp ? both : [] };
    },
  );
  return [...calls, ...choices].flatMap(({ operands, ...clamp }) =>
    operands.map((operand) => ({
      kind: "clamp_removed",
      at: clamp.from,
      rank: 0,
      edits: replacement(code, clamp, { ...clamp, text: slice(text, operand) }),
    })),
  );
}

/** `malloc(length + 1)`, without the room for its terminator. */
function ofAllocations(code: SourceFile): Weakening[] {
  const { bare } = code;
  return [...bare.matchAll(ALLOCATION)].flatMap(({ 0: name, index: at }) => {
    const call = { from: at, to: closing(bare, at + name.length - 1) + 1 };
    const slack = / *\+ *(\d+|sizeof\("_*"\))(?= *[),])/.exec(slice(bare, call));
    if (!slack) return [];
    const edit = { from: at + slack.index, to: at + slack.index + slack[0].length, text: "" };
    return [{ kind: "allocation_shortened", at, rank: 0, edits: replacement(code, call, edit) }];
  });
}

/** Every way to make one guard of a file let more through. */
export function weakeningsOf(code: SourceFile): Weakening[] {
  return [
    ...conditionalsIn(code).flatMap((guard) => ofConditional(code, guard)),
    ...ofClamps(code),
    ...ofAllocations(code),
  ];
}
