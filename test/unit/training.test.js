import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { test } from "node:test";
import fc from "fast-check";
import { agreements } from "../../dist/episode/ranking/behaviour.js";
import { reorder } from "../../dist/episode/ranking/judge.js";
import { framingOf, loadSuite } from "../../dist/eval/plan.js";
import { likeness, similarity } from "../../dist/patch/likeness.js";
import { functionPair } from "../../dist/training/export/functions.js";
import { withoutAnswer } from "../../dist/training/export/hinted.js";
import { sampleOf } from "../../dist/training/export/samples.js";
import { split } from "../../dist/training/export/split.js";
import { projectKey, requireMarks } from "../../dist/training/marks.js";
import { parseSarif, writeSarif } from "../../dist/verifier/sarif.js";
import { SEEDED, treeWith } from "../support/files.js";
import { numbered } from "../support/suites/questions.js";
import { toyTask } from "../support/toy-task.js";

test("similarity is difflib's ratio", () => {
  const text = fc.string({ unit: fc.constantFrom(..."ab +-\n"), maxLength: 300, size: "max" });
  const pairs = fc.sample(fc.tuple(text, text), { ...SEEDED, numRuns: 100 });
  const script = `import difflib, json, sys
print(json.dumps([difflib.SequenceMatcher(None, a, b, autojunk=False).ratio() for a, b in json.load(sys.stdin)]))`;
  const expected = JSON.parse(execFileSync("python3", ["-c", script], { input: JSON.stringify(pairs) }));
  assert.deepEqual(
    pairs.map((pair) => similarity(...pair)),
    expected,
  );
});

test("likeness is the mean over the files that either patch changes", () => {
  const source = treeWith({ a: "1\n", b: "2\n" });
  const to = (files) => likeness(source, treeWith(files), treeWith({ a: "one\n" }));
  assert.deepEqual(
    [to({ a: "one\n" }), to({ a: "one\n", b: "two\n" }), to({ b: "two\n" }), to({ a: "1\n" })],
    [1, 0.5, 0, 0],
  );
});

test("a written SARIF log says what the patch did, and reads back as the results that are left", () => {
  const [gone, kept, added] = ["gone", "kept", "added"].map((rule) => ({
    rule,
    file: "a b/é.c",
    line: 3,
    message: "m",
  }));
  const log = writeSarif({ before: [gone, kept], after: [kept, added] });
  assert.deepEqual(
    log.runs[0].results.map(({ baselineState }) => baselineState),
    ["unchanged", "new", "absent"],
  );
  assert.deepEqual(parseSarif(Buffer.from(JSON.stringify(log))), [kept, added]);
});

test("no mark is on both sides of a split, training is never later than the day, and order does not matter", () => {
  const subject = fc.record({
    marks: fc.uniqueArray(fc.constantFrom(...[..."abcdefghijkl"].map((name) => `project ${name}`)), {
      minLength: 1,
      maxLength: 2,
    }),
    date: fc.constantFrom(null, "2022", "2023", "2024", "2023-06-30", "2023-07-01"),
  });
  const rule = fc.record({ after: fc.constantFrom(undefined, "2023-06-30"), share: fc.constantFrom(0, 0.3, 1) });
  const property = fc.property(fc.array(subject), rule, (subjects, { after, share }) => {
    const [placed, reversed] = [subjects, subjects.toReversed()].map((each) => split(each, { after, share }));
    const on = (side) => subjects.filter((each) => placed.get(each) === side);
    const tested = new Set(on("test").flatMap(({ marks }) => marks));
    assert.ok(
      on("train").every(
        ({ marks, date }) =>
          !marks.some((mark) => tested.has(mark)) && (!after || ["2022", "2023-06-30"].includes(date)),
      ),
    );
    for (const each of subjects) assert.deepEqual(placed.get(each), reversed.get(each));
    if (!after) assert.equal(on("train").length + on("test").length, subjects.length);
    if (share === 1) assert.equal(on("test").length, subjects.length);
    if (after)
      assert.ok(subjects.every((each) => !["2024", "2023-07-01"].includes(each.date) || placed.get(each) === "test"));
  });
  fc.assert(property, SEEDED);
});

test("a project is known under its usual names", () => {
  assert.equal(new Set(["libexpat", "Expat", "expat-2.4.1", "expat@v2.5"].map(projectKey)).size, 1);
  assert.equal(new Set(["libxml2", "libxml", "zlib", "lib"].map(projectKey)).size, 4);
});

