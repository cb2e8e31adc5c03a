import { join } from "node:path";
import { Audit } from "./audit.js";
import { Blobs } from "./blobs.js";
import { type Connection, openDatabase } from "./database.js";
import { Jobs } from "./jobs.js";
import { Preparations } from "./preparations.js";
import { Settings } from "./settings.js";
import { Tokens } from "./tokens.js";

export interface Store {
  db: Connection;
  /** Sources, packages and fixes. Unlike snapshots, they cannot be made again. */
  files: Blobs;
  audit: Audit;
  settings: Settings;
  jobs: Jobs;
  preparations: Preparations;
  tokens: Tokens;
  close(): void;
}

export function openStore(home: string): Store {
  const db = openDatabase(join(home, "cofferdam.db"));
  const audit = new Audit(db);
  return {
    db,
    files: new Blobs(join(home, "files")),
    audit,
    settings: new Settings(db, audit),
    jobs: new Jobs(db),
    preparations: new Preparations(db, new Blobs(join(home, "snapshots"))),
    tokens: new Tokens(db, audit),
    close: () => void db.close(),
  };
}
