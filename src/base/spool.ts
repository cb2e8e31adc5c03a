import { createHash, randomUUID } from "node:crypto";
import { closeSync, constants, mkdirSync, openSync, readSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { DiskFile, readAt, type Volume } from "./disk-file.js";
import { Fault } from "./errors.js";
import type { FileEntry } from "./file-entry.js";

const COPY_BYTES = 2 ** 20;

/** Writes files' contents one after another to an open file, and gives entries that read them back from `volume`. */
export class Spool {
  #end = 0;
  #copyBuffer: Buffer | undefined;

  constructor(
    private readonly descriptor: number,
    private readonly volume: Volume,
  ) {}

  async add(content: AsyncIterable<Uint8Array>, executable: boolean): Promise<FileEntry> {
    const position = this.#end;
    const hash = createHash("sha256");
    for await (const chunk of content) hash.update(this.#append(chunk));
    return this.#entry(position, hash.digest("hex"), executable);
  }

  /** Copies at most `size` bytes, so that a file that grows meanwhile cannot pass a limit that was checked before. */
  copy(path: string, size: number, executable: boolean): FileEntry {
    const position = this.#end;
    const hash = createHash("sha256");
    this.#copyBuffer ??= Buffer.allocUnsafe(COPY_BYTES);
    const original = openSync(path, constants.O_RDONLY);
    try {
      for (let left = size; left > 0; ) {
        const count = readSync(original, this.#copyBuffer, 0, Math.min(left, COPY_BYTES), null);
        if (count === 0) break;
        hash.update(this.#append(this.#copyBuffer.subarray(0, count)));
        left -= count;
      }
    } finally {
      closeSync(original);
    }
    return this.#entry(position, hash.digest("hex"), executable);
  }

  #append(chunk: Uint8Array): Uint8Array {
    writeFileSync(this.descriptor, chunk);
    this.#end += chunk.length;
    return chunk;
  }

  #entry(position: number, sha256: string, executable: boolean): FileEntry {
    return new DiskFile(this.volume, { position, size: this.#end - position, sha256 }, executable);
  }
}

/** Gives `use` a temporary spool on `folder`'s disk. Its entries can be read until `use` ends. */
export async function withSpool<T>(folder: string, use: (spool: Spool) => Promise<T>): Promise<T> {
  mkdirSync(folder, { recursive: true });
  const path = join(folder, `${randomUUID()}.spool`);
  const descriptor = openSync(path, "wx+", 0o600);
  let isOpen = true;
  const volume: Volume = {
    read(position, length) {
      // By then the descriptor's number may belong to another file.
      if (!isOpen) throw new Fault("internal", "A file was read after its spool was closed.");
      return readAt(descriptor, position, length);
    },
    damaged: () => new Fault("store_failed", `A scratch file in ${folder} did not read back. Check that disk.`),
  };
  try {
    // Unlink the open file now, so that nothing is left behind if the process is killed.
    rmSync(path);
    return await use(new Spool(descriptor, volume));
  } finally {
    isOpen = false;
    closeSync(descriptor);
  }
}
