import { readNodes, type SyntaxNode } from "../../task/syntax.js";
import { type ByteSpan, slice } from "../../verifier/derive/sample.js";
import { lineStart, type SourceFile, trimmed } from "./code.js";

/** An `if` or a loop, from its keyword to the end of its body. */
export interface Conditional extends ByteSpan {
  isLoop: boolean;
  condition: ByteSpan;
  /** Without its braces. */
  body: ByteSpan;
  /** Whether it is a statement of its own, with no `else`, so that the code around it is whole without it. */
  detachable: boolean;
}

const LOOPS = ["while_statement", "for_statement"];
const BRANCHES = ["if_statement", "elif_clause"];
const BRACKETED = ["parenthesized_expression", "condition_clause"];
/** What holds a list of statements, any of which may go. */
const STATEMENT_LISTS =
  /^(translation_unit|program|source_file|module|(statement_)?block|statement_list|compound_statement|constructor_body|preproc_\w+|\w+_case|case_statement|switch_default|switch_block_statement_group)$/;

const spanOf = ({ startIndex, endIndex }: SyntaxNode): ByteSpan => ({ from: startIndex, to: endIndex });
const withoutEnds = ({ from, to }: ByteSpan): ByteSpan => ({ from: from + 1, to: to - 1 });

function conditionOf(node: SyntaxNode, { bare, language }: SourceFile): ByteSpan | undefined {
  // Go's loop holds a bare condition, or a clause that has one.
  const clause = language === "go" && node.type === "for_statement" ? node.firstNamedChild : undefined;
  const isBare = clause && !["for_clause", "range_clause", "block"].includes(clause.type);
  const condition = isBare ? clause : (clause ?? node).childForFieldName("condition");
  if (!condition || condition.type === "empty_statement") return undefined;
  const isBracketed = BRACKETED.includes(condition.type) && language !== "go";
  return trimmed(bare, isBracketed ? withoutEnds(spanOf(condition)) : spanOf(condition));
}

function isDetachable(node: SyntaxNode, body: SyntaxNode, { language }: SourceFile): boolean {
  const { parent } = node;
  if (node.type === "elif_clause" || !parent || !STATEMENT_LISTS.test(parent.type)) return false;
  const declares = [node, node.childForFieldName("condition")].some((each) => each?.childForFieldName("initializer"));
  if (declares || node.childForFieldName("alternative")) return false;
  // Python has no empty block.
  if (language === "python") return parent.namedChildren.filter(({ type }) => type !== "comment").length > 1;
  return !/^(if|for|while|do|switch)_/.test(body.type);
}

function conditionalAt(node: SyntaxNode, code: SourceFile): Conditional[] {
  const { bare } = code;
  const condition = conditionOf(node, code);
  const body = node.childForFieldName("consequence") ?? node.childForFieldName("body");
  if (!condition || !body || body.hasError || node.children.some(({ isError, isMissing }) => isError || isMissing))
    return [];
  const whole = trimmed(bare, spanOf(body));
  const hasBraces = code.language !== "python" && bare[whole.from] === "{";
  const span = { from: node.startIndex, to: whole.to };
  // One that a preprocessor line cuts through stays as it is.
  if (bare.slice(lineStart(bare, span.from), condition.to).includes("##")) return [];
  return [
    {
      ...span,
      condition,
      body: hasBraces ? trimmed(bare, withoutEnds(whole)) : whole,
      isLoop: LOOPS.includes(node.type),
      detachable: isDetachable(node, body, code) && !slice(bare, span).includes("##"),
    },
  ];
}

export function conditionalsIn(code: SourceFile): Conditional[] {
  return readNodes(code.path, code.text, [...BRANCHES, ...LOOPS], (node) => conditionalAt(node, code));
}
