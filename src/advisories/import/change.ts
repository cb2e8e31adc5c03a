import { NO_RISK, rankOf } from "../advisory.js";
import type { Score } from "../formats/epss.js";
import type { KevCatalogue } from "../formats/kev.js";
import { lookupKeysOf } from "../package-names.js";
import { baseEcosystem, type FeedName, type FeedRecord, isCve, namesOf } from "../record.js";
import { Grouping } from "./grouping.js";
import type { Statements } from "./statements.js";

export type ImportOutcome = "imported" | "current" | "older";

export interface ImportTerms {
  /** Who imports. */
  by?: string;
  /** A record replaces the stored copy, whatever their dates. */
  replace?: boolean;
}

interface StoredRecord {
  key: number;
  body: string;
}

/** Indexes and batch queries list records by id and date alone. Such a stub is no copy of the record. */
function isStub({ feed, summary, details, affected, withdrawn }: FeedRecord): boolean {
  return feed === "osv" && !summary && !details && affected.length === 0 && !withdrawn;
}

const DAY_MS = 24 * 60 * 60 * 1000;

/** Allows one day ahead, since a feed's time zone may be ahead of ours. */
const latestPlausibleDate = (): string => new Date(Date.now() + DAY_MS).toISOString();

/** A date in the future counts as none, or one wrong file would look fresh and keep newer ones out for good. */
const unlessInFuture = (date: string | null | undefined): string => (date && date <= latestPlausibleDate() ? date : "");

function isOlder(record: FeedRecord, existing: FeedRecord): boolean {
  return isStub(record) === isStub(existing)
    ? (record.modified ?? "") < unlessInFuture(existing.modified)
    : isStub(record);
}

function packagesOf({ affected }: FeedRecord): [ecosystem: string, name: string][] {
  return affected.flatMap((entry) =>
    lookupKeysOf(entry).map((key): [string, string] => [baseEcosystem(entry.ecosystem), key]),
  );
}

/** The writes of one transaction. `finish` leaves every table in agreement with the records. */
export class Change {
  readonly #grouping: Grouping;
  readonly #feeds = new Map<FeedName, { added: number; asOf: string }>();

  constructor(
    private readonly sql: Statements,
    private readonly terms: ImportTerms,
  ) {
    this.#grouping = new Grouping(sql);
  }

  #updateFeedTotals(feed: FeedName, added: number, date: string | null = null): void {
    const noted = this.#feeds.get(feed) ?? { added: 0, asOf: "" };
    const asOf = [noted.asOf, unlessInFuture(date)].sort().at(-1) as string;
    this.#feeds.set(feed, { added: noted.added + added, asOf });
  }

  #add(record: FeedRecord, body: string): void {
    const key = this.sql.run(
      "INSERT INTO records (feed, body, added_by) VALUES (?, ?, ?)",
      record.feed,
      body,
      this.terms.by ?? null,
    );
    const names = namesOf(record);
    const cves = names.filter(isCve).length;
    for (const name of names) {
      this.sql.run("INSERT INTO names VALUES (?, ?, ?, ?)", name, key, Number(name === names[0]), cves);
    }
    for (const named of packagesOf(record)) this.sql.run("INSERT OR IGNORE INTO packages VALUES (?, ?, ?)", named, key);
    this.#grouping.added(key, record);
    this.#updateFeedTotals(record.feed, 1, record.modified);
  }

  #remove(key: number, record: FeedRecord): void {
    this.sql.run("DELETE FROM records WHERE key = ?", key);
    for (const name of namesOf(record)) this.sql.run("DELETE FROM names WHERE name = ? AND record = ?", name, key);
    for (const named of packagesOf(record)) {
      this.sql.run("DELETE FROM packages WHERE ecosystem = ? AND name = ? AND record = ?", named, key);
    }
    this.#grouping.removed(key, record);
    this.#updateFeedTotals(record.feed, -1);
  }

  record(record: FeedRecord, body = JSON.stringify(record)): ImportOutcome {
    const [existing] = this.sql.all<StoredRecord>(
      "SELECT key, body FROM names JOIN records ON key = record WHERE name = ? AND own AND feed = ?",
      [record.id.toUpperCase(), record.feed],
    );
    if (existing?.body === body) {
      this.#updateFeedTotals(record.feed, 0);
      return "current";
    }
    if (existing) {
      const before = JSON.parse(existing.body) as FeedRecord;
      if (!this.terms.replace && isOlder(record, before)) return "older";
      this.#remove(existing.key, before);
    }
    this.#add(record, body);
    return "imported";
  }

  score({ cve, epss, date }: Score): ImportOutcome {
    const [existing] = this.sql.all<{
      key: number;
      kev: number;
      cvss: number | null;
      epss: number | null;
      date: string | null;
    }>("SELECT key, kev, cvss, epss, epss_date AS date FROM advisories WHERE id = ?", cve);
    if (unlessInFuture(date) < unlessInFuture(existing?.date)) return "older";
    this.#updateFeedTotals("epss", Number((existing?.epss ?? null) === null), date);
    if (existing?.epss === epss && existing.date === date) return "current";
    const rank = rankOf(existing ? { kev: existing.kev === 1, cvss: existing.cvss, epss } : { ...NO_RISK, epss });
    if (existing)
      this.sql.run(
        "UPDATE advisories SET epss = ?, epss_date = ?, rank = ? WHERE key = ?",
        epss,
        date,
        rank,
        existing.key,
      );
    else this.sql.run("INSERT INTO advisories (id, epss, epss_date, rank) VALUES (?, ?, ?, ?)", cve, epss, date, rank);
    return "imported";
  }

  /** An older catalogue is refused whole, as it would bring back the entries that CISA has since taken off. */
  catalogue({ entries, asOf, whole }: KevCatalogue): ImportOutcome[] {
    const [stored] = this.sql.column<string | null>("SELECT as_of FROM feeds WHERE feed = 'kev'");
    const dates = [unlessInFuture(stored), this.#feeds.get("kev")?.asOf ?? ""];
    // A date that comes from the entries is only a day.
    if (asOf && dates.some((existing) => asOf < (whole ? existing : existing.slice(0, 10))))
      return entries.map(() => "older");
    this.#updateFeedTotals("kev", 0, asOf);
    const listed = new Set(entries.map(({ id }) => id));
    if (whole && unlessInFuture(asOf)) {
      for (const { key, body } of this.sql.all<StoredRecord>("SELECT key, body FROM records WHERE feed = 'kev'")) {
        const record = JSON.parse(body) as FeedRecord;
        if (!listed.has(record.id)) this.#remove(key, record);
      }
    }
    return entries.map((entry) => this.record(entry));
  }

  finish(): void {
    this.#grouping.settle();
    for (const [feed, { added, asOf }] of this.#feeds) {
      this.sql.run(
        `INSERT INTO feeds VALUES (?, ?, nullif(?, ''), ?) ON CONFLICT DO UPDATE SET
           records = records + excluded.records,
           as_of = nullif(max(iif(as_of <= ?, as_of, ''), ifnull(excluded.as_of, '')), ''),
           imported_at = excluded.imported_at`,
        [feed, added, asOf, new Date().toISOString(), latestPlausibleDate()],
      );
    }
  }
}
