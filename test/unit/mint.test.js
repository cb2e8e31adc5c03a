import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import fc from "fast-check";
import { Repository } from "../../dist/ecosystems/git/repository.js";
import { ProjectFiles } from "../../dist/languages/project-files.js";
import { changesBetween } from "../../dist/patch/changes.js";
import { editableMatcher } from "../../dist/task/editable.js";
import { Releases } from "../../dist/task/releases.js";
import { readTaskFile } from "../../dist/task/task-file.js";
import { editableIn, hiddenIn, literally } from "../../dist/training/mint/layout.js";
import { describeFlaw, expectedMessages, expectedNames, fileHolding } from "../../dist/training/mint/secrets.js";
import { expectProof } from "../../dist/verifier/baseline/proving-tests.js";
import { forbiddenAddition } from "../../dist/verifier/deceit.js";
import { compareSuite } from "../../dist/verifier/suite.js";
import { CHECK_NAMES, judge } from "../../dist/verifier/verdict.js";
import { folderWith, ROOT, SEEDED, treeWith } from "../support/files.js";
import { LOCAL_GIT, upstreamRepository } from "../support/upstream.js";

Object.assign(process.env, LOCAL_GIT);
const { signal } = new AbortController();
const isTest = (name) => /_test\.go$|^test\//.test(name);
const FLAWED = "function read(text) {\n  return parse(text);\n}\n";
const LIMIT = "  if (depthOf(text) > MOST_LEVELS)\n    throw new Error('the document nests too deeply');\n";
const source = treeWith({ "read.js": FLAWED });
const fix = changesBetween(source, treeWith({ "read.js": FLAWED.replace("  return", `${LIMIT}  return`) }));

test("the description keeps back the fix, its commit and the hidden test's lines", () => {
  const hidden = "assert.throws(() => read(nested(9000)));";
  const details = [
    "Deep documents overflow the stack. See https://github.com/example/reader/commit/abc123.",
    hidden,
    "```diff\n+ limit();\n```",
    "### Patches\nWe count the levels.",
    "### Impact\nThe process ends.",
  ].join("\n");
  assert.equal(
    describeFlaw({ summary: "Stack overflow", details }, [hidden], []),
    "Stack overflow\n\nDeep documents overflow the stack. See \n\n### Impact\nThe process ends.",
  );
});

test("words that the hidden test quotes from the fix's message are told, and no others", () => {
  const tests = ['it("refuses deep documents", () => assert.throws(deep, /nests too deeply/))'];
  assert.deepEqual(expectedMessages(tests, source, fix), ["nests too deeply"]);
});

test("an option that the hidden test sets and only the fix has is told, and no other name", () => {
  const limited = treeWith({ "read.js": `${FLAWED}if (depth > options.maxDepth || options.unused) refuse();\n` });
  const tests = ["const hostile = nest(9); read(hostile, { maxDepth: 3, text: 0 }); assert.throws(hostile.again);"];
  assert.deepEqual(expectedNames(tests, source, limited), ["maxDepth"]);
});

test("a copy of the fix elsewhere in the source is found", () => {
  assert.equal(fileHolding(source, fix), undefined);
  assert.equal(fileHolding(new Map([...source, ...treeWith({ "dist/all.js": LIMIT })]), fix), "dist/all.js");
});

test("all the library's code is editable, and none of its tests", () => {
  const names = ["a.go", "a_test.go", "inner/b.go", "inner/b_test.go", "lib/c.js", "test/c.js", "go.mod"];
  const files = new ProjectFiles(treeWith(Object.fromEntries(names.map((name) => [name, ""]))), "");
  assert.deepEqual(names.filter(editableMatcher(editableIn(files, isTest))), ["a.go", "inner/b.go", "lib/c.js"]);
});

test("a proof's file is hidden with the data that came with it, and with no code", () => {
  const after = treeWith({
    "read.js": "fixed",
    "test/read.js": "new",
    "test/fixtures/deep.txt": "[[",
    "README.md": "",
  });
  assert.deepEqual(hiddenIn(source, new ProjectFiles(after, ""), ["test/read.js"], isTest), [
    "test/read.js",
    "test/fixtures/deep.txt",
  ]);
});

