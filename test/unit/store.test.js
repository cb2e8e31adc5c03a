import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import Database from "better-sqlite3";
import { sha256 } from "../../dist/base/hash.js";
import { LEASE_MS } from "../../dist/store/jobs.js";
import { MIGRATIONS } from "../../dist/store/migrations.js";
import { openStore } from "../../dist/store/store.js";
import { folderWith, ROOT } from "../support/files.js";

function store(t, home = folderWith()) {
  const opened = openStore(home);
  t.after(() => opened.close());
  return { ...opened, home };
}

test("only the holder of a lease ends its job, and only once", (t) => {
  const { jobs } = store(t);
  const lease = jobs.begin("verify", "'; DROP TABLE jobs; --");
  assert.throws(() => jobs.end({ ...lease, id: "other" }, "finished", 1), { code: "store_failed" });
  jobs.end(lease, "finished", { verdict: "verified" });
  assert.throws(() => jobs.end(lease, "failed", 2), { code: "store_failed" });
  assert.deepEqual(jobs.find(lease.job).result, { verdict: "verified" });
});

test("a lease ends with its process; one that we cannot see ends by the clock", (t) => {
  const { jobs, home } = store(t);
  const script = `import { openStore } from "${ROOT}/dist/store/store.js"; console.log(openStore("${home}").jobs.begin("a", "b").id)`;
  const dead = execFileSync(process.execPath, ["--input-type=module", "-e", script], { encoding: "utf8" }).trim();
  const ours = jobs.begin("a", "b").id;
  const remote = jobs.begin("a", "b").id;
  const db = new Database(join(home, "cofferdam.db"));
  db.prepare("UPDATE jobs SET holder = json_set(holder, '$.scope', 'elsewhere') WHERE lease = ?").run(remote);
  db.close();
  const held = () => [dead, ours, remote].map((lease) => jobs.isHeld(lease));
  jobs.abandonExpired();
  assert.deepEqual(held(), [false, true, true]);
  jobs.abandonExpired(Date.now() + 2 * LEASE_MS);
  assert.deepEqual(held(), [false, true, false]);
});

test("a new preparation replaces its folder's last, and a damaged one is not used", async (t) => {
  const { preparations, home } = store(t);
  await preparations.save("old", "/task", { baseline: 1, snapshot: Buffer.from("a") });
  await preparations.save("new", "/task", { baseline: 2, snapshot: Buffer.from("b") });
  assert.equal(await preparations.load("old"), undefined);
  assert.deepEqual(await preparations.load("new"), { baseline: 2, snapshot: Buffer.from("b") });
  const [only, ...others] = readdirSync(join(home, "snapshots"));
  assert.deepEqual(others, []);
  writeFileSync(join(home, "snapshots", only), "c");
  assert.equal(await preparations.load("new"), undefined);
});

for (const version of [1, 2]) {
  test(`a database of version ${version} opens with all that it held`, (t) => {
    const home = folderWith();
    const old = new Database(join(home, "cofferdam.db")).exec(`${MIGRATIONS.slice(0, version).join("")}
      INSERT INTO jobs VALUES ('j', 'verify', 'toy', 'finished', 'l', '{}', 0, 0, 1, '{"verdict":"verified"}');
      PRAGMA user_version = ${version}`);
    if (version === 2)
      old.prepare("INSERT INTO tokens VALUES ('t', 'ci', 'analyst', 0, ?, 0, NULL)").run(sha256("cdam_old"));
    old.close();
    const { jobs, tokens, audit } = store(t, home);
    assert.deepEqual(jobs.find("j").result, { verdict: "verified" });
    assert.equal(tokens.holderOf("cdam_old")?.role, version === 2 ? "analyst" : undefined);
    assert.equal(
      tokens.holderOf(tokens.create({ name: "a", role: "viewer", background: true }).token).background,
      true,
    );
    assert.deepEqual([audit.verify().valid, audit.verify().entries], [true, 1]);
  });
}

test("packages that version 5 stored are all there, in their order", (t) => {
  const home = folderWith();
  const old = new Database(join(home, "cofferdam.db")).exec(
    `${MIGRATIONS.slice(0, 5).join("")}; PRAGMA user_version = 5`,
  );
  const rows = ["2.0.0", "1.0.0"].map((version) => [
    sha256(version),
    "npm",
    "a",
    "a",
    version,
    `a-${version}.tgz`,
    "sha512-x",
    "ana",
  ]);
  for (const row of rows) old.prepare("INSERT INTO packages VALUES (?, ?, ?, ?, ?, ?, ?, ?)").run(row);
  old.close();
  assert.deepEqual(store(t, home).db.prepare("SELECT * FROM packages ORDER BY rowid").raw().all(), rows);
});

test("a run's verified patches, which version 5 graded only in words, get their letter", (t) => {
  const home = folderWith();
  const old = new Database(join(home, "cofferdam.db")).exec(
    `${MIGRATIONS.slice(0, 5).join("")}; PRAGMA user_version = 5; PRAGMA foreign_keys = OFF`,
  );
  const grades = [{ detail: "verified (B): cured" }, { detail: "rejected: verified (A)" }, null];
  const insert = old.prepare("INSERT INTO eval_attempts VALUES (1, 'task', ?, '{}', NULL, ?, NULL, 0, NULL, '[]')");
  for (const [at, grade] of grades.entries()) insert.run(at, grade && JSON.stringify(grade));
  old.close();
  const stored = store(t, home).db.prepare("SELECT grade FROM eval_attempts ORDER BY attempt").pluck().all();
  assert.deepEqual(stored.map(JSON.parse), [{ ...grades[0], letter: "B" }, grades[1], null]);
});

test("a database from a later version, or a file that is none, is refused by name", () => {
  const home = folderWith();
  const db = new Database(join(home, "cofferdam.db"));
  db.pragma("user_version = 999");
  db.close();
  assert.throws(() => openStore(home), /cofferdam.db: it has version 999/);
  assert.throws(
    () => openStore(folderWith({ "cofferdam.db": "x".repeat(200) })),
    /cofferdam.db: file is not a database/,
  );
});
