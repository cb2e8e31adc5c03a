import type { Blobs } from "./blobs.js";
import type { Connection } from "./database.js";

export interface Preparation {
  baseline: unknown;
  snapshot: Buffer;
}

/** What preparing a task found, by the hash of all that went into it. It is a cache: a lost entry is made again. */
export class Preparations {
  constructor(
    private readonly db: Connection,
    private readonly blobs: Blobs,
  ) {}

  async load(key: string): Promise<Preparation | undefined> {
    const row = this.db
      .prepare<[string], { baseline: string; snapshot: string }>(
        "SELECT baseline, snapshot FROM preparations WHERE key = ?",
      )
      .get(key);
    const snapshot = row && (await this.blobs.get(row.snapshot));
    return snapshot && { baseline: JSON.parse(row.baseline), snapshot };
  }

  /** The baseline alone, which is quick to read. */
  baseline(key: string): unknown {
    const json = this.db.prepare<[string], string>("SELECT baseline FROM preparations WHERE key = ?").pluck().get(key);
    return json && JSON.parse(json);
  }

  /** Replaces what earlier versions of the task in `folder` left, so that editing a task does not fill the disk. */
  async save(key: string, folder: string, { baseline, snapshot }: Preparation): Promise<void> {
    const hash = await this.blobs.put(snapshot);
    const unused = this.db.transaction(() => {
      const replaced = this.db
        .prepare<[string, string], string>("DELETE FROM preparations WHERE key = ? OR folder = ? RETURNING snapshot")
        .pluck()
        .all(key, folder);
      this.db.prepare("INSERT INTO preparations VALUES (?, ?, ?, ?)").run(key, folder, JSON.stringify(baseline), hash);
      return replaced.filter((old) => !this.db.prepare("SELECT 1 FROM preparations WHERE snapshot = ?").get(old));
    })();
    for (const old of unused) await this.blobs.remove(old);
  }

  /** Removes the entries of the folders that `isGone` names. */
  async forget(isGone: (folder: string) => boolean): Promise<void> {
    const rows = this.db
      .prepare<[], { key: string; folder: string; snapshot: string }>("SELECT key, folder, snapshot FROM preparations")
      .all();
    for (const { key, snapshot } of rows.filter(({ folder }) => isGone(folder))) {
      this.db.prepare("DELETE FROM preparations WHERE key = ?").run(key);
      if (!this.db.prepare("SELECT 1 FROM preparations WHERE snapshot = ?").get(snapshot))
        await this.blobs.remove(snapshot);
    }
  }
}
