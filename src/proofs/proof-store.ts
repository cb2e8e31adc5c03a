import { Fault } from "../base/errors.js";
import { sha256 } from "../base/hash.js";
import { oneLine, timeOf } from "../base/text.js";
import type { Actor } from "../store/audit.js";
import type { Store } from "../store/store.js";
import { type DECISIONS, type FlawProof, type FoundProof, foundProofSchema } from "./shapes.js";

type Decision = (typeof DECISIONS)[number];

interface Row {
  id: string;
  advisory: string;
  found: string;
  requested_by: string;
  decision: Decision | null;
  decided_by: string;
  decided_at: number;
}

const MOST_LISTED = 500;

function toProof(row: Row): FlawProof {
  const found = foundProofSchema.parse(JSON.parse(row.found));
  return {
    id: row.id,
    advisory: row.advisory,
    tests: found.cases.map(({ name }) => name),
    trusted: row.decision ? row.decision === "confirmed" : found.isTied,
    ...found,
    requestedBy: row.requested_by,
    decision: row.decision && { kind: row.decision, by: row.decided_by, at: timeOf(row.decided_at) },
  };
}

/** The tests that show flaws, and what people have said of them. */
export class ProofStore {
  constructor(private readonly store: Store) {}

  /** `history` is the hash of the one that they were found in. A decision on the same test stays. */
  keep(advisory: string, history: string, proofs: FoundProof[], requestedBy: string): void {
    const insert = this.store.db.prepare(
      `INSERT INTO proofs (id, advisory, history, found, requested_by) VALUES (?, ?, ?, ?, ?)
       ON CONFLICT (id) DO UPDATE SET found = excluded.found, history = excluded.history`,
    );
    for (const proof of proofs) {
      const { ecosystem, package: name, fixed, file, function: test, code } = proof;
      const id = sha256(JSON.stringify([advisory, ecosystem, name, fixed, file, test, code])).slice(0, 12);
      insert.run(id, advisory, history, JSON.stringify(proof), requestedBy);
    }
  }

  /** `key` covers all that the sieve read. */
  keepSieved(key: string, advisory: string, history: string, proofs: FoundProof[], requestedBy: string): void {
    const { db, audit } = this.store;
    audit.atomically(() => {
      db.prepare("DELETE FROM proofs WHERE history = ? AND decision IS NULL").run(history);
      this.keep(advisory, history, proofs, requestedBy);
      db.prepare("INSERT OR REPLACE INTO sieved_histories VALUES (?, ?)").run(history, key);
    });
  }

  isSieved(key: string): boolean {
    return this.store.db.prepare("SELECT 1 FROM sieved_histories WHERE key = ?").get(key) !== undefined;
  }

  inHistory(history: string): FlawProof[] {
    return this.store.db
      .prepare<[string], Row>("SELECT * FROM proofs WHERE history = ? ORDER BY rowid")
      .all(history)
      .map(toProof);
  }

  /** Those of an advisory, under any of its ids; or else the latest of all. The trusted come first. */
  list(ids?: string[]): FlawProof[] {
    const rows = this.store.db
      .prepare<{ ids: string | null }, Row>(
        `SELECT * FROM proofs WHERE @ids IS NULL OR advisory IN (SELECT value FROM json_each(@ids))
         ORDER BY rowid DESC LIMIT ${MOST_LISTED}`,
      )
      .all({ ids: ids ? JSON.stringify(ids) : null });
    return rows
      .reverse()
      .map(toProof)
      .sort((a, b) => Number(b.trusted) - Number(a.trusted));
  }

  get(id: string): FlawProof {
    const row = this.store.db.prepare<[string], Row>("SELECT * FROM proofs WHERE id = ?").get(id.trim().toLowerCase());
    if (row) return toProof(row);
    throw new Fault("not_found", `There is no proof ${oneLine(id, 60)}. \`cofferdam proof list ADVISORY\` shows them.`);
  }

  withdrawnAmong(ids: string[]): string | undefined {
    return this.store.db
      .prepare<[string], string>(
        "SELECT id FROM proofs WHERE decision = 'withdrawn' AND id IN (SELECT value FROM json_each(?))",
      )
      .pluck()
      .get(JSON.stringify(ids));
  }

  /** The command line has no accounts, so there the audit log alone shows who it was. */
  decide(id: string, decision: Decision, actor: Actor): FlawProof {
    const { db, audit } = this.store;
    return audit.atomically(() => {
      const proof = this.get(id);
      if (decision === "confirmed" ? proof.trusted : proof.decision?.kind === "withdrawn") return proof;
      const isOwn = proof.requestedBy.toLowerCase() === actor.name.toLowerCase() && !actor.name.startsWith("cli:");
      if (decision === "confirmed" && isOwn)
        throw new Fault("forbidden", `Your case found the proof ${proof.id}, so a second person must confirm it.`);
      db.prepare("UPDATE proofs SET decision = ?, decided_by = ?, decided_at = ? WHERE id = ?").run(
        decision,
        actor.name,
        Date.now(),
        proof.id,
      );
      const action = decision === "confirmed" ? "proof.confirm" : "proof.withdraw";
      audit.record(actor, action, proof.id, { advisory: proof.advisory, tests: proof.tests });
      return this.get(proof.id);
    });
  }
}
