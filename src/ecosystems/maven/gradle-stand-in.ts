import type { Gathering } from "../ecosystem.js";
import { distinct } from "../locked.js";
import { type PackageOrder, type Requirement, withRole } from "../order.js";
import { GRADLE_COMMAND } from "./gradle.js";
import { STAND_IN_CODE } from "./pom-stand-in.js";

// On the connected side, Gradle builds a project that has the real one's dependencies and plugins, and none of its code.

const literal = (text: string): string => `'${text.replaceAll("'", "")}'`;
const notation = ({ name, version }: Requirement): string => literal(version ? `${name}:${version}` : name);
const block = (name: string, lines: string[]): string => `${name} {\n${lines.map((line) => `  ${line}\n`).join("")}}\n`;

function buildScript(order: PackageOrder, plugins: Requirement[]): string {
  const isFirst = ({ module }: Requirement): boolean => module === 0;
  const wanted = withRole(order, "wanted");
  const platforms = withRole(order, "bom");
  const declared = (configuration: string, entries: Requirement[]): string[] => [
    ...platforms.map((each) => `${configuration} platform(${notation(each)})`),
    ...entries.map((each) => `${configuration} ${notation(each)}`),
  ];
  // Gradle takes the highest version that anything asks for, so each part of the build is also resolved by itself.
  const parts = distinct(wanted.map(({ module }) => module));
  const ofPart = (part: number | undefined): Requirement[] =>
    wanted.filter((each) => each.module === part || isFirst(each));
  const separateSets = [
    ...parts.map(ofPart),
    ...[...wanted, ...withRole(order, "locked", "missing")].map((each) => [each]),
  ];
  const tools = withRole(order, "managed-plugin").filter(({ name }) => /^[a-z]+$/.test(name));
  return [
    block("buildscript", [
      "repositories { mavenCentral() }",
      block(
        "dependencies",
        withRole(order, "import").map((each) => `classpath ${notation(each)}`),
      ),
    ]),
    block("plugins", [
      "id 'java-library'",
      ...tools.map(({ name }) => `id '${name}'`),
      ...plugins.map(({ name, version = "" }) => `id ${literal(name.replace(/:.*/, ""))} version ${literal(version)}`),
    ]),
    "repositories { mavenCentral() }",
    ...tools
      .filter(({ version }) => version)
      .map(({ name, version = "" }) => `${name}.toolVersion = ${literal(version)}`),
    ...separateSets.map((_, number) => `sourceSets.create('part${number}')`),
    block("dependencies", declared("implementation", wanted)),
    ...separateSets.map((entries, number) => block("dependencies", declared(`part${number}Implementation`, entries))),
    // The launcher is not declared before Gradle 9.
    block(
      "dependencies",
      wanted.some(({ name }) => name.includes("jupiter") || name.includes("starter-test"))
        ? ["testRuntimeOnly 'org.junit.platform:junit-platform-launcher'"]
        : [],
    ),
  ].join("\n");
}

export async function gatherGradle(order: PackageOrder, { index, rehearse, warn }: Gathering): Promise<void> {
  const plugins: Requirement[] = [];
  for (const plugin of distinct(withRole(order, "plugin"), ({ name }) => name)) {
    const { name, version = "" } = plugin;
    const marker = await index.serveFile({ name, version, filename: `${name.replace(/.*:/, "")}-${version}.pom` });
    if (marker) plugins.push(plugin);
    else warn(`The Gradle plugin ${name.replace(/:.*/, "")} ${version} is in no repository that this machine reaches.`);
  }
  for (const { name, version = "", with: [filename = ""] = [] } of withRole(order, "missing"))
    await index.serveFile({ name, version, filename });
  const standIn = {
    "settings.gradle": "rootProject.name = 'stand-in'\n",
    "build.gradle": buildScript(order, plugins),
    "gradle.properties": "cofferdamStandIn=true\n",
    ...STAND_IN_CODE,
  };
  await rehearse(
    standIn,
    `${GRADLE_COMMAND} --continue cofferdamDownload ${plugins.length > 0 ? "testClasses" : ""} || ${GRADLE_COMMAND} cofferdamDownload`,
    `${GRADLE_COMMAND} cofferdamDownload`,
  );
}
