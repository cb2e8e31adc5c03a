import { parse as parseToml } from "smol-toml";
import { z } from "zod";
import type { Tree } from "../../base/tree.js";
import {
  beside,
  type Dependency,
  entries,
  folderOf,
  linesOf,
  type ManifestFormat,
  maybeText,
  named,
  quoted,
  type Reading,
  shaped,
  textAt,
} from "../inventory/format.js";
import { isRequirementsFile, requirement, requirementsFile } from "./requirements.js";

function requirements(
  required: string[],
  optional: string[] = [],
): Pick<Required<Reading>, "dependencies" | "skipped"> {
  const all = [...required, ...optional].map((text, index) => ({ text, index, found: requirement(text) }));
  return {
    dependencies: all.flatMap(({ found, index }) => (found ? { ...found, optional: index >= required.length } : [])),
    skipped: all.flatMap(({ found, text }) => (found ? [] : `${quoted(text)} names no package`)),
  };
}

/** Poetry and Pipenv write a range as text, or as a table that holds it. */
const tableSchema = entries(
  z.union([z.string(), z.object({ version: maybeText, path: maybeText, index: maybeText }), z.array(z.unknown())]),
);

function fieldsOf(value: z.infer<typeof tableSchema>[number][1]): { version?: string; path?: string; index?: string } {
  if (typeof value === "string") return { version: value };
  return Array.isArray(value) ? {} : value;
}

function fromTable(table: z.infer<typeof tableSchema>): Dependency[] {
  return table.flatMap(([name, value]) => {
    const { version = "", path } = fieldsOf(value);
    if (name === "python" || path) return [];
    return requirement(`${name}${/^\d/.test(version) ? "==" : ""}${version}`) ?? { name, version: null };
  });
}

const texts = z.array(z.unknown()).transform((list) => list.filter((item) => typeof item === "string"));
const identity = { name: maybeText, version: maybeText };
const pyprojectSchema = z.object({
  project: z
    .object({
      ...identity,
      dynamic: texts.optional(),
      dependencies: texts.optional(),
      "optional-dependencies": entries(texts),
    })
    .optional(),
  "dependency-groups": entries(texts),
  tool: z
    .object({
      poetry: z
        .object({
          ...identity,
          dependencies: tableSchema,
          "dev-dependencies": tableSchema,
          group: entries(z.object({ dependencies: tableSchema })),
        })
        .optional(),
    })
    .optional(),
});

