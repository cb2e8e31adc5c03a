import { posix } from "node:path";

export interface Frame {
  name: string;
  /** Relative to /src. A Java trace gives only the file's name. */
  file: string;
  line: number;
}

/** A sanitizer's report or an uncaught error, without what changes from run to run. */
export interface Crash {
  kind: string;
  /** The project's own frames, innermost first. For runaway recursion, those that repeat. */
  frames: Frame[];
  /** Whether the innermost frame of all is the project's. */
  direct: boolean;
}

const MAX_FRAMES = 8;
/** A report is the last thing that a program prints, and no line of one is long. */
const MAX_TEXT = 400_000;
const MAX_LINE = 1000;
const RECURSION = /stack[- ]overflow|RecursionError|StackOverflowError|Maximum call stack/;

type FrameLocation = [name: string | undefined, file: string | undefined, line: string | undefined];

function frameOf([name = "", path = "", line = "0"]: FrameLocation): Frame | undefined {
  const file = posix.normalize(path.replace(/^file:\/\//, "")).replace(/^\/src\//, "");
  return /^(\/|\.\.\/|<|\.$)|^node:|^evalmachine|^\[eval/.test(file) ? undefined : { name, file, line: Number(line) };
}

function crashOf(kind: string, all: (Frame | undefined)[]): Crash {
  const own = all.filter((frame) => frame !== undefined);
  const repeats = RECURSION.test(kind)
    ? own.filter(
        ({ name }, at) =>
          own.findIndex((each) => each.name === name) === at && own.findLastIndex((each) => each.name === name) > at,
      )
    : [];
  return { kind, frames: (repeats.length > 0 ? repeats : own).slice(0, MAX_FRAMES), direct: all[0] !== undefined };
}

/** The first unbroken run of lines that match. */
function stackIn(lines: string[], pattern: RegExp): string[] {
  const from = lines.findIndex((line) => pattern.test(line));
  const to = lines.findIndex((line, at) => at > from && !pattern.test(line));
  return from < 0 ? [] : lines.slice(from, to < 0 ? undefined : to);
}

const SANITIZER =
  /(?:ERROR|WARNING): (\w+Sanitizer: (?:detected memory leaks|attempting [\w-]+|[\w-]+)|libFuzzer: [a-z -]*[a-z])/;
const UNDEFINED = /(\S{0,300}):(\d+):\d+: runtime error: ([^:]{0,80})/;

function sanitizerCrash(lines: string[]): Crash | undefined {
  const at = lines.findIndex(
    (line) => SANITIZER.test(line) || (line.includes("runtime error") && UNDEFINED.test(line)),
  );
  if (at < 0) return undefined;
  const frames = stackIn(lines.slice(at), /^ *#\d+ 0x/).map((line) => {
    const [, name, file, number] = / in (.+) (\/src\/[^:]+)(?::(\d+))?(?::\d+)?$/.exec(line) ?? [];
    return name ? frameOf([name.replace(/\(.*/, ""), file, number]) : undefined;
  });
  const named = SANITIZER.exec(lines[at] ?? "")?.[1];
  if (named) return crashOf(named, frames);
  const [, file, line, what = ""] = UNDEFINED.exec(lines[at] ?? "") ?? [];
  const kind = `runtime error: ${what.replace(/-?\b(0x[0-9a-f]+|\d[\d.e+]*)\b/g, "N").trim()}`;
  return crashOf(kind, frames.some(Boolean) ? frames : [frameOf(["", file, line])]);
}

function pythonCrash(lines: string[]): Crash | undefined {
  const from = lines.lastIndexOf("Traceback (most recent call last):");
  const to = lines.findIndex((line, at) => at > from && /^\S/.test(line));
  if (from < 0 || to < 0) return undefined;
  const frames: (Frame | undefined)[] = [];
  for (const line of lines.slice(from, to)) {
    const [, file, number, name] = /^ {2}File "(.+)", line (\d+), in (.+)/.exec(line) ?? [];
    if (file) frames.push(frameOf([name, file, number]));
    else if (line.startsWith("  [Previous line repeated")) frames.push(frames.at(-1));
  }
  return crashOf(lines[to]?.split(":")[0] ?? "", frames.reverse());
}

function javaCrash(lines: string[]): Crash | undefined {
  const header = /^(?:Exception in thread "[^"]*" |Caused by: )?((?:[\w$]+\.)+[\w$]*(?:Exception|Error))\b/;
  const frame = /^\tat (?:\S+\/)?(\S+)\(([^:)]*)(?::(\d+))?\)/;
  // The last header is the root cause.
  const at = lines.findLastIndex((line) => header.test(line));
  const frames = stackIn(lines.slice(at), frame).map((line) => {
    const [, name = "", file, number] = frame.exec(line) ?? [];
    return /^(javax?|jdk|sun|com\.sun)\./.test(name) ? undefined : frameOf([name, file, number]);
  });
  return at < 0 || frames.length === 0 ? undefined : crashOf(header.exec(lines[at] ?? "")?.[1] ?? "", frames);
}

function goCrash(lines: string[]): Crash | undefined {
  const at = lines.findIndex((line) => /^(panic|fatal error): /.test(line));
  const from = lines.findIndex((line, index) => index > at && /^goroutine \d+ .*\]:$/.test(line));
  if (at < 0 || from < 0) return undefined;
  const stack = stackIn(lines.slice(from + 1), /./);
  // A panic that was recovered and raised again begins below the last call of `panic`.
  const origin = stack.slice(stack.findLastIndex((line) => line.startsWith("panic(")) + 1);
  const frames = origin.flatMap((line, index) => {
    const [, file, number] = /^\t(\S+):(\d+)/.exec(origin[index + 1] ?? "") ?? [];
    const name = line.replace(/\([^()]*\)$/, "").replace(/^.*\//, "");
    return file && !name.startsWith("runtime.") ? [frameOf([name, file, number])] : [];
  });
  const kind = /^(panic: runtime error: |fatal error: )[a-z ]*[a-z]/.exec(lines[at] ?? "")?.[0] ?? "panic";
  return crashOf(kind, frames);
}

function nodeCrash(lines: string[]): Crash | undefined {
  const header = /^(?:Uncaught )?(\w*Error)(?: \[\w+\])?(?:$|: (Maximum call stack)?)/;
  const top = lines.findIndex((line) => line.startsWith("    at "));
  const [, kind, recursion] =
    header.exec(lines.slice(0, Math.max(0, top)).findLast((line) => header.test(line)) ?? "") ?? [];
  if (!kind) return undefined;
  const frames = stackIn(lines, /^ {4}at /).map((line) => {
    const [, name, file, number] =
      /^ {4}at (?:async )?(?:(.+?)(?: \[as \S+\])? \()?([^()]+):(\d+):\d+\)?(?: \{)?$/.exec(line) ?? [];
    return frameOf([name?.split(/[. ]/).at(-1) ?? "<anonymous>", file, number]);
  });
  return crashOf(recursion ? `${kind}: ${recursion}` : kind, frames);
}

function linesOf(output: string): string[] {
  const text = output.length > 2 * MAX_TEXT ? `${output.slice(0, MAX_TEXT)}\n${output.slice(-MAX_TEXT)}` : output;
  // A report may start in the middle of a long line that the program left open.
  return text
    .split(/\r?\n/)
    .map((line) => (line.length > 2 * MAX_LINE ? line.slice(0, MAX_LINE) + line.slice(-MAX_LINE) : line));
}

/** A report of the address, undefined-behaviour, memory, thread or leak sanitizer, or of libFuzzer. */
export function sanitizerCrashIn(output: string): Crash | undefined {
  const at = output.search(/(?:ERROR|WARNING): (?:\w+Sanitizer|libFuzzer): |:\d+:\d+: runtime error: /);
  return at < 0 ? undefined : sanitizerCrash(linesOf(output.slice(Math.max(0, at - MAX_LINE))));
}

/** As `sanitizerCrashIn`, or else a Python, Java, Go or Node stack trace. */
export function crashIn(output: string): Crash | undefined {
  const lines = linesOf(output);
  return sanitizerCrashIn(output) ?? pythonCrash(lines) ?? javaCrash(lines) ?? goCrash(lines) ?? nodeCrash(lines);
}

export function describeCrash({ kind, frames: [top] }: Crash): string {
  return top ? `${kind} in ${top.name || top.file}` : kind;
}

export const isRecursion = ({ kind }: Crash): boolean => RECURSION.test(kind);

/** Whether two crashes lie in one function. Lines are left out, so they may come from different builds. */
export function inSameFunction(a: Crash, b: Crash): boolean {
  const first = a.frames[0];
  const second = b.frames[0];
  if (!first || !second) return !first && !second && a.kind === b.kind;
  if (isRecursion(a) || isRecursion(b))
    return a.kind === b.kind && a.frames.some(({ name }) => b.frames.some((other) => other.name === name));
  // A leak is reported where the memory was allocated, which says nothing about an access in that function.
  const isLeak = ({ kind }: Crash): boolean => kind.startsWith("LeakSanitizer");
  return first.name === second.name && first.file === second.file && isLeak(a) === isLeak(b);
}

/** A copy and the terminator written after it fail on neighbouring lines, by one flaw. */
const NEAR_LINES = 6;

/**
 * Whether two crashes of one build have one signature: nearly the same line, reached from the same function. The kind
 * may differ among memory errors, since one stray access lands in a red zone or on an unmapped page by its distance.
 */
export function sameSignature(a: Crash, b: Crash, anyCaller = false): boolean {
  if (!inSameFunction(a, b)) return false;
  if (isRecursion(a)) return true;
  const family = ({ kind }: Crash): string => kind.replace(/^(AddressSanitizer|panic: runtime error):.*/, "$1");
  const sameCaller = anyCaller || a.frames[1]?.name === b.frames[1]?.name;
  return (
    family(a) === family(b) && Math.abs((a.frames[0]?.line ?? 0) - (b.frames[0]?.line ?? 0)) <= NEAR_LINES && sameCaller
  );
}
