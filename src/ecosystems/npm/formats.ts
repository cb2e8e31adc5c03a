import semver from "semver";
import { parseAllDocuments } from "yaml";
import { z } from "zod";
import {
  type Dependency,
  entries,
  isBorrowed,
  isInstalled,
  type ManifestFormat,
  malformed,
  maybeText,
  type NameAndVersion,
  named,
  quoted,
  type Reading,
  shaped,
} from "../inventory/format.js";

const LOCAL = /^(workspace|link|portal):|^(file:|\.{1,2}\/)(?!.*\.(tgz|tar\.gz)$)/;
/** Yarn 1 lists a folder under all the ranges that it stands in for. */
const BACKPORTED = /@file:([./]*\/)?third-party\//;

/** Splits name@rest. A scope's @ is part of the name. */
function splitAt(text: string): [name: string, rest: string] {
  const at = text.indexOf("@", 1);
  return at < 0 ? [text, ""] : [text.slice(0, at), text.slice(at + 1)];
}

/** `npm:other@1.0.0` installs another package under this name. */
function unaliased(name: string, wanted: string): [name: string, wanted: string] {
  if (!wanted.startsWith("npm:")) return [name, wanted];
  const target = wanted.slice(4);
  return semver.validRange(target) ? [name, target] : splitAt(target);
}

const exactly = (name: string, version: string | undefined): NameAndVersion => ({
  name,
  version: semver.valid(version?.replace(/^=/, ""), { loose: true }),
});

const ranges = entries(z.string());
const manifestSchema = z.object({
  dependencies: ranges,
  devDependencies: ranges,
  optionalDependencies: ranges,
  peerDependencies: ranges,
});

function manifest(text: string, path: string): Reading {
  const json: unknown = JSON.parse(text);
  const { name, version } = shaped(z.object({ name: maybeText, version: maybeText }), json);
  if (isInstalled(path)) return { self: named(name, version) };
  // Nobody installs the tools that a copy was developed with. A lib/ may hold the project's own packages.
  const isCopy = isBorrowed(path.replace(/(^|\/)libs?\//g, "/"));
  const dependencies = Object.entries(shaped(manifestSchema, json)).flatMap(([group, list]) =>
    list.flatMap(([alias, spec]): Dependency[] => {
      if (LOCAL.test(spec) || (isCopy && group === "devDependencies")) return [];
      const [real, range] = unaliased(alias, spec);
      const accepts = (locked: string): boolean =>
        !semver.validRange(range) || semver.satisfies(locked, range, { includePrerelease: true });
      return [{ ...exactly(real, range), accepts, optional: /^(optional|peer)/.test(group) }];
    }),
  );
  return { self: named(name, version), dependencies };
}

const lockSchema = z.object({
  lockfileVersion: z.number().optional(),
  name: maybeText,
  packages: entries(
    z.object({ name: maybeText, version: maybeText, resolved: maybeText, link: z.boolean().optional() }),
  ),
  dependencies: z.unknown().optional(),
});
const nestedSchema = entries(
  z.object({ version: maybeText, resolved: maybeText, dependencies: z.unknown().optional() }),
);

function packageLock(text: string): Reading {
  const lock = shaped(lockSchema, JSON.parse(text));
  if (!lock.lockfileVersion && !lock.name && !lock.dependencies && !lock.packages.length)
    throw malformed("it is not an npm lockfile");
  const dependencies = lock.packages.flatMap(([path, { name, version, resolved, link }]): Dependency[] => {
    const at = `/${path}`.lastIndexOf("/node_modules/");
    if (at < 0 || link) return [];
    return [{ ...exactly(name ?? path.slice(at + "node_modules/".length), version), origin: resolved }];
  });
  // Version 1 has only the nested form; version 2 repeats itself in it.
  const tables = lock.packages.length > 0 ? [] : [lock.dependencies];
  for (const table of tables) {
    for (const [name, entry] of shaped(nestedSchema, table)) {
      if (!LOCAL.test(entry.version ?? ""))
        dependencies.push({ ...exactly(...unaliased(name, entry.version ?? "")), origin: entry.resolved });
      if (entry.dependencies) tables.push(entry.dependencies);
    }
  }
  return { dependencies };
}

/** Classic and Berry differ in little more than a colon, and only Berry's is YAML. */
function yarnLock(text: string): Reading {
  const dependencies: Dependency[] = [];
  const skipped: string[] = [];
  for (const block of text.split(/\n(?=[^\s#])/)) {
    const header = block.split("\n", 1)[0]?.trim() ?? "";
    if (/^(#|$|__metadata:)/.test(header)) continue;
    const field = (key: string): string | undefined =>
      new RegExp(`^(?: {2}|\t)"?${key}"?:? +"?([^"\\s]+)`, "m").exec(block)?.[1];
    const request = field("resolution") ?? /^"?([^",]*[^",:])/.exec(header)?.[1] ?? "";
    const [name, wanted] = unaliased(...splitAt(request));
    const version = field("version");
    if (!header.endsWith(":") || !version) skipped.push(`the entry ${quoted(header)} has no version`);
    else if (!/^(workspace|link|portal):/.test(wanted) && !BACKPORTED.test(header))
      dependencies.push({ ...exactly(name, version), origin: field("resolved") });
  }
  return { dependencies, skipped };
}

const pnpmEntry = z.object({
  name: maybeText,
  version: maybeText,
  resolution: z.object({ tarball: maybeText }).optional().catch(undefined),
});
const pnpmSchema = z.object({
  lockfileVersion: z.string(),
  packages: z.preprocess((table) => table || undefined, entries(pnpmEntry.catch({}))).default([]),
});

/** Keys are /name/1.0.0_peers in version 5, /name@1.0.0(peers) in 6, and name@1.0.0 in 9. */
function pnpmLock(text: string): Reading {
  const documents = parseAllDocuments(text, { schema: "failsafe", uniqueKeys: false, prettyErrors: false });
  if (documents.length === 0) throw malformed("it is empty");
  const packages = documents.flatMap((document) => {
    if (document.errors[0]) throw malformed(document.errors[0].message);
    return shaped(pnpmSchema, document.toJS()).packages;
  });
  const dependencies = packages.flatMap(([key, entry]) => {
    const [, name = key, rest = ""] =
      /^(?:[\w-]+\.[\w.:+-]+(?=\/[^/]+[@/]))?\/?((?:@[^/]+\/)?[^/@]+)[/@](.*)$/.exec(key.slice(0, 1000)) ?? [];
    if (!entry.name && (LOCAL.test(key) || LOCAL.test(rest))) return [];
    const version = entry.version ?? rest.split(/[(_]/, 1)[0];
    return [{ ...exactly(entry.name ?? name, version), origin: entry.resolution?.tarball }];
  });
  return { dependencies };
}

export const NPM: ManifestFormat[] = [
  { ecosystem: "npm", role: "manifest", path: /(^|\/)package\.json$/, read: manifest },
  { ecosystem: "npm", role: "lockfile", path: /(^|\/)(package-lock|npm-shrinkwrap)\.json$/, read: packageLock },
  { ecosystem: "npm", role: "lockfile", path: /(^|\/)yarn\.lock$/, read: yarnLock },
  { ecosystem: "npm", role: "lockfile", path: /(^|\/)pnpm-lock\.yaml$/, read: pnpmLock },
];
