import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { sha256 } from "../../dist/base/hash.js";
import { generateKeys } from "../../dist/bundle/keys.js";
import { BARE, build, installed, KEYS, nextVersion } from "../support/bundles.js";
import { folderWith } from "../support/files.js";
import { advisory, GUARD, guarding, SPECIAL_CASE, WITH_TASK } from "../support/project.js";

test("a site takes content, keeps it through a delta and rollbacks, changes its key, and repairs damaged files", async () => {
  const full = await build(BARE);
  const prefix = join(folderWith(), "site");
  const stranger = generateKeys(folderWith());
  const { run } = await installed(full, prefix, "--no-self-test");
  const install = (bundle, ...flags) => run("bundle", "install", bundle.path, "--no-self-test", ...flags);

  const contentWith = (code) => {
    const supplies = {
      "feeds/a.json": JSON.stringify(advisory(WITH_TASK)),
      [`fixes/${WITH_TASK.toLowerCase()}.patch`]: guarding(code),
    };
    return build("content", ["--offline", "--with", folderWith(supplies)]);
  };
  const mistaken = await contentWith(SPECIAL_CASE);
  const content = await contentWith(GUARD);
  for (const each of [mistaken, content]) assert.deepEqual((await install(each)).json.warnings, []);
  assert.equal((await run("advisory", "show", WITH_TASK)).status, 0);
  assert.deepEqual(
    (await run("fix", "list")).json.fixes.map((fix) => [fix.advisory, fix.sha256]),
    [[WITH_TASK, sha256(guarding(GUARD))]],
  );

  const delta = await build(BARE, ["--since", full.path], nextVersion());
  const { json } = await install(delta);
  assert.deepEqual(
    [json.release, json.bundles.map(({ application }) => application?.version), existsSync(json.backup)],
    [4, ["99.0.0", undefined], true],
  );
  assert.match((await install(full, "--allow-older", "--port", "9")).json.error.message, /from a later Cofferdam/);
  assert.match((await run("bundle", "status")).json.url, /:8443$/);

  await install(mistaken, "--allow-older");
  assert.equal((await run("bundle", "rollback", "--no-self-test")).json.release, 4);
  assert.equal((await run("bundle", "rollback", "--restore-backup", "--no-self-test")).json.release, 3);

  assert.match((await install(content, "--trust", stranger.publicKey)).json.error.message, /does not trust/);
  await run("bundle", "trust", "add", stranger.publicKey);
  assert.deepEqual((await run("bundle", "trust", "remove", KEYS.fingerprint.slice(0, 8))).json.keys, [
    stranger.fingerprint,
  ]);
  assert.match((await install(content)).json.problems[0], /another key signed/);
  await run("bundle", "trust", "add", KEYS.publicKey);

  const damaged = ["app/docs/runbook.md", "feeds/a.json", "bundles/content/manifest.json"].map((name) =>
    join(prefix, "current", name),
  );
  const texts = () => damaged.map((path) => readFileSync(path, "utf8"));
  const whole = texts();
  execFileSync("chmod", ["u+w", ...damaged]);
  for (const [at, path] of damaged.entries()) writeFileSync(path, whole[at].replace("e", "E"));
  assert.match((await install(full)).json.error.message, /manifest.json is damaged. Install that content bundle/);
  assert.match((await install(content)).json.error.message, /Install bare \d+ again/);
  assert.deepEqual([(await install(full)).status, texts()], [0, whole]);
});
