import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { modFileOf, withRequire } from "../../dist/ecosystems/packages/go/modfile.js";
import { modHash, sumsIn, withSums } from "../../dist/ecosystems/packages/go/sums.js";
import { install } from "../../dist/ecosystems/packages/install.js";
import { SEEDED, treeWith } from "../support/files.js";
import { depotWith, goModule, placesOf, textOf, upgraded } from "../support/packages.js";

const [A, B, C] = ["a", "b", "c"].map((name) => `example.com/${name}`);
const code = (...imports) =>
  `package p\n\n// import "example.com/comment"\nimport (\n\t"fmt"\n${imports.map((it) => `\t"${it}"\n`).join("")})\n`;
const mod = (path, requires, go = "1.17") =>
  `module ${path}\n\ngo ${go}\n\nrequire (\n${requires.map((it) => `\t${it}\n`).join("")})\n`;
const depot = await depotWith(
  goModule(A, "v1.0.0", {
    "go.mod": mod(A, [`${B} v1.0.0`]),
    "a.go": code(`${B}/sub`),
    "old.go": code(),
    "a_test.go": code(C),
  }),
  goModule(A, "v1.1.0", { "go.mod": mod(A, [`${B} v1.1.0`, `${C} v1.0.0`]), "a.go": code(`${B}/sub`, C) }),
  goModule(A, "v1.2.0", { "go.mod": mod(A, [`${B} v1.9.0`]), "a.go": code(`${B}/sub`) }),
  goModule(A, "v1.3.0", { "go.mod": mod(A, [], "1.21"), "a.go": code() }),
  goModule(B, "v1.0.0", {
    "sub/b.go": `${code()}//go:embed data\nvar d embed.FS\n`,
    "sub/data/x": "",
    LICENSE: "",
    "unused/u.go": code(),
  }),
  goModule(B, "v1.1.0", { "sub/b.go": code() }),
  goModule(C, "v1.0.0", { "c.go": code(), "gen.go": `//go:build ignore\n\n${code("example.com/tool")}` }),
);
const REQUIRES = [`${A} v1.0.0`, `${B} v1.0.0 // indirect`];
const project = (more, go) => treeWith({ "go.mod": mod("app", REQUIRES, go), "main.go": code(A), ...more });
const source = project();
const vendored = (tree) =>
  [...tree].flatMap(([path, { kind }]) => (kind === "file" && path.split("vendor/example.com/")[1]) || []).sort();
const moving = (tree, to) => upgraded(tree, depot, "go.mod", A, "v1.0.0", to);

test("imported packages are vendored, with what they embed and their licences", async () => {
  const installed = await install(source, depot);
  assert.deepEqual(vendored(installed.tree), ["a/a.go", "a/old.go", "b/LICENSE", "b/sub/b.go", "b/sub/data/x"]);
  assert.deepEqual(placesOf(installed), [`${A} v1.0.0 vendor/${A}`, `${B} v1.0.0 vendor/${B}`]);
  assert.equal(
    textOf(installed.tree, "vendor/modules.txt"),
    `# ${A} v1.0.0\n## explicit; go 1.17\n${A}\n# ${B} v1.0.0\n## explicit; go 1.17\n${B}/sub\n`,
  );
  assert.deepEqual(await install(installed.tree, await depotWith()), installed);
});

test("absent modules, and those that go.sum disowns, are missing", async () => {
  assert.deepEqual((await install(source, await depotWith())).missing, [`${A}@v1.0.0`, `${B}@v1.0.0`]);
  const wrong = (version) => project({ "go.sum": `${A} ${version} h1:${"A".repeat(43)}=\n` });
  assert.deepEqual((await install(wrong("v1.0.0"), depot)).missing, [`${A}@v1.0.0`]);
  assert.match((await moving(wrong("v1.1.0"), "v1.1.0")).refusal, /another hash/);
});

test("a go line too old for vendor/ rises in the installed tree", async () => {
  assert.equal(textOf((await install(project({}, "1.12"), depot)).tree, "go.mod"), mod("app", REQUIRES, "1.14"));
});

