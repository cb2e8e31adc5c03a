import { createHash, type KeyObject, sign } from "node:crypto";
import { existsSync, readdirSync } from "node:fs";
import { open, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { Fault } from "../../base/errors.js";
import { requireSpace } from "../../base/files.js";
import { sha256 } from "../../base/hash.js";
import { chunksOf } from "../chunks.js";
import { type BundleManifest, manifestSchema, SIGNATURE, SUMS, titleOf } from "../manifest.js";
import type { BundleContents } from "./bundle-contents.js";
import { documentsFor } from "./documents.js";
import { refuseSecrets } from "./secrets.js";

const MOST_VOLUMES = 99_999;
/** Marks a folder as ours until its bundle is signed. */
const UNFINISHED = "UNFINISHED";

export interface PackOptions extends Pick<BundleManifest, "name" | "serial" | "application"> {
  out: string;
  key: KeyObject;
  volumeBytes: number;
  /** Bundles that the site has. What they hold is left out. */
  since: BundleManifest[];
  signal: AbortSignal;
}

type Piece = BundleContents["files"] extends Map<string, infer T> ? T : never;

async function* contentsOf(pieces: Piece[], signal: AbortSignal): AsyncIterable<Buffer> {
  for (const { from, bytes, sha256: expected } of pieces) {
    const hash = createHash("sha256");
    for await (const chunk of typeof from === "string" ? chunksOf(from, 0, bytes, signal) : [from]) {
      hash.update(chunk);
      yield chunk;
    }
    if (hash.digest("hex") !== expected) throw new Fault("hash_mismatch", `${from} has changed since it was hashed.`);
  }
}

async function writeVolumes(
  pieces: Piece[],
  total: number,
  { out, volumeBytes, signal }: PackOptions,
): Promise<BundleManifest["volumes"]> {
  const volumes: BundleManifest["volumes"] = [];
  const flushes: Promise<void>[] = [];
  const chunks = contentsOf(pieces, signal)[Symbol.asyncIterator]();
  const digits = Math.max(3, String(Math.ceil(total / volumeBytes)).length);
  let rest: Buffer = Buffer.alloc(0);
  for (let start = 0; start < total; start += volumeBytes) {
    const name = `volume-${String(volumes.length + 1).padStart(digits, "0")}.bin`;
    const bytes = Math.min(volumeBytes, total - start);
    const file = await open(join(out, name), "w");
    const hash = createHash("sha256");
    try {
      for (let left = bytes; left > 0; ) {
        if (rest.length === 0) rest = (await chunks.next()).value;
        const part = rest.subarray(0, left);
        rest = rest.subarray(part.length);
        left = left - part.length;
        const written = file.writeFile(part);
        hash.update(part);
        await written;
      }
    } finally {
      // Flush this volume in the background while the next one is written.
      await flushes.at(-1);
      flushes.push(file.sync().finally(() => file.close()));
      flushes.at(-1)?.catch(() => undefined);
    }
    volumes.push({ name, bytes, sha256: hash.digest("hex") });
  }
  // Read to the end, since the last file's hash is checked only after its last chunk.
  while (!(await chunks.next()).done);
  await flushes.at(-1);
  return volumes;
}

export function requireEmpty(out: string): void {
  if (!existsSync(out) || existsSync(join(out, UNFINISHED))) return;
  const names = existsSync(join(out, "/")) ? readdirSync(out).filter((name) => name !== "lost+found") : [out];
  if (names.length > 0) throw new Fault("usage", `${out} is not an empty folder. Name a new one.`);
}

/** Writes and signs a bundle. Its manifest depends only on the contents and these options. */
export async function pack(contents: BundleContents, options: PackOptions): Promise<BundleManifest> {
  const { name, serial, application, out, key, since, volumeBytes } = options;
  refuseSecrets(contents, key);
  const sorted = <T>(map: Map<string, T>): [string, T][] => [...map].sort(([a], [b]) => (a < b ? -1 : 1));
  const files = sorted(contents.files);
  const hashesAtSite = new Set(since.flatMap((earlier) => Object.values(earlier.files).map((each) => each.sha256)));
  const pieces = [...new Map(files.map(([, piece]) => [piece.sha256, piece])).values()].filter(
    (piece) => !hashesAtSite.has(piece.sha256),
  );
  const total = pieces.reduce((sum, { bytes }) => sum + bytes, 0);
  if (total / volumeBytes > MOST_VOLUMES)
    throw new Fault("usage", `That makes more than ${MOST_VOLUMES} volumes. Give a larger size.`);
  const manifest = manifestSchema.parse({
    format: 1,
    name,
    serial,
    application,
    since: since.map(titleOf),
    volumes: [],
    files: Object.fromEntries(files),
    links: Object.fromEntries(sorted(contents.links)),
    objects: pieces.map((piece) => piece.sha256),
  });

  requireEmpty(out);
  const removeVolumes = async (): Promise<void> => {
    for (const each of existsSync(out) ? readdirSync(out) : [])
      if (/^volume-\d+\.bin$/.test(each)) await rm(join(out, each));
  };
  await removeVolumes();
  await requireSpace(out, total, "The bundle", "Or name another --out.");
  await writeFile(join(out, UNFINISHED), "");
  manifest.volumes = await writeVolumes(pieces, total, options).catch((error: unknown) =>
    removeVolumes().then(() => Promise.reject(error)),
  );
  const documents = Object.entries(documentsFor(manifest, contents.components));
  const sums = [
    ...documents.map(([file, text]) => `${sha256(text)}  ${file}\n`),
    ...manifest.volumes.map((volume) => `${volume.sha256}  ${volume.name}\n`),
  ].join("");
  for (const [file, content] of [
    ...documents,
    [SUMS, sums],
    [SIGNATURE, sign("sha384", Buffer.from(sums), key)],
  ] as const)
    await writeFile(join(out, file), content, { flush: true, mode: file.endsWith(".sh") ? 0o755 : 0o644 });
  await rm(join(out, UNFINISHED));
  return manifest;
}
