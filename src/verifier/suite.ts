import { stripVTControlCharacters } from "node:util";
import { clip, count, some } from "../base/text.js";
import { LANGUAGES } from "../languages/index.js";
import { type Language, REPORTS_FOLDER } from "../languages/language.js";
import { parseGoTest, parseJunit, parseTap, type TestReport, type TestResult } from "../languages/reports.js";
import { describeEnd, type Outcome, outputOf, type Sandbox, succeeded } from "../sandbox/sandbox.js";
import { quote } from "../sandbox/transfer.js";
import type { TestSuite } from "../task/schema.js";
import { type CheckOutcome, failed, passed } from "./verdict.js";

export interface SuiteRun {
  outcome: Outcome;
  /** A suite that reports by exit code has one only if it happens to print whole TAP, as `node --test` does. */
  report?: TestReport;
  xml?: string;
}

type TestCounts = [name: string, times: number][];

/** What a patched build's run of a suite must show. */
export interface Expectation {
  seconds: number;
  mustSucceed: boolean;
  mustComplete: boolean;
  mustPass: TestCounts;
  mayFail: TestCounts;
  /** Guards tests that cannot be required by name. */
  leastPasses: number;
  /** With no report, the lines that every run printed, in order: the only sign of an early `exit 0`. */
  steadyLines: string[];
  leastLines: number;
}

/** Real suites print a lot, and their reports hold it all again. */
const PROJECT_OUTPUT_BYTES = 48 * 2 ** 20;
const REPORT_FILES = `find ${REPORTS_FOLDER} /src -name node_modules -prune -o -type f \\( -path '${REPORTS_FOLDER}/*' -o -name 'TEST-*.xml' -newer ${REPORTS_FOLDER}.start \\)`;

async function runProjectTests(sandbox: Sandbox, run: string, language: Language, seconds: number): Promise<SuiteRun> {
  const script = `rm -rf ${REPORTS_FOLDER}; mkdir ${REPORTS_FOLDER}; : >${REPORTS_FOLDER}.start\n${run}`;
  const outcome = await sandbox.run({ script, seconds, outputBytes: PROJECT_OUTPUT_BYTES });
  const read = `${REPORT_FILES} -exec sh -c 'for file; do cat "$file"; printf "\\0"; done' sh {} +`;
  const files = await sandbox.run({ script: read, seconds: 60, outputBytes: PROJECT_OUTPUT_BYTES });
  const reports = files.stdout.toString().split("\0").filter(Boolean);
  const tests = language.readTests({ printed: stripVTControlCharacters(outputOf(outcome)), reports });
  // Several test runners may have run, so only the names of the tests can show that one broke off.
  return tests.length > 0 ? { outcome, report: { tests, complete: true } } : { outcome };
}

export async function runSuite(sandbox: Sandbox, { run, report }: TestSuite, seconds: number): Promise<SuiteRun> {
  if (report.kind === "language") return runProjectTests(sandbox, run, LANGUAGES[report.language], seconds);
  // A report that the build or an earlier run left must not stand in for this one's.
  const script = report.kind === "junit" ? `rm -rf -- ${quote(report.path)}\n${run}` : run;
  const outcome = await sandbox.run({ script, seconds });
  if (report.kind === "go") return { outcome, report: parseGoTest(outcome.stdout.toString()) };
  if (report.kind !== "junit") {
    const tap = parseTap(outcome.stdout.toString());
    return report.kind === "tap" || (tap.complete && tap.tests.length > 0) ? { outcome, report: tap } : { outcome };
  }
  // Maven and Gradle write a folder, with a file for each class.
  const each = `for file in "$path"/*.xml; do sed '1s/<?xml[^>]*>//' "$file"; done`;
  const read = `path=./${quote(report.path)}; if [ -d "$path" ]; then echo '<all>'; ${each}; echo '</all>'; else cat "$path"; fi`;
  const xml = (await sandbox.run({ script: read, seconds: 30 })).stdout.toString();
  return { outcome, report: parseJunit(xml), xml };
}

function tally(run: SuiteRun, ...statuses: TestResult["status"][]): Map<string, number> {
  const times = new Map<string, number>();
  for (const { name, status } of run.report?.tests ?? []) {
    if (statuses.includes(status)) times.set(name, (times.get(name) ?? 0) + 1);
  }
  return times;
}

const total = (times: Map<string, number>): number => [...times.values()].reduce((sum, each) => sum + each, 0);

function combineTallies(tallies: Map<string, number>[], pick: (...values: number[]) => number): TestCounts {
  const names = new Set(tallies.flatMap((each) => [...each.keys()]));
  const picked = [...names].map((name): TestCounts[number] => [
    name,
    pick(...tallies.map((each) => each.get(name) ?? 0)),
  ]);
  return picked.filter(([, times]) => times > 0);
}

