import { apk, dpkg, rpm } from "./distributions.js";
import { generic } from "./generic.js";
import type { VersionOrder } from "./key.js";
import { maven } from "./maven.js";
import { nuget, packagist, pub, pypi, rubygems, semver } from "./registries.js";

const LONGEST_VERSION = 256;

const ORDERS: [VersionOrder, ecosystems: string[]][] = [
  [semver, ["npm", "Go", "crates.io", "Hex", "Bitnami", "SwiftURL"]],
  [pub, ["Pub"]],
  [nuget, ["NuGet"]],
  [pypi, ["PyPI"]],
  [maven, ["Maven"]],
  [rubygems, ["RubyGems"]],
  [packagist, ["Packagist"]],
  [dpkg, ["Debian", "Ubuntu"]],
  [rpm, ["Red Hat", "AlmaLinux", "Rocky Linux", "SUSE", "openSUSE", "openEuler", "Mageia", "Photon OS", "Azure Linux"]],
  [apk, ["Alpine", "Alpaquita", "Chainguard", "MinimOS", "Wolfi"]],
];
const ORDER_OF = new Map(ORDERS.flatMap(([order, ecosystems]) => ecosystems.map((name) => [name, order] as const)));

/** Debian for Debian:12. */
export const familyOf = (ecosystem: string): string => ecosystem.split(":", 1)[0] ?? "";

/** -1, 0 or 1, by the ecosystem's own rules. Undefined when either is not a version there, or the order is in doubt. */
export function compareVersions(ecosystem: string, a: string, b: string): number | undefined {
  if (Math.max(a.length, b.length) > LONGEST_VERSION) return undefined;
  const order = (ORDER_OF.get(familyOf(ecosystem)) ?? generic)(a.trim(), b.trim());
  return order === undefined ? undefined : Math.sign(order) || 0;
}

export const isVersion = (ecosystem: string, text: string): boolean => compareVersions(ecosystem, text, text) === 0;

/** A distribution numbers its packages in its own way, and patches them without changing the upstream version. */
export function isDistribution(ecosystem: string): boolean {
  return [dpkg, rpm, apk].some((order) => order === ORDER_OF.get(familyOf(ecosystem)));
}
