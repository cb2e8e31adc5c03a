import { join } from "node:path";
import { type Connection, openDatabase } from "../store/database.js";
import type { AdvisoryLine } from "./advisory.js";

/** `records` and the EPSS columns are what was imported. All else follows from them, in the same transaction. */
export const MIGRATIONS = [
  `CREATE TABLE records (key INTEGER PRIMARY KEY, feed TEXT NOT NULL, body TEXT NOT NULL) STRICT;
   CREATE INDEX records_of_kev ON records (key) WHERE feed = 'kev';

   -- Each id and alias of each record. own: it is the record's id. cves: how many CVEs the record names.
   CREATE TABLE names (
     name TEXT, record INTEGER, own INTEGER NOT NULL, cves INTEGER NOT NULL, PRIMARY KEY (name, record)
   ) STRICT, WITHOUT ROWID;
   CREATE TABLE packages (
     ecosystem TEXT, name TEXT, record INTEGER, PRIMARY KEY (ecosystem, name, record)
   ) STRICT, WITHOUT ROWID;

   CREATE TABLE advisories (
     key INTEGER PRIMARY KEY,
     id TEXT NOT NULL COLLATE NOCASE UNIQUE,
     rank INTEGER NOT NULL DEFAULT 0,
     kev INTEGER NOT NULL DEFAULT 0,
     epss REAL,
     epss_date TEXT,
     cvss REAL,
     withdrawn INTEGER NOT NULL DEFAULT 0,
     published TEXT,
     aliases TEXT NOT NULL DEFAULT '[]',
     summary TEXT NOT NULL DEFAULT ''
   ) STRICT;
   CREATE INDEX advisories_by_rank ON advisories (rank);
   CREATE TABLE members (advisory INTEGER, record INTEGER, PRIMARY KEY (advisory, record)) STRICT, WITHOUT ROWID;
   CREATE INDEX members_by_record ON members (record);
   CREATE VIRTUAL TABLE words USING fts5 (
     text, content = '', contentless_delete = 1, detail = none, tokenize = 'porter ascii'
   );
   -- Room for a whole batch, and fewer merges: with the defaults, indexing is the largest cost of an import.
   INSERT INTO words (words, rank) VALUES ('hashsize', 33554432), ('automerge', 8);

   CREATE TABLE feeds (feed TEXT PRIMARY KEY, records INTEGER NOT NULL, as_of TEXT, imported_at TEXT NOT NULL) STRICT;`,
  "ALTER TABLE records ADD COLUMN added_by TEXT",
];

export function openTables(home: string): Connection {
  return openDatabase(join(home, "advisories.db"), MIGRATIONS);
}

export interface AdvisoryRow extends Omit<AdvisoryLine, "aliases" | "kev" | "withdrawn"> {
  key: number;
  aliases: string;
  kev: number;
  withdrawn: number;
}

export function toLine({ id, aliases, summary, withdrawn, published, kev, epss, cvss }: AdvisoryRow): AdvisoryLine {
  const names = JSON.parse(aliases) as string[];
  return { id, aliases: names, summary, withdrawn: withdrawn === 1, published, kev: kev === 1, epss, cvss };
}
