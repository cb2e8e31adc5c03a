import { gzipSync } from "node:zlib";
import { zipSync } from "fflate";
import { packageKey } from "../../dist/advisories/advisory.js";
import { packTree } from "../../dist/base/archive.js";
import { under } from "../../dist/base/tree.js";
import { identifyPackage } from "../../dist/ecosystems/packages/identify.js";
import { upgrade } from "../../dist/ecosystems/packages/upgrade.js";
import { withChanges } from "../../dist/patch/changes.js";
import { treeWith } from "./files.js";

// Each builder resolves to `{ filename, archive }`, with the same bytes every time.

function zip(filename, files, prefix = "") {
  const entries = Object.entries(files).map(([path, content]) => [prefix + path, Buffer.from(content)]);
  return { filename, archive: Buffer.from(zipSync(Object.fromEntries(entries), { mtime: "2000-01-02" })) };
}

export async function tarball(filename, top, files) {
  return { filename, archive: gzipSync(await packTree(under(top, treeWith(files)))) };
}

export function npmPackage(name, version, files = {}, manifest = {}) {
  const filename = `${name.replace("@", "").replace("/", "-")}-${version}.tgz`;
  return tarball(filename, "package", { "package.json": JSON.stringify({ name, version, ...manifest }), ...files });
}

const metadata = (name, version, requires = []) =>
  `Metadata-Version: 2.1\nName: ${name}\nVersion: ${version}\n${requires.map((it) => `Requires-Dist: ${it}\n`).join("")}`;

export async function wheel(name, version, files = {}, { requires, tag = "py3-none-any" } = {}) {
  const stem = `${name.replaceAll("-", "_")}-${version}`;
  const all = {
    ...files,
    [`${stem}.dist-info/METADATA`]: metadata(name, version, requires),
    [`${stem}.dist-info/WHEEL`]: `Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: ${tag}\n`,
  };
  const record = `${stem}.dist-info/RECORD`;
  return zip(`${stem}-${tag}.whl`, {
    ...all,
    [record]: [...Object.keys(all), record].map((it) => `${it},,\n`).join(""),
  });
}

export function sdist(name, version, files = {}) {
  return tarball(`${name}-${version}.tar.gz`, `${name}-${version}`, { "PKG-INFO": metadata(name, version), ...files });
}

export async function goModule(path, version, files = {}) {
  return zip(`${version}.zip`, { "go.mod": `module ${path}\n\ngo 1.17\n`, ...files }, `${path}@${version}/`);
}

/** `name` is group:artifact. `pom` is more XML for inside the embedded pom's <project>. */
export async function jar(name, version, files = {}, pom = "") {
  const [group, artifact] = name.split(":");
  const folder = `META-INF/maven/${group}/${artifact}`;
  const own = `<groupId>${group}</groupId><artifactId>${artifact}</artifactId><version>${version}</version>`;
  return zip(`${artifact}-${version}.jar`, {
    [`${folder}/pom.properties`]: `groupId=${group}\nartifactId=${artifact}\nversion=${version}\n`,
    [`${folder}/pom.xml`]: `<project><modelVersion>4.0.0</modelVersion>${own}${pom}</project>`,
    ...files,
  });
}

/** A depot in memory. `releases` are in the order given. */
export async function depotWith(...built) {
  const archives = new Map();
  for (const { archive, filename } of await Promise.all(built))
    archives.set(await identifyPackage(archive, filename), archive);
  const releases = [...archives.keys()];
  return {
    releases,
    releasesOf: (ecosystem, name) =>
      releases.filter(
        (it) => it.ecosystem === ecosystem && packageKey(ecosystem, it.name) === packageKey(ecosystem, name),
      ),
    read: async (release) => archives.get(releases.find(({ sha256 }) => sha256 === release.sha256)),
  };
}

export async function pom(name, version, xml = "") {
  const [group, artifact] = name.split(":");
  const own = `<groupId>${group}</groupId><artifactId>${artifact}</artifactId><version>${version}</version>`;
  return { filename: `${artifact}-${version}.pom`, archive: Buffer.from(`<project>${own}${xml}</project>`) };
}

export const textOf = (tree, path) => tree.get(path)?.bytes.toString();
export const placesOf = ({ placed }) =>
  placed.map(({ name, version, folder }) => `${name} ${version} ${folder}`).sort();

/** Upgrades the dependency that `file` names. Unless it is refused, the result also has the changed `tree`. */
export async function upgraded(source, depot, file, name, from, to) {
  const release = depot.releases.find((it) => it.name === name && it.version === to);
  const component = { ecosystem: release.ecosystem, name, version: from, kind: "dependency", file };
  const result = await upgrade(source, component, release, depot);
  return result.changes ? { ...result, tree: withChanges(source, result.changes) } : result;
}
