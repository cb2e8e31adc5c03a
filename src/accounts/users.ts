import { randomBytes } from "node:crypto";
import { z } from "zod";
import { Fault } from "../base/errors.js";
import { sha256 } from "../base/hash.js";
import { timeOf } from "../base/text.js";
import { type Actor, APPLIANCE } from "../store/audit.js";
import { ROLES, type Role } from "../store/roles.js";
import type { Store } from "../store/store.js";
import { hashPassword } from "./passwords.js";

export const userSchema = z.object({
  name: z.string(),
  role: z.enum(ROLES),
  state: z.enum(["active", "invited", "locked", "disabled"]),
  certificate: z.string().nullable().describe("The subject of a client certificate that signs this user in"),
  createdAt: z.string(),
  signedInAt: z.string().nullable(),
});
export type User = z.infer<typeof userSchema>;

export const userChangeSchema = z.strictObject({
  role: z.enum(ROLES).optional(),
  disabled: z.boolean().optional(),
  locked: z.literal(false).optional().describe("Unlocks the account"),
  certificate: z.string().trim().max(1000).optional().describe("Such as `O=Example, CN=ana`. Empty for none"),
});

export interface UserRow {
  name: string;
  role: Role;
  password: string | null;
  certificate: string | null;
  disabled: number;
  locked: number;
  failures: string;
  created_at: number;
  signed_in_at: number | null;
}

const INVITATION_MS = 24 * 3_600_000;
const RESERVED = [APPLIANCE.name, "home"];

export const newSecret = (): string => randomBytes(32).toString("base64url");

function stateOf({ password, certificate, disabled, locked }: UserRow): User["state"] {
  if (disabled) return "disabled";
  if (locked) return "locked";
  return password || certificate ? "active" : "invited";
}

function toUser(row: UserRow): User {
  const { name, role, certificate, created_at, signed_in_at } = row;
  const state = stateOf(row);
  return {
    name,
    role,
    state,
    certificate,
    createdAt: timeOf(created_at),
    signedInAt: signed_in_at ? timeOf(signed_in_at) : null,
  };
}

/**
 * Local accounts. Nobody but its owner ever knows a password: each is set through a one-time link. An account is
 * disabled and never deleted, so that a name in the audit log always means one person.
 */
export class Users {
  constructor(private readonly store: Store) {}

  row(name: string): UserRow | undefined {
    return this.store.db.prepare<[string], UserRow>("SELECT * FROM users WHERE name = ?").get(name.trim());
  }

  require(name: string): User {
    const row = this.row(name);
    if (!row) throw new Fault("not_found", `There is no user ${name}.`);
    return toUser(row);
  }

  list(): User[] {
    return this.store.db.prepare<[], UserRow>("SELECT * FROM users ORDER BY name").all().map(toUser);
  }

  hasAdministrator(): boolean {
    return this.list().some(({ role, state }) => role === "admin" && (state === "active" || state === "locked"));
  }

