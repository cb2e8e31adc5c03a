import Database from "better-sqlite3";
import { Fault, messageOf } from "../base/errors.js";

/** Migration n takes a database from version n - 1 to n. Append to this list; never edit a released entry. */
const MIGRATIONS = [
  `CREATE TABLE jobs (
     id TEXT PRIMARY KEY,
     kind TEXT NOT NULL,
     subject TEXT NOT NULL,
     state TEXT NOT NULL CHECK (state IN ('running', 'finished', 'failed', 'abandoned')),
     lease TEXT NOT NULL UNIQUE,
     holder TEXT NOT NULL,
     expires_at INTEGER NOT NULL,
     started_at INTEGER NOT NULL,
     ended_at INTEGER,
     result TEXT
   ) STRICT;
   CREATE INDEX running_jobs ON jobs (state) WHERE state = 'running';
   CREATE TABLE events (
     id INTEGER PRIMARY KEY,
     job TEXT NOT NULL REFERENCES jobs (id),
     event TEXT NOT NULL
   ) STRICT;
   CREATE INDEX events_by_job ON events (job, id);
   CREATE TABLE preparations (
     key TEXT PRIMARY KEY,
     folder TEXT NOT NULL,
     baseline TEXT NOT NULL,
     snapshot TEXT NOT NULL
   ) STRICT;`,
  `CREATE TABLE tokens (
     id TEXT PRIMARY KEY,
     name TEXT NOT NULL,
     role TEXT NOT NULL CHECK (role IN ('viewer', 'analyst', 'approver', 'admin')),
     background INTEGER NOT NULL,
     sha256 TEXT NOT NULL UNIQUE,
     created_at INTEGER NOT NULL,
     revoked_at INTEGER
   ) STRICT;`,
];

export type Connection = Database.Database;

function migrate(db: Connection): void {
  const version = db.pragma("user_version", { simple: true }) as number;
  if (version > MIGRATIONS.length) {
    throw new Error(`it has version ${version}, from a later Cofferdam; this one reads up to ${MIGRATIONS.length}`);
  }
  if (version === MIGRATIONS.length) return;
  for (const migration of MIGRATIONS.slice(version)) db.exec(migration);
  db.pragma(`user_version = ${MIGRATIONS.length}`);
}

export function openDatabase(path: string): Connection {
  try {
    const db = new Database(path, { timeout: 30_000 });
    db.pragma("journal_mode = WAL");
    db.pragma("synchronous = FULL");
    db.pragma("foreign_keys = ON");
    db.transaction(migrate).immediate(db);
    return db;
  } catch (error) {
    if (/bindings file|NODE_MODULE_VERSION/.test(messageOf(error))) {
      throw new Fault("not_set_up", "The SQLite module is not built for this Node. Run `cofferdam setup`.");
    }
    throw new Fault("store_failed", `Cannot open the database ${path}: ${messageOf(error)}.`);
  }
}
