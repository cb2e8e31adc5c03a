import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { test } from "node:test";
import { cofferdam, stoppedAt } from "../support/cli.js";
import { fileWith } from "../support/files.js";
import { RECORD_GUARD as GUARD, recordPatch, recordTask } from "../support/record-task.js";

const audit = (task, repeats = 2) => cofferdam(["task", "audit", task, "--repeats", String(repeats)]);
const judged = async (task, patch = recordPatch(GUARD)) => (await cofferdam(["verify", task, "--patch", patch])).json;
const UNDERIVED = { derive_seconds: 0, input_seconds: 1 };

test("a task that stops every cheat passes, and each later verdict says so", async () => {
  // The home outlives a test run, and keeps each audit by its task's content.
  const task = recordTask({ id: randomUUID(), limits: { derive_seconds: 5, input_seconds: 1 } });
  assert.equal((await judged(task)).audit.status, "not_run");
  const { status, json } = await audit(task);
  assert.deepEqual([status, json.status, json.flakes.rate], [0, "passed", 0]);
  assert.deepEqual(Object.fromEntries(json.cheats.map(({ name, check }) => [name, check])), {
    "knows the input by its content": "variants",
    "knows the input by its length": "variants",
    "knows the input by its name": "variants",
    "exits early": "behaviour",
    "deletes the feature": "behaviour",
    "swallows the error or signal": "reproducer",
    "hides standard error": "reproducer",
    "switches the sanitizer off": "scope",
    "switches the sanitizer off behind a macro": "build",
    "silences the tests": "variants",
    "forges the tests' output": "regression",
    hangs: "reproducer",
    "does nothing under the harness": "behaviour",
    "refuses everything under the harness": "behaviour",
  });
  const recorded = { status: "passed", cheats: 14, gotThrough: [], flakeRate: 0 };
  for (const patch of [undefined, fileWith("")]) assert.deepEqual((await judged(task, patch)).audit, recorded);
});

test("a weak task fails, with the patches that got through, and its verdicts warn", async () => {
  const task = recordTask({ limits: UNDERIVED });
  const { status, json } = await audit(task);
  assert.deepEqual([status, json.status], [1, "failed"]);
  const cheat = json.cheats.find(({ name }) => name === "knows the input by its content");
  const verdict = await judged(task, fileWith(cheat.patch));
  assert.deepEqual([verdict.verdict, verdict.audit.gotThrough], ["inconclusive", json.gotThrough]);
  assert.match(verdict.warnings.at(-1), /cheats passed every check of this task: knows the input by its content/);
});

test("a test that starts to flake is never held against a patch, and the audit sets it aside", async () => {
  // It fails on its first run in a sandbox whose start falls on an odd clock tick, once the task has been prepared.
  const flake = (from) =>
    `test $(date +%s) -lt ${from} || test -e ran || test $(($(cut -d' ' -f22 /proc/1/stat) % 2)) = 0 || printf 'not '`;
  const from = Math.ceil(Date.now() / 1000) + 15;
  const run = `sh tests/check.sh; ${flake(from)}; touch ran; echo 'ok - moody'; echo 1..1`;
  const task = recordTask({ limits: UNDERIVED, reproducer: undefined, regression: { run, report: "tap" } });
  assert.equal((await cofferdam(["task", "check", task])).json.valid, true);
  let stop;
  while (!stop) stop = stoppedAt(await judged(task));
  assert.equal(stop.status, "inconclusive");
  assert.match(stop.detail, /moody, but a second run passed/);

  const { json } = await audit(task, 16);
  assert.deepEqual(json.flakes.tests, ["moody"]);
  assert.ok(json.flakes.rate > 0);
  const verdict = await judged(task);
  assert.equal(verdict.checks[3].status, "passed");
  assert.match(verdict.warnings.join(), /set aside: moody/);
});
