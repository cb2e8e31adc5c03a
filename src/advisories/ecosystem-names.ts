import { baseEcosystem } from "./record.js";

/** OSV's ecosystems, each with the names that package URLs, scanners and people have for it. */
const SPELLINGS = {
  npm: "npmjs yarn pnpm bun node-pkg node nodejs javascript",
  PyPI: "pip pipenv poetry uv python python-pkg",
  Go: "golang gomod gomodules golangdep gobinary go-module",
  Maven: "jar pom gradle sbt java java-archive jenkins-plugin",
  "crates.io": "crates cargo rust rustbinary rust-crate",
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
  "Red Hat": "rhel",
  AlmaLinux: "alma",
  "Rocky Linux": "rocky",
  openSUSE: "",
  SUSE: "sles",
};
/** Those that only OSV records name. */
const FEED_ONLY_ECOSYSTEMS = [
  "Alpaquita",
  "Android",
  "Azure Linux",
  "BellSoft Hardened Containers",
  "Bioconductor",
  "Bitnami",
  "CleanStart",
  "Docker Hardened Images",
  "Echo",
  "FreeBSD",
  "GHC",
  "GSD",
  "Julia",
  "Kubernetes",
  "Linux",
  "Mageia",
  "MinimOS",
  "opam",
  "openEuler",
  "OSS-Fuzz",
  "Photon OS",
  "Root",
  "TuxCare",
  "UVI",
  "VSCode",
];

const normalised = (name: string): string =>
  name
    .slice(0, 40)
    .toLowerCase()
    .replace(/[^a-z\d]/g, "");

const ECOSYSTEMS = new Map(
  Object.entries(SPELLINGS).flatMap(([name, others]) =>
    [name, ...others.split(" ").filter(Boolean)].map((spelling) => [normalised(spelling), name]),
  ),
);

export const ecosystemOf = (spelling: string | null | undefined): string | null =>
  ECOSYSTEMS.get(normalised(spelling ?? "")) ?? null;

/** OSV's own spelling, for a record that writes "pypi" or "debian:12". */
export function spelledEcosystem(ecosystem: string): string {
  const base = baseEcosystem(ecosystem);
  return (ecosystemOf(base) ?? base) + ecosystem.slice(base.length);
}

export function isKnownEcosystem(ecosystem: string): boolean {
  const base = baseEcosystem(ecosystem);
  return Object.hasOwn(SPELLINGS, base) || FEED_ONLY_ECOSYSTEMS.includes(base);
}
