import { text } from "node:stream/consumers";
import yauzl from "yauzl";
import { z } from "zod";
import { packageKey } from "../../advisories/advisory.js";
import type { RegistryAnswer } from "../../net/registry-server.js";
import type { ReleaseRecord } from "../component.js";
import type { IndexedRelease, PackageIndex, RegistryProtocol } from "../package-index.js";
import { json, plain } from "../protocol.js";
import { compareVersions } from "../versions/compare.js";
import { headersOf } from "./metadata.js";
import { type IndexFile, indexFileSchema, readIndexPage } from "./simple.js";

export const PYPI_HOSTS = ["pypi.org", "pypi.python.org", "files.pythonhosted.org"];

const SIMPLE_JSON = "application/vnd.pypi.simple.v1+json";
const FILE = /([^/]+\.(?:whl|tar\.gz|zip|tar\.bz2))(\.metadata)?$/;
const MAX_METADATA_BYTES = 2 ** 24;

export const isWheel = ({ filename }: { filename: string }): boolean => filename.endsWith(".whl");

function releaseIn(filename: string): { name: string; version: string } | undefined {
  const pattern = isWheel({ filename }) ? /^([^-]+)-([^-]+)-/ : /^(.+)-(\d.*?)\.(?:tar\.gz|zip|tar\.bz2)$/;
  const [, name, version] = pattern.exec(filename) ?? [];
  return name && version ? { name: packageKey("PyPI", name), version } : undefined;
}

/** Those that the index lists, and those that a person supplied. */
export function filesOf({ record, held }: Pick<IndexedRelease, "record" | "held">): IndexFile[] {
  const listed = z.array(indexFileSchema).catch([]).parse(record);
  const supplied = held.filter(({ filename }) => !listed.some((each) => each.filename === filename));
  return [...listed, ...supplied.map(({ filename, sha256 }) => ({ filename, sha256, url: "" }))];
}

export async function releaseOf(
  index: PackageIndex,
  name: string,
  version: string,
): Promise<IndexedRelease | undefined> {
  return (await index.releases(name)).find((each) => compareVersions("PyPI", each.version, version) === 0);
}

async function metadataIn(path: string): Promise<string | undefined> {
  const zip = await yauzl.openPromise(path);
  try {
    for await (const entry of zip.eachEntry()) {
      if (/^[^/]+\.dist-info\/METADATA$/.test(entry.fileName) && entry.uncompressedSize < MAX_METADATA_BYTES)
        return await text(await zip.openReadStreamPromise(entry));
    }
    return undefined;
  } finally {
    zip.close();
  }
}

/** Every wheel of a release states the same requirements, so any one answers for the other platforms' too. */
export async function metadataOf(
  index: PackageIndex,
  name: string,
  release: IndexedRelease,
  preferred?: string,
): Promise<string | undefined> {
  const wheels = filesOf(release).filter(isWheel);
  const likeliest = wheels.find(({ filename }) => /-any\.whl$|manylinux.*x86_64/.test(filename)) ?? wheels[0];
  const held = release.held.filter(isWheel);
  const stored = held.find(({ filename }) => filename === preferred) ?? held[0];
  const filename = stored?.filename ?? preferred ?? likeliest?.filename;
  const wheel = filename && (await index.find({ name, version: release.version, filename }));
  return wheel ? metadataIn((await index.open(wheel)).path) : undefined;
}

/** A lockfile records this, so it is the public address unless the project itself names the mirror. */
function addressOf({ url, filename }: IndexFile, requestUrl: URL): string {
  if (URL.parse(url)?.host === requestUrl.host && !PYPI_HOSTS.includes(requestUrl.host)) return url;
  const path = /(?:[\da-f]{2}\/){2}[\da-f]{60}\/[^/]+$/.exec(url)?.[0] ?? filename;
  return `https://files.pythonhosted.org/packages/${path}`;
}

function offered(index: PackageIndex, release: IndexedRelease): IndexFile[] {
  const isHeld = ({ filename }: IndexFile): boolean => release.held.some((each) => each.filename === filename);
  return filesOf(release).filter((file) => index.upstream || index.isLocking || isHeld(file));
}

