import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { text } from "node:stream/consumers";
import type { Logger } from "pino";
import { z } from "zod";
import { asFault } from "../base/errors.js";
import { packaged } from "../base/files.js";
import type { CaseQueue } from "./queue.js";

const TICK_MS = 250;
/** The pause after a worker fails. On a full disk it doubles each time, since each try costs a build. */
const PAUSE_MS = 3000;
const LONGEST_PAUSE_MS = 600_000;
/** Free space must grow by this much to end a pause early. A smaller change may be only a log file. */
const FREED_BYTES = 2 ** 20;

export const MAIN = packaged("dist/cli/main.js");

const failureSchema = z.object({ error: z.object({ code: z.string() }) });

/** Anyone may read these, so they name no path. The log has the whole error. */
const REASONS: Record<string, string> = {
  engine_failed: "The container engine does not answer.",
  store_failed: "The disk is full, or the store cannot be written.",
};

/** What workers need of the machine. */
export interface WorkerHost {
  engineAnswers(): Promise<boolean>;
  freeBytes(): Promise<number>;
}

interface Pause {
  code: string;
  until: number;
  freeBytes: number;
}

/**
 * A server's worker processes. They start when cases wait and end when none does, so that a source tree's memory, or
 * a crash, never reaches the server. Each ends when its standard input closes, and so never outlives the server.
 */
export class WorkerPool {
  readonly #children = new Set<ChildProcess>();
  readonly #timer = setInterval(() => void this.#tick(), TICK_MS);
  #pause: Pause | undefined;
  #diskFailures = 0;
  #isTicking = false;
  #isStopped = false;

  constructor(
    private readonly queue: CaseQueue,
    private readonly size: number,
    private readonly machine: WorkerHost,
    private readonly log: Logger,
  ) {}

  /** Why waiting cases are not being run, if the machine is the cause. */
  get obstacle(): string | undefined {
    return REASONS[this.#pause?.code ?? ""];
  }

  async #pauseFor(code: string): Promise<void> {
    const doublings = code === "store_failed" ? this.#diskFailures++ : 0;
    const until = Date.now() + Math.min(PAUSE_MS * 2 ** doublings, LONGEST_PAUSE_MS);
    const pause = { code, until, freeBytes: Number.POSITIVE_INFINITY };
    this.#pause = pause;
    pause.freeBytes = await this.machine.freeBytes().catch(() => pause.freeBytes);
  }

  async #isPauseOver(pause: Pause): Promise<boolean> {
    if (pause.code === "store_failed" && (await this.machine.freeBytes()) > pause.freeBytes + FREED_BYTES) return true;
    if (Date.now() < pause.until) return false;
    pause.until = Date.now() + PAUSE_MS;
    return pause.code !== "engine_failed" || this.machine.engineAnswers();
  }

  async #tick(): Promise<void> {
    if (this.#isTicking) return;
    this.#isTicking = true;
    try {
      if (this.#pause && (await this.#isPauseOver(this.#pause))) this.#pause = undefined;
      if (this.#pause || this.#isStopped) return;
      this.queue.recover();
      if (this.#children.size < this.size && this.queue.waiting(1).length > 0) this.#startWorker();
    } catch (err) {
      this.log.error({ err }, "the queue cannot be tended");
      await this.#pauseFor(asFault(err).code);
    } finally {
      this.#isTicking = false;
    }
  }

  #startWorker(): void {
    const child = spawn(process.execPath, [MAIN, "work", "--supervised", "--json"], {
      stdio: ["pipe", "pipe", "ignore"],
    });
    const printed = text(child.stdout).catch(() => "");
    this.#children.add(child);
    child.on("error", (err) => this.log.error({ err }, "a worker did not start"));
    child.on("close", async (status, signal) => {
      try {
        if (status === 0) this.#diskFailures = 0;
        else this.log.warn({ worker: child.pid, status, signal }, "a worker ended early");
        if (signal) this.queue.crashed(child.pid as number);
        else if (status !== 0) await this.#pauseFor(failureSchema.parse(JSON.parse(await printed)).error.code);
        // Queue its case again now, so that it shows as waiting during the pause.
        this.queue.recover();
      } catch (err) {
        if (!this.#pause) await this.#pauseFor(asFault(err).code);
      } finally {
        this.#children.delete(child);
      }
    });
  }

  /** The cases that were running wait for the next start. */
  async stop(): Promise<void> {
    this.#isStopped = true;
    clearInterval(this.#timer);
    const running = [...this.#children].filter(({ exitCode, signalCode }) => exitCode === null && signalCode === null);
    const ended = running.map((child) => once(child, "close"));
    for (const child of running) child.stdin?.end();
    await Promise.allSettled(ended);
    try {
      this.queue.recover();
    } catch (err) {
      this.log.error({ err }, "the queue cannot be tended");
    }
  }
}
