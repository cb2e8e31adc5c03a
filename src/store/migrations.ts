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
  `ALTER TABLE tokens ADD COLUMN owner TEXT;
   CREATE TABLE users (
     name TEXT PRIMARY KEY COLLATE NOCASE,
     role TEXT NOT NULL CHECK (role IN ('viewer', 'analyst', 'approver', 'admin')),
     password TEXT,
     certificate TEXT UNIQUE,
     disabled INTEGER NOT NULL DEFAULT 0,
     locked INTEGER NOT NULL DEFAULT 0,
     failures TEXT NOT NULL DEFAULT '[]',
     created_at INTEGER NOT NULL,
     signed_in_at INTEGER
   ) STRICT;
   CREATE TABLE invitations (
     sha256 TEXT PRIMARY KEY,
     user TEXT COLLATE NOCASE REFERENCES users (name),
     expires_at INTEGER NOT NULL
   ) STRICT;
   CREATE TABLE sessions (
     sha256 TEXT PRIMARY KEY,
     user TEXT NOT NULL COLLATE NOCASE REFERENCES users (name),
     started_at INTEGER NOT NULL,
     active_at INTEGER NOT NULL
   ) STRICT;
   CREATE TABLE audit (
     seq INTEGER PRIMARY KEY AUTOINCREMENT,
     at TEXT NOT NULL,
     actor TEXT NOT NULL,
     via TEXT NOT NULL,
     action TEXT NOT NULL,
     subject TEXT NOT NULL,
     outcome TEXT NOT NULL,
     detail TEXT NOT NULL,
     hash TEXT NOT NULL
   ) STRICT;
   CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL) STRICT;
   CREATE TABLE sources (
     name TEXT PRIMARY KEY COLLATE NOCASE,
     tree TEXT NOT NULL,
     bundle TEXT,
     dependencies TEXT,
     commands TEXT NOT NULL,
     about TEXT NOT NULL,
     inventory TEXT NOT NULL
   ) STRICT;
   CREATE TABLE packages (
     sha256 TEXT PRIMARY KEY,
     ecosystem TEXT NOT NULL,
     key TEXT NOT NULL,
     name TEXT NOT NULL,
     version TEXT NOT NULL,
     filename TEXT NOT NULL,
     integrity TEXT NOT NULL,
     added_by TEXT NOT NULL COLLATE NOCASE
   ) STRICT;
   CREATE INDEX packages_by_name ON packages (ecosystem, key);
   CREATE TABLE fixes (
     advisory TEXT NOT NULL COLLATE NOCASE,
     sha256 TEXT NOT NULL,
     filename TEXT NOT NULL,
     added_by TEXT NOT NULL COLLATE NOCASE,
     PRIMARY KEY (advisory, sha256)
   ) STRICT;
   CREATE TABLE reports (
     id INTEGER PRIMARY KEY AUTOINCREMENT,
     name TEXT NOT NULL,
     format TEXT NOT NULL,
     source TEXT,
     imported_by TEXT NOT NULL,
     imported_at INTEGER NOT NULL,
     findings INTEGER
   ) STRICT;
   CREATE TABLE findings (
     id INTEGER PRIMARY KEY,
     report INTEGER NOT NULL REFERENCES reports (id) ON DELETE CASCADE,
     advisory TEXT NOT NULL,
     rank INTEGER NOT NULL,
     finding TEXT NOT NULL
   ) STRICT;
   CREATE INDEX findings_by_rank ON findings (report, rank DESC, id);
   CREATE INDEX findings_by_advisory ON findings (advisory);
   CREATE TABLE cases (
     id INTEGER PRIMARY KEY AUTOINCREMENT,
     advisory TEXT NOT NULL COLLATE NOCASE,
     source TEXT NOT NULL COLLATE NOCASE REFERENCES sources (name),
     state TEXT NOT NULL,
     priority INTEGER NOT NULL,
     rank INTEGER NOT NULL,
     run INTEGER NOT NULL,
     job TEXT,
     crashes INTEGER NOT NULL DEFAULT 0,
     verdict TEXT,
     grade TEXT,
     route TEXT,
     submitted_by TEXT NOT NULL,
     created_at INTEGER NOT NULL,
     updated_at INTEGER NOT NULL,
     words TEXT NOT NULL,
     about TEXT NOT NULL,
     decision TEXT,
     UNIQUE (advisory, source)
   ) STRICT;
   CREATE INDEX case_queue ON cases (state, priority DESC, rank DESC, id);
   CREATE INDEX cases_by_rank ON cases (priority DESC, rank DESC, id);
   CREATE TABLE runs (
     case_id INTEGER NOT NULL REFERENCES cases (id) ON DELETE CASCADE,
     number INTEGER NOT NULL,
     requested_by TEXT NOT NULL COLLATE NOCASE,
     requested_at INTEGER NOT NULL,
     wishes TEXT NOT NULL,
     ended_at INTEGER,
     result TEXT,
     patch BLOB,
     PRIMARY KEY (case_id, number)
   ) STRICT;
   CREATE TABLE case_events (
     id INTEGER PRIMARY KEY AUTOINCREMENT,
     case_id INTEGER NOT NULL REFERENCES cases (id) ON DELETE CASCADE,
     run INTEGER NOT NULL,
     at INTEGER NOT NULL,
     event TEXT NOT NULL
   ) STRICT;
   CREATE INDEX case_events_by_case ON case_events (case_id, id);`,
  `CREATE TABLE eval_runs (
     id INTEGER PRIMARY KEY AUTOINCREMENT,
     manifest TEXT NOT NULL,
     job TEXT,
     created_at INTEGER NOT NULL,
     ended_at INTEGER,
     summary TEXT
   ) STRICT;
   CREATE TABLE eval_tasks (
     run INTEGER NOT NULL REFERENCES eval_runs (id) ON DELETE CASCADE,
     task TEXT NOT NULL,
     kind TEXT NOT NULL,
     sha256 TEXT,
     images TEXT,
     UNIQUE (run, task)
   ) STRICT;
   -- An attempt has a row once it has ended. Without a grade or an error, it waits to be graded.
   CREATE TABLE eval_attempts (
     run INTEGER NOT NULL REFERENCES eval_runs (id) ON DELETE CASCADE,
     task TEXT NOT NULL,
     attempt INTEGER NOT NULL,
     effort TEXT NOT NULL,
     standing TEXT,
     grade TEXT,
     error TEXT,
     failures INTEGER NOT NULL,
     answer BLOB,
     transcript TEXT NOT NULL,
     UNIQUE (run, task, attempt)
   ) STRICT;`,
  `CREATE TABLE training_marks (mark TEXT PRIMARY KEY, used_by TEXT NOT NULL, at INTEGER NOT NULL) STRICT;`,
  // A registry may serve the same bytes under several names, as it does a go.mod that did not change.
  `CREATE TABLE package_files (
     sha256 TEXT NOT NULL,
     ecosystem TEXT NOT NULL,
     key TEXT NOT NULL,
     name TEXT NOT NULL,
     version TEXT NOT NULL,
     filename TEXT NOT NULL,
     integrity TEXT NOT NULL,
     added_by TEXT NOT NULL COLLATE NOCASE,
     PRIMARY KEY (ecosystem, key, version, filename, sha256)
   ) STRICT;
   INSERT INTO package_files SELECT * FROM packages ORDER BY rowid;
   DROP TABLE packages;
   ALTER TABLE package_files RENAME TO packages;
   CREATE INDEX packages_by_hash ON packages (sha256);
   CREATE TABLE package_records (
     ecosystem TEXT NOT NULL,
     key TEXT NOT NULL,
     version TEXT NOT NULL,
     record TEXT NOT NULL,
     PRIMARY KEY (ecosystem, key, version)
   ) STRICT;
   CREATE TABLE answered_needs (need TEXT PRIMARY KEY) STRICT;`,
  `UPDATE eval_attempts SET grade = json_set(grade, '$.letter', substr(grade ->> 'detail', 11, 1))
   WHERE grade ->> 'detail' GLOB 'verified ([AB])*';`,
  `CREATE TABLE questions (
     id TEXT PRIMARY KEY,
     harness TEXT NOT NULL,
     task TEXT NOT NULL,
     bytes BLOB NOT NULL,
     input TEXT NOT NULL,
     before TEXT NOT NULL,
     after TEXT NOT NULL,
     asked_at INTEGER NOT NULL,
     answer TEXT,
     answered_by TEXT,
     answered_at INTEGER
   ) STRICT;
   CREATE INDEX questions_by_harness ON questions (harness);`,
  `CREATE TABLE proofs (
     id TEXT PRIMARY KEY,
     advisory TEXT NOT NULL,
     history TEXT NOT NULL,
     found TEXT NOT NULL,
     requested_by TEXT NOT NULL,
     decision TEXT,
     decided_by TEXT,
     decided_at INTEGER
   ) STRICT;
   CREATE INDEX proofs_by_advisory ON proofs (advisory);
   CREATE INDEX proofs_by_history ON proofs (history);
   CREATE TABLE sieved_histories (history TEXT PRIMARY KEY, key TEXT NOT NULL) STRICT;
   ALTER TABLE cases ADD COLUMN usage_rank INTEGER NOT NULL DEFAULT 0;`,
];
