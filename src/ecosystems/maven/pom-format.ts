import { z } from "zod";
import { fileAt, type Tree } from "../../base/tree.js";
import { parseXml, repeated } from "../../base/xml.js";
import {
  beside,
  type Dependency,
  entries,
  type ManifestFormat,
  maybeText,
  type NameAndVersion,
  quoted,
  type Reading,
  shaped,
  textAt,
} from "../inventory/format.js";

const LIMITS = { parents: 20, expansions: 20, length: 1000 };

const coordinates = z.object({
  groupId: maybeText,
  artifactId: maybeText,
  version: maybeText,
  classifier: maybeText,
  type: maybeText,
});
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
const profileSchema = section.extend({
  activation: z.object({ activeByDefault: maybeText }).optional().catch(undefined),
});
const pomSchema = z.object({
  project: section.extend({
    ...coordinates.shape,
    parent: coordinates.extend({ relativePath: maybeText }).optional(),
    profiles: repeated(z.object({ profile: repeated(profileSchema) })).transform((lists) =>
      lists.flatMap((list) => list.profile),
    ),
  }),
});

type Pom = z.infer<typeof pomSchema>["project"];
type PomProfile = z.infer<typeof profileSchema>;
type Coordinates = z.infer<typeof coordinates>;

/** Every module of a project asks for the same parents. */
const parsed = new WeakMap<object, Pom>();

function pomAt(tree: Tree, path: string): Pom | undefined {
  const entry = fileAt(tree, path);
  if (entry && !parsed.has(entry)) parsed.set(entry, shaped(pomSchema, parseXml(textAt(tree, path) ?? "")).project);
  return entry && parsed.get(entry);
}

/** The file's own model, then those of its parents that lie in the tree. */
function pomChainOf(tree: Tree, path: string, depth = 0): Pom[] {
  const pom = pomAt(tree, path);
  if (!pom?.parent || depth === LIMITS.parents) return pom ? [pom] : [];
  const relative = pom.parent.relativePath ?? "..";
  const parentPath = beside(path, relative.endsWith(".xml") ? relative : `${relative || "."}/pom.xml`);
  try {
    const parent = parentPath === path ? undefined : pomAt(tree, parentPath);
    const isDeclaredParent =
      parent &&
      parent.artifactId === pom.parent.artifactId &&
      (parent.version ?? pom.parent.version) === pom.parent.version;
    return isDeclaredParent ? [pom, ...pomChainOf(tree, parentPath, depth + 1)] : [pom];
  } catch {
    // A broken parent is reported under its own name.
    return [pom];
  }
}

