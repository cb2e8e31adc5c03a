import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { fit } from "../../dist/cases/work/fixes.js";
import { withoutFlawedFiles } from "../../dist/cases/work/flawed-files.js";
import { withChanges, writeDiff } from "../../dist/patch/changes.js";
import { merge } from "../../dist/patch/merge.js";
import { parsePatch } from "../../dist/patch/parse.js";
import { copiesOf, moved, reversed } from "../../dist/patch/placement.js";
import { port } from "../../dist/patch/port.js";
import { remnantsOf } from "../../dist/patch/remnants.js";
import { isProgram } from "../../dist/task/editable.js";
import { SEEDED, treeWith } from "../support/files.js";

const lines = (name, length = 12) => Array.from({ length }, (_, at) => `${name}_${at}();\n`).join("");
const OLD = lines("step");
const NEW = OLD.replace("step_6", "check();\nstep_6");
const patchOf = (before, after) => parsePatch(writeDiff(treeWith(before), treeWith(after)), "fix");
const FIX = patchOf({ "src/x.c": OLD, "tests/t.c": "a\n" }, { "src/x.c": NEW, "tests/t.c": "b\n" });
const onto = (files, patch = FIX) => port(patch, { tree: treeWith(files), holds: () => true, matters: isProgram });

test("a fix follows its file to any folder and line, leaves tests out, and is then seen as present", () => {
  const folder = fc.constantFrom("", "src/", "third_party/lib/", "deps/x/src/");
  fc.assert(
    fc.property(folder, fc.nat(30), fc.constantFrom("\n", "\r\n"), (prefix, shift, end) => {
      const saved = (text) => ({ [`${prefix}x.c`]: (lines("ours", shift) + text).replaceAll("\n", end) });
      assert.deepEqual(onto(saved(OLD)).changes, treeWith(saved(NEW)));
      assert.equal(onto(saved(NEW)).outcome, "present");
    }),
    SEEDED,
  );
});

test("changed context is forgiven only where the nearest lines stand once", () => {
  const drifted = OLD.replace("step_3", "other");
  const { changes, loosened } = onto({ "x.c": drifted });
  assert.deepEqual([changes, loosened], [treeWith({ "x.c": NEW.replace("step_3", "other") }), 1]);
  for (const text of [drifted + drifted, OLD.replace("step_6", "other"), NEW.replace("step_3", "other")])
    assert.equal(onto({ "x.c": text }).outcome, "conflicts");
  const twins = OLD.replace("step_3", "other") + NEW;
  assert.match(onto({ "x.c": twins }).reason, /one place looks fixed already/);
  assert.equal(onto({ "y.c": OLD }).outcome, "foreign");
});

test("a fix of which a part was left out does not count as upstream's", () => {
  const second = patchOf({ "src/x.c": NEW }, { "src/x.c": `${NEW}more();\n` });
  const stray = patchOf({ "src/x.c": lines("else") }, { "src/x.c": "" });
  const fitted = (text, ...patches) =>
    fit(
      { origin: "it", parts: patches.map((patch) => ({ patch, supplied: [] })) },
      treeWith({ "x.c": text }),
      () => true,
    );
  const whole = fitted(OLD, FIX, second).proposal;
  assert.deepEqual(
    [whole.upstream, withChanges(new Map(), whole.changes)],
    [true, treeWith({ "x.c": `${NEW}more();\n` })],
  );
  assert.equal(fitted(OLD, FIX, stray).proposal.upstream, false);
  assert.equal(fitted(NEW, FIX, stray).outcome, "conflicts");
});

test("a fix that also changes the program's data is neither whole nor present without that", () => {
  const rules = lines("rule");
  const stricter = lines("rule").replace("rule_6", "deny");
  const patch = patchOf({ "x.c": OLD, "rules.dat": rules }, { "x.c": NEW, "rules.dat": stricter });
  const fitted = (code, data) =>
    fit({ origin: "it", parts: [{ patch, supplied: [] }] }, treeWith({ "x.c": code, "rules.dat": data }), () => true);
  assert.deepEqual(
    [fitted(OLD, rules).proposal.upstream, fitted(NEW, rules).outcome, fitted(NEW, stricter).outcome],
    [false, "conflicts", "present"],
  );
});

test("unfixed code is found under any name, indented or among other code, and fixed code is not", () => {
  const [old, fixed] = [OLD, NEW].map((text) => text.replaceAll("();", "(argument);"));
  const patch = patchOf({ "x.c": old }, { "x.c": fixed });
  fc.assert(
    fc.property(fc.nat(30), fc.constantFrom("\n", "\r\n", "\n\t"), (shift, end) => {
      const saved = (text) => (lines("ours", shift) + text + lines("more", shift)).replaceAll("\n", end);
      const tree = treeWith({ left: saved(old), done: saved(fixed), other: saved("") });
      assert.deepEqual(
        remnantsOf([patch], tree, () => true),
        ["left"],
      );
    }),
    SEEDED,
  );
});

