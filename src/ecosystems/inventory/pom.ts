import { z } from "zod";
import { fileAt, type Tree } from "../../base/tree.js";
import { beside, entries, type Format, maybeText, type Named, quoted, type Reading, shaped, textAt } from "./format.js";
import { parseXml, repeated } from "./xml.js";

const LIMITS = { parents: 20, expansions: 20, length: 1000 };

const coordinates = z.object({ groupId: maybeText, artifactId: maybeText, version: maybeText });
const dependencyList = repeated(z.object({ dependency: repeated(coordinates) })).transform((lists) =>
  lists.flatMap((list) => list.dependency),
);
const section = z.object({
  properties: entries(maybeText).catch([]),
  dependencies: dependencyList,
  dependencyManagement: repeated(z.object({ dependencies: dependencyList })).transform((lists) =>
    lists.flatMap((list) => list.dependencies),
  ),
});
const pomSchema = z.object({
  project: section.extend({
    ...coordinates.shape,
    parent: coordinates.extend({ relativePath: maybeText }).optional(),
    profiles: repeated(z.object({ profile: repeated(section) })),
  }),
});

type Pom = z.infer<typeof pomSchema>["project"];
type Coordinates = z.infer<typeof coordinates>;

/** Every module of a project asks for the same parents. */
const parsed = new WeakMap<object, Pom>();

function pomAt(tree: Tree, path: string): Pom | undefined {
  const entry = fileAt(tree, path);
  if (entry && !parsed.has(entry)) parsed.set(entry, shaped(pomSchema, parseXml(textAt(tree, path) ?? "")).project);
  return entry && parsed.get(entry);
}

/** The file's own model, then those of its parents that lie in the tree. */
function lineOf(tree: Tree, path: string, depth = 0): Pom[] {
  const pom = pomAt(tree, path);
  if (!pom?.parent || depth === LIMITS.parents) return pom ? [pom] : [];
  const relative = pom.parent.relativePath ?? "..";
  const parentPath = beside(path, relative.endsWith(".xml") ? relative : `${relative || "."}/pom.xml`);
  try {
    const parent = parentPath === path ? undefined : pomAt(tree, parentPath);
    const meant =
      parent &&
      parent.artifactId === pom.parent.artifactId &&
      (parent.version ?? pom.parent.version) === pom.parent.version;
    return meant ? [pom, ...lineOf(tree, parentPath, depth + 1)] : [pom];
  } catch {
    // A broken parent is reported under its own name.
    return [pom];
  }
}

function expander(line: Pom[], own: Coordinates): (text?: string) => string {
  const properties = new Map(line.toReversed().flatMap((pom) => pom.properties));
  for (const key of ["groupId", "artifactId", "version"] as const) {
    for (const prefix of ["project.", "pom."]) properties.set(prefix + key, own[key]);
    for (const prefix of ["project.parent.", "parent."]) properties.set(prefix + key, line[0]?.parent?.[key]);
  }
  return (text = "") => {
    let expanded = text;
    for (
      let round = 0;
      round < LIMITS.expansions && expanded.length < LIMITS.length && expanded.includes("$");
      round++
    ) {
      expanded = expanded.replace(/\$\{([^${}]+)\}/, (whole, key: string) => properties.get(key) ?? whole);
    }
    return expanded;
  };
}

const coordinatesOf = (pom: Pom | undefined): Coordinates => ({
  groupId: pom?.groupId ?? pom?.parent?.groupId,
  artifactId: pom?.artifactId,
  version: pom?.version ?? pom?.parent?.version,
});

function resolver(line: Pom[]): (entry: Coordinates) => Named {
  const expand = expander(line, coordinatesOf(line[0]));
  const nameOf = ({ groupId, artifactId }: Coordinates): string => `${expand(groupId)}:${expand(artifactId)}`;
  const managed = new Map(
    line.toReversed().flatMap((pom) => pom.dependencyManagement.map((entry) => [nameOf(entry), entry.version])),
  );
  return (entry) => {
    const name = nameOf(entry);
    const version = expand(entry.version ?? managed.get(name)).replace(/^\[([^,]*)\]$/, "$1");
    return { name, version: /^[\w.+~-]+$/.test(version) && !/^(LATEST|RELEASE)$/.test(version) ? version : null };
  };
}

/** A module that sets a parent's property anew changes versions that the parent declares. */
function overridden(line: Pom[]): Named[] {
  if (!line[0]?.properties.length) return [];
  const [here, above] = [resolver(line), resolver(line.slice(1))];
  const inherited = line.slice(1).flatMap((pom) => [...pom.dependencies, ...pom.dependencyManagement]);
  return inherited.filter((entry) => here(entry).version !== above(entry).version).map(here);
}

function readPom(_text: string, path: string, tree: Tree): Reading {
  const line = lineOf(tree, path);
  const resolve = resolver(line);
  const sections = line.slice(0, 1).flatMap((pom) => [pom, ...pom.profiles.flatMap(({ profile }) => profile)]);
  const direct = sections.flatMap(({ dependencies }) => dependencies).map(resolve);
  const names = new Set(direct.map(({ name }) => name));
  // A managed version also binds whatever brings that artifact in.
  const managed = sections.flatMap(({ dependencyManagement }) => dependencyManagement).map(resolve);
  const all = [...direct, ...[...managed, ...overridden(line)].filter(({ name }) => !names.has(name))];
  const isWhole = ({ name }: Named): boolean => /^[\w.-]+:[\w.-]+$/.test(name);
  return {
    self: [resolve(coordinatesOf(line[0]))].find(isWhole),
    dependencies: all.filter(isWhole),
    skipped: all.filter((entry) => !isWhole(entry)).map(({ name }) => `the name ${quoted(name)} cannot be worked out`),
    more: all.length > 0 || line[0]?.parent ? "unknown" : undefined,
  };
}

export const POM: Format = { ecosystem: "Maven", role: "manifest", path: /(^|\/)pom\.xml$/, read: readPom };
