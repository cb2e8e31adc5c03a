import { rankOf } from "../advisory.js";
import { byPreference, mergeLine, speaking } from "../merge.js";
import { type FeedRecord, isCve, namesOf } from "../record.js";
import { searchableText } from "../search.js";
import type { Statements } from "./statements.js";

/**
 * Decides which advisories each record is part of, for one transaction.
 *
 * A record that names CVEs is part of exactly those. Records that name none form a group through the names they share.
 * The group is part of every CVE of a record that shares a name with it, or else is an advisory of its own.
 * Groups are never joined through a CVE's id, so two CVEs are never merged.
 */
export class Grouping {
  readonly #records = new Map<number, FeedRecord>();
  /** Names whose group may have changed. */
  readonly #touched = new Set<string>();
  /** Advisories to merge again, and whether this transaction made them. */
  readonly #stale = new Map<number, boolean>();

  constructor(private readonly sql: Statements) {}

  #record(key: number): FeedRecord {
    const known = this.#records.get(key);
    if (known) return known;
    const [body = ""] = this.sql.column<string>("SELECT body FROM records WHERE key = ?", key);
    return JSON.parse(body) as FeedRecord;
  }

  #touch(record: FeedRecord): void {
    for (const name of namesOf(record)) if (!isCve(name)) this.#touched.add(name);
  }

  #leave(key: number): void {
    const left = this.sql.column<number>("SELECT advisory FROM members WHERE record = ?", key);
    for (const advisory of left) if (!this.#stale.has(advisory)) this.#stale.set(advisory, false);
    if (left.length > 0) this.sql.run("DELETE FROM members WHERE record = ?", key);
  }

  #join(key: number, ids: Iterable<string>): void {
    for (const id of ids) {
      const [held] = this.sql.column<number>("SELECT key FROM advisories WHERE id = ?", id);
      const advisory = held ?? this.sql.run("INSERT INTO advisories (id) VALUES (?)", id);
      if (!this.#stale.has(advisory)) this.#stale.set(advisory, held === undefined);
      this.sql.run("INSERT INTO members VALUES (?, ?)", advisory, key);
    }
  }

  added(key: number, record: FeedRecord): void {
    this.#records.set(key, record);
    this.#touch(record);
    this.#join(key, namesOf(record).filter(isCve));
  }

  removed(key: number, record: FeedRecord): void {
    this.#records.delete(key);
    this.#touch(record);
    this.#leave(key);
  }

  /** Places the group that holds this name, and returns all its names. */
  #regroup(start: string): Set<string> {
    const names = new Set([start]);
    const group = new Map<number, FeedRecord>();
    const linkedCveRecords = new Set<number>();
    for (const name of names) {
      const sql = "SELECT record, cves FROM names WHERE name = ?";
      for (const { record: key, cves } of this.sql.all<{ record: number; cves: number }>(sql, name)) {
        if (cves > 0) linkedCveRecords.add(key);
        else if (!group.has(key)) {
          const record = this.#record(key);
          group.set(key, record);
          for (const other of namesOf(record)) names.add(other);
        }
      }
    }
    const [first] = [...group.values()].sort(byPreference);
    if (!first) return names;
    const cves = new Set([...linkedCveRecords].flatMap((key) => namesOf(this.#record(key)).filter(isCve)));
    for (const key of group.keys()) {
      this.#leave(key);
      this.#join(key, cves.size > 0 ? cves : [first.id]);
    }
    return names;
  }

  #merge(key: number, fresh: boolean): void {
    const { sql } = this;
    const records = sql
      .column<number>("SELECT record FROM members WHERE advisory = ?", key)
      .map((k) => this.#record(k));
    const [row] = sql.all<{ id: string; epss: number | null }>("SELECT id, epss FROM advisories WHERE key = ?", key);
    if (!row) return;
    if (!fresh) sql.run("DELETE FROM words WHERE rowid = ?", key);
    if (records.length === 0 && row.epss === null) {
      sql.run("DELETE FROM advisories WHERE key = ?", key);
      return;
    }
    const { aliases, summary, withdrawn, published, kev, cvss } = mergeLine(row.id, records);
    sql.run(
      "UPDATE advisories SET aliases = ?, summary = ?, withdrawn = ?, published = ?, kev = ?, cvss = ?, rank = ? WHERE key = ?",
      [JSON.stringify(aliases), summary, Number(withdrawn), published, Number(kev), cvss],
      [rankOf({ kev, cvss, epss: row.epss }), key],
    );
    sql.run("INSERT INTO words (rowid, text) VALUES (?, ?)", key, searchableText(speaking(records)));
  }

  /** Brings up to date every advisory that the added and removed records bear on. */
  settle(): void {
    for (const name of this.#touched) for (const done of this.#regroup(name)) this.#touched.delete(done);
    // The full-text index writes out its buffer whenever a key is lower than the one before.
    for (const [key, fresh] of [...this.#stale].sort(([a], [b]) => a - b)) this.#merge(key, fresh);
  }
}
