import { randomBytes } from "node:crypto";
import { sha256 } from "../base/hash.js";
import type { Connection } from "./database.js";

/** Each role may do all that those before it may. */
export const ROLES = ["viewer", "analyst", "approver", "admin"] as const;
export type Role = (typeof ROLES)[number];

export interface Holder {
  name: string;
  role: Role;
  /** Its requests wait behind all others. */
  background: boolean;
}

export interface TokenRecord extends Holder {
  id: string;
  createdAt: string;
  revokedAt: string | null;
}

type Row = Omit<Holder, "background"> & {
  id: string;
  background: number;
  created_at: number;
  revoked_at: number | null;
};
const COLUMNS = "id, name, role, background, created_at, revoked_at";

function toRecord({ background, created_at, revoked_at, ...row }: Row): TokenRecord {
  const revokedAt = revoked_at === null ? null : new Date(revoked_at).toISOString();
  return { ...row, background: background === 1, createdAt: new Date(created_at).toISOString(), revokedAt };
}

/** Bearer tokens. Only their hashes are kept; with 256 random bits, a slow hash would add nothing. */
export class Tokens {
  constructor(private readonly db: Connection) {}

  create({ name, role, background }: Holder): TokenRecord & { token: string } {
    const token = `cdam_${randomBytes(32).toString("base64url")}`;
    const row = this.db
      .prepare<unknown[], Row>(
        `INSERT INTO tokens (id, name, role, background, sha256, created_at) VALUES (?, ?, ?, ?, ?, ?) RETURNING ${COLUMNS}`,
      )
      .get(randomBytes(6).toString("hex"), name, role, Number(background), sha256(token), Date.now());
    return { token, ...toRecord(row as Row) };
  }

  holderOf(token: string): TokenRecord | undefined {
    const row = this.db
      .prepare<[string], Row>(`SELECT ${COLUMNS} FROM tokens WHERE sha256 = ? AND revoked_at IS NULL`)
      .get(sha256(token));
    return row && toRecord(row);
  }

  list(): TokenRecord[] {
    return this.db.prepare<[], Row>(`SELECT ${COLUMNS} FROM tokens ORDER BY rowid`).all().map(toRecord);
  }

  /** Revokes the token with this id, or every token with this name. */
  revoke(idOrName: string): TokenRecord[] {
    return this.db
      .prepare<[number, string], Row>(
        `UPDATE tokens SET revoked_at = ? WHERE ? IN (id, name) AND revoked_at IS NULL RETURNING ${COLUMNS}`,
      )
      .all(Date.now(), idOrName)
      .map(toRecord);
  }
}
