import { open, readFile, rm } from "node:fs/promises";
import { join } from "node:path";
import { Fault, systemCode } from "../base/errors.js";
import { writeAtomically } from "../base/files.js";
import { sha256 } from "../base/hash.js";

/** Files named by their SHA-256. */
export class Blobs {
  constructor(readonly folder: string) {}

  async put(bytes: Buffer): Promise<string> {
    const hash = sha256(bytes);
    await writeAtomically(join(this.folder, hash), bytes);
    // A row may name the file next, so its name must survive a power cut too.
    const folder = await open(this.folder, "r");
    await folder.sync().finally(() => folder.close());
    return hash;
  }

  /** Undefined when the file is missing, or no longer matches its name. */
  async get(hash: string): Promise<Buffer | undefined> {
    try {
      const bytes = await readFile(join(this.folder, hash));
      return sha256(bytes) === hash ? bytes : undefined;
    } catch (error) {
      if (systemCode(error) === "ENOENT") return undefined;
      throw error;
    }
  }

  async require(hash: string, what: string): Promise<Buffer> {
    const bytes = await this.get(hash);
    if (bytes) return bytes;
    throw new Fault(
      "store_failed",
      `The stored copy of ${what} is missing or damaged. Add it again, or restore a backup.`,
    );
  }

  remove(hash: string): Promise<void> {
    return rm(join(this.folder, hash), { force: true });
  }
}
