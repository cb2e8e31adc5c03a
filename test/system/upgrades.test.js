import assert from "node:assert/strict";
import { test } from "node:test";
import { unpackTree } from "../../dist/base/archive.js";
import { caseStoreAt, upload } from "../support/case-store.js";
import { cofferdam } from "../support/cli.js";
import { affecting, osv } from "../support/feeds.js";
import { fileWith } from "../support/files.js";
import {
  advisory,
  depending,
  FIXED,
  FLAWED,
  freshHome,
  GUARD,
  release,
  vendoring,
  WITH_TASK,
  WITHOUT_TASK,
} from "../support/project.js";
import { before, GUARD as C_GUARD, TOY_SOURCE } from "../support/toy-task.js";

// What an upgrade may be said to have shown.

async function site(files, releases, ...advisories) {
  const caseStore = caseStoreAt(freshHome());
  await caseStore.advise(advisory(WITH_TASK), advisory(WITHOUT_TASK), ...advisories);
  await caseStore.supply(release("1.0.0", FLAWED), ...Object.entries(releases).map((entry) => release(...entry)));
  await caseStore.source("shop", files);
  async function run(...args) {
    const { json } = await cofferdam(["case", ...args, "--wait", "--model", "none"], {
      COFFERDAM_HOME: caseStore.home,
    });
    const { result, patch } = (json.cases?.[0] ?? json).latest;
    return { ...result, patch };
  }
  return { submit: (id) => run("submit", id, "--source", "shop"), retry: (...flags) => run("retry", "1", ...flags) };
}

test("tests that never load a dependency leave its upgrade untested, and a release that throws on load is refused", async () => {
  const files = { ...depending(), "test/run.js": 'console.log("ok 1 - nothing\\n1..1");\n' };
  const { submit } = await site(files, { "1.0.1": 'throw new Error("broken");\n', "1.0.2": FIXED });
  const { grade, reason, routes } = await submit(WITHOUT_TASK);
  assert.deepEqual([grade, routes.map(({ outcome }) => outcome)], ["E", ["rejected", "taken"]]);
  assert.match(reason, /^UNTESTED: .* never loads dotted/);
  assert.match(routes[0].detail, /fails when it is loaded/);
});

test("an upgrade prefers a release with no other known flaw, and else names that flaw", async () => {
  const other = (id, fixed) => osv(id, { affected: [affecting("npm", "dotted", fixed)] });
  const releases = { "1.0.1": FIXED, "1.0.2": FIXED };
  const clean = await (await site(depending(), releases, other("CVE-2099-0007", "1.0.2"))).submit(WITHOUT_TASK);
  assert.deepEqual([clean.grade, clean.introduced], ["C", [{ ecosystem: "npm", name: "dotted", version: "1.0.2" }]]);
  const flawed = await (await site(depending(), releases, other("CVE-2099-0007", "1.0.3"))).submit(WITHOUT_TASK);
  assert.match(flawed.reason, /brings in dotted 1\.0\.1, which CVE-2099-0007 affects/);
});

test("an analyst's test is a proof only if it runs the code that changed", async () => {
  const { submit, retry } = await site(depending(), { "1.0.1": FIXED });
  await submit(WITHOUT_TASK);
  const given = (code) => retry("--test", fileWith(`const assert = require("node:assert");\n${code}\n`));
  const byVersion = await given('require("dotted"); assert.equal(require("dotted/package.json").version, "1.0.1");');
  assert.deepEqual([byVersion.verdict, byVersion.grade], ["inconclusive", "C"]);
  assert.match(byVersion.reason, /also passes on the old code/);
  const byText = await given(
    'assert.match(require("fs").readFileSync(require.resolve("dotted"), "utf8"), /__proto__/);',
  );
  assert.match(byText.reason, /never loads the code that the patch changes/);
  const real = await given('require("dotted").assign({}, "__proto__.x", 1); assert.equal({}.x, undefined);');
  assert.deepEqual([real.verdict, real.grade], ["verified", "B"], real.reason);
});

test("the upgrade of a copy keeps its line ends, and its code may then be edited", async () => {
  const manifest = (await unpackTree((await release("1.0.0", FLAWED)).archive)).get("package/package.json").bytes;
  const files = { ...vendoring(FLAWED.replaceAll("\n", "\r\n")), "vendor/dotted/package.json": manifest };
  const { submit, retry } = await site(files, { "1.0.1": FIXED });
  const { route, patch } = await submit(WITH_TASK);
  assert.deepEqual([route, patch.match(/^[-+] .*\r\n/gm)], ["upgrade", [`+${GUARD.replace("\n", "\r\n")}`]]);
  assert.match(patch, /^diff --git a\/vendor\/dotted\/package\.json/m);
  const edited = await retry("--patch", fileWith(patch.replace(/^\+ .*return target;/m, "$& // ours")));
  assert.deepEqual([edited.verdict, edited.route], ["verified", "edited"], edited.reason);
  assert.match(edited.notProved.join("\n"), /differs from the release in vendor\/dotted\/index\.js/);
});

test("a test command that runs nothing leaves a fix of compiled code untested", async () => {
  const caseStore = caseStoreAt(freshHome());
  const files = { "lib/name.c": TOY_SOURCE.get("lib/name.c").bytes, "lib/name.h": TOY_SOURCE.get("lib/name.h").bytes };
  await caseStore.source("greeter", files);
  await caseStore.take("addFix", { advisory: WITHOUT_TASK, file: upload(before(C_GUARD)) });
  const run = async (...args) => (await cofferdam(args, { COFFERDAM_HOME: caseStore.home })).json;
  await run("source", "commands", "greeter", "--toolchain", "c", "--build", "clang -c lib/name.c", "--test", "echo ok");
  const { cases } = await run("case", "submit", WITHOUT_TASK, "--source", "greeter", "--wait", "--model", "none");
  assert.deepEqual([cases[0].route, cases[0].grade], ["backport", "E"], cases[0].latest.result.reason);
});
