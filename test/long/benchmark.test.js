import assert from "node:assert/strict";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { start } from "../support/cli.js";
import { ROOT } from "../support/files.js";
import { hurried } from "../support/hurried.js";

test("the benchmark meets its bars on one task", async () => {
  const args = [
    join(ROOT, "scripts/bench-verifier.js"),
    "accuracy",
    "--given",
    "oracle",
    "--set",
    dirname(hurried("gjson-cve-2020-36067", "skip-lone-brace")),
  ];
  const { status, stdout, stderr } = await start(args, {}, process.execPath).ended;
  assert.equal(status, 0, stdout + stderr);
  assert.match(stdout, /tests alone\) \| 1 of 1 .*\n\| Its own variants and harmless inputs too \| 0 of 1 /);
});
