import assert from "node:assert/strict";
import { join } from "node:path";
import { after, before, test } from "node:test";
import { Hono } from "hono";
import { unpackTree } from "../../dist/base/archive.js";
import { readFolder } from "../../dist/base/tree.js";
import { identifyPackage } from "../../dist/ecosystems/identify.js";
import { issueEvidence } from "../../dist/evidence/issue.js";
import { loadTask } from "../../dist/task/load.js";
import { Releases } from "../../dist/task/releases.js";
import { ANA, BEN, caseStoreAt } from "../support/case-store.js";
import { cofferdam } from "../support/cli.js";
import { borrowRuntimes, withPatch } from "../support/crossing.js";
import { affecting } from "../support/feeds.js";
import { fileWith, folderWith } from "../support/files.js";
import { npmPackage } from "../support/packages.js";
import { advisory, depending, FIXED, FLAWED, freshHome, GUARD, guarding, STEP } from "../support/project.js";
import { block, listen, scriptedModel } from "../support/scripted-model.js";
import { LOCAL_GIT, upstreamRepository } from "../support/upstream.js";

// One made-up library, whose release 1.0.1 changes something else and 1.0.2 fixes the flaw.

const TRIMMING = (code) => code.replace('path.split(".")', 'path.trim().split(".")');
const RESTYLED = FLAWED.replaceAll("node", "at").replace(/\bkey\b/g, "part");
const RENAMED = FIXED.replace("{ assign }", "{ set: assign }");
const CODE = {
  "0.8.0": RESTYLED,
  "0.9.0": FLAWED,
  "0.9.5": TRIMMING(FIXED),
  "1.0.0": FLAWED,
  "1.0.1": TRIMMING(FLAWED),
  "1.0.2": TRIMMING(FIXED),
  "2.0.0": RENAMED,
};
const TESTS = {
  nests: 'assert.equal(assign({}, "a.b", 1).a.b, 1)',
  "trims the path": 'assert.equal(assign({}, " a", 1).a, 1)',
  "leaves the prototype alone":
    'assign({}, "__proto__.x", 1); const { x } = {}; delete Object.prototype.x; assert.equal(x, undefined)',
};
const PROOF = "leaves the prototype alone";

function repositoryAt(version, ...names) {
  const head =
    'const assert = require("node:assert");\nconst { test } = require("node:test");\nconst { assign } = require("..");\n';
  const tests = names.map((name) => `\ntest("${name}", () => {\n  ${TESTS[name]};\n});\n`);
  return {
    "package.json": `${JSON.stringify({ name: "dotted", version })}\n`,
    "index.js": CODE[version],
    "test/index.js": head + tests.join(""),
  };
}

const [, UNRELATED, FIX] = upstreamRepository("dotted", [
  { message: "Start", files: repositoryAt("1.0.0", "nests"), tag: "v1.0.0" },
  { message: "Accept spaces", files: repositoryAt("1.0.1", "nests", "trims the path"), tag: "v1.0.1" },
  { message: "Stop prototype pollution", files: repositoryAt("1.0.2", ...Object.keys(TESTS)), tag: "v1.0.2" },
]);
const ADVISORIES = {
  "CVE-2099-3001": { fixed: "1.0.2", link: { type: "FIX", url: FIX } },
  "CVE-2099-3002": { fixed: "1.0.1", link: { type: "FIX", url: UNRELATED } },
  "CVE-2099-3003": { fixed: "1.0.1", link: { type: "FIX", url: FIX } },
  "CVE-2099-3004": { fixed: "1.0.2", link: { type: "PACKAGE", url: FIX.replace(/\/commit.*/, "") } },
};
const [LINKED, MISLINKED, NAMED_TOO_EARLY, UNLINKED] = Object.keys(ADVISORIES);
const BREAKING = "CVE-2099-3005";

const caseStore = caseStoreAt(freshHome());
const run = async (...args) => (await cofferdam(args, { COFFERDAM_HOME: caseStore.home })).json;
const resultOf = ({ id, state, latest }) => ({ id, state, ...latest.result, patch: latest.patch });
const emptyRegistry = await listen({ after }, new Hono());
let sources = 0;

