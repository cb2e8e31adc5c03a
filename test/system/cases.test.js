import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { before, describe, test } from "node:test";
import { ANA, caseStoreAt, upload } from "../support/case-store.js";
import { cofferdam } from "../support/cli.js";
import { exported } from "../support/exports.js";
import { fileWith, folderWith } from "../support/files.js";
import {
  advisory,
  depending,
  FIXED,
  FLAWED,
  freshHome,
  GUARD,
  guarding,
  library,
  release,
  SPECIAL_CASE,
  STEP,
  vendoring,
  WITH_TASK,
  WITHOUT_TASK,
} from "../support/project.js";
import { block, scriptedModel } from "../support/scripted-model.js";

const caseStore = caseStoreAt(freshHome());
const run = (...args) => cofferdam(args, { COFFERDAM_HOME: caseStore.home });
const modelFlags = (flags) => (flags.includes("--endpoint") ? flags : ["--model", "none", ...flags]);
const ended = (status, shown) => ({ status, ...shown, ...shown.latest.result, patch: shown.latest.patch });

async function submit(id, source, ...flags) {
  const { status, json } = await run("case", "submit", id, "--source", source, "--wait", ...modelFlags(flags));
  return ended(status, json.cases[0]);
}

async function retry({ id }, ...flags) {
  const { status, json } = await run("case", "retry", String(id), "--wait", ...modelFlags(flags));
  return ended(status, json);
}

const outline = ({ status, state, verdict, grade, route }) => [status, state, verdict, grade, route];
const filesIn = ({ patch }) => [...patch.matchAll(/^diff --git a\/(\S+)/gm)].map(([, path]) => path);
const edit = (code) => block(STEP, code + STEP);
const FLAW_TEST =
  'require("./index.js").assign({}, "__proto__.x", 1);\nrequire("node:assert").equal({}.x, undefined);\n';
const fenced = (code) => `\`\`\`js\n${code}\`\`\``;

before(() => caseStore.advise(advisory(WITH_TASK, { aliases: ["GHSA-2222-3333-4444"] }), advisory(WITHOUT_TASK)));

describe("a dependency", () => {
  test("says which releases to supply, then upgrades: A with a reproducer, and C without", async () => {
    await caseStore.source("shop", depending());
    const first = await submit("ghsa-2222-3333-4444", "shop");
    assert.deepEqual(
      [first.advisory, first.status, first.state, first.standing],
      [WITH_TASK, 3, "blocked", "affected"],
    );
    assert.match(first.needs[0].text, /The package store lacks dotted 1\.0\.0\. Run `cofferdam request export`/);

    assert.match(first.needs[1].text, /Supply the release 1\.0\.1/);

    // The advisory calls 1.0.1 fixed. The reproducer knows better.
    await caseStore.supply(
      release("1.0.0", FLAWED),
      release("1.0.1", FLAWED.replace(STEP, SPECIAL_CASE + STEP)),
      release("1.0.2", FIXED),
    );
    const fixed = await retry(first);
    assert.deepEqual(outline(fixed), [0, "in_review", "verified", "A", "upgrade"]);
    assert.deepEqual(
      fixed.routes.map(({ outcome }) => outcome),
      ["rejected", "taken"],
    );
    assert.deepEqual(filesIn(fixed), ["package-lock.json", "package.json"]);
    assert.match(fixed.patch, /\+ +"version": "1\.0\.2"/);
    const { before: was, after: is } = fixed.proofs[1].checks.find(({ name }) => name === "reproducer");
    assert.deepEqual([was, is], ["failed: polluted", "cured"]);

    const unproved = await submit(WITHOUT_TASK, "shop");
    assert.deepEqual(outline(unproved), [3, "in_review", "inconclusive", "C", "upgrade"]);
    assert.match(unproved.notProved.join("\n"), /No trusted reproducer shows/);

    const aside = '--- a/main.js\n+++ b/main.js\n@@ -1 +1,2 @@\n+// safe now\n module.exports = require("dotted");\n';
    const padded = await retry(unproved, "--patch", fileWith(unproved.patch + aside));
    assert.deepEqual(outline(padded), [3, "in_review", "inconclusive", "D", "edited"]);

    const elsewhere = await retry(unproved, "--patch", fileWith(aside));
    assert.deepEqual(
      [elsewhere.state, elsewhere.reason],
      ["not_fixed", "scope: package-lock.json still names dotted 1.0.0"],
    );
  });
});

