import { packageKey } from "../advisories/advisory.js";
import { parentsOf, type Tree } from "../base/tree.js";
import type { Project } from "./ecosystem.js";
import {
  type Dependency,
  isBorrowed,
  isInstalled,
  isSample,
  type ManifestFormat,
  type Reading,
  textAt,
} from "./inventory/format.js";
import type { Requirement } from "./order.js";

// What the managers share: finding their files, and reading them with the scan's own readers.

/** The source's own files of a kind, the shallowest first. A vendored copy's manifest describes no project. */
export function ownFiles(tree: Tree, pattern: RegExp): string[] {
  const isOwn = (path: string): boolean =>
    !isInstalled(path) && !isBorrowed(path.replace(/(^|\/)(libs?|ext|contrib)\//g, "/"));
  const paths = [...tree].flatMap(([path, { kind }]) =>
    kind === "file" && pattern.test(path) && isOwn(path) ? path : [],
  );
  return paths.sort((a, b) => parentsOf(a).length - parentsOf(b).length);
}

/**
 * The manifests whose names show the team's namespaces: a project's own, and those of the source's other projects. A
 * sample elsewhere in the source may bear any name.
 */
export function teamManifests({ files, manifests }: Project, pattern: RegExp): string[] {
  const others = ownFiles(files.tree, pattern).filter((path) => !isSample(path));
  return distinct([...manifests.filter((path) => pattern.test(path)), ...others]);
}

/** Empty for a file that cannot be read: the scan reports that, and so will the tool. */
export function readingOf(formats: ManifestFormat[], tree: Tree, path: string): Reading {
  try {
    const format = formats.find((each) => each.path.test(path));
    return format?.read(textAt(tree, path) ?? "", path, tree) ?? {};
  } catch {
    return {};
  }
}

export function dependenciesIn(
  formats: ManifestFormat[],
  { files, manifests }: Project,
  pattern: RegExp,
): Dependency[] {
  const paths = manifests.filter((path) => pattern.test(path));
  return paths.flatMap((path) => readingOf(formats, files.tree, path).dependencies ?? []);
}

export function distinct<T>(items: T[], keyOf: (item: T) => string = (item) => JSON.stringify(item)): T[] {
  return [...new Map(items.map((item) => [keyOf(item), item])).values()];
}

export const asLocked = (dependencies: Dependency[]): Requirement[] =>
  distinct(dependencies.flatMap(({ name, version }) => (version ? { role: "locked" as const, name, version } : [])));

export const hostOf = (address: string | undefined): string | undefined =>
  URL.parse(address?.replace(/^\w+\+(?=\w+:)/, "") ?? "")?.hostname || undefined;

/**
 * Whether a lockfile says that a package came from a public registry (true) or from elsewhere (false). Undefined
 * where it does not say.
 */
export function isPublicByOrigin(ecosystem: string, dependencies: Dependency[], hosts: string[]) {
  const origins = new Map<string, boolean>();
  for (const { name, origin } of dependencies) {
    const key = packageKey(ecosystem, name);
    if (origin) origins.set(key, (origins.get(key) ?? true) && hosts.includes(hostOf(origin) ?? ""));
  }
  return (name: string): boolean | undefined => origins.get(packageKey(ecosystem, name));
}
