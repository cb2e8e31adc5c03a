import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { before, test } from "node:test";
import { placesIn } from "../../dist/bundle/manifest.js";
import { ANA } from "../support/case-store.js";
import { answer, connected, isolatedSite } from "../support/crossing.js";
import { affecting, osv } from "../support/feeds.js";
import { folderWith, ROOT } from "../support/files.js";

const ADVISORY = "CVE-2099-2000";
const site = isolatedSite();
const { caseStore, run } = site;
const shown = (id) => caseStore.records.show(id);
const exported = async (...flags) =>
  (await run("request", "export", "--out", join(folderWith(), "request.yaml"), "--no-proofs", ...flags)).json;

const own = (name) => readFileSync(join(ROOT, "test/projects/npm", name), "utf8");
const project = (folder = "") =>
  Object.fromEntries(
    ["package.json", "package-lock.json", "folders.test.js"].map((name) => [folder + name, own(name)]),
  );

function withPrivatePackage() {
  const manifest = JSON.parse(own("package.json"));
  const lockfile = JSON.parse(own("package-lock.json"));
  for (const each of [manifest, lockfile.packages[""]]) each.dependencies["@bank/ledger"] = "1.0.0";
  lockfile.packages["node_modules/@bank/ledger"] = {
    version: "1.0.0",
    resolved: "https://npm.bank.test/@bank/ledger/-/ledger-1.0.0.tgz",
  };
  return { ...project(), "package.json": JSON.stringify(manifest), "package-lock.json": JSON.stringify(lockfile) };
}

const SOURCES = {
  "secret-monorepo": {
    ...project("services/secret-api/"),
    "services/secret-api/rates.js": "// SECRET FORMULA\n",
    "unrelated/package.json": '{"scripts":{"test":"false"}}',
  },
  "secret-untested": {
    "package.json": own("package.json").replace("node --test", "node --test && echo done"),
    "package-lock.json": own("package-lock.json"),
  },
  "secret-private": withPrivatePackage(),
};
const MONOREPO = 1;
const UNTESTED = 2;
const PRIVATE = 3;
let answered;

before(async () => {
  await caseStore.advise(osv(ADVISORY, { affected: [affecting("npm", "minimist", "1.2.6")] }));
  for (const [name, files] of Object.entries(SOURCES)) {
    await caseStore.source(name, files);
    caseStore.cases.submit(ANA, [ADVISORY], name);
  }
  await run("work", "--model", "none");
  answered = await answer(site);
});

test("a request names every package, and no code, path, source or private package", async () => {
  const { request } = answered;
  const text = readFileSync(request.path, "utf8");
  assert.deepEqual([request.cases, request.withheld], [[MONOREPO, UNTESTED, PRIVATE], ["@bank/ledger"]]);
  assert.match(text, /^ +- \{ role: locked, name: mkdirp, version: 0\.5\.1 \}$/m);
  assert.doesNotMatch(text, /secret|bank|folders/i);
  assert.match(readFileSync((await exported("--include-private")).path, "utf8"), /@bank\/ledger/);
  assert.doesNotMatch(readFileSync((await exported("--private", "mk*")).path, "utf8"), /mkdirp/);
});

test("a package that fails its hash is refused by name, and nothing is loaded", async () => {
  const copy = join(folderWith(), "bundle");
  cpSync(answered.bundle.path, copy, { recursive: true });
  const manifest = JSON.parse(readFileSync(join(copy, "manifest.json")));
  const { components } = JSON.parse(readFileSync(join(copy, "sbom.cdx.json")));
  const [{ content }] = components.find(({ name, version }) => name === "minimist" && version === "1.2.6").hashes;
  const volume = readFileSync(join(copy, manifest.volumes[0].name));
  volume[placesIn(manifest).get(content)[0] + 20] ^= 1;
  writeFileSync(join(copy, manifest.volumes[0].name), volume);

  const { status, json } = await run("bundle", "load", copy, "--trust", answered.trust);
  assert.equal(status, 1);
  assert.match(
    json.problems.join("\n"),
    /^minimist 1\.2\.6 was refused: .* fails its hash\.\nvolume-001\.bin was altered/,
  );
  assert.deepEqual(
    [caseStore.packages.size("npm"), caseStore.packages.size("conda"), shown(MONOREPO).state],
    [0, 0, "blocked"],
  );
});

test("a bundle that another key signed is refused", async () => {
  const { publicKey } = (await connected("bundle", "keygen", "--out", folderWith())).json;
  const { status, json } = await run("bundle", "load", answered.bundle.path, "--trust", publicKey);
  assert.deepEqual([status, json.valid, caseStore.packages.size("npm")], [1, false, 0]);
});

test("loading resumes the cases, once", async () => {
  const load = async () => (await run("bundle", "load", answered.bundle.path, "--trust", answered.trust)).json;
  assert.deepEqual((await load()).resumed, [MONOREPO, UNTESTED, PRIVATE]);
  await run("work", "--model", "none");
  assert.deepEqual((await load()).resumed, []);
});

test("only the project that the flaw touches is built, and its patch applies at the source's root", () => {
  const { grade, latest } = shown(MONOREPO);
  assert.deepEqual(
    [grade, latest.result.proofs.map(({ title }) => title)],
    ["C", ["The build and tests of the npm project in services/secret-api/"]],
  );
  execFileSync("git", ["apply", "--check"], { cwd: folderWith(SOURCES["secret-monorepo"]), input: latest.patch });
});

test("an upgrade that no test can run with is offered as untested, and its evidence does not say fixed", async () => {
  const { state, verdict, grade, latest } = shown(UNTESTED);
  assert.deepEqual([state, verdict, grade, latest.result.proofs], ["in_review", "inconclusive", "E", []]);
  assert.match(latest.result.reason, /^UNTESTED/);
  assert.match(latest.patch, /\+.*minimist-1\.2\.6\.tgz/);
  const out = folderWith();
  execFileSync("python3", [
    "-m",
    "zipfile",
    "-e",
    (await run("evidence", "export", String(UNTESTED), "--out", out)).json.path,
    out,
  ]);
  assert.doesNotMatch(execFileSync("sh", ["-c", `cat ${out}/*vex*`], { encoding: "utf8" }), /"status": ?"fixed"/);
});

test("what a crossing cannot bring is not asked for again", async () => {
  assert.match(shown(PRIVATE).latest.result.needs[0].text, /Requests leave out @bank\/ledger, which may be private/);
  assert.deepEqual((await exported()).needs, []);
  assert.deepEqual((await exported("--include-private")).cases, [PRIVATE]);
});

test("for Bundler, it says at once that only scanning is supported", async () => {
  await caseStore.advise(osv("CVE-2099-2001", { affected: [affecting("RubyGems", "rack", "2.2.8")] }));
  const source = await caseStore.source("ruby", {
    "Gemfile.lock": "GEM\n  remote: https://rubygems.org/\n  specs:\n    rack (2.2.3)\n",
  });
  const { json } = await run("case", "submit", "CVE-2099-2001", "--source", "ruby", "--model", "none", "--wait");
  const [{ state, latest }] = json.cases;
  assert.deepEqual([source.scannedOnly, state, latest.result.standing], [["Bundler"], "blocked", "affected"]);
  assert.match(latest.result.reason, /For Bundler projects, only scanning is supported\. Move rack to 2\.2\.8/);
  assert.deepEqual((await exported()).needs, []);
});
