import assert from "node:assert/strict";
import { once } from "node:events";
import { cpSync, existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import fc from "fast-check";
import { appliance } from "../support/appliance.js";
import { ANA, caseStoreAt } from "../support/case-store.js";
import { cofferdam, until } from "../support/cli.js";
import { diskOf } from "../support/disk.js";
import { folderWith, SEEDED } from "../support/files.js";
import { advisory, depending, freshHome, library, WITH_TASK } from "../support/project.js";
import { scriptedModel } from "../support/scripted-model.js";

const idOf = (number) => `CVE-2098-${1000 + number}`;
const isIdle = async (server) => {
  const { states } = await server.call("/cases");
  return states.queued + states.running === 0;
};

const childrenOf = ({ child: { pid } }) =>
  readFileSync(`/proc/${pid}/task/${pid}/children`, "utf8").split(" ").filter(Boolean).map(Number);

function kill(pid) {
  try {
    process.kill(pid, "SIGKILL");
  } catch (error) {
    if (error.code !== "ESRCH") throw error;
  }
}

/** Each accepted case is there, and each run of each case ended exactly once, by three separate records. */
function assertWhole({ records, store }, accepted) {
  const { cases } = records.list({ sort: "newest" });
  assert.deepEqual(
    accepted.filter((id) => !cases.some(({ advisory: name }) => name === id)),
    [],
  );
  const finishes = store.audit.latest({ q: "case.finish", limit: -1 }).map(({ subject }) => subject);
  for (const { id, state } of cases) {
    const ends = records.events(id, 0, -1).filter(({ kind }) => kind === "end");
    assert.deepEqual(
      [
        id,
        ends.map(({ status }) => status),
        finishes.filter((each) => each === `case ${id}`).length,
        records.run(id, 1).result.state,
      ],
      [id, [state], 1, state],
    );
  }
  assert.deepEqual([store.audit.verify().problems, store.db.pragma("integrity_check", { simple: true })], [[], "ok"]);
  return cases;
}

test("20 kills at random moments lose no accepted case, and finish none twice", async (t) => {
  const caseStore = caseStoreAt(freshHome());
  const start = () => appliance(t, ["--workers", "2"], { COFFERDAM_HOME: caseStore.home });
  await caseStore.advise(advisory(WITH_TASK));
  await Promise.all([caseStore.source("dotted", library()), caseStore.source("shop", depending())]);
  // This one takes seconds in containers, so the kills fall in the middle of it. The others end at once.
  const [slow] = caseStore.cases.submit(ANA, [WITH_TASK], "dotted", "urgent").cases;
  const accepted = [WITH_TASK];
  let sent = 0;
  for (const [round, delay] of fc
    .sample(fc.noBias(fc.integer({ min: 0, max: 500 })), { ...SEEDED, numRuns: 20 })
    .entries()) {
    const server = await start();
    // Most kills wait until a worker is at work, however slow this machine is. The others fall while one starts.
    const seen = caseStore.store.db.prepare("SELECT count(*) FROM jobs").pluck();
    const jobs = seen.get();
    const submit = async () => {
      const advisories = [idOf(sent++)];
      await server.call("/cases", { body: { advisories, source: "shop" } });
      accepted.push(...advisories);
    };
    // A server's first answer may take longer than the delay.
    await submit();
    if (round % 4 > 0) await until(async () => seen.get() > jobs || (await isIdle(server)));
    const submitting = (async () => {
      for (; ; await sleep(20)) await submit();
    })().catch((error) => assert.ok(error instanceof TypeError, error));
    await sleep(delay);
    // As in a power cut, or the server alone, whose workers must then end by themselves.
    const workers = childrenOf(server);
    for (const pid of [server.child.pid, ...(round % 2 ? workers : [])]) kill(pid);
    await Promise.all([once(server.child, "close"), submitting]);
  }
  const server = await start();
  await until(() => isIdle(server));
  const cases = assertWhole(caseStore, accepted);
  assert.ok(accepted.length > 20, `only ${accepted.length} were accepted`);
  assert.ok(caseStore.records.events(slow.id, 0, -1).some(({ text }) => /interrupted/.test(text)));
  assert.deepEqual(
    cases.filter(({ state }) => state !== "blocked").map(({ id, state, grade }) => [id, state, grade]),
    [[slow.id, "in_review", "A"]],
  );
});

function smallDisk(t) {
  const disk = diskOf("16m", (undo) => t.after(undo));
  cpSync(freshHome(), disk, { recursive: true });
  return disk;
}

const fill = (disk) =>
  assert.throws(() => writeFileSync(join(disk, "filler"), Buffer.alloc(2 ** 24)), { code: "ENOSPC" });

test("a full disk refuses new cases in plain words, and loses none that it accepted", async (t) => {
  const disk = smallDisk(t);
  const caseStore = caseStoreAt(disk);
  await caseStore.advise(advisory(WITH_TASK));
  await Promise.all([caseStore.source("dotted", library()), caseStore.source("shop", depending())]);
  const server = await appliance(t, [], { COFFERDAM_HOME: disk });
  const [slow] = (await server.call("/cases", { body: { advisories: [WITH_TASK], source: "dotted" } })).cases;
  await until(() => caseStore.records.events(slow.id, 0, -1).some(({ text }) => text.startsWith("Preparing")));

  fill(disk);
  const accepted = [WITH_TASK];
  let response;
  for (let number = 0; !response || response.ok; number++) {
    response = await server.send("/api/cases", { body: { advisories: [idOf(number)], source: "shop" } });
    if (response.ok) accepted.push(idOf(number));
  }
  assert.equal(response.status, 507);
  assert.match((await response.json()).error.message, /disk is full/);
  assert.equal((await server.send("/api/sources", { body: Buffer.alloc(2 ** 20) })).status, 507);
  await until(async () => /disk is full/.test((await (await server.send("/healthz")).json()).reason));
  await until(() => childrenOf(server).length === 0);
  assert.equal((await server.call("/cases")).total, accepted.length);
  const saved = join(folderWith(), "backup.tar");
  assert.equal((await cofferdam(["backup", saved], server.env)).status, 0);

  rmSync(join(disk, "filler"));
  await until(() => isIdle(server));
  assert.equal(assertWhole(caseStore, accepted).length, accepted.length);
  assert.equal(caseStore.records.line(slow.id).grade, "A");
});

test("a command that opens the home on a full disk names the cause", async (t) => {
  const disk = smallDisk(t);
  const list = () => cofferdam(["case", "list"], { COFFERDAM_HOME: disk });
  assert.equal((await list()).status, 0);
  fill(disk);
  const { status, stderr } = await list();
  assert.equal(status, 3);
  assert.match(stderr, /disk is full/);
  rmSync(join(disk, "filler"));
  assert.equal((await list()).status, 0);
});

test("a running case can be cancelled; a backup taken meanwhile restores, and its case runs again", async (t) => {
  const caseStore = caseStoreAt(freshHome());
  await caseStore.source("dotted", library());
  const { url, requests } = await scriptedModel(t, [() => new Promise(() => undefined)]);
  const server = await appliance(t, ["--endpoint", url], { COFFERDAM_HOME: caseStore.home });
  const [{ id }] = (
    await server.call("/cases", { body: { advisories: [WITH_TASK], source: "dotted", route: "model" } })
  ).cases;
  const key = await server.call("/evidence-key");
  await until(() => requests.length > 0);

  const saved = join(folderWith(), "backup.tar");
  assert.equal((await cofferdam(["backup", saved], server.env)).status, 0);
  assert.match((await cofferdam(["restore", saved], server.env)).json.error.message, /Stop it first/);
  assert.equal((await server.call(`/cases/${id}/cancel`, { method: "POST" })).state, "cancelled");
  await until(() => childrenOf(server).length === 0);
  assert.deepEqual([caseStore.records.line(id).state, caseStore.records.run(id, 1).result], ["cancelled", null]);

  const env = { COFFERDAM_HOME: folderWith() };
  const cut = join(folderWith(), "cut.tar");
  writeFileSync(cut, readFileSync(saved).subarray(0, -20_000));
  assert.equal((await cofferdam(["restore", cut], env)).status, 2);
  assert.ok(!existsSync(join(env.COFFERDAM_HOME, "cofferdam.db")));
  assert.equal((await cofferdam(["restore", saved], env)).status, 0);
  assert.deepEqual((await cofferdam(["evidence", "key"], env)).json, key);
  assert.deepEqual((await cofferdam(["work", "--model", "none"], env)).json.finished, [id]);
  const { latest } = (await cofferdam(["case", "show", String(id)], env)).json;
  assert.deepEqual([latest.result.standing, latest.result.needs[0].kind], ["affected", "model"]);
  assert.equal((await cofferdam(["audit", "verify"], env)).status, 0);

  const [{ id: token }] = (await cofferdam(["token", "list"], env)).json.tokens;
  await cofferdam(["token", "revoke", token], env);
  assert.equal((await cofferdam(["restore", saved], env)).json.revocationsKept, true);
  assert.notEqual((await cofferdam(["token", "list"], env)).json.tokens[0].revokedAt, null);
});
