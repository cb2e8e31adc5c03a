import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { createCipheriv } from "node:crypto";
import {
  chmodSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  symlinkSync,
  truncateSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { gzipSync } from "node:zlib";
import fc from "fast-check";
import { packTree } from "../../dist/base/archive.js";
import { DiskFile } from "../../dist/base/disk-file.js";
import { dirHash, file, fileSize, hashTree, readFolder, sliceOf, textFiles, windowsOf } from "../../dist/base/tree.js";
import { zipMembers } from "../../dist/base/zip-members.js";
import { prune } from "../../dist/cases/retention.js";
import { changesBetween, withChanges } from "../../dist/patch/changes.js";
import { parsePatch } from "../../dist/patch/parse.js";
import { remnantsOf } from "../../dist/patch/remnants.js";
import { ANA, caseStoreAt, upload } from "../support/case-store.js";
import { folderWith, replacing, SEEDED, treeWith } from "../support/files.js";

const DAY = 86_400_000;
const noise = (size) => createCipheriv("aes-128-ctr", Buffer.alloc(16), Buffer.alloc(16)).update(Buffer.alloc(size));
const shell = (script, cwd) => execFileSync("sh", ["-c", script], { cwd });
const storedHash = (caseStore, name) =>
  caseStore.store.db.prepare("SELECT tree FROM sources WHERE name = ?").pluck().get(name);
const unpacked = (caseStore, ending) => join(caseStore.home, "unpacked", `${storedHash(caseStore, "shop")}.${ending}`);

function flipByte(path) {
  const bytes = readFileSync(path);
  bytes[bytes.length >> 1] ^= 1;
  writeFileSync(path, bytes);
}

/** A file on disk that counts the bytes read from it. */
function counted(content) {
  const bytes = Buffer.from(content);
  const meter = { bytes: 0 };
  const read = (position, length) => {
    meter.bytes += length;
    return bytes.subarray(position, position + length);
  };
  const sha256 = execFileSync("sha256sum", { input: bytes }).toString().slice(0, 64);
  const volume = { read, damaged: () => new Error("damaged") };
  return { meter, entry: new DiskFile(volume, { position: 0, size: bytes.length, sha256 }, false) };
}

test("any tree comes back from the store as it went in, at the first read and the second", async () => {
  const { trees } = caseStoreAt().store;
  const entry = fc.oneof(
    fc
      .tuple(fc.constantFrom(0, 1, 511, 512, 2 ** 18, 2 ** 18 + 1), fc.boolean())
      .map(([size, mode]) => file(noise(size), mode)),
    fc.constantFrom({ kind: "folder" }, { kind: "link", target: "../else\nwhere" }),
  );
  const name = fc.stringMatching(/^[a-zé "\n]{1,120}$/, { size: "max" });
  const property = fc.asyncProperty(fc.array(fc.tuple(name, entry), { maxLength: 6 }), async (entries) => {
    const tree = new Map(entries);
    const hash = await trees.put(tree);
    for (const read of [await trees.open(hash, "it"), await trees.open(hash, "it")]) {
      assert.deepEqual(
        [...read].map(([path, each]) => [path, { ...each }]),
        [...tree],
      );
      assert.equal(hashTree(read), hashTree(tree));
      assert.equal(dirHash(read), dirHash(tree));
      assert.equal(changesBetween(tree, read).size, 0);
    }
  });
  await fc.assert(property, { ...SEEDED, numRuns: 40 });
});

test("a folder and each kind of archive give the same tree, and leave no scratch file", async () => {
  const caseStore = caseStoreAt();
  const root = folderWith({ "top/a/big": noise(3 * 2 ** 20), "top/run": "x", "top/empty": "", "top/.git/HEAD": "x" });
  chmodSync(join(root, "top/run"), 0o755);
  symlinkSync("a/big", join(root, "top/link"));
  shell("ln top/run top/hard; tar -cf t.tar top; gzip -k t.tar; xz -0 -k t.tar; zip -qry t.zip top", root);
  for (const name of ["top", "t.tar", "t.tar.gz", "t.tar.xz", "t.zip"]) {
    await caseStore.take("addSource", { name, file: { path: join(root, name), name } });
    assert.equal(hashTree((await caseStore.sources.read(name)).tree), hashTree(readFolder(join(root, "top"))), name);
    if (name === "top") continue;
    truncateSync(join(root, name), 2 ** 20);
    await assert.rejects(caseStore.take("addSource", { name: "cut", file: { path: join(root, name), name } }), {
      code: "input_malformed",
    });
  }
  assert.deepEqual(readdirSync(join(caseStore.home, "uploads")), []);
});

test("hard links count towards the limit, and a file past it is refused by its header", async () => {
  const caseStore = caseStoreAt();
  const root = folderWith({ "links/0": Buffer.alloc(2 ** 23) });
  shell("for n in $(seq 128); do ln links/0 links/$n; done; tar -cf links.tar links", root);
  shell("truncate -s 2G huge; tar -c huge | head -c 20480 >huge.tar", root);
  for (const name of ["links.tar", "huge.tar"]) {
    await assert.rejects(caseStore.take("addSource", { file: { path: join(root, name), name } }), /more than 1/);
  }
});

test("sizes, heads, hashes and comparisons read no more than they need", () => {
  const { meter, entry } = counted(Buffer.alloc(2 ** 20));
  const tree = new Map([["data", entry]]);
  assert.equal(fileSize(entry), 2 ** 20);
  assert.equal(dirHash(tree), dirHash(treeWith({ data: Buffer.alloc(2 ** 20) })));
  assert.deepEqual([...changesBetween(tree, withChanges(tree, treeWith({ new: "x" }))).keys()], ["new"]);
  assert.equal(meter.bytes, 0);
  assert.deepEqual([...textFiles(tree)], []);
  assert.equal(sliceOf(entry, 2 ** 20 - 2, 10).length, 2);
  assert.equal(meter.bytes, 8192 + 2);
  assert.equal(fileSize({ ...entry, bytes: Buffer.from("abc") }), 3);
});

test("unfixed code is found in a large file, also across the edge of a window", () => {
  const code = [
    "int parse(char *input) {",
    "  char buffer[sixteen];",
    "  strcpy(buffer, input);",
    "  return handle(buffer);",
    "}",
    "",
  ].join("\n");
  const patch = parsePatch(replacing(treeWith({ "a.c": code }), "a.c", "strcpy(", "safe_copy("), "fix");
  for (const before of [0, 2 ** 20 - 50, 2 ** 21 - 30, 3 * 2 ** 20]) {
    const around = (middle) => counted(`${" ".repeat(before)}\n${middle}${"// more\n".repeat(2 ** 17)}`).entry;
    const tree = new Map([
      ["old.c", around(code)],
      ["new.c", around(code.replace("strcpy(", "safe_copy("))],
    ]);
    assert.deepEqual(
      remnantsOf([patch], tree, () => true),
      ["old.c"],
    );
    for (const window of windowsOf(tree.get("old.c"), 100)) assert.ok(window.length <= 2 ** 20 + 100);
  }
});

test("one member of a zip is read without the others, in zip64 and behind a script too", () => {
  const root = folderWith({ big: noise(2 ** 21), small: "text ".repeat(50) });
  shell(
    "zip -q plain.zip big small; zip -q -fz wide.zip big small; { echo '#!/bin/sh'; cat plain.zip; } >run.zip",
    root,
  );
  for (const name of ["plain.zip", "wide.zip", "run.zip"]) {
    const { meter, entry } = counted(readFileSync(join(root, name)));
    const [big, small] = zipMembers(entry);
    assert.deepEqual([big.size, small.name, small.read().toString()], [2 ** 21, "small", "text ".repeat(50)]);
    assert.ok(meter.bytes < 2 ** 17);
  }
});

test("a source stored by the released version opens, and adding it again repairs it", async () => {
  const caseStore = caseStoreAt();
  await caseStore.source("shop", { "a.c": "int a;" });
  const old = await caseStore.store.files.put(gzipSync(await packTree(treeWith({ "a.c": "int a;" })), { level: 9 }));
  caseStore.store.db.prepare("UPDATE sources SET tree = ?").run(old);
  const text = async () => (await caseStore.sources.read("shop")).tree.get("a.c").bytes.toString();
  assert.equal(await text(), "int a;");
  flipByte(join(caseStore.home, "files", old));
  await assert.rejects(text(), /stored copy of the source shop is missing or damaged/);
  await caseStore.source("shop", { "a.c": "int a;" });
  assert.equal(await text(), "int a;");
  rmSync(join(caseStore.home, "files", storedHash(caseStore, "shop")));
  await assert.rejects(text(), /missing or damaged/);
});

test("the unpacked copy is made once, and again when it is damaged or gone", async () => {
  const caseStore = caseStoreAt();
  await caseStore.source("shop", { data: noise(5000) });
  const read = async () => (await caseStore.sources.read("shop")).tree.get("data");
  const [entry] = await Promise.all([read(), read()]);
  const { ino, mtimeMs } = statSync(unpacked(caseStore, "data"));
  await read();
  assert.deepEqual(
    [statSync(unpacked(caseStore, "data")).ino, statSync(unpacked(caseStore, "data")).mtimeMs],
    [ino, mtimeMs],
  );
  flipByte(unpacked(caseStore, "data"));
  assert.throws(() => entry.bytes, { code: "store_failed" });
  await assert.rejects(packTree(new Map([["data", entry]])), { code: "store_failed" });
  for (const spoil of [flipByte, rmSync, truncateSync]) {
    for (const ending of ["data", "index"]) {
      await read();
      spoil(unpacked(caseStore, ending));
      assert.deepEqual((await read()).bytes, noise(5000));
    }
  }
});

test("dependencies stay on disk too, and retention frees what was unpacked", async () => {
  const caseStore = caseStoreAt();
  await caseStore.source("shop", { ".gitignore": "node_modules\n", "node_modules/a/index.js": "1" });
  const dependency = async (path) => (await caseStore.sources.read("shop")).dependencies.get(path);
  assert.ok((await dependency("node_modules/a/index.js")) instanceof DiskFile);
  const archive = await packTree(treeWith({ "node_modules/b/index.js": "2" }));
  await caseStore.take("addDependencies", { source: "shop", file: upload(archive) });
  assert.equal((await dependency("node_modules/b/index.js")).bytes.toString(), "2");
  const leftAfter = async (days) => {
    await prune(caseStore, Date.now() + days * DAY);
    return readdirSync(join(caseStore.home, "unpacked")).length;
  };
  assert.deepEqual([await leftAfter(0), await leftAfter(2), await leftAfter(31)], [6, 4, 0]);
  await caseStore.sources.read("shop");
  caseStore.sources.remove(ANA, "shop");
  assert.equal(await leftAfter(2), 0);
});
