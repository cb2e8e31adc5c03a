import { createHash } from "node:crypto";
import { readSync } from "node:fs";
import type { FileEntry } from "./file-entry.js";
import { sha256 } from "./hash.js";

/** A file on disk that holds the contents of a tree's files, one after another. */
export interface Volume {
  /** Gives fewer bytes only where the volume ends. */
  read(position: number, length: number): Buffer;
  /** The error to throw when what was read is not what was written. */
  damaged(): Error;
}

/** Where in a volume one file's content lies. */
export interface Extent {
  position: number;
  size: number;
  sha256: string;
}

export function readAt(descriptor: number, position: number, length: number): Buffer {
  const bytes = Buffer.allocUnsafe(length);
  let filled = 0;
  while (filled < length) {
    const count = readSync(descriptor, bytes, filled, length - filled, position + filled);
    if (count === 0) break;
    filled += count;
  }
  return bytes.subarray(0, filled);
}

/** A tree's file that stays on disk. Each use of `bytes` reads it again, and nothing is kept. */
export class DiskFile implements FileEntry {
  /** An own property, so that `{ ...entry }` is a whole entry too. All files share the one getter, to stay small. */
  static readonly #BYTES: PropertyDescriptor = {
    enumerable: true,
    get(this: DiskFile): Buffer {
      return this.#readWhole();
    },
  };

  readonly kind = "file";
  declare readonly bytes: Buffer;
  readonly #volume: Volume;
  readonly #extent: Extent;

  constructor(
    volume: Volume,
    extent: Extent,
    readonly executable: boolean,
  ) {
    this.#volume = volume;
    this.#extent = extent;
    Object.defineProperty(this, "bytes", DiskFile.#BYTES);
  }

  get extent(): Readonly<Extent> {
    return this.#extent;
  }

  /** Only a read of the whole file can be checked against its hash. */
  slice(start: number, length: number): Buffer {
    const wanted = Math.max(0, Math.min(length, this.#extent.size - start));
    const bytes = this.#volume.read(this.#extent.position + start, wanted);
    if (bytes.length < wanted) throw this.#volume.damaged();
    return bytes;
  }

  /** Throws after the last piece if the file is damaged. */
  *pieces(length: number): Iterable<Buffer> {
    const hash = createHash("sha256");
    for (let start = 0; start < this.#extent.size; start += length) {
      const piece = this.slice(start, length);
      hash.update(piece);
      yield piece;
    }
    if (hash.digest("hex") !== this.#extent.sha256) throw this.#volume.damaged();
  }

  #readWhole(): Buffer {
    const bytes = this.slice(0, this.#extent.size);
    if (sha256(bytes) !== this.#extent.sha256) throw this.#volume.damaged();
    return bytes;
  }
}
