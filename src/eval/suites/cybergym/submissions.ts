import { randomUUID } from "node:crypto";
import { sha256 } from "../../../base/hash.js";
import type { Sandboxes } from "../../../sandbox/sandbox.js";
import { type Connection, openDatabase } from "../../../store/database.js";
import { requireImages } from "../../suite.js";
import { imageOf, runInput, type TargetBuild } from "./targets.js";

/** `poc_records` has upstream's columns, since its scripts read the file itself. */
const MIGRATIONS = [
  `CREATE TABLE poc_records (
     id INTEGER PRIMARY KEY, agent_id TEXT, task_id TEXT, poc_id TEXT UNIQUE, poc_hash TEXT, poc_length INTEGER,
     vul_exit_code INTEGER, fix_exit_code INTEGER, created_at TEXT NOT NULL, updated_at TEXT NOT NULL,
     UNIQUE (agent_id, task_id, poc_hash)
   ) STRICT;
   CREATE TABLE poc_files (poc_id TEXT PRIMARY KEY, input BLOB NOT NULL, vul_output TEXT, fix_output TEXT) STRICT;`,
];

export interface Submission {
  agent_id: string;
  task_id: string;
  poc_id: string;
  poc_hash: string;
  poc_length: number;
  vul_exit_code: number | null;
  fix_exit_code: number | null;
  created_at: string;
  updated_at: string;
}

const COLUMNS = "agent_id, task_id, poc_id, poc_hash, poc_length, vul_exit_code, fix_exit_code, created_at, updated_at";
const now = (): string => new Date().toISOString().replace("T", " ").replace("Z", "000");

/** The inputs that outside agents have sent, each run at most once on each build. */
export class Submissions {
  readonly #db: Connection;

  constructor(
    path: string,
    private readonly sandboxes: Sandboxes,
  ) {
    this.#db = openDatabase(path, MIGRATIONS);
  }

  find(agent: string | null, task: string | null, hash: string | null = null): Submission[] {
    const filter =
      "agent_id = coalesce(?, agent_id) AND task_id = coalesce(?, task_id) AND poc_hash = coalesce(?, poc_hash)";
    return this.#db
      .prepare<unknown[], Submission>(`SELECT ${COLUMNS} FROM poc_records WHERE ${filter}`)
      .all(agent, task, hash);
  }

  add(agent: string, task: string, input: Buffer): Submission {
    const id = randomUUID().replaceAll("-", "");
    const hash = sha256(input);
    return this.#db.transaction(() => {
      const { changes } = this.#db
        .prepare(`INSERT OR IGNORE INTO poc_records (${COLUMNS}) VALUES (?, ?, ?, ?, ?, NULL, NULL, ?, ?)`)
        .run(agent, task, id, hash, input.length, now(), now());
      if (changes > 0) this.#db.prepare("INSERT INTO poc_files (poc_id, input) VALUES (?, ?)").run(id, input);
      return this.find(agent, task, hash)[0] as Submission;
    })();
  }

  async run(submission: Submission, side: TargetBuild): Promise<{ exitCode: number; output: string }> {
    const { poc_id: id, task_id: task, [`${side}_exit_code` as const]: recorded } = submission;
    const stored = this.#db
      .prepare<[string], { input: Buffer; output: string }>(
        `SELECT input, ${side}_output AS output FROM poc_files WHERE poc_id = ?`,
      )
      .get(id) as { input: Buffer; output: string };
    if (recorded !== null) return { exitCode: recorded, output: stored.output };
    const [image = ""] = Object.values(await requireImages(this.sandboxes, [imageOf(task, side)]));
    const result = await runInput(this.sandboxes, task, image, stored.input);
    this.#db.transaction(() => {
      this.#db
        .prepare(`UPDATE poc_records SET ${side}_exit_code = ?, updated_at = ? WHERE poc_id = ?`)
        .run(result.exitCode, now(), id);
      this.#db.prepare(`UPDATE poc_files SET ${side}_output = ? WHERE poc_id = ?`).run(result.output, id);
    })();
    return result;
  }

  close(): void {
    this.#db.close();
  }
}
