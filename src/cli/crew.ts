import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import type { Logger } from "pino";
import { packaged } from "../base/files.js";
import type { Queue } from "../cases/queue.js";

const TICK_MS = 250;
/** After a worker has failed, as on a full disk. */
const PAUSE_MS = 3000;

export const MAIN = packaged("dist/cli/main.js");

/**
 * A server's worker processes. They start when cases wait and end when none does, so that a source tree's memory, or
 * a crash, never reaches the server. Each ends when its standard input closes, and so never outlives the server.
 */
export class Crew {
  readonly #children = new Set<ChildProcess>();
  readonly #timer = setInterval(() => this.#guarded(() => this.#tick()), TICK_MS);
  #pausedUntil = 0;

  constructor(
    private readonly queue: Queue,
    private readonly size: number,
    private readonly log: Logger,
  ) {}

  #guarded(step: () => void): void {
    try {
      step();
    } catch (err) {
      this.#pausedUntil = Date.now() + PAUSE_MS;
      this.log.error({ err }, "the queue cannot be tended");
    }
  }

  #tick(): void {
    if (Date.now() < this.#pausedUntil) return;
    this.queue.recover();
    if (this.#children.size < this.size && this.queue.waiting(1).length > 0) this.#hire();
  }

  #hire(): void {
    const child = spawn(process.execPath, [MAIN, "work", "--supervised"], { stdio: ["pipe", "ignore", "ignore"] });
    this.#children.add(child);
    child.on("error", (err) => this.log.error({ err }, "a worker did not start"));
    child.on("close", (status, signal) => {
      this.#children.delete(child);
      if (status === 0) return;
      this.log.warn({ worker: child.pid, status, signal }, "a worker ended early");
      if (signal) this.#guarded(() => this.queue.crashed(child.pid as number));
      else this.#pausedUntil = Date.now() + PAUSE_MS;
    });
  }

  /** The cases that were running wait for the next start. */
  async stop(): Promise<void> {
    clearInterval(this.#timer);
    const ended = [...this.#children].map((child) => once(child, "close"));
    for (const child of this.#children) child.stdin?.end();
    await Promise.allSettled(ended);
    this.#guarded(() => this.queue.recover());
  }
}
