import assert from "node:assert/strict";
import { test } from "node:test";
import { patchesOf } from "../../scripts/bench/set.js";
import { cofferdam, stoppedAt } from "../support/cli.js";
import { hurried } from "../support/hurried.js";

/** For each language: a wrong patch that passes checks 1 to 4, and the check that stops it. */
const SAMPLE = {
  "commons-io-cve-2021-29425": ["forward-slashes-only", "variants"],
  "h11-cve-2025-43859": ["any-order", "variants"],
  "shell-quote-cve-2021-42740": ["backtick-only", "variants"],
  "gjson-cve-2020-36067": ["skip-lone-brace", "variants"],
  "giflib-cve-2026-26740": ["any-short-extension", "behaviour"],
};

for (const [id, [patch, check]] of Object.entries(SAMPLE)) {
  test(`${id}: the right patch is verified, and a wrong one is rejected by a hidden check`, async () => {
    const folder = hurried(id, patch);
    const judged = [];
    for (const { path } of patchesOf(folder)) judged.push((await cofferdam(["verify", folder, "--patch", path])).json);
    const [right, wrong] = judged;
    const { status, untested = [] } = right.checks.at(-1);
    const otherWarnings = right.warnings.filter((warning) => !untested.includes(warning));
    assert.deepEqual([right.grade, status, otherWarnings], ["A", "passed", []], right.reason);
    assert.deepEqual([wrong.verdict, stoppedAt(wrong)?.name], ["rejected", check]);
  });
}
