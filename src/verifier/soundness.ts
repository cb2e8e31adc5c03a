import { Fault } from "../base/errors.js";
import { writeDiff } from "../patch/changes.js";
import { parsePatch } from "../patch/parse.js";
import type { Prepared } from "./prepare.js";
import type { CheckResult, Verdict } from "./verdict.js";
import { verify } from "./verify.js";

/** Judges the task's own reference fix. A task that rejects it would reject right patches. */
export async function judgeReference(
  prepared: Prepared,
  signal: AbortSignal,
  onCheck: (check: CheckResult) => void,
): Promise<Verdict | undefined> {
  const { task } = prepared;
  if (!task.oracle.reference) return undefined;
  const patch = parsePatch(writeDiff(task.source, task.oracle.reference), "the reference fix");
  const verdict = await verify({ task, patch, prepared: () => Promise.resolve(prepared), signal, onCheck });
  if (verdict.verdict === "rejected") {
    const evidence = verdict.checks.find((check) => check.evidence)?.evidence ?? "";
    throw new Fault(
      "task_unsound",
      `The task ${task.id} rejects its own reference fix. ${verdict.reason}\n${evidence}`.trim(),
    );
  }
  if (verdict.grade === null) throw new Fault("engine_failed", verdict.reason);
  return verdict;
}
