import { posix } from "node:path";
import { z } from "zod";
import { parseXml, repeated } from "../../base/xml.js";
import { jdkOf } from "../../languages/java/index.js";
import type { ProjectFiles } from "../../languages/project-files.js";
import type { Project } from "../ecosystem.js";
import { distinct } from "../locked.js";
import type { Requirement } from "../order.js";

// What a build's poms ask of a repository, with the build's own names and settings left out.

/** The group of the build's own modules in an outline, where each is known by its number. */
export const STAND_IN = "stand.in";

type Element = Record<string, unknown>;

const isElement = (value: unknown): value is Element => typeof value === "object" && value !== null;

/** The elements at a path such as `dependencies/dependency`. */
function all(element: unknown, path: string): unknown[] {
  const step = (found: unknown[], name: string): unknown[] =>
    found.flatMap((each) => (isElement(each) ? repeated(z.unknown()).parse(each[name]) : []));
  return path.split("/").reduce(step, [element]);
}

const textIn = (element: unknown, path: string): string | undefined =>
  all(element, path).find((each) => typeof each === "string");

export const parsePom = (text: string): unknown => all(parseXml(text), "project")[0];

export function pomAt(files: ProjectFiles, name: string): unknown {
  try {
    return parsePom(files.text(name));
  } catch {
    return undefined;
  }
}

export function identityOf(pom: unknown): { name: string; version: string } {
  const own = (key: string): string => textIn(pom, key) ?? textIn(pom, `parent/${key}`) ?? "";
  return { name: `${own("groupId")}:${textIn(pom, "artifactId")}`, version: own("version") };
}

/** By their names from the project's folder, those of every profile included. */
export function modulesOf(files: ProjectFiles, name: string): string[] {
  const pom = pomAt(files, name);
  const listed = [...all(pom, "modules/module"), ...all(pom, "profiles/profile/modules/module")].map(String);
  return listed.map((module) =>
    posix.join(posix.dirname(name), module.endsWith(".xml") ? module : `${module}/pom.xml`),
  );
}

/** Whether a profile is likely on in the sandbox. A wrong guess costs some extra packages, or a second transfer. */
function isActive(profile: unknown, jdk: number): boolean {
  const release = (text: string): number => Number(/(?:1\.)?(\d+)/.exec(text)?.[1]);
  const [low = "", high = low] = textIn(profile, "activation/jdk")?.split(",") ?? [];
  const isAbove = !(jdk < release(low)) && !(low.startsWith("(") && jdk === release(low));
  const isBelow = !(jdk > release(high)) && !(high.endsWith(")") && jdk === release(high));
  return (
    textIn(profile, "activation/activeByDefault") === "true" ||
    (low !== "" && (isAbove && isBelow) !== low.startsWith("!")) ||
    /^(!|env\.CI$)/.test(textIn(profile, "activation/property/name") ?? "") ||
    /unix|linux/i.test(textIn(profile, "activation/os/family") ?? textIn(profile, "activation/os/name") ?? "") ||
    all(profile, "activation/file").length > 0
  );
}

/** Artifacts that a plugin's settings name, such as annotation processors. */
function artifactsIn(settings: unknown): unknown[] {
  if (typeof settings === "string") {
    const [, groupId, artifactId, version] = /^([\w.-]+):([\w.-]+):([\w.${}-]+)$/.exec(settings) ?? [];
    return groupId ? [{ groupId, artifactId, version }] : [];
  }
  if (!isElement(settings)) return [];
  return "artifactId" in settings && "version" in settings ? [settings] : Object.values(settings).flatMap(artifactsIn);
}

class Outliner {
  readonly #poms: unknown[];
  readonly #sections: unknown[][];
  readonly #properties = new Map<string, string>();

