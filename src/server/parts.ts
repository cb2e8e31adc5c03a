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

/** All that the routes call. */
export interface Parts {
  backend: Backend;
  metrics: Metrics;
  log: Logger;
  desk: Desk;
  users: Users;
  sessions: Sessions;
  shelf: Shelf;
  hardware(): Promise<Hardware>;
  errand: RunErrand;
  /** The folders under which analysts may register a source, without links. */
  sourceRoots: string[];
  forwarder?: Forwarder;
}
