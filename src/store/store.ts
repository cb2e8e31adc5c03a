import { join } from "node:path";
import { Blobs } from "./blobs.js";
import { openDatabase } from "./database.js";
import { Jobs } from "./jobs.js";
import { Preparations } from "./preparations.js";
import { Tokens } from "./tokens.js";

export interface Store {
  jobs: Jobs;
  preparations: Preparations;
  tokens: Tokens;
  close(): void;
}

export function openStore(home: string): Store {
  const db = openDatabase(join(home, "cofferdam.db"));
  return {
    jobs: new Jobs(db),
    preparations: new Preparations(db, new Blobs(join(home, "snapshots"))),
    tokens: new Tokens(db),
    close: () => void db.close(),
  };
}