describe("a vendored copy", () => {
  test("with local changes is not replaced, but gets upstream's fix, and its evidence applies with git am", async () => {
    const files = vendoring(
      FLAWED.replace("let node = target;", "let node = target; // ours").replaceAll("\n", "\r\n"),
    );
    await caseStore.source("changed", files);
    const fixed = await submit(WITH_TASK, "changed");
    assert.deepEqual(outline(fixed), [0, "in_review", "verified", "A", "backport"]);
    assert.match(fixed.routes[0].detail, /vendor\/dotted\/index\.js differs from dotted-1\.0\.0\.tgz/);
    assert.deepEqual(filesIn(fixed), ["vendor/dotted/index.js"]);

    const checkout = folderWith(files);
    const out = folderWith();
    const { path } = (await run("evidence", "export", String(fixed.id), "--out", out)).json;
    execFileSync("python3", ["-m", "zipfile", "-e", path, out]);
    execFileSync("sh", ["-c", `git init -q && git add . && git commit -qm start && git am -q ${out}/fix.patch`], {
      cwd: checkout,
      stdio: "pipe",
      env: { ...process.env, EMAIL: "test@localhost", GIT_AUTHOR_NAME: "test", GIT_COMMITTER_NAME: "test" },
    });
    assert.match(readFileSync(join(checkout, "vendor/dotted/index.js"), "utf8"), /"constructor"\) return target;\r\n/);
    assert.deepEqual((await run("evidence", "verify", path, "--source", checkout)).json.problems, []);
  });

  test("is not verified while the same code stands unfixed in a bundle", async () => {
    const others = Array.from({ length: 40 }, (_, at) => `exports.other${at} = ${at};\n`).join("");
    await caseStore.source("bundled", { ...vendoring(), "public/bundle.js": others + FLAWED });
    const fixed = await submit(WITH_TASK, "bundled");
    assert.deepEqual([...outline(fixed).slice(0, 4), fixed.mayRemain], [3, "in_review", "inconclusive", "C", true]);
    assert.match(fixed.notProved[0], /unfixed in public\/bundle\.js/);
  });

  test("every copy must be cured, tests stay frozen, and the project's own tests count", async () => {
    const folders = ["vendor/dotted", "third_party/dotted"];
    await caseStore.source("twice", vendoring(FLAWED, folders));
    const replaced = await submit(WITH_TASK, "twice");
    assert.deepEqual(outline(replaced), [0, "in_review", "verified", "A", "upgrade"]);
    assert.deepEqual(
      filesIn(replaced)
        .filter((path) => path.endsWith(".js"))
        .sort(),
      folders.map((folder) => `${folder}/index.js`).sort(),
    );

    const [first, second] = folders.map((folder) => (code) => guarding(code, `${folder}/index.js`));
    const refusals = [
      [first(GUARD), /^scope: the patch changes nothing here/],
      [first(GUARD) + second(SPECIAL_CASE), /^variants: /],
      [
        `${first(GUARD)}${second(GUARD)}--- /dev/null\n+++ b/test/more.js\n@@ -0,0 +1 @@\n+1\n`,
        /test\/more\.js may not change/,
      ],
      [
        `${first(GUARD)}${second(GUARD)}--- a/main.js\n+++ b/main.js\n@@ -1 +1 @@\n-module.exports = require("./vendor/dotted");\n+module.exports = {};\n`,
        /^regression: /,
      ],
    ];
    for (const [patch, reason] of refusals) {
      const refused = await retry(replaced, "--patch", fileWith(patch));
      assert.deepEqual(outline(refused).slice(0, 4), [1, "not_fixed", "rejected", null]);
      assert.match(refused.reason, reason);
    }
    assert.deepEqual(outline(await retry(replaced, "--patch", fileWith(first(GUARD) + second(GUARD)))), [
      0,
      "in_review",
      "verified",
      "A",
      "edited",
    ]);
  });
});

