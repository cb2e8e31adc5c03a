import { PackageURL } from "packageurl-js";
import type { Subject } from "./report.js";

/** OSV's ecosystems, each with the names that package URLs and scanners have for it. */
const SPELLINGS = {
  npm: "yarn pnpm bun node-pkg node nodejs javascript",
  PyPI: "pip pipenv poetry uv python python-pkg",
  Go: "golang gomod gobinary go-module",
  Maven: "jar pom gradle sbt java java-archive jenkins-plugin",
  "crates.io": "cargo rust rustbinary rust-crate",
  RubyGems: "gem gemspec bundler ruby",
  NuGet: "dotnet dotnet-core packages-props",
  Packagist: "composer composer-vendor php-composer php",
  Hex: "",
  Pub: "dart-pub",
  Hackage: "",
  CRAN: "r-package",
  SwiftURL: "swift",
  ConanCenter: "conan",
  "GitHub Actions": "github-action",
  Debian: "",
  Ubuntu: "",
  Alpine: "",
  Wolfi: "",
  Chainguard: "",
  "Red Hat": "redhat rhel",
  AlmaLinux: "alma",
  "Rocky Linux": "rocky rocky-linux",
  openSUSE: "",
  SUSE: "sles",
};
const ECOSYSTEMS = new Map(
  Object.entries(SPELLINGS).flatMap(([name, others]) =>
    [name.toLowerCase(), ...others.split(" ")].map((spelling) => [spelling, name]),
  ),
);

export const ecosystemOf = (type: string | null | undefined): string | null =>
  (type && ECOSYSTEMS.get(type.slice(0, 40).trim().toLowerCase())) || null;

export function fromPurl(purl: string | null | undefined): Subject | undefined {
  if (!purl?.startsWith("pkg:") || purl.length > 4096) return undefined;
  try {
    // This leaves the case of names alone, which matters to npm and Go.
    const [type = "", namespace, name, version] = PackageURL.parseString(purl);
    if (!name) return undefined;
    if (["deb", "apk", "rpm"].includes(type)) return { ecosystem: ecosystemOf(namespace), package: name, version };
    const joined = namespace ? `${namespace}${type === "maven" ? ":" : "/"}${name}` : name;
    return { ecosystem: ecosystemOf(type), package: joined, version };
  } catch {
    return undefined;
  }
}

/** The package URL names the package best. The stated version is exact, where a URL may leave out an epoch. */
export function subjectOf(purl: string | null | undefined, stated: Subject): Subject {
  const found = fromPurl(purl);
  // Some writers put Go's names in lower case, or leave an npm scope out of the URL.
  const [name, theirs] = [stated.package?.slice(0, 2000), found?.package?.toLowerCase()];
  const isBetter = name?.toLowerCase() === theirs || (name?.startsWith("@") && name.endsWith(`/${theirs}`));
  return {
    package: isBetter ? name : (found?.package ?? name),
    version: stated.version ?? found?.version,
    ecosystem: found?.ecosystem ?? stated.ecosystem,
  };
}
