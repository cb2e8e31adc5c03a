import { z } from "zod";
import { sha256 } from "../base/hash.js";
import { oneLine } from "../base/text.js";
import type { Connection } from "./database.js";

/** Who acts, and through what: an address, a token, the command line. */
export interface Actor {
  name: string;
  via: string;
}

export const APPLIANCE: Actor = { name: "cofferdam", via: "appliance" };

export const entrySchema = z.object({
  seq: z.int(),
  at: z.string(),
  actor: z.string(),
  via: z.string(),
  action: z.string(),
  subject: z.string(),
  outcome: z.enum(["done", "refused"]),
  detail: z.string().describe("JSON, as it was hashed"),
  hash: z.string(),
});
export type AuditEntry = z.infer<typeof entrySchema>;

export const chainSchema = z.object({
  valid: z.boolean(),
  entries: z.int(),
  head: z.string().describe("SEQ:HASH of the last entry. Keep it elsewhere, to check against later"),
  problems: z.array(z.string()),
});
export type Chain = z.infer<typeof chainSchema>;

const GENESIS = "0".repeat(64);
const MAX_PROBLEMS = 20;

function hashOf(
  previous: string,
  { seq, at, actor, via, action, subject, outcome, detail }: Omit<AuditEntry, "hash">,
): string {
  return sha256(JSON.stringify([previous, seq, at, actor, via, action, subject, outcome, detail]));
}

/** SQLite would store half a surrogate pair as something else, and the entry would not match its hash. */
const storable = (text: string): string => Buffer.from(oneLine(text)).toString();

/** Who did what. Each entry's hash covers the one before it. */
export class AuditLog {
  constructor(private readonly db: Connection) {}

  /** A change and its entry are stored together, or neither is. */
  atomically<T>(work: () => T): T {
    return this.db.transaction(work).immediate();
  }

  #issued(): number {
    return this.db.prepare<[], number>("SELECT seq FROM sqlite_sequence WHERE name = 'audit'").pluck().get() ?? 0;
  }

  head(): Pick<AuditEntry, "seq" | "hash"> {
    return (
      this.db.prepare<[], AuditEntry>("SELECT seq, hash FROM audit ORDER BY seq DESC LIMIT 1").get() ?? {
        seq: 0,
        hash: GENESIS,
      }
    );
  }

  record(
    actor: Actor,
    action: string,
    subject: string,
    detail: object = {},
    outcome: AuditEntry["outcome"] = "done",
  ): void {
    this.atomically(() => {
      const entry = {
        // Counted apart from the rows, so that entries cut from the end leave a gap for good.
        seq: this.#issued() + 1,
        at: new Date().toISOString(),
        actor: storable(actor.name),
        via: storable(actor.via),
        action,
        subject: storable(subject),
        outcome,
        detail: JSON.stringify(detail),
      };
      this.db
        .prepare("INSERT INTO audit VALUES (:seq, :at, :actor, :via, :action, :subject, :outcome, :detail, :hash)")
        .run({ ...entry, hash: hashOf(this.head().hash, entry) });
    });
  }

  /** Newest first. */
  latest({ limit, before, q = "" }: { limit: number; before?: number; q?: string }): AuditEntry[] {
    return this.db
      .prepare<[number, string, number], AuditEntry>(
        `SELECT * FROM audit WHERE seq < ? AND instr(lower(actor || ' ' || action || ' ' || subject || ' ' || outcome), lower(?))
         ORDER BY seq DESC LIMIT ?`,
      )
      .all(before ?? Number.MAX_SAFE_INTEGER, q.trim(), limit);
  }

  after(seq: number, limit: number): AuditEntry[] {
    return this.db
      .prepare<[number, number], AuditEntry>("SELECT * FROM audit WHERE seq > ? ORDER BY seq LIMIT ?")
      .all(seq, limit);
  }

  /** Whoever can write the database can also rewrite the whole chain. An `anchor`, a head kept elsewhere, shows that. */
  verify(anchor?: Pick<AuditEntry, "seq" | "hash">): Chain {
    return this.db.transaction(() => {
      const problems: string[] = [];
      const note = (problem: string): unknown => problems.length < MAX_PROBLEMS && problems.push(problem);
      const missing = (from: number, to: number): unknown =>
        note(from === to ? `Entry ${from} is missing.` : `Entries ${from} to ${to} are missing.`);
      const issued = this.#issued();
      let last = { seq: 0, hash: GENESIS };
      let entries = 0;
      let anchored = !anchor;
      for (const entry of this.db.prepare<[], AuditEntry>("SELECT * FROM audit ORDER BY seq").iterate()) {
        if (entry.seq !== last.seq + 1) missing(last.seq + 1, entry.seq - 1);
        else if (entry.hash !== hashOf(last.hash, entry))
          note(`Entry ${entry.seq} does not match its hash: it, or the one before it, was changed.`);
        anchored ||= entry.seq === anchor?.seq && entry.hash === anchor.hash;
        last = entry;
        entries = entries + 1;
      }
      if (issued > last.seq) missing(last.seq + 1, issued);
      if (!anchored)
        problems.push(`The log holds no entry ${anchor?.seq} with the anchor's hash: it was rewritten or cut short.`);
      return { valid: problems.length === 0, entries, head: `${last.seq}:${last.hash}`, problems };
    })();
  }
}
