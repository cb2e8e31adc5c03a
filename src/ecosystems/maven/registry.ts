import { readFile } from "node:fs/promises";
import { z } from "zod";
import { unpackTree } from "../../base/archive.js";
import { hashFile } from "../../base/hash.js";
import { fileAt } from "../../base/tree.js";
import { parseXml, repeated } from "../../base/xml.js";
import type { RegistryAnswer } from "../../net/registry-server.js";
import type { FileName, PackageIndex, RegistryProtocol } from "../package-index.js";
import { plain } from "../protocol.js";

const FILE = /^([\w./-]+)\/([\w.-]+)\/([\w.+-]+)\/(\2-[\w.+-]+?)(\.sha1)?$/;
const METADATA = /^([\w./-]+)\/([\w.-]+)\/maven-metadata\.xml$/;
/** Tools probe for these, and do without. */
const OPTIONAL = /\.(md5|sha256|sha512|asc|module)$|(-sources|-javadoc|\.gradle\.plugin-.*)\.jar$/;

const folderOf = (name: string): string => name.replace(/^[^:]*:/, (group) => group.replace(/[.:]/g, "/"));
const nameOf = (group: string, artifact: string): string => `${group.replaceAll("/", ".")}:${artifact}`;

const metadataSchema = z.object({
  metadata: z.object({ versioning: z.object({ versions: z.object({ version: repeated(z.string()) }) }) }),
});

async function metadata(name: string, index: PackageIndex): Promise<RegistryAnswer | undefined> {
  const versions = (await index.releases(name)).map(({ version }) => version);
  if (versions.length === 0) return undefined;
  const [group, artifact] = name.split(":");
  const listed = versions.map((version) => `<version>${version}</version>`).join("");
  const versioning = `<latest>${versions.at(-1)}</latest><release>${versions.at(-1)}</release><versions>${listed}</versions>`;
  return plain(
    `<metadata><groupId>${group}</groupId><artifactId>${artifact}</artifactId><versioning>${versioning}</versioning></metadata>`,
  );
}

/** A jar that a person supplied came without its pom beside it, and holds one. */
async function embeddedPom({ name, version, filename }: FileName, index: PackageIndex): Promise<Buffer | undefined> {
  const isPom = !index.upstream && filename.endsWith(".pom");
  const jar = isPom ? await index.find({ name, version, filename: filename.replace(/pom$/, "jar") }) : undefined;
  const files = jar && (await unpackTree(await readFile((await index.open(jar)).path)));
  return files && fileAt(files, `META-INF/maven/${name.replace(":", "/")}/pom.xml`)?.bytes;
}

async function serveFile(
  file: FileName,
  isChecksum: boolean,
  index: PackageIndex,
): Promise<RegistryAnswer | undefined> {
  const found = /\.(md5|sha256|sha512|asc)$/.test(file.filename) ? undefined : await index.find(file);
  const opened = found && (await index.open(found));
  if (isChecksum) return opened && plain(await hashFile(opened.path, "sha1"));
  if (opened) return opened;
  const pom = await embeddedPom(file, index);
  if (!pom && !OPTIONAL.test(file.filename)) index.miss(file);
  return pom && plain(pom);
}

export const MAVEN_PROTOCOL: RegistryProtocol = {
  ecosystem: "Maven",
  kind: "maven",
  hosts: [],
  async serve(path, index) {
    if (path.includes("..")) return undefined;
    const [, listedGroup, listedArtifact] = METADATA.exec(path) ?? [];
    if (listedGroup && listedArtifact) return metadata(nameOf(listedGroup, listedArtifact), index);
    const [, group, artifact, version, filename, checksum] = FILE.exec(path) ?? [];
    if (!group || !artifact || !version || !filename) return undefined;
    return serveFile({ name: nameOf(group, artifact), version, filename }, !!checksum, index);
  },
  async list(name, upstream) {
    const page = await upstream.read(`${folderOf(name)}/maven-metadata.xml`);
    const listed = page && metadataSchema.safeParse(parseXml(page.bytes.toString())).data;
    const versions = listed?.metadata.versioning.versions.version.filter((version) => /^[\w.+-]+$/.test(version)) ?? [];
    return versions.map((version) => ({ version, record: undefined }));
  },
  locatesByRecord: false,
  async locate({ name, version, filename }, upstream) {
    const path = `${folderOf(name)}/${version}/${filename}`;
    const hex = /\b[\da-f]{40}\b/i.exec((await upstream.read(`${path}.sha1`))?.bytes.toString() ?? "")?.[0];
    return { path, digest: hex ? { algorithm: "sha1", hex: hex.toLowerCase() } : undefined };
  },
  isFile(stored, filename) {
    const stem = `${stored.name.replace(/.*:/, "")}-${stored.version}`;
    const isRenamed = !stored.filename.startsWith(stem);
    return stored.filename === filename || (isRenamed && filename === stem + stored.filename.slice(-4).toLowerCase());
  },
  isArchive: (filename) => !/\.(pom|module)$/.test(filename),
  // Of a library for several Kotlin platforms, Gradle fetches only the JVM's jar.
  archivesUnder: (name) => `${name}-jvm`,
};
