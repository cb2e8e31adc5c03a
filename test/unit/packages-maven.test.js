import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { install } from "../../dist/ecosystems/packages/install.js";
import { SEEDED, treeWith } from "../support/files.js";
import { depotWith, jar, placesOf, pom, textOf, upgraded } from "../support/packages.js";

const property = (name) => `\${${name}}`;
const own = (name, version) =>
  `<groupId>g.h</groupId><artifactId>${name}</artifactId>${version ? `<version>${version}</version>` : ""}`;
const on = (name, version, more = "") => `<dependency>${own(name, version)}${more}</dependency>`;
const needs = (...list) => `<dependencies>${list.join("")}</dependencies>`;
const manages = (...list) => `<dependencyManagement>${needs(...list)}</dependencyManagement>`;
const depot = await depotWith(
  jar("g.h:lib", "1"),
  jar("g.h:lib", "2"),
  jar("g.h:lib", "3", {}, `<parent>${own("absent", "9")}</parent>`),
  jar(
    "g.h:top",
    "1",
    {},
    `<parent>${own("base", "1")}</parent>${needs(on("lib"), on("tool", "1", "<scope>test</scope>"))}`,
  ),
  pom("g.h:base", "1", `<properties><v>1</v></properties>${manages(on("lib", property("v")))}`),
);
const PLUGIN = { ".m2/org/apache/maven/plugins/p/1/p-1.jar": "" };
const project = (xml, more) =>
  treeWith({ "pom.xml": `<project>${own("app", "1")}${xml}</project>`, ...PLUGIN, ...more });
const moving = (source, to, file = "pom.xml", from = "1") => upgraded(source, depot, file, "g.h:lib", from, to);
const libsIn = async (tree) =>
  (await install(tree, depot)).placed.flatMap(({ name, version }) => (name === "g.h:lib" ? version : []));

test("jars, their poms and their parents are laid into .m2", async () => {
  const installed = await install(project(needs(on("top", "1"))), depot);
  assert.deepEqual(
    [placesOf(installed), installed.missing],
    [["g.h:lib 1 .m2/g/h/lib/1", "g.h:top 1 .m2/g/h/top/1"], []],
  );
  for (const path of ["lib/1/lib-1.jar", "lib/1/lib-1.pom", "base/1/base-1.pom"])
    assert.ok(installed.tree.has(`.m2/g/h/${path}`), path);
});

test("the nearest version wins, and exclusions hold", async () => {
  assert.deepEqual(await libsIn(project(needs(on("top", "1"), on("lib", "2")))), ["2"]);
  assert.deepEqual(
    await libsIn(project(needs(on("top", "1", `<exclusions><exclusion>${own("*")}</exclusion></exclusions>`)))),
    [],
  );
});

test("absent jars, parents and plugins are missing, and no version leads out of .m2", async () => {
  const source = project(needs(on("lib", "3"), on("other", "../../..")));
  assert.deepEqual((await install(source, depot)).missing, ["g.h:absent:9 (its .pom)", "g.h:other:../../.."]);
  source.delete(Object.keys(PLUGIN)[0]);
  assert.match((await install(source, depot)).missing[0], /^Maven's plugins/);
});

test("a property moves in the parent that sets it", async () => {
  const child = `<project><parent>${own("app", "1")}</parent><artifactId>m</artifactId>${needs(on("lib", property("v")))}</project>`;
  const withV = (v) =>
    project(`<modules><module>m</module></modules><properties><v>${v}</v></properties>`, { "m/pom.xml": child });
  assert.deepEqual((await moving(withV(1), "2", "m/pom.xml")).tree, withV(2));
});

test("the project's own version stays when a dependency shares it", async () => {
  assert.deepEqual(
    (await moving(project(needs(on("lib", property("project.version")))), "2")).tree,
    project(needs(on("lib", "2"))),
  );
});

test("a version from a dependency, a parent or an import is overruled", async () => {
  const imported = manages(on("base", "1", "<type>pom</type><scope>import</scope>"));
  const parent = `<parent>${own("base", "1")}</parent>`;
  for (const xml of [
    needs(on("top", "1")),
    `<dependencyManagement/>${needs(on("top", "1"))}`,
    parent + needs(on("lib")),
    imported + needs(on("lib")),
  ]) {
    assert.deepEqual(await libsIn(project(xml)), ["1"]);
    assert.deepEqual(await libsIn((await moving(project(xml), "2")).tree), ["2"]);
  }
});

test("what a new version needs is asked for, as is all that shares its property", async () => {
  assert.match((await moving(project(needs(on("lib", "1"))), "3")).refusal, /Supply: g\.h:absent:9/);
  const shared = project(
    `<properties><v>1</v></properties>${needs(on("lib", property("v")), on("top", property("v")))}`,
  );
  assert.match((await moving(shared, "2")).refusal, /Supply: g\.h:top:2/);
  assert.match((await moving(project("<dependencies>"), "2")).refusal, /^pom\.xml cannot be read/);
});

test("a pom keeps every other byte", async () => {
  const gap = fc.constantFrom("", " ", "\r\n\t", `<!-- é ${on("lib", "1")} -->`);
  const form = fc.constantFrom("V", "[V]", "<![CDATA[V]]>");
  await fc.assert(
    fc.asyncProperty(gap, gap, form, fc.constantFrom("utf8", "latin1", "utf16le"), async (a, b, form, encoding) => {
      const text = (version) =>
        `<project a=">">${a}${own("app", "1")}${needs(b, on("lib", a + form.replace("V", version) + b))}</project>`;
      const source = (version) => treeWith({ "pom.xml": Buffer.from(text(version), encoding) });
      assert.equal(textOf((await moving(source("1"), "2")).tree, "pom.xml"), textOf(source("2"), "pom.xml"));
    }),
    { ...SEEDED, numRuns: 100 },
  );
});
