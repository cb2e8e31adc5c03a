import { createHash, randomUUID } from "node:crypto";
import { mkdir, open, readFile, rename, rm } from "node:fs/promises";
import { join } from "node:path";
import { Fault, systemCode } from "../base/errors.js";
import { hashFile, sha256 } from "../base/hash.js";

async function writeHashed(path: string, pieces: AsyncIterable<Uint8Array> | Iterable<Uint8Array>): Promise<string> {
  const hash = createHash("sha256");
  const file = await open(path, "w");
  try {
    for await (const piece of pieces) {
      hash.update(piece);
      await file.writeFile(piece);
    }
    await file.sync();
  } finally {
    await file.close();
  }
  return hash.digest("hex");
}

/** Files named by their SHA-256. */
export class Blobs {
  constructor(readonly folder: string) {}

  pathOf(hash: string): string {
    return join(this.folder, hash);
  }

  put(bytes: Buffer): Promise<string> {
    return this.putPieces([bytes]);
  }

  async putPieces(pieces: AsyncIterable<Uint8Array> | Iterable<Uint8Array>): Promise<string> {
    await mkdir(this.folder, { recursive: true });
    const partial = join(this.folder, `${randomUUID()}.partial`);
    let hash: string;
    try {
      hash = await writeHashed(partial, pieces);
      await rename(partial, this.pathOf(hash));
    } finally {
      await rm(partial, { force: true });
    }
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

  /** Whether the file is there and matches its name. It is never held in memory. */
  async isIntact(hash: string): Promise<boolean> {
    try {
      return (await hashFile(this.pathOf(hash))) === hash;
    } catch (error) {
      if (systemCode(error) === "ENOENT") return false;
      throw error;
    }
  }

  async require(hash: string, what: string): Promise<Buffer> {
    const bytes = await this.get(hash);
    if (bytes) return bytes;
    throw this.damaged(what);
  }

  damaged(what: string): Fault {
    return new Fault(
      "store_failed",
      `The stored copy of ${what} is missing or damaged. Add it again, or restore a backup.`,
    );
  }

  remove(hash: string): Promise<void> {
    return rm(join(this.folder, hash), { force: true });
  }
}