function expander(pomChain: Pom[], own: Coordinates): (text?: string) => string {
  const properties = new Map(pomChain.toReversed().flatMap((pom) => pom.properties));
  for (const key of ["groupId", "artifactId", "version"] as const) {
    for (const prefix of ["project.", "pom."]) properties.set(prefix + key, own[key]);
    for (const prefix of ["project.parent.", "parent."]) properties.set(prefix + key, pomChain[0]?.parent?.[key]);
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

function resolver(pomChain: Pom[]): (entry: Coordinates) => NameAndVersion {
  const expand = expander(pomChain, coordinatesOf(pomChain[0]));
  const nameOf = ({ groupId, artifactId }: Coordinates): string => `${expand(groupId)}:${expand(artifactId)}`;
  const managed = new Map(
    pomChain.toReversed().flatMap((pom) => pom.dependencyManagement.map((entry) => [nameOf(entry), entry.version])),
  );
  return (entry) => {
    const name = nameOf(entry);
    const version = expand(entry.version ?? managed.get(name)).replace(/^\[([^,]*)\]$/, "$1");
    return { name, version: /^[\w.+~-]+$/.test(version) && !/^(LATEST|RELEASE)$/.test(version) ? version : null };
  };
}

const asConditional = (entry: NameAndVersion): Dependency => ({ ...entry, conditional: true });

/** A module that sets a parent's property anew changes versions that the parent declares. */
function overridden(pomChain: Pom[], kind: "dependencies" | "dependencyManagement"): NameAndVersion[] {
  if (!pomChain[0]?.properties.length) return [];
  const here = resolver(pomChain);
  const above = resolver(pomChain.slice(1));
  const inherited = pomChain.slice(1).flatMap((pom) => pom[kind]);
  return inherited.filter((entry) => here(entry).version !== above(entry).version).map(here);
}

const isDefault = ({ activation }: PomProfile): boolean => activation?.activeByDefault === "true";

/** The model with `chosen` active, if that is one of its profiles. As in Maven, that turns its default profiles off. */
function activated(pom: Pom, chosen?: PomProfile): Pom {
  const active = chosen && pom.profiles.includes(chosen) ? [chosen] : pom.profiles.filter(isDefault);
  const sections = [pom, ...active];
  // A later declaration of an artifact takes the place of an earlier one, but one section may name it twice.
  const merged = (kind: "dependencies" | "dependencyManagement"): Coordinates[] =>
    sections.flatMap((own, index) => {
      const later = sections.slice(index + 1).flatMap((each) => each[kind]);
      return own[kind].filter((entry) => !later.some((other) => other.version && isSameArtifact(entry, other)));
    });
  return {
    ...pom,
    properties: sections.flatMap(({ properties }) => properties),
    dependencies: merged("dependencies"),
    dependencyManagement: merged("dependencyManagement"),
  };
}

function isSameArtifact(a: Coordinates, b: Coordinates): boolean {
  return a.groupId === b.groupId && a.artifactId === b.artifactId && a.classifier === b.classifier && a.type === b.type;
}

/** What the first of these models names, once their profiles have been chosen. */
function dependenciesOf(pomChain: Pom[]): Dependency[] {
  const resolve = resolver(pomChain);
  const direct = (pomChain[0]?.dependencies ?? []).map(resolve);
  const names = new Set(direct.map(({ name }) => name));
  // A managed version binds whatever brings that artifact in, if anything does.
  const managed = [
    ...(pomChain[0]?.dependencyManagement ?? []).map(resolve),
    ...overridden(pomChain, "dependencyManagement"),
  ];
  const others = [...overridden(pomChain, "dependencies"), ...managed.map(asConditional)];
  return [...direct, ...others.filter(({ name }) => !names.has(name))];
}

/** What the module names with a profile that is not active by default, which may be its own or a parent's. */
function withProfile(pomChain: Pom[], profile: PomProfile): NameAndVersion[] {
  const models = pomChain.map((pom) => activated(pom, profile));
  const resolve = resolver(models);
  // Profiles can be active together, so one's properties may set the versions in another.
  const elsewhere = (pomChain[0]?.profiles ?? []).flatMap(({ dependencies }) => dependencies).map(resolve);
  const usual = resolver(pomChain.map((pom) => activated(pom)));
  const unchanged = new Set(
    (pomChain[0]?.profiles ?? []).flatMap(({ dependencies }) => dependencies.map(usual).map(keyOf)),
  );
  const changed = elsewhere.filter((entry) => entry.version !== null && !unchanged.has(keyOf(entry)));
  return [...dependenciesOf(models), ...changed];
}

const keyOf = ({ name, version }: NameAndVersion): string => `${name} ${version}`;

function inactiveProfiles(pomChain: Pom[]): PomProfile[] {
  return pomChain.flatMap(({ profiles }, depth) => {
    const inactive = profiles.filter((profile) => !isDefault(profile));
    if (depth === 0 || inactive.length < profiles.length) return inactive;
    // A parent's own dependencies are reported under the parent.
    return inactive.filter(
      ({ properties, dependencyManagement }) => properties.length + dependencyManagement.length > 0,
    );
  });
}

function readPom(_text: string, path: string, tree: Tree): Reading {
  const pomChain = pomChainOf(tree, path);
  const models = pomChain.map((pom) => activated(pom));
  const optional = inactiveProfiles(pomChain).flatMap((profile) => withProfile(pomChain, profile));
  const distinct = new Map<string, Dependency>();
  for (const entry of [...dependenciesOf(models), ...optional.map(asConditional)]) {
    if (!distinct.has(keyOf(entry))) distinct.set(keyOf(entry), entry);
  }
  const all = [...distinct.values()];
  const hasValidName = ({ name }: NameAndVersion): boolean => /^[\w.-]+:[\w.-]+$/.test(name);
  return {
    self: [resolver(models)(coordinatesOf(pomChain[0]))].find(hasValidName),
    dependencies: all.filter(hasValidName),
    skipped: all
      .filter((entry) => !hasValidName(entry))
      .map(({ name }) => `the name ${quoted(name)} cannot be worked out`),
    more: all.length > 0 || pomChain[0]?.parent ? "unknown" : undefined,
  };
}

export const POM: ManifestFormat = { ecosystem: "Maven", role: "manifest", path: /(^|\/)pom\.xml$/, read: readPom };
