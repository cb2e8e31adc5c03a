import { z } from "zod";
import type { Upstream } from "../../net/upstream.js";
import type { RegistryProtocol } from "../package-index.js";
import { json, plain, REGISTRY_URL } from "../protocol.js";

/** One line of the index. */
export const crateSchema = z.looseObject({
  vers: z.string(),
  cksum: z.string(),
  deps: z.array(
    z.looseObject({ name: z.string(), req: z.string(), kind: z.string().nullish(), package: z.string().nullish() }),
  ),
  features: z.record(z.string(), z.unknown()).default({}),
  features2: z.record(z.string(), z.unknown()).optional(),
});

function folderOf(name: string): string {
  if (name.length < 3) return String(name.length);
  return name.length === 3 ? `3/${name[0]}` : `${name.slice(0, 2)}/${name.slice(2, 4)}`;
}

const templates = new WeakMap<Upstream, Promise<string | undefined>>();

async function readTemplate(upstream: Upstream): Promise<string | undefined> {
  const config = await upstream.read("config.json");
  const address = config && z.object({ dl: z.string() }).parse(JSON.parse(config.bytes.toString())).dl;
  return address && (address.includes("{") ? address : `${address}/{crate}/{version}/download`);
}

export const CARGO_PROTOCOL: RegistryProtocol = {
  ecosystem: "crates.io",
  kind: "cargo",
  hosts: [],
  async serve(path, index) {
    if (path === "config.json") return json({ dl: `${REGISTRY_URL}/cargo/crates` });
    const [, crate, version] = /^crates\/([\w-]+)\/([\w.+-]+)\/download$/.exec(path) ?? [];
    if (crate && version) return index.serveFile({ name: crate, version, filename: `${crate}-${version}.crate` });
    const name = /\/([\w-]+)$/.exec(path)?.[1];
    const lines = name ? (await index.shown(name)).flatMap(({ record }) => (record ? JSON.stringify(record) : [])) : [];
    return lines.length > 0 ? plain(`${lines.join("\n")}\n`) : undefined;
  },
  async list(name, upstream) {
    const page = await upstream.read(`${folderOf(name)}/${name}`.toLowerCase());
    const lines = page?.bytes.toString().split("\n").filter(Boolean) ?? [];
    return lines.map((line) => crateSchema.parse(JSON.parse(line))).map((record) => ({ version: record.vers, record }));
  },
  locatesByRecord: true,
  async locate({ name, version }, upstream, record) {
    if (!templates.has(upstream)) templates.set(upstream, readTemplate(upstream));
    const template = await templates.get(upstream);
    if (!template || !record) return undefined;
    const { cksum } = crateSchema.parse(record);
    const prefix = folderOf(name);
    const markers: Record<string, string> = {
      crate: name,
      version,
      prefix,
      lowerprefix: prefix.toLowerCase(),
      "sha256-checksum": cksum,
    };
    const path = template.replace(/\{([\w-]+)\}/g, (marker, key: string) => markers[key] ?? marker);
    return { path, digest: { algorithm: "sha256", hex: cksum } };
  },
  isFile: () => true,
  isArchive: () => true,
};
