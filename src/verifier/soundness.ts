import { Fault } from "../base/errors.js";
import { writeDiff } from "../patch/changes.js";
import { parsePatch } from "../patch/parse.js";
import type { Prepared } from "./prepare.js";
import { type CheckResult, stoppingCheck, type Verdict } from "./verdict.js";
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
  // Presume the task sound, or `verify` would judge the reference fix a second time after a rejection.
  const presumedSound = { ...prepared, baseline: { ...prepared.baseline, referenceFailure: null } };
  const verdict = await verify({ task, patch, prepared: () => Promise.resolve(presumedSound), signal, onCheck });
  const stop = stoppingCheck(verdict.checks);
  if (stop?.status === "failed") {
    throw new Fault(
      "task_unsound",
      `The task ${task.id} rejects its own reference fix. ${stop.name}: ${stop.detail}\n${stop.evidence ?? ""}`.trim(),
    );
  }
  if (verdict.grade === null) throw new Fault("engine_failed", verdict.reason);
  if (prepared.baseline.referenceFailure !== null) {
    prepared.baseline.referenceFailure = null;
    await prepared.saveBaseline?.();
  }
  return verdict;
}
