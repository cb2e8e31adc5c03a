import type { Crash } from "../crashes.js";
import type { Derived } from "../derive/derived.js";
import type { Fuzzed } from "../fuzzer.js";
import type { Observation } from "../observation.js";
import type { ScannerResult } from "../sarif.js";
import type { Expectation } from "../suite.js";
import type { AuditSummary } from "../verdict.js";

/** How the unpatched build behaves. It stays outside every sandbox. */
export interface Baseline {
  buildSeconds: number;
  /** Whether a patch is built on top of this build. Not if it is quick, leaves no file, or cannot run twice. */
  rebuildable: boolean;
  /** True only when the reproducer does not fail without its file extension. */
  keepExtension: boolean;
  reproducer?: { signature: string; output: string; crash?: Crash };
  /** See controls.ts. */
  controls: string[];
  /** By name. A variant that did not show the flaw proves no cure, but must stay clean. */
  variants: [name: string, showedFlaw: boolean][];
  regression: Expectation;
  heldOut?: Expectation;
  behaviour: [name: string, before: Observation][];
  derived?: Derived;
  fuzzed?: Fuzzed;
  scanned?: ScannerResult[];
  audit?: AuditSummary;
  /** See leaks.ts. */
  oldLeaks?: string[];
  /** Why the task rejects its own reference fix, or null. It is found out when the task first rejects a patch. */
  referenceFailure?: string | null;
  warnings: string[];
}
