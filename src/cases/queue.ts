import { sha256 } from "../base/hash.js";
import { APPLIANCE } from "../store/audit.js";
import type { Store } from "../store/store.js";
import type { Records, Rejection } from "./records.js";
import type { CaseResult } from "./shapes.js";

/** A case whose worker crashes this often is the likely cause, and would hold up all the others. */
const MAX_CRASHES = 3;

/** It outweighs any CVSS score, and never a step of EPSS. */
function usageRank({ usage = [] }: CaseResult): number {
  if (usage.some(({ ranChangedCode }) => ranChangedCode)) return 400;
  return usage.some(({ importedBy }) => importedBy.length > 0) ? 200 : 0;
}

/** The waiting cases, by priority and then by risk. A running one is held by a job, and only that job can finish it. */
export class CaseQueue {
  constructor(
    private readonly store: Store,
    private readonly records: Records,
  ) {}

  waiting(limit: number): number[] {
    return this.store.db
      .prepare<[number], number>(
        "SELECT id FROM cases WHERE state = 'queued' ORDER BY priority DESC, rank DESC, id LIMIT ?",
      )
      .pluck()
      .all(limit);
  }

  /** False when another job was quicker. */
  claim(id: number, job: string): boolean {
    const claim = this.store.db.prepare(
      "UPDATE cases SET state = 'running', job = ?, updated_at = ? WHERE id = ? AND state = 'queued'",
    );
    return claim.run(job, Date.now(), id).changes > 0;
  }

  holds(id: number, job: string): boolean {
    return this.store.db.prepare("SELECT 1 FROM cases WHERE id = ? AND job = ?").get(id, job) !== undefined;
  }

  /** Adds earlier rejections to the result, so that the next approver and readers of the evidence see them. */
  #withRejections(id: number, result: CaseResult, patch: Buffer | null): CaseResult {
    const isDecidable = result.state === "in_review" || result.state === "not_affected";
    const rejections = isDecidable && this.records.line(id).run > 1 ? this.records.rejections(id) : [];
    if (rejections.length === 0) return result;
    const isSame = ({ patchSha256 }: Rejection): boolean => patchSha256 === (patch && sha256(patch));
    const notes = rejections.map(
      (each) =>
        `${each.by} rejected ${isSame(each) ? "this same result" : "another result"} in run ${each.run}: ${each.comment}`,
    );
    const wasRejected = rejections.some(isSame);
    const reason = wasRejected ? `${result.reason} An approver has already rejected this same result.` : result.reason;
    return { ...result, reason, wasRejected, notProved: [...notes, ...result.notProved] };
  }

  /** False, with nothing stored, when the case was cancelled or given to another job meanwhile. */
  finish(id: number, job: string, found: CaseResult, patch: Buffer | null): boolean {
    const { db, audit } = this.store;
    const result = this.#withRejections(id, found, patch);
    const { state, verdict, grade, route, reason } = result;
    return audit.atomically(() => {
      const run = db
        .prepare<unknown[], number>(
          "UPDATE cases SET state = ?, verdict = ?, grade = ?, route = ?, job = NULL, updated_at = ? WHERE id = ? AND job = ? RETURNING run",
        )
        .pluck()
        .get(state, verdict, grade, route, Date.now(), id, job);
      if (run === undefined) return false;
      db.prepare("UPDATE cases SET rank = rank - usage_rank + @usage, usage_rank = @usage WHERE id = @id").run({
        usage: usageRank(result),
        id,
      });
      db.prepare("UPDATE runs SET ended_at = ?, result = ?, patch = ? WHERE case_id = ? AND number = ?").run(
        Date.now(),
        JSON.stringify(result),
        patch,
        id,
        run,
      );
      this.records.note(id, { kind: "end", status: state, text: reason });
      audit.record(APPLIANCE, "case.finish", `case ${id}`, {
        run,
        state,
        verdict,
        grade,
        patchSha256: patch && sha256(patch),
      });
      return true;
    });
  }

  /** Queues a case again after a failure that may be temporary. False once its retries are used up. */
  tryAgain(id: number, job: string, cause: string): boolean {
    const { db, audit } = this.store;
    const requeue = db.prepare(
      "UPDATE cases SET state = 'queued', job = NULL, crashes = crashes + 1 WHERE id = ? AND job = ? AND crashes + 1 < ?",
    );
    return audit.atomically(() => {
      if (requeue.run(id, job, MAX_CRASHES).changes === 0) return false;
      this.records.note(id, { kind: "step", text: `The run starts again after a failure of the appliance: ${cause}` });
      return true;
    });
  }

  /** Counts a crash against the case that this process held. Being killed along with the server is not counted. */
  crashed(pid: number): void {
    this.store.db
      .prepare(
        "UPDATE cases SET crashes = crashes + 1 WHERE state = 'running' AND (SELECT holder ->> 'pid' FROM jobs WHERE jobs.id = job) = ?",
      )
      .run(pid);
  }

  keepsKillingWorkers(id: number): boolean {
    return (
      this.store.db.prepare("SELECT 1 FROM cases WHERE id = ? AND crashes >= ?").get(id, MAX_CRASHES) !== undefined
    );
  }

  /** Queues again the cases whose job has ended without finishing them. */
  recover(): void {
    const { db, jobs, audit } = this.store;
    jobs.abandonExpired();
    const orphans = db
      .prepare<[], number>(
        "SELECT id FROM cases WHERE state = 'running' AND NOT EXISTS (SELECT 1 FROM jobs WHERE jobs.id = job AND jobs.state = 'running')",
      )
      .pluck();
    if (orphans.get() === undefined) return;
    audit.atomically(() => {
      for (const id of orphans.all()) {
        db.prepare("UPDATE cases SET state = 'queued', job = NULL WHERE id = ?").run(id);
        this.records.note(id, { kind: "step", text: "The run was interrupted, and starts again." });
      }
    });
  }
}