test("an upgrade raises and adds what the release needs", async () => {
  const { tree, changes } = await moving(source, "v1.1.0");
  assert.deepEqual([...changes.keys()], ["go.mod", "go.sum"]);
  assert.equal(
    textOf(tree, "go.mod"),
    mod("app", [`${A} v1.1.0`, `${B} v1.1.0 // indirect`, `${C} v1.0.0 // indirect`]),
  );
  assert.deepEqual(
    sumsIn(textOf(tree, "go.sum")).map(({ path }) => path),
    [A, A, B, B, C, C],
  );
  assert.match((await moving(source, "v1.2.0")).refusal, /Supply: example\.com\/b@v1\.9\.0/);
  assert.equal(modFileOf(textOf((await moving(source, "v1.3.0")).tree, "go.mod")).go, "1.21");
});

test("a project that vendors gets the new files and loses the old", async () => {
  const { tree } = await moving((await install(source, depot)).tree, "v1.1.0");
  assert.deepEqual(vendored(tree), ["a/a.go", "b/sub/b.go", "c/c.go"]);
  assert.equal(placesOf(await install(tree, await depotWith()))[0], `${A} v1.1.0 vendor/${A}`);
});

test("a replacement decides what is placed and what may move", async () => {
  const replacing = (target) =>
    project({ "go.mod": `${mod("app", REQUIRES)}replace ${A} => ${target}\n`, "a/go.mod": "", "a/a.go": code() });
  assert.match((await moving(replacing("./a"), "v1.1.0")).refusal, /replaces example\.com\/a with \.\/a/);
  assert.deepEqual((await install(replacing("./a"), depot)).placed, []);
  const { tree } = await moving(replacing(`${A} v1.0.0`), "v1.1.0");
  assert.equal(placesOf(await install(tree, depot))[0], `${A} v1.1.0 vendor/${A}`);
});

test("a module cannot write into one that is nested in it", async () => {
  const outer = goModule(A, "v1.0.0", { "a.go": `${code()}//go:embed in\n`, "in/extra.go": code() });
  const nested = await depotWith(outer, goModule(`${A}/in`, "v1.0.0", { "in.go": code() }));
  const tree = treeWith({ "go.mod": mod("app", [`${A} v1.0.0`, `${A}/in v1.0.0`]), "main.go": code(A, `${A}/in`) });
  assert.deepEqual(vendored((await install(tree, nested)).tree), ["a/a.go", "a/in/in.go"]);
});

test("a module with no go.mod has the hash that Go's checksum database gives it", () => {
  assert.equal(modHash("github.com/pkg/errors", new Map()), "h1:bwawxfHBFNV+L2hUp1rHADufV3IMtnDRdf1r5NINEl0=");
});

test("setting a requirement changes no other, and keeps line ends", () => {
  const path = fc.constantFrom(A, B, C, `${A}/v2`);
  const form = fc.constantFrom(
    "require P v1.0.0",
    'require (\n\t"P" v1.0.0 // indirect\n)',
    "// require P v0.1.0",
    "exclude P v0.2.0",
  );
  fc.assert(
    fc.property(fc.array(fc.tuple(path, form)), path, fc.constantFrom("\n", "\r\n"), (lines, path, end) => {
      const text = ["module app", "", ...lines.map(([name, it]) => it.replace("P", name))]
        .join("\n")
        .replaceAll("\n", end);
      const [before, edited] = [modFileOf(text), withRequire(text, { path, version: "v2.0.0" })];
      assert.deepEqual(modFileOf(edited), { ...before, requires: before.requires.set(path, "v2.0.0") });
      assert.deepEqual([...new Set(edited.match(/\r?\n/g))], [end]);
    }),
    SEEDED,
  );
});

test("go.sum comes out the same in whatever order sums are added", () => {
  const sums = [A, B].flatMap((path) =>
    ["v1.9.0", "v1.9.0/go.mod", "v1.10.0"].map((version) => ({ path, version, hash: `h1:${"A".repeat(43)}=` })),
  );
  fc.assert(
    fc.property(fc.shuffledSubarray(sums), (some) =>
      assert.deepEqual(sumsIn(withSums(withSums("", some), sums)), sums),
    ),
    SEEDED,
  );
});
