import { Fault } from "../base/errors.js";
import { sha256 } from "../base/hash.js";
import { type Actor, APPLIANCE } from "../store/audit.js";
import type { Role } from "../store/roles.js";
import type { Store } from "../store/store.js";
import { hashPassword, passwordMatches } from "./passwords.js";
import { newSecret, type UserRow, type Users } from "./users.js";

const MINUTE = 60_000;
const MAX_FAILURES = 3;
const FAILURE_WINDOW_MS = 15 * MINUTE;
const LIFETIME_MS = 12 * 60 * MINUTE;
/** Activity is written down at most this often, so a session may end this much early, and never late. */
const ACTIVITY_MS = 5000;

const idleLimit = (role: Role): number => (role === "admin" ? 10 : 15) * MINUTE;

export interface Session {
  name: string;
  role: Role;
  /** Sent back in a header with every change, which another site's page cannot do. */
  csrf: string;
  idleSeconds: number;
}

/** One answer for every cause, so that it does not tell which accounts exist. */
export class SignInFailed extends Error {
  constructor() {
    super(
      `The name or password is wrong, or the account is locked. ${MAX_FAILURES} failures lock it until an administrator unlocks it.`,
    );
  }
}

/** Signing in, and how long it lasts. */
export class Sessions {
  /** Password checks for one name run one at a time. Otherwise parallel guesses would all be checked before the account locks. */
  readonly #pendingChecks = new Map<string, Promise<unknown>>();

  constructor(
    private readonly store: Store,
    private readonly users: Users,
    private readonly now: () => number = Date.now,
  ) {}

  #fail(via: string, user: UserRow | undefined, cause: string): never {
    const { db, audit } = this.store;
    audit.atomically(() => {
      // What was typed as an unknown name may well be a password, so it is not written down.
      audit.record({ name: user?.name ?? "(unknown)", via }, "session.begin", user?.name ?? "", { cause }, "refused");
      if (!user || user.locked) return;
      const recent = (JSON.parse(user.failures) as number[]).filter((at) => at > this.now() - FAILURE_WINDOW_MS);
      recent.push(this.now());
      const locked = recent.length >= MAX_FAILURES;
      db.prepare("UPDATE users SET failures = ?, locked = ? WHERE name = ?").run(
        JSON.stringify(recent),
        Number(locked),
        user.name,
      );
      if (locked) audit.record(APPLIANCE, "user.lock", user.name);
    });
    throw new SignInFailed();
  }

  #check(via: string, name: string, password: string): Promise<UserRow> {
    const key = name.trim().toLowerCase();
    const check = async (): Promise<UserRow> => {
      const stored = this.users.row(name)?.password;
      const matches = await passwordMatches(password, stored);
      const user = this.users.row(name);
      if (user?.disabled || user?.locked) this.#fail(via, user, user.disabled ? "disabled" : "locked");
      if (!user || !matches || user.password !== stored)
        this.#fail(via, user, user ? "wrong password" : "unknown name");
      return user;
    };
    const pending = (this.#pendingChecks.get(key) ?? Promise.resolve()).then(check, check);
    this.#pendingChecks.set(key, pending);
    return pending.finally(() => this.#pendingChecks.get(key) === pending && this.#pendingChecks.delete(key));
  }

  /** Returns the secret for the cookie. */
  #begin(actor: Actor, by: string): string {
    const { db, audit } = this.store;
    const secret = newSecret();
    audit.atomically(() => {
      db.prepare("DELETE FROM sessions WHERE started_at < ?").run(this.now() - LIFETIME_MS);
      db.prepare("INSERT INTO sessions VALUES (?, ?, ?, ?)").run(sha256(secret), actor.name, this.now(), this.now());
      db.prepare("UPDATE users SET failures = '[]', signed_in_at = ? WHERE name = ?").run(this.now(), actor.name);
      audit.record(actor, "session.begin", actor.name, { by });
    });
    return secret;
  }

  async withPassword(via: string, name: string, password: string): Promise<string> {
    return this.#begin({ name: (await this.#check(via, name, password)).name, via }, "password");
  }

  holderOfCertificate(subject: string): UserRow | undefined {
    return this.store.db.prepare<[string], UserRow>("SELECT * FROM users WHERE certificate = ?").get(subject);
  }

  /** `subject` is that of a client certificate which TLS has already checked. */
  withCertificate(via: string, subject: string): string {
    const user = this.holderOfCertificate(subject);
    if (!user || user.disabled || user.locked) this.#fail(via, user, `certificate ${subject}`);
    return this.#begin({ name: user.name, via }, "certificate");
  }

  /** A page that refreshes itself is not `active`, and so does not keep its session alive. */
  resume(secret: string, active: boolean): Session | undefined {
    const { db } = this.store;
    const row = db
      .prepare<[string], Pick<UserRow, "name" | "role"> & { started_at: number; active_at: number }>(
        "SELECT name, role, started_at, active_at FROM sessions JOIN users ON name = user WHERE sha256 = ? AND NOT disabled",
      )
      .get(sha256(secret));
    if (!row) return undefined;
    const idle = this.now() - row.active_at;
    if (idle >= idleLimit(row.role) || this.now() - row.started_at >= LIFETIME_MS) return undefined;
    try {
      if (active && idle > ACTIVITY_MS)
        db.prepare("UPDATE sessions SET active_at = ? WHERE sha256 = ?").run(this.now(), sha256(secret));
    } catch {
      // On a full disk, people can still read until their session ends.
    }
    return { name: row.name, role: row.role, csrf: sha256(`csrf ${secret}`), idleSeconds: idleLimit(row.role) / 1000 };
  }

  end(actor: Actor, secret: string): void {
    this.store.audit.atomically(() => {
      this.store.db.prepare("DELETE FROM sessions WHERE sha256 = ?").run(sha256(secret));
      this.store.audit.record(actor, "session.end", actor.name);
    });
  }

  /** Ends all the user's sessions, and begins a new one. */
  async changePassword(actor: Actor, current: string, next: string): Promise<string> {
    if (current === next) throw new Fault("usage", "The new password is the same as the old one.");
    const hash = await hashPassword(next, actor.name);
    await this.#check(actor.via, actor.name, current);
    this.users.setPassword(actor, hash);
    return this.#begin(actor, "password");
  }
}
