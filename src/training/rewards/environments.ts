import { Fault, isFault } from "../../base/errors.js";
import { oneLine } from "../../base/text.js";
import { requireSound } from "../../eval/check.js";
import { hashOf } from "../../eval/runner.js";
import type { EvalContext, SuiteTask, TaskEnvironment } from "../../eval/suite.js";

/** Limits memory use: each open task holds its source and its build in memory. */
const MAX_OPEN = 64;

const isTaskFault = (error: unknown): boolean => isFault(error, "task_unsound", "task_malformed", "task_flaky");

/** A suite's tasks. Each is opened when first asked for, and dropped when it has been idle. */
export class Environments {
  readonly #items: Map<string, SuiteTask>;
  readonly #open = new Map<string, { environment: Promise<TaskEnvironment>; expiry: NodeJS.Timeout }>();
  readonly #hashes = new Map<string, string>();
  readonly #sound = new Map<string, Promise<void>>();

  constructor(
    readonly items: SuiteTask[],
    private readonly setting: { evalContext: EvalContext; idleSeconds: number; onFirstUse(item: SuiteTask): void },
  ) {
    this.#items = new Map(items.map((item) => [item.id, item]));
  }

  get openCount(): number {
    return this.#open.size;
  }

  item(task: string): SuiteTask {
    const item = this.#items.get(task);
    if (item) return item;
    throw new Fault("not_found", `There is no task ${oneLine(task)} here. /api/rewards/tasks lists them.`);
  }

  async #load(item: SuiteTask): Promise<TaskEnvironment> {
    const environment = await item.open(this.setting.evalContext);
    const previousHash = this.#hashes.get(item.id);
    const currentHash = hashOf(environment);
    if (!previousHash) this.setting.onFirstUse(item);
    else if (previousHash !== currentHash)
      throw new Fault("task_malformed", "The task or one of its images has changed. Start the server again.");
    this.#hashes.set(item.id, currentHash);
    await environment.prepare?.();
    return environment;
  }

  #drop(task: string): void {
    clearTimeout(this.#open.get(task)?.expiry);
    this.#open.delete(task);
  }

  /** A broken task fails at once until it expires. After a failure of ours, the next call tries again. */
  open(task: string): Promise<TaskEnvironment> {
    const environment = this.#open.get(task)?.environment ?? this.#load(this.item(task));
    this.#drop(task);
    const expiry = setTimeout(() => this.#drop(task), 1000 * this.setting.idleSeconds).unref();
    this.#open.set(task, { environment, expiry });
    for (const oldest of this.#open.keys()) if (this.#open.size > MAX_OPEN) this.#drop(oldest);
    return environment.catch((error: unknown) => {
      if (!isTaskFault(error)) this.#drop(task);
      throw error;
    });
  }

  /** An answer that earned 1 proves the task sound, so the known answer need not be graded. */
  markSound(task: string): void {
    this.#sound.set(task, Promise.resolve());
  }

  /** Rejects if the task fails its own known answer, since a 0 from it would then teach nothing. */
  requireSound(task: string, environment: TaskEnvironment): Promise<void> {
    const sound =
      this.#sound.get(task) ??
      requireSound(environment).catch((error: unknown) => {
        if (isTaskFault(error)) setTimeout(() => this.#sound.delete(task), 1000 * this.setting.idleSeconds).unref();
        else this.#sound.delete(task);
        throw error;
      });
    this.#sound.set(task, sound);
    return sound;
  }
}
