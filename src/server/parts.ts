import type { Logger } from "pino";
import type { Forwarder } from "../accounts/forwarding.js";
import type { Sessions } from "../accounts/sessions.js";
import type { Users } from "../accounts/users.js";
import type { Desk } from "../cases/desk.js";
import type { RunErrand } from "../cases/intake/errands.js";
import type { Hardware } from "../model/hardware.js";
import type { Shelf } from "../model/shelf/shelf.js";
import type { Backend } from "./backend.js";
import type { Metrics } from "./metrics.js";

/** What any server needs to admit callers and answer them. */
export interface Door {
  desk: Pick<Desk, "home" | "store">;
  users: Users;
  sessions: Sessions;
  log: Logger;
  metrics?: Metrics;
}

/** All that the routes call. */
export interface Parts extends Door {
  backend: Backend;
  metrics: Metrics;
  desk: Desk;
  shelf: Shelf;
  hardware(): Promise<Hardware>;
  errand: RunErrand;
  /** Why waiting cases are not being run, if the machine is the cause. */
  obstacle(): string | undefined;
  /** The folders under which analysts may register a source, without links. */
  sourceRoots: string[];
  forwarder?: Forwarder;
}
