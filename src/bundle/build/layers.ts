import { createReadStream, existsSync, readFileSync } from "node:fs";
import { join, posix } from "node:path";
import { buffer, text } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";
import { createGunzip } from "node:zlib";
import { PackageURL } from "packageurl-js";
import tar from "tar-stream";
import { z } from "zod";
import { isInside } from "../../task/release-schema.js";
import type { SbomComponent } from "./bundle-contents.js";

const GZIP = Buffer.from([0x1f, 0x8b]);
const manifestSchema = z.array(z.object({ Layers: z.array(z.string()) }));

type ImageMember = ReturnType<typeof tar.extract> extends AsyncIterable<infer Each> ? Each : never;

export async function* entriesOf(
  ...streams: [NodeJS.ReadableStream, ...NodeJS.ReadWriteStream[]]
): AsyncIterable<ImageMember> {
  const extract = tar.extract();
  const piped = pipeline([...streams, extract as unknown as NodeJS.WritableStream]);
  piped.catch(() => undefined);
  yield* extract;
  await piped;
}

/** dpkg's record, if the layer has one. Docker's containerd store saves layers compressed. */
async function statusIn(layer: string): Promise<string | undefined> {
  const isCompressed = GZIP.equals(await buffer(createReadStream(layer, { end: 1 })));
  const bytes = createReadStream(layer, { highWaterMark: 2 ** 20 });
  let status: string | undefined;
  for await (const entry of entriesOf(bytes, ...(isCompressed ? [createGunzip()] : [])))
    if (posix.normalize(entry.header.name) === "var/lib/dpkg/status")
      status = await text(entry as AsyncIterable<Buffer>);
    else entry.resume();
  return status;
}

function packagesOf(status: string): SbomComponent[] {
  return status.split("\n\n").flatMap((record) => {
    const field = (key: string): string | undefined => new RegExp(`^${key}: (\\S+)`, "m").exec(record)?.[1];
    const name = field("Package");
    const version = field("Version");
    return name
      ? { type: "library", name, version, purl: new PackageURL("deb", "debian", name, version).toString() }
      : [];
  });
}

/** By the topmost layer that records any, in an unpacked `docker save`. None if a layer on the way cannot be read. */
export async function debianPackagesIn(folder: string, links: Record<string, string>): Promise<SbomComponent[]> {
  const manifest = join(folder, "manifest.json");
  const [image] = existsSync(manifest) ? manifestSchema.parse(JSON.parse(readFileSync(manifest, "utf8"))) : [];
  for (const named of image?.Layers.toReversed() ?? []) {
    const link = links[named];
    const layer = link ? posix.join(posix.dirname(named), link) : named;
    const status = isInside(layer) ? await statusIn(join(folder, layer)).catch(() => "") : "";
    if (status !== undefined) return packagesOf(status);
  }
  return [];
}
