import assert from "node:assert/strict";
import { pbkdf2Sync } from "node:crypto";
import { describe, test } from "node:test";
import fc from "fast-check";
import { hashPassword } from "../../dist/accounts/passwords.js";
import { Sessions, SignInFailed } from "../../dist/accounts/sessions.js";
import { Users } from "../../dist/accounts/users.js";
import { ANA, caseStoreAt } from "../support/case-store.js";
import { SEEDED } from "../support/files.js";

const PASSWORD = "seven quiet otters paddle";
const HASH = await hashPassword(PASSWORD, "ana");
const MINUTE = 60_000;

function accounts(role = "analyst") {
  const { store } = caseStoreAt();
  const users = new Users(store);
  const clock = { now: Date.now() };
  users.add(ANA, "ana", role);
  users.setPassword(ANA, HASH);
  const sessions = new Sessions(store, users, () => clock.now);
  return {
    store,
    users,
    clock,
    sessions,
    signIn: (password = PASSWORD) => sessions.withPassword("test", "ANA", password),
  };
}

test("passwords are long, and stored as PBKDF2-HMAC-SHA-256 with 600,000 rounds", async () => {
  const [, rounds, salt, hash] = HASH.split("$");
  assert.deepEqual(
    [rounds, hash],
    ["600000", pbkdf2Sync(PASSWORD, Buffer.from(salt, "base64"), 600_000, 32, "sha256").toString("base64")],
  );
  await assert.rejects(hashPassword("fourteen chars", "ana"), /at least 15 characters; this one has 14/);
  await assert.rejects(hashPassword("anaanaanaanaana1", "ana"), /only repeats/);
});

test("three failures within 15 minutes lock an account, also when they come at once", async () => {
  const { users, clock, signIn } = accounts();
  await assert.rejects(signIn("wrong"), SignInFailed);
  clock.now += 16 * MINUTE;
  await Promise.allSettled([signIn("wrong"), signIn("wrong")]);
  assert.equal(users.require("ana").state, "active");
  assert.deepEqual(
    (await Promise.allSettled([signIn("wrong"), signIn()])).map(({ status }) => status),
    ["rejected", "rejected"],
  );
  assert.equal(users.require("ana").state, "locked");
  users.change(ANA, "ana", { locked: false });
  assert.ok(await signIn());
});

for (const [role, minutes] of [
  ["analyst", 15],
  ["admin", 10],
]) {
  test(`an ${role}'s session ends after ${minutes} idle minutes, and a page's own refresh is not activity`, async () => {
    const { sessions, clock, signIn } = accounts(role);
    const secret = await signIn();
    for (const [wait, active, alive] of [
      [minutes - 1, true, true],
      [minutes - 1, false, true],
      [1, true, false],
    ]) {
      clock.now += wait * MINUTE;
      assert.equal(sessions.resume(secret, active)?.name, alive ? "ana" : undefined);
    }
  });
}

test("the first administrator's link works once, and the last administrator stays", async () => {
  const { users, store } = accounts();
  const stale = users.invite(ANA, null);
  const secret = users.invite(ANA, null);
  await assert.rejects(users.accept("test", stale, "root", PASSWORD), /has been used/);
  const tries = await Promise.allSettled(["root", "toor"].map((name) => users.accept("test", secret, name, PASSWORD)));
  const [{ name }, ...others] = tries.flatMap(({ value }) => value ?? []);
  assert.deepEqual(others, []);
  for (const change of [{ disabled: true }, { role: "viewer" }])
    assert.throws(() => users.change(ANA, name, change), /only administrator/);
  assert.doesNotMatch(JSON.stringify(store.audit.after(0, 100)), new RegExp(`${secret}|${PASSWORD}`));
});

test("a new password through a link ends the account's tokens", async () => {
  const { users, store } = accounts();
  const { token } = store.tokens.create({ name: "script", role: "analyst", background: false }, ANA, "ana");
  assert.ok(store.tokens.holderOf(token));
  await users.accept("test", users.invite(ANA, "ana"), "ana", PASSWORD);
  assert.equal(store.tokens.holderOf(token), undefined);
});

describe("the audit chain", () => {
  const { audit, db } = caseStoreAt().store;
  audit.atomically(() => {
    for (const text of fc.sample(fc.string({ unit: "binary" }), { ...SEEDED, numRuns: 20 }))
      audit.record({ name: `${text}\ud800`, via: text }, "test", `${text}\0`, { text });
  });
  function after(change) {
    db.exec("BEGIN");
    change();
    const chain = audit.verify();
    db.exec("ROLLBACK");
    return chain;
  }

  test("is whole with any text in it, and broken by any change or removal", () => {
    assert.deepEqual(audit.verify().problems, []);
    const columns = fc.constantFrom("at", "actor", "via", "action", "subject", "outcome", "detail", "hash", null);
    fc.assert(
      fc.property(fc.integer({ min: 1, max: 20 }), columns, (seq, column) => {
        const sql = column
          ? `UPDATE audit SET ${column} = ${column} || 'x' WHERE seq = ?`
          : "DELETE FROM audit WHERE seq = ?";
        assert.match(after(() => db.prepare(sql).run(seq)).problems[0], new RegExp(`^Entry ${seq} `));
      }),
      SEEDED,
    );
  });

  test("that was rewritten whole is caught by an anchor", () => {
    const anchor = audit.head();
    db.exec("DELETE FROM audit; DELETE FROM sqlite_sequence");
    audit.record(ANA, "test", "a clean past");
    assert.deepEqual([audit.verify().valid, audit.verify(anchor).valid], [true, false]);
  });
});
