import assert from "node:assert/strict";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import fc from "fast-check";
import { Hono } from "hono";
import { sha256 } from "../../dist/base/hash.js";
import { readProfile } from "../../dist/model/gguf/profile.js";
import { importModel } from "../../dist/model/shelf/import.js";
import { pull } from "../../dist/model/shelf/pull.js";
import { Shelf } from "../../dist/model/shelf/shelf.js";
import { Guard } from "../../dist/net/guard.js";
import { fileWith, folderWith, SEEDED } from "../support/files.js";
import { hollowModel, inTwoParts } from "../support/gguf.js";
import { listen } from "../support/scripted-model.js";

const HOLLOW = await hollowModel();
const BYTES = readFileSync(HOLLOW);
const errand = { signal: new AbortController().signal, say() {} };
const altered = (bytes, at = bytes.length - 1, value = 1) => Buffer.from(bytes).fill(value, at, at + 1);
const adapter = (width) =>
  hollowModel(
    { "general.type": "adapter" },
    { "blk.0.attn_q.weight.lora_a": [2, width], "blk.0.attn_q.weight.lora_b": [8, 2] },
  );

test("a GGUF file that is cut anywhere is refused by name, and a damaged header never crashes the reader", () => {
  const path = fileWith("", "m.gguf");
  fc.assert(
    fc.property(fc.nat(BYTES.length - 1), fc.nat(220), fc.nat(255), (length, at, value) => {
      writeFileSync(path, BYTES.subarray(0, length));
      assert.throws(() => readProfile({ path }), /m\.gguf is (cut short|not a GGUF file)/);
      writeFileSync(path, altered(BYTES, at, value));
      try {
        readProfile({ path });
      } catch (error) {
        assert.deepEqual([error.code, error.message.includes(path)], ["model_malformed", true], error.stack);
      }
    }),
    SEEDED,
  );
});

test("a model that changes on the shelf is refused by name, and only the same bytes mend it", async () => {
  const shelf = new Shelf(folderWith());
  const { path } = await shelf.open(
    await importModel(shelf, HOLLOW, { sha256: [sha256(BYTES)], licence: "MIT" }, errand),
  );
  for (const [bytes, message] of [
    [altered(BYTES), /hollow.gguf was altered: its SHA-256/],
    [BYTES.subarray(0, 300), /hollow.gguf is cut short/],
  ]) {
    writeFileSync(path, bytes);
    for (const name of ["hollow", path]) await assert.rejects(shelf.open(name), message);
  }
  await assert.rejects(importModel(shelf, fileWith(altered(BYTES), "hollow.gguf"), {}, errand), /is pinned to/);
  await importModel(shelf, HOLLOW, {}, errand);
  assert.deepEqual(await shelf.problems("hollow", { thorough: true }), []);
  assert.equal(shelf.record("hollow").licence, "MIT");
});

test("importing a file that was put on the shelf by hand pins it there", async () => {
  const shelf = new Shelf(folderWith({ "hollow.gguf": BYTES }));
  await assert.rejects(importModel(shelf, fileWith(altered(BYTES), "hollow.gguf"), {}, errand), /is already here/);
  await importModel(shelf, shelf.files("hollow").path, {}, errand);
  assert.deepEqual([shelf.record("hollow").sha256, await shelf.problems("hollow")], [sha256(BYTES), []]);
});

test("what cannot be imported is refused with the cause, and leaves nothing behind", async () => {
  const shelf = new Shelf(folderWith());
  const base = await importModel(shelf, HOLLOW, {}, errand);
  const [first] = Object.entries(inTwoParts(HOLLOW));
  const files = () => readdirSync(shelf.folder).filter((name) => !name.endsWith(".lock"));
  const before = files();
  for (const [path, wishes, message] of [
    [HOLLOW, { id: "../up" }, /cannot be a model's id/],
    [HOLLOW, { sha256: ["0".repeat(64)] }, /hollow.gguf was altered/],
    [HOLLOW, { base }, /takes no --base/],
    [await adapter(32), {}, /Say which model/],
    [await adapter(16), { base }, /16 wide, and the base's is 32/],
    [folderWith(Object.fromEntries([first])), {}, /Big-00002-of-00002.gguf is missing/],
    [fileWith("version https://git-lfs.github.com/spec/v1\n", "a.gguf"), {}, /Git LFS pointer/],
    [folderWith({ "a.gguf": BYTES, "b.gguf": BYTES }), {}, /more than one model/],
    [folderWith({ "pytorch_model.bin": "" }), {}, /pickled weights/],
    [folderWith({ "config.json": "{}", "model.safetensors": "short" }), {}, /model.safetensors/],
    [join(folderWith(), "absent"), {}, /does not exist/],
  ])
    await assert.rejects(importModel(shelf, path, { id: "new", ...wishes }, errand), message);
  assert.deepEqual(files(), before);
});

test("an adapter keeps its base on the shelf, and is refused when the base is damaged", async () => {
  const shelf = new Shelf(folderWith());
  const base = await importModel(shelf, HOLLOW, {}, errand);
  const { path } = await shelf.open(await importModel(shelf, await adapter(32), { id: "tuned", base }, errand));
  await assert.rejects(shelf.remove(base), /is the base of tuned/);
  writeFileSync(path, altered(BYTES));
  await assert.rejects(shelf.open("tuned"), /hollow.gguf was altered/);
  for (const id of ["tuned", base]) await shelf.remove(id);
  assert.deepEqual(shelf.ids(), []);
});

test("a card without a hash is pinned at its first pull", async (t) => {
  let published = BYTES;
  process.env.HF_ENDPOINT = await listen(
    t,
    new Hono().get("/a/b/resolve/main/m.gguf", (c) => c.body(published)),
  );
  const shelf = new Shelf(folderWith());
  const guard = new Guard();
  t.after(() => guard.close());
  const card = { id: "m", repository: "a/b", revision: "main", downloadGiB: 0, files: { "m.gguf": null } };
  const pulling = () => pull(shelf, card, { ...errand, guard });
  assert.deepEqual([await pulling(), await pulling(), shelf.record("m").sha256], [true, false, sha256(BYTES)]);
  writeFileSync(shelf.files("m").path, "");
  published = altered(BYTES);
  await assert.rejects(pulling(), /m\.gguf/);
  published = BYTES;
  assert.deepEqual([await pulling(), await shelf.problems("m")], [true, []]);
});

test("a record that names no files stands for the one beside it", async () => {
  const record = JSON.stringify({ format: 1, sha256: sha256(BYTES), card: { id: "m", licence: "Apache-2.0" } });
  const shelf = new Shelf(folderWith({ "m.gguf": BYTES, "m.json": record, "default.json": '{"id":"m"}' }));
  const { path } = await shelf.open(shelf.defaultId());
  writeFileSync(path, altered(BYTES));
  await assert.rejects(shelf.open("m"), /was altered/);
});
