import { posix } from "node:path";

export const MIB = 2 ** 20;

export const LIMITS = {
  /** A file up to this size is parsed whole, and a larger one as a stream. */
  whole: 4 * MIB,
  /** The YAML parser takes seconds and hundreds of megabytes for each one. */
  yaml: MIB,
  record: 64 * MIB,
  table: 256 * MIB,
  jsonDepth: 64,
  archiveDepth: 4,
  /** Real feeds expand 5 to 30 times. */
  expansion: 200,
  freeExpansion: 64 * MIB,
  /** What an archive's entry counts as at least, since millions of empty ones also take time. */
  entry: 4096,
  emptyRows: 100_000,
  failuresInARow: 1000,
  skipped: 200,
};

/** Ends the reading of a named file, however deep within it the cause lies. */
export class PastLimit extends Error {}

/** Nothing is extracted by name, so such a path can do no harm here. But no honest feed has one. */
export function refuseEscape(path: string): void {
  if (!/^([a-z]:\/|\/|\.\.(\/|$))/i.test(posix.normalize(path.replaceAll("\\", "/")))) return;
  throw new PastLimit(`it is refused at the path ${path.slice(0, 200)}, which leads out of the archive`);
}

/** Limits all that one file expands to, at every depth, in proportion to how much of the file has been read. */
export class Expansion {
  #read = 0;
  #made = 0;

  constructor(private readonly fileSize: number) {}

  read(bytes: number): void {
    // A zip's entries can overlap, and so claim more than the file holds.
    this.#read = Math.min(this.#read + bytes, this.fileSize);
  }

  made(bytes: number): void {
    this.#made += bytes;
    if (this.#made <= LIMITS.freeExpansion + LIMITS.expansion * this.#read) return;
    throw new PastLimit(
      `it expands to more than ${LIMITS.expansion} times its size; if it is genuine, unpack it first`,
    );
  }
}
