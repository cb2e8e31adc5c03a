import { readFile, stat } from "node:fs/promises";
import { z } from "zod";
import { ARCHIVE_BYTES, spoolArchive, unpackTree } from "../../base/archive.js";
import { asFault, Fault, fileProblem, isDiskFull } from "../../base/errors.js";
import type { Spool } from "../../base/spool.js";
import { gibibytes } from "../../base/text.js";
import { TREE_LIMITS, type Tree } from "../../base/tree.js";
import type { Sandboxes } from "../../sandbox/sandbox.js";
import type { Actor } from "../../store/audit.js";
import type { Releases } from "../../task/releases.js";
import type { CaseStore } from "../case-store.js";

/** What an intake operation needs. The work is heavy, so a server runs it in another process. */
export interface IntakeContext {
  caseStore: CaseStore;
  actor: Actor;
  signal: AbortSignal;
  releases: Releases;
  withSandboxes<T>(subject: string, work: (sandboxes: Sandboxes) => Promise<T>): Promise<T>;
  loadBundle(intake: IntakeContext, upload: { file: Upload; key?: string }): Promise<LoadedBundle>;
  onProgress?(imported: number): void;
}

export const loadedSchema = z.object({
  bundle: z.string(),
  signer: z.string(),
  packages: z.int().describe("How many files of packages were new"),
  resumed: z.array(z.int()).describe("The cases that were queued again"),
  warnings: z.array(z.string()),
});
export type LoadedBundle = z.infer<typeof loadedSchema>;

/** A file on this machine, and the name that its sender knows it by. */
export interface Upload {
  path: string;
  name: string;
}

/** Runs `read`, and reports an unexplained error as a problem with the named file. */
export async function reading<T>(name: string, read: () => Promise<T> | T): Promise<T> {
  try {
    return await read();
  } catch (error) {
    if (error instanceof Fault) throw error;
    if (isDiskFull(error)) throw asFault(error);
    throw new Fault("input_malformed", `Cannot read ${name}: ${fileProblem(error).replace(/\.$/, "")}.`);
  }
}

export function bytesOf({ path, name }: Upload, limit = TREE_LIMITS.bytes): Promise<Buffer> {
  return reading(name, async () => {
    if ((await stat(path)).size > limit)
      throw new Error(`it is larger than ${limit < 2 ** 30 ? `${limit / 2 ** 20} MiB` : gibibytes(limit)}`);
    return readFile(path);
  });
}

export function unpacked(name: string, archive: Buffer): Promise<Tree> {
  return reading(name, () => unpackTree(archive));
}

/** An archive or a bundle may be somewhat larger than the files that it holds. */
export async function archiveSize(path: string): Promise<number> {
  const { size } = await stat(path);
  if (size > ARCHIVE_BYTES) throw new Error(`it is larger than ${gibibytes(TREE_LIMITS.bytes)}`);
  return size;
}

/** An archive's files, copied to the spool. */
export function spooled({ path, name }: Upload, spool: Spool): Promise<Tree> {
  return reading(name, async () => {
    await archiveSize(path);
    return spoolArchive(path, spool);
  });
}
