import { grammarLiteral } from "../../model/grammar/rules.js";
import { show } from "../edit.js";
import type { Excerpt } from "./excerpts.js";

const MAX_REPLACED_LINES = 6;
const FENCE = "```";

/**
 * Limits a reply to one sentence of diagnosis and up to three edits, each tied to lines that were shown.
 * With `nearFault`, an edit starts no later than the line that failed: a guard after it would come too late.
 */
export function editGrammar(excerpts: Excerpt[], { nearFault }: { nearFault: boolean }): string {
  const anchors = new Set<string>();
  const runs = new Set<string>();
  for (const { lines, from, to, faultLine } of excerpts) {
    const shown = show(lines.slice(from, to)).split("\n");
    const last = nearFault && faultLine !== undefined ? faultLine - from : shown.length;
    for (const [at, first] of shown.entries()) {
      if (at > last || !/\w/.test(first)) continue;
      const run = shown.slice(at, at + MAX_REPLACED_LINES).map((line) => grammarLiteral(`${line}\n`));
      runs.add(run.reduceRight((rest, line) => `${line} (${rest})?`));
      anchors.add(grammarLiteral(`${first}\n`));
    }
  }
  const text = (literal: string): string => grammarLiteral(literal.replaceAll("~", FENCE));
  return [
    // A model that has said how many edits it will make stops after them. Otherwise it repeats edits up to the limit.
    String.raw`root ::= "Cause: " sentence "Edits: " ("1\n" edit | "2\n" edit edit | "3\n" edit edit edit)`,
    String.raw`sentence ::= ([^\n.] | "." [^ \n]){10,300} ".\n"`,
    "edit ::= insert | replace",
    `insert ::= ${text("Before this line:\n~\n")} anchor ${text("~\ninsert:\n~\n")} line{1,30} ${text("~\n")}`,
    `replace ::= ${text("Replace:\n~\n")} run ${text("~\nwith:\n~\n")} line{0,30} ${text("~\n")}`,
    `anchor ::= ${[...anchors].join(" | ") || "line"}`,
    `run ::= ${[...runs].join(" | ") || "line"}`,
    'line ::= ([^\\n`] [^\\n]{0,240})? "\\n"',
  ].join("\n");
}
