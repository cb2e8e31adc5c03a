import { setTimeout as sleep } from "node:timers/promises";
import type { Logger } from "pino";
import type { Forwarder } from "../accounts/forwarding.js";
import type { Users } from "../accounts/users.js";
import { type Actor, APPLIANCE } from "../store/audit.js";
import type { CaseStore } from "./case-store.js";
import type { RunIntake } from "./intake/operations.js";
import { type WorkerHost, WorkerPool } from "./worker-pool.js";

const FORWARD_MS = 1000;
const PRUNE_MS = 3_600_000;
/** So that a server that keeps being restarted spends its time on cases. */
const FIRST_PRUNE_MS = 60_000;
const LAST_FLUSH_MS = 3000;

interface BackgroundOptions {
  caseStore: CaseStore;
  users: Users;
  /** Who started the server. */
  actor: Actor;
  workers: number;
  host: WorkerHost;
  runIntake: RunIntake;
  forwarder: Forwarder | undefined;
  log: Logger;
  signal: AbortSignal;
}

/** What only one server of a home does: it runs the cases, prunes old data, and forwards the audit log. */
export class BackgroundWork {
  #workers: WorkerPool | undefined;

  constructor(private readonly options: BackgroundOptions) {}

  /** Why waiting cases are not being run, if the machine is the cause. */
  get obstacle(): string | undefined {
    return this.#workers?.obstacle;
  }

  /** A failure that lasts is logged once. */
  async #repeat(what: string, firstDelayMs: number, intervalMs: number, work: () => Promise<unknown>): Promise<void> {
    const { signal, log } = this.options;
    let failing = false;
    let waitMs = firstDelayMs;
    while (await sleep(waitMs, true, { signal }).catch(() => false)) {
      waitMs = intervalMs;
      try {
        await work();
        failing = false;
      } catch (err) {
        if (!failing) log.error({ err }, `${what} failed`);
        failing = true;
      }
    }
  }

  /** On a full disk the server still starts, so that people can read. */
  #tryWriting<T>(write: () => T): T | undefined {
    try {
      return write();
    } catch (err) {
      this.options.log.error({ err }, "the store cannot be written");
      return undefined;
    }
  }

  /** Returns the first administrator's secret, if there is no administrator yet. */
  start(): string | undefined {
    const { caseStore, users, actor, workers, host, runIntake, forwarder, log } = this.options;
    this.#workers = new WorkerPool(caseStore.queue, workers, host, log);
    void this.#repeat("retention", FIRST_PRUNE_MS, PRUNE_MS, () => runIntake(APPLIANCE, "prune", {}));
    if (forwarder) void this.#repeat("forwarding the audit log", 0, FORWARD_MS, () => forwarder.flush());
    this.#tryWriting(() => caseStore.store.audit.record(actor, "server.start", "server"));
    return users.hasAdministrator() ? undefined : this.#tryWriting(() => users.invite(APPLIANCE, null));
  }

  /** Call it once the signal has been aborted. */
  async stop(): Promise<void> {
    const { caseStore, actor, forwarder } = this.options;
    if (!this.#workers) return;
    await this.#workers.stop();
    this.#tryWriting(() => caseStore.store.audit.record(actor, "server.stop", "server"));
    await Promise.race([forwarder?.flush().catch(() => undefined), sleep(LAST_FLUSH_MS, undefined, { ref: false })]);
  }
}
