import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { cofferdam } from "../support/cli.js";
import { folderWith, ROOT } from "../support/files.js";
import { WITH_TASK, WITHOUT_TASK } from "../support/project.js";

// The archive holds what release 94129eb made of the project in support/project.js: a home with an approved case, a
// waiting case and a benchmark run; its backup; the evidence; a content bundle; and what that release's commands showed.
// The home's signing key was made for this archive, and signs nothing else.

function released() {
  const folder = folderWith();
  execFileSync("tar", ["-xzf", join(ROOT, "test/released/94129eb.tar.gz"), "--no-same-owner", "-C", folder]);
  return (name) => join(folder, name);
}

const commandsIn =
  (home) =>
  async (...args) => {
    const { json, stderr } = await cofferdam(args, { COFFERDAM_HOME: home });
    assert.equal(json.error, undefined, stderr);
    return json;
  };

/** A later release may add fields. */
function assertHolds(now, then, where) {
  if (then === null || typeof then !== "object") return assert.equal(now, then, where);
  if (Array.isArray(then)) assert.equal(now.length, then.length, where);
  for (const [key, value] of Object.entries(then)) assertHolds(now?.[key], value, `${where}.${key}`);
}

async function assertWhole(run, path) {
  for (const [command, then] of Object.entries(JSON.parse(readFileSync(path("shown.json"), "utf8"))))
    assertHolds(await run(...command.split(" ")), then, command);
  assert.equal((await run("audit", "verify")).valid, true);
  assert.equal((await run("evidence", "verify", path("evidence.zip"), "--source", path("shop"))).valid, true);
}

test("a released home shows all that it held, and its waiting case runs", async () => {
  const path = released();
  const run = commandsIn(path("home"));
  await assertWhole(run, path);
  assert.deepEqual((await run("work", "--model", "none")).finished, [2]);
  const { state, route, grade } = await run("case", "show", "2");
  assert.deepEqual([state, route, grade], ["in_review", "backport", "C"]);
  const again = await run("evidence", "export", "1", "--out", folderWith());
  assert.equal((await run("evidence", "verify", again.path)).valid, true);
});

test("a released backup restores into a new home", async () => {
  const path = released();
  const run = commandsIn(folderWith());
  await run("restore", path("backup.tar"));
  await assertWhole(run, path);
});

test("a released bundle verifies and loads", async () => {
  const path = released();
  const run = commandsIn(folderWith());
  assert.deepEqual((await run("bundle", "verify", path("bundle"), "--trust", path("bundle-key.pub"))).problems, []);
  await run("bundle", "load", path("bundle"), "--trust", path("bundle-key.pub"));
  assert.deepEqual((await run("advisory", "show", WITH_TASK)).aliases, ["GHSA-2222-3333-4444"]);
  assert.deepEqual(
    (await run("fix", "list")).fixes.map(({ advisory }) => advisory),
    [WITHOUT_TASK],
  );
});
