import { randomBytes } from "node:crypto";
import { Fault } from "../base/errors.js";
import { sha256 } from "../base/hash.js";
import { type Actor, APPLIANCE, AuditLog } from "./audit.js";
import type { Connection } from "./database.js";
import type { Role } from "./roles.js";

export { ROLES, type Role } from "./roles.js";

export interface TokenHolder {
  name: string;
  role: Role;
  /** Its requests wait behind all others. */
  background: boolean;
}

export interface TokenRecord extends TokenHolder {
  id: string;
  /** The account that made it, and on whose behalf it acts. Null for one made on the command line. */
  owner: string | null;
  createdAt: string;
  revokedAt: string | null;
}

type TokenRow = Omit<TokenHolder, "background"> & {
  id: string;
  owner: string | null;
  background: number;
  created_at: number;
  revoked_at: number | null;
};
const COLUMNS = "id, name, role, owner, background, created_at, revoked_at";

function toRecord({ background, created_at, revoked_at, ...row }: TokenRow): TokenRecord {
  const revokedAt = revoked_at === null ? null : new Date(revoked_at).toISOString();
  return { ...row, background: background === 1, createdAt: new Date(created_at).toISOString(), revokedAt };
}

/** Bearer tokens. Only their hashes are kept; with 256 random bits, a slow hash would add nothing. */
export class Tokens {
  constructor(
    private readonly db: Connection,
    private readonly audit: AuditLog = new AuditLog(db),
  ) {}

  create(
    { name, role, background }: TokenHolder,
    actor: Actor = APPLIANCE,
    owner: string | null = null,
  ): TokenRecord & { token: string } {
    if (!/^\P{C}{1,100}$/u.test(name) || !name.trim())
      throw new Fault("usage", "A token's name is 1 to 100 printable characters.");
    const id = randomBytes(6).toString("hex");
    const token = `cdam_${randomBytes(32).toString("base64url")}`;
    return this.audit.atomically(() => {
      const row = this.db
        .prepare<unknown[], TokenRow>(
          `INSERT INTO tokens (id, name, role, owner, background, sha256, created_at) VALUES (?, ?, ?, ?, ?, ?, ?) RETURNING ${COLUMNS}`,
        )
        .get(id, name, role, owner, Number(background), sha256(token), Date.now());
      this.audit.record(actor, "token.create", id, { name, role });
      return { token, ...toRecord(row as TokenRow) };
    });
  }

  holderOf(token: string): TokenRecord | undefined {
    const row = this.db
      .prepare<[string], TokenRow>(`SELECT ${COLUMNS} FROM tokens WHERE sha256 = ? AND revoked_at IS NULL`)
      .get(sha256(token));
    return row && toRecord(row);
  }

  list(): TokenRecord[] {
    return this.db.prepare<[], TokenRow>(`SELECT ${COLUMNS} FROM tokens ORDER BY rowid`).all().map(toRecord);
  }

  /** Revokes the token with this id, or every token with this name. */
  revoke(idOrName: string, actor: Actor = APPLIANCE): TokenRecord[] {
    return this.audit.atomically(() => {
      const rows = this.db
        .prepare<[number, string], TokenRow>(
          `UPDATE tokens SET revoked_at = ? WHERE ? IN (id, name) AND revoked_at IS NULL RETURNING ${COLUMNS}`,
        )
        .all(Date.now(), idOrName);
      for (const { id, name } of rows) this.audit.record(actor, "token.revoke", id, { name });
      return rows.map(toRecord);
    });
  }
}
