import { Fault } from "../base/errors.js";
import { oneLine, timeOf } from "../base/text.js";
import type { EpisodeEvent } from "../episode/events.js";
import type { Actor } from "../store/audit.js";
import type { Store } from "../store/store.js";
import type {
  AnswerGrade,
  AttemptLine,
  EvalRun,
  RunManifest,
  RunTask,
  Summary,
  TaskResult,
  Transcript,
} from "./shapes.js";
import { resultsOf, summarise } from "./summary.js";
import { stepsOf, writtenAnswer } from "./transcript.js";

interface RunRow {
  id: number;
  manifest: string;
  created_at: number;
  ended_at: number | null;
  summary: string | null;
  /** When the job that holds it began, if one does. */
  since: number | null;
}

type AttemptRow = Pick<AttemptLine, "task" | "attempt" | "error" | "failures"> & {
  effort: string;
  standing: string | null;
  grade: string | null;
};

export interface Ended extends Omit<AttemptLine, "failures"> {
  answer: Buffer | null;
  events: EpisodeEvent[];
}

const SELECT_RUNS = `SELECT eval_runs.*, (SELECT started_at FROM jobs WHERE id = job AND state = 'running') AS since FROM eval_runs`;
const ATTEMPT_COLUMNS = "task, attempt, effort, standing, grade, error, failures";
const json = (value: object | null): string | null => value && JSON.stringify(value);

function toLine({ effort, standing, grade, ...row }: AttemptRow): AttemptLine {
  return {
    ...row,
    effort: JSON.parse(effort),
    standing: JSON.parse(standing ?? "null"),
    grade: JSON.parse(grade ?? "null"),
  };
}

/** Runs, their tasks and their attempts. One job at a time holds a run, and only that job can write to it. */
export class Runs {
  constructor(private readonly store: Store) {}

