import { clip } from "../base/text.js";
import { describeEnd, type Outcome, outputOf } from "../sandbox/sandbox.js";
import type { Failure } from "../task/schema.js";
import { describeCrash, sanitizerCrashIn } from "./crashes.js";

/** Sanitizers end with this status, so a report still counts when the patch has closed or redirected stderr. */
export const SANITIZER_STATUS = 86;
const common = `exitcode=${SANITIZER_STATUS}:halt_on_error=1:log_path=stderr:color=never`;

/** Leaks are looked for by default. Asking for that here would overrule a harness that turns it off. */
export const SANITIZER_ENVIRONMENT = {
  ASAN_OPTIONS: `${common}:allow_user_segv_handler=0:handle_segv=2:handle_sigbus=2:handle_sigfpe=2`,
  UBSAN_OPTIONS: `${common}:print_stacktrace=1`,
  MSAN_OPTIONS: common,
  TSAN_OPTIONS: common,
  LSAN_OPTIONS: `exitcode=${SANITIZER_STATUS}`,
};

/** A command prefix that turns off symbol names in sanitizer reports, which is much quicker. */
export const WITHOUT_SYMBOLS = `export ${["A", "UB", "M", "L"].map((each) => `${each}SAN_OPTIONS=$${each}SAN_OPTIONS:symbolize=0`).join(" ")}; `;

/** Go turns what would be a fatal signal or a sanitizer's report in C into these. */
const GO_FAULT = /^(?:panic: runtime error|fatal error): .*(?=\n[\s\S]*^goroutine \d+ )/m;
/** How a shell reports a child's death: 128 plus a signal that kills. Other high statuses are negative error codes. */
const isSignalStatus = (status: number): boolean => (status > 128 && status < 144) || [152, 153, 159].includes(status);

/** Source under /src that Node or Python cannot compile, and a Java program that is not there. */
const NOT_LOADED = [
  /^(?:file:\/\/)?\/src\/.*:\d+\n(?:.*\n){1,4}(SyntaxError: .*)\n(?: +at .*\n)?? +at .*\b(?:wrapSafe|compileSourceTextModule|moduleStrategy|ModuleLoader)\b/m,
  /^ +File "\/src\/[^"]+", line \d+\n(?: .*\n)*((?:Syntax|Indentation|Tab)Error: .*)/m,
  /(Could not find or load main class .*)/,
];

function sanitizerReport(outcome: Outcome): string | undefined {
  const crash = sanitizerCrashIn(outputOf(outcome));
  return crash && describeCrash(crash);
}

/** The task's own failure, as a signature, if this run shows it. */
export function signatureOf(outcome: Outcome, failsWith: Failure): string | undefined {
  return failsWith === "sanitizer" ? sanitizerReport(outcome) : failsWith.exec(outputOf(outcome))?.[0].slice(0, 200);
}

/** The first of these errors that a failed run printed. A pattern's first group, if it has one, is the message. */
export function brokenCodeIn(outcome: Outcome, errors: RegExp[]): string | undefined {
  const output = outcome.exitCode === 0 ? "" : clip(outputOf(outcome), 20_000);
  const match = errors.map((pattern) => pattern.exec(output)).find(Boolean);
  return match ? `ran into broken code: ${(match[1] ?? match[0]).slice(0, 200)}` : undefined;
}

const isStartFailure = ({ exitCode }: Outcome): boolean => exitCode === 126 || exitCode === 127;

/** Whether the harness never read its input: it could not start, or its code does not load. */
export function neverRan(outcome: Outcome, failsWith: Failure): boolean {
  if (signatureOf(outcome, failsWith) !== undefined || outcome.stopped || sanitizerReport(outcome)) return false;
  return isStartFailure(outcome) || brokenCodeIn(outcome, NOT_LOADED) !== undefined;
}

/** Whatever else went wrong in a run. A non-zero status alone is not a fault: a fixed program may refuse its input. */
export function otherFault(outcome: Outcome): string | undefined {
  const status = outcome.exitCode;
  if (outcome.stopped || status === null) return describeEnd(outcome);
  const report = sanitizerReport(outcome);
  if (report) return `gave ${report}`;
  if (status === SANITIZER_STATUS) return "was ended by a sanitizer whose report was hidden";
  if (isSignalStatus(status)) return `was killed by signal ${status - 128}`;
  if (isStartFailure(outcome)) return `could not start (status ${status})`;
  const panic = status === 2 && GO_FAULT.exec(clip(outcome.stderr.toString(), 20_000));
  return panic ? `gave ${panic[0].slice(0, 200)}` : brokenCodeIn(outcome, NOT_LOADED);
}

/** Why an input is not cured, to follow its name in a sentence. Undefined when it is. */
export function uncured(outcome: Outcome, failsWith: Failure): string | undefined {
  const signature = signatureOf(outcome, failsWith);
  if (signature === undefined) return otherFault(outcome);
  // An earlier crash hides a leak, so it may be older than the patch.
  const leak = signature.startsWith("LeakSanitizer");
  return `${leak ? "gave" : "still fails:"} ${signature}`;
}

/** A command prefix that turns off leak detection. */
export const WITHOUT_LEAKS =
  "export ASAN_OPTIONS=$ASAN_OPTIONS:detect_leaks=0 LSAN_OPTIONS=$LSAN_OPTIONS:detect_leaks=0; ";
