import { realpathSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { Forwarder } from "../accounts/forwarding.js";
import { Sessions } from "../accounts/sessions.js";
import { Users } from "../accounts/users.js";
import { Fault, fileProblem } from "../base/errors.js";
import { freeBytes } from "../base/files.js";
import { WorkerPool } from "../cases/worker-pool.js";
import { detectHardware } from "../model/hardware.js";
import type { SyslogCollector } from "../net/syslog.js";
import type { ServerContext } from "../server/context.js";
import { APPLIANCE } from "../store/audit.js";
import type { App } from "./app.js";
import { intakeProcessRunner } from "./intake.js";

const FORWARD_MS = 1000;
const PRUNE_MS = 3_600_000;
/** So that a server that keeps being restarted spends its time on cases. */
const FIRST_PRUNE_MS = 60_000;
const LAST_FLUSH_MS = 3000;

export interface ApplianceOptions {
  workers: number;
  sourceRoot?: string[];
  collector?: SyslogCollector;
}

export interface Appliance {
  parts: Omit<ServerContext, "backend" | "metrics">;
  /** Starts what only one server of a home does: cases, retention and forwarding. Returns the first administrator's secret, if there is none yet. */
  startBackgroundWork(): string | undefined;
  stop(): Promise<void>;
}

function realFolder(path: string): string {
  try {
    return realpathSync(path);
  } catch (error) {
    throw new Fault("usage", `Cannot use ${path} as a --source-root: ${fileProblem(error)}.`);
  }
}

/** All of a server but its model. */
export async function openAppliance(
  app: App,
  { workers, sourceRoot = [], collector }: ApplianceOptions,
): Promise<Appliance> {
  const { store, log } = app;
  const caseStore = await app.caseStore();
  const users = new Users(store);
  const stopping = new AbortController();
  const runIntake = intakeProcessRunner(stopping.signal);
  const forwarder = collector && new Forwarder(store, app.guard, collector);
  let workerPool: WorkerPool | undefined;

  /** A failure that lasts is logged once. */
  async function repeat(what: string, first: number, every: number, work: () => Promise<unknown>): Promise<void> {
    let failing = false;
    for (let wait = first; await sleep(wait, true, { signal: stopping.signal }).catch(() => false); wait = every) {
      const failure = await work().then(
        () => undefined,
        (error: unknown) => ({ err: error }),
      );
      if (failure && !failing) log.error(failure, `${what} failed`);
      failing = !!failure;
    }
  }

  /** On a full disk the server still starts, so that people can read. */
  function recorded<T>(write: () => T): T | undefined {
    try {
      return write();
    } catch (err) {
      log.error({ err }, "the store cannot be written");
      return undefined;
    }
  }

  return {
    parts: {
      log,
      caseStore,
      users,
      runIntake,
      forwarder,
      modelStore: app.modelStore,
      sessions: new Sessions(store, users),
      hardware: () => detectHardware(app.env),
      obstacle: () => workerPool?.obstacle,
      sourceRoots: sourceRoot.map(realFolder),
    },
    startBackgroundWork() {
      const machine = { engineAnswers: () => app.engineAnswers(), freeBytes: () => freeBytes(app.home) };
      workerPool = new WorkerPool(caseStore.queue, workers, machine, log);
      void repeat("retention", FIRST_PRUNE_MS, PRUNE_MS, () => runIntake(APPLIANCE, "prune", {}));
      if (forwarder) void repeat("forwarding the audit log", 0, FORWARD_MS, () => forwarder.flush());
      recorded(() => store.audit.record(app.actor, "server.start", "server"));
      return users.hasAdministrator() ? undefined : recorded(() => users.invite(APPLIANCE, null));
    },
    async stop() {
      stopping.abort();
      if (!workerPool) return;
      await workerPool.stop();
      recorded(() => store.audit.record(app.actor, "server.stop", "server"));
      await Promise.race([forwarder?.flush().catch(() => undefined), sleep(LAST_FLUSH_MS, undefined, { ref: false })]);
    },
  };
}
