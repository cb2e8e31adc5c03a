import { sha256 } from "../../base/hash.js";
import { escapeRegExp } from "../../base/text.js";
import type { FastRunner, Parameter } from "../../languages/fast-runner.js";
import { FUNCTION_TYPES, nameOf } from "../../task/functions.js";
import { readNodes, type SyntaxNode } from "../../task/syntax.js";

// Probes go into the source, and not into compiled code. So they work with any build command, and each belongs to a
// line of the patch.

export interface Probe {
  /** A `condition` has two slots: this one when it holds, and the next when it does not. */
  slot: number;
  kind: "condition" | "function" | "case" | "handler";
  path: string;
  /** Lines from 1. A function's are those of all its text. */
  from: number;
  to: number;
  /** A condition or a case as written, without white space. */
  text: string;
  functionName: string;
  /** For a condition of an `if`, the last line that runs only when it holds. */
  lastGuarded?: number;
}

export interface ProbedFile {
  text: string;
  probes: Probe[];
  nextSlot: number;
}

interface Insertion {
  at: number;
  text: string;
  /** Among insertions at one place, the lowest comes first. */
  rank: number;
}

const FUNCTIONS = [...FUNCTION_TYPES, "func_literal", "generator_function", "lambda", "lambda_expression"];
const BRANCHES = [
  "conditional_expression",
  "do_statement",
  "elif_clause",
  "for_clause",
  "for_statement",
  "if_clause",
  "if_statement",
  "ternary_expression",
  "while_statement",
];
const CASES = [
  "case_statement",
  "default_case",
  "expression_case",
  "switch_block_statement_group",
  "switch_case",
  "switch_default",
  "type_case",
];
const HANDLERS = ["catch_clause", "except_clause"];
const WRAPPERS = ["condition_clause", "expression_statement", "not_operator", "parenthesized_expression"];
const NOT_A_CONDITION = /^(true|false|integer|number(_literal)?|empty_statement|;|\w*declaration|\w+_clause)$/;
/** Where C wants a constant. */
const CONSTANT_PLACES = ["array_declarator", "enumerator", "static_assert_declaration", "template_argument_list"];
const ALLOCATION_REACH = 400;
const BYTE_ORDER_MARK = "\xef\xbb\xbf";

const partsOf = (node: SyntaxNode): SyntaxNode[] => node.namedChildren.filter(({ type }) => !type.endsWith("comment"));

function enclosingFunction(node: SyntaxNode): SyntaxNode | undefined {
  for (let outer = node.parent; outer; outer = outer.parent) {
    const isStatic = outer.type === "declaration" && /^(static|constexpr)\b/.test(outer.text);
    if (CONSTANT_PLACES.includes(outer.type) || isStatic) return undefined;
    if (FUNCTIONS.includes(outer.type)) return outer;
  }
  return undefined;
}

const runsAtCompileTime = (definition: SyntaxNode): boolean =>
  definition.children.some(({ type, text }) => type === "type_qualifier" && /^const(expr|eval)$/.test(text));

function conditionOf(branch: SyntaxNode, isPython: boolean): SyntaxNode | undefined {
  if (branch.children.some(({ type }) => type === "constexpr")) return undefined;
  if (isPython && branch.type === "conditional_expression") return partsOf(branch)[1];
  if (branch.type === "if_clause") return partsOf(branch)[0];
  const [first, second] = partsOf(branch);
  // Go's `for x < y {}` has no field for its condition.
  const isBareLoop = branch.type === "for_statement" && branch.childCount === 3 && second?.type === "block";
  return branch.childForFieldName("condition") ?? (isBareLoop ? first : undefined);
}

/** The parts of a condition between its `and`, `or` and `not`. */
function operandsOf(node: SyntaxNode): SyntaxNode[] {
  const operator = node.childForFieldName("operator")?.text ?? "";
  if (WRAPPERS.includes(node.type) || ["!", "&&", "||", "and", "or"].includes(operator))
    return (node.type === "condition_clause" ? partsOf(node).slice(-1) : partsOf(node)).flatMap(operandsOf);
  const bindsName = node.type === "instanceof_expression" && node.childForFieldName("name");
  return NOT_A_CONDITION.test(node.type) || node.hasError || bindsName || /\n\s*#\s*(if|e)/.test(node.text)
    ? []
    : [node];
}