/** Lines of standard output without their numbers, which hold times and counts, and without make's own messages. */
function linesOf({ outcome }: SuiteRun): string[] {
  const lines = outcome.stdout.toString().split("\n");
  return lines.map((line) => line.replace(/\d+/g, "0").trim()).filter((line) => line && !/^make(\[0\])?: /.test(line));
}

/** Expects of a patched build whatever all of these runs agree on. */
export function expectLike(runs: SuiteRun[]): Expectation {
  const outputs = runs.map(linesOf);
  const sets = outputs.map((lines) => new Set(lines));
  const steady = (outputs[0] ?? []).filter((line) => sets.every((set) => set.has(line)));
  return {
    seconds: Math.max(...runs.map(({ outcome }) => outcome.seconds)),
    mustSucceed: runs.every(({ outcome }) => succeeded(outcome)),
    mustComplete: runs.every(({ report }) => report?.complete),
    mustPass: combineTallies(
      runs.map((run) => tally(run, "passed")),
      Math.min,
    ),
    mayFail: combineTallies(
      runs.map((run) => tally(run, "failed")),
      Math.max,
    ),
    leastPasses: 1,
    steadyLines: runs.every(({ report }) => report) ? [] : steady,
    leastLines: Math.min(...outputs.map((lines) => lines.length)),
  };
}

/** Expects only what both do. */
export function narrowed(a: Expectation, b: Expectation): Expectation {
  return {
    ...a,
    mustSucceed: a.mustSucceed && b.mustSucceed,
    mustPass: combineTallies([new Map(a.mustPass), new Map(b.mustPass)], Math.min),
    mayFail: combineTallies([new Map(a.mayFail), new Map(b.mayFail)], Math.max),
  };
}

/** Expects every test of a run to pass, whether or not it did in that run. */
export function expectAllToPass(run: SuiteRun): Expectation {
  const like = expectLike([run]);
  const steadyLines = like.mustSucceed ? like.steadyLines : [];
  const seconds = run.outcome.stopped ? Number.MAX_SAFE_INTEGER : like.seconds;
  // Failures cannot be required to pass by name or by number: a failing hook or file adds entries of its own.
  const leastPasses = Math.max(1, total(tally(run, "passed")) + Math.min(1, total(tally(run, "failed"))));
  return { ...like, seconds, steadyLines, mustSucceed: true, mayFail: [], leastPasses };
}

export function compareSuite(run: SuiteRun, expected: Expectation): CheckOutcome {
  const { outcome, report } = run;
  const evidence = clip(outputOf(outcome), 4000);
  if (outcome.stopped) return failed(`the test command ${describeEnd(outcome)}`, evidence);

  const passes = tally(run, "passed");
  const allowed = new Map(expected.mayFail);
  const broken = new Set(
    [...tally(run, "failed")].filter(([name, times]) => times > (allowed.get(name) ?? 0)).map(([name]) => name),
  );
  const failures = (report?.tests ?? []).filter(({ name, status }) => status === "failed" && broken.has(name));
  if (failures.length > 0) {
    const names = failures.map(({ name, section }) =>
      section && !name.includes(section) ? `${section}: ${name}` : name,
    );
    const fromFirstFailure = evidenceFrom(outputOf(outcome), /^\s*(not ok\b|--- FAIL)/m);
    return failed(`${count(failures.length, "test")} failed: ${some([...new Set(names)])}`, fromFirstFailure);
  }
  if (expected.mustSucceed && !succeeded(outcome)) return failed(`the test command ${describeEnd(outcome)}`, evidence);
  const vanished = expected.mustPass.filter(([name, times]) => (passes.get(name) ?? 0) < times).map(([name]) => name);
  if (vanished.length > 0) return failed(`tests that should pass did not run: ${some(vanished)}`, evidence);
  if (report && (total(passes) < expected.leastPasses || (expected.mustComplete && !report.complete))) {
    return failed("the tests ended before their report was complete", evidence);
  }
  const lines = expected.steadyLines.length > 0 ? linesOf(run) : [];
  const printed = new Set(lines);
  const missing = lines.length < expected.leastLines ? expected.steadyLines.filter((line) => !printed.has(line)) : [];
  if (missing.length > 0 && missing.at(-1) === expected.steadyLines.at(-1)) {
    return failed("the test command exited with status 0 before the end of its usual output", evidence);
  }
  if (missing.length > 0) {
    const detail = `the test command passed but left out usual lines (${some(missing, 3)}); a tap or junit report would show whether tests vanished`;
    return { status: "inconclusive", detail, evidence };
  }
  return passed(report ? `${count(total(passes), "test")} passed` : "the test command passed");
}

function evidenceFrom(output: string, start: RegExp): string {
  return clip(output.slice(Math.max(0, output.search(start))), 4000);
}
