import { packageKey } from "../../advisories/advisory.js";
import { parentsOf } from "../../base/tree.js";
import { compareVersions } from "../versions/compare.js";
import { type Dependency, folderOf } from "./format.js";
import type { ReadManifest } from "./survey.js";

interface Locks {
  versions: Map<string, Set<string | null>>;
  /** Whether a true lockfile is among them, and not only a list of pins. */
  whole: boolean;
}

export interface Settled {
  source: ReadManifest;
  /** Those that no other file reports better. */
  dependencies: Dependency[];
  /** Whether the file may bring in packages, or versions, that nothing in the tree names. */
  unresolved: boolean;
}

export const keyOf = (ecosystem: string, name: string): string => `${ecosystem}\0${packageKey(ecosystem, name)}`;

function locksByFolder(sources: ReadManifest[]): Map<string, Locks> {
  const folders = new Map<string, Locks>();
  for (const { ecosystem, role, file, dependencies = [], unreadable } of sources) {
    if (unreadable || (role !== "lockfile" && role !== "pins")) continue;
    const place = `${ecosystem}\0${folderOf(file)}`;
    const locks = folders.get(place) ?? { versions: new Map(), whole: false };
    folders.set(place, locks);
    locks.whole ||= role === "lockfile";
    for (const { name, version } of dependencies) {
      const key = keyOf(ecosystem, name);
      if (version || role === "lockfile") locks.versions.set(key, (locks.versions.get(key) ?? new Set()).add(version));
    }
  }
  return folders;
}

/** Only these have workspaces, whose members share a lockfile in a folder above. */
const SHARES_LOCKS = ["npm", "crates.io", "PyPI"];

/** Compares each manifest with the nearest lockfile. */
export function settle(sources: ReadManifest[]): Settled[] {
  const folders = locksByFolder(sources);
  const members = new Set(
    sources.flatMap(({ ecosystem, role, self }) => (self && role === "manifest" ? keyOf(ecosystem, self.name) : [])),
  );
  return sources.map((source) => {
    const { ecosystem, role, file, dependencies = [], more, skipped = [] } = source;
    // npm installs a repository or an archive under any name, so the package behind it is not known.
    const hasUnknownPackage =
      ecosystem === "npm" && role === "lockfile" && dependencies.some(({ version }) => !version);
    const partial = skipped.length > 0 || more === "unknown" || hasUnknownPackage;
    if (role === "lockfile" || role === "record") return { source, dependencies, unresolved: partial };
    const own = folders.get(`${ecosystem}\0${folderOf(file)}`);
    const above = SHARES_LOCKS.includes(ecosystem)
      ? ["", ...parentsOf(file)].map((folder) => folders.get(`${ecosystem}\0${folder}`))
      : [];
    const locks = own ?? above.findLast((candidate) => candidate?.whole);
    const isSettled = ({ name, version, accepts, optional }: Dependency): boolean => {
      const locked = locks?.versions.get(keyOf(ecosystem, name));
      if (locks?.whole && members.has(keyOf(ecosystem, name))) return true;
      if (!locked) return !!locks?.whole && !!optional && locks === own;
      return [...locked].some(
        (other) =>
          other === null || (version ? compareVersions(ecosystem, version, other) === 0 : (accepts?.(other) ?? true)),
      );
    };
    const remaining = dependencies.filter((entry) => (role === "pins" && entry.version) || !isSettled(entry));
    const hasOpenVersion = remaining.some(({ version }) => role === "manifest" || version === null);
    return {
      source,
      dependencies: remaining,
      unresolved: partial || hasOpenVersion || (more === "unlocked" && !own?.whole),
    };
  });
}
