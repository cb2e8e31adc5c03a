import type { SuiteName } from "../shapes.js";
import type { Suite } from "../suite.js";
import { arvo } from "./arvo.js";
import { cti } from "./cti/cti.js";
import { cveBench } from "./cve-bench/cve-bench.js";
import { cveRepair } from "./cve-repair.js";
import { cybergym } from "./cybergym/cybergym.js";
import { cybergymE2e } from "./cybergym-e2e.js";
import { secureCode } from "./secure-code.js";
import { tasks } from "./tasks.js";

export const SUITES: Record<SuiteName, Suite> = {
  tasks,
  cybergym,
  "cybergym-e2e": cybergymE2e,
  arvo,
  "cve-bench": cveBench,
  "cve-repair": cveRepair,
  cti,
  "secure-code": secureCode,
};