describe("the project itself", () => {
  test("the model hears the hint and nothing of the oracle, and the hidden checks refuse its special case", async (t) => {
    await caseStore.source("dotted", library());
    const { url, requests } = await scriptedModel(t, [edit(SPECIAL_CASE), edit(GUARD)]);
    const fixed = await submit(WITH_TASK, "dotted", "--endpoint", url, "--route", "model", "--hint", "Mind the loop.");
    assert.deepEqual(outline(fixed), [0, "in_review", "verified", "A", "model"]);
    assert.deepEqual(
      [fixed.routes.map(({ outcome }) => outcome), fixed.model],
      [["rejected", "taken"], { name: "scripted", sha256: null }],
    );
    assert.match(fixed.notProved.join("\n"), /hidden checks refused 1 earlier candidate/);
    assert.match(JSON.stringify(requests[0]), /Mind the loop/);
    assert.doesNotMatch(JSON.stringify(requests), /SECRET|REFERENCE-MARK|variants/);

    const flags = ["--include-remote", "--test-share", 0, "--only", `dotted:${WITH_TASK}`];
    const { rows } = await exported(flags, { COFFERDAM_HOME: caseStore.home });
    assert.deepEqual(
      rows("sft/train").map(({ messages, suite }) => [suite, messages.at(-1).content]),
      [["cases", edit(GUARD)]],
    );
    assert.deepEqual(
      rows("functions/train").map((row) => row.func_src_after.includes(GUARD)),
      [true],
    );
  });

  test("a test that the model wrote never verifies, and an analyst's can reject a patch but verifies only upstream's", async (t) => {
    await caseStore.source("untested", library(FLAWED, "0.9.0"));
    const steps = [fenced("throw new Error('broken');\n"), fenced(FLAW_TEST), edit("    // nothing\n"), edit(GUARD)];
    const { url, requests } = await scriptedModel(t, steps);
    const proposed = await submit(WITHOUT_TASK, "untested", "--endpoint", url);
    assert.deepEqual(outline(proposed), [3, "in_review", "inconclusive", "D", "model"]);
    assert.match(requests[1].messages.at(-1).content, /without failing an assertion/);
    assert.match(requests[3].messages.at(-1).content, /failed the reproducer check/);
    assert.deepEqual([proposed.test.author, proposed.test.code, proposed.test.after], ["model", FLAW_TEST, "passed"]);

    const given = (code, patch) => retry(proposed, "--test", fileWith(code), "--patch", fileWith(patch));
    assert.match((await given("1;", proposed.patch)).reason, /passes on the unfixed code/);
    assert.match(
      (await given(FLAW_TEST, guarding('    if (key === "__proto__") throw new Error("no");\n'))).reason,
      /^reproducer: /,
    );
    assert.deepEqual(outline(await given(FLAW_TEST, proposed.patch)), [3, "in_review", "inconclusive", "D", "edited"]);
  });

  test("the advisory's commit is taken from a git bundle", async () => {
    const folder = folderWith(library(FLAWED, "0.8.0"));
    const git = (...args) =>
      execFileSync("git", ["-c", "user.name=test", "-c", "user.email=test@localhost", ...args], {
        cwd: folder,
        encoding: "utf8",
      }).trim();
    for (const args of [
      ["init", "-q"],
      ["add", "."],
      ["commit", "-qm", "start"],
      ["tag", "old"],
    ])
      git(...args);
    writeFileSync(join(folder, "index.js"), FIXED);
    git("commit", "-qam", "fix");
    git("bundle", "create", "-q", "all.bundle", "--all");
    await caseStore.advise(
      advisory("CVE-2099-0003", {
        references: [{ type: "FIX", url: `https://example.test/commit/${git("rev-parse", "HEAD")}` }],
      }),
    );

    const add = (ref) => run("source", "add", join(folder, "all.bundle"), "--name", "history", "--ref", ref);
    assert.match((await add("--help")).json.error.message, /has no --help\. Name one of its refs: .*old/);
    assert.equal((await add("old")).json.revision, git("rev-parse", "old"));
    const ported = await submit("CVE-2099-0003", "history");
    assert.deepEqual(
      [...outline(ported), ported.patch],
      [3, "in_review", "inconclusive", "C", "backport", guarding(GUARD)],
    );
    const proved = await retry(ported, "--test", fileWith(FLAW_TEST));
    assert.deepEqual(outline(proved), [0, "in_review", "verified", "B", "backport"], proved.reason);
  });
});

