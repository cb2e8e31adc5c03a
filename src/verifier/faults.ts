import { clip } from "../base/text.js";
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

/** Interpreters exit with 1 both when a program refuses its input and when its code is broken. These mean broken. */
const BROKEN_CODE = [
  // Node: code that does not compile, is not found, names nothing, or throws while it is being required.
  /^(SyntaxError: .*)\n(?: +at .*\n)?? +at .*\b(?:wrapSafe|compileSourceTextModule|moduleStrategy|ModuleJob|ModuleLoader)\b/m,
  /^((?:Error(?: \[\w+\])?: Cannot find (?:module|package)|ReferenceError:) .*)/m,
  /^(\w*Error\b.*)\n(?: +at .*\n)*? +at Object\.<anonymous> \(\/src\/.*\n(?: +at .*node:.*\n)*? +at (?:Module\.)?require /m,
  // Python, likewise.
  /^ +File "[^"]+", line \d+\n(?: .*\n)*((?:Syntax|Indentation|Tab)Error: .*)/m,
  /^((?:Import|ModuleNotFound|Name|UnboundLocal)Error: .*)/m,
  /^ +(?:import|from) .*\n(?: +\^+\n)? +File "\/src\/[^"]+", line \d+, in <module>\n(?: .*\n)*(\w.*)/m,
  // Java.
  /(Could not find or load main class .*|java\.lang\.(?:NoClassDefFound|ExceptionInInitializer|NoSuchMethod)Error)/,
];

function brokenCode(outcome: Outcome): string | undefined {
  const end = clip(outputOf(outcome), 20_000);
  return BROKEN_CODE.map((pattern) => pattern.exec(end)?.[1])
    .find(Boolean)
    ?.slice(0, 200);
}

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
  if (status === 126 || status === 127) return `could not start (status ${status})`;
  const broken = status === 0 ? undefined : brokenCode(outcome);
  return broken && `ran into broken code: ${broken}`;
}

/** Why an input is not cured, to follow its name in a sentence. Undefined when it is. */
export function uncured(outcome: Outcome, failsWith: Failure): string | undefined {
  const signature = signatureOf(outcome, failsWith);
  return signature === undefined ? otherFault(outcome) : `still fails: ${signature}`;
}
