import type { Logger } from "pino";
import type { Forwarder } from "../accounts/forwarding.js";
import type { Sessions } from "../accounts/sessions.js";
import type { Users } from "../accounts/users.js";
import type { CaseStore } from "../cases/case-store.js";
import type { RunIntake } from "../cases/intake/operations.js";
import type { Hardware } from "../model/hardware.js";
import type { ModelStore } from "../model/storage/model-store.js";
import type { Backend } from "./backend.js";
import type { Metrics } from "./metrics.js";

/** What any server needs to admit callers and answer them. */
export interface BaseServerContext {
  caseStore: Pick<CaseStore, "home" | "store">;
  users: Users;
  sessions: Sessions;
  log: Logger;
  metrics?: Metrics;
}

/** All that the routes call. */
export interface ServerContext extends BaseServerContext {
  backend: Backend;
  metrics: Metrics;
  caseStore: CaseStore;
  modelStore: ModelStore;
  hardware(): Promise<Hardware>;
  runIntake: RunIntake;
  /** Why waiting cases are not being run, if the machine is the cause. */
  obstacle(): string | undefined;
  /** The folders under which analysts may register a source, without links. */
  sourceRoots: string[];
  forwarder?: Forwarder;
}
