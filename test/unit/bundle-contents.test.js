import assert from "node:assert/strict";
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { sha256 } from "../../dist/base/hash.js";
import { BundleContents } from "../../dist/bundle/build/bundle-contents.js";
import { addContent } from "../../dist/bundle/build/content.js";
import { readRecipe, withSupplies } from "../../dist/bundle/build/recipe.js";
import { refuseSecrets } from "../../dist/bundle/build/secrets.js";
import { serialFor } from "../../dist/bundle/build/serials.js";
import { linkModels } from "../../dist/bundle/home/models.js";
import { ensureCertificate } from "../../dist/bundle/home/prepare.js";
import { generateKeys, readPrivateKey } from "../../dist/bundle/keys.js";
import { Site } from "../../dist/bundle/site/site.js";
import { ModelStore } from "../../dist/model/storage/model-store.js";
import { Releases } from "../../dist/task/releases.js";
import { folderWith } from "../support/files.js";
import { advisory, GUARD, guarding, WITH_TASK } from "../support/project.js";
import { toyTask } from "../support/toy-task.js";

const { signal } = new AbortController();

async function contentsWith(place, files) {
  const contents = new BundleContents(signal);
  await contents.add(place, folderWith(files));
  return contents;
}

async function gathered(files, more = {}) {
  const contents = new BundleContents(signal);
  const home = folderWith();
  const recipe = { ...withSupplies({ ...readRecipe("content"), feeds: [] }, folderWith(files)), ...more };
  await addContent({ contents, home, signal, releases: new Releases(home) }, recipe);
  return contents;
}

test("no bundle holds its signing key, wherever and however it was saved, but a suite may hold a key of its own", async () => {
  const [own, other] = [1, 2].map(() => generateKeys(folderWith()).privateKey);
  const signer = readPrivateKey(own);
  const text = readFileSync(own, "utf8");
  const stranger = readFileSync(other, "utf8");
  for (const [place, files] of [
    ["suites", { notes: `Our key:\r\n${text.replaceAll("\n", "\r\n")}` }],
    ["suites", { notes: Buffer.from(`\ufeff${text}`, "utf16le") }],
    ["suites", { "bundle-key.pem": stranger }],
    ["app/docs", { "a.pem": stranger }],
  ]) {
    const contents = await contentsWith(place, files);
    assert.throws(() => refuseSecrets(contents, signer), /is a private key/);
  }
  refuseSecrets(await contentsWith("suites", { "server.pem": stranger }), signer);
});

test("new contents get a higher serial from one commit, and the same contents keep theirs", async () => {
  const home = folderWith();
  const serial = async (text, order = {}) =>
    serialFor({ contents: await contentsWith("feeds", { text }), home, signal }, { since: [], ...order });
  const first = await serial("Monday");
  assert.deepEqual([await serial("Tuesday"), await serial("Monday")], [first + 1, first]);
  assert.equal(await serial("Wednesday", { since: [{ serial: first + 50 }] }), first + 51);
  assert.deepEqual([await serial("Wednesday"), await serial("Thursday")], [first + 51, first + 52]);
  assert.equal(await serial("Thursday", { serial: 7 }), 7);
});

test("a fix is filed under its folder's advisory, whatever its own name mentions", async () => {
  const patch = guarding(GUARD);
  const { files } = await gathered({
    "fixes/CVE-2099-0001/after-CVE-2099-0002.patch": patch,
    "fixes/CVE-2099-0003.diff": patch,
  });
  assert.deepEqual(
    [...files.keys()],
    ["fixes/CVE-2099-0001/after-CVE-2099-0002.patch", "fixes/CVE-2099-0003/CVE-2099-0003.diff"],
  );
});

test("what the site could not use is not signed", async () => {
  const feed = { "feeds/a.json": JSON.stringify(advisory(WITH_TASK)) };
  await assert.rejects(gathered({ "feeds/all.zip": "<html>Sign in</html>" }), /all.zip is no feed/);
  await assert.rejects(gathered({ "packages/a-1.0.0.tgz": Buffer.from("1f8b0800", "hex") }), /a-1.0.0.tgz/);
  const task = toyTask();
  await assert.rejects(gathered(feed, { tasks: [toyTask({ source: join(task, "source") })] }), /would stay behind/);
  await assert.rejects(gathered(feed, { tasks: [task], application: true }), /needs the c toolchain/);
  assert.match(String((await gathered(feed, { tasks: [task] })).warnings), /only at a site that has it/);
});

test("a retrained model replaces the bundle's own, a removed one stays removed, and the site's own is kept", async () => {
  const site = new Site(folderWith());
  const modelStore = new ModelStore(folderWith());
  const kept = new Map();
  const settings = { recall: (name) => kept.get(name), remember: (name, value) => kept.set(name, value) };
  const install = (models) => {
    mkdirSync(site.path("objects"), { recursive: true });
    const records = Object.entries(models).map(([id, weights]) => {
      const file = { name: `${id}.gguf`, sha256: sha256(weights) };
      writeFileSync(site.path("objects", file.sha256), weights);
      return [`models/${id}/record.json`, JSON.stringify({ format: 1, sha256: file.sha256, files: [file] })];
    });
    const named = { "models/default.json": JSON.stringify({ id: Object.keys(models)[0] }) };
    const folder = folderWith({ ...Object.fromEntries(records), ...named });
    return linkModels({ site, modelStore, release: { folder } }, settings);
  };
  const held = () =>
    Object.fromEntries(modelStore.ids().map((id) => [id, readFileSync(modelStore.paths(id)[0], "utf8")]));

  await install({ ours: "first", spare: "spare" });
  await modelStore.remove("spare");
  assert.deepEqual([await install({ ours: "second", spare: "spare" }), held()], [[], { ours: "second" }]);
  await install({ ours: "first" });
  assert.deepEqual([held(), modelStore.defaultId()], [{ ours: "first" }, "ours"]);

  writeFileSync(join(modelStore.folder, "local.gguf"), "the site's");
  rmSync(site.path("objects"), { recursive: true });
  assert.match(String(await install({ next: "next", local: "another" })), /^The bundle's local was left out/);
  assert.deepEqual([held(), modelStore.defaultId()], [{ local: "the site's", next: "next" }, "next"]);
});

test("a certificate that is not for a new address is kept, with a warning", async () => {
  const home = folderWith();
  assert.deepEqual([await ensureCertificate(home, "127.0.0.1"), existsSync(join(home, "tls/key.pem"))], [[], true]);
  assert.deepEqual(await ensureCertificate(home, "127.0.0.1"), []);
  assert.match(String(await ensureCertificate(home, "127.0.0.2")), /is not for 127.0.0.2/);
});
