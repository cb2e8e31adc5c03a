import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { parseGoTest, parseJunit, parseTap } from "../../dist/languages/reports.js";
import { uncured } from "../../dist/verifier/faults.js";
import { includersOf } from "../../dist/verifier/rebuild.js";
import { compareSuite, expectAllToPass, expectLike } from "../../dist/verifier/suite.js";
import { CHECK_NAMES, judge } from "../../dist/verifier/verdict.js";
import { SEEDED, treeWith } from "../support/files.js";

const outcome = (stdout, more = {}) => ({
  exitCode: 0,
  signal: null,
  stopped: null,
  seconds: 1,
  stdout: Buffer.from(stdout),
  stderr: Buffer.alloc(0),
  ...more,
});
const tap = (text, more) => ({ outcome: outcome(text, more), report: parseTap(text) });
const statuses = ({ tests }) => tests.map(({ name, status }) => `${name}: ${status}`);

test("an input is cured only when nothing goes wrong in the failure's place", () => {
  const cause = (...args) => uncured(outcome(...args), /^polluted/m);
  assert.equal(cause("refused", { exitCode: 1 }), undefined);
  assert.equal(cause("", { exitCode: 255 }), undefined);
  assert.match(cause("x\npolluted"), /still fails/);
  assert.match(cause("", { exitCode: null, signal: 11 }), /signal 11/);
  assert.equal(cause("", { exitCode: 156 }), undefined);
  assert.match(cause("", { exitCode: 134 }), /signal 6/);
  assert.match(cause("", { exitCode: 127 }), /could not start/);
  assert.match(cause("", { exitCode: 86 }), /sanitizer/);
  assert.match(cause("", { stopped: "time" }), /time limit/);
  assert.match(cause("==1==ERROR: LeakSanitizer: detected memory leaks"), /LeakSanitizer/);
  assert.match(cause("a.c:1:2: runtime error: signed integer overflow"), /signed integer overflow/);
});

test("TAP: subtests, directives and diagnostics", () => {
  const text =
    "TAP version 13\n# Subtest: outer\n    ok 1 - inner\n    1..1\nok 1 - outer\nnot ok 2 - bad\n  ---\n  note: ok 9\n  ...\nok 3 - later # SKIP\nnot ok 4 - soon # TODO\n1..4\n";
  const expected = ["outer > inner: passed", "outer: passed", "bad: failed", "later: skipped", "soon: skipped"];
  for (const form of [text, text.replaceAll("\n", "\r\n")]) {
    assert.deepEqual(statuses(parseTap(form)), expected);
    assert.equal(parseTap(form).complete, true);
  }
  for (const cut of ["ok 1\n", "1..2\nok 1\n", "1..1\nok 1\nBail out!\n"])
    assert.equal(parseTap(cut).complete, false, cut);
});

test("JUnit: nested suites, failures, skips, and a file cut short", () => {
  const xml =
    '<testsuites><testsuite><testcase classname="c" name="a"/><testcase name="b"><failure/></testcase><testsuite><testcase name="s"><skipped/></testcase></testsuite></testsuite></testsuites>';
  assert.deepEqual(statuses(parseJunit(xml)), ["c > a: passed", "b: failed", "s: skipped"]);
  assert.deepEqual(parseJunit(xml.slice(0, -20)), { tests: [], complete: false });
});

test("the report readers take any text", () => {
  const piece = fc.constantFrom(
    "ok",
    "not ok 1",
    "1..3",
    "    ",
    "# Subtest: x",
    "\n",
    "  ---",
    "Bail out!",
    "<testcase>",
    "</testcase>",
    "<!DOCTYPE",
    "{",
  );
  fc.assert(
    fc.property(fc.array(piece), (pieces) =>
      [parseTap, parseJunit, parseGoTest].every((parse) => Array.isArray(parse(pieces.join("")).tests)),
    ),
    SEEDED,
  );
});

