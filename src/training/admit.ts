import { renameSync, rmSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { isFault } from "../base/errors.js";
import { clip } from "../base/text.js";
import { type Tree, writeFolder } from "../base/tree.js";
import { loadTask } from "../task/load.js";
import type { Releases } from "../task/releases.js";
import type { Task } from "../task/task.js";
import { auditTask, type CheatResult } from "../verifier/audit/audit.js";
import { type PreparationContext, prepare } from "../verifier/prepare.js";
import { judgeReference } from "../verifier/soundness.js";
import { Dropped } from "./dropped.js";

export interface AdmitOptions {
  preparationContext: PreparationContext;
  releases: Releases;
  repeats: number;
  signal: AbortSignal;
}

async function vet(task: Task, { preparationContext, repeats, signal }: AdmitOptions): Promise<void> {
  const prepared = await prepare(task, preparationContext, () => undefined);
  const reference = await judgeReference(prepared, signal, () => undefined);
  if (reference?.verdict !== "verified") throw new Dropped("unsound", reference?.reason);
  const onCheat = ({ name, result }: CheatResult): void => {
    if (result === "got_through") throw new Dropped("audit_failed", `it verifies a cheat that ${name}`);
  };
  const { status, problems } = await auditTask(prepared, preparationContext, { repeats, signal, onCheat });
  if (status !== "passed") throw new Dropped("audit_failed", problems.join(" "));
}

/** Does what `task check` and `task audit` do, on the files as written. The folder appears only once they pass. */
export async function admit(
  files: Tree,
  folder: string,
  admission: AdmitOptions,
  inspect?: (task: Task) => void,
): Promise<void> {
  const partial = join(dirname(folder), `.${basename(folder)}.partial`);
  try {
    rmSync(partial, { recursive: true, force: true });
    writeFolder(partial, files);
    const task = await loadTask(partial, admission.releases);
    inspect?.(task);
    await vet({ ...task, folder }, admission);
    renameSync(partial, folder);
  } catch (error) {
    await admission.preparationContext.preparations.forget((each) => each === folder);
    if (!isFault(error, "task_flaky", "task_unsound") || admission.signal.aborted) throw error;
    throw new Dropped(error.code === "task_flaky" ? "flaky" : "unsound", clip(error.message, 1000));
  } finally {
    rmSync(partial, { recursive: true, force: true });
  }
}
