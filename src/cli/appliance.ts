import { realpathSync } from "node:fs";
import { Forwarder } from "../accounts/forwarding.js";
import { Sessions } from "../accounts/sessions.js";
import { Users } from "../accounts/users.js";
import { Fault, fileProblem } from "../base/errors.js";
import { freeBytes } from "../base/files.js";
import { BackgroundWork } from "../cases/background.js";
import { intakeProcessRunner } from "../cases/intake/process.js";
import { detectHardware } from "../model/hardware.js";
import type { SyslogCollector } from "../net/syslog.js";
import type { ServerContext } from "../server/context.js";
import type { App } from "./app.js";

export interface ApplianceOptions {
  workers: number;
  sourceRoot?: string[];
  collector?: SyslogCollector;
}

export interface Appliance {
  parts: Omit<ServerContext, "backend" | "metrics">;
  /** Returns the first administrator's secret, if there is none yet. */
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
  const background = new BackgroundWork({
    caseStore,
    users,
    actor: app.actor,
    workers,
    host: { engineAnswers: () => app.engineAnswers(), freeBytes: () => freeBytes(app.home) },
    runIntake,
    forwarder,
    log,
    signal: stopping.signal,
  });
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
      obstacle: () => background.obstacle,
      sourceRoots: sourceRoot.map(realFolder),
    },
    startBackgroundWork: () => background.start(),
    stop() {
      stopping.abort();
      return background.stop();
    },
  };
}
