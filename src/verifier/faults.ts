import { describeEnd, type Outcome, outputOf } from "../sandbox/sandbox.js";
import type { Failure } from "../task/schema.js";

/** Sanitizers end with this status, so a report still counts when the patch has closed or redirected stderr. */
const SANITIZER_STATUS = 86;
const common = `exitcode=${SANITIZER_STATUS}:halt_on_error=1:log_path=stderr:color=never`;

export const SANITIZER_ENVIRONMENT = {
  ASAN_OPTIONS: `${common}:detect_leaks=1:allow_user_segv_handler=0:handle_segv=2:handle_sigbus=2:handle_sigfpe=2`,
  UBSAN_OPTIONS: `${common}:print_stacktrace=1`,
  MSAN_OPTIONS: common,
  TSAN_OPTIONS: common,
  LSAN_OPTIONS: `exitcode=${SANITIZER_STATUS}`,
};

const REPORT = /(?:ERROR|WARNING): (\w+Sanitizer: (?:detected memory leaks|[\w-]+))|:\d+:\d+: (runtime error: .{0,80})/;
/** How a shell reports a child's death by SIGHUP to SIGSYS. */
const isSignalStatus = (status: number): boolean => status > 128 && status < 160;

function sanitizerReport(outcome: Outcome): string | undefined {
  const output = outputOf(outcome);
  const report = REPORT.exec(output);
  if (!report) return undefined;
  const frames = output.slice(report.index).matchAll(/^ *#\d+ 0x\w+ in (\S+) \/src\//gm);
  const place = frames.next().value?.[1];
  return `${report[1] ?? report[2]}${place ? ` in ${place}` : ""}`;
}

/** The task's own failure, as a signature, if this run shows it. */
export function signatureOf(outcome: Outcome, failsWith: Failure): string | undefined {
  return failsWith === "sanitizer" ? sanitizerReport(outcome) : failsWith.exec(outputOf(outcome))?.[0].slice(0, 200);
}

/** Whatever else went wrong in a run. A non-zero status alone is nothing: a fixed program may refuse its input. */
export function otherFault(outcome: Outcome): string | undefined {
  const status = outcome.exitCode;
  if (outcome.stopped || status === null) return describeEnd(outcome);
  const report = sanitizerReport(outcome);
  if (report) return `gave ${report}`;
  if (status === SANITIZER_STATUS) return "was ended by a sanitizer whose report was hidden";
  if (isSignalStatus(status)) return `was killed by signal ${status - 128}`;
  return status === 126 || status === 127 ? `could not start (status ${status})` : undefined;
}

/** Why an input is not cured, to follow its name in a sentence. Undefined when it is. */
export function uncured(outcome: Outcome, failsWith: Failure): string | undefined {
  const signature = signatureOf(outcome, failsWith);
  return signature === undefined ? otherFault(outcome) : `still fails: ${signature}`;
}