  constructor({ files, manifests }: Project) {
    const jdk = jdkOf(files);
    this.#poms = manifests.map((path) => pomAt(files, files.name(path)));
    this.#sections = this.#poms.map((pom) => [
      pom,
      ...all(pom, "profiles/profile").filter((each) => isActive(each, jdk)),
    ]);
    for (const [key, value] of this.#sections.toReversed().flat().flatMap(propertiesOf))
      this.#properties.set(key, value);
  }

  #nameOf(element: unknown, pom: unknown, group = ""): string {
    const written = `${textIn(element, "groupId") ?? group}:${textIn(element, "artifactId")}`;
    const name = written.replace(/\$\{([^}]+)\}/g, (_, key: string) =>
      /^(project|pom)\.(parent\.)?groupId$/.test(key)
        ? identityOf(pom).name.replace(/:.*/, "")
        : (this.#properties.get(key) ?? ""),
    );
    const number = this.#poms.findIndex((each) => identityOf(each).name === name);
    return number < 0 ? name : `${STAND_IN}:module-${number}`;
  }

  #entry(role: Requirement["role"], element: unknown, module: number, group?: string): Requirement {
    const pom = this.#poms[module];
    const name = this.#nameOf(element, pom, group);
    const version = textIn(element, "version")?.replace(
      /\$\{(?:project|pom)\.(?:parent\.)?version\}/,
      identityOf(pom).version,
    );
    const isOwn = name.startsWith(STAND_IN);
    const details = ["scope", "optional", ...(isOwn ? [] : ["type", "classifier"])].flatMap((key) => {
      const value = textIn(element, key);
      return value ? `${key} ${value}` : [];
    });
    const exclusions = all(element, "exclusions/exclusion").map((each) => `exclusion ${this.#nameOf(each, pom)}`);
    const goals = all(element, "executions/execution").flatMap((execution) =>
      all(execution, "goals/goal").map((goal) => `goal ${goal} ${textIn(execution, "phase") ?? ""}`.trim()),
    );
    const extension = textIn(element, "extensions") === "true" ? ["extensions true"] : [];
    const described = distinct([...details, ...exclusions, ...goals, ...extension]);
    return { role, name, version: isOwn ? "0" : version, module, with: described.length > 0 ? described : undefined };
  }

  #ofSection(section: unknown, module: number): Requirement[] {
    const entries = (role: Requirement["role"], path: string): Requirement[] =>
      all(section, path).map((element) => this.#entry(role, element, module));
    const plugins = (role: Requirement["role"], path: string): Requirement[] =>
      all(section, path).flatMap((element) => {
        const plugin = this.#entry(role, element, module, "org.apache.maven.plugins");
        const settings = [...all(element, "configuration"), ...all(element, "executions/execution/configuration")];
        return [
          plugin,
          ...all(element, "dependencies/dependency").map((each) => ({
            ...this.#entry("wanted", each, module),
            for: plugin.name,
          })),
          ...settings.flatMap(artifactsIn).map((each) => this.#entry("tool", each, module)),
        ];
      });
    const managed = entries("managed", "dependencyManagement/dependencies/dependency");
    return [
      ...managed.map((each): Requirement => (each.with?.includes("scope import") ? { ...each, role: "bom" } : each)),
      ...entries("wanted", "dependencies/dependency"),
      ...entries("import", "build/extensions/extension"),
      ...plugins("managed-plugin", "build/pluginManagement/plugins/plugin"),
      ...plugins("plugin", "build/plugins/plugin"),
    ];
  }

  #expanded(text: string): string {
    let expanded = text;
    for (let round = 0; round < 10; round++)
      expanded = expanded
        .slice(0, 400)
        .replace(/\$\{([^}]+)\}/g, (whole, key: string) => this.#properties.get(key) ?? whole);
    return expanded;
  }

  /** Only versions are kept. One that nothing in the build refers to may overrule a parent's. */
  #versionProperties(entries: Requirement[]): Requirement[] {
    return this.#sections.flatMap((sections, module) =>
      sections.flatMap(propertiesOf).flatMap(([name, value]) => {
        const version = this.#expanded(value);
        const users = distinct(
          entries.filter((each) => each.version?.includes(`\${${name}}`)).map((each) => each.name),
        );
        const mayOverrule = entries.some((each) => each.role === "parent" && !each.name.startsWith(STAND_IN));
        const isWanted =
          users.length > 0 || (mayOverrule && /version$/i.test(name)) || name.startsWith("maven.compiler.");
        if (!isWanted || !/^[\w.,+[\]()-]+$/.test(version)) return [];
        const property: Requirement = { role: "property", name, version, module };
        return users.length > 0 ? users.map((user) => ({ ...property, for: user })) : [property];
      }),
    );
  }

  outline(): Requirement[] {
    const entries = this.#poms.flatMap((pom, module): Requirement[] => [
      {
        role: "module",
        name: `${STAND_IN}:module-${module}`,
        module,
        with: textIn(pom, "packaging") === "pom" ? ["pom"] : undefined,
      },
      ...all(pom, "parent").map((parent) => this.#entry("parent", parent, module)),
      ...(this.#sections[module] ?? []).flatMap((section) => this.#ofSection(section, module)),
    ]);
    const fixed = entries.map((each) =>
      each.role === "tool" ? { ...each, version: this.#expanded(each.version ?? "") } : each,
    );
    return [...fixed, ...this.#versionProperties(entries)];
  }
}

function propertiesOf(section: unknown): [string, string][] {
  const entries = all(section, "properties").flatMap((each) => Object.entries(isElement(each) ? each : {}));
  return entries.filter((entry): entry is [string, string] => typeof entry[1] === "string");
}

export const outlinePoms = (project: Project): Requirement[] => new Outliner(project).outline();
