import { quote } from "../../sandbox/transfer.js";
import type { Gathering } from "../ecosystem.js";
import { distinct } from "../locked.js";
import { type PackageOrder, type Requirement, withRole } from "../order.js";
import { DEPENDENCY_PLUGIN, MVN } from "./maven.js";
import { STAND_IN } from "./pom-outline.js";

// On the connected side, Maven builds a project that has the real one's dependencies and plugins, and none of its code.

export const STAND_IN_CODE = {
  "src/main/java/StandIn.java": "public class StandIn {}\n",
  // A test runner fetches what runs tests only once it has found one.
  "src/test/java/StandInTest.java": "public class StandInTest {}\n",
};

/**
 * The stand-in has no plugin's configuration, and an older compiler plugin defaults to a level that the JDK refuses.
 * Surefire would then never run. Every JDK that we offer accepts 8.
 */
const COMPILE_AND_TEST =
  "-Dmaven.compiler.source=8 -Dmaven.compiler.target=8 compiler:compile compiler:testCompile surefire:test";

const escaped = (text: string): string => text.replace(/[<&]/g, (sign) => (sign === "<" ? "&lt;" : "&amp;"));
const value = (tag: string, text: string | undefined): string =>
  text && /^[\w.-]+$/.test(tag) ? `<${tag}>${escaped(text)}</${tag}>` : "";
const list = (tag: string, children: string[]): string =>
  children.length > 0 ? `<${tag}>\n${children.join("\n")}\n</${tag}>` : "";

function coordinates(name: string, version?: string): string {
  const [group, artifact] = name.split(":");
  return value("groupId", group) + value("artifactId", artifact) + value("version", version);
}

const detailsOf = (entry: Requirement, key: string): string[][] =>
  (entry.with ?? []).map((detail) => detail.split(" ")).flatMap(([first, ...rest]) => (first === key ? [rest] : []));

function dependency(entry: Requirement): string {
  const details = ["type", "classifier", "scope", "optional"].map((key) => value(key, detailsOf(entry, key)[0]?.[0]));
  const exclusions = detailsOf(entry, "exclusion").map(([name = ""]) => `<exclusion>${coordinates(name)}</exclusion>`);
  return `<dependency>${coordinates(entry.name, entry.version)}${details.join("")}${list("exclusions", exclusions)}</dependency>`;
}

function pomOf(entries: Requirement[], own: Requirement, modules: string[]): string {
  const withRoles = (...roles: Requirement["role"][]): Requirement[] =>
    entries.filter(({ role }) => roles.includes(role));
  const deduplicated = (found: Requirement[]): Requirement[] =>
    distinct(found, (each) => `${each.name} ${detailsOf(each, "classifier")}`);
  const plugins = (role: Requirement["role"]): string[] =>
    deduplicated(withRoles(role)).map((entry) => {
      const executions = detailsOf(entry, "goal").map(
        ([goal, phase], number) =>
          `<execution><id>${number}</id>${value("phase", phase)}<goals>${value("goal", goal)}</goals></execution>`,
      );
      const needs = deduplicated(withRoles("wanted").filter((each) => each.for === entry.name)).map(dependency);
      const inside =
        value("extensions", detailsOf(entry, "extensions")[0]?.[0]) +
        list("executions", executions) +
        list("dependencies", needs);
      return `<plugin>${coordinates(entry.name, entry.version)}${inside}</plugin>`;
    });
  const parents = withRoles("parent").map(({ name, version }) => {
    const folder = name.startsWith(STAND_IN) ? `${own.module === 0 ? "" : "../"}${folderOf(name) || "."}` : "";
    return `<parent>${coordinates(name, version)}<relativePath>${folder}</relativePath></parent>`;
  });
  const build = [
    list(
      "extensions",
      withRoles("import").map(({ name, version }) => `<extension>${coordinates(name, version)}</extension>`),
    ),
    `<pluginManagement>${list("plugins", plugins("managed-plugin"))}</pluginManagement>`,
    list("plugins", plugins("plugin")),
  ];
  return list("project", [
    "<modelVersion>4.0.0</modelVersion>",
    ...parents,
    coordinates(own.name, "0") + value("packaging", own.with?.includes("pom") || modules.length > 0 ? "pom" : "jar"),
    list(
      "modules",
      modules.map((folder) => value("module", folder)),
    ),
    list(
      "properties",
      deduplicated(withRoles("property")).map(({ name, version }) => value(name, version)),
    ),
    list(
      "dependencyManagement",
      [list("dependencies", deduplicated(withRoles("managed", "bom")).map(dependency))].filter(Boolean),
    ),
    list("dependencies", deduplicated(withRoles("wanted").filter((each) => !each.for)).map(dependency)),
    list("build", build),
  ]);
}

const folderOf = (name: string): string => /module-[1-9]\d*$/.exec(name)?.[0] ?? "";

function standInFor(order: PackageOrder): Record<string, string> {
  const modules = withRole(order, "module");
  const files = modules.flatMap((own) => {
    const entries = order.requirements.filter(({ module }) => module === own.module);
    const members = own.module === 0 ? modules.slice(1).map(({ name }) => folderOf(name)) : [];
    const prefix = own.module === 0 ? "" : `${folderOf(own.name)}/`;
    return Object.entries({ "pom.xml": pomOf(entries, own, members), ...STAND_IN_CODE }).map(([name, text]) => [
      prefix + name,
      text,
    ]);
  });
  return Object.fromEntries(files);
}

/**
 * A plugin may fail without the project's own files, and then the later ones are never loaded. So each is run alone.
 */
function buildScript(order: PackageOrder): string {
  const goals = withRole(order, "plugin", "managed-plugin").flatMap((entry) =>
    detailsOf(entry, "goal")
      .slice(0, 1)
      .map(([goal]) => quote(`${entry.name}:${goal}`)),
  );
  const usual = ["resources:resources", COMPILE_AND_TEST, `${DEPENDENCY_PLUGIN}:resolve-plugins`];
  const separateRuns = [...distinct(goals), ...usual].map((goal) => `${MVN} --fail-never ${goal}`);
  return `${MVN} test || { ${separateRuns.join("; ")}; }`;
}

/** Fetches the order's tools and missing artifacts, each with its dependencies. */
export async function fetchArtifacts(order: PackageOrder, { run }: Gathering): Promise<void> {
  for (const { name, version, with: [filename] = [] } of withRole(order, "tool", "missing")) {
    if (!version || !/^[\w.+-]+$/.test(version)) continue;
    const [, classifier, type = "jar"] =
      /^(?:-(.+))?\.(\w+)$/.exec(filename?.slice(`${name.replace(/.*:/, "")}-${version}`.length) ?? "") ?? [];
    const get = (...rest: string[]): string =>
      `${MVN} ${DEPENDENCY_PLUGIN}:get ${quote(`-Dartifact=${[name, version, ...rest].join(":")}`)}`;
    // A pom is asked for before its jar.
    await run(name, type === "pom" ? `${get("jar")} || ${get("pom")}` : get(type, ...(classifier ? [classifier] : [])));
  }
}

export async function gatherPoms(order: PackageOrder, gathering: Gathering): Promise<void> {
  await gathering.rehearse(standInFor(order), buildScript(order), `${MVN} --fail-never ${COMPILE_AND_TEST}`);
  await fetchArtifacts(order, gathering);
}
