import type { Statement } from "better-sqlite3";
import { sha256 } from "../base/hash.js";
import type { Connection } from "../store/database.js";
import { type Advisory, type AdvisoryLine, type Feed, packageKey } from "./advisory.js";
import { mergeAdvisory } from "./merge.js";
import { lookupKeysOf } from "./package-names.js";
import { baseEcosystem, type FeedRecord } from "./record.js";
import { searchKeys } from "./search.js";
import { type AdvisoryRow, openTables, toLine } from "./tables.js";

/** Whether one is the other, or a release of it: "Debian" covers "Debian:12", and "Debian:11" does not. */
function overlap(a: string, b: string): boolean {
  return `${a}:`.startsWith(`${b}:`) || `${b}:`.startsWith(`${a}:`);
}

/** Reads the advisory store. Each answer comes from one snapshot, whatever an import is doing meanwhile. */
export class Advisories {
  readonly #db: Connection;
  readonly #byKey: Statement<[number], AdvisoryRow>;
  readonly #byId: Statement<[string], AdvisoryRow>;
  readonly #byAlias: Statement<[string], AdvisoryRow>;
  readonly #byPackage: Statement<[string, string], AdvisoryRow>;
  readonly #bodies: Statement<[number], string>;

  constructor(readonly home: string) {
    const db = openTables(home);
    this.#db = db;
    this.#byKey = db.prepare("SELECT * FROM advisories WHERE key = ?");
    this.#byId = db.prepare("SELECT * FROM advisories WHERE id = ?");
    this.#byAlias = db.prepare(
      `SELECT advisories.* FROM names JOIN members USING (record) JOIN advisories ON key = advisory
       WHERE name = ? ORDER BY own DESC, cves, withdrawn, rank DESC, id LIMIT 1`,
    );
    this.#byPackage = db.prepare(
      `SELECT * FROM advisories WHERE key IN (
         SELECT advisory FROM packages JOIN members USING (record) WHERE ecosystem = ? AND name = ?
       ) ORDER BY rank DESC, id`,
    );
    this.#bodies = db
      .prepare<[number], string>("SELECT body FROM members JOIN records ON key = record WHERE advisory = ?")
      .pluck();
  }

  #row(id: string): AdvisoryRow | undefined {
    const name = id.trim().toUpperCase();
    return this.#byId.get(name) ?? this.#byAlias.get(name);
  }

  #mergedAdvisory(row: AdvisoryRow): Advisory {
    const records = this.#bodies.all(row.key).map((body) => JSON.parse(body) as FeedRecord);
    return mergeAdvisory(toLine(row), records);
  }

  /** By any alias, in any letter case. The id of a record of several CVEs gives the one that ranks highest. */
  find(id: string): Advisory | undefined {
    return this.#db.transaction(() => {
      const row = this.#row(id);
      return row && this.#mergedAdvisory(row);
    })();
  }

  /** The records that say what it affects, each with whoever imported it. */
  origins(id: string): { name: string; sha256: string; by?: string }[] {
    const query = `SELECT feed, body, added_by AS by FROM members JOIN records ON key = record
                   WHERE advisory = ? AND json_array_length(body, '$.affected') + json_array_length(body, '$.references') > 0`;
    return this.#db
      .prepare<[number], { feed: string; body: string; by: string | null }>(query)
      .all(this.#row(id)?.key ?? -1)
      .map(({ feed, body, by }) => ({
        name: `the ${feed.toUpperCase()} record ${(JSON.parse(body) as FeedRecord).id}`,
        sha256: sha256(body),
        by: by ?? undefined,
      }));
  }

  line(id: string): AdvisoryLine | undefined {
    const row = this.#row(id);
    return row && toLine(row);
  }

  search(query: string, page: { limit: number; offset: number }): { advisories: AdvisoryLine[]; more: boolean } {
    return this.#db.transaction(() => {
      const end = page.offset + page.limit;
      const keys = searchKeys(this.#db, query, end + 1);
      const rows = keys.slice(page.offset, end).flatMap((key) => this.#byKey.get(key) ?? []);
      return { advisories: rows.map(toLine), more: keys.length > end };
    })();
  }

  /** The advisories with an entry that may mean this package, highest rank first. Withdrawn ones are among them, marked. */
  naming(ecosystem: string, name: string): Advisory[] {
    const base = baseEcosystem(ecosystem);
    const key = packageKey(base, name);
    const found = this.#db.transaction(() => this.#byPackage.all(base, key).map((row) => this.#mergedAdvisory(row)))();
    return found.filter(({ affected }) =>
      affected.some((entry) => overlap(entry.ecosystem, ecosystem) && lookupKeysOf(entry).includes(key)),
    );
  }

  /** The ids of those first published on or after `from`, and before `before`. Withdrawn ones are left out. */
  publishedBetween(from: string, before: string): string[] {
    const query = "SELECT id FROM advisories WHERE published >= ? AND published < ? AND NOT withdrawn";
    return this.#db.prepare<[string, string], string>(query).pluck().all(from, before);
  }

  feeds(): Feed[] {
    return this.#db
      .prepare<[], Feed>("SELECT feed, records, as_of AS asOf, imported_at AS importedAt FROM feeds ORDER BY feed")
      .all();
  }

  close(): void {
    this.#db.close();
  }
}
