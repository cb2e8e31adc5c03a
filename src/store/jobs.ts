import { randomUUID } from "node:crypto";
import { Fault } from "../base/errors.js";
import { isAlive, nameProcess, type ProcessName } from "../base/processes.js";
import type { Connection } from "./database.js";

export const LEASE_MS = 60_000;

export interface Lease {
  job: string;
  id: string;
}

export interface JobRecord {
  id: string;
  kind: string;
  subject: string;
  state: "running" | "finished" | "failed" | "abandoned";
  startedAt: string;
  result: unknown;
}

type JobRow = Omit<JobRecord, "startedAt" | "result"> & { started_at: number; result: string | null };
const COLUMNS = "id, kind, subject, state, started_at, result";

function toRecord({ started_at, result, ...row }: JobRow): JobRecord {
  return { ...row, startedAt: new Date(started_at).toISOString(), result: JSON.parse(result ?? "null") };
}

/** Jobs, stored in the database. A job is leased to one process, and only the holder of the lease can finish it. */
export class Jobs {
  constructor(private readonly db: Connection) {}

  begin(kind: string, subject: string): Lease {
    const lease = { job: randomUUID(), id: randomUUID() };
    this.db
      .prepare(
        `INSERT INTO jobs (id, kind, subject, state, lease, holder, expires_at, started_at)
         VALUES (?, ?, ?, 'running', ?, ?, ?, ?)`,
      )
      .run(
        lease.job,
        kind,
        subject,
        lease.id,
        JSON.stringify(nameProcess(process.pid)),
        Date.now() + LEASE_MS,
        Date.now(),
      );
    return lease;
  }

  renew(lease: Lease): void {
    this.db.prepare("UPDATE jobs SET expires_at = ? WHERE lease = ?").run(Date.now() + LEASE_MS, lease.id);
  }

  end(lease: Lease, state: "finished" | "failed", result: unknown): void {
    const { changes } = this.db
      .prepare("UPDATE jobs SET state = ?, result = ?, ended_at = ? WHERE id = ? AND lease = ? AND state = 'running'")
      .run(state, JSON.stringify(result ?? null), Date.now(), lease.job, lease.id);
    if (changes === 0)
      throw new Fault("store_failed", `The job ${lease.job} lost its lease before it ended. Run it again.`);
  }

  /** A holder that we can see keeps its lease exactly as long as it lives. Any other keeps it until `expires_at`. */
  abandonExpired(now = Date.now()): void {
    const running = this.db
      .prepare<[], { id: string; holder: string; expires_at: number }>(
        "SELECT id, holder, expires_at FROM jobs WHERE state = 'running'",
      )
      .all();
    const abandon = this.db.prepare(
      "UPDATE jobs SET state = 'abandoned', ended_at = ? WHERE id = ? AND state = 'running'",
    );
    for (const job of running) {
      const isHeld = isAlive(JSON.parse(job.holder) as ProcessName) ?? job.expires_at > now;
      if (!isHeld) abandon.run(now, job.id);
    }
  }

  isHeld(leaseId: string): boolean {
    return this.db.prepare("SELECT 1 FROM jobs WHERE lease = ? AND state = 'running'").get(leaseId) !== undefined;
  }

  record(lease: Lease, event: object): void {
    this.db.prepare("INSERT INTO events (job, event) VALUES (?, ?)").run(lease.job, JSON.stringify(event));
  }

  events(job: string): unknown[] {
    const rows = this.db
      .prepare<[string], string>("SELECT event FROM events WHERE job = ? ORDER BY id")
      .pluck()
      .all(job);
    return rows.map((event) => JSON.parse(event));
  }

  find(id: string): JobRecord | undefined {
    const row = this.db.prepare<[string], JobRow>(`SELECT ${COLUMNS} FROM jobs WHERE id = ?`).get(id);
    return row && toRecord(row);
  }

  /** Oldest first. */
  finished(kind: string, subject?: string): JobRecord[] {
    return this.db
      .prepare<unknown[], JobRow>(
        `SELECT ${COLUMNS} FROM jobs WHERE kind = ? AND state = 'finished' AND subject = coalesce(?, subject) ORDER BY rowid`,
      )
      .all(kind, subject ?? null)
      .map(toRecord);
  }

  latest(limit: number): JobRecord[] {
    return this.db
      .prepare<[number], JobRow>(`SELECT ${COLUMNS} FROM jobs ORDER BY rowid DESC LIMIT ?`)
      .all(limit)
      .map(toRecord);
  }
}
