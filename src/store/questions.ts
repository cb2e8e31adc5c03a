import { z } from "zod";
import { Fault } from "../base/errors.js";
import { timeOf } from "../base/text.js";
import type { Actor, AuditLog } from "./audit.js";
import type { Connection } from "./database.js";

export const ANSWERS = ["must-work", "may-change"] as const;
export type Answer = (typeof ANSWERS)[number];

export const questionSchema = z.object({
  id: z.string(),
  task: z.string(),
  input: z.string().describe("As a quoted string or in hexadecimal, with long repetitions written as a count"),
  before: z.string().describe("How the unpatched build ended on it, and what it printed"),
  after: z.string().describe("The same for the patch that raised the question"),
  askedAt: z.string(),
  answer: z.enum(ANSWERS).nullable(),
  answeredBy: z.string().nullable(),
  answeredAt: z.string().nullable(),
});
export type Question = z.infer<typeof questionSchema>;

export interface Asked extends Pick<Question, "id" | "task" | "input" | "before" | "after"> {
  /** The task's harness, to which the answer belongs. */
  harness: string;
  bytes: Buffer;
}

export interface Answered {
  id: string;
  bytes: Buffer;
  answer: Answer;
}

type Row = Omit<Question, "askedAt" | "answeredAt"> & { askedAt: number; answeredAt: number | null };

const COLUMNS =
  "id, task, input, before, after, asked_at AS askedAt, answer, answered_by AS answeredBy, answered_at AS answeredAt";
/** A training run may ask thousands. The oldest that nobody has answered are dropped. */
const MOST_OPEN_FOR_A_TASK = 30;

const toQuestion = (row: Row): Question => ({
  ...row,
  askedAt: timeOf(row.askedAt),
  answeredAt: row.answeredAt === null ? null : timeOf(row.answeredAt),
});

/** What the verifier could not decide about harmless inputs, and what reviewers said of them. */
export class Questions {
  constructor(
    private readonly db: Connection,
    private readonly audit: AuditLog,
  ) {}

  ask(questions: Asked[]): void {
    const insert = this.db.prepare(
      `INSERT INTO questions (id, harness, task, bytes, input, before, after, asked_at)
       VALUES (@id, @harness, @task, @bytes, @input, @before, @after, @now)
       ON CONFLICT (id) DO UPDATE SET before = @before, after = @after, asked_at = @now WHERE answer IS NULL`,
    );
    const dropOldest = this.db.prepare(
      `DELETE FROM questions WHERE id IN (
         SELECT id FROM questions WHERE task = ? AND answer IS NULL ORDER BY asked_at DESC LIMIT -1 OFFSET ?)`,
    );
    const now = Date.now();
    this.audit.atomically(() => {
      for (const question of questions) {
        insert.run({ ...question, now });
        dropOldest.run(question.task, MOST_OPEN_FOR_A_TASK);
      }
    });
  }

  /** The open ones first, and then the latest. */
  list(task?: string): Question[] {
    return this.db
      .prepare<{ task: string | null }, Row>(
        `SELECT ${COLUMNS} FROM questions WHERE @task IS NULL OR task = @task
         ORDER BY answer IS NOT NULL, asked_at DESC, rowid`,
      )
      .all({ task: task ?? null })
      .map(toQuestion);
  }

  #row(id: string): Row & { bytes: Buffer } {
    const row = this.db
      .prepare<[string], Row & { bytes: Buffer }>(`SELECT ${COLUMNS}, bytes FROM questions WHERE id = ?`)
      .get(id.trim().toLowerCase());
    if (!row) throw new Fault("not_found", `There is no question ${id}. \`cofferdam question list\` shows them.`);
    return row;
  }

  get(id: string): { question: Question; bytes: Buffer } {
    const { bytes, ...row } = this.#row(id);
    return { question: toQuestion(row), bytes };
  }

  /** A later answer replaces an earlier one. The audit log keeps both. */
  answer(id: string, answer: Answer, actor: Actor): Question {
    return this.audit.atomically(() => {
      const row = this.#row(id);
      this.db
        .prepare("UPDATE questions SET answer = ?, answered_by = ?, answered_at = ? WHERE id = ?")
        .run(answer, actor.name, Date.now(), row.id);
      this.audit.record(actor, "question.answer", row.id, { task: row.task, input: row.input, answer });
      return this.get(row.id).question;
    });
  }

  answersFor(harness: string): Answered[] {
    return this.db
      .prepare<[string], Answered>(
        "SELECT id, bytes, answer FROM questions WHERE harness = ? AND answer IS NOT NULL ORDER BY id",
      )
      .all(harness);
  }
}
