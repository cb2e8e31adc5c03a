import { PackageURL } from "packageurl-js";

export interface PackageName {
  ecosystem: string;
  name: string;
}

/** OSV's name, the package URL's type, and the hosts that CVE records give as `collectionURL`. */
const REGISTRIES: [ecosystem: string, type: string, ...hosts: string[]][] = [
  ["npm", "npm", "npmjs.org", "npmjs.com"],
  ["PyPI", "pypi", "pypi.org", "pypi.python.org"],
  ["Maven", "maven", "maven.apache.org", "maven.org", "central.sonatype.com", "mvnrepository.com"],
  ["Go", "golang", "pkg.go.dev", "golang.org"],
  ["crates.io", "cargo", "crates.io"],
  ["RubyGems", "gem", "rubygems.org"],
  ["NuGet", "nuget", "nuget.org"],
  ["Packagist", "composer", "packagist.org"],
  ["Hex", "hex", "hex.pm"],
  ["Pub", "pub", "pub.dev"],
  ["Hackage", "hackage", "hackage.haskell.org"],
  ["CRAN", "cran", "cran.r-project.org"],
  ["ConanCenter", "conan", "conan.io"],
  ["Debian", "deb/debian", "packages.debian.org"],
  ["Ubuntu", "deb/ubuntu", "packages.ubuntu.com"],
  ["Alpine", "apk/alpine", "pkgs.alpinelinux.org"],
  ["Red Hat", "rpm/redhat", "access.redhat.com", "catalog.redhat.com"],
];

export function ecosystemAt(collection: string): string | undefined {
  const host = URL.canParse(collection) ? `.${new URL(collection).hostname}` : "";
  return REGISTRIES.find(([, , ...hosts]) => hosts.some((known) => host.endsWith(`.${known}`)))?.[0];
}

export function packageAt(purl: string): PackageName | undefined {
  if (!purl || purl.length > 2000) return undefined;
  try {
    const { type, namespace, name } = PackageURL.fromString(purl);
    const [ecosystem = "", kind] = REGISTRIES.find(([, known]) => [type, `${type}/${namespace}`].includes(known)) ?? [];
    const scoped = namespace && kind === type;
    return { ecosystem, name: scoped ? `${namespace}${type === "maven" ? ":" : "/"}${name}` : name };
  } catch {
    return undefined;
  }
}
