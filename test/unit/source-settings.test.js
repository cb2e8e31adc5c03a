import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { packTree } from "../../dist/base/archive.js";
import { isSameProject } from "../../dist/cases/earlier-version.js";
import { commandsSchema } from "../../dist/cases/sources.js";
import { ANA, BEN, caseStoreAt, upload } from "../support/case-store.js";
import { cofferdam, start } from "../support/cli.js";
import { folderWith, treeWith } from "../support/files.js";

const commands = { test: "make check", image: "registry.example:5000/team/ci:1.2", packages: ["libssl-dev", "g++"] };
const named = (name) => ({ name, projectNames: () => [] });

test("only image names and Debian package names are taken", () => {
  assert.deepEqual(commandsSchema.parse(commands), commands);
  for (const name of ["", "a", "-y", "curl-", "Curl", "a b", "a;b", "curl=1", "../a.deb", "curl\n"]) {
    assert.equal(commandsSchema.safeParse({ packages: [name] }).success, false, name);
  }
  for (const image of ["", "-v", "a b", "a/../b", "ci?x", "ci\n"]) {
    assert.equal(commandsSchema.safeParse({ image }).success, false, image);
  }
});

test("names are one project's only if they differ by a version, a date or a commit", () => {
  for (const name of [
    "shop",
    "Shop 2.1",
    "shop-v3",
    "shop_2.0.0-rc1",
    "shop-2026-03-01",
    "shop-20260301",
    "shop@78ea713",
    "shop-1.2-g78ea713",
  ]) {
    assert.ok(isSameProject(named(name), named("shop-2.0")), name);
  }
  for (const pair of [
    "shop-api shop",
    "service-1 service-2",
    "log4j2 log4j",
    "1.0 2.0",
    "release-1.0 release-2.0",
    "shop-defaced shop",
  ]) {
    assert.ok(!isSameProject(...pair.split(" ").map(named)), pair);
  }
});

test("a new version takes the latest one's settings, with who set them", async () => {
  const caseStore = caseStoreAt();
  const add = (name, follows) =>
    caseStore.take("addSource", { name, follows, file: { path: folderWith({ name }), name } });
  await add("shop-1.0");
  caseStore.sources.change(ANA, "shop-1.0", { commands: { test: "old" } });
  await add("shop-1.1");
  assert.equal(caseStore.sources.change(BEN, "shop-1.1", { commands }).settingsFrom, undefined);
  const next = await add("shop-2.0");
  assert.deepEqual([next.commands, next.settingsFrom, next.changedBy], [commands, "shop-1.1", { commands: "ben" }]);
  assert.deepEqual(await add("shop-2.0"), next);
  await assert.rejects(add("shop-2.0", "none"), { code: "conflict" });
  assert.deepEqual((await add("shop-3.0", "none")).commands, {});
  assert.deepEqual((await add("other")).commands, {});
  assert.deepEqual((await add("renamed", "shop-1.0")).commands, { test: "old" });
  await assert.rejects(add("typo", "shopp"), { code: "not_found" });
});

test("one folder is one project until its manifest says otherwise, and an upload's file name is no path", async () => {
  const caseStore = caseStoreAt();
  const path = folderWith();
  const add = (name, project) => {
    writeFileSync(join(path, "package.json"), JSON.stringify({ name: project, version: "1.0.0", description: name }));
    return caseStore.take("addSource", { name, file: { path, name: path } });
  };
  await add("monday", "shop");
  caseStore.sources.change(ANA, "monday", { commands });
  assert.equal((await add("tuesday", "shop")).settingsFrom, "monday");
  assert.equal((await add("wednesday", "bank")).settingsFrom, undefined);

  const send = async (name) =>
    caseStore.take("addSource", { name, file: upload(await packTree(treeWith({ name })), "source.tar") });
  await send("first");
  caseStore.sources.change(ANA, "first", { commands });
  assert.equal((await send("second")).settingsFrom, undefined);
});

test("the command line sets an image and packages, and says where settings came from", async () => {
  const env = { COFFERDAM_HOME: folderWith() };
  const add = (name) => ["source", "add", folderWith({ name }), "--name", name];
  const set = (...flags) => cofferdam(["source", "commands", "shop-1.0", ...flags], env);
  await cofferdam(add("shop-1.0"), env);
  assert.equal((await set("--packages", "curl;id")).json.error.code, "usage");
  const { json } = await set("--image", "ci:1", "--packages", "make,g++");
  assert.deepEqual(json.commands, { image: "ci:1", packages: ["make", "g++"] });
  assert.match((await start(add("shop-1.1"), env).ended).stdout, /settings come from shop-1\.0.*\n {2}image: ci:1/);
  assert.deepEqual((await cofferdam([...add("shop-1.2"), "--follows", "none"], env)).json.commands, {});
});
