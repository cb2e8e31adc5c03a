import { posix } from "node:path";
import { z } from "zod";
import { parentsOf, type Tree } from "../../../base/tree.js";
import { parsedAt, staysInside } from "../draft.js";

export const NPM_NAME = /^(@[\w~-][\w.~-]*\/)?[\w~-][\w.~-]*$/;
/** In npm's order of preference. */
export const LOCKFILES = ["npm-shrinkwrap.json", "package-lock.json"];
export const SECTIONS = ["peerDependencies", "dependencies", "optionalDependencies", "devDependencies"] as const;
export type Section = (typeof SECTIONS)[number];

const ranges = z.record(z.string(), z.string()).optional();
const names = z.union([z.string(), z.array(z.string())]).optional();
const flag = z.boolean().optional();

/** An entry of a lockfile. A package.json has the same shape. */
const entrySchema = z.looseObject({
  name: z.string().optional(),
  version: z.string().optional(),
  resolved: z.union([z.string(), z.literal(false)]).optional(),
  integrity: z.string().optional(),
  link: flag,
  inBundle: flag,
  optional: flag,
  os: names,
  cpu: names,
  libc: names,
  bin: z.union([z.string(), z.record(z.string(), z.string())]).optional(),
  dependencies: ranges,
  devDependencies: ranges,
  optionalDependencies: ranges,
  peerDependencies: ranges,
  peerDependenciesMeta: z.record(z.string(), z.looseObject({ optional: flag })).optional(),
});
export type Locked = z.infer<typeof entrySchema>;

const legacySchema = z.looseObject({
  version: z.string().optional(),
  requires: ranges,
  get dependencies() {
    return z.record(z.string(), legacySchema).optional();
  },
});
export type Legacy = z.infer<typeof legacySchema>;

const lockfileSchema = z.looseObject({
  packages: z.record(z.string(), entrySchema).optional(),
  dependencies: z.record(z.string(), legacySchema).optional(),
});
export type Lockfile = z.infer<typeof lockfileSchema>;

/** Entries by their place, such as node_modules/a/node_modules/b. The project itself is at "". */
export type Places = Map<string, Locked>;

/** Returns the value as it was written: a schema's own output has its keys in another order. */
function checked<T>(schema: z.ZodType<T>, text: string): T {
  const value: unknown = JSON.parse(text);
  const [issue] = schema.safeParse(value).error?.issues ?? [];
  if (issue) throw new Error(`${issue.path.join(".")}: ${issue.message}`);
  return value as T;
}

export const manifestAt = (tree: Tree, path: string): Locked =>
  parsedAt(tree, path, (text) => checked(entrySchema, text));

function* fromLegacy(dependencies: Legacy["dependencies"], parent: string): Iterable<[string, Locked]> {
  for (const [key, { requires, bundled, dependencies: nested, version = "", ...rest }] of Object.entries(
    dependencies ?? {},
  )) {
    const place = `${parent}node_modules/${key}`;
    const alias = aliasIn(version);
    const entry = { ...rest, name: alias?.name, version: alias?.range ?? version, dependencies: requires };
    const linked = version.startsWith("file:") && !/\.(tgz|gz|tar)$/.test(version);
    yield [place, linked ? { link: true, resolved: version.slice(5) } : { ...entry, inBundle: bundled === true }];
    yield* fromLegacy(nested, `${place}/`);
  }
}

export function lockfileAt(tree: Tree, path: string): { lockfile: Lockfile; places: Places } {
  return parsedAt(tree, path, (text) => {
    const lockfile = checked(lockfileSchema, text);
    const places = new Map(
      lockfile.packages ? Object.entries(lockfile.packages) : fromLegacy(lockfile.dependencies, ""),
    );
    return { lockfile, places };
  });
}

export function aliasIn(spec: string): { name: string; range: string } | undefined {
  const [, name, range = "*"] = /^npm:(@?[^@]+)(?:@(.*))?$/.exec(spec) ?? [];
  return name ? { name, range } : undefined;
}

/** The name under which a place is required, which an alias makes another than the package's own. */
export function keyOf(place: string): string | undefined {
  const at = `/${place}`.lastIndexOf("/node_modules/");
  return at < 0 ? undefined : place.slice(at + "node_modules/".length);
}

export const nameOf = (place: string, entry: Locked): string => entry.name ?? keyOf(place) ?? place;
export const isInstallable = (place: string): boolean => staysInside(place) && NPM_NAME.test(keyOf(place) ?? "");

/** The innermost installed package that a path belongs to. */
export function ownerOf(path: string): string | undefined {
  return [...parentsOf(path), path].findLast((folder) => NPM_NAME.test(keyOf(folder) ?? ""));
}

/** Whether its files come inside another package's archive. The project's own bundled dependencies do not. */
export function isBundled(places: Places, place: string): boolean {
  const holds = (parent: string): boolean => keyOf(parent) !== undefined && places.get(parent)?.inBundle !== true;
  return places.get(place)?.inBundle === true && parentsOf(place).some((parent) => places.has(parent) && holds(parent));
}

/** Where Node would find `key` from a place. */
export function resolve(places: Places, from: string, key: string): string | undefined {
  const folders = ["", ...parentsOf(from), from].reverse();
  return folders.map((folder) => posix.join(folder, "node_modules", key)).find((place) => places.has(place));
}

export interface Edge {
  from: string;
  section: Section;
  key: string;
  spec: string;
  to: string | undefined;
}

export function edgesFrom(places: Places, from: string): Edge[] {
  return SECTIONS.flatMap((section) =>
    Object.entries(places.get(from)?.[section] ?? {}).map(([key, spec]) => {
      return { from, section, key, spec, to: resolve(places, from, key) };
    }),
  );
}

export function commandsOf(name: string, { bin = {} }: Locked): [command: string, script: string][] {
  const commands = Object.entries(typeof bin === "string" ? { [posix.basename(name)]: bin } : bin);
  return commands.map(([command, script]) => [posix.basename(command), posix.join("/", script).slice(1)]);
}
