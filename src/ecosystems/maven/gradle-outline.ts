import { parse as parseToml } from "smol-toml";
import { z } from "zod";
import type { Project } from "../ecosystem.js";
import { distinct, readingOf } from "../locked.js";
import type { Requirement } from "../order.js";
import { GRADLE } from "./gradle-formats.js";

// A build script is a program, and Gradle may not be installed yet. So only its literal text is outlined.

const COORDINATES = /["']([\w.-]+:[\w.-]+)(?::([^"':@\s]+)(?::[\w-]+)?(?:@\w+)?)?["']/g;
const NAMED =
  /group ?[:=] ?["']([\w.-]+)["'], *name ?[:=] ?["']([\w.-]+)["'](?:, *version ?[:=] ?["']?([\w.$+{}-]+))?/g;
const PLUGIN = /\b(id|kotlin)[ (]+["']([\w.-]+)["']\)?(?:\.?\s*version[ (]+["']?([\w.$+{}-]+))?/g;
const APPLIED = /\bapply[ (]+plugin ?[:=] ?["']([\w.-]+)["']/g;
const DEFINITION =
  /^[ \t]*(?:(?:def|val|var|const val|final|String) +|ext\.|extra\[["']|set\(["'])?([\w.-]+)["'\]]* *[=:,] *["']?(\d[\w.+-]*)/gm;
/** Gradle's own plugins that fetch a tool. */
const WITH_TOOLS = ["jacoco", "checkstyle", "pmd", "groovy", "scala", "antlr"];

export const withoutComments = (text: string): string => text.replace(/^[ \t]*\/\*[\s\S]*?\*\/|(^|[ \t])\/\/.*/gm, "");

/** A plugin is fetched as this artifact. */
export const markerOf = (id: string): string => `${id}:${id}.gradle.plugin`;

function textsOf({ files, manifests }: Project, pattern: RegExp): string[] {
  return manifests.filter((path) => pattern.test(path)).map((path) => withoutComments(files.text(files.name(path))));
}

function variablesOf(project: Project): Map<string, string> {
  const text = textsOf(project, /\.(gradle|kts|properties|toml)$/).join("\n");
  return new Map([...text.matchAll(DEFINITION)].map(([, name = "", value = ""]) => [name, value]));
}

function expanded(written: string | undefined, variables: Map<string, string>): string | undefined {
  const key = written?.replace(/^\$\{?|\}$/g, "") ?? "";
  const version = /^\d/.test(key) ? written : (variables.get(key) ?? variables.get(key.replace(/.*\./, "")));
  return version?.replace(/\$\{?([\w.]+)\}?/g, (whole, name: string) => variables.get(name) ?? whole);
}

function roleIn(line: string): Requirement["role"] {
  if (/\b(platform|enforcedPlatform|mavenBom)\b/.test(line)) return "bom";
  return /^\s*classpath\b/.test(line) ? "import" : "wanted";
}

function ofScript(text: string, module: number, variables: Map<string, string>): Requirement[] {
  const lines = text.split("\n").filter((line) => !/^\s*(include|project|dependsOn|exclude|substitute)/.test(line));
  const dependencies = lines.flatMap((line) => {
    const short = [...line.matchAll(COORDINATES)].map(([, name = "", version]) => ({ name, version }));
    const long = [...line.matchAll(NAMED)].map(([, group, name, version]) => ({ name: `${group}:${name}`, version }));
    const isArtifact = ({ name, version }: { name: string; version?: string }): boolean =>
      !!version || name.includes(".");
    return [...short, ...long]
      .filter(isArtifact)
      .map(({ name, version }) => ({ role: roleIn(line), name, version: expanded(version, variables), module }));
  });
  const declared = [...text.matchAll(PLUGIN)].map(([, kind, id = "", version]) => ({
    id: kind === "kotlin" ? `org.jetbrains.kotlin.${id}` : id,
    version: expanded(version, variables),
  }));
  const plugins = declared
    .filter(({ version }) => version)
    .map(({ id, version }): Requirement => ({ role: "plugin", name: markerOf(id), version }));
  const applied = [...text.matchAll(APPLIED)].map(([, id]) => id);
  const builtIn = WITH_TOOLS.filter(
    (id) =>
      applied.includes(id) || declared.some((each) => each.id === id) || new RegExp(`^\\s*${id}$`, "m").test(text),
  );
  const tools = builtIn.map((name): Requirement => {
    const version = new RegExp(`${name}\\s*(?:\\{[^}]*|\\.)toolVersion *=? *["']?([\\w.$\{}]+)`).exec(text)?.[1];
    return { role: "managed-plugin", name, version: expanded(version, variables) };
  });
  return [...dependencies, ...plugins, ...tools];
}

const catalogSchema = z.object({
  plugins: z
    .record(z.string(), z.union([z.string(), z.object({ id: z.string(), version: z.unknown().optional() })]))
    .catch({}),
});

function pluginsOfCatalog(text: string, scripts: string, variables: Map<string, string>): Requirement[] {
  let plugins: z.infer<typeof catalogSchema>["plugins"];
  try {
    plugins = catalogSchema.parse(parseToml(text)).plugins;
  } catch {
    return [];
  }
  return Object.entries(plugins).flatMap(([alias, entry]): Requirement[] => {
    const [id = "", written] =
      typeof entry === "string"
        ? entry.split(":")
        : [entry.id, z.object({ ref: z.string() }).safeParse(entry.version).data?.ref ?? String(entry.version)];
    const isUsed = scripts.includes(`plugins.${alias.replace(/[-_]/g, ".")}`);
    return isUsed ? [{ role: "plugin", name: markerOf(id), version: expanded(written, variables) }] : [];
  });
}

export function outlineGradle(project: Project): Requirement[] {
  const { files, manifests } = project;
  const variables = variablesOf(project);
  const scripts = textsOf(project, /\.gradle(\.kts)?$/);
  const listed = (pattern: RegExp, role: Requirement["role"]): Requirement[] =>
    manifests
      .filter((path) => pattern.test(path))
      .flatMap((path) => readingOf(GRADLE, files.tree, path).dependencies ?? [])
      .map(({ name, version }) => ({
        role: /[-.]bom$/.test(name) ? "bom" : role,
        name,
        version: version ?? undefined,
        module: scripts.length,
      }));
  const isKotlin = manifests.some((path) => path.endsWith(".kts")) && /`kotlin-dsl`/.test(scripts.join("\n"));
  return distinct([
    ...scripts.flatMap((text, module) => ofScript(text, module, variables)),
    ...listed(/\.toml$/, "wanted"),
    ...listed(/\.lockfile$/, "locked"),
    ...textsOf(project, /\.toml$/).flatMap((text) => pluginsOfCatalog(text, scripts.join("\n"), variables)),
    ...(isKotlin ? [{ role: "managed-plugin" as const, name: "kotlin-dsl" }] : []),
  ]);
}