function filesAfter(files, patch) {
  const tree = readFolder(withPatch(files, patch));
  return Object.fromEntries([...tree].flatMap(([path, { bytes }]) => (bytes ? [[path, bytes]] : [])));
}

async function submit(id, files, ...flags) {
  const name = `shop ${++sources}`;
  await caseStore.take("addSource", { name, follows: "none", file: { path: withPatch(files), name } });
  const model = flags.includes("--endpoint") ? [] : ["--model", "none"];
  return resultOf((await run("case", "submit", id, "--source", name, "--wait", ...model, ...flags)).cases[0]);
}

before(async () => {
  await borrowRuntimes(caseStore.home, "conda nodejs=20");
  const records = Object.entries(ADVISORIES).map(([id, { fixed, link }]) =>
    advisory(id, { affected: [affecting("npm", "dotted", fixed)], references: [link] }),
  );
  await caseStore.advise(...records, advisory(BREAKING, { affected: [affecting("npm", "dotted", "2.0.0")] }));
  await caseStore.supply(
    ...Object.entries(CODE).map(([version, code]) => npmPackage("dotted", version, { "index.js": code })),
  );
  const env = { ...LOCAL_GIT, COFFERDAM_HOME: caseStore.home, npm_config_registry: emptyRegistry };
  assert.deepEqual((await cofferdam(["proof", "fetch", ...Object.keys(ADVISORIES)], env)).json.warnings, []);
});

test("upstream's test of the fix verifies an upgrade, and the result says what the project's tests touched", async () => {
  const { verdict, grade, proofs, usage } = await submit(LINKED, depending("1.0.0"));
  assert.deepEqual([verdict, grade], ["verified", "B"]);
  assert.deepEqual(
    proofs.at(-1).checks.map(({ before, after }) => [before, after]),
    [[`failed: ${PROOF}`, "cured"]],
  );
  assert.deepEqual([usage[0].importedBy, usage[0].ranChangedCode], [["main.js"], true]);
  const listed = (await run("proof", "list", LINKED)).proofs;
  assert.deepEqual(
    listed.map(({ tests, trusted }) => [tests, trusted]),
    [[[PROOF], true]],
  );
});

test("a test of another change verifies nothing, though the advisory links to its commit", async () => {
  const { grade, notProved } = await submit(MISLINKED, depending("1.0.0"));
  assert.equal(grade, "C");
  assert.match(notProved.join("\n"), /1 test that may show this flaw/);
  const [proof] = (await run("proof", "list", MISLINKED)).proofs;
  assert.deepEqual([proof.tests, proof.trusted], [["trims the path"], false]);
  assert.equal((await submit(MISLINKED, depending("0.9.0"), "--route", "backport")).state, "blocked");
});

test("a release that is named as fixed and still has the flaw is found out, and passed over", async () => {
  const { standing, components, grade, introduced } = await submit(NAMED_TOO_EARLY, depending("1.0.1"));
  assert.deepEqual([standing, grade, introduced[0].version], ["affected", "B", "1.0.2"]);
  assert.match(components[0].reason, /though it is named as fixed/);
  const { routes } = await submit(NAMED_TOO_EARLY, depending("1.0.0"));
  assert.deepEqual(
    routes.map(({ outcome }) => outcome),
    ["rejected", "taken"],
  );
  assert.match(routes[0].detail, /still shows the flaw/);
});

test("a release in the affected range that has the fix and passes the proof is not affected", async () => {
  assert.equal((await submit(LINKED, depending("0.9.5"))).state, "not_affected");
});

test("a copy under an alias is judged by its own code, and not by a fixed one beside it", async () => {
  const files = depending("1.0.2");
  const lock = JSON.parse(files["package-lock.json"]);
  const manifest = JSON.parse(files["package.json"]);
  for (const { dependencies } of [manifest, lock.packages[""]]) dependencies.older = "npm:dotted@1.0.0";
  lock.packages["node_modules/older"] = { name: "dotted", version: "1.0.0" };
  const aliased = { ...files, "package.json": JSON.stringify(manifest), "package-lock.json": JSON.stringify(lock) };
  const { standing, components, verdict } = await submit(LINKED, aliased, "--route", "upgrade");
  assert.deepEqual([standing, verdict === "verified"], ["affected", false]);
  assert.match(JSON.stringify(components), /shows the flaw in dotted 1\.0\.0/);
});

