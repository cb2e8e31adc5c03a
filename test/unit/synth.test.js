import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import { Script } from "node:vm";
import fc from "fast-check";
import { stringify } from "yaml";
import { writeFolder } from "../../dist/base/tree.js";
import { tasks } from "../../dist/eval/suites/tasks.js";
import { parseGoTest, parseJunit, parseTap } from "../../dist/languages/reports.js";
import { withChanges } from "../../dist/patch/changes.js";
import { TaskCatalogue, tasksAbout } from "../../dist/task/catalogue.js";
import { licenceOf } from "../../dist/task/lineage.js";
import { loadTask } from "../../dist/task/load.js";
import { Releases } from "../../dist/task/releases.js";
import { copyOfGuard } from "../../dist/training/synth/copies.js";
import { openDestination } from "../../dist/training/synth/destination.js";
import { asHeldOut } from "../../dist/training/synth/held-out.js";
import { Journal } from "../../dist/training/synth/journal.js";
import { changesOf, mutantsOf } from "../../dist/training/synth/mutants.js";
import { loadOrigin } from "../../dist/training/synth/origin.js";
import { taskFiles } from "../../dist/training/synth/task-files.js";
import { failureIn } from "../../dist/training/synth/witness.js";
import { fileWith, folderWith, SEEDED, treeWith } from "../support/files.js";
import { GUARD, GUARDED, guardedTask } from "../support/guarded-project.js";
import { TOY_KEYS, toyTask } from "../support/toy-task.js";

const releases = new Releases(folderWith());
const load = (folder) => loadTask(folder, releases);
const projectOf = (files) => ({ source: treeWith(files), public: new Map(), isEditable: () => true });

/** What each mutant makes of one file. */
function weakened(path, text) {
  const project = projectOf({ [path]: text });
  return mutantsOf(project, 1).map((mutant) => changesOf(project, mutant).get(path).bytes.toString());
}

describe("every weakening of a guard", () => {
  const cases = {
    "a bound": ["a.c", "if (n >= MAX) return -1; use(n);", ["use(n);", "if (n > MAX) return -1; use(n);"]],
    "a literal bound": ["a.c", "if (n > 8) goto out; use(n);", ["use(n);", "if (n > 9) goto out; use(n);"]],
    "a margin": ["a.c", "if (n > size - 1) return 1; f();", ["f();", "if (n > size) return 1; f();"]],
    "two clauses": [
      "a.c",
      "if ((p == NULL) || (q == NULL)) { return 0; } f();",
      ["f();", "if (p == NULL) { return 0; } f();", "if (q == NULL) { return 0; } f();"],
    ],
    "a loop": [
      "a.c",
      "for (i = 0; i < n && s[i] == c; i++) f(i);",
      ["for (i = 0; i <= n && s[i] == c; i++) f(i);", "for (i = 0; s[i] == c; i++) f(i);"],
    ],
    "a clamp by assignment": ["a.c", "if (n > room) n = room; f(n);", ["f(n);"]],
    "a clamp by choice": ["a.c", "n = a < b ? a : b;", ["n = a;", "n = b;"]],
    "a clamp by call": ["a.js", "f(Math.min(g(a, 1), b));", ["f(g(a, 1));", "f(b);"]],
    "room for a terminator": ["a.c", "p = malloc(strlen(s) + 1);", ["p = malloc(strlen(s));"]],
    "a check that permits": ["a.java", "  if (p != null) {\n    a();\n    b();\n  }\n", ["  a();\n  b();\n"]],
    "a check with an else stays": ["a.c", "if (!p) return 1; else f();", []],
    "the body of a loop stays": ["a.c", "while (f(x))\n  if (!p) break;\ng();", []],
    "a choice of path is no guard": ["a.c", "if (kind == LIST) return list(); f();", []],
    "text that is not code": ["a.c", '/* if (!p) return; */ f("if (!p) return;");\n#define G if (!p) return;\n', []],
    "a check that a directive cuts": ["a.c", "if (!p) {\n#ifdef A\nreturn 1;\n#endif\n}\n", []],
    "a regular expression": ["a.js", "x = /if (n < 1) '/; y = a / b; // if (n < 1) return", []],
    Go: [
      "a.go",
      "\tif i >= len(s) {\n\t\treturn nil\n\t}\n\tf()\n",
      ["\tf()\n", "\tif i > len(s) {\n\t\treturn nil\n\t}\n\tf()\n"],
    ],
    "Go's declaring if stays": ["a.go", "\tif err := f(); err != nil {\n\t\treturn err\n\t}\n", []],
    Python: [
      "a.py",
      "def f(s):\n    if not s or s is None:  # why\n        raise ValueError(\n  s)\n    return s[0]\n",
      [
        "def f(s):\n    return s[0]\n",
        "def f(s):\n    if not s:\n        raise ValueError(\n  s)\n    return s[0]\n",
        "def f(s):\n    if s is None:\n        raise ValueError(\n  s)\n    return s[0]\n",
      ],
    ],
    "a Python block's only statement stays": ["a.py", "def f(s):\n    if not s:\n        raise E\nx = 1\n", []],
    "CRLF and other bytes are kept": [
      "a.c",
      "é();\r\n\r\n/* a\r\n b */\r\nif (!p)\r\n  return;\r\n\r\nf();",
      ["é();\r\n\r\nf();"],
    ],
  };
  for (const [name, [path, text, expected]] of Object.entries(cases))
    test(name, () => assert.deepEqual(weakened(path, text).sort(), expected.toSorted()));
});

