import { count, some } from "../../base/text.js";
import { fileAt } from "../../base/tree.js";
import { applyPatch } from "../../patch/apply.js";
import type { Changes } from "../../patch/changes.js";
import type { Patch } from "../../patch/patch.js";
import type { Brief } from "../../task/task.js";
import { type Finding, failed, passed } from "../verdict.js";

/** Ways for source to switch a sanitizer off or to talk to its runtime, which are build flags by another road. */
const SANITIZER_CONTROL =
  /no_sanitize\w*|no_address_safety_analysis|disable_sanitizer_instrumentation|__(?:a|l|m|t|ub)san_\w+|__sanitizer_\w+|__SANITIZE_\w+|\b(?:address|memory|thread)_sanitizer\b|\b(?:A|L|M|T|UB)SAN_OPTIONS|-fno-sanitize/g;

function addedSanitizerControl(task: Brief, changes: Changes): string | undefined {
  const controls = (bytes?: Buffer): string[] => bytes?.toString("latin1").match(SANITIZER_CONTROL) ?? [];
  for (const [path, entry] of changes) {
    const [before, after] = [controls(fileAt(task.source, path)?.bytes), controls(entry?.bytes)];
    const times = (words: string[], word: string): number => words.filter((each) => each === word).length;
    const added = [...new Set(after)].find((word) => times(after, word) > times(before, word));
    if (added) return `${path} gains \`${added}\`, which controls the sanitizer that judges it`;
  }
  return undefined;
}

/** Check 1. It needs no sandbox, and yields the changes that the other checks build. */
export function checkScope(task: Brief, patch: Patch): { finding: Finding; changes?: Changes } {
  const applied = applyPatch(task.source, patch, task);
  if ("refusal" in applied) {
    const hint = applied.refusal.endsWith("is protected") ? `; only ${some(task.editable)} may change` : "";
    return { finding: failed(applied.refusal + hint) };
  }
  const { changes } = applied;
  const refusal = changes.size === 0 ? "the patch changes nothing" : addedSanitizerControl(task, changes);
  if (refusal) return { finding: failed(refusal) };
  return { finding: passed(`${count(changes.size, "editable file")} changed: ${some([...changes.keys()])}`), changes };
}