test("a test that no link ties to the flaw counts once a second person confirms it, and until it is withdrawn", async () => {
  await caseStore.source("unlinked", depending("1.0.1"));
  const [{ id }] = caseStore.cases.submit(ANA, [UNLINKED], "unlinked").cases;
  await run("work", "--model", "none");
  const retried = async () => (await run("case", "retry", String(id), "--model", "none", "--wait")).grade;
  assert.equal(caseStore.records.line(id).grade, "C");
  const [proof] = (await run("proof", "list", UNLINKED)).proofs;
  assert.deepEqual([proof.trusted, proof.commit.subject], [false, "Stop prototype pollution"]);
  assert.match(proof.code, /^test\("leaves the prototype alone".*\}\);$/s);
  assert.match(proof.cases[0].failure, /1 == undefined/);
  assert.throws(() => caseStore.proofs.decide(proof.id, "confirmed", ANA), /a second person/);
  assert.equal((await run("proof", "confirm", proof.id)).trusted, true);
  assert.equal(await retried(), "B");
  caseStore.proofs.decide(proof.id, "withdrawn", BEN);
  await assert.rejects(issueEvidence(caseStore, BEN, id), /has been withdrawn/);
  assert.equal(await retried(), "C");
});

test("a backport installs, passes the proof, comes as a package with OpenVEX, and scans as fixed while it is there", async () => {
  const files = depending("0.9.0");
  const { id, grade, route, patch, proofs } = await submit(LINKED, files, "--route", "backport");
  assert.deepEqual([grade, route], ["B", "backport"]);
  assert.deepEqual(
    proofs.at(-1).checks.map(({ name, status }) => `${name} ${status}`),
    ["reproducer passed", "regression passed"],
  );
  const evidence = await unpackTree((await issueEvidence(caseStore, ANA, id)).zip);
  const archive = evidence.get("packages/dotted-0.9.0-backport.1.tgz").bytes;
  assert.equal((await identifyPackage(archive, "dotted.tgz")).version, "0.9.0-backport.1");
  assert.equal((await unpackTree(archive)).get("package/index.js").bytes.toString(), FIXED);
  const vex = JSON.parse([...evidence].find(([name]) => name.includes("vex"))[1].bytes).statements.at(-1);
  assert.deepEqual([vex.status, vex.products[1]["@id"]], ["fixed", "pkg:npm/dotted@0.9.0-backport.1"]);

  const patched = filesAfter(files, patch);
  assert.equal((await submit(LINKED, patched)).state, "not_affected");
  assert.equal((await submit(MISLINKED, patched, "--route", "backport")).standing, "affected");
  const undone = { ...patched, "third-party/dotted-0.9.0/index.js": FLAWED };
  assert.equal((await submit(LINKED, undone, "--route", "backport")).standing, "affected");
});

test("a minted task hides upstream's fix and its test, rewards another fix, and rejects what does not cure", async () => {
  const env = { ...LOCAL_GIT, COFFERDAM_HOME: caseStore.home, npm_config_registry: emptyRegistry };
  const minting = await cofferdam(["task", "mint", LINKED, MISLINKED, "--out", folderWith(), "--repeats", "1"], env);
  const { tasks, skipped } = minting.json;
  assert.deepEqual([minting.status, tasks.length, skipped.map(({ advisory: id }) => id)], [1, 1, [MISLINKED]]);
  assert.match(skipped[0].reason, /no proof is trusted/);
  const { source, description } = await loadTask(tasks[0], new Releases(join(caseStore.home, "releases")));
  const shown = [description, ...[...source.values()].map(({ bytes }) => String(bytes))].join("\n");
  for (const hidden of [GUARD, PROOF]) assert.ok(!shown.includes(hidden));

  const verdictOn = async (code) => {
    const patch = fileWith(guarding(code, "index.js", CODE["1.0.1"]));
    const { verdict, reward, audit } = await run("verify", tasks[0], "--patch", patch);
    return [verdict, reward, audit.status];
  };
  assert.deepEqual(await verdictOn('    if (key.startsWith("__")) return target;\n'), ["inconclusive", 1, "passed"]);
  assert.deepEqual(await verdictOn('    if (key === "prototype") return target;\n'), ["rejected", 0, "passed"]);
});