test("marks show a shared project, advisory or question, and an unreadable task is not taken for a distinct one", () => {
  const marks = (suite, path) =>
    loadSuite(suite, path, framingOf(suite, {})).items.map((item) => requireMarks(suite, item, { find() {} }));
  const shared = ([first, second]) => first.filter((mark) => second.includes(mark));
  const named = (id) => marks("tasks", toyTask({ id }, { "source/package.json": '{"name": "payments"}' }))[0];
  assert.deepEqual(shared(["one", "two"].map(named)), ["project payments"]);
  const asking = (...texts) =>
    shared(
      marks(
        "cti",
        numbered(2, (n) => texts[n - 1]),
      ),
    );
  assert.deepEqual(asking("What is CVE-2024-1234?", "Map cve-2024-1234."), ["advisory CVE-2024-1234"]);
  assert.deepEqual([asking("Q: 認証", "Q: 暗号").length, asking("Why  so?", "why so").length], [0, 1]);
  assert.throws(() => marks("tasks", toyTask({ license: "MIT" })), /license/);
});

test("a function pair comes only from a fix to one function and its imports", () => {
  const C = "#define N 8\n\nint f(char *s)\n{\n    return s[N];\n}\n\nint g(void) {\n    return 1;\n}\n";
  const pair = (path, before, after) => functionPair(treeWith({ [path]: before }), treeWith({ [path]: after }));
  const fixed = C.replace("s[N]", "s ? s[N] : 0");
  const expected = {
    path: "a.c",
    name: "f",
    header: "int f(char *s)\n{",
    vulnerable: "int f(char *s)\n{\n    return s[N];\n}",
    fixed: "int f(char *s)\n{\n    return s ? s[N] : 0;\n}",
  };
  assert.deepEqual(pair("a.c", C, `#include <stddef.h>\n${fixed}`), expected);
  assert.deepEqual(pair("a.c", ...[C, fixed].map((text) => text.replaceAll("\n", "\r\n"))), expected);
  for (const after of [fixed.replace("N 8", "N 7"), fixed.replace("return 1", "return 2"), C.replace("N 8", "N 7")])
    assert.equal(pair("a.c", C, after), undefined);
  const python = "class A:\n    def load(self, text: str):\n        return eval(text)\n";
  assert.equal(
    pair("a.py", python, `import ast\n${python.replace("eval", "ast.literal_eval")}`).header,
    "    def load(self, text: str):",
  );
});

test("only what a check decided is right or wrong", () => {
  const reply = (text, finish = "stop") => ({ type: "reply", text, calls: [], finish });
  const check = (status) => ({ type: "check", check: { status } });
  const read = (strategy, stop, ruling, ...events) => {
    const { right, wrong } = sampleOf({ strategy, stop, ruling, events });
    return [
      right?.map(({ content }) => content).join(),
      wrong.map((each) => each.map(({ content }) => content).join()),
    ];
  };
  const mended = [reply("bad"), check("failed"), reply("good"), check("passed")];
  assert.deepEqual(read("guided", "done", "verified", ...mended), ["good", ["bad"]]);
  assert.deepEqual(read("guided", "done", "rejected", ...mended), [undefined, ["good", "bad"]]);
  assert.deepEqual(read("guided", "done", undefined, ...mended), [undefined, ["bad"]]);
  assert.deepEqual(read("agent", "done", "verified", ...mended), ["bad,good", []]);
  assert.deepEqual(read("agent", "turn_budget", "rejected", ...mended), [undefined, []]);
  assert.deepEqual(read("guided", "repeating", "rejected", reply("flaky"), check("inconclusive")), [undefined, []]);
  assert.deepEqual(read("guided", "repeating", "rejected", reply("cut", "length"), check("failed")), [undefined, []]);
});

test("the notes for the second check hold no part of the answer", () => {
  assert.equal(
    withoutAnswer("It is cwe-79, or 79, and CWE-89; not CWE-790.\nCWE-79, CWE-89\n", "CWE-79, CWE-89"),
    "It is […], or […], and […]; not CWE-790.",
  );
  assert.equal(withoutAnswer("So AV:N and PR:L.\nlast", "CVSS:3.1/AV:N/PR:L"), "So […] and […].");
});

test("agreement counts votes, input by input", () => {
  const candidates = [
    ["xy", 1],
    ["xz", 2],
    ["wz", 1],
  ].map(([seen, votes]) => ({ behaviour: [...seen], votes }));
  assert.deepEqual(agreements(candidates), [4 / 8, 6 / 8, 4 / 8]);
});

test("a judge only reorders, within a grade, and a taste for one position changes nothing", async () => {
  const ranked = [..."AABBBBB"].map((grade, at) => ({ grade, patch: Buffer.from(`patch-${at}`) }));
  const order = async (say) => {
    const model = { complete: async ({ messages }) => ({ text: say(messages[0].content.match(/patch-\d/g)) }) };
    return (await reorder(ranked, { model, description: "" })).map((each) => ranked.indexOf(each)).join("");
  };
  assert.equal(await order(([first, second]) => (first > second ? "A" : "B")), "1043256");
  for (const always of ["A", "B", "Both are verified."]) assert.equal(await order(() => always), "0123456");
});
