import { type Affected, packageKey } from "./advisory.js";
import { baseEcosystem } from "./record.js";

/** The registries whose names have a form, which tells a package's name from a product's. */
const NAME_FORMS = new Map([
  ["npm", /^\S+$/],
  ["PyPI", /^[\w.-]+$/],
  ["Go", /^(stdlib$|[^\s/]+\.\S+$)/],
  ["Maven", /^[^\s:]+:[^\s:]+$/],
  ["crates.io", /^[\w-]+$/],
  ["RubyGems", /^\S+$/],
  ["NuGet", /^\S+$/],
  ["Packagist", /^\S+\/\S+$/],
]);

/** The top folders of the packages that come with a release of Go, and the names that advisories have for them all. */
const GO_STDLIB_NAMES = (
  "archive bufio builtin bytes cmd cmp compress container context crypto database debug embed encoding errors expvar " +
  "flag fmt go hash html image index internal io iter log maps math mime net os path plugin reflect regexp runtime " +
  "slices sort strconv strings structs sync syscall testing text time unicode unique unsafe weak std toolchain"
).split(" ");

function registryName(ecosystem: string, name: string): string {
  if (ecosystem === "Maven") return name.replace(/^([^:/]+)\//, "$1:").replace(/^([^:]+:[^:]+):.*/, "$1");
  if (ecosystem === "npm") return name.replace(/^(?=[\w-]+\/[\w.-]+$)/, "@");
  if (ecosystem !== "Go") return name;
  const path = name.replace(/^https?:\/\//, "").replace(/^(github\.com\/.*)\.git$/, "$1");
  return GO_STDLIB_NAMES.includes(path.split("/", 1)[0] ?? "") ? "stdlib" : path;
}

/**
 * An entry under the name that lockfiles use. A name that no package can have is treated as a product's, so that its
 * absence from a lockfile does not count as "not affected".
 */
export function withRegistryName(entry: Affected): Affected {
  const name = registryName(entry.ecosystem, entry.name);
  const isPossible = NAME_FORMS.get(entry.ecosystem)?.test(name) ?? true;
  return isPossible ? { ...entry, name } : { ...entry, ecosystem: "" };
}

/** Equal for names that a registry tells apart, but that an advisory's author may not have. */
export function looseKey(ecosystem: string, name: string): string {
  const key = packageKey(ecosystem, name).toLowerCase();
  if (ecosystem === "crates.io") return key.replaceAll("_", "-");
  return ecosystem === "Go" ? key.replace(/\/v\d+$/, "") : key;
}

/** The keys under which a scan finds an entry. A Go package may lie in a module at any of the paths above it. */
export function lookupKeysOf({ ecosystem, name }: Affected): string[] {
  const base = baseEcosystem(ecosystem);
  const parts = base === "Go" ? name.split("/", 20) : [];
  const above = parts.slice(2).map((_, at) => parts.slice(0, at + 2).join("/"));
  return [...new Set([packageKey(base, name), looseKey(base, name), ...above])];
}
