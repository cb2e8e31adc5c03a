import { asFault, Fault, isDiskFull, messageOf, systemCode } from "../../base/errors.js";
import type { Connection } from "../../store/database.js";
import type { FeedItem, Problem } from "../formats/items.js";
import { openTables } from "../tables.js";
import { Change, type ImportOutcome, type ImportTerms } from "./change.js";
import { MIB } from "./limits.js";
import { Statements } from "./statements.js";

/** Bounds the memory in use, and how long another import waits for its turn. */
const BATCH = { items: 5000, characters: 12 * MIB };

function storeFault(error: unknown): unknown {
  const code = systemCode(error) ?? "";
  if (isDiskFull(error)) return asFault(error);
  if (!code.startsWith("SQLITE_")) return error;
  const advice = "Check the disk and its free space, and import again: what was written so far is kept.";
  return new Fault("store_failed", `Cannot write to the advisory store: ${messageOf(error)}. ${advice}`);
}

/** Writes items in bounded transactions. It holds no lock while files are being read. */
export class Batches {
  readonly #db: Connection;
  readonly #sql: Statements;
  #waiting: [item: Exclude<FeedItem, Problem>, body?: string][] = [];
  #characters = 0;

  constructor(
    home: string,
    private readonly terms: ImportTerms,
    private readonly written: (outcomes: [id: string, outcome: ImportOutcome][]) => void,
  ) {
    this.#db = openTables(home);
    this.#db.pragma("cache_size = -65536");
    this.#db.pragma(`journal_size_limit = ${128 * MIB}`);
    this.#sql = new Statements(this.#db);
  }

  /** Returns whether the batch is now full. */
  add(item: Exclude<FeedItem, Problem>): boolean {
    const body = item.kind === "record" ? JSON.stringify(item.record) : undefined;
    this.#waiting.push([item, body]);
    this.#characters += item.kind === "catalogue" ? 1000 * item.catalogue.entries.length : (body?.length ?? 0);
    return this.#waiting.length >= BATCH.items || this.#characters >= BATCH.characters;
  }

  #apply(): [string, ImportOutcome][] {
    const change = new Change(this.#sql, this.terms);
    const outcomes = this.#waiting.flatMap(([item, body]): [string, ImportOutcome][] => {
      if (item.kind === "record") return [[item.record.id, change.record(item.record, body)]];
      if (item.kind === "score") return [[item.score.cve, change.score(item.score)]];
      return change.catalogue(item.catalogue).map((outcome, at) => [item.catalogue.entries[at]?.id ?? "", outcome]);
    });
    change.finish();
    return outcomes;
  }

  write(): void {
    if (this.#waiting.length === 0) return;
    try {
      this.written(this.#db.transaction(() => this.#apply()).immediate());
    } catch (error) {
      throw storeFault(error);
    }
    this.#waiting = [];
    this.#characters = 0;
  }

  close(): void {
    this.#db.close();
  }
}