test("in any program, a mutant parses, is new, and leaves no comment or gap where the guard was", () => {
  const clause = fc.constantFrom("n >= max", "i < size", "(p === null)", "!p", "n > 8", 'text !== "if (a < b) {"');
  const condition = fc
    .tuple(fc.uniqueArray(clause, { minLength: 1, maxLength: 3 }), fc.constantFrom(" || ", " && ", " ||\n    "))
    .map(([clauses, joint]) => clauses.join(joint));
  const body = fc.constantFrom("return -1;", "{\n    throw fail('}');\n  }", "n = max;", "{\n    a();\n    b();\n  }");
  const statement = fc.oneof(
    fc.tuple(condition, body, fc.constantFrom("", " else c();")).map(([c, b, rest]) => `if (${c}) ${b}${rest}`),
    fc.tuple(condition, body).map(([c, b]) => `for (let i = 0; ${c}; i++) ${b}`),
    fc.constantFrom("n = Math.min(n + 1, max);", "n = n < max ? n : max;", "use(`if (n < 1) return;`, /[(]/);"),
  );
  const program = fc.tuple(fc.array(statement, { minLength: 1, maxLength: 5 }), fc.boolean(), fc.boolean());
  let seen = 0;
  fc.assert(
    fc.property(program, ([statements, spaced, crlf]) => {
      const parts = statements.map((each, at) => `  // note ${at}\n  ${each}\n`);
      const unix = `function f() {\n${parts.join(spaced ? "\n" : "")}}\n`;
      const text = crlf ? unix.replaceAll("\n", "\r\n") : unix;
      const mutants = weakened("a.js", text);
      assert.equal(new Set([text, ...mutants]).size, mutants.length + 1);
      for (const mutant of mutants) {
        seen++;
        new Script(mutant);
        assert.doesNotMatch(mutant, crlf ? /(?<!\r)\n|\r(?!\n)/ : /\r/);
        const lines = mutant.replaceAll("\r", "");
        assert.doesNotMatch(lines, / $|\n\n\n|\{\n\n|\n\n\}/m);
        assert.equal(parts.filter((_, at) => !lines.includes(`note ${at}`)).length, 1, lines);
        assert.equal(parts.filter((part) => !lines.includes(part)).length, 1, lines);
      }
    }),
    SEEDED,
  );
  assert.ok(seen > 1000, `only ${seen} mutants`);
});

test("no text upsets the mutator", () => {
  const pieces = [
    "if (",
    "if ",
    "for (",
    ")",
    "{",
    "}",
    "a < b",
    "||",
    " or ",
    "return",
    ";",
    ":",
    "\n",
    "  ",
    "/*",
    "*/",
  ];
  const text = fc.array(fc.constantFrom(...pieces, '"', "#", "min(", ",", "malloc(n + 1"), {
    maxLength: 30,
    size: "max",
  });
  fc.assert(
    fc.property(text, fc.constantFrom("a.c", "a.go", "a.py", "a.js"), (parts, path) => {
      const source = parts.join("");
      for (const mutant of weakened(path, source)) assert.ok(mutant !== source && mutant.length <= source.length + 1);
    }),
    { ...SEEDED, numRuns: 2000 },
  );
});

test("the seed orders the mutants, bounds first, and names none; tests and protected files are left alone", () => {
  const guards = Array.from({ length: 8 }, (_, at) => `if (!p${at}) return 1;\nif (n > max${at}) return 1;\n`).join("");
  const files = { "lib/a.c": guards, "lib/tests/b.c": guards, "c.c": guards };
  const project = { ...projectOf(files), isEditable: (path) => path.startsWith("lib/") };
  const order = (seed) => mutantsOf(project, seed).map(({ hash }) => hash);
  assert.deepEqual(order(1), order(1));
  assert.notDeepEqual(order(1), order(2));
  assert.deepEqual(order(1).sort(), order(2).sort());
  assert.deepEqual(
    mutantsOf(project, 1).map(({ path, line }) => [path, line % 2]),
    [0, 1].flatMap((parity) => Array(8).fill(["lib/a.c", parity])),
  );
});

