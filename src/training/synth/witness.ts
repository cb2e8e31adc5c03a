import { escapeRegExp } from "../../base/text.js";
import { type Outcome, outputOf } from "../../sandbox/sandbox.js";
import type { Failure } from "../../task/schema.js";
import { mistakeIn } from "../../verifier/controls.js";
import { crashIn, describeCrash, sanitizerCrashIn } from "../../verifier/crashes.js";
import { signatureOf } from "../../verifier/faults.js";

/** What shows a mutant's flaw, and runs clean on the original. It becomes the task's reproducer. */
export interface Witness {
  by: "input" | "tests";
  run: string;
  /** The input's file name and bytes. */
  name: string;
  data: string;
  failsWith: Failure;
  variants: string[];
  /** Inputs like it, which may be harmless. */
  near?: string[];
  /** What anyone who runs it sees. It says nothing of the change. */
  symptom: string;
  seconds: number;
}

/** Leaks come from skipped clean-up, and the others from the fuzzer's own limits. A guard prevents none of them. */
const NO_FLAW = /^(LeakSanitizer|libFuzzer: (timeout|out-of-memory))/;
const BROKEN = /\b(Syntax|Indentation|Reference|Name|UnboundLocal|Import)Error\b/;

export const failureText = (failure: Failure): string =>
  failure === "sanitizer" ? failure : `${failure.ignoreCase ? "(?i)" : ""}${failure.source}`;

/** How a run failed, in the terms of `fails_with`: by a sanitizer, the harness's own pattern or an uncaught error. */
export function failureIn(outcome: Outcome, own?: Failure): Failure | undefined {
  const output = outputOf(outcome);
  const report = sanitizerCrashIn(output);
  if (outcome.stopped || BROKEN.test(mistakeIn(outcome) ?? "")) return undefined;
  if (report) return NO_FLAW.test(report.kind) ? undefined : "sanitizer";
  if (own && signatureOf(outcome, own) !== undefined) return own;
  const crash = outcome.exitCode === 0 ? undefined : crashIn(output);
  return crash?.frames.length && !BROKEN.test(crash.kind)
    ? new RegExp(`\\b${escapeRegExp(crash.kind)}`, "m")
    : undefined;
}

export function symptomOf(outcome: Outcome, failure: Failure): string {
  const crash = crashIn(outputOf(outcome));
  return crash ? describeCrash(crash) : `"${signatureOf(outcome, failure)?.trim()}"`;
}
