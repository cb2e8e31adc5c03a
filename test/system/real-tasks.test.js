import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { test } from "node:test";
import { applyPatch } from "../../dist/patch/apply.js";
import { readPatch } from "../../dist/patch/parse.js";
import { shippedTasks } from "../../dist/setup/setup.js";
import { loadTask } from "../../dist/task/load.js";
import { Releases } from "../../dist/task/releases.js";
import { patchesOf } from "../../scripts/bench/set.js";
import { HOME } from "../support/cli.js";

test("the whole set loads offline, has the promised breadth, and each labelled patch applies", async () => {
  const all = [];
  for (const folder of shippedTasks()) {
    const task = await loadTask(folder, new Releases(join(HOME, "releases")));
    const patches = patchesOf(folder);
    for (const { label, path } of patches) {
      assert.match(readFileSync(path, "utf8"), new RegExp(`^Model-labelled ${label}: `), path);
      assert.equal(applyPatch(task.source, readPatch(path), { isEditable: () => true }).refusal, undefined, path);
    }
    assert.ok(task.id === basename(folder) && task.oracle.reference.size > 0 && patches[0].label === "right", folder);
    all.push({
      id: task.id,
      cwe: task.cwe[0],
      ...task.environment,
      wrong: patches.filter(({ label }) => label === "wrong").length,
    });
  }
  const distinct = (key) => new Set(all.map(key)).size;
  assert.ok(
    all.length >= 24 && distinct(({ id }) => id.replace(/-cve-.*/, "")) >= 12 && distinct(({ cwe }) => cwe) >= 8,
  );
  assert.ok(all.reduce((sum, { wrong }) => sum + wrong, 0) >= 150);
  for (const name of ["c", "node", "python", "java", "go"])
    assert.ok(all.filter(({ toolchain }) => toolchain === name).length >= 2, name);
});
