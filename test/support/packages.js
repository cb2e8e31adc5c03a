import { gzipSync } from "node:zlib";
import { zipSync } from "fflate";
import { packTree } from "../../dist/base/archive.js";
import { under } from "../../dist/base/tree.js";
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

export async function pom(name, version, xml = "") {
  const [group, artifact] = name.split(":");
  const own = `<groupId>${group}</groupId><artifactId>${artifact}</artifactId><version>${version}</version>`;
  return { filename: `${artifact}-${version}.pom`, archive: Buffer.from(`<project>${own}${xml}</project>`) };
}
