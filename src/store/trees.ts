import { closeSync, createReadStream, existsSync, openSync, rmSync, statSync } from "node:fs";
import { open, readdir, readFile, rm, utimes } from "node:fs/promises";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import { createGzip } from "node:zlib";
import { packPieces, spoolTar } from "../base/archive.js";
import { DiskFile, readAt, type Volume } from "../base/disk-file.js";
import { Fault, systemCode } from "../base/errors.js";
import type { FileEntry } from "../base/file-entry.js";
import { createAtomically, writeAtomically } from "../base/files.js";
import { sha256 } from "../base/hash.js";
import { withLock } from "../base/lock.js";
import { Spool } from "../base/spool.js";
import type { Entry, Tree } from "../base/tree.js";
import type { Blobs } from "./blobs.js";

const INDEX_FORMAT = 1;
const HASH_LENGTH = 64;
const DAY_MS = 86_400_000;
const UNUSED_DAYS = 30;

type IndexRow =
  | [path: string]
  | [path: string, target: string]
  | [path: string, executable: boolean, position: number, size: number, sha256: string];

function rowOf(path: string, entry: Entry): IndexRow {
  if (entry.kind === "folder") return [path];
  if (entry.kind === "link") return [path, entry.target];
  const { extent } = entry as DiskFile;
  return [path, entry.executable, extent.position, extent.size, extent.sha256];
}

function entryOf(row: IndexRow, volume: Volume): Entry {
  if (row.length === 1) return { kind: "folder" };
  if (row.length === 2) return { kind: "link", target: row[1] };
  return new DiskFile(volume, { position: row[2], size: row[3], sha256: row[4] }, row[1]);
}

/** Changes whenever the file is written to, replaced or removed. */
function stampOf(path: string): string {
  const status = statSync(path, { bigint: true, throwIfNoEntry: false });
  return status ? `${status.ino} ${status.size} ${status.ctimeNs}` : "missing";
}

function volumeAt(path: string, damaged: () => Error): Volume {
  const read = (position: number, length: number): Buffer => {
    let descriptor: number | undefined;
    try {
      // Opened for each read, since nothing says when a tree is no longer used.
      descriptor = openSync(path, "r");
      return readAt(descriptor, position, length);
    } catch (error) {
      throw systemCode(error) === "ENOENT" ? damaged() : error;
    } finally {
      if (descriptor !== undefined) closeSync(descriptor);
    }
  };
  return { read, damaged };
}

/**
 * Trees that are too large for memory. Each is stored as a gzip tar in `blobs`. Its first reader unpacks it into
 * `folder`, as HASH.data with its files' contents and HASH.index with their places. Those can always be made again.
 */
export class Trees {
  constructor(
    private readonly blobs: Blobs,
    readonly folder: string,
  ) {}

  put(tree: Tree): Promise<string> {
    const gzip = createGzip({ level: 1, chunkSize: 2 ** 18 });
    // A failure destroys `gzip`, and so reaches its reader.
    pipeline(packPieces(tree), gzip).catch(() => undefined);
    return this.blobs.putPieces(gzip);
  }

  /** The tree, with files that read from disk. `what` names it in errors. */
  async open(hash: string, what: string): Promise<Tree> {
    const volume = volumeAt(this.#dataPath(hash), () => {
      rmSync(this.#indexPath(hash), { force: true });
      return new Fault("store_failed", `The unpacked copy of ${what} is damaged. Retry, and it is unpacked again.`);
    });
    return withLock(
      join(this.folder, `${hash}.lock`),
      async () => (await this.#indexed(hash, volume)) ?? this.#unpack(hash, what, volume),
    );
  }

  /** One stored file, which reads from disk and is checked against its hash as it is read. */
  file(hash: string, what: string): FileEntry {
    const path = this.blobs.pathOf(hash);
    const status = statSync(path, { throwIfNoEntry: false });
    if (!status) throw this.blobs.damaged(what);
    const volume = volumeAt(path, () => this.blobs.damaged(what));
    return new DiskFile(volume, { position: 0, size: status.size, sha256: hash }, false);
  }

  /** Frees unpacked trees that are no longer `named`, or long unused. One that was opened today may still be read. */
  async prune(named: Set<string>, now: number): Promise<void> {
    const names = existsSync(this.folder) ? await readdir(this.folder) : [];
    const changedAt = (path: string): number => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;
    for (const name of names.filter((each) => !each.endsWith(".lock"))) {
      const path = join(this.folder, name);
      const hash = name.slice(0, HASH_LENGTH);
      const isPartial = name.endsWith(".partial");
      const days = named.has(hash) && !isPartial ? UNUSED_DAYS : 1;
      await withLock(join(this.folder, `${hash}.lock`), async () => {
        const usedAt = Math.max(changedAt(path), isPartial ? 0 : changedAt(this.#indexPath(hash)));
        if (usedAt < now - days * DAY_MS) await rm(path, { force: true });
      });
    }
  }

  #dataPath(hash: string): string {
    return join(this.folder, `${hash}.data`);
  }

  #indexPath(hash: string): string {
    return join(this.folder, `${hash}.index`);
  }

  /** An index is valid only while it, the data and the stored copy are all as they were when it was written. */
  #checksumOf(hash: string, rows: Buffer): string {
    const stamps = [this.blobs.pathOf(hash), this.#dataPath(hash)].map(stampOf);
    return sha256(JSON.stringify([INDEX_FORMAT, stamps, sha256(rows)]));
  }

  async #indexed(hash: string, volume: Volume): Promise<Tree | undefined> {
    const path = this.#indexPath(hash);
    const index = await readFile(path).catch(() => undefined);
    if (!index) return undefined;
    const rows = index.subarray(HASH_LENGTH);
    if (index.toString("latin1", 0, HASH_LENGTH) !== this.#checksumOf(hash, rows)) return undefined;
    const now = new Date();
    await utimes(path, now, now);
    const tree = new Map<string, Entry>();
    for (let start = 0; start < rows.length; ) {
      const end = rows.indexOf("\n", start);
      const row = JSON.parse(rows.toString("utf8", start, end)) as IndexRow;
      tree.set(row[0], entryOf(row, volume));
      start = end + 1;
    }
    return tree;
  }

  async #unpack(hash: string, what: string, volume: Volume): Promise<Tree> {
    if (!(await this.blobs.isIntact(hash))) throw this.blobs.damaged(what);
    let tree: Tree = new Map();
    await createAtomically(this.#dataPath(hash), async (partial) => {
      const data = await open(partial, "w", 0o600);
      try {
        tree = await spoolTar(createReadStream(this.blobs.pathOf(hash)), new Spool(data.fd, volume));
        await data.sync();
      } finally {
        await data.close();
      }
    });
    const lines: Buffer[] = [];
    for (const [path, entry] of tree) lines.push(Buffer.from(`${JSON.stringify(rowOf(path, entry))}\n`));
    const rows = Buffer.concat(lines);
    const checksum = Buffer.from(this.#checksumOf(hash, rows));
    await writeAtomically(this.#indexPath(hash), Buffer.concat([checksum, rows]), 0o600);
    return tree;
  }
}
