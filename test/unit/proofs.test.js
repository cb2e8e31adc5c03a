import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import fc from "fast-check";
import { repositoryOf } from "../../dist/ecosystems/git/forges.js";
import { Repository } from "../../dist/ecosystems/git/repository.js";
import { inventory } from "../../dist/ecosystems/inventory/inventory.js";
import { standingOf } from "../../dist/ecosystems/match.js";
import { NPM_VENDORING } from "../../dist/ecosystems/npm/vendoring.js";
import { ProjectFiles } from "../../dist/languages/project-files.js";
import { withChanges } from "../../dist/patch/changes.js";
import { borrowedFor, withoutDeclarations } from "../../dist/proofs/drivers/go.js";
import { PYPI_RIG } from "../../dist/proofs/drivers/pypi.js";
import { outcomeIn } from "../../dist/proofs/failures.js";
import { historyFromGit } from "../../dist/proofs/from-git.js";
import { keepHistory, openHistory } from "../../dist/proofs/history.js";
import { ordersFor } from "../../dist/proofs/order.js";
import { tieOf } from "../../dist/proofs/relevance.js";
import { addsTests, isRewritten } from "../../dist/proofs/test-code.js";
import { caseStoreAt } from "../support/case-store.js";
import { folderWith, SEEDED, treeWith } from "../support/files.js";
import { depending, FIXED, FLAWED, GUARD, guarding } from "../support/project.js";
import { LOCAL_GIT, upstreamRepository } from "../support/upstream.js";

Object.assign(process.env, LOCAL_GIT);
const ADVISORY = {
  id: "CVE-2099-1234",
  aliases: [],
  summary: "A deeply nested document overflows the parser's stack.",
  details: "",
};

test("a link is believed only where its commit bears it out", () => {
  const kindOf = (link, message, files = 1) => {
    const diff = Array.from({ length: files }, (_, at) => `diff --git a/${at}.js b/${at}.js\n+check();\n`).join("");
    return tieOf({ link, message, diff, merged: 0 }, ADVISORY, { name: "reader", tree: new Map() }).kind;
  };
  for (const [expected, ...commit] of [
    ["fix", "id", "Fix cve-2099-1234"],
    ["fix", "fix", "Limit the depth"],
    ["fix", "web", "Limit the depth of nested documents"],
    ["none", "web", "Limit the depth"],
    ["none", "none", "Limit the depth of nested documents"],
    ["none", "fix", "Fix a security flaw in redirects"],
    ["none", "fix", "Limit the depth of nested documents (CVE-2099-12345)"],
    ["none", "id", "Tidy up\n\nUnlike CVE-2099-1234, this is harmless."],
    ["broad", "id", "Fix CVE-2099-1234 and CVE-2099-7777"],
    ["broad", "fix", "Limit the depth of nested documents", 11],
  ])
    assert.equal(kindOf(...commit), expected, commit.join());
});

test("a skip, a missing name and a test that never started show nothing, and the test that hung is to blame", () => {
  const tests = [
    { name: "skipped", status: "skipped" },
    { name: "new", status: "failed", failure: "TypeError: limit is not a function" },
    { name: "null", status: "failed", failure: "AttributeError: 'NoneType' object has no attribute 'x'" },
    { name: "twice", status: "passed" },
    { name: "twice", status: "failed" },
  ];
  const names = ["skipped", "new", "null", "twice", "hung", "later"];
  assert.deepEqual(
    names.map((name, position) => outcomeIn({ tests, cutShort: "It did not end." }, { name, position }).kind),
    ["unfit", "unfit", "failed", "failed", "failed", "unfit"],
  );
});

test("whatever a link says, only a public forge is named", () => {
  assert.equal(repositoryOf("git+ssh://git@github.com/a/b.js.git"), "https://github.com/a/b.js");
  assert.equal(repositoryOf("https://go.googlesource.com/net/+/abcdef1"), "https://go.googlesource.com/net");
  const pieces = ["https://", "github.com", "/", "a", "@", ":", ".bank.test", "..", "-", "go.googlesource.com", "?"];
  fc.assert(
    fc.property(fc.array(fc.constantFrom(...pieces), { maxLength: 9, size: "max" }), (parts) => {
      const address = repositoryOf(`https://github.com${parts.join("")}`) ?? repositoryOf(parts.join(""));
      assert.ok(!address || /^(github\.com|\w+\.googlesource\.com)$/.test(new URL(address).host), address);
    }),
    { ...SEEDED, numRuns: 3000 },
  );
});

