import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { parse } from "csv-parse/sync";
import fc from "fast-check";
import { affectedHash } from "../../dist/advisories/advisory.js";
import { prune } from "../../dist/cases/retention.js";
import { casesAsCsv } from "../../dist/cases/spreadsheet.js";
import { runQueuedCases } from "../../dist/cases/work/case-job.js";
import { ANA, BEN, caseStoreAt, finish, upload } from "../support/case-store.js";
import { affecting, epss, kev, osv } from "../support/feeds.js";
import { SEEDED } from "../support/files.js";
import { depending } from "../support/project.js";

const DAY = 86_400_000;
const IDS = [1, 2, 3, 4].map((number) => `CVE-2099-000${number}`);

async function caseStoreWith(...ids) {
  const caseStore = caseStoreAt();
  await caseStore.source("shop", { "main.js": "1;\n" });
  if (ids.length > 0) caseStore.cases.submit(ANA, ids, "shop");
  return caseStore;
}

test("cases wait by priority, then KEV, then EPSS, and move when a feed does", async () => {
  const caseStore = await caseStoreWith(...IDS);
  assert.deepEqual(caseStore.queue.waiting(9), [1, 2, 3, 4]);
  await caseStore.advise(epss("2024-01-01", { [IDS[1]]: 0.9, [IDS[2]]: 0.1 }), kev("2024-01-01", IDS[2]));
  caseStore.cases.prioritise(ANA, 4, "urgent");
  assert.deepEqual(caseStore.queue.waiting(9), [4, 3, 2, 1]);
});

test("one flaw has one case in a source, under any of its names and however it is typed", async () => {
  const caseStore = await caseStoreWith("GHSA-2222-3333-4444");
  await caseStore.advise(osv("GHSA-2222-3333-4444", { aliases: [IDS[0]] }));
  const { cases, skipped } = caseStore.cases.submit(ANA, [" cve\u20112099\u20130001\r\n", "'; DROP--"], "shop");
  assert.deepEqual([cases.map(({ id, created }) => [id, created]), skipped.length], [[[1, false]], 1]);
});

test("only the job that holds a case can finish it, and only once", async () => {
  const { queue, cases, records, store } = await caseStoreWith(IDS[0]);
  const first = store.jobs.begin("case", "case 1");
  const second = store.jobs.begin("case", "case 1");
  const result = { state: "blocked", verdict: null, grade: null, route: null, reason: "It waits.", supplied: [] };
  assert.deepEqual([queue.claim(1, first.job), queue.claim(1, second.job)], [true, false]);
  queue.recover();
  assert.equal(records.line(1).state, "running");
  cases.cancel(ANA, 1);
  cases.retry(ANA, 1, {});
  assert.ok(queue.claim(1, second.job));
  assert.deepEqual(
    [first, second, second].map(({ job }) => queue.finish(1, job, result, null)),
    [false, true, false],
  );
});

test("a case that keeps killing its worker fails, and lets the others run", async () => {
  const caseStore = await caseStoreWith(IDS[0]);
  const { queue, store, records } = caseStore;
  for (let crash = 0; crash < 3; crash++) {
    const lease = store.jobs.begin("case", "case 1");
    assert.ok(queue.claim(1, lease.job));
    queue.crashed(process.pid);
    store.jobs.end(lease, "failed", null);
    queue.recover();
  }
  const startJob = (subject, signal, work) => work({ job: { id: store.jobs.begin("case", subject).job }, signal });
  await runQueuedCases(caseStore, () => queue.waiting(1)[0], startJob);
  assert.match(records.show(1).latest.result.reason, /died three times/);
});

test("whoever ran a case or supplied its fix cannot decide it, and an approval is final", async () => {
  const caseStore = await caseStoreWith(IDS[0]);
  const decide = (name, approved = true, comment = "") =>
    caseStore.cases.decide({ name, via: "test" }, 1, { approved, run: 2, comment });
  finish(caseStore, 1, { state: "not_fixed" });
  caseStore.cases.retry(BEN, 1, { hint: "Again." });
  assert.throws(() => decide("dev"), /queued, so there is nothing to decide/);
  finish(caseStore, 1, { supplied: [{ name: "fix.patch", sha256: "0", by: "cleo" }] });
  for (const name of ["ANA", "ben", "cleo"]) assert.throws(() => decide(name), /a second person/);
  assert.throws(() => decide("dev", false), /Say why/);
  assert.equal(decide("dev").state, "approved");
  for (const change of [
    () => decide("eli", false, "No."),
    () => caseStore.cases.retry(ANA, 1, {}),
    () => caseStore.cases.cancel(ANA, 1),
  ])
    assert.throws(change, { code: "conflict" });
});

