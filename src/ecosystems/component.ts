import { z } from "zod";

/** A piece of software that a source tree holds or depends on. */
export const componentSchema = z.object({
  ecosystem: z.string().describe("OSV's name for it. Empty for code from no registry, such as a C library"),
  name: z.string(),
  version: z.string().nullable().describe("Null when no file settles it, as with a range and no lockfile"),
  kind: z
    .enum(["self", "vendored", "dependency"])
    .describe("The project itself; a copy of another's code in the tree; or one that a lockfile or manifest names"),
  file: z.string().describe("The file that says so"),
  folder: z.string().optional().describe("For self and vendored: where its code lies. Empty for the root"),
  conditional: z
    .boolean()
    .optional()
    .describe(
      "The default build may not use it: only an inactive profile or dependencyManagement names it, or a Gradle rule overrules it",
    ),
  atLeast: z.string().optional().describe("Where no file settles the version: the lowest that it can be"),
  backports: z
    .array(z.object({ ids: z.array(z.string()), isWhole: z.boolean().describe("It is all of upstream's fix") }))
    .optional()
    .describe("The fixes that the source's own copy of this release has"),
});

export type Component = z.infer<typeof componentSchema>;

/** A release's archive, as a registry serves it. */
export interface Package {
  ecosystem: string;
  name: string;
  version: string;
  /** Such as minimist-1.2.6.tgz. */
  filename: string;
  sha256: string;
  /** As npm's lockfiles have it: `sha512-` and base64. */
  integrity: string;
}

/** What a registry's index says of one release, in that registry's own terms. */
export interface ReleaseRecord {
  version: string;
  record: unknown;
}

/** The package store. Names are compared by `packageKey`. */
export interface StoredPackages {
  /** In the order in which they arrived. */
  releasesOf(ecosystem: string, name: string): Package[];
  recordsOf(ecosystem: string, name: string): ReleaseRecord[];
  /** Where a stored file lies, once it has been checked against its hash. */
  open(file: Package): Promise<{ path: string; bytes: number }>;
  /** A free path, for a file that is on its way to `keepFile`. */
  scratchPath(): Promise<string>;
  keepFile(file: Omit<Package, "sha256" | "integrity">, path: string): Promise<Package>;
  keepRecord(ecosystem: string, name: string, release: ReleaseRecord): void;
  /** How many files it holds of an ecosystem. */
  size(ecosystem: string): number;
  /** Whether a bundle has brought all that the connected side could get for this part of a request. */
  isAnswered(need: string): boolean;
}
