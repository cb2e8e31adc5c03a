import { createHash, randomUUID } from "node:crypto";
import { createReadStream } from "node:fs";
import { mkdir, stat } from "node:fs/promises";
import { join } from "node:path";
import { packageKey } from "../advisories/advisory.js";
import { Fault } from "../base/errors.js";
import type { Package, ReleaseRecord, StoredPackages } from "../ecosystems/component.js";
import { APPLIANCE } from "../store/audit.js";
import type { Store } from "../store/store.js";

export interface StoredPackage extends Package {
  addedBy: string;
}

const COLUMNS = "ecosystem, name, version, integrity, filename, sha256, added_by AS addedBy";

/** The files of releases, with what their registries say of them. Sandboxes are served from here. */
export class PackageStore implements StoredPackages {
  readonly #checked = new Set<string>();

  constructor(private readonly store: Store) {}

  releasesOf(ecosystem: string, name: string): StoredPackage[] {
    return this.store.db
      .prepare<[string, string], StoredPackage>(
        `SELECT ${COLUMNS} FROM packages WHERE ecosystem = ? AND key = ? ORDER BY rowid`,
      )
      .all(ecosystem, packageKey(ecosystem, name));
  }

  recordsOf(ecosystem: string, name: string): ReleaseRecord[] {
    return this.store.db
      .prepare<[string, string], { version: string; record: string }>(
        "SELECT version, record FROM package_records WHERE ecosystem = ? AND key = ?",
      )
      .all(ecosystem, packageKey(ecosystem, name))
      .map(({ version, record }) => ({ version, record: JSON.parse(record) ?? undefined }));
  }

  search(
    text: string,
    { limit, offset }: { limit: number; offset: number },
  ): { packages: StoredPackage[]; total: number } {
    const from = "FROM packages WHERE instr(lower(name || ' ' || version), lower(?))";
    const { db } = this.store;
    return {
      packages: db
        .prepare<[string, number, number], StoredPackage>(
          `SELECT ${COLUMNS} ${from} ORDER BY key, version LIMIT ? OFFSET ?`,
        )
        .all(text, limit, offset),
      total: db.prepare<[string], number>(`SELECT count(*) ${from}`).pluck().get(text) ?? 0,
    };
  }

  async open({ name, version, filename, sha256 }: Package): Promise<{ path: string; bytes: number }> {
    const { files } = this.store;
    if (!this.#checked.has(sha256) && !(await files.isIntact(sha256)))
      throw new Fault(
        "hash_mismatch",
        `${name} ${version} was refused: the stored ${filename} is missing, or fails its hash. Run \`cofferdam package remove ${sha256}\`, and supply it again.`,
      );
    this.#checked.add(sha256);
    const path = files.pathOf(sha256);
    return { path, bytes: (await stat(path)).size };
  }

  async scratchPath(): Promise<string> {
    const { folder } = this.store.files;
    await mkdir(folder, { recursive: true });
    return join(folder, `${randomUUID()}.partial`);
  }

  /** Stores a file's bytes. It is no part of the store until `enter` names it. */
  async putFile(pieces: AsyncIterable<Buffer> | Iterable<Buffer>): Promise<Pick<Package, "sha256" | "integrity">> {
    const sha512 = createHash("sha512");
    async function* hashing(): AsyncIterable<Buffer> {
      for await (const piece of pieces) {
        sha512.update(piece);
        yield piece;
      }
    }
    const sha256 = await this.store.files.putPieces(hashing());
    return { sha256, integrity: `sha512-${sha512.digest("base64")}` };
  }

  /** False if it was there already. */
  enter({ ecosystem, name, version, filename, sha256, integrity }: Package, addedBy: string): boolean {
    const { changes } = this.store.db
      .prepare("INSERT OR IGNORE INTO packages VALUES (?, ?, ?, ?, ?, ?, ?, ?)")
      .run(sha256, ecosystem, packageKey(ecosystem, name), name, version, filename, integrity, addedBy);
    return changes > 0;
  }

  async keepFile(file: Omit<Package, "sha256" | "integrity">, path: string): Promise<Package> {
    const kept = { ...file, ...(await this.putFile(createReadStream(path))) };
    this.enter(kept, APPLIANCE.name);
    return kept;
  }

  keepRecord(ecosystem: string, name: string, { version, record }: ReleaseRecord): void {
    this.store.db
      .prepare("INSERT OR REPLACE INTO package_records VALUES (?, ?, ?, ?)")
      .run(ecosystem, packageKey(ecosystem, name), version, JSON.stringify(record ?? null));
  }

  size(ecosystem: string): number {
    return (
      this.store.db
        .prepare<[string], number>("SELECT count(*) FROM packages WHERE ecosystem = ?")
        .pluck()
        .get(ecosystem) ?? 0
    );
  }

  isAnswered(need: string): boolean {
    return this.store.db.prepare("SELECT 1 FROM answered_needs WHERE need = ?").get(need) !== undefined;
  }

  markAnswered(needs: string[]): void {
    this.store.db
      .prepare("INSERT OR IGNORE INTO answered_needs SELECT value FROM json_each(?)")
      .run(JSON.stringify(needs));
  }

  /** Returns the removed files' names. Any request may have brought them, so every request is marked unanswered. */
  remove(sha256: string): string[] {
    const { db } = this.store;
    const removed = db
      .prepare<[string], string>("DELETE FROM packages WHERE sha256 = ? RETURNING filename")
      .pluck()
      .all(sha256);
    if (removed.length > 0) db.prepare("DELETE FROM answered_needs").run();
    return removed;
  }
}
