import type { Statement } from "better-sqlite3";
import type { Connection } from "../../store/database.js";

/** Prepares each statement once, so that the SQL can stand where it is used. */
export class Statements {
  readonly #prepared = new Map<string, Statement>();

  constructor(private readonly db: Connection) {}

  #of(sql: string): Statement {
    const statement = this.#prepared.get(sql) ?? this.db.prepare(sql);
    this.#prepared.set(sql, statement);
    return statement;
  }

  /** Returns the key of the row last inserted. */
  run(sql: string, ...values: unknown[]): number {
    return Number(this.#of(sql).run(...values).lastInsertRowid);
  }

  all<Row>(sql: string, ...values: unknown[]): Row[] {
    return this.#of(sql).all(...values) as Row[];
  }

  column<Value>(sql: string, ...values: unknown[]): Value[] {
    return this.#of(sql)
      .pluck()
      .all(...values) as Value[];
  }
}