  #row(run: number): RunRow {
    const row = this.store.db.prepare<[number], RunRow>(`${SELECT_RUNS} WHERE id = ?`).get(run);
    if (row) return row;
    throw new Fault("not_found", `There is no run ${run}. \`cofferdam eval list\` shows them.`);
  }

  /** `ended` are answers that were made elsewhere. */
  create(actor: Actor, manifest: RunManifest, tasks: { id: string; kind: string }[], ended: Ended[] = []): number {
    const { db, audit } = this.store;
    return audit.atomically(() => {
      const added = db
        .prepare("INSERT INTO eval_runs (manifest, created_at) VALUES (?, ?)")
        .run(json(manifest), Date.now());
      const run = Number(added.lastInsertRowid);
      const add = db.prepare("INSERT INTO eval_tasks (run, task, kind) VALUES (?, ?, ?)");
      for (const { id, kind } of tasks) add.run(run, id, kind);
      for (const each of ended) this.#saveAttempt(run, each);
      audit.record(actor, "eval.start", `run ${run}`, {
        suite: manifest.suite,
        path: manifest.path,
        model: manifest.model,
      });
      return run;
    });
  }

  /** A new run with another's answers, and none of its grades. */
  copy(actor: Actor, from: number, manifest: RunManifest): number {
    return this.store.audit.atomically(() => {
      const run = this.create(
        actor,
        manifest,
        this.tasks(from).map(({ task, kind }) => ({ id: task, kind })),
      );
      this.store.db
        .prepare(
          `INSERT INTO eval_attempts SELECT ?, task, attempt, effort, standing, NULL,
             iif(effort ->> 'stop' = 'error', error, NULL), effort ->> 'stop' = 'error', answer, transcript
           FROM eval_attempts WHERE run = ?`,
        )
        .run(run, from);
      return run;
    });
  }

  #requireIdle(run: number): void {
    this.store.jobs.abandonExpired();
    if (this.#row(run).since !== null) throw new Fault("conflict", `Run ${run} is running in another process.`);
  }

  claim(run: number, job: string): void {
    this.store.audit.atomically(() => {
      this.#requireIdle(run);
      this.store.db.prepare("UPDATE eval_runs SET job = ?, ended_at = NULL, summary = NULL WHERE id = ?").run(job, run);
    });
  }

  #writeAsHolder(run: number, job: string, write: () => void): void {
    this.store.audit.atomically(() => {
      if (!this.store.db.prepare("SELECT 1 FROM eval_runs WHERE id = ? AND job = ?").get(run, job))
        throw new Fault("conflict", `Another process has taken over run ${run}.`);
      write();
    });
  }

  #saveAttempt(run: number, { task, attempt, effort, standing, grade, error, answer, events }: Ended): void {
    this.store.db
      .prepare(
        `INSERT INTO eval_attempts VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET
           effort = excluded.effort, standing = excluded.standing, grade = excluded.grade, error = excluded.error,
           failures = failures + excluded.failures, answer = excluded.answer, transcript = excluded.transcript`,
      )
      .run(
        run,
        task,
        attempt,
        json(effort),
        json(standing),
        json(grade),
        error,
        Number(error !== null),
        answer,
        json(events),
      );
  }

  #saveTaskHashes(run: number, { task, sha256, images }: RunTask): void {
    this.store.db
      .prepare("UPDATE eval_tasks SET sha256 = ?, images = ? WHERE run = ? AND task = ?")
      .run(sha256, json(images), run, task);
  }

  addAttempt(run: number, job: string, task: RunTask, ended: Ended): void {
    this.#writeAsHolder(run, job, () => {
      this.#saveTaskHashes(run, task);
      this.#saveAttempt(run, ended);
    });
  }

  addGrade(
    run: number,
    job: string,
    task: RunTask,
    attempt: number,
    grade: AnswerGrade | null,
    error: string | null,
  ): void {
    this.#writeAsHolder(run, job, () => {
      this.#saveTaskHashes(run, task);
      this.store.db
        .prepare(
          "UPDATE eval_attempts SET grade = ?, error = ?, failures = failures + ? WHERE run = ? AND task = ? AND attempt = ?",
        )
        .run(json(grade), error, Number(error !== null), run, task.task, attempt);
    });
  }

  finish(run: number, job: string): void {
    const summary = this.#summary(run, this.manifest(run), this.attempts(run));
    this.#writeAsHolder(run, job, () => {
      this.store.db
        .prepare("UPDATE eval_runs SET ended_at = ?, summary = ? WHERE id = ?")
        .run(Date.now(), json(summary), run);
    });
  }

  remove(actor: Actor, run: number): void {
    this.store.audit.atomically(() => {
      this.#requireIdle(run);
      this.store.db.prepare("DELETE FROM eval_runs WHERE id = ?").run(run);
      this.store.audit.record(actor, "eval.remove", `run ${run}`);
    });
  }

  manifest(run: number): RunManifest {
    return JSON.parse(this.#row(run).manifest) as RunManifest;
  }

  tasks(run: number): RunTask[] {
    return this.store.db
      .prepare<[number], Omit<RunTask, "images"> & { images: string | null }>(
        "SELECT task, kind, sha256, images FROM eval_tasks WHERE run = ? ORDER BY rowid",
      )
      .all(run)
      .map((row) => ({ ...row, images: JSON.parse(row.images ?? "{}") }));
  }

  attempts(run: number): AttemptLine[] {
    return this.store.db
      .prepare<[number], AttemptRow>(
        `SELECT ${ATTEMPT_COLUMNS} FROM eval_attempts WHERE run = ? ORDER BY task, attempt`,
      )
      .all(run)
      .map(toLine);
  }

  answer(run: number, task: string, attempt: number): Buffer | null {
    const query = "SELECT answer FROM eval_attempts WHERE run = ? AND task = ? AND attempt = ?";
    return this.store.db.prepare<unknown[], Buffer | null>(query).pluck().get(run, task, attempt) ?? null;
  }

  events(run: number, task: string, attempt: number): EpisodeEvent[] {
    const query = "SELECT transcript FROM eval_attempts WHERE run = ? AND task = ? AND attempt = ?";
    return JSON.parse(this.store.db.prepare<unknown[], string>(query).pluck().get(run, task, attempt) ?? "[]");
  }

  transcripts(run: number, task: string): Transcript[] {
    const { db } = this.store;
    if (!db.prepare("SELECT 1 FROM eval_tasks WHERE run = ? AND task = ?").get(this.#row(run).id, task))
      throw new Fault("not_found", `Run ${run} has no task ${oneLine(task)}.`);
    return db
      .prepare<[number, string], AttemptRow & { answer: Buffer | null; transcript: string }>(
        `SELECT ${ATTEMPT_COLUMNS}, answer, transcript FROM eval_attempts WHERE run = ? AND task = ? ORDER BY attempt`,
      )
      .all(run, task)
      .map(({ answer, transcript, ...row }) => ({
        ...toLine(row),
        ...writtenAnswer(answer),
        steps: stepsOf(JSON.parse(transcript)),
      }));
  }

  results(run: number): TaskResult[] {
    return resultsOf(this.tasks(run), this.attempts(run), this.manifest(run).attempts);
  }

  #summary(run: number, manifest: RunManifest, attempts: AttemptLine[]): Summary {
    return summarise(manifest, resultsOf(this.tasks(run), attempts, manifest.attempts), attempts);
  }

  #described({ id, since, summary, ended_at, created_at, ...row }: RunRow): EvalRun {
    const manifest = JSON.parse(row.manifest) as RunManifest;
    const attempts = summary ? [] : this.attempts(id);
    const figures = summary ? (JSON.parse(summary) as Summary) : this.#summary(id, manifest, attempts);
    const recent = attempts.filter(({ effort }) => since !== null && effort.endedAt >= since).length;
    const left = figures.total * manifest.attempts - attempts.length;
    let state: EvalRun["state"] = "running";
    if (ended_at !== null) state = "finished";
    else if (since === null) state = "stopped";
    return {
      run: id,
      state,
      ...figures,
      createdAt: timeOf(created_at),
      secondsLeft: since !== null && recent > 0 ? ((Date.now() - since) / 1000 / recent) * left : null,
      manifest,
    };
  }

  describe(run: number): EvalRun {
    return this.#described(this.#row(run));
  }

  latest(limit: number, offset = 0): EvalRun[] {
    return this.store.db
      .prepare<[number, number], RunRow>(`${SELECT_RUNS} ORDER BY id DESC LIMIT ? OFFSET ?`)
      .all(limit, offset)
      .map((row) => this.#described(row));
  }
}