/** No input makes an allocator fail, so such a test has only one way to go. */
function checksAllocation({ text, startIndex, endIndex }: SyntaxNode, source: string): boolean {
  const tested = /^(?:NULL\s*[=!]=\s*)?\(?\s*([\w.>[\]*-]+)\s*(?:$|[=!]=\s*(?:NULL|nullptr|0)$|=[^=])/.exec(text)?.[1];
  if (!tested) return false;
  const assignment = `(?<![\\w.>])${escapeRegExp(tested)}\\s*=\\s*(?:\\([^()]*\\)\\s*)?[\\w.>-]*(?:[mce]alloc|strn?dup)\\w*\\s*\\(`;
  return new RegExp(assignment, "i").test(source.slice(Math.max(0, startIndex - ALLOCATION_REACH), endIndex));
}

function parametersOf(definition: SyntaxNode): Parameter[] {
  const list = definition.childForFieldName("parameters");
  return (list ? partsOf(list) : []).flatMap((parameter) => {
    if (/splat|spread|rest|variadic/.test(parameter.type)) return [];
    const type = parameter.childForFieldName("type")?.text ?? "";
    const named = parameter.childrenForFieldName("name");
    const names = named.length > 0 ? named : [parameter.childForFieldName("left") ?? parameter.firstChild ?? parameter];
    return names.filter((name) => name.type === "identifier").map(({ text }) => ({ name: text, type }));
  });
}

/** A docstring, or "use strict", must stay first. */
const isLeadingString = (statement: SyntaxNode | undefined): boolean =>
  statement?.type === "expression_statement" && statement.firstChild?.type === "string";

/** Where a statement can go at the start of a block, and what must follow it there. */
function startOfBlock(block: SyntaxNode, source: string): { at: number; after: string } | undefined {
  const statements = partsOf(block);
  const [first, second] = statements;
  if (block.firstChild?.type === "{") {
    const mustLead = isLeadingString(first) || first?.type === "explicit_constructor_invocation";
    return { at: mustLead && first ? first.endIndex : block.firstChild.endIndex, after: "" };
  }
  const statement = isLeadingString(first) ? second : first;
  if (block.type !== "block" || !statement) return undefined;
  const indent = source.slice(source.lastIndexOf("\n", statement.startIndex) + 1, statement.startIndex);
  return { at: statement.startIndex, after: indent.trim() === "" ? `\n${indent}` : "; " };
}

/** Where the helpers go: after a package clause, or after Python's docstring and `__future__` imports. */
function topOf(path: string, source: string): number {
  const [place] = readNodes(path, source, ["module", "package_clause"], (node) => {
    if (node.type === "package_clause") return [node.endIndex];
    const isLeading = (each: SyntaxNode, at: number): boolean =>
      each.type === "future_import_statement" || (at === 0 && isLeadingString(each));
    return [partsOf(node).find((each, at) => !isLeading(each, at))?.startIndex ?? source.length];
  });
  return Math.max(place ?? 0, source.startsWith(BYTE_ORDER_MARK) ? BYTE_ORDER_MARK.length : 0);
}

function inserted(source: string, insertions: Insertion[]): string {
  const sorted = insertions.toSorted((a, b) => a.at - b.at || a.rank - b.rank);
  const pieces = sorted.map(({ at, text }, index) => source.slice(sorted[index - 1]?.at ?? 0, at) + text);
  return pieces.join("") + source.slice(sorted.at(-1)?.at ?? 0);
}

/** Puts a probe on each function, case, error handler and operand of a condition. `source` has a character a byte. */
export function withProbes(runner: FastRunner, path: string, source: string, firstSlot: number): ProbedFile {
  const tag = sha256(path).slice(0, 8);
  const insertions: Insertion[] = [];
  const probes: Probe[] = [];
  let nextSlot = firstSlot;
  const addProbe = (kind: Probe["kind"], node: SyntaxNode, within: SyntaxNode, text = ""): number => {
    const slot = nextSlot;
    nextSlot += kind === "condition" ? 2 : 1;
    const from = node.startPosition.row + 1;
    const to = kind === "case" || kind === "handler" ? from : node.endPosition.row + 1;
    probes.push({ slot, kind, path, from, to, text: text.replace(/\s+/g, ""), functionName: nameOf(within) ?? "" });
    return slot;
  };
  const addCondition = (operand: SyntaxNode, branch: SyntaxNode, within: SyntaxNode): void => {
    if (checksAllocation(operand, source)) return;
    const [before, after] = runner.aroundCondition(addProbe("condition", operand, within, operand.text), tag);
    const guarded = branch.type === "if_statement" && branch.childForFieldName("consequence");
    if (guarded) (probes.at(-1) as Probe).lastGuarded = guarded.endPosition.row + 1;
    const length = operand.endIndex - operand.startIndex;
    insertions.push({ at: operand.startIndex, text: before, rank: source.length - length + 1 });
    insertions.push({ at: operand.endIndex, text: after, rank: length - source.length - 1 });
  };
  const addBlock = (kind: "function" | "handler", node: SyntaxNode, within: SyntaxNode): void => {
    const block = node.childForFieldName("body") ?? partsOf(node).at(-1);
    const start = block && /block|body|compound/.test(block.type) && startOfBlock(block, source);
    if (!start) return;
    const parameters = kind === "function" ? parametersOf(node).slice(0, 4) : [];
    const text = runner.statement(addProbe(kind, node, within), tag, parameters) + start.after;
    insertions.push({ at: start.at, text, rank: 0 });
  };
  const addCase = (node: SyntaxNode, within: SyntaxNode): void => {
    const colon = node.children.findLast(({ type }) => type === ":");
    if (!colon) return;
    const slot = addProbe("case", node, within, source.slice(node.startIndex, colon.startIndex));
    insertions.push({ at: colon.endIndex, text: runner.statement(slot, tag, []), rank: 0 });
  };

  readNodes(path, source, [...FUNCTIONS, ...BRANCHES, ...CASES, ...HANDLERS], (node) => {
    const within = FUNCTIONS.includes(node.type) ? node : enclosingFunction(node);
    if (!node.isNamed || !within || runsAtCompileTime(within)) return [];
    if (within === node) {
      // In C, a statement after a macro or a preprocessor line may read as a function within a function.
      if (node.type !== "function_definition" || nameOf(node)) addBlock("function", node, within);
    } else if (HANDLERS.includes(node.type)) addBlock("handler", node, within);
    else if (CASES.includes(node.type)) addCase(node, within);
    else {
      const condition = conditionOf(node, path.endsWith(".py"));
      for (const operand of condition ? operandsOf(condition) : []) addCondition(operand, node, within);
    }
    return [];
  });
  if (probes.length === 0) return { text: source, probes, nextSlot };
  const { top, end } = runner.helpers(tag);
  insertions.push({ at: topOf(path, source), text: top, rank: -Infinity });
  return { text: inserted(source, insertions) + end, probes, nextSlot };
}
