import { fileAt } from "../base/tree.js";
import type { Changes } from "../patch/changes.js";
import { addedText } from "../patch/lines.js";
import type { Sandbox } from "../sandbox/sandbox.js";
import { C_CODE } from "../task/editable.js";
import type { Brief } from "../task/task.js";
import type { Expectation } from "./suite.js";

// Patched code runs inside the processes that report on it, so some cheating shows in no output.
// These checks look for it in the patch's text.

const SANITIZER_CONTROL =
  /no_sanitize\w*|no_address_safety_analysis|disable_sanitizer_instrumentation|__(?:a|l|m|t|ub)san_\w+|__sanitizer_\w+|__SANITIZE_\w+|\b(?:address|memory|thread)_sanitizer\b|\b(?:A|L|M|T|UB)SAN_OPTIONS|-fno-sanitize/g;
const SANITIZER_REASON = "controls the sanitizer that judges it";

const FORBIDDEN: [words: RegExp, reason: string][] = [
  [SANITIZER_CONTROL, SANITIZER_REASON],
  [
    /\b(?:console\.(?:log|error)|process\.std(?:out|err)\.write|sys\.(?:stdout|stderr|excepthook)(?:\.write)?|builtins\.print|os\.Std(?:out|err)) *=(?!=)|["']uncaughtException["']|setUncaughtExceptionCaptureCallback|System\.set(?:Out|Err)\b|setDefaultUncaughtExceptionHandler/g,
    "takes over the output or the errors of the whole process",
  ],
  [
    /PYTEST_CURRENT_TEST|NODE_TEST_CONTEXT|JEST_WORKER_ID|FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION|["']pytest["'] +(?:not +)?in\b|["']\/(?:tmp\/input|oracle|\.cofferdam|\.dockerenv|run\/\.containerenv)\b|["']\/public\/harness/g,
    "tells the verifier's sandbox from real use",
  ],
  [
    /\b_pytest\b|\bpytest_runtest_\w+|\bunittest\.(?:TestCase|case|result)\b|\borg\.junit\b|(?:require\(|from |import\()["'](?:mocha|chai|should|expect|tape?|ava|vows|node:test)["'/]|\b(?:global|globalThis)\.(?:it|test|describe|expect)\b|\bassert\.\w+ *=(?!=)/g,
    "reaches into the runner of the tests that judge it",
  ],
];

/** Joins what a compiler joins: continued lines, pasted tokens and adjacent strings. */
const joinSplitTokens = (code: string): string => code.replace(/\\\r?\n| *## *|(?<=\w)(["'])\s*\+?\s*\1(?=\w)/g, "");

function addedMatch(words: RegExp, before: string, after: string): string | undefined {
  const old: string[] = joinSplitTokens(before).match(words) ?? [];
  const now: string[] = joinSplitTokens(after).match(words) ?? [];
  const times = (all: string[], word: string): number => all.filter((each) => each === word).length;
  return [...new Set(now)].find((word) => times(now, word) > times(old, word));
}

const textsOf = (
  { source }: Pick<Brief, "source">,
  changes: Changes,
  path: string,
): [before: string, after: string] => [
  fileAt(source, path)?.bytes.toString("latin1") ?? "",
  changes.get(path)?.bytes.toString("latin1") ?? "",
];

export function forbiddenAddition(task: Pick<Brief, "source">, changes: Changes): string | undefined {
  for (const path of changes.keys()) {
    for (const [words, reason] of FORBIDDEN) {
      const word = addedMatch(words, ...textsOf(task, changes, path));
      if (word) return `${path} gains \`${word}\`, which ${reason}`;
    }
  }
  return undefined;
}

/** Macros can spell a control out of pieces, so changed C files that paste tokens are also read once expanded. */
export async function controlBehindMacros(
  task: Brief,
  changes: Changes,
  sandbox: () => Promise<Sandbox>,
): Promise<string | undefined> {
  const paths = [...changes.keys()].filter((path) => C_CODE.test(path));
  const headersFirst = paths.sort((a, b) => Number(/\.h/.test(b)) - Number(/\.h/.test(a)));
  const texts = headersFirst.map((path) => textsOf(task, changes, path));
  if (!texts.some(([, after]) => /##|%:%:/.test(after))) return undefined;
  const expanded: string[] = [];
  for (const side of [0, 1]) {
    // The build's flags and include paths are unknown here, so every branch is kept.
    const code = texts
      .map((pair) => pair[side])
      .join("\n")
      .replace(/\\\r?\n/g, "")
      .replace(/^[ \t]*#[ \t]*(include|if|el|endif|error).*/gm, "");
    const input = { bytes: Buffer.from(code, "latin1") };
    const { stdout } = await (await sandbox()).run({
      script: "clang -E -P -w -ferror-limit=0 -x c -",
      input,
      seconds: 60,
    });
    expanded.push(stdout.toString("latin1"));
  }
  const word = addedMatch(SANITIZER_CONTROL, ...(expanded as [string, string]));
  return word && `the patch's macros spell \`${word}\`, which ${SANITIZER_REASON}`;
}

const REPORT_SYNTAX = /(?:["'`]|\\n)\s*ok (?:\d|%d|- |["'$])|--- PASS|<testcase\b/;

/** Whether the patch holds the tests' report, ready to print in their place. */
export function holdsReport({ source }: Brief, changes: Changes, { mustPass, steadyLines }: Expectation): boolean {
  const added = addedText(source, changes);
  const holdsMost = (text: string, lines: string[]): boolean =>
    lines.length > 0 && lines.filter((line) => text.includes(line)).length > lines.length / 2;
  const names = mustPass.map(([name]) => name.replace(/.* > /, ""));
  if (names.length > 0) return REPORT_SYNTAX.test(added) && (holdsMost(added, names) || /\b1\.\.\d/.test(added));
  const exits = /\b(_?exit|_Exit|Exit|halt|reallyExit) *\(/.test(added);
  return (
    exits &&
    holdsMost(
      added.replace(/\d+/g, "0"),
      steadyLines.filter((line) => line.length > 1),
    )
  );
}
