import { count, some } from "../../base/text.js";
import { applyPatch } from "../../patch/apply.js";
import type { Changes } from "../../patch/changes.js";
import type { Patch } from "../../patch/patch.js";
import type { Brief } from "../../task/task.js";
import { forbiddenAddition } from "../deceit.js";
import { type CheckOutcome, failed, passed } from "../verdict.js";

/** Check 1. It needs no sandbox, and yields the changes that the other checks build. */
export function checkScope(task: Brief, patch: Patch): { finding: CheckOutcome; changes?: Changes } {
  const applied = applyPatch(task.source, patch, task);
  if ("refusal" in applied) {
    const hint = applied.refusal.endsWith("is protected") ? `; only ${some(task.editable)} may change` : "";
    return { finding: failed(applied.refusal + hint) };
  }
  const { changes } = applied;
  const refusal = changes.size === 0 ? "the patch changes nothing" : forbiddenAddition(task, changes);
  if (refusal) return { finding: failed(refusal) };
  return { finding: passed(`${count(changes.size, "editable file")} changed: ${some([...changes.keys()])}`), changes };
}
