import { some } from "../../base/text.js";
import { parentsOf, type Tree } from "../../base/tree.js";
import type { Component } from "../component.js";
import { attachBackports, backportsIn, fixesOf, RECORD } from "./backports.js";
import { bannered } from "./banners.js";
import { cLibraries } from "./c-libraries.js";
import { type Dependency, folderOf, isBorrowed, isSample } from "./format.js";
import { keyOf, settle } from "./settle.js";
import { type ReadManifest, survey } from "./survey.js";
import { unlabelled } from "./unlabelled.js";

export interface Inventory {
  components: Component[];
  /** Each names a file, and says what in it could not be read. */
  problems: string[];
  /** Files that may bring in more than `components` shows: a package's absence proves nothing in these ecosystems. */
  unresolved: { ecosystem: string; file: string }[];
}

const releaseOf = ({ ecosystem, name, version }: Component): string => `${keyOf(ecosystem, name)}\0${version}`;

/** Which components a source tree holds or depends on. A bad file is a problem, never an error. */
export function inventory(whole: Tree): Inventory {
  const backports = backportsIn(whole);
  const isOutside = (path: string): boolean => !backports.some(({ folder }) => path.startsWith(`${folder}/`));
  const tree = backports.length > 0 ? new Map([...whole].filter(([path]) => isOutside(path))) : whole;
  const sources = survey(tree);
  const unused = attachBackports(whole, sources, backports).map((backport): Component => {
    const { ecosystem, name, version, folder } = backport;
    return {
      ecosystem,
      name,
      version,
      kind: "vendored",
      file: `${folder}/${RECORD}`,
      folder,
      backports: fixesOf(backport),
    };
  });
  const settled = settle(sources);
  const dependencies = settled.flatMap(({ source: { ecosystem, file }, dependencies }) =>
    dependencies.map((dependency) => componentOf(dependency, ecosystem, file)),
  );
  const recorded = sources.flatMap(copiesIn);
  const described = merged([...sources.flatMap(describedBy), ...cLibraries(tree)], recorded);
  const copies = withoutOwnBuildOutputs([...recorded, ...bannered(tree)], described);
  const guessed = unlabelled(tree, [...described, ...copies]);
  const locked = new Set(dependencies.map(releaseOf));
  const isLocked = (copy: Component): boolean =>
    /(^|\/)(node_modules\/|vendor\/modules\.txt$)/.test(copy.file) && locked.has(releaseOf(copy));
  const present = [...described, ...copies, ...guessed, ...unused].filter((component) => !isLocked(component));
  return {
    components: distinct([...present.sort((a, b) => rankOf(a) - rankOf(b)), ...dependencies]),
    problems: sources.flatMap(({ file, skipped = [] }) => (skipped.length > 0 ? `${file}: ${some(skipped, 3)}.` : [])),
    unresolved: [...settled.flatMap(({ source, unresolved }) => (unresolved ? source : [])), ...guessed].map(
      ({ ecosystem, file }) => ({ ecosystem, file }),
    ),
  };
}

function rankOf({ kind, folder }: Component): number {
  if (kind !== "self") return 2;
  return folder ? 1 : 0;
}

function componentOf(
  { name, version, conditional, atLeast, backports }: Dependency,
  ecosystem: string,
  file: string,
): Component {
  const component: Component = { ecosystem, name, version: version || null, kind: "dependency", file };
  if (conditional) component.conditional = true;
  if (atLeast) component.atLeast = atLeast;
  if (backports) component.backports = backports;
  return component;
}

function describedBy({ ecosystem, file, self }: ReadManifest): Component[] {
  if (!self) return [];
  const kind = isBorrowed(file) ? "vendored" : "self";
  // A jar of sources keeps its pom.xml deep in META-INF, and its code at the top.
  const folder = folderOf(file).replace(/(^|\/)META-INF\/maven\/.*/, "");
  return kind === "self" && isSample(file) ? [] : [{ ecosystem, ...self, kind, file, folder }];
}

function copiesIn({ ecosystem, file, copies = [] }: ReadManifest): Component[] {
  return copies.map(({ name, version, folder }) => ({ ecosystem, name, version, kind: "vendored", file, folder }));
}

const placeOf = ({ ecosystem, name }: Component, folder = ""): string => `${keyOf(ecosystem, name)}\0${folder}`;

/** Several files may describe one folder, as setup.py and PKG-INFO do. One that has no version then adds nothing. */
function merged(components: Component[], recorded: Component[]): Component[] {
  const versioned = new Set(
    [...components, ...recorded].filter(({ version }) => version).map((one) => placeOf(one, one.folder)),
  );
  return components.filter((one) => one.version || !versioned.has(placeOf(one, one.folder)));
}

/** A package's own egg-info, or its own bundle in dist/, is not a second copy of it. */
function withoutOwnBuildOutputs(copies: Component[], described: Component[]): Component[] {
  const known = new Set(described.map((one) => `${releaseOf(one)}\0${one.folder}`));
  return copies.filter(
    (copy) => !["", ...parentsOf(copy.file)].some((folder) => known.has(`${releaseOf(copy)}\0${folder}`)),
  );
}

function distinct(components: Component[]): Component[] {
  const seen = new Set<string>();
  return components.filter((one) => {
    // Each JavaScript file that was recognised by its banner is its own copy, to be replaced or patched.
    const place = one.kind === "dependency" || /\.[cm]?js$/.test(one.file) ? one.file : one.folder;
    const key = `${releaseOf(one)}\0${one.kind}\0${place}\0${!!one.backports}`;
    if (seen.has(key)) return false;
    seen.add(key);
    return true;
  });
}
