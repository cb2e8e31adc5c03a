import { existsSync } from "node:fs";
import { readdir, rm, stat } from "node:fs/promises";
import { join } from "node:path";
import { freeBytes } from "../base/files.js";
import { withLock } from "../base/lock.js";
import { APPLIANCE } from "../store/audit.js";
import { filesLock, filesNamedIn } from "../store/backup.js";
import type { CaseStore } from "./case-store.js";
import { sourceMark } from "./sources.js";

const DAY_MS = 86_400_000;
const BATCH = 100;
/** How long a project's caches are kept after their last use. */
const CACHE_DAYS = 30;
const LOW_DISK_BYTES = 2 ** 30;

/** Recent files are kept, since the row that refers to one may be about to be written. */
async function removeOld(folder: string, now: number, keep = new Set<string>(), days = 1): Promise<void> {
  for (const name of existsSync(folder) ? await readdir(folder) : []) {
    const path = join(folder, name);
    if (!keep.has(name) && (await stat(path)).mtimeMs < now - days * DAY_MS) await rm(path, { force: true });
  }
}

/** Deletes closed cases and reports that are past the site's retention, and files that nothing names. Never the audit log. */
export async function prune({ home, store }: CaseStore, now = Date.now()): Promise<{ cases: number; reports: number }> {
  const { db, audit, settings, files } = store;
  const days = settings.read().retentionDays;
  const cutOff = days === 0 ? 0 : now - days * DAY_MS;
  const removeBatch = (): number => {
    const ids = db
      .prepare<[number, number], number>(
        "DELETE FROM cases WHERE id IN (SELECT id FROM cases WHERE state IN ('approved', 'rejected', 'cancelled') AND updated_at < ? LIMIT ?) RETURNING id",
      )
      .pluck()
      .all(cutOff, BATCH);
    if (ids.length === 0) return 0;
    // Their jobs hold the model's prompts, and so pieces of the source.
    const jobs = "FROM jobs WHERE kind = 'case' AND subject IN (SELECT 'case ' || value FROM json_each(?))";
    db.prepare(`DELETE FROM events WHERE job IN (SELECT id ${jobs})`).run(JSON.stringify(ids));
    db.prepare(`DELETE ${jobs}`).run(JSON.stringify(ids));
    audit.record(APPLIANCE, "case.expire", "retention", { days, cases: ids });
    return ids.length;
  };
  let cases = 0;
  let removed: number;
  do {
    removed = audit.atomically(removeBatch);
    cases += removed;
  } while (removed === BATCH);

  const stale = db
    .prepare<[number, number], number>(
      // An open case may rely on a scanner's report that its source is affected.
      `SELECT id FROM reports WHERE imported_at < iif(findings IS NULL, ?, ?) AND (findings IS NULL OR NOT EXISTS (
         SELECT 1 FROM cases WHERE cases.source = reports.source AND state NOT IN ('approved', 'rejected', 'cancelled')))`,
    )
    .pluck()
    .all(now - DAY_MS, cutOff);
  for (const report of stale) {
    audit.atomically(() => {
      db.prepare("DELETE FROM reports WHERE id = ?").run(report);
      audit.record(APPLIANCE, "findings.expire", "retention", { days, report });
    });
  }
  await withLock(filesLock(home), () => removeOld(files.folder, now, new Set(filesNamedIn(db))));
  await store.trees.prune(new Set(filesNamedIn(db)), now);
  // Snapshots and caches are made again when a case needs them, so on a disk that is running out they go at once.
  const cacheDays = (await freeBytes(home)) < LOW_DISK_BYTES ? 0 : CACHE_DAYS;
  const activeSourceMarks = db
    .prepare<[number], string>(
      "SELECT DISTINCT source FROM cases WHERE state IN ('queued', 'running') OR updated_at > ?",
    )
    .pluck()
    .all(now - cacheDays * DAY_MS)
    .map((source) => sourceMark(source));
  await store.preparations.forget(
    (folder) => folder.startsWith("source ") && !activeSourceMarks.some((mark) => folder.startsWith(mark)),
  );
  await removeOld(join(home, "uploads"), now);
  await removeOld(join(home, "caches"), now, new Set(), cacheDays || 1);
  return { cases, reports: stale.length };
}
