import { readFile, rm } from "node:fs/promises";
import { join } from "node:path";
import { systemCode } from "../base/errors.js";
import { writeAtomically } from "../base/files.js";
import { sha256 } from "../base/hash.js";

/** Files named by their SHA-256. */
export class Blobs {
  constructor(private readonly folder: string) {}

  async put(bytes: Buffer): Promise<string> {
    const hash = sha256(bytes);
    await writeAtomically(join(this.folder, hash), bytes);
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

  remove(hash: string): Promise<void> {
    return rm(join(this.folder, hash), { force: true });
  }
}