  #hasWorkingAdministrator(): boolean {
    return this.list().some(({ role, state }) => role === "admin" && state === "active");
  }

  #insert(actor: Actor, name: string, role: Role): void {
    if (!/^[a-z0-9][\w.@-]{0,63}$/i.test(name) || RESERVED.includes(name.toLowerCase()))
      throw new Fault(
        "usage",
        `A user's name is up to 64 letters, digits and . _ - @, and not ${RESERVED.join(" or ")}.`,
      );
    if (this.row(name)) throw new Fault("conflict", `There is a user ${name} already.`);
    this.store.db.prepare("INSERT INTO users (name, role, created_at) VALUES (?, ?, ?)").run(name, role, Date.now());
    this.store.audit.record(actor, "user.add", name, { role });
  }

  add(actor: Actor, name: string, role: Role): { user: User; invitation: string } {
    return this.store.audit.atomically(() => {
      this.#insert(actor, name.trim(), role);
      return { user: this.require(name), invitation: this.invite(actor, name) };
    });
  }

  /** The secret of a one-time link, which replaces any earlier one. With no name, it makes the first administrator. */
  invite(actor: Actor, name: string | null): string {
    const { db, audit } = this.store;
    return audit.atomically(() => {
      const user = name === null ? null : this.require(name).name;
      const secret = newSecret();
      db.prepare("DELETE FROM invitations WHERE user IS ? OR expires_at < ?").run(user, Date.now());
      db.prepare("INSERT INTO invitations VALUES (?, ?, ?)").run(sha256(secret), user, Date.now() + INVITATION_MS);
      audit.record(actor, "user.invite", user ?? "first administrator");
      return secret;
    });
  }

  /** Whom a link is for: null for the first administrator, who chooses a name. */
  invited(secret: string): string | null {
    const user = this.store.db
      .prepare<[string, number], string | null>("SELECT user FROM invitations WHERE sha256 = ? AND expires_at > ?")
      .pluck()
      .get(sha256(secret), Date.now());
    if (user === undefined || (user === null ? this.hasAdministrator() : this.row(user)?.disabled))
      throw new Fault("not_found", "This link has been used, or has expired. Ask an administrator for a new one.");
    return user;
  }

  async accept(via: string, secret: string, chosenName: string, password: string): Promise<User> {
    const name = this.invited(secret) ?? chosenName.trim();
    const hash = await hashPassword(password, name);
    return this.store.audit.atomically(() => {
      // Asked again, since the link may have been used while the password was hashed.
      if (this.invited(secret) === null) this.#insert({ name, via }, name, "admin");
      this.store.db.prepare("DELETE FROM invitations WHERE sha256 = ?").run(sha256(secret));
      this.setPassword({ name, via }, hash);
      // A link is also used to recover a stolen account, so revoke the account's tokens.
      const { tokens } = this.store;
      for (const { id } of tokens.list().filter(({ owner }) => owner === name)) tokens.revoke(id, { name, via });
      return this.require(name);
    });
  }

  /** Ends the user's sessions too. */
  setPassword(actor: Actor, hash: string): void {
    const { db, audit } = this.store;
    audit.atomically(() => {
      db.prepare("UPDATE users SET password = ?, locked = 0, failures = '[]' WHERE name = ?").run(hash, actor.name);
      db.prepare("DELETE FROM sessions WHERE user = ?").run(actor.name);
      audit.record(actor, "user.password", actor.name);
    });
  }

  change(actor: Actor, name: string, changes: z.infer<typeof userChangeSchema>): User {
    const { db, audit } = this.store;
    return audit.atomically(() => {
      const user = this.require(name);
      const hadAny = this.hasAdministrator();
      const hadWorking = this.#hasWorkingAdministrator();
      const set = (assignment: string, value: unknown): unknown =>
        db.prepare(`UPDATE users SET ${assignment} WHERE name = ?`).run(value, user.name);
      const { role, disabled, locked, certificate } = changes;
      const holder =
        certificate && this.list().find((each) => each.certificate === certificate && each.name !== user.name);
      if (holder) throw new Fault("conflict", `That certificate already signs ${holder.name} in.`);
      if (role) set("role = ?", role);
      if (disabled !== undefined) set("disabled = ?", Number(disabled));
      if (locked === false) set("locked = 0, failures = ?", "[]");
      if (certificate !== undefined) set("certificate = ?", certificate || null);
      if (disabled || (certificate !== undefined && user.certificate && certificate !== user.certificate))
        db.prepare("DELETE FROM sessions WHERE user = ?").run(user.name);
      if ((hadAny && !this.hasAdministrator()) || (hadWorking && !this.#hasWorkingAdministrator()))
        throw new Fault("conflict", `${user.name} is the only administrator who can sign in. Make another one first.`);
      audit.record(actor, "user.change", user.name, changes);
      return this.require(name);
    });
  }
}
