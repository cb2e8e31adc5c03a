import assert from "node:assert/strict";
import { cofferdam } from "./cli.js";

export const judged = async (args) => (await cofferdam(args)).json;
export const searchOf = ({ checks }) => checks.find(({ name }) => name === "search");
export const outline = (verdict) => JSON.stringify([verdict.reason, searchOf(verdict)]);

/** These tasks have a small budget or a reference fix, so even a search that finds nothing does not verify. */
export function assertNothingFound(verdict) {
  const { status, doubts, questions, untested } = searchOf(verdict);
  assert.deepEqual(
    [status, doubts, questions, untested],
    ["passed", undefined, undefined, undefined],
    outline(verdict),
  );
  assert.deepEqual([verdict.verdict, verdict.grade], ["inconclusive", "D"]);
}

export function assertOpen(verdict, warning) {
  assert.deepEqual([verdict.verdict, verdict.grade], ["inconclusive", "D"], outline(verdict));
  assert.match(verdict.warnings.join("\n"), warning);
}
