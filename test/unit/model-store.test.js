import assert from "node:assert/strict";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import fc from "fast-check";
import { Hono } from "hono";
import { sha256 } from "../../dist/base/hash.js";
import { readProfile } from "../../dist/model/gguf/profile.js";
import { importModel } from "../../dist/model/storage/import.js";
import { ModelStore } from "../../dist/model/storage/model-store.js";
import { pull } from "../../dist/model/storage/pull.js";
import { Guard } from "../../dist/net/guard.js";
import { fileWith, folderWith, SEEDED } from "../support/files.js";
import { hollowModel, inTwoParts } from "../support/gguf.js";
import { listen } from "../support/scripted-model.js";

const HOLLOW = await hollowModel();
const BYTES = readFileSync(HOLLOW);
const download = { signal: new AbortController().signal, say() {} };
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

test("a model that changes in the store is refused by name, and only the same bytes mend it", async () => {
  const modelStore = new ModelStore(folderWith());
  const { path } = await modelStore.open(
    await importModel(modelStore, HOLLOW, { sha256: [sha256(BYTES)], licence: "MIT" }, download),
  );
  for (const [bytes, message] of [
    [altered(BYTES), /hollow.gguf was altered: its SHA-256/],
    [BYTES.subarray(0, 300), /hollow.gguf is cut short/],
  ]) {
    writeFileSync(path, bytes);
    for (const name of ["hollow", path]) await assert.rejects(modelStore.open(name), message);
  }
  await assert.rejects(importModel(modelStore, fileWith(altered(BYTES), "hollow.gguf"), {}, download), /is pinned to/);
  await importModel(modelStore, HOLLOW, {}, download);
  assert.deepEqual(await modelStore.problems("hollow", { thorough: true }), []);
  assert.equal(modelStore.record("hollow").licence, "MIT");
});

test("importing a file that was put in the store by hand pins it there", async () => {
  const modelStore = new ModelStore(folderWith({ "hollow.gguf": BYTES }));
  await assert.rejects(
    importModel(modelStore, fileWith(altered(BYTES), "hollow.gguf"), {}, download),
    /is already here/,
  );
  await importModel(modelStore, modelStore.files("hollow").path, {}, download);
  assert.deepEqual([modelStore.record("hollow").sha256, await modelStore.problems("hollow")], [sha256(BYTES), []]);
});

test("what cannot be imported is refused with the cause, and leaves nothing behind", async () => {
  const modelStore = new ModelStore(folderWith());
  const base = await importModel(modelStore, HOLLOW, {}, download);
  const [first] = Object.entries(inTwoParts(HOLLOW));
  const files = () => readdirSync(modelStore.folder).filter((name) => !name.endsWith(".lock"));
  const before = files();
  for (const [path, choices, message] of [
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
    await assert.rejects(importModel(modelStore, path, { id: "new", ...choices }, download), message);
  assert.deepEqual(files(), before);
});

test("an adapter keeps its base in the store, and is refused when the base is damaged", async () => {
  const modelStore = new ModelStore(folderWith());
  const base = await importModel(modelStore, HOLLOW, {}, download);
  const { path } = await modelStore.open(
    await importModel(modelStore, await adapter(32), { id: "tuned", base }, download),
  );
  await assert.rejects(modelStore.remove(base), /is the base of tuned/);
  writeFileSync(path, altered(BYTES));
  await assert.rejects(modelStore.open("tuned"), /hollow.gguf was altered/);
  for (const id of ["tuned", base]) await modelStore.remove(id);
  assert.deepEqual(modelStore.ids(), []);
});

test("a card without a hash is pinned at its first pull", async (t) => {
  let published = BYTES;
  process.env.HF_ENDPOINT = await listen(
    t,
    new Hono().get("/a/b/resolve/main/m.gguf", (c) => c.body(published)),
  );
  const modelStore = new ModelStore(folderWith());
  const guard = new Guard();
  t.after(() => guard.close());
  const card = { id: "m", repository: "a/b", revision: "main", downloadGiB: 0, files: { "m.gguf": null } };
  const pulling = () => pull(modelStore, card, { ...download, guard });
  assert.deepEqual([await pulling(), await pulling(), modelStore.record("m").sha256], [true, false, sha256(BYTES)]);
  writeFileSync(modelStore.files("m").path, "");
  published = altered(BYTES);
  await assert.rejects(pulling(), /m\.gguf/);
  published = BYTES;
  assert.deepEqual([await pulling(), await modelStore.problems("m")], [true, []]);
});

test("a record that names no files stands for the one beside it", async () => {
  const record = JSON.stringify({ format: 1, sha256: sha256(BYTES), card: { id: "m", licence: "Apache-2.0" } });
  const modelStore = new ModelStore(folderWith({ "m.gguf": BYTES, "m.json": record, "default.json": '{"id":"m"}' }));
  const { path } = await modelStore.open(modelStore.defaultId());
  writeFileSync(path, altered(BYTES));
  await assert.rejects(modelStore.open("m"), /was altered/);
});