/** A version that is not written in the manifest is usually `__version__` in the package. */
export function versionInCode(tree: Tree, path: string, name: string | undefined): string | undefined {
  const module = name?.toLowerCase().replace(/[-.]/g, "_");
  const files = ["/__init__", "/_version", "/__version__", "/version", "/__about__", ""].map(
    (file) => `${module}${file}.py`,
  );
  return files
    .flatMap((file) => [file, `src/${file}`])
    .map(
      (file) =>
        /^__version__ ?(?:: str )?= ?["'](\d[\w.!+-]*)["'] *(#.*)?$/m.exec(textAt(tree, beside(path, file)) ?? "")?.[1],
    )
    .find(Boolean);
}

function pyproject(text: string, path: string, tree: Tree): Reading {
  const { project, tool, "dependency-groups": groups } = shaped(pyprojectSchema, parseToml(text));
  const poetry = tool?.poetry;
  const name = project?.name ?? poetry?.name;
  const extras = [...(project?.["optional-dependencies"] ?? []), ...groups].flatMap(([, list]) => list);
  const { dependencies, skipped } = requirements(project?.dependencies ?? [], extras);
  const tables = poetry
    ? [poetry.dependencies, poetry["dev-dependencies"], ...poetry.group.map(([, group]) => group.dependencies)]
    : [];
  return {
    self: named(name, project?.version ?? poetry?.version ?? versionInCode(tree, path, name)),
    dependencies: [...dependencies, ...tables.flatMap(fromTable)],
    skipped,
    more: project?.dynamic?.includes("dependencies") ? "unlocked" : undefined,
  };
}

function setupCfg(text: string, path: string, tree: Tree): Reading {
  const sections = text.replace(/^[ \t]*[#;].*\n/gm, "").split(/^(?=\[)/m);
  const value = (section: string, key: string): string | undefined =>
    sections
      .find((part) => part.startsWith(`[${section}]`))
      ?.split(/\n(?=\S)/)
      .find((option) => new RegExp(`^${key} *[=:]`).test(option))
      ?.replace(/^[^=:]*./, "")
      .trim();
  const name = value("metadata", "name");
  const version = value("metadata", "version") ?? "";
  const needs = value("options", "install_requires") ?? "";
  const self = named(name, /^\d/.test(version) ? version : versionInCode(tree, path, name));
  if (needs.startsWith("file:")) return { self, more: "unlocked" };
  return { self, ...requirements(linesOf(needs.replace(/[ \t]#.*/g, "")).filter(Boolean)) };
}

const STRING = /"([^"\n]*)"|'([^'\n]*)'/g;

/** Only what is written out is read. The file is never run. */
function setupPy(source: string, path: string, tree: Tree): Reading {
  const text = source.slice(0, 2 ** 18).replace(/(^|[ \t])#.*/gm, "");
  const call = text.slice(Math.max(0, text.search(/(?<!def )\bsetup\(/)));
  const literal = (key: string): string | undefined => {
    const [, written, variable] =
      new RegExp(`\\b${key} ?= ?(?:["']([\\w.!+-]+)["']|(\\w+))\\s{0,99}[,)]`).exec(call) ?? [];
    return written ?? (variable && new RegExp(`^${variable} ?= ?["']([\\w.!+-]+)["'] *$`, "m").exec(text)?.[1]);
  };
  const name = literal("name");
  const list = /^install_requires["']? ?[=:] ?\[((?:"[^"\n]*"|'[^'\n]*'|[\s,])*)\]\s*[,)]/.exec(
    text.slice(text.indexOf("install_requires")),
  )?.[1];
  return {
    self: named(name, literal("version") ?? versionInCode(tree, path, name)),
    ...requirements([...(list ?? "").matchAll(STRING)].map(([, double, single]) => double ?? single ?? "")),
    more: list === undefined && text.includes("install_requires") ? "unlocked" : undefined,
  };
}

/** PKG-INFO at the top of a source release, or the record that an installer leaves beside a package. */
function metadata(text: string, path: string, tree: Tree): Reading {
  const header = (key: string): string | undefined =>
    new RegExp(`^${key}: *(\\S+)`, "mi").exec(text.split("\n\n", 1)[0] ?? "")?.[1];
  const self = named(header("Name"), header("Version"));
  if (!self) return { skipped: ["it has no Name line"] };
  if (!/-info(\/|$)/.test(path)) return { self };
  const record = path.endsWith("-info") ? path : folderOf(path);
  const module = textAt(tree, `${record}/top_level.txt`)?.match(/^[a-z]\w*$/im)?.[0] ?? self.name;
  return { copies: [{ ...self, folder: codeFolder(tree, record, module) }] };
}

function codeFolder(tree: Tree, path: string, name: string): string {
  const folders = [name, name.toLowerCase()].map((module) => beside(path, module.replace(/[-.]/g, "_")));
  return folders.find((folder) => tree.has(`${folder}/__init__.py`)) ?? folderOf(path);
}

function vendorList(text: string, path: string, tree: Tree): Reading {
  const { dependencies = [], skipped } = requirementsFile(text, path);
  return {
    copies: dependencies.map(({ name, version }) => ({ name, version, folder: codeFolder(tree, path, name) })),
    skipped,
  };
}

const locked = z
  .array(z.object({ name: z.string(), version: maybeText, source: z.record(z.string(), z.unknown()).optional() }))
  .default([]);
const lockSchema = z.object({ package: locked, packages: locked });

/** Poetry leaves out the source of a package from PyPI. */
function originOf(source: Record<string, unknown> | undefined): string {
  return source ? String(source.registry ?? source.url ?? source.git ?? "file:") : "https://pypi.org/simple";
}

function tomlLock(text: string): Reading {
  const toml = parseToml(text);
  const lock = shaped(lockSchema, toml);
  const dependencies = [...lock.package, ...lock.packages]
    .filter(({ source }) => !source?.editable && !source?.virtual)
    .map(({ name, version, source }) => ({ name, version: version ?? null, origin: originOf(source) }));
  return { dependencies, skipped: Object.keys(toml).length > 0 ? [] : ["it is empty"] };
}

function pipfile(text: string): Reading {
  const tables = shaped(z.object({ packages: tableSchema, "dev-packages": tableSchema }), parseToml(text));
  return { dependencies: Object.values(tables).flatMap(fromTable) };
}

const pipfileSourcesSchema = z.object({ sources: z.array(z.object({ name: maybeText, url: maybeText })) });

function pipfileLock(text: string): Reading {
  const parts = shaped(entries(z.unknown()), JSON.parse(text));
  const meta = parts.find(([part]) => part === "_meta")?.[1];
  const sources = pipfileSourcesSchema.safeParse(meta).data?.sources ?? [];
  const groups = parts.filter(([part]) => part !== "_meta");
  const packages = groups.flatMap(([, table]) => shaped(tableSchema, table));
  const dependencies = packages.flatMap(([name, value]) => {
    const { index } = fieldsOf(value);
    const origin = index && sources.find((source) => source.name === index)?.url;
    return fromTable([[name, value]]).map((dependency) => (origin ? { ...dependency, origin } : dependency));
  });
  return { dependencies };
}

const ecosystem = "PyPI";
export const PYTHON: ManifestFormat[] = [
  { ecosystem, role: "record", path: /(^|\/)PKG-INFO$|\.dist-info\/METADATA$|\.egg-info$/, read: metadata },
  { ecosystem, role: "record", path: /(^|\/)vendor(ed)?\.txt$/, read: vendorList },
  { ecosystem, role: "manifest", path: /(^|\/)pyproject\.toml$/, read: pyproject },
  { ecosystem, role: "manifest", path: /(^|\/)setup\.cfg$/, read: setupCfg },
  { ecosystem, role: "manifest", path: /(^|\/)setup\.py$/, read: setupPy },
  { ecosystem, role: "manifest", path: /(^|\/)Pipfile$/, read: pipfile },
  { ecosystem, role: "lockfile", path: /(^|\/)Pipfile\.lock$/, read: pipfileLock },
  { ecosystem, role: "lockfile", path: /(^|\/)((poetry|uv|pdm)\.lock|pylock\.toml)$/, read: tomlLock },
  {
    ecosystem,
    role: "pins",
    path: /(^|\/)(([\w.-]{0,99}[_.-])?requirements[^/]*|requirements\/.+)\.txt$/i,
    read: requirementsFile,
    recognises: isRequirementsFile,
  },
];
