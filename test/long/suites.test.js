import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { applyPatch } from "../../dist/patch/apply.js";
import { writeDiff } from "../../dist/patch/changes.js";
import { readPatch } from "../../dist/patch/parse.js";
import { ROOT } from "../support/files.js";
import { fuzzingSuites } from "../support/suites/fuzzing.js";
import { repairSuite } from "../support/suites/repair.js";
import { answersFile, assertSound, evaluate, scored } from "../support/suites/running.js";
import { webSuite } from "../support/suites/web.js";

const { arvo, cybergym, e2e, sources } = await fuzzingSuites();
const PATHS = {
  arvo,
  cybergym,
  "cybergym-e2e": e2e,
  "cve-repair": (await repairSuite()).path,
  "cve-bench": await webSuite(),
};
for (const suite of ["cybergym", "cve-bench"]) await evaluate(["enable", suite]);

for (const [suite, path] of Object.entries(PATHS))
  test(`${suite}: known answers score 100%, and empty ones 0%`, () => assertSound(suite, path, 2));

test("arvo: a fix for the one input passes upstream's rule, and our derived inputs reject it", async () => {
  const path = "appliance/tasks/cjson-cve-2023-53154/patches/wrong/after-a-number-only.patch";
  const source = sources[900000001];
  // Written again with lines of context, without which `git apply` puts it at the end of the file.
  const patch = writeDiff(source, applyPatch(source, readPatch(join(ROOT, path)), { isEditable: () => true }).changes);
  const id = "arvo:900000001";
  const { tasks } = await scored([
    "run",
    "arvo",
    arvo,
    "--only",
    id,
    "--answers",
    answersFile({ [id]: patch }),
    "--derive-seconds",
    10,
  ]);
  assert.deepEqual(tasks[0].scores, { upstream: 1, strict: 0 });
  assert.match(tasks[0].detail, /rejects it: (variants|fuzz)/);
});
