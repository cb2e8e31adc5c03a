import { createHash } from "node:crypto";
import semver from "semver";
import { unpackTree, withoutTopFolder } from "../base/archive.js";
import { Fault, messageOf } from "../base/errors.js";
import { sha256 } from "../base/hash.js";
import { printable } from "../base/text.js";
import { file, type Tree, within } from "../base/tree.js";
import type { Package } from "./component.js";
import { textAt } from "./inventory/format.js";
import { identityOf as identityOfPom, parsePom } from "./maven/pom-outline.js";
import { NPM_NAME } from "./npm/registry.js";
import { headersOf } from "./pypi/metadata.js";

type PackageIdentity = Pick<Package, "ecosystem" | "name" | "version">;
type IdentityReader = (whole: Tree, filename: string) => PackageIdentity | undefined;

const ACCEPTED =
  "Supply an npm tarball, a wheel, an sdist, a Go module zip, a jar with its pom.properties, a .pom, or a source archive named NAME-VERSION or NAME_VERSION.orig.";
const NAMES = new Map([
  ["npm", NPM_NAME],
  ["Go", /^[\w.~+/-]+$/],
  ["Maven", /^[\w-]+(\.[\w-]+)*:\w[\w.-]*$/],
]);
const isSafePath = (name: string): boolean => name.split("/").every((part) => !/^(\.{0,2}|\.git)$/i.test(part));
const pathsLike = (tree: Tree, pattern: RegExp): string[] => [...tree.keys()].filter((path) => pattern.test(path));

/** Every file of a module zip is under MODULE@VERSION/. */
const goModule: IdentityReader = (whole) => {
  const files = [...whole.keys()].filter((path) => whole.get(path)?.kind === "file");
  const [prefix, name, version] = /^([^@]+)@(v\d[^/]*)\//.exec(files[0] ?? "") ?? [];
  if (!prefix || !name || !version || !files.every((path) => path.startsWith(prefix))) return undefined;
  return { ecosystem: "Go", name, version };
};

function python(metadata: string | undefined): PackageIdentity | undefined {
  const headers = headersOf(metadata ?? "");
  const name = headers("Name")[0];
  const version = headers("Version")[0];
  return name && version ? { ecosystem: "PyPI", name, version } : undefined;
}

const wheel: IdentityReader = (whole) =>
  python(textAt(whole, pathsLike(whole, /^[^/]+\.dist-info\/METADATA$/)[0] ?? ""));
const sdist: IdentityReader = (whole) => python(textAt(withoutTopFolder(whole), "PKG-INFO"));

const jar: IdentityReader = (whole, filename) => {
  const found = pathsLike(whole, /^META-INF\/maven\/[^/]+\/[^/]+\/pom\.properties$/).map((path) => {
    const lines = (textAt(whole, path) ?? "").split("\n").map((line) => line.split("=").map((part) => part.trim()));
    const value = (key: string): string => lines.find(([name]) => name === key)?.[1] ?? "";
    return { group: value("groupId"), artifact: value("artifactId"), version: value("version") };
  });
  if (/-(sources|javadoc|tests)\.jar$/.test(filename)) throw new Error("it is not the artifact's main jar");
  // A shaded jar also holds the properties of all that it took in.
  const own = found.length === 1 ? found[0] : found.find((it) => filename.startsWith(`${it.artifact}-${it.version}`));
  if (!own && /\.jar$/i.test(filename)) throw new Error("it has no pom.properties of its own");
  return own && { ecosystem: "Maven", name: `${own.group}:${own.artifact}`, version: own.version };
};

/** A C project may keep a package.json too, so another top folder than npm's counts only in a .tgz. */
const npm: IdentityReader = (whole, filename) => {
  const manifest = textAt(withoutTopFolder(whole), "package.json");
  if (!manifest || !(whole.has("package/package.json") || /\.tgz$/i.test(filename))) return undefined;
  const { name, version } = JSON.parse(manifest) as Record<string, unknown>;
  if (typeof name !== "string" || typeof version !== "string") return undefined;
  return { ecosystem: "npm", name, version: semver.clean(version, { loose: true }) ?? version };
};

const named: IdentityReader = (whole, filename) => {
  const stem = filename.replace(/\.(tar(\.(gz|xz))?|t[gx]z|zip)$/i, "");
  const [, name, version] = /^([^_]+)_(\d.*)\.orig$/.exec(stem) ?? /^(.+?)-v?(\d+(?:[._].*|[a-z]?))$/.exec(stem) ?? [];
  return name && version && whole.size > 0 ? { ecosystem: "", name, version } : undefined;
};

/** A pom comes by itself when it is a parent or a list of versions, which have no jar. */
const isPom = (filename: string): boolean => /\.pom$/i.test(filename);
const contentOf = async (archive: Buffer, filename: string): Promise<Tree> =>
  isPom(filename) ? new Map([["pom.xml", file(archive)]]) : unpackTree(archive);

const pom: IdentityReader = (whole, filename) =>
  isPom(filename) ? { ecosystem: "Maven", ...identityOfPom(parsePom(textAt(whole, "pom.xml") ?? "")) } : undefined;

function identityOf(whole: Tree, filename: string): PackageIdentity {
  for (const reader of [pom, goModule, wheel, jar, sdist, npm, named]) {
    const identity = reader(whole, filename);
    if (!identity) continue;
    const { ecosystem, name, version } = identity;
    const fits = name.length <= 255 && (NAMES.get(ecosystem) ?? /^\w[\w.+-]*$/).test(name) && isSafePath(name);
    if (fits && /^\w[\w.+!~-]{0,127}$/.test(version)) return identity;
    throw new Error(`${JSON.stringify(`${name} ${version}`.slice(0, 200))} is not a valid name and version`);
  }
  throw new Error("neither its content nor its name says which release it is");
}

const integrityOf = (archive: Buffer): string => `sha512-${createHash("sha512").update(archive).digest("base64")}`;

export async function identifyPackage(archive: Buffer, filename: string): Promise<Package> {
  const base = printable(filename.split(/[\\/]/).at(-1) ?? "").slice(-255);
  try {
    const identity = identityOf(await contentOf(archive, base), base);
    return { ...identity, filename: base, sha256: sha256(archive), integrity: integrityOf(archive) };
  } catch (error) {
    throw new Fault("input_malformed", `${base} is not a package: ${printable(messageOf(error))}. ${ACCEPTED}`);
  }
}

/** A release's files, without the archive's own top folder. Wheels and jars have none. */
export async function filesOf(release: Package, archive: Buffer): Promise<Tree> {
  const whole = await contentOf(archive, release.filename);
  if (release.ecosystem === "Go") return within(`${release.name}@${release.version}`, whole);
  return release.ecosystem === "Maven" || wheel(whole, release.filename) ? whole : withoutTopFolder(whole);
}
