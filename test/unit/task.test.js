import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import fc from "fast-check";
import { Hono } from "hono";
import { stringify } from "yaml";
import { packTree, unpackTree } from "../../dist/base/archive.js";
import { Guard } from "../../dist/net/guard.js";
import { editableMatcher } from "../../dist/task/editable.js";
import { loadTask } from "../../dist/task/load.js";
import { Releases } from "../../dist/task/releases.js";
import { parseTaskFile } from "../../dist/task/task-file.js";
import { fileWith, folderWith, SEEDED, treeWith } from "../support/files.js";
import { listen } from "../support/scripted-model.js";
import { before, GUARD, TOY_KEYS, toyTask } from "../support/toy-task.js";

const YAML = stringify(TOY_KEYS);
const parse = (text) => parseTaskFile(Buffer.from(text), "task.yaml").values;
const load = (folder) => loadTask(folder, new Releases(folderWith()));

describe("task.yaml, however it was saved", () => {
  const forms = {
    CRLF: YAML.replaceAll("\n", "\r\n"),
    BOM: `\ufeff${YAML}`,
    "UTF-16": Buffer.from(`\ufeff${YAML}`, "utf16le"),
    JSON: JSON.stringify(TOY_KEYS),
    "a comment, a marker and empty lines": `# Toy\n---\n\n${YAML}\n\n`,
    "another letter case": YAML.replace("toolchain: c", "Toolchain: C")
      .replace("held_out", "Held-Out")
      .replace("tap", "TAP"),
    "a key left empty": `${YAML}fuzz:\n`,
  };
  for (const [name, text] of Object.entries(forms)) test(name, () => assert.deepEqual(parse(text), parse(YAML)));
});

describe("a malformed task names the file, line, key and cause", () => {
  const cases = [
    [Buffer.from(YAML, "utf16le"), /^task.yaml: it is not text in UTF-8, or in UTF-16 with a byte-order mark/],
    [YAML.replace("format: 1", "format: 2"), /^task.yaml:1: format: must be 1/],
    [YAML.replace("id: toy\n", ""), /^task.yaml:1: id: is missing/],
    [YAML.replace("toolchain: c", "toolchain: cobol"), /^task.yaml:4: toolchain: must be one of "c", "node"/],
    [YAML.replace("  variants:", "  variant:"), /^task.yaml:12: reproducer.variant: is not a key/],
    [YAML.replace("./greet {input}", "./greet"), /^task.yaml:9: reproducer.run: must contain \{input\}/],
    [YAML.replace("sanitizer", "(oops"), /^task.yaml:11: reproducer.fails_with: .* regular expression/],
    [YAML.replace("sanitizer", "x*"), /fails_with: matches empty output/],
    [YAML.replace("report: tap", "report: junit:../x"), /^task.yaml:15: regression.report: must be exit-code/],
    [YAML.replace("lib/**", "../**"), /^task.yaml:6: editable.0: must lie under \/src/],
    [`${YAML}image: x\n`, /toolchain: give either/],
    [`${YAML}source:\n  npm: qs@^6\n`, /source.npm: must be NAME@VERSION.*\n.*source.integrity: is missing/],
    [`${YAML}ID: again\n`, /^task.yaml:\d+: this is not valid YAML: Map keys must be unique/],
    [`${YAML}behavior:\n  run: x\n`, /Map keys must be unique/],
    ["a: [\n", /^task.yaml:2: this is not valid YAML/],
    ["", /^task.yaml:1: it must be a map/],
  ];
  for (const [text, message] of cases)
    test(String(message), () => assert.throws(() => parse(text), { code: "task_malformed", message }));
});

test("any value under any key gives a task or a clear error", () => {
  fc.assert(
    fc.property(
      fc.constantFrom(...Object.keys(TOY_KEYS), "source", "image"),
      fc.jsonValue({ maxDepth: 2 }),
      (key, value) => {
        try {
          assert.equal(parse(JSON.stringify({ ...TOY_KEYS, [key]: value })).regression.run.length > 0, true);
        } catch (error) {
          assert.match(error.message, /^task.yaml:\d+: /);
        }
      },
    ),
    SEEDED,
  );
});

