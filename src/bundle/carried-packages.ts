import { z } from "zod";

// Under registry/, a bundle holds the packages that answer a request: each file by its hash, and one index of them.

export const PACKAGE_FILES = "registry/files";
export const PACKAGE_INDEX = /^registry\/index-[\da-f]+\.json$/;

const release = { ecosystem: z.string(), name: z.string(), version: z.string() };

export const packageIndexSchema = z.object({
  format: z.literal(1),
  files: z.array(
    z.object({ ...release, filename: z.string(), sha256: z.string().regex(/^[\da-f]{64}$/), integrity: z.string() }),
  ),
  /** What each release's registry says of it. */
  records: z.array(z.object({ ...release, record: z.unknown() })),
  /** The parts of requests that need never be asked for again. */
  answered: z.array(z.string()),
});
export type CarriedPackages = z.infer<typeof packageIndexSchema>;
