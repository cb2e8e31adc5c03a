import { posix } from "node:path";
import { z } from "zod";
import { sha256 } from "../base/hash.js";
import { parentsOf } from "../base/tree.js";

export const SUMS = "SHA256SUMS";
export const SIGNATURE = "SHA256SUMS.sig";
export const MANIFEST = "manifest.json";

export const nameSchema = z
  .string()
  .regex(/^[a-z\d][a-z\d._-]{0,63}$/, "must be up to 64 small letters, digits, dots and dashes");
const hash = z.string().regex(/^[\da-f]{64}$/);
const path = z.string().refine((each) => each.split("/").every((part) => !["", ".", ".."].includes(part)));

export const applicationSchema = z.object({
  version: z.string(),
  node: z.string(),
  /** As `uname -m` prints it. */
  machine: z.string(),
  /** The oldest glibc that all its binaries run on. */
  glibc: z.string(),
  gpu: z.enum(["required", "optional", "none"]),
});

const storedSchema = z.object({ sha256: hash, bytes: z.int().min(0), executable: z.literal(true).optional() });

/** Whether a link leads to somewhere in its own tree, without passing through another link. */
export function staysInside(link: string, target: string): boolean {
  const isPlain = /^(\.\.\/)*(?!.*(^|\/)\.\.(\/|$))/.test(target);
  return isPlain && !posix.isAbsolute(target) && !/^\.\.(\/|$)/.test(posix.join(posix.dirname(link), target));
}

export const manifestSchema = z
  .object({
    format: z.literal(1),
    name: nameSchema,
    /** Orders the bundles of one name. */
    serial: z.int().min(0),
    /** Null in a bundle of content alone. */
    application: applicationSchema.nullable(),
    /** All that it installs, by path in a release. */
    files: z.record(path, storedSchema),
    links: z.record(path, z.string()),
    /** The contents that it carries. They lie end to end, in this order, across the volumes. A delta leaves some out. */
    objects: z.array(hash),
    /** The names and serials of the bundles that a delta was made against. */
    since: z.array(z.string()),
    volumes: z.array(z.object({ name: z.string().regex(/^volume-\d+\.bin$/), bytes: z.int().min(1), sha256: hash })),
  })
  .refine(({ files, links }) => {
    const isUnderLink = (each: string): boolean => parentsOf(each).some((parent) => Object.hasOwn(links, parent));
    const paths = [...Object.keys(files), ...Object.keys(links)];
    return !paths.some(isUnderLink) && Object.entries(links).every(([link, target]) => staysInside(link, target));
  }, "a link leads out of the release");

export type BundleManifest = z.infer<typeof manifestSchema>;
export type Application = z.infer<typeof applicationSchema>;
export type Stored = z.infer<typeof storedSchema>;

export const titleOf = ({ name, serial }: BundleManifest): string => `${name} ${serial}`;

/** The same for a full bundle and a delta that install the same. */
export function digestOf({ files, links }: Pick<BundleManifest, "files" | "links">): string {
  const stored = Object.entries(files).map(([name, file]) => [name, file.sha256, file.executable ?? false]);
  return sha256(
    [...stored, ...Object.entries(links)]
      .map((entry) => JSON.stringify(entry))
      .sort()
      .join(),
  );
}

/** Where each carried object lies, counted from the first byte of the first volume. */
export function placesIn({
  files,
  objects,
}: Pick<BundleManifest, "files" | "objects">): Map<string, [offset: number, bytes: number]> {
  const sizes = new Map(Object.values(files).map(({ sha256, bytes }) => [sha256, bytes]));
  let end = 0;
  return new Map(
    objects.map((sha256) => {
      const bytes = sizes.get(sha256) ?? 0;
      end += bytes;
      return [sha256, [end - bytes, bytes]];
    }),
  );
}

/** Splits a byte range of the whole bundle into ranges within single volumes. */
export function partsOf(
  volumes: BundleManifest["volumes"],
  offset: number,
  bytes: number,
): [volume: string, offset: number, bytes: number][] {
  let end = 0;
  return volumes.flatMap(({ name, bytes: size }): [string, number, number][] => {
    const start = end;
    end += size;
    const from = Math.max(offset, start);
    const to = Math.min(offset + bytes, end);
    return from < to ? [[name, from - start, to - from]] : [];
  });
}