test("files that a task names are checked when it is loaded", async () => {
  const linked = toyTask({}, { "public/crash.bin": undefined, "public/other": "" });
  symlinkSync(fileWith("private"), join(linked, "public/crash.bin"));
  const cases = [
    [
      toyTask({}, { "public/crash.bin": undefined }),
      /task.yaml:10: reproducer.input: public\/crash.bin: it does not exist/,
    ],
    [linked, /reproducer.input: .* outside the task's folder/],
    [toyTask({ source: "." }), /source: .* holds the oracle/],
    [toyTask({ editable: ["lib"] }), /editable: no file of the source matches/],
    [
      toyTask({ reference: "public/fix.patch" }, { "public/fix.patch": before(GUARD) }),
      /reference: .* the model could read it/,
    ],
    [toyTask({}, { "oracle/fix.patch": "words" }), /reference: .*no unified diff/],
    [toyTask({ source: "s.tar.gz" }, { "s.tar.gz": "\x1f not an archive".repeat(50) }), /source: s.tar.gz: /],
    [folderWith(), /holds no task.yaml/],
  ];
  for (const [folder, message] of cases) await assert.rejects(load(folder), { code: "task_malformed", message });
});

test("a task's hash follows its content and not its place; history and the reference stay out", async () => {
  const task = await load(
    toyTask({}, { "source/.git/HEAD": "x", "oracle/copy.patch": readFileSync(join(toyTask(), "oracle/fix.patch")) }),
  );
  assert.equal(task.sha256, (await load(toyTask())).sha256);
  assert.deepEqual(
    [...task.oracle.heldOut.files.keys()].filter((path) => path.endsWith(".patch")),
    [],
  );
  for (const path of [
    "source/Makefile",
    "public/crash.bin",
    "oracle/variants/long",
    "oracle/benign/seven",
    "oracle/check.sh",
  ]) {
    assert.notEqual((await load(toyTask({}, { [path]: "other" }))).sha256, task.sha256, path);
  }
  const reproducer = { ...TOY_KEYS.reproducer, fails_with: "a" };
  const [a, b] = await Promise.all(
    ["a", "b"].map((fails_with) => load(toyTask({ reproducer: { ...reproducer, fails_with } }))),
  );
  assert.notEqual(a.sha256, b.sha256);
});

test("a source archive reads as its folder does", async () => {
  const expected = (await load(toyTask())).source;
  for (const [name, members] of [
    ["s.tar", ["source"]],
    ["s.tar.gz", ["source"]],
    ["s.tar.xz", ["-C", "source", "."]],
  ]) {
    const cwd = toyTask({ source: name });
    execFileSync("tar", ["-caf", name, ...members], { cwd });
    assert.deepEqual((await load(cwd)).source, expected, name);
  }
});

test("an archive cannot reach outside itself", async () => {
  await assert.rejects(unpackTree(await packTree(treeWith({ "a/../../x": "" }))), /points outside/);
  const throughLink = new Map([["door", { kind: "link", target: "/tmp" }], ...treeWith({ "door/x": "" })]);
  await assert.rejects(unpackTree(await packTree(throughLink)), /lies behind door/);
});

test("editable globs", () => {
  const matches = editableMatcher(["lib/", "./*.c", "/src/x/**", "!lib/test/**"]);
  const paths = ["lib/a/.b.c", "top.c", "x/y", "lib/test/t.c", "other/top.c", "library/a"];
  assert.deepEqual(paths.map(matches), [true, true, true, false, false, false]);
});

test("a release is fetched by hash, once, and never without leave", async (t) => {
  const archive = await packTree(treeWith({ "package/index.js": "1" }));
  let hits = 0;
  process.env.npm_config_registry = await listen(
    t,
    new Hono().get("/@s/p/-/p-1.0.0.tgz", (c) => ++hits && c.body(archive)),
  );
  const integrity = (bytes) => `sha512-${createHash("sha512").update(bytes).digest("base64")}`;
  const release = { npm: "@s/p@1.0.0", integrity: integrity(archive) };
  const folder = folderWith();
  const guard = new Guard();
  t.after(() => guard.close());
  const offline = new Releases(folder);
  const online = new Releases(folder, { guard, signal: new AbortController().signal });

  await assert.rejects(offline.read(release), { code: "not_set_up" });
  await assert.rejects(online.read({ ...release, integrity: integrity("other") }), { code: "hash_mismatch" });
  assert.deepEqual(await online.read(release), await offline.read(release));
  assert.equal(hits, 2);
  writeFileSync(join(folder, `sha512-${createHash("sha512").update(archive).digest("hex")}`), "damaged");
  await assert.rejects(offline.read(release), { code: "not_set_up" });
});