test("a history holds the linked fix and not the commit that brought the flaw, and is stored whole", async () => {
  const [, flaw, , fix] = upstreamRepository("reader", [
    { message: "Start", files: { "index.js": "0" }, tag: "reader2-1.0" },
    { message: "Nest", files: { "index.js": "1", "old.js": "" }, tag: "reader2-1.1" },
    { message: "Tidy", files: { "index.js": "2", "test/a.js": "" }, tag: "reader2-1.2-rc1" },
    { message: "Limit", files: { "index.js": "3", "test/a.js": "deep" }, tag: "reader2-1.2" },
  ]);
  const repository = await Repository.clone(
    repositoryOf(fix),
    join(folderWith(), "clone"),
    new AbortController().signal,
  );
  const links = [flaw, fix].map((url) => ({ type: "FIX", url }));
  const found = await historyFromGit(repository, {
    ids: [ADVISORY.id],
    ecosystem: "PyPI",
    name: "reader",
    fixed: "1.2.0",
    links,
  });
  const { packages } = caseStoreAt();
  const { commits, states, tree } = await openHistory(packages, await keepHistory(packages, ADVISORY.id, found));
  assert.deepEqual(
    commits.map(({ message, link }) => `${message} ${link}`),
    ["Limit fix", "Tidy none"],
  );
  const hashFor = async (advisory) => (await keepHistory(packages, advisory, found)).sha256;
  assert.notEqual(await hashFor(ADVISORY.id), await hashFor("CVE-2099-7777"), "each advisory has proofs of its own");
  const filesAt = (state) =>
    [...withChanges(tree, states.get(state))].flatMap(([path, { bytes }]) => (bytes ? `${path}=${bytes}` : []));
  assert.deepEqual(filesAt("previous").sort(), ["index.js=1", "old.js="]);
  assert.ok(filesAt(`before ${commits[0].hash}`).includes("index.js=2"));
});

test("Go's declarations are dropped or borrowed whole, and Python's changed tests are named unless shared code changed", () => {
  const go = 'package a\nimport (\n\t"x"\n)\nfunc A() {\n\tnew()\n}\nfunc B() {\n}\n';
  assert.equal(withoutDeclarations(go, [3, 6]), "package a\nimport (\n\n)\n\n\n\nfunc B() {\n}\n");
  const code = 'package a\nimport "x"\nconst (\n\tone = 1\n\n\tlimit = 2\n)\nfunc New() {\n\tx.Y()\n}\nfunc Old() {}\n';
  const borrowed = (name) =>
    borrowedFor(new ProjectFiles(treeWith({ "a.go": code }), ""), "", name)
      ?.trim()
      .split("\n\n")
      .at(-1);
  assert.deepEqual(["limit", "New", "Other"].map(borrowed), ["const limit = 2", "func New() {\n\tx.Y()\n}", undefined]);
  const python = (table, cases) =>
    `TABLE = ${table}\n\n\n@mark(\n    ${cases}\n)\ndef test_a():\n    pass\n\n\ndef test_b():\n    pass\n`;
  assert.deepEqual(PYPI_RIG.changedFunctions(python(1, 1), python(1, 2)), ["test_a"]);
  assert.equal(PYPI_RIG.changedFunctions(python(1, 1), python(2, 2)), undefined);
});

test("a backport clears its own advisory alone, while its code has the whole fix and the project installs it", () => {
  const folder = "third-party/dotted-1.0.0";
  const affected = [{ ecosystem: "npm", name: "dotted", versions: ["1.0.0"], ranges: [] }];
  const linked = { "node_modules/dotted": { link: true, resolved: folder } };
  const standings = ({ id = ADVISORY.id, code = FIXED, isWhole = true, packages = linked }) => {
    const fixes = [{ ids: [ADVISORY.id], patch: "fix.patch", isWhole }];
    const tree = treeWith({
      "package-lock.json": JSON.stringify({ lockfileVersion: 3, packages }),
      [`${folder}/index.js`]: code,
      [`${folder}/backports/fix.patch`]: guarding(GUARD),
      [`${folder}/backports/release.json`]: JSON.stringify({
        format: 1,
        ecosystem: "npm",
        name: "dotted",
        version: "1.0.0",
        fixes,
      }),
    });
    return inventory(tree)
      .components.map((component) => standingOf({ id, affected }, component).standing)
      .sort();
  };
  const fromRegistry = JSON.parse(depending()["package-lock.json"]).packages;
  assert.deepEqual(standings({}), ["not_affected"]);
  assert.deepEqual(standings({ id: "CVE-2099-7777" }), ["affected"]);
  assert.deepEqual(standings({ code: FLAWED }), ["affected"]);
  assert.deepEqual(standings({ isWhole: false }), ["unknown"]);
  assert.deepEqual(standings({ packages: fromRegistry }), ["affected", "not_affected"]);
  assert.deepEqual(standings({ packages: { ...linked, "node_modules/a/node_modules/dotted": { version: "1.0.0" } } }), [
    "affected",
    "not_affected",
  ]);
});