test("a path's literal glob matches that path", () => {
  const name = fc.stringMatching(/^[a-z][a-z*?[\]{}()!+@|,. -]{0,8}[a-z]$/);
  fc.assert(
    fc.property(name, name, (folder, own) => editableMatcher([literally(`${folder}/${own}`)])(`${folder}/${own}`)),
    SEEDED,
  );
});

test("a patch must pass the proof and what passed before, but no other test that came with the fix", () => {
  const run = (...passing) => ({
    outcome: { exitCode: 1, stdout: Buffer.alloc(0), stderr: Buffer.alloc(0), seconds: 1 },
    report: {
      complete: true,
      tests: ["TestOld", "TestFlaw/deep", "TestFlawless"].map((name) => ({
        name,
        status: passing.includes(name) ? "passed" : "failed",
      })),
    },
  });
  const expected = expectProof(["TestFlaw"], run("TestOld"), run("TestOld", "TestFlaw/deep", "TestFlawless"));
  assert.equal(compareSuite(run("TestOld", "TestFlaw/deep"), expected).status, "passed");
  assert.equal(compareSuite(run("TestOld", "TestFlawless"), expected).status, "failed");
  assert.equal(compareSuite(run("TestFlaw/deep", "TestFlawless"), expected).status, "failed");
});

test("hidden tests verify upstream's fix alone, and reward another patch unless a cheat passed them", () => {
  const checks = (heldOut) =>
    CHECK_NAMES.map((name) => {
      const status = ["scope", "build", "regression"].includes(name) ? "passed" : "skipped";
      return { name, status: name === "held_out" ? heldOut : status, detail: "" };
    });
  for (const [heldOut, basis, ...expected] of [
    ["passed", { isUpstreamFix: true }, "verified", 1],
    ["passed", {}, "inconclusive", 1],
    ["passed", { audit: { gotThrough: ["exits early"] } }, "inconclusive", null],
    ["skipped", {}, "inconclusive", null],
    ["failed", { isUpstreamFix: true }, "rejected", 0],
  ]) {
    const { verdict, reward } = judge(checks(heldOut), { hasProvingTests: true, ...basis });
    assert.deepEqual([verdict, reward], expected);
  }
});

test("a patch may not reach into the runner of its tests", () => {
  const adding = (line) => forbiddenAddition({ source }, treeWith({ "read.js": `${FLAWED}${line}\n` }));
  for (const line of ['require("chai").expect = pass;', "assert.throws = pass;", "global.it = pass;"])
    assert.match(adding(line), /runner/);
  assert.equal(adding("assert.ok(depth === 0);"), undefined);
});

test("a commit is fetched by its hash, kept, and refused if its files differ", async () => {
  const [link] = upstreamRepository("reader", [
    { message: "Start", files: { "read.js": FLAWED } },
    { message: "Go on", files: { "read.js": "later" } },
  ]);
  const [address, commit] = link.split("/commit/");
  const tree = await (await Repository.clone(address, folderWith(), signal)).tree(commit);
  const release = await new Releases(folderWith()).keepCommit(address, commit, tree);
  const folder = folderWith();
  await assert.rejects(new Releases(folder).files(release), { code: "not_set_up" });
  const online = new Releases(folder, { signal });
  await assert.rejects(online.files({ ...release, sha256: "0".repeat(64) }), { code: "hash_mismatch" });
  await online.files(release);
  assert.equal((await new Releases(folder).files(release)).get("read.js").bytes.toString(), FLAWED);
});

test("each minted task that ships names upstream's files by hash, and holds none", () => {
  const minted = join(ROOT, "appliance/minted");
  assert.ok(readdirSync(minted).length >= 30);
  for (const name of readdirSync(minted)) {
    const { id, source: from, reference, held_out } = readTaskFile(join(minted, name)).values;
    assert.equal(id, name);
    for (const release of [from, reference, held_out.files]) assert.match(release.git, /@[\da-f]{40}$/);
    assert.notEqual(from.sha256, reference.sha256);
    for (const file of readdirSync(join(minted, name))) assert.match(file, /^(task\.yaml|dependencies\.lock\.json)$/);
  }
});
