import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { fit } from "../../dist/cases/work/fixes.js";
import { withChanges, writeDiff } from "../../dist/patch/changes.js";
import { parsePatch } from "../../dist/patch/parse.js";
import { copiesOf } from "../../dist/patch/placement.js";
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
  const [rules, stricter] = [lines("rule"), lines("rule").replace("rule_6", "deny")];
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