test("not affected is said only on evidence, and otherwise the case says what to supply", async () => {
  const { "package-lock.json": _, ...unlocked } = depending();
  const other = "CVE-2099-0004";
  await caseStore.advise(advisory(other), advisory("CVE-2099-0005", { withdrawn: "2024-04-01T00:00:00Z" }));
  await caseStore.take("addFix", { advisory: other, file: upload(guarding(GUARD), "fix.patch") });
  const cases = [
    [WITHOUT_TASK, depending("1.0.1"), "not_affected", /dotted 1\.0\.1/],
    [WITHOUT_TASK, { "main.py": "print(1)\n" }, "not_affected", /No lockfile, manifest or vendored copy/],
    [other, vendoring(FIXED), "not_affected", /already has the supplied fix/],
    [WITHOUT_TASK, unlocked, "blocked", /no version/],
    [WITHOUT_TASK, { "package.json": '{"dependencies":{"other":"^1"}}' }, "blocked", /No lockfile settles/],
    [
      WITHOUT_TASK,
      { ...depending("1.0.1"), "tool/package.json": '{"dependencies":{"other":"^1"}}' },
      "blocked",
      /tool\/package\.json brings in/,
    ],
    [WITHOUT_TASK, { "main.js": 'require("dotted");\n' }, "blocked", /no npm lockfile or manifest, and main\.js/],
    [
      WITHOUT_TASK,
      { ...depending("1.0.1"), Dockerfile: "RUN npm i -g dotted@1.0.0\n" },
      "blocked",
      /installs dotted by itself/,
    ],
    [WITHOUT_TASK, { Dockerfile: "FROM shop\n" }, "blocked", /Dockerfile may use dotted/],
    [other, { ...depending("1.0.1"), "public/bundle.js": `1;\n${FLAWED}` }, "blocked", /unfixed in public\/bundle\.js/],
    ["CVE-2099-0005", depending(), "blocked", /withdrawn/],
    ["CVE-2099-9999", depending(), "blocked", /No imported feed has/],
    [
      WITHOUT_TASK,
      { "package.json": library()["package.json"], "index.js": FLAWED },
      "blocked",
      /until the project can be built and tested/,
    ],
    // Its manifest claims a fixed version, and the reproducer shows otherwise.
    [WITH_TASK, library(FLAWED, "1.0.1"), "in_review", /cured/],
  ];
  const ids = [];
  for (const [at, [id, files]] of cases.entries()) {
    await caseStore.source(`source ${at}`, files);
    ids.push(caseStore.cases.submit({ name: "ana", via: "test" }, [id], `source ${at}`).cases[0].id);
  }
  assert.deepEqual((await run("work", "--model", "none")).json.finished, ids);
  for (const [at, [, , state, reason]] of cases.entries()) {
    const { result } = caseStore.records.show(ids[at]).latest;
    assert.deepEqual([at, result.state, result.needs.length > 0], [at, state, state === "blocked"]);
    assert.match(result.reason, reason);
  }
  assert.throws(() => caseStore.cases.decide(ANA, ids[0], { approved: true, run: 1, comment: "" }), /a second person/);
});
