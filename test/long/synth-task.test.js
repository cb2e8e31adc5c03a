import assert from "node:assert/strict";
import { readdirSync, readFileSync, renameSync } from "node:fs";
import { basename, join } from "node:path";
import { test } from "node:test";
import { hashTree, readFolder, textFiles } from "../../dist/base/tree.js";
import { cofferdam } from "../support/cli.js";
import { folderWith } from "../support/files.js";
import { guardedTask } from "../support/guarded-project.js";

test("a weakened guard becomes an audited task, which tells nothing of it and can be moved", async () => {
  const origin = guardedTask();
  const out = folderWith();
  const untouched = hashTree(readFolder(origin));
  const args = ["task", "synth", origin, "--count", "1", "--out", out, "--derive-seconds", "0", "--repeats", "1"];
  const { status, json, stderr } = await cofferdam(args);
  assert.deepEqual([status, json.made, json.tasks.length], [0, 1, 1], stderr);
  assert.deepEqual(readdirSync(out), [basename(json.tasks[0])]);
  assert.equal(hashTree(readFolder(origin)), untouched);
  assert.deepEqual((await cofferdam(args, { DOCKER_HOST: "unix:///nowhere" })).json, { ...json, made: 0 });

  const moved = join(folderWith(), "moved");
  renameSync(json.tasks[0], moved);
  const telling = [...textFiles(readFolder(moved))].filter(([, bytes]) => /SECRET|>= sizeof copy/.test(bytes));
  assert.deepEqual(
    telling.map(([path]) => path),
    ["oracle/fix.patch"],
  );
  assert.match(
    readFileSync(join(moved, "task.yaml"), "utf8"),
    /^synthetic: true$[\s\S]*^licence: MIT\ndate: 2024-02-29$/m,
  );
  const verdict = (await cofferdam(["verify", moved, "--patch", join(moved, "oracle/fix.patch")])).json;
  assert.deepEqual([verdict.verdict, verdict.grade, verdict.audit.status], ["verified", "A", "passed"]);
});
