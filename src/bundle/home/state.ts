import { existsSync } from "node:fs";
import { join } from "node:path";
import Database from "better-sqlite3";
import { MIGRATIONS as ADVISORY_MIGRATIONS } from "../../advisories/tables.js";
import { homeSocket } from "../../model/running-server.js";
import { answers } from "../../net/sockets.js";
import { MIGRATIONS } from "../../store/migrations.js";
import { hasRunningJobs } from "../../store/store.js";

/** One release's installer reads this from another's, so fields may only be added. */
export interface HomeState {
  /** No database is from a later version than this one. */
  readable: boolean;
  busy: boolean;
  /** The number of the audit log's last entry. */
  entry: number;
}

function numberIn(path: string, query: string): number {
  if (!existsSync(path)) return 0;
  const db = new Database(path, { timeout: 30_000 });
  try {
    return Number(db.prepare(query).pluck().get());
  } finally {
    db.close();
  }
}

/** It migrates nothing, since a backup has yet to be made. */
export async function homeState(home: string): Promise<HomeState> {
  const main = join(home, "cofferdam.db");
  const version = numberIn(main, "PRAGMA user_version");
  const advisories = numberIn(join(home, "advisories.db"), "PRAGMA user_version");
  const has = (table: string): boolean =>
    numberIn(main, `SELECT count(*) FROM sqlite_schema WHERE name = '${table}'`) > 0;
  return {
    readable: version <= MIGRATIONS.length && advisories <= ADVISORY_MIGRATIONS.length,
    busy: (await answers(homeSocket(home))) || (version === MIGRATIONS.length && hasRunningJobs(home)),
    entry: has("audit") ? numberIn(main, "SELECT max(seq) FROM audit") : 0,
  };
}
