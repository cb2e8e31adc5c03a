import { join } from "node:path";
import { isFault } from "../base/errors.js";
import { AuditLog } from "./audit.js";
import { Blobs } from "./blobs.js";
import { type Connection, openDatabase } from "./database.js";
import { Jobs } from "./jobs.js";
import { Preparations } from "./preparations.js";
import { Questions } from "./questions.js";
import { SettingsStore } from "./settings.js";
import { Tokens } from "./tokens.js";
import { Trees } from "./trees.js";

export interface Store {
  db: Connection;
  /** Sources, packages and fixes. Unlike snapshots, they cannot be made again. */
  files: Blobs;
  trees: Trees;
  audit: AuditLog;
  settings: SettingsStore;
  jobs: Jobs;
  preparations: Preparations;
  questions: Questions;
  tokens: Tokens;
  close(): void;
}

export function openStore(home: string): Store {
  const db = openDatabase(join(home, "cofferdam.db"));
  const audit = new AuditLog(db);
  const files = new Blobs(join(home, "files"));
  return {
    db,
    files,
    trees: new Trees(files, join(home, "unpacked")),
    audit,
    settings: new SettingsStore(db, audit),
    jobs: new Jobs(db),
    preparations: new Preparations(db, new Blobs(join(home, "snapshots"))),
    questions: new Questions(db, audit),
    tokens: new Tokens(db, audit),
    close: () => void db.close(),
  };
}

/** Nothing can be running on a database that cannot be opened. */
export function hasRunningJobs(home: string): boolean {
  try {
    const store = openStore(home);
    try {
      store.jobs.abandonExpired();
      return store.jobs.latest(1000).some(({ state }) => state === "running");
    } finally {
      store.close();
    }
  } catch (error) {
    if (isFault(error, "not_set_up")) throw error;
    return false;
  }
}