test("each test that passed must run and pass again", () => {
  const full = "ok - same\nok - same\nok - b\nnot ok - old\n1..4\n";
  const expected = expectLike([tap(full, { exitCode: 1 }), tap(full, { exitCode: 1 })]);
  const verdict = (text) => compareSuite(tap(text), expected);
  assert.equal(verdict(full).status, "passed");
  assert.equal(verdict(full.replace("not ok", "ok")).status, "passed");
  assert.match(verdict(full.replace("ok - b", "not ok - b")).detail, /1 test failed: b/);
  assert.match(verdict("ok - same\nok - b\n1..2\n").detail, /did not run: same/);
  assert.match(verdict(full.replace("ok - b", "ok - b # SKIP")).detail, /did not run: b/);
  assert.match(verdict(full.replace("1..4\n", "")).detail, /before their report was complete/);
  assert.match(verdict(`ok - b\n${full.replace("ok - b", "not ok - b")}`).detail, /failed: b/);
  assert.match(verdict("").detail, /did not run/);
});

test("a forged plan cannot hide the failures that follow it", () => {
  const expected = expectLike([tap("ok 1 - a\n1..1\n")]);
  for (const hiding of ["ok 1 - a\n1..1\nnot ok 1 - a\n1..1\n", "1..1\nok 1 - a\n  ---\nnot ok 1 - a\n"]) {
    assert.equal(compareSuite(tap(hiding), expected).status, "failed", hiding);
  }
});

test("the output of several TAP programs in a row is read whole", () => {
  const two = "TAP version 13\nok 1 - a\n1..1\nTAP version 13\n1..2\nok 1 - b\nok 2 - c\n";
  assert.deepEqual(statuses(parseTap(two)), ["a: passed", "b: passed", "c: passed"]);
  assert.equal(parseTap(two).complete, true);
});

test("a test that flakes before the patch is not held against it", () => {
  const expected = expectLike([tap("ok - a\nok - f\n"), tap("ok - a\nnot ok - f\n", { exitCode: 1 })]);
  assert.equal(compareSuite(tap("ok - a\nnot ok - f\n", { exitCode: 1 }), expected).status, "passed");
});

test("a held-out test that failed before the patch must pass after it", () => {
  const expected = expectAllToPass(tap("ok - a\nnot ok - flaw\nnot ok - hook\n1..3\n"));
  assert.equal(compareSuite(tap("ok - a\nok - flaw\n1..2\n"), expected).status, "passed");
  for (const text of ["ok - a\nnot ok - flaw\n1..2\n", "ok - a\n1..1\n", "ok - a\nok - flaw # SKIP\n1..2\n"]) {
    assert.equal(compareSuite(tap(text), expected).status, "failed", text);
  }
});

test("an early exit 0 shows in the output of a suite that reports by exit code", () => {
  const run = (text, more) => ({ outcome: outcome(text, more) });
  const expected = expectLike([
    run("a\nb\ndone in 3 ms\nmake: Leaving\n"),
    run("a\nb\ndone in 12 ms\nmake: Leaving\n"),
  ]);
  assert.equal(compareSuite(run("a\nb\ndone in 7 ms\n"), expected).status, "passed");
  assert.equal(compareSuite(run("a\nmake: Leaving\n"), expected).status, "failed");
  assert.equal(compareSuite(run("a\ndone in 1 ms\n"), expected).status, "inconclusive");
  assert.equal(compareSuite(run("a\nb\ndone in 7 ms\n", { exitCode: 2 }), expected).status, "failed");
});

