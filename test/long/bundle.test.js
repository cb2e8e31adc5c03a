import assert from "node:assert/strict";
import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { generateKeys } from "../../dist/bundle/keys.js";
import { BARE, build, installed, KEYS, nextVersion } from "../support/bundles.js";
import { cofferdam, start } from "../support/cli.js";
import { folderWith } from "../support/files.js";

const sizeOf = ({ path }) => readdirSync(path).reduce((sum, name) => sum + statSync(join(path, name)).size, 0);

test("a site installs, takes a delta, rolls back and uninstalls, and keeps its data", async () => {
  const full = await build(BARE, ["--volume-size", "300MB"]);
  assert.deepEqual((await cofferdam(["bundle", "verify", full.path, "--trust", KEYS.publicKey])).json.problems, []);
  const { components } = JSON.parse(readFileSync(join(full.path, "sbom.cdx.json"), "utf8"));
  const names = components.flatMap((each) => [each, ...(each.components ?? [])]).map(({ name }) => name);
  assert.deepEqual(
    ["node", "hono", "clang", "typescript"].map((name) => names.includes(name)),
    [true, true, true, false],
  );
  assert.match(components.find(({ name }) => name === "node").version, /^24\./);

  const prefix = join(folderWith(), "site");
  const stranger = generateKeys(folderWith());
  const refused = await start(
    [join(full.path, "install.sh"), "--trust", stranger.publicKey, "--prefix", prefix],
    {},
    "sh",
  ).ended;
  assert.deepEqual([refused.status, existsSync(prefix)], [1, false]);
  const { run, home } = await installed(full, prefix, "--no-self-test");
  const python = join(prefix, "current/app/python");
  assert.deepEqual(readdirSync(python), ["cofferdam", "pyproject.toml"]);
  assert.ok(existsSync(join(python, "cofferdam/trl.py")));
  const install = (bundle, ...flags) => run("bundle", "install", bundle.path, "--no-self-test", ...flags);
  const users = async () => (await run("user", "list")).json.users.map(({ name }) => name);
  await run("user", "add", "before", "--role", "admin");

  const delta = await build(BARE, ["--since", full.path], nextVersion());
  assert.ok(sizeOf(delta) < 0.02 * sizeOf(full));
  const { json } = await install(delta);
  assert.deepEqual(
    [json.release, json.bundles.map(({ application }) => application?.version), existsSync(json.backup)],
    [2, ["99.0.0"], true],
  );
  assert.match((await install(full)).json.error.message, /older.*--allow-older/);

  await run("user", "add", "after", "--role", "viewer");
  assert.match((await run("bundle", "rollback")).json.error.message, /cannot read the data.*\d audited events/);
  assert.deepEqual(await users(), ["after", "before"]);
  const back = (await run("bundle", "rollback", "--restore-backup", "--no-self-test")).json;
  assert.deepEqual([back.release, await users(), existsSync(join(back.aside, "cofferdam.db"))], [1, ["before"], true]);

  assert.equal((await run("bundle", "uninstall")).json.kept, home);
  assert.deepEqual([readdirSync(prefix), existsSync(join(home, "cofferdam.db"))], [["data"], true]);
});
