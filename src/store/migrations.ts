/** Of cofferdam.db. Append to this list; never edit a released entry. */
export const MIGRATIONS = [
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