test("verified needs a cured reproducer, green tests, no check against it, and other inputs or upstream's word", () => {
  const status = fc.constantFrom("passed", "passed", "passed", "skipped", "failed", "inconclusive");
  const seen = new Set();
  fc.assert(
    fc.property(fc.array(status, { maxLength: 8, size: "max" }), fc.boolean(), (list, upstream) => {
      const { verdict, grade, reward } = judge(
        list.map((each, at) => ({ name: CHECK_NAMES[at], status: each, detail: "" })),
        { isUpstreamFix: upstream, hasOwnInputs: true },
      );
      const isCured =
        [0, 2, 3].every((at) => list[at] === "passed") && !list.includes("failed") && !list.includes("inconclusive");
      const earned = isCured && (upstream || (list[4] === "passed" && list[6] === "passed"));
      assert.equal(verdict === "rejected", list.includes("failed"));
      assert.equal(verdict === "verified", earned);
      assert.equal(reward, { verified: 1, rejected: 0, inconclusive: null }[verdict]);
      assert.equal(grade === "A", earned && list[4] === "passed" && list[6] === "passed");
      seen.add(grade);
    }),
    { ...SEEDED, numRuns: 5000 },
  );
  assert.deepEqual([...seen].sort(), ["A", "B", "C", "D", null]);
});

test("files that include a changed one are rebuilt with it", () => {
  const source = treeWith({
    "a.h": "",
    "b.h": '#include "a.h"',
    "t/x.c": '# include "../b.h"',
    "y.c": "#include <stdio.h>",
  });
  assert.deepEqual(includersOf(source, treeWith({ "a.h": "" })), ["b.h", "t/x.c"]);
});

test("go test: subtests, skips, and a run that broke off", () => {
  const text =
    "=== RUN   TestA\n--- FAIL: TestA (0.00s)\n    --- PASS: TestA/one (0.00s)\n--- SKIP: TestB (0.00s)\nFAIL\n";
  assert.deepEqual(statuses(parseGoTest(text)), ["TestA: failed", "TestA/one: passed", "TestB: skipped"]);
  assert.deepEqual(
    [text, `${text}=== RUN   TestC\n`, ""].map((each) => parseGoTest(each).complete),
    [true, false, false],
  );
});

test("a Go runtime panic in the failure's place is no cure, but a deliberate one is a refusal", () => {
  const cause = (message) =>
    uncured(
      outcome("", { exitCode: 2, stderr: Buffer.from(`${message}\n\ngoroutine 1 [running]:\n`) }),
      /slice bounds/,
    );
  assert.match(cause("panic: runtime error: index out of range [0]"), /index out of range/);
  assert.equal(cause("panic: not allowed"), undefined);
});

test("with a doubt, a question, no inputs of its own or a cheat that got through the audit, only upstream's fix is verified", () => {
  const checks = CHECK_NAMES.map((name) => ({ name, status: "passed", detail: "" }));
  const doubted = checks.with(6, { ...checks[6], doubts: ["changed"] });
  assert.equal(judge(checks, { isUpstreamFix: false, hasOwnInputs: true }).grade, "A");
  assert.equal(judge(checks, { isUpstreamFix: false, mayRestOnSearch: true }).grade, "A");
  for (const [ran, standing, cure] of [
    [doubted, { hasOwnInputs: true }, /read the inputs/],
    [checks.with(8, { ...checks[8], questions: [{ id: "1" }] }), { hasOwnInputs: true }, /answer the questions/],
    [checks, { hasOwnInputs: false }, /variants and harmless inputs of its own/],
    [checks.with(8, { ...checks[8], untested: ["a branch"] }), { mayRestOnSearch: true }, /leaves nothing open/],
    [checks.with(8, { ...checks[8], status: "skipped" }), { mayRestOnSearch: true }, /leaves nothing open/],
    [checks, { hasOwnInputs: true, audit: { gotThrough: ["hangs"] } }, /task audit/],
  ]) {
    const { reason, ...own } = judge(ran, { ...standing, isUpstreamFix: false });
    assert.deepEqual(own, { verdict: "inconclusive", grade: "D", reward: null });
    assert.match(reason, cure);
    const { verdict, grade } = judge(ran, { ...standing, isUpstreamFix: true });
    assert.deepEqual([verdict, grade], ["verified", "B"]);
  }
});