test("a cleared case opens again when its advisory changes, and an approved one only if that covers the source", async () => {
  const caseStore = caseStoreAt();
  await caseStore.source("shop", depending("1.0.1"));
  const advise = (fixed, day) =>
    caseStore.advise(
      ...IDS.slice(0, 2).map((id) =>
        osv(id, { modified: `2024-03-0${day}T00:00:00Z`, affected: [affecting("npm", "dotted", fixed)] }),
      ),
    );
  const states = () => [1, 2].map((id) => caseStore.records.line(id).state);
  await advise("1.0.0", 1);
  for (const { id, advisory } of caseStore.cases.submit(ANA, IDS.slice(0, 2), "shop").cases) {
    const affectedSha256 = affectedHash(caseStore.advisories.find(advisory));
    finish(caseStore, id, { state: "not_affected", verdict: null, grade: null, affectedSha256 });
  }
  caseStore.cases.decide(BEN, 2, { approved: true, run: 1, comment: "" });
  await advise("1.0.0", 2);
  assert.deepEqual(states(), ["not_affected", "approved"]);
  await advise("1.0.1", 3);
  assert.deepEqual(states(), ["queued", "approved"]);
  await advise("1.0.2", 4);
  assert.deepEqual(states(), ["queued", "queued"]);
});

test("a record dated in the future keeps no later import out, and --replace takes an older one", async () => {
  const caseStore = caseStoreAt();
  const summaryAfter = async (year, replace) => {
    const record = osv(IDS[0], { modified: `${year}-01-01T00:00:00Z`, summary: String(year) });
    await caseStore.take("addAdvisories", { files: [upload(record)], replace });
    return caseStore.advisories.find(IDS[0]).summary;
  };
  assert.deepEqual(
    [await summaryAfter(2999), await summaryAfter(2024), await summaryAfter(2023), await summaryAfter(2023, true)],
    ["2999", "2024", "2024", "2023"],
  );
});

test("what git ignores of a working copy's dependencies is kept apart from the source", async () => {
  const caseStore = caseStoreAt();
  await caseStore.source("shop", {
    ".gitignore": "/node_modules/\r\n",
    "node_modules/a/index.js": "1;",
    "vendor/b/index.js": "1;",
    "env/pyvenv.cfg": "",
  });
  const { tree, dependencies } = await caseStore.sources.read("shop");
  assert.deepEqual(
    [tree, dependencies].map((each) => [...each.keys()].filter((path) => path.includes(".")).sort()),
    [[".gitignore", "vendor/b/index.js"], ["node_modules/a/index.js"]],
  );
});

test("retention deletes only closed cases past their time, and files that nothing names", async () => {
  const caseStore = await caseStoreWith(...IDS.slice(0, 3));
  await caseStore.source("old", { "main.js": "2;\n" });
  caseStore.sources.remove(ANA, "old");
  caseStore.cases.cancel(ANA, 1);
  finish(caseStore, 2);
  const after = (days) =>
    prune(caseStore, Date.now() + days * DAY).then(() =>
      caseStore.records.list({ sort: "newest" }).cases.map(({ id }) => id),
    );
  assert.deepEqual(await after(400), [3, 2, 1]);
  caseStore.store.settings.change(ANA, { retentionDays: 30 });
  assert.deepEqual(
    [await after(29), await after(31)],
    [
      [3, 2, 1],
      [3, 2],
    ],
  );
  assert.equal(readdirSync(join(caseStore.home, "files")).length, 1);
  assert.deepEqual([(await caseStore.sources.read("shop")).tree.size, caseStore.store.audit.verify().valid], [1, true]);
});

test("no cell of the CSV starts a formula, whichever separator a spreadsheet splits at", async () => {
  const line = (await caseStoreWith(IDS[0])).records.line(1);
  const pieces = fc.array(fc.constantFrom("=", "+", "-", "@", "\t", "\r", "\n", ";", ",", '"', " ", "cmd|A1"), {
    maxLength: 8,
  });
  fc.assert(
    fc.property(pieces, (parts) => {
      const csv = casesAsCsv([{ ...line, summary: parts.join("") }]);
      const [row, ...more] = parse(csv, { bom: true, columns: true });
      assert.deepEqual([row.summary.replaceAll("'", ""), row.source, more], [parts.join(""), "shop", []]);
      for (const cell of [row.summary, ...csv.split(/[;\t\r\n]/)]) assert.doesNotMatch(cell, /^[ "]*[=+\-@]/);
    }),
    SEEDED,
  );
});
