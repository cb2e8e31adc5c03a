import assert from "node:assert/strict";
import { test } from "node:test";
import { parseXml } from "../../dist/base/xml.js";
import {
  propertiesStated,
  versionsStated,
  withManaged,
  withStatedMoved,
} from "../../dist/ecosystems/maven/pom-edit.js";

const move = { name: "g:a", from: "1.0", to: "1.1" };
const dependency = (artifact, more = "") =>
  `<dependency>${more}<groupId>g</groupId><artifactId>${artifact}</artifactId><version> 1.0 </version></dependency>`;
const pom = (inner) =>
  `<?xml version="1.0"?>\r\n<project xmlns="x">\n  <modelVersion>4.0.0</modelVersion>\r\n${inner}\n</project>\n`;

test("only the artifact's own version moves, whatever comments, exclusions and line ends are around it", () => {
  const excluding = "<exclusions><exclusion><groupId>g</groupId><artifactId>a</artifactId></exclusion></exclusions>";
  const withOwn = (own) =>
    pom(`<dependencies><!-- ${dependency("a")} -->\r\n${dependency("b", excluding)}${own}</dependencies>`);
  const text = withOwn(dependency("a"));
  assert.equal(
    withStatedMoved(text, versionsStated(text, move.name), move),
    withOwn(dependency("a").replace("1.0", "1.1")),
  );
});

test("a property moves, and a plugin's setting of the same name does not", () => {
  const withProperty = (value) =>
    pom(`<properties><a.version>${value}</a.version></properties><build><a.version>1.0</a.version></build>`);
  const text = withProperty("1.0");
  assert.equal(withStatedMoved(text, propertiesStated(text, "a.version"), move), withProperty("1.1"));
});

test("a managed version goes first in the project's own list, in whatever state that is", () => {
  const inProfile =
    "<profiles><profile><dependencyManagement><dependencies/></dependencyManagement></profile></profiles>";
  for (const list of [
    "",
    `<dependencies>${dependency("b")}</dependencies>`,
    "<dependencyManagement/>",
    "<dependencyManagement><dependencies /></dependencyManagement>",
    `<dependencyManagement><!-- ours --><dependencies>${dependency("b")}</dependencies></dependencyManagement>`,
  ]) {
    const { project } = parseXml(withManaged(pom(inProfile + list), move));
    const [first] = [project.dependencyManagement.dependencies.dependency].flat();
    assert.deepEqual(first, { groupId: "g", artifactId: "a", version: "1.1" }, list);
  }
});