test("a folder clears only the project that installs it, and keeps each of its fixes as more are added", () => {
  const affected = [{ ecosystem: "PyPI", name: "dotted", versions: ["1.0.0"], ranges: [] }];
  const second = "    log(key);\n";
  const patches = [guarding(GUARD), guarding(second, "index.js", FIXED)];
  const service = (root, fixed, requirements = "./third-party/dotted-1.0.0\n") => {
    const folder = `${root}/third-party/dotted-1.0.0`;
    const fixes = fixed
      ? [ADVISORY.id, "CVE-2099-7777"].map((id, at) => ({ ids: [id], patch: `${at}.patch`, isWhole: true }))
      : [];
    return {
      [`${root}/requirements.txt`]: requirements,
      [`${folder}/index.js`]: fixed ? FIXED.replace(GUARD, GUARD + second) : FLAWED,
      ...Object.fromEntries(patches.map((patch, at) => [`${folder}/backports/${at}.patch`, patch])),
      [`${folder}/backports/release.json`]: JSON.stringify({
        format: 1,
        ecosystem: "PyPI",
        name: "dotted",
        version: "1.0.0",
        fixes,
      }),
    };
  };
  const standings = (files) =>
    inventory(treeWith(files))
      .components.map((each) => `${each.file[0]} ${standingOf({ ...ADVISORY, affected }, each).standing}`)
      .sort();
  assert.deepEqual(standings({ ...service("a", true), ...service("b", false) }), ["a not_affected", "b affected"]);
  const beside = './third-party/dotted-1.0.0; os_name == "nt"\ndotted<2; os_name != "nt"\n';
  assert.deepEqual(standings(service("a", true, beside)), ["a affected"]);
});

test("a fix to a package's sources is doubted where users load a build of them", () => {
  const others = (main, files) =>
    NPM_VENDORING.otherBuilds(treeWith({ "package.json": JSON.stringify({ main }), "src/parse.js": "", ...files }), [
      "src/parse.js",
    ]);
  assert.deepEqual(others("index", { "index.js": 'require("./src/parse")', "index.mjs": 'import "./index.js"' }), []);
  assert.deepEqual(others("lib", { "lib/index.js": 'require("./parse")', "lib/parse.js": "" }), [
    "lib/index.js",
    "lib/parse.js",
  ]);
  assert.deepEqual(others("src/parse.js", { "dist/all.js": "code;".repeat(200) }), ["dist/all.js"]);
});

test("a request names a package only as a public advisory does", () => {
  const ranges = [{ type: "ECOSYSTEM", events: [{ introduced: "0" }, { fixed: "1.0.1" }] }];
  const namesFor = (id, ecosystem, name) => {
    const advisory = {
      ...ADVISORY,
      id,
      references: [],
      affected: [{ ecosystem, name: "dotted", ranges, versions: [] }],
    };
    return ordersFor(advisory, { ecosystem: "npm", name, version: "1.0.0" }).map((order) => order.name);
  };
  assert.deepEqual(namesFor(ADVISORY.id, "npm", "dotted"), ["dotted"]);
  assert.deepEqual(namesFor(ADVISORY.id, "", "@bank/dotted"), []);
  assert.deepEqual(namesFor("BANK-2099-1", "npm", "dotted"), []);
});

test("an older test that a fix rewrites is told from one that it extends, and from a new one", () => {
  const older = "def test_key():\n    with raises(TypeError):\n        load(None)\n";
  assert.ok(isRewritten(older, older.replace("TypeError", "KeyError"), "test_key"));
  assert.ok(!isRewritten(older, `${older}    assert not load(HOSTILE)\n`, "test_key"));
  assert.ok(!isRewritten("", older, "test_key"));
  const adds = (path, ...lines) =>
    addsTests(`diff --git a/${path} b/${path}\n${lines.join("\n")}`, (each) => each === "t");
  for (const header of ["def test_a():", "func TestA(t *testing.T) {", "  public void a() {", '  it("a", () => {']) {
    assert.ok(adds("t", `+${header}`), header);
    assert.ok(!adds("t", `-${header}`, `+  ${header}`) && !adds("code", `+${header}`), header);
  }
});