test("copies are known by their content, not by their name", () => {
  const tree = treeWith({ "a/x.c": NEW, "b/src/x.c": OLD.replaceAll("\n", "\r\n"), "c/x.c": lines("else") });
  assert.deepEqual(copiesOf(treeWith({ "src/x.c": OLD }), ["src/x.c"], tree), [
    { from: "", to: "b/" },
    { from: "src/", to: "a/" },
  ]);
});

const LIBRARY = treeWith({ "src/x.c": OLD, "src/x.h": lines("declare"), "src/core.c": lines("core_part") });

test("a copy is found under other names, with the header that it includes", () => {
  const tree = treeWith({
    "app/parser.cpp": `#include "api.h"\n${NEW}`,
    "app/x.c": lines("else"),
    "include/api.h": lines("declare"),
    "app/notes.txt": OLD,
  });
  const [copy, ...others] = copiesOf(LIBRARY, ["src/x.c"], tree);
  assert.deepEqual(others, []);
  assert.deepEqual(
    ["src/x.c", "src/x.h", "src/new.c"].map((path) => moved(copy, path)),
    ["app/parser.cpp", "include/api.h", "app/new.c"],
  );
  assert.equal(moved(reversed(copy), "app/parser.cpp"), "src/x.c");
  assert.equal(moved(reversed(copy), "app/x.c"), undefined);
});

test("a shared licence, or a likeness to another of the library's files, makes no copy", () => {
  const licence = `/*\n${lines("licence", 40)}*/\n`;
  const twin = OLD.replace("step_1", "twin");
  const library = treeWith({ "x.c": licence + OLD, "twin.c": licence + twin });
  assert.deepEqual(copiesOf(library, ["x.c"], treeWith({ "a.c": licence + lines("else"), "b.c": twin })), []);
});

test("a fix lands in every renamed copy, and is present only if each has it", () => {
  const ported = (files) =>
    port(FIX, { tree: treeWith(files), holds: () => true, matters: isProgram, library: LIBRARY });
  assert.deepEqual(ported({ "a.c": OLD, "x.c": OLD }).changes, treeWith({ "a.c": NEW, "x.c": NEW }));
  assert.deepEqual(ported({ "a.c": OLD, "x.c": NEW }).changes, treeWith({ "a.c": NEW }));
  assert.equal(ported({ "a.c": NEW }).outcome, "present");
  assert.equal(ported({ "a.c": OLD.replace("step_6", "other"), "x.c": NEW }).outcome, "conflicts");
});

test("with no library, a fix goes to the one file that has its lines, and is never called present there", () => {
  const [old, fixed] = [OLD, NEW].map((text) => text.replaceAll("();", "(argument);"));
  const patch = patchOf({ "x.c": old }, { "x.c": fixed });
  assert.deepEqual(onto({ "lib/y.c": old }, patch).changes, treeWith({ "lib/y.c": fixed }));
  assert.equal(onto({ "y.c": old, "z.c": old }, patch).outcome, "foreign");
  assert.equal(onto({ "y.c": fixed }, patch).outcome, "foreign");
});

test("a copy is cleared only where the flawed file is known to have been left out", () => {
  const core = lines("core_part");
  const flawed = lines("extra_part");
  function cleared(files, { extension = "c", withLibrary = true, ...fields } = {}) {
    const path = `extra.${extension}`;
    const patch = patchOf({ [path]: flawed }, { [path]: flawed.replace("extra_part_6", "check") });
    const library = treeWith({ [`core.${extension}`]: core, [path]: flawed, "extra.h": "void extra_part_0();\n" });
    const fix = {
      origin: "it",
      parts: [{ patch, supplied: [] }],
      library: withLibrary ? library : undefined,
      ...fields,
    };
    const work = { tree: treeWith(files), advisory: { affected: [{ name: "lib" }] } };
    return !!withoutFlawedFiles(work, { name: "lib", kind: "vendored", file: "lib/api.h", folder: "lib" }, [fix]);
  }
  const copy = { "lib/api.h": "", "lib/api.c": core };
  for (const withLibrary of [true, false]) {
    assert.ok(cleared(copy, { withLibrary }));
    for (const more of [
      { "app/other.cc": flawed },
      { "lib/api.c": core + lines("ours", 200) + flawed.replaceAll("\n", "") },
      { "lib/Extra.c": lines("rewritten") },
      { "lib/main.c": '#include "extra.h"\n' },
      { "lib/built.a": "\0" },
      { "bin/tool": `\0${flawed}` },
    ]) {
      assert.ok(!cleared({ ...copy, ...more }, { withLibrary }), Object.keys(more)[0]);
    }
    assert.ok(!cleared({ "lib/api.h": "", "lib/main.c": lines("ours") }, { withLibrary }));
  }
  assert.ok(!cleared({ ...copy, "main.c": "extra_part_0();\n" }));
  assert.ok(!cleared(copy, { mayBeRelease: true }));
  assert.ok(cleared({ "lib/core.js": core }, { extension: "js" }));
  assert.ok(!cleared({ "lib/core.js": core, "public/app.js": "a();".repeat(50) }, { extension: "js" }));
});

