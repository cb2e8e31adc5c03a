import { statSync } from "node:fs";
import { basename } from "node:path";
import { z } from "zod";
import { Fault, isFault } from "../../base/errors.js";
import { oneLine } from "../../base/text.js";
import { readFolder, type Tree } from "../../base/tree.js";
import { identifyPackage } from "../../ecosystems/identify.js";
import { parsePatch } from "../../patch/parse.js";
import { tidyId } from "../cases.js";
import { packageSchema, type StoredFix } from "../supplies.js";
import { bytesOf, type IntakeContext, reading, type Upload, unpacked } from "./context.js";

export const addedPackagesSchema = z.object({
  packages: z.array(packageSchema),
  skipped: z.array(z.object({ file: z.string(), reason: z.string() })),
});
export type AddedPackages = z.infer<typeof addedPackagesSchema>;

const ARCHIVE = /\.(t[gx]z|tar\.(gz|xz)|whl|zip|jar)$/i;
const FIX_BYTES = 16 * 2 ** 20;

type NamedArchive = [name: string, archive: Buffer];
const filesIn = (tree: Tree): NamedArchive[] =>
  [...tree].flatMap(([path, entry]): NamedArchive[] =>
    entry.kind === "file" && !basename(path).startsWith(".") ? [[path, entry.bytes]] : [],
  );

/** A folder of releases, an archive that is mostly releases, or one release. */
async function releasesIn(file: Upload): Promise<NamedArchive[]> {
  if (await reading(file.name, () => statSync(file.path).isDirectory()))
    return filesIn(await reading(file.name, () => readFolder(file.path))).filter(([path]) => ARCHIVE.test(path));
  const bytes = await bytesOf(file);
  const inside = filesIn(await unpacked(file.name, bytes));
  const archives = inside.filter(([path]) => ARCHIVE.test(path));
  const isRelease = inside.some(([path]) => /^([^/]+\/)?(package\.json|PKG-INFO|METADATA)$|^META-INF\//.test(path));
  return !isRelease && archives.length > 0 && 2 * archives.length >= inside.length ? archives : [[file.name, bytes]];
}

/** What `addPackages` would skip. */
export async function packageProblems(file: Upload, signal: AbortSignal): Promise<string[]> {
  const problems: string[] = [];
  const recordProblem = (error: unknown): [] => {
    if (!isFault(error, "input_malformed")) throw error;
    problems.push(error.message);
    return [];
  };
  for (const [name, archive] of await releasesIn(file).catch(recordProblem)) {
    signal.throwIfAborted();
    await identifyPackage(archive, name).catch(recordProblem);
  }
  return problems;
}

export async function addPackages(
  { caseStore, actor, signal }: IntakeContext,
  { files }: { files: Upload[] },
): Promise<AddedPackages> {
  const added: AddedPackages = { packages: [], skipped: [] };
  const recordSkipped =
    (file: string) =>
    (error: unknown): [] => {
      if (!isFault(error, "input_malformed")) throw error;
      added.skipped.push({ file, reason: error.message });
      return [];
    };
  for (const file of files) {
    for (const [name, archive] of await releasesIn(file).catch(recordSkipped(file.name))) {
      signal.throwIfAborted();
      for (const release of await identifyPackage(archive, name).then((one) => [one], recordSkipped(name)))
        added.packages.push(await caseStore.supplies.addPackage(actor, release, archive));
    }
  }
  if (added.packages.length > 0) return added;
  throw new Fault(
    "input_malformed",
    added.skipped[0]?.reason ?? `${files.map(({ name }) => name).join(", ")} holds no release archive.`,
  );
}

export async function addFix(
  { caseStore, actor }: IntakeContext,
  { advisory, file }: { advisory: string; file: Upload },
): Promise<StoredFix> {
  const id = tidyId(advisory);
  const name = oneLine(basename(file.name));
  const bytes = await bytesOf(file, FIX_BYTES);
  if (parsePatch(bytes, name).files.length === 0) throw new Fault("patch_malformed", `${name} is empty.`);
  return caseStore.supplies.addFix(actor, id, name, bytes);
}
