import { readFile } from "node:fs/promises";
import semver from "semver";
import { z } from "zod";
import { unpackTree, withoutTopFolder } from "../../base/archive.js";
import { hashFile } from "../../base/hash.js";
import type { Digest } from "../../net/download.js";
import type { RegistryAnswer } from "../../net/registry-server.js";
import { textAt } from "../inventory/format.js";
import type { IndexedRelease, PackageIndex, RegistryProtocol } from "../package-index.js";
import { json } from "../protocol.js";

export const NPM_NAME = /^(@[\w~-][\w.~-]*\/)?[\w~-][\w.~-]*$/;
export const NPM_HOSTS = ["registry.npmjs.org", "registry.yarnpkg.com"];

const TARBALL = /(?:^|\/)((?:@[^/]+\/)?([^/]+))\/-\/(?:@[^/]+\/)?\2-([^/]+)\.tgz$/;
const DOCUMENT = /(?:^|\/)((?:@[^/]+\/)?[^/]+)\/?$/;
/** What installers and lockfiles take from a manifest. */
const KEPT = [
  ...["dependencies", "optionalDependencies", "peerDependencies", "peerDependenciesMeta", "dependenciesMeta"],
  ...["bundleDependencies", "bundledDependencies", "bin", "directories", "engines", "os", "cpu", "libc"],
  ...["license", "funding", "deprecated", "hasInstallScript", "_hasShrinkwrap", "workspaces"],
];

const texts = z.record(z.string(), z.string()).catch({});
const platforms = z.array(z.string()).optional().catch(undefined);
const manifestSchema = z.looseObject({
  dependencies: texts.optional(),
  optionalDependencies: texts.optional(),
  peerDependencies: texts.optional(),
  scripts: texts.optional(),
  os: platforms,
  cpu: platforms,
  dist: z.object({ integrity: z.string().optional(), shasum: z.string().optional() }).catch({}),
  time: z.string().optional().catch(undefined),
});
export type PublishedManifest = z.infer<typeof manifestSchema>;

function slimmed(whole: unknown, time?: string): PublishedManifest {
  const manifest = manifestSchema.parse(whole);
  const scripts = Object.entries(manifest.scripts ?? {}).filter(([name]) => /^(pre|post)?install$/.test(name));
  return {
    ...Object.fromEntries(KEPT.flatMap((key) => (manifest[key] === undefined ? [] : [[key, manifest[key]]]))),
    ...(scripts.length > 0 && { scripts: Object.fromEntries(scripts), hasInstallScript: true }),
    dist: manifest.dist,
    time,
  };
}

/** From the registry's index or, for a tarball that a person supplied, from the tarball. */
export async function manifestOf(
  index: PackageIndex,
  { record, held: [file] }: IndexedRelease,
): Promise<PublishedManifest> {
  if (record || !file) return manifestSchema.parse(record ?? {});
  const { path } = await index.open(file);
  const files = withoutTopFolder(await unpackTree(await readFile(path)));
  const dist = { integrity: file.integrity, shasum: await hashFile(path, "sha1") };
  return slimmed({ ...JSON.parse(textAt(files, "package.json") ?? "{}"), dist });
}

export const tarballOf = (name: string, version: string): string => `${name.replace(/.*\//, "")}-${version}.tgz`;

async function packument(name: string, index: PackageIndex, registry: string): Promise<RegistryAnswer | undefined> {
  const versions: Record<string, object> = {};
  const time: Record<string, string> = {};
  for (const release of await index.shown(name)) {
    const { version } = release;
    const { time: published, dist, ...manifest } = await manifestOf(index, release);
    const tarball = `${registry}${name}/-/${tarballOf(name, version)}`;
    versions[version] = { name, version, ...manifest, dist: { ...dist, tarball } };
    time[version] = published ?? "2000-01-01T00:00:00.000Z";
  }
  const listed = Object.keys(versions);
  const latest = listed.findLast((version) => !semver.prerelease(version)) ?? listed.at(-1);
  return latest ? json({ name, "dist-tags": { latest }, versions, time }) : undefined;
}

function digestOf({ dist }: PublishedManifest): Digest | undefined {
  const sha512 = /sha512-(\S+)/.exec(dist.integrity ?? "")?.[1];
  if (sha512) return { algorithm: "sha512", hex: Buffer.from(sha512, "base64").toString("hex") };
  return dist.shasum ? { algorithm: "sha1", hex: dist.shasum } : undefined;
}

function excludes(listed: string[] | undefined, ours: string): boolean {
  const wanted = listed?.filter((each) => !each.startsWith("!") && each !== "any") ?? [];
  return (wanted.length > 0 && !wanted.includes(ours)) || !!listed?.includes(`!${ours}`);
}

const packumentSchema = z.object({
  versions: z.record(z.string(), z.unknown()).default({}),
  time: z.record(z.string(), z.string().optional().catch(undefined)).catch({}),
});

export const NPM_PROTOCOL: RegistryProtocol = {
  ecosystem: "npm",
  kind: "npm",
  hosts: NPM_HOSTS,
  async serve(path, index, url) {
    const [, tarballName, , version] = TARBALL.exec(path) ?? [];
    const name = tarballName ?? DOCUMENT.exec(path)?.[1] ?? "";
    if (!NPM_NAME.test(name) || /(^|\/)-\/(npm|v1)\//.test(path)) return undefined;
    if (version) return index.serveFile({ name, version, filename: tarballOf(name, version) });
    return packument(name, index, `${url.origin}/${path.slice(0, path.lastIndexOf(name))}`);
  },
  async list(name, upstream) {
    const found = await upstream.read(name.replace("/", "%2f"), "application/json");
    const { versions, time } = packumentSchema.parse(JSON.parse(found?.bytes.toString() ?? "{}"));
    return Object.entries(versions).map(([version, whole]) => ({ version, record: slimmed(whole, time[version]) }));
  },
  locatesByRecord: true,
  locate: async ({ name, filename }, _, record) =>
    record ? { path: `${name}/-/${filename}`, digest: digestOf(manifestSchema.parse(record)) } : undefined,
  isFile(stored, _, record) {
    const { integrity } = manifestSchema.parse(record ?? {}).dist;
    return !integrity?.includes("sha512-") || integrity.includes(stored.integrity);
  },
  isArchive: () => true,
  isForeign(record) {
    const { os, cpu } = manifestSchema.parse(record ?? {});
    return excludes(os, "linux") || excludes(cpu, process.arch);
  },
};