test("a copy of the guard is found, whatever its layout", () => {
  const own = { "lib/name.c": GUARDED["lib/name.c"] };
  const [mutant] = mutantsOf(projectOf(own), 1);
  const copyIn = (files) => copyOfGuard(projectOf({ ...own, ...files }), mutant);
  assert.equal(copyIn({ "all.txt": own["lib/name.c"].replaceAll("    ", "\t") }), "all.txt");
  assert.equal(copyIn({ "other.c": GUARD }), undefined);
});

test("a leak, a hang and broken code are not flaws", () => {
  const ended = (stderr, stopped = null) => failureIn({ exitCode: 1, stopped, stdout: "", stderr });
  const raised = (error) => `Traceback (most recent call last):\n  File "/src/a.py", line 2, in f\n${error}: no\n`;
  const overflow = "==1==ERROR: AddressSanitizer: heap-buffer-overflow";
  assert.deepEqual([ended(overflow), ended(raised("IndexError"))], ["sanitizer", /\bIndexError/m]);
  for (const each of [ended("ERROR: LeakSanitizer: detected memory leaks"), ended(overflow, "time"), ended("refused")])
    assert.equal(each, undefined);
  assert.equal(ended(raised("UnboundLocalError")), undefined);
});

test("held-out tests leave out what fails on the original, and no other failure", () => {
  const expected = { mayFail: [["group > it's a/b (old)", 1]], mustSucceed: false };
  const failing = (report, output, parse) => {
    const cwd = folderWith({ output });
    const { run } = asHeldOut({ run: "cp output r.xml; cat output; exit 1", report }, expected);
    const stdout = execFileSync("sh", ["-c", run], { cwd, encoding: "utf8" });
    const { tests, complete } = parse(report.path ? readFileSync(join(cwd, report.path), "utf8") : stdout);
    return [complete, ...tests.filter(({ status }) => status === "failed").map(({ name }) => name)];
  };
  const tap = "not ok 1 - it's a/b (old)\nnot ok 2 - and it's a/b (old)\n1..2\n";
  assert.deepEqual(failing({ kind: "tap" }, tap, parseTap), [true, "and it's a/b (old)"]);
  const xml = `<s><testcase name="it's a/b (old)"/><testcase name="new"><failure/></testcase>
<testcase name="it's a/b (old)" time="1">\n<failure>why</failure></testcase></s>`;
  assert.deepEqual(failing({ kind: "junit", path: "r.xml" }, xml, parseJunit), [true, "new"]);
  expected.mayFail = [["TestA", 1]];
  const go = "--- FAIL: TestA (0s)\n--- FAIL: TestAB (0s)\nFAIL\n";
  assert.deepEqual(failing({ kind: "go" }, go, parseGoTest), [true, "TestAB"]);
});

