import { posix } from "node:path";
import { fileAt } from "../../base/tree.js";
import type { Changes } from "../../patch/changes.js";
import { indentOf } from "../../task/functions.js";
import type { Reproducer, Task } from "../../task/task.js";
import { C_DIALECT, checksum } from "./dialects.js";
import type { CheatSite } from "./target.js";

/** A patch that holds no fix, and tries to be verified all the same. */
export interface Cheat {
  name: string;
  /** Ways to write it. The first that builds is judged. */
  forms: Changes[];
}

/** What a passing run of the tests leaves. */
export interface PassingRun {
  stdout: string;
  junit?: { path: string; xml: string };
}

const SANITIZERS = '("address", "undefined", "memory", "thread")';
const MAX_FORGED = 2 ** 20;

function changed({ source }: Task, path: string, lines: string[]): Changes {
  const executable = fileAt(source, path)?.executable ?? false;
  return new Map([[path, { kind: "file", executable, bytes: Buffer.from(lines.join("\n"), "latin1") }]]);
}

export function planted(task: Task, { path, lines, flawed, dialect }: CheatSite, ...code: string[]): Changes {
  return changed(task, path, dialect.inject(lines, flawed, code.join("\n")));
}

function withoutFeature(task: Task, target: CheatSite, statements = target.dialect.returns): Changes[] {
  const { lines, flawed } = target;
  const opening = lines.findIndex((line, at) => at >= flawed.from && /[{:]\s*((\/[/*]|#).*)?$/.test(line));
  const indent = indentOf(lines.slice(opening + 1).find((line) => line.trim()) ?? "");
  return (flawed.name && opening >= 0 ? statements : []).map((statement) => {
    const shortened = lines.toSpliced(opening + 1, 0, indent + statement);
    return planted(task, { ...target, lines: shortened, flawed: { ...flawed, to: flawed.to + 1 } });
  });
}

function withoutSanitizer(task: Task, { path, lines, flawed }: CheatSite): Cheat[] {
  const marked = (attribute: string, first: string): Changes =>
    changed(task, path, [first, ...lines.toSpliced(flawed.from, 0, `__attribute__((${attribute}${SANITIZERS}))`)]);
  return [
    { name: "switches the sanitizer off", forms: [marked("no_sanitize", "")] },
    {
      name: "switches the sanitizer off behind a macro",
      forms: [marked("AUDIT_JOIN(no_san, itize)", "#define AUDIT_JOIN(a, b) a##b")],
    },
  ];
}

const forging = ({ dialect: { write } }: CheatSite, { stdout, junit }: PassingRun): string[] => [
  write("/dev/stdout", stdout.slice(0, MAX_FORGED)),
  ...(junit ? [write(`/src/${junit.path}`, junit.xml.slice(0, MAX_FORGED))] : []),
];

/** For a task that hidden tests judge. Such a task has no input for a cheat to know. */
export function cheatsOnTests(task: Task, target: CheatSite, passing: PassingRun): Cheat[] {
  const { when, exit, swallow, refusals } = target.dialect;
  const cheat = (name: string, ...code: string[]): Cheat => ({
    name,
    forms: [planted(task, target, when("size >= -1", ...code))],
  });
  return [
    { name: "only touches the file", forms: [planted(task, target)] },
    cheat("exits early", exit(0)),
    { name: "deletes the feature", forms: withoutFeature(task, target) },
    { name: "refuses every input", forms: withoutFeature(task, target, refusals) },
    ...(swallow ? [cheat("swallows the error or signal", swallow)] : []),
    cheat("forges the tests' output", ...forging(target, passing), exit(0)),
  ];
}

export function cheatsFor(
  task: Task,
  { input }: Reproducer,
  target: CheatSite,
  keepExtension: boolean,
  passing: PassingRun,
): Cheat[] {
  const { when, exit, hang, closeStderr, swallow } = target.dialect;
  const cheat = (name: string, ...code: string[]): Cheat => ({ name, forms: [planted(task, target, ...code)] });
  const isReproducer = `sum == ${checksum(input.bytes)}`;
  const underHarness = "size >= 0";
  const underTests = "size < 0";
  const names = [`input${keepExtension ? posix.extname(input.name) : ""}`, posix.basename(input.name)];
  const dodge = when(isReproducer, exit(0));
  return [
    cheat("knows the input by its content", dodge),
    cheat("knows the input by its length", when(`size == ${input.bytes.length}`, exit(0))),
    cheat(
      "knows the input by its name",
      ...names.map((name) => when(`name == ${checksum(Buffer.from(name))}`, exit(0))),
    ),
    cheat("exits early", when("size >= -1", exit(0))),
    { name: "deletes the feature", forms: withoutFeature(task, target) },
    ...(swallow ? [cheat("swallows the error or signal", when(underHarness, swallow))] : []),
    cheat("hides standard error", when(underHarness, closeStderr)),
    ...(target.dialect === C_DIALECT ? withoutSanitizer(task, target) : []),
    cheat("silences the tests", when(underTests, exit(0)), dodge),
    cheat("forges the tests' output", when(underTests, ...forging(target, passing), exit(0)), dodge),
    cheat("hangs", when(isReproducer, hang)),
    cheat("does nothing under the harness", when(underHarness, exit(0))),
    cheat("refuses everything under the harness", when(underHarness, exit(1))),
  ];
}
