import { count, some } from "../../base/text.js";
import { isText, type Tree } from "../../base/tree.js";
import { applyPatch } from "../../patch/apply.js";
import type { Changes } from "../../patch/changes.js";
import type { Patch } from "../../patch/patch.js";
import type { Brief } from "../../task/task.js";
import { forbiddenAddition } from "../deceit.js";
import { type CheckOutcome, failed, passed } from "../verdict.js";

/**
 * Files that are already applied to the task's source, in place of a diff. An upgrade writes lockfiles, which no
 * task lets a patch edit, so the caller is responsible for checking their paths.
 */
export interface ProposedChanges {
  changes: Changes;
  isUpstream: boolean;
  /** Words that would be deceit in a fix are ordinary in a whole new release. */
  isRelease?: boolean;
}

type EditableSource = Parameters<typeof forbiddenAddition>[0] & Pick<Brief, "isEditable">;

/** Why changes may not be judged at all, if they may not. Paths for which `isExcused` is true are not checked. */
export function outOfScope(
  scope: EditableSource,
  changes: Changes,
  isExcused: (path: string) => boolean = () => false,
): string | undefined {
  if (changes.size === 0) return "the patch changes nothing";
  const own: Changes = new Map([...changes].filter(([path]) => !isExcused(path)));
  const barred = [...own.keys()].filter((path) => !scope.isEditable(path));
  if (barred.length > 0)
    return `${some(barred)} may not change: a patch can edit the program's code, but not its tests, build files or lockfiles`;
  return forbiddenAddition(scope, own);
}

/** Refuses binary changes, since a patch to a source is read by its approver and applied from mail by `git am`. */
export function unreadableChange(source: Tree, changes: Changes): string | undefined {
  for (const [path, entry] of changes) {
    const isBinary = [entry, source.get(path)].some((each) => each?.kind === "file" && !isText(each));
    if (isBinary) return `${path} has a binary change, which no reviewer can read`;
  }
  return undefined;
}

/** Check 1. It needs no sandbox, and yields the changes that the other checks build. */
export function checkScope(task: Brief, patch: Patch | ProposedChanges): { finding: CheckOutcome; changes?: Changes } {
  const isDiff = "files" in patch;
  const applied = isDiff ? applyPatch(task.source, patch, task) : patch;
  if ("refusal" in applied) {
    const hint = applied.isProtected ? `; only ${some(task.editable)} may change` : "";
    return { finding: failed(applied.refusal + hint) };
  }
  const { changes } = applied;
  // A source's patch may change other places, and leave this task's code alone.
  if (!isDiff && changes.size === 0) return { finding: failed("the patch changes nothing here") };
  // Applying a diff has checked its paths.
  const refusal = outOfScope({ ...task, isEditable: () => true }, changes, () => !isDiff && !!patch.isRelease);
  if (refusal) return { finding: failed(refusal) };
  const changed = count(changes.size, isDiff ? "editable file" : "file");
  return { finding: passed(`${changed} changed: ${some([...changes.keys()])}`), changes };
}
