import { z } from "zod";
import { packageKey } from "../advisories/advisory.js";
import { Fault } from "../base/errors.js";
import type { Depot, Package } from "../ecosystems/component.js";
import type { Actor } from "../store/audit.js";
import type { Store } from "../store/store.js";

const stored = { filename: z.string(), sha256: z.string(), addedBy: z.string() };
export const packageSchema = z.object({
  ecosystem: z.string(),
  name: z.string(),
  version: z.string(),
  integrity: z.string(),
  ...stored,
});
export const fixSchema = z.object({ advisory: z.string(), ...stored });
export type StoredPackage = z.infer<typeof packageSchema>;
export type StoredFix = z.infer<typeof fixSchema>;

const PACKAGE = "ecosystem, name, version, integrity, filename, sha256, added_by AS addedBy";
const FIX = "advisory, filename, sha256, added_by AS addedBy";

/** What analysts carry in for every source to use: releases of packages, and upstream fixes. */
export class Supplies implements Depot {
  constructor(private readonly store: Store) {}

  releasesOf(ecosystem: string, name: string): StoredPackage[] {
    return this.store.db
      .prepare<[string, string], StoredPackage>(
        `SELECT ${PACKAGE} FROM packages WHERE ecosystem = ? AND key = ? ORDER BY rowid`,
      )
      .all(ecosystem, packageKey(ecosystem, name));
  }

  read({ sha256, filename }: Pick<Package, "sha256" | "filename">): Promise<Buffer> {
    return this.store.files.require(sha256, filename);
  }

  packages(
    q: string,
    { limit, offset }: { limit: number; offset: number },
  ): { packages: StoredPackage[]; total: number } {
    const from = "FROM packages WHERE instr(lower(name || ' ' || version), lower(?))";
    const { db } = this.store;
    return {
      packages: db
        .prepare<[string, number, number], StoredPackage>(
          `SELECT ${PACKAGE} ${from} ORDER BY key, version LIMIT ? OFFSET ?`,
        )
        .all(q, limit, offset),
      total: db.prepare<[string], number>(`SELECT count(*) ${from}`).pluck().get(q) ?? 0,
    };
  }

  /** Of these advisories, or of all. */
  fixes(ids?: string[]): StoredFix[] {
    const wanted = ids ? "WHERE advisory IN (SELECT value FROM json_each(?))" : "";
    return this.store.db
      .prepare<string[], StoredFix>(`SELECT ${FIX} FROM fixes ${wanted} ORDER BY rowid DESC`)
      .all(...(ids ? [JSON.stringify(ids)] : []));
  }

  async addPackage(actor: Actor, release: Package, archive: Buffer): Promise<StoredPackage> {
    const { db, audit, files } = this.store;
    const { ecosystem, name, version, filename, integrity } = release;
    const sha256 = await files.put(archive);
    return audit.atomically(() => {
      const added = db
        .prepare("INSERT OR IGNORE INTO packages VALUES (?, ?, ?, ?, ?, ?, ?, ?)")
        .run(sha256, ecosystem, packageKey(ecosystem, name), name, version, filename, integrity, actor.name);
      if (added.changes > 0) audit.record(actor, "package.add", `${name} ${version}`, { ecosystem, sha256 });
      return db
        .prepare<[string], StoredPackage>(`SELECT ${PACKAGE} FROM packages WHERE sha256 = ?`)
        .get(sha256) as StoredPackage;
    });
  }

  async addFix(actor: Actor, advisory: string, filename: string, patch: Buffer): Promise<StoredFix> {
    const { db, audit, files } = this.store;
    const sha256 = await files.put(patch);
    return audit.atomically(() => {
      const added = db
        .prepare("INSERT OR IGNORE INTO fixes VALUES (?, ?, ?, ?)")
        .run(advisory, sha256, filename, actor.name);
      if (added.changes > 0) audit.record(actor, "fix.add", advisory, { filename, sha256 });
      return this.fixes([advisory]).find((fix) => fix.sha256 === sha256) as StoredFix;
    });
  }

  remove(actor: Actor, sha256: string): void {
    const { db, audit } = this.store;
    audit.atomically(() => {
      const removed = ["packages", "fixes"].flatMap((table) =>
        db.prepare<[string], string>(`DELETE FROM ${table} WHERE sha256 = ? RETURNING filename`).pluck().all(sha256),
      );
      if (removed.length === 0) throw new Fault("not_found", `No package or fix has the hash ${sha256}.`);
      audit.record(actor, "supply.remove", removed.join(", "), { sha256 });
    });
  }
}
