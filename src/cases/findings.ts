import { z } from "zod";
import type { Advisories } from "../advisories/advisories.js";
import { type AdvisoryLine, NO_RISK, rankOf, riskSchema } from "../advisories/advisory.js";
import { Fault } from "../base/errors.js";
import { timeOf } from "../base/text.js";
import type { Actor } from "../store/audit.js";
import type { Store } from "../store/store.js";

const nullableString = z.string().nullable();
const reportedSchema = z.object({
  advisory: z.string(),
  aliases: z.array(z.string()),
  package: nullableString,
  version: nullableString,
  ecosystem: nullableString,
  fixedIn: nullableString,
  location: nullableString,
  severity: nullableString,
  doubt: z.string().optional().describe("Why our own matching cannot tell whether it is affected"),
});
export type Reported = z.infer<typeof reportedSchema>;

export const findingSchema = reportedSchema.extend({
  ...riskSchema.shape,
  known: nullableString.describe("The advisory's id in the imported feeds, if it is there"),
  summary: z.string(),
  withdrawn: z.boolean(),
});
export type Finding = z.infer<typeof findingSchema>;

export const reportSchema = z.object({
  id: z.int(),
  name: z.string(),
  format: z.string(),
  source: nullableString,
  importedBy: z.string(),
  importedAt: z.string(),
  findings: z.int(),
});
export type Report = z.infer<typeof reportSchema>;

type ReportRow = Omit<Report, "importedAt"> & { importedAt: number };
const COLUMNS = "id, name, format, source, imported_by AS importedBy, imported_at AS importedAt, findings";
/** Rows per transaction. The server's writes wait for each transaction. */
const BATCH = 1000;

/** Scores for a finding that the feeds have not scored: a CVSS of its severity's band, and an EPSS above the lower bands' usual ones. */
const FALLBACK_SCORES: [severity: RegExp, cvss: number, epss: number][] = [
  [/critical/, 9, 0.1],
  [/high|important/, 7, 0.01],
  [/medium|moderate/, 4, 0.001],
];

function rankOfFinding({ kev, epss, cvss, severity }: Finding): number {
  const score = cvss ?? FALLBACK_SCORES.find(([word]) => word.test(severity ?? ""))?.[1] ?? 0;
  return rankOf({ kev, cvss: score, epss: epss ?? FALLBACK_SCORES.find(([, least]) => score >= least)?.[2] ?? 0 });
}

const toReport = (row: ReportRow): Report => ({ ...row, importedAt: timeOf(row.importedAt) });

/** What scanners, and our own matching, say is wrong. A report has no count of findings until it is stored whole. */
export class Findings {
  constructor(
    private readonly store: Store,
    private readonly advisories: Advisories,
  ) {}

  /** With what the feeds say now. */
  enrich(reported: Reported): Finding {
    let known: AdvisoryLine | undefined;
    for (const id of [reported.advisory, ...reported.aliases]) known ??= this.advisories.line(id);
    const { kev, epss, cvss } = known ?? NO_RISK;
    return {
      ...reported,
      kev,
      epss,
      cvss,
      known: known?.id ?? null,
      summary: known?.summary ?? "",
      withdrawn: known?.withdrawn ?? false,
    };
  }

  add(
    actor: Actor,
    { name, format, source }: Pick<Report, "name" | "format" | "source">,
    reported: Reported[],
  ): Report {
    const { db, audit } = this.store;
    const id = Number(
      db
        .prepare("INSERT INTO reports VALUES (NULL, ?, ?, ?, ?, ?, NULL)")
        .run(name, format, source, actor.name, Date.now()).lastInsertRowid,
    );
    const insert = db.prepare("INSERT INTO findings VALUES (NULL, ?, ?, ?, ?)");
    for (let at = 0; at < reported.length; at += BATCH) {
      const rows = reported
        .slice(at, at + BATCH)
        .map((each) => [id, each.advisory, rankOfFinding(this.enrich(each)), JSON.stringify(each)]);
      audit.atomically(() => rows.map((row) => insert.run(row)));
    }
    return audit.atomically(() => {
      db.prepare("UPDATE reports SET findings = ? WHERE id = ?").run(reported.length, id);
      audit.record(actor, "findings.import", name, { report: id, format, findings: reported.length });
      return this.report(id);
    });
  }

  reports(): Report[] {
    return this.store.db
      .prepare<[], ReportRow>(`SELECT ${COLUMNS} FROM reports WHERE findings IS NOT NULL ORDER BY id DESC LIMIT 500`)
      .all()
      .map(toReport);
  }

  report(id: number): Report {
    const row = this.store.db
      .prepare<[number], ReportRow>(`SELECT ${COLUMNS} FROM reports WHERE id = ? AND findings IS NOT NULL`)
      .get(id);
    if (!row) throw new Fault("not_found", `There is no report ${id}.`);
    return toReport(row);
  }

  /** The most pressing first. */
  of(report: number, { limit = -1, offset = 0 } = {}): Finding[] {
    return this.store.db
      .prepare<[number, number, number], string>(
        "SELECT finding FROM findings WHERE report = ? ORDER BY rank DESC, id LIMIT ? OFFSET ?",
      )
      .pluck()
      .all(report, limit, offset)
      .map((json) => this.enrich(JSON.parse(json) as Reported));
  }

  /** What scanners last said of this flaw in this source. */
  about(source: string, ids: string[]): Reported[] {
    return this.store.db
      .prepare<[string, string], string>(
        `SELECT finding FROM findings JOIN reports ON reports.id = report
         WHERE advisory IN (SELECT value FROM json_each(?)) AND source = ? AND format != 'source' ORDER BY report DESC LIMIT 5`,
      )
      .pluck()
      .all(JSON.stringify(ids), source)
      .map((json) => JSON.parse(json) as Reported);
  }

  remove(actor: Actor, id: number): void {
    this.store.audit.atomically(() => {
      this.store.audit.record(actor, "findings.remove", this.report(id).name, { report: id });
      this.store.db.prepare("DELETE FROM reports WHERE id = ?").run(id);
    });
  }

  /** After an import of advisories. */
  rerank(): void {
    const { db, audit } = this.store;
    const next = db.prepare<[number, number], { id: number; finding: string }>(
      "SELECT id, finding FROM findings WHERE id > ? ORDER BY id LIMIT ?",
    );
    const update = db.prepare("UPDATE findings SET rank = :rank WHERE id = :id AND rank != :rank");
    let batch = next.all(0, BATCH);
    while (batch.length > 0) {
      const ranked = batch.map(({ id, finding }) => ({
        id,
        rank: rankOfFinding(this.enrich(JSON.parse(finding) as Reported)),
      }));
      audit.atomically(() => ranked.map((row) => update.run(row)));
      batch = next.all(batch.at(-1)?.id ?? 0, BATCH);
    }
  }
}