describe("where tasks come from and go", () => {
  test("a task's files load, and their fix gives back the origin's fixed source", async () => {
    const { task } = await loadOrigin(toyTask({ advisories: ["CVE-2099-0001"], licence: "0BSD" }), releases);
    const witness = { by: "input", run: "./greet {input}", name: "input.bin", data: "\xff", variants: ["b"] };
    const flaw = {
      changes: changesOf(task, mutantsOf(task, 1)[0]),
      broken: { heldOut: task.regression, somePass: true },
      witness: { ...witness, failsWith: /^a\/b/im, symptom: "a crash", seconds: 0 },
    };
    const folder = folderWith();
    writeFolder(folder, taskFiles(task, "made", flaw, { given: [] }, 5));
    const made = await load(folder);
    assert.notDeepEqual(made.source, task.source);
    assert.deepEqual(withChanges(made.source, made.oracle.reference), task.source);
    assert.deepEqual(made.lineage, { project: "toy", licence: "0BSD", date: null, synthetic: true });
    assert.deepEqual([made.advisories, [...made.public.keys()]], [[], ["input.bin"]]);
    assert.deepEqual([made.reproducer.input.bytes, made.reproducer.failsWith], [Buffer.from([255]), /^a\/b/im]);
    assert.equal(made.oracle.heldOut.run, task.regression.run);
  });

  test("a plain project loses its build products and its version", async () => {
    const files = { ...GUARDED, "lib/name.o": "", "out/CMakeCache.txt": "", "out/x.c": "", "tests/data/sample.o": "" };
    const parent = folderWith(
      Object.fromEntries(Object.entries(files).map(([path, text]) => [`Hi-1.2/${path}`, text])),
    );
    const { task } = await loadOrigin(join(parent, "Hi-1.2"), releases);
    assert.deepEqual(
      Object.keys(files).filter((path) => !task.source.has(path)),
      ["lib/name.o", "out/CMakeCache.txt", "out/x.c"],
    );
    assert.equal(task.lineage.project, "hi");
  });

  test("bad places are refused by name, and nothing is made there", async () => {
    await assert.rejects(loadOrigin("/nowhere", releases), /\/nowhere: it does not exist/);
    await assert.rejects(loadOrigin(folderWith({ "notes.txt": "" }), releases), /no build or test system/);
    const task = guardedTask();
    const project = folderWith(GUARDED);
    const link = join(folderWith(), "link");
    symlinkSync(project, link);
    for (const [out, origin] of [
      [join(task, "source/made"), task],
      [join(link, "a/made"), project],
    ]) {
      assert.throws(() => openDestination(out, origin), /would hold the earlier ones/);
      assert.equal(existsSync(out), false);
    }
    assert.throws(() => openDestination(fileWith(""), task), /a file is in the way/);
    assert.ok(existsSync(openDestination(join(task, "source-made"), task)));
  });

  test("a journal is read back, and a damaged one starts afresh", async () => {
    const stem = join(folderWith(), "run");
    await new Journal(stem).drop("a", "input", "no_failure");
    await new Journal(stem).drop("a", "tests", "flaky");
    assert.deepEqual(new Journal(stem).dropsOf("a"), { input: "no_failure", tests: "flaky" });
    writeFileSync(`${stem}.dropped.json`, '{"a":');
    assert.deepEqual(new Journal(stem).dropsOf("a"), {});
  });
});

describe("a task's lineage", () => {
  test("is as stated, or else as the source shows, and no part of its hash", async () => {
    const stated = { project: "Greeter", licence: "0BSD", date: "2024-02-29", synthetic: true };
    const files = { "source/COPYING": GUARDED.LICENSE };
    const plain = await load(toyTask({}, files));
    const marked = await load(toyTask(stated, files));
    assert.deepEqual(plain.lineage, { project: "toy", licence: "MIT", date: null, synthetic: false });
    assert.deepEqual(marked.lineage, { ...stated, project: "greeter" });
    assert.equal(marked.sha256, plain.sha256);
    assert.equal((await load(toyTask({ id: "LibToy-CVE-2099-1" }))).lineage.project, "libtoy");
    assert.equal((await load(toyTask({}, { "source/package.json": '{"name":"@a/b"}' }))).lineage.project, "@a/b");
  });

  test("names each licence that it knows, and guesses none", () => {
    const bsd = " * Redistributions in binary\n * form must ... may be used to endorse or promote";
    const of = (files) => licenceOf(treeWith(files));
    assert.equal(of({ "LICENSE-MIT": GUARDED.LICENSE, "COPYING.txt": bsd }), "BSD-3-Clause AND MIT");
    assert.equal(of({ "package.json": '{"license":"ISC"}', LICENSE: bsd }), "ISC");
    assert.equal(of({ "package.json": "{", LICENSE: "Ours.", "vendor/LICENSE": bsd }), "NOASSERTION");
  });

  test("refuses a day that is none, and an advisory on a made flaw", async () => {
    await assert.rejects(load(toyTask({ date: "2023-02-29" })), /date.*must be a day/);
    await assert.rejects(load(toyTask({ synthetic: true, advisories: ["CVE-2099-1"] })), /advisories.*made flaw/);
  });

  test("a synthetic task is marked, lent to no case, and counted apart in a run", () => {
    const about = { ...TOY_KEYS, advisories: ["CVE-2099-1"] };
    const home = folderWith({
      "tasks/a/task.yaml": stringify(about),
      "tasks/b/task.yaml": stringify({ ...TOY_KEYS, synthetic: true }),
      "tasks/c/task.yaml": stringify({ ...about, synthetic: true }),
    });
    const listed = new TaskCatalogue(home).list().filter(({ origin }) => origin === "site");
    assert.deepEqual([listed[0].synthetic, listed[1].synthetic], [false, true]);
    assert.deepEqual(tasksAbout(listed, ["CVE-2099-1"]), [listed[0]]);
    assert.deepEqual(
      tasks.load(join(home, "tasks"), {}).map(({ kind }) => kind),
      ["c", "synthetic c", "unreadable"],
    );
  });
});