test("the program's code is told from its tests and build files", () => {
  for (const path of ["lib/a.js", "cJSON.h", "src/main/java/com/example/A.java", "src/pkg/latest.py"])
    assert.ok(isProgram(path), path);
  for (const path of [
    "test/a.js",
    "a.test.js",
    "x_test.go",
    "setup.py",
    "conftest.py",
    "Makefile",
    "package.json",
    "src/test/java/A.java",
    "jest.config.js",
  ])
    assert.ok(!isProgram(path), path);
});

test("a merge carries a fix past a formatter's changes and other edits, and refuses where both changed the same words", () => {
  const base = 'def f(a):\n    log("start")\n    return open(a, "r")\n';
  const fixed = 'def f(a):\n    log("start")\n    check(a)\n    return safe_open(a, "r")\n';
  const mergedWith = (ours) =>
    merge(treeWith({ "src/m.py": base }), treeWith({ "src/m.py": fixed }), treeWith({ "m.py": ours }))
      ?.changes.get("m.py")
      .bytes.toString();
  assert.equal(
    mergedWith("def f( a ):\r\n  log('start')\r\n  return open(a, 'r')\r\n"),
    "def f( a ):\r\n  log('start')\r\n  check(a)\r\n  return safe_open(a, \"r\")\r\n",
  );
  assert.equal(mergedWith(base.replace('"r"', "mode")), fixed.replace('"r"', "mode"));
  assert.equal(mergedWith(base.replace("open", "read")), undefined);
  for (const [name, line] of [
    ["m.go", "*n = "],
    ["m.js", "#limit = "],
    ["m.py", "    version = "],
  ]) {
    const [old, changed, ours] = [`${line}1`, `${line}2`, "other()"].map((code) =>
      treeWith({ [name]: `a\n${code}\nb\n` }),
    );
    assert.equal(merge(old, changed, ours), undefined, `${line} is code, and may not be dropped`);
  }

  const text = fc
    .array(fc.constantFrom("a()", "  b", "", "}", "c = 1"), { maxLength: 12 })
    .map((lines) => lines.join("\n"));
  fc.assert(
    fc.property(text, text, (before, after) => {
      const tree = treeWith({ "m.js": `start\n${before}` });
      const { changes } = merge(tree, treeWith({ "m.js": `start\n${after}` }), tree);
      assert.equal(changes.get("m.js").bytes.toString(), `start\n${after}`);
    }),
    SEEDED,
  );
});

test("a merge leaves out a change to a function that came later, but not to one that was renamed or split off", () => {
  const shared = "function put(a) {\n  store = {};\n}\n";
  const show =
    "function show(store) {\n  const names = keys(store);\n  const text = brace(names);\n  return text;\n}\n";
  const base = treeWith({ "m.js": shared + show });
  const fixed = treeWith({ "m.js": shared.replace("{};", "bare();") + show.replace("brace(names)", "quote(names)") });
  const { changes, later } = merge(base, fixed, treeWith({ "m.js": shared }));
  assert.deepEqual([changes.get("m.js").bytes.toString(), later], [shared.replace("{};", "bare();"), ["show"]]);
  for (const elsewhere of [
    show.replace("show", "print").replace("brace(names)", "wrap(names)"),
    "function all() {\n  const text = brace(names);\n}\n",
    "exports.show = null;\n",
  ])
    assert.equal(merge(base, fixed, treeWith({ "m.js": shared, "other.js": elsewhere })), undefined, elsewhere);
  const guarded = treeWith({ "m.js": shared + show.replace("  const text", "  check(names);\n  const text") });
  assert.equal(merge(base, guarded, treeWith({ "m.js": shared })), undefined);
});

test("a merge places a new check past statements that came later, and never outside its block", () => {
  const [start, later, rest, end] = ["if a:\n  read()\n", "  rewind()\n", "else:\n  wait()\n", "done()\n"];
  const mergedWith = (fixed) =>
    merge(
      treeWith({ "m.py": start + later + rest + end }),
      treeWith({ "m.py": fixed }),
      treeWith({ "m.py": start + end }),
    )
      ?.changes.get("m.py")
      .bytes.toString();
  assert.equal(mergedWith(`${start}${later}  check()\n${rest}${end}`), `${start}  check()\n${end}`);
  assert.equal(mergedWith(`${start}${later}else:\n  check()\n  wait()\n${end}`), undefined);
});

test("a fix that conflicts with the copy does not land on another file of the same name", () => {
  const edit = (path, old) => `--- a/${path}\n+++ b/${path}\n@@ -1 +1 @@\n-${old}\n+checked(${old})\n`;
  const patch = parsePatch(Buffer.from(edit("core.go", "serve()") + edit("render/pack.go", "pack()")), "fix");
  const tree = treeWith({ "core.go": "other()\n", "render/pack.go": "pack()\n", "binding/pack.go": "pack()\n" });
  assert.equal(port(patch, { tree, holds: () => true, matters: () => true }).outcome, "conflicts");
});