async function simplePage(name: string, index: PackageIndex, requestUrl: URL): Promise<RegistryAnswer | undefined> {
  const releases = await index.shown(name);
  const files = releases.flatMap((release) =>
    offered(index, release).map((file) => ({
      filename: file.filename,
      url: addressOf(file, requestUrl),
      hashes: file.sha256 ? { sha256: file.sha256 } : {},
      "requires-python": file.python,
      size: file.size,
      "upload-time": file.time,
      yanked: file.yanked ?? false,
      "core-metadata": isWheel(file) && index.isLocking && (!!index.upstream || release.held.some(isWheel)),
    })),
  );
  const versions = releases.map(({ version }) => version);
  return files.length > 0 ? json({ meta: { "api-version": "1.1" }, name, versions, files }, SIMPLE_JSON) : undefined;
}

/** PyPI's own JSON, from which Poetry, Pipenv and pip-compile take hashes. */
async function warehousePage(name: string, version: string | undefined, index: PackageIndex, requestUrl: URL) {
  const releases = await index.shown(name);
  const release = version ? await releaseOf(index, name, version) : releases.at(-1);
  if (!release) return undefined;
  const urlsOf = (each: IndexedRelease): object[] =>
    filesOf(each).map((file) => ({
      filename: file.filename,
      url: addressOf(file, requestUrl),
      digests: { sha256: file.sha256 },
      packagetype: isWheel(file) ? "bdist_wheel" : "sdist",
      requires_python: file.python ?? null,
      size: file.size,
      upload_time_iso_8601: file.time,
      yanked: file.yanked ?? false,
    }));
  const metadata = version ? await metadataOf(index, name, release) : undefined;
  const headers = headersOf(metadata ?? "");
  const info = {
    name: headers("Name")[0] ?? name,
    version: release.version,
    summary: headers("Summary")[0] ?? "",
    platform: null,
    requires_dist: metadata ? headers("Requires-Dist") : null,
    requires_python: headers("Requires-Python")[0] ?? filesOf(release)[0]?.python ?? null,
    yanked: false,
    yanked_reason: null,
  };
  const all = Object.fromEntries(releases.map((each) => [each.version, urlsOf(each)]));
  return json({ info, urls: urlsOf(release), releases: all });
}

async function serveFile(
  filename: string,
  isMetadata: boolean,
  index: PackageIndex,
): Promise<RegistryAnswer | undefined> {
  const named = releaseIn(filename);
  if (!named) return undefined;
  const release = await releaseOf(index, named.name, named.version);
  if (!isMetadata) return index.serveFile({ name: named.name, version: release?.version ?? named.version, filename });
  const metadata = release && (await metadataOf(index, named.name, release, filename));
  return metadata ? plain(metadata) : undefined;
}

export const PYPI_PROTOCOL: RegistryProtocol = {
  ecosystem: "PyPI",
  kind: "pypi",
  hosts: PYPI_HOSTS,
  async serve(path, index, url) {
    const [, filename, metadata] = FILE.exec(path) ?? [];
    if (filename) return serveFile(filename, !!metadata, index);
    const [, project, version] = /^pypi\/([\w.-]+)\/(?:([^/]+)\/)?json\/?$/.exec(path) ?? [];
    if (project) return warehousePage(project, version, index, url);
    const name = /(?:^|\/)(\w[\w.-]*)\/?$/.exec(path)?.[1];
    return name && path !== "simple/" ? simplePage(packageKey("PyPI", name), index, url) : undefined;
  },
  async list(name, upstream): Promise<ReleaseRecord[]> {
    const page = await upstream.read(`${packageKey("PyPI", name)}/`, `${SIMPLE_JSON}, text/html;q=0.1`);
    const releases = new Map<string, IndexFile[]>();
    for (const file of page ? readIndexPage(page.bytes.toString(), page.url) : []) {
      const version = FILE.test(file.filename) && releaseIn(file.filename)?.version;
      if (version) releases.set(version, [...(releases.get(version) ?? []), file]);
    }
    return [...releases].map(([version, record]) => ({ version, record }));
  },
  locatesByRecord: true,
  async locate({ filename }, _, record) {
    const file = filesOf({ record, held: [] }).find((each) => each.filename === filename);
    return file && { path: file.url, digest: file.sha256 ? { algorithm: "sha256", hex: file.sha256 } : undefined };
  },
  isFile(stored, filename, record) {
    const listed = filesOf({ record, held: [] }).find((each) => each.filename === filename);
    return stored.filename === filename && stored.sha256 === (listed?.sha256 ?? stored.sha256);
  },
  isArchive: () => true,
};
