import { z } from "zod";
import { Fault } from "../base/errors.js";
import type { Package } from "../ecosystems/component.js";
import type { Actor } from "../store/audit.js";
import type { Store } from "../store/store.js";
import type { PackageStore, StoredPackage } from "./package-store.js";

const stored = { filename: z.string(), sha256: z.string(), addedBy: z.string() };
export const packageSchema = z.object({
  ecosystem: z.string(),
  name: z.string(),
  version: z.string(),
  integrity: z.string(),
  ...stored,
});
export const fixSchema = z.object({ advisory: z.string(), ...stored });
export type StoredFix = z.infer<typeof fixSchema>;

const FIX = "advisory, filename, sha256, added_by AS addedBy";

/** What analysts carry in for every source to use: releases of packages, and upstream fixes. */
export class Supplies {
  constructor(
    private readonly store: Store,
    private readonly packages: PackageStore,
  ) {}

  read({ sha256, filename }: StoredFix): Promise<Buffer> {
    return this.store.files.require(sha256, filename);
  }

  /** Of these advisories, or of all. */
  fixes(ids?: string[]): StoredFix[] {
    const wanted = ids ? "WHERE advisory IN (SELECT value FROM json_each(?))" : "";
    return this.store.db
      .prepare<string[], StoredFix>(`SELECT ${FIX} FROM fixes ${wanted} ORDER BY rowid DESC`)
      .all(...(ids ? [JSON.stringify(ids)] : []));
  }

  async addPackage(actor: Actor, release: Package, archive: Buffer): Promise<StoredPackage> {
    const { audit, files } = this.store;
    const { ecosystem, name, version, sha256 } = release;
    await files.put(archive);
    return audit.atomically(() => {
      const held = this.packages.releasesOf(ecosystem, name).find((each) => each.sha256 === sha256);
      if (held) return held;
      this.packages.enter(release, actor.name);
      audit.record(actor, "package.add", `${name} ${version}`, { ecosystem, sha256 });
      return { ...release, addedBy: actor.name };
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

  /** One patch may be the fix of several advisories, and is removed from one at a time. */
  remove(actor: Actor, sha256: string, advisory?: string): void {
    const { db, audit } = this.store;
    audit.atomically(() => {
      const fixes = db
        .prepare<[string, string | null], StoredFix>(
          `DELETE FROM fixes WHERE sha256 = ? AND upper(advisory) = upper(ifnull(?, advisory)) RETURNING ${FIX}`,
        )
        .all(sha256, advisory ?? null);
      if (fixes.length > 1)
        throw new Fault(
          "conflict",
          `That patch is the fix of ${fixes.map((fix) => fix.advisory).join(" and ")}. Name the advisory to remove it from.`,
        );
      const removed = [...(advisory ? [] : this.packages.remove(sha256)), ...fixes.map(({ filename }) => filename)];
      if (removed.length === 0)
        throw new Fault(
          "not_found",
          `No ${advisory ? `fix of ${advisory}` : "package or fix"} has the hash ${sha256}.`,
        );
      audit.record(actor, "supply.remove", removed.join(", "), { sha256, advisory });
    });
  }
}
