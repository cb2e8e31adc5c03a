import { Fault, isFault } from "../../base/errors.js";
import { sha256 } from "../../base/hash.js";
import { proposerOf } from "../../episode/proposer.js";
import type { Model } from "../../model/model.js";
import { writeDiff } from "../../patch/changes.js";
import type { LoadWatch } from "../../projects/load-watch.js";
import type { Task } from "../../task/task.js";
import { UnusableTask } from "../../verifier/baseline/runs.js";
import type { ProposedChanges } from "../../verifier/checks/scope.js";
import { type PreparationContext, type Prepared, prepare } from "../../verifier/prepare.js";
import { stoppingCheck, type Verdict } from "../../verifier/verdict.js";
import { verify } from "../../verifier/verify.js";
import { entryOfCheck, type Note } from "./timeline.js";

/** Prepares and verifies tasks for one run of a case, and puts each step on its timeline. */
export class TaskRunner {
  readonly #verdicts = new Map<string, Verdict>();

  constructor(
    private readonly context: PreparationContext,
    private readonly signal: AbortSignal,
    readonly note: Note,
    /** The model, once this run has loaded it. */
    private readonly loadedModel: () => Model | undefined = () => undefined,
  ) {}

  /** A task that cannot be used gives the reason, since analysts' sources often cannot be built as they come. */
  async prepare(task: Task, title: string, sandboxes = this.context.sandboxes): Promise<Prepared | string> {
    const onStep = (step: string): void => this.note({ kind: "step", text: `Preparing ${title}: ${step}` });
    try {
      return await prepare(task, { ...this.context, sandboxes }, onStep);
    } catch (error) {
      if (!isFault(error, "task_unsound", "task_flaky")) throw error;
      return error instanceof UnusableTask ? error.problem : error.message;
    }
  }

  /** The same changes are run only once. A failure of ours is thrown. */
  async verify(prepared: Prepared, title: string, patch: ProposedChanges, watchers?: LoadWatch[]): Promise<Verdict> {
    const { task } = prepared;
    const key = JSON.stringify([
      task.sha256,
      sha256(writeDiff(task.source, patch.changes)),
      patch.isUpstream,
      patch.isRelease,
      watchers?.map(({ subject }) => subject),
    ]);
    const known = this.#verdicts.get(key);
    if (known) return known;
    this.note({ kind: "step", text: `Running ${title}` });
    const model = this.loadedModel();
    const verdict = await verify({
      propose: model && proposerOf(model, this.signal),
      task,
      patch,
      watchers,
      signal: this.signal,
      prepared: () => Promise.resolve(prepared),
      onCheck: (check) => check.status !== "skipped" && this.note(entryOfCheck(check)),
    });
    const stop = stoppingCheck(verdict.checks);
    if (stop?.ours) throw new Fault("engine_failed", stop.detail);
    this.#verdicts.set(key, verdict);
    return verdict;
  }
}
