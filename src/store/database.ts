import Database from "better-sqlite3";
import { asFault, Fault, isDiskFull, messageOf } from "../base/errors.js";
import { MIGRATIONS } from "./migrations.js";

export type Connection = Database.Database;

function migrate(db: Connection, migrations: readonly string[]): void {
  const version = db.pragma("user_version", { simple: true }) as number;
  if (version > migrations.length) {
    throw new Error(`it has version ${version}, from a later Cofferdam; this one reads up to ${migrations.length}`);
  }
  for (const migration of migrations.slice(version)) db.exec(migration);
  db.pragma(`user_version = ${migrations.length}`);
}

/** Migration n takes a database from version n - 1 to n. Append to the list; never edit a released entry. */
export function openDatabase(path: string, migrations: readonly string[] = MIGRATIONS): Connection {
  try {
    const db = new Database(path, { timeout: 30_000 });
    db.pragma("journal_mode = WAL");
    db.pragma("synchronous = FULL");
    db.pragma("foreign_keys = ON");
    // One that is up to date opens without waiting for a writer.
    if (db.pragma("user_version", { simple: true }) !== migrations.length)
      db.transaction(migrate).immediate(db, migrations);
    return db;
  } catch (error) {
    if (isDiskFull(error)) throw asFault(error);
    if (/bindings file|NODE_MODULE_VERSION/.test(messageOf(error))) {
      throw new Fault("not_set_up", "The SQLite module is not built for this Node. Run `cofferdam setup`.");
    }
    throw new Fault("store_failed", `Cannot open the database ${path}: ${messageOf(error)}.`);
  }
}
