import { parse as parseToml } from "smol-toml";
import { z } from "zod";
import type { Tree } from "../../base/tree.js";
import {
  beside,
  entries,
  folderOf,
  linesOf,
  type ManifestFormat,
  maybeText,
  type NameAndVersion,
  quoted,
  type Reading,
  shaped,
} from "../inventory/format.js";
import { exactVersion, overruled, rulesOf } from "./gradle-overrides.js";

const BUILD_SCRIPT = /(^|\/)build\.gradle(\.kts)?$/;

function lockfile(text: string): Reading {
  const dependencies: NameAndVersion[] = [];
  const skipped: string[] = [];
  for (const line of linesOf(text).filter((line) => !/^(#|$|empty=)/.test(line))) {
    const [, name, version] = /^([^:\s]+:[^:\s]+):([^=\s]+)(=|$)/.exec(line) ?? [];
    if (name && version) dependencies.push({ name, version });
    else skipped.push(`the line ${quoted(line)} is not group:artifact:version`);
  }
  return { dependencies, skipped };
}

const SHORT = /^\w+[ (]+(?:\w+\()?["']([\w.-]+:[\w.-]+)(?::([^"':@]+)[^"']*)?["']/;
const LONG =
  /^\w+[ (]+group ?[:=] ?["']([\w.-]+)["'], ?name ?[:=] ?["']([\w.-]+)["'](?:, ?version ?[:=] ?["']([^"']+))?/;

/** A build script is a program, so only the coordinates that it writes out are read. */
function script(text: string): Reading {
  const declared = linesOf(text).flatMap((line) => {
    const short = SHORT.exec(line);
    const long = LONG.exec(line);
    const name = long ? `${long[1]}:${long[2]}` : short?.[1];
    const version = (long ? long[3] : short?.[2]) ?? "";
    if (!name || /^(include|project|dependsOn|exclude|substitute)/.test(line)) return [];
    return [{ name, version: exactVersion(version) }];
  });
  const rules = rulesOf(text);
  const isOpen = rules.length > 0 || /\bdependencies\b/.test(text);
  return { dependencies: overruled(declared, rules), more: isOpen ? "unlocked" : undefined };
}

/**
 * Whether each project of the build at `root` has a lockfile, which then says what its catalogs and rules resolve to.
 */
function isLocked(tree: Tree, root: string): boolean {
  const scripts = [...tree.keys()].filter((path) => BUILD_SCRIPT.test(path) && (!root || path.startsWith(`${root}/`)));
  return scripts.length > 0 && scripts.every((path) => tree.has(beside(path, "gradle.lockfile")));
}

/** A script that others apply, such as a convention plugin, may overrule the versions in any of them. */
function sharedScript(text: string, _path: string, tree: Tree): Reading {
  const rules = /resolutionStrategy|strictly|enforcedPlatform/.test(text) ? rulesOf(text) : [];
  if (rules.length === 0 || isLocked(tree, "")) return {};
  return { dependencies: overruled([], rules), more: "unknown" };
}

const catalogVersion = z.union([
  z.string(),
  z.object({ ref: maybeText, strictly: maybeText, require: maybeText, prefer: maybeText }),
]);
const catalogLibrary = z.union([
  z.string(),
  z.object({ module: maybeText, group: maybeText, name: maybeText, version: catalogVersion.optional() }),
]);
const catalogSchema = z.object({ versions: entries(catalogVersion), libraries: entries(catalogLibrary) });

function catalog(text: string, path: string, tree: Tree): Reading {
  const { versions, libraries } = shaped(catalogSchema, parseToml(text));
  if (isLocked(tree, folderOf(folderOf(path)))) return {};
  const shared = new Map(versions);

  function versionOf(given: z.infer<typeof catalogVersion> | undefined): string | null {
    const version = typeof given === "object" && given.ref ? shared.get(given.ref) : given;
    return exactVersion(
      typeof version === "object" ? (version.strictly ?? version.require ?? version.prefer) : version,
    );
  }

  function libraryOf(library: z.infer<typeof catalogLibrary>): NameAndVersion {
    if (typeof library === "object") {
      const name = library.module ?? `${library.group ?? ""}:${library.name ?? ""}`;
      return { name, version: versionOf(library.version) };
    }
    const [group, artifact = "", version] = library.split(":");
    return { name: `${group}:${artifact}`, version: exactVersion(version) };
  }

  const dependencies: NameAndVersion[] = [];
  const skipped: string[] = [];
  for (const [alias, entry] of libraries) {
    const library = libraryOf(entry);
    if (/^[\w.-]+:[\w.-]+$/.test(library.name)) dependencies.push(library);
    else skipped.push(`the library ${quoted(alias)} has no group and name`);
  }
  return { dependencies, skipped };
}

export const GRADLE: ManifestFormat[] = [
  {
    ecosystem: "Maven",
    role: "lockfile",
    path: /(^|\/)((buildscript-|settings-)?gradle|dependency-locks\/[^/]+)\.lockfile$/,
    read: lockfile,
  },
  { ecosystem: "Maven", role: "manifest", path: BUILD_SCRIPT, read: script },
  { ecosystem: "Maven", role: "manifest", path: /[^/]\.gradle(\.kts)?$/, read: sharedScript },
  { ecosystem: "Maven", role: "manifest", path: /\.versions\.toml$/, read: catalog },
];
