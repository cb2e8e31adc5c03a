import { Fault } from "../base/errors.js";
import { timeOf } from "../base/text.js";
import { editedPatch } from "../patch/edited.js";
import type { Connection } from "../store/database.js";
import {
  type Case,
  type CaseDetails,
  type CaseEvent,
  type CaseLine,
  type CaseOptions,
  type CaseResult,
  type CaseRun,
  type CaseState,
  type Filter,
  PRIORITIES,
  STATES,
  type TimelineEntry,
} from "./shapes.js";

type CaseRow = Pick<CaseLine, "id" | "advisory" | "source" | "state" | "run" | "verdict" | "grade" | "route"> & {
  priority: number;
  submitted_by: string;
  created_at: number;
  updated_at: number;
  about: string;
  decision: string | null;
};

interface RunRow {
  number: number;
  requested_by: string;
  requested_at: number;
  ended_at: number | null;
  wishes: string;
  result: string | null;
  patch: Buffer | null;
}

export interface Rejection {
  by: string;
  run: number;
  comment: string;
  patchSha256: string | null;
}

const COLUMNS =
  "id, advisory, source, state, priority, run, verdict, grade, route, submitted_by, created_at, updated_at, about, decision";
const ORDER = { rank: "priority DESC, rank DESC, id", newest: "id DESC", updated: "updated_at DESC, id DESC" };

function toLine({ priority, submitted_by, created_at, updated_at, about, decision, ...row }: CaseRow): CaseLine {
  return {
    ...row,
    ...(JSON.parse(about) as CaseDetails),
    priority: PRIORITIES[priority] ?? "normal",
    submittedBy: submitted_by,
    createdAt: timeOf(created_at),
    updatedAt: timeOf(updated_at),
    decision: JSON.parse(decision ?? "null") as CaseLine["decision"],
  };
}

function conditionOf({ q = "", state, grade, source, kev }: Filter): [sql: string, values: unknown[]] {
  const parts: [string, unknown][] = [
    ["state = ?", state],
    ["grade = ?", grade],
    ["source = ?", source],
    ["about ->> 'kev' = ?", kev === undefined ? undefined : Number(kev)],
    ...q
      .toLowerCase()
      .split(/\s+/)
      .filter(Boolean)
      .map((word): [string, unknown] => ["instr(words, ?)", word]),
  ];
  const given = parts.filter(([, value]) => value !== undefined);
  return [given.map(([sql]) => sql).join(" AND ") || "1", given.map(([, value]) => value)];
}

/** Reads cases, and keeps their timelines. */
export class Records {
  constructor(private readonly db: Connection) {}

  /** Without a limit, all that match. */
  list(
    filter: Filter,
    { limit = -1, offset = 0 } = {},
  ): { cases: CaseLine[]; total: number; states: Record<CaseState, number> } {
    const [where, values] = conditionOf(filter);
    const rows = this.db
      .prepare<unknown[], CaseRow>(
        `SELECT ${COLUMNS} FROM cases WHERE ${where} ORDER BY ${ORDER[filter.sort]} LIMIT ? OFFSET ?`,
      )
      .all(...values, limit, offset);
    const [whereAnyState, valuesAnyState] = conditionOf({ ...filter, state: undefined });
    const counted = new Map(
      this.db
        .prepare<unknown[], [CaseState, number]>(
          `SELECT state, count(*) FROM cases WHERE ${whereAnyState} GROUP BY state`,
        )
        .raw()
        .all(...valuesAnyState),
    );
    const states = Object.fromEntries(STATES.map((state) => [state, counted.get(state) ?? 0])) as Record<
      CaseState,
      number
    >;
    const total = filter.state ? states[filter.state] : [...counted.values()].reduce((sum, each) => sum + each, 0);
    return { cases: rows.map(toLine), total, states };
  }

  line(id: number): CaseLine {
    const row = this.db.prepare<[number], CaseRow>(`SELECT ${COLUMNS} FROM cases WHERE id = ?`).get(id);
    if (!row) throw new Fault("not_found", `There is no case ${id}.`);
    return toLine(row);
  }

  #run(id: number, number: number): RunRow {
    const row = this.db
      .prepare<[number, number], RunRow>("SELECT * FROM runs WHERE case_id = ? AND number = ?")
      .get(id, number);
    if (!row) throw new Fault("not_found", `Case ${id} has no run ${number}.`);
    return row;
  }

  run(id: number, number: number): CaseRun {
    const row = this.#run(id, number);
    return {
      number,
      requestedBy: row.requested_by,
      requestedAt: timeOf(row.requested_at),
      endedAt: row.ended_at === null ? null : timeOf(row.ended_at),
      wishes: JSON.parse(row.wishes) as CaseRun["wishes"],
      result: JSON.parse(row.result ?? "null") as CaseResult | null,
      patch: row.patch?.toString() ?? null,
    };
  }

  /** Its exact bytes, which need not be UTF-8. */
  patch(id: number, number: number): Buffer | null {
    return this.#run(id, number).patch;
  }

  /** The patch that a person asked to have judged, if any. */
  givenPatch(id: number, { patch, editOf, isLatin1 }: CaseOptions): Buffer | undefined {
    if (patch === undefined) return undefined;
    return editOf
      ? editedPatch(patch, this.patch(id, editOf) ?? Buffer.alloc(0))
      : Buffer.from(patch, isLatin1 ? "latin1" : "utf8");
  }

  /** Of all its runs, from the audit log. `patchSha256` is null for a result with no patch. */
  rejections(id: number): Rejection[] {
    return this.db
      .prepare<[string], Rejection>(
        `SELECT actor AS by, detail ->> 'run' AS run, detail ->> 'comment' AS comment, detail ->> 'patchSha256' AS patchSha256
         FROM audit WHERE action = 'case.reject' AND subject = ? AND outcome = 'done' ORDER BY seq`,
      )
      .all(`case ${id}`);
  }

  show(id: number): Case {
    return this.db.transaction(() => {
      const line = this.line(id);
      const latest = this.run(id, line.run);
      const requesters = this.db
        .prepare<[number], string>("SELECT DISTINCT requested_by FROM runs WHERE case_id = ?")
        .pluck()
        .all(id);
      const suppliers = latest.result?.supplied.flatMap(({ by }) => by ?? []) ?? [];
      return { ...line, authors: [...new Set([...requesters, ...suppliers])], latest };
    })();
  }

  events(id: number, after: number, limit: number): CaseEvent[] {
    return this.db
      .prepare<[number, number, number], { id: number; run: number; at: number; event: string }>(
        "SELECT id, run, at, event FROM case_events WHERE case_id = ? AND id > ? ORDER BY id LIMIT ?",
      )
      .all(id, after, limit)
      .map(({ event, at, ...row }) => ({ ...row, at: timeOf(at), ...(JSON.parse(event) as TimelineEntry) }));
  }

  /** With `job`, only while that job holds the case. */
  note(id: number, entry: TimelineEntry, job?: string): void {
    this.db
      .prepare(
        "INSERT INTO case_events (case_id, run, at, event) SELECT id, run, ?, ? FROM cases WHERE id = ? AND (? OR job = ?)",
      )
      .run(Date.now(), JSON.stringify(entry), id, Number(job === undefined), job ?? null);
  }
}