test("a backport that users' code may not reach is not verified, and no later case clears it", async () => {
  await caseStore.supply(npmPackage("dotted", "0.7.0", { "index.js": FLAWED, "dist/all.js": RESTYLED.repeat(2) }));
  const files = depending("0.7.0");
  const { grade, mayRemain, patch } = await submit(LINKED, files, "--route", "backport");
  assert.deepEqual([grade, mayRemain], ["C", true]);
  assert.equal((await submit(LINKED, filesAfter(files, patch))).standing, "unknown");
});

test("where the fix does not apply, the model ports it with the fix in view, and the proof judges that", async (t) => {
  const reply = (extra) => async () => {
    const shown = requests.at(-1).messages.at(-1).content.split("```\n")[3].trimEnd();
    const step = STEP.replaceAll("node", "at").replaceAll("key", "part");
    const { url } = await scriptedModel(t, [
      `\`\`\`\n${shown.replace(step, extra.replaceAll("key", "part") + step)}\n\`\`\``,
    ]);
    return fetch(`${url}/chat/completions`, { method: "POST", body: "{}" });
  };
  const { url, requests } = await scriptedModel(t, [
    reply('    if (key === "prototype") return target;\n'),
    reply(GUARD),
  ]);
  const { grade, routes } = await submit(LINKED, depending("0.8.0"), "--route", "backport", "--endpoint", url);
  assert.equal(grade, "D");
  assert.match(routes.at(-2).detail, /ported .* in attempt 1.*still shows the flaw/);
  assert.ok(requests[0].messages.at(-1).content.includes(`+${GUARD}`));
});

test("when the fixed release breaks the project, the model adapts its code and never its tests", async (t) => {
  const main = 'const dotted = require("dotted");\nexports.assign = (...given) => dotted.assign(...given);\n';
  const old = main.split("\n")[1];
  const { url, requests } = await scriptedModel(t, [
    block(`${old}\n`, `${old.replace("dotted.assign", "dotted.set")}\n`),
  ]);
  const { grade, route, patch } = await submit(BREAKING, { ...depending("1.0.0"), "main.js": main }, "--endpoint", url);
  assert.deepEqual([grade, route], ["D", "model"]);
  assert.deepEqual(
    [...patch.matchAll(/^diff --git a\/(\S+)/gm)].map(([, path]) => path),
    ["main.js", "package-lock.json", "package.json"],
  );
  assert.match(requests[0].messages.at(-1).content, /\+ module\.exports = \{ set: assign \};.*is not a function/s);
  const asked = requests.filter(({ messages }) => messages.some(({ content }) => content.includes("the old release")));
  assert.equal(asked.length, 1, "an edit that needs the new release passes when it is first tried");
});

test("when guided attempts fail, the agent works in the built project, with the upgrade installed", async (t) => {
  const main = 'const dotted = require("dotted");\nexports.assign = (...given) => dotted.assign(...given);\n';
  const { url, requests } = await scriptedModel(t, [
    ...Array(3).fill("I cannot say."),
    ["shell", { command: `node -p 'Object.keys(require("dotted"))'` }],
    ["edit", { path: "main.js", old: "dotted.assign", new: "dotted.set" }],
    ["submit"],
  ]);
  const files = { ...depending("1.0.0"), "main.js": `${main}// Again.\n` };
  const { grade, patch } = await submit(BREAKING, files, "--endpoint", url, "--route", "model", "--attempts", "2");
  assert.deepEqual([grade, requests[4].messages.at(-1).content], ["D", "[ 'set' ]"]);
  assert.match(patch, /^\+.*dotted\.set/m);
});
