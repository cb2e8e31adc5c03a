import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { parse } from "csv-parse/sync";
import fc from "fast-check";
import { affectedHash } from "../../dist/advisories/advisory.js";
import { prune } from "../../dist/cases/retention.js";
import { casesAsCsv } from "../../dist/cases/spreadsheet.js";
import { attend } from "../../dist/cases/work/attend.js";
import { ANA, BEN, deskAt, finish, upload } from "../support/desk.js";
import { affecting, epss, kev, osv } from "../support/feeds.js";
import { SEEDED } from "../support/files.js";
import { depending } from "../support/project.js";

const DAY = 86_400_000;
const IDS = [1, 2, 3, 4].map((number) => `CVE-2099-000${number}`);

async function deskWith(...ids) {
  const desk = deskAt();
  await desk.source("shop", { "main.js": "1;\n" });
  if (ids.length > 0) desk.cases.submit(ANA, ids, "shop");
  return desk;
}

test("cases wait by priority, then KEV, then EPSS, and move when a feed does", async () => {
  const desk = await deskWith(...IDS);
  assert.deepEqual(desk.queue.waiting(9), [1, 2, 3, 4]);
  await desk.advise(epss("2024-01-01", { [IDS[1]]: 0.9, [IDS[2]]: 0.1 }), kev("2024-01-01", IDS[2]));
  desk.cases.prioritise(ANA, 4, "urgent");
  assert.deepEqual(desk.queue.waiting(9), [4, 3, 2, 1]);
});

test("one flaw has one case in a source, under any of its names and however it is typed", async () => {
  const desk = await deskWith("GHSA-2222-3333-4444");
  await desk.advise(osv("GHSA-2222-3333-4444", { aliases: [IDS[0]] }));
  const { cases, skipped } = desk.cases.submit(ANA, [" cve\u20112099\u20130001\r\n", "'; DROP--"], "shop");
  assert.deepEqual([cases.map(({ id, created }) => [id, created]), skipped.length], [[[1, false]], 1]);
});

test("only the job that holds a case can finish it, and only once", async () => {
  const { queue, cases, records, store } = await deskWith(IDS[0]);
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
  const desk = await deskWith(IDS[0]);
  const { queue, store, records } = desk;
  for (let crash = 0; crash < 3; crash++) {
    const lease = store.jobs.begin("case", "case 1");
    assert.ok(queue.claim(1, lease.job));
    queue.crashed(process.pid);
    store.jobs.end(lease, "failed", null);
    queue.recover();
  }
  await attend(desk, 1, (subject, signal, work) => work(store.jobs.begin("case", subject).job, { signal }));
  assert.match(records.show(1).latest.result.reason, /died three times/);
});

test("whoever ran a case or supplied its fix cannot decide it, and an approval is final", async () => {
  const desk = await deskWith(IDS[0]);
  const decide = (name, approved = true, comment = "") =>
    desk.cases.decide({ name, via: "test" }, 1, { approved, run: 2, comment });
  finish(desk, 1, { state: "not_fixed" });
  desk.cases.retry(BEN, 1, { hint: "Again." });
  assert.throws(() => decide("dev"), /queued, so there is nothing to decide/);
  finish(desk, 1, { supplied: [{ name: "fix.patch", sha256: "0", by: "cleo" }] });
  for (const name of ["ANA", "ben", "cleo"]) assert.throws(() => decide(name), /a second person/);
  assert.throws(() => decide("dev", false), /Say why/);
  assert.equal(decide("dev").state, "approved");
  for (const change of [
    () => decide("eli", false, "No."),
    () => desk.cases.retry(ANA, 1, {}),
    () => desk.cases.cancel(ANA, 1),
  ])
    assert.throws(change, { code: "conflict" });
});

test("a cleared case opens again when its advisory changes, and an approved one only if that covers the source", async () => {
  const desk = deskAt();
  await desk.source("shop", depending("1.0.1"));
  const advise = (fixed, day) =>
    desk.advise(
      ...IDS.slice(0, 2).map((id) =>
        osv(id, { modified: `2024-03-0${day}T00:00:00Z`, affected: [affecting("npm", "dotted", fixed)] }),
      ),
    );
  const states = () => [1, 2].map((id) => desk.records.line(id).state);
  await advise("1.0.0", 1);
  for (const { id, advisory } of desk.cases.submit(ANA, IDS.slice(0, 2), "shop").cases) {
    const affectedSha256 = affectedHash(desk.advisories.find(advisory));
    finish(desk, id, { state: "not_affected", verdict: null, grade: null, affectedSha256 });
  }
  desk.cases.decide(BEN, 2, { approved: true, run: 1, comment: "" });
  await advise("1.0.0", 2);
  assert.deepEqual(states(), ["not_affected", "approved"]);
  await advise("1.0.1", 3);
  assert.deepEqual(states(), ["queued", "approved"]);
  await advise("1.0.2", 4);
  assert.deepEqual(states(), ["queued", "queued"]);
});

test("a record dated in the future keeps no later import out, and --replace takes an older one", async () => {
  const desk = deskAt();
  const summaryAfter = async (year, replace) => {
    const record = osv(IDS[0], { modified: `${year}-01-01T00:00:00Z`, summary: String(year) });
    await desk.take("addAdvisories", { files: [upload(record)], replace });
    return desk.advisories.find(IDS[0]).summary;
  };
  assert.deepEqual(
    [await summaryAfter(2999), await summaryAfter(2024), await summaryAfter(2023), await summaryAfter(2023, true)],
    ["2999", "2024", "2024", "2023"],
  );
});

test("what git ignores of a working copy's dependencies is kept apart from the source", async () => {
  const desk = deskAt();
  await desk.source("shop", {
    ".gitignore": "/node_modules/\r\n",
    "node_modules/a/index.js": "1;",
    "vendor/b/index.js": "1;",
    "env/pyvenv.cfg": "",
  });
  const { tree, dependencies } = await desk.sources.read("shop");
  assert.deepEqual(
    [tree, dependencies].map((each) => [...each.keys()].filter((path) => path.includes(".")).sort()),
    [[".gitignore", "vendor/b/index.js"], ["node_modules/a/index.js"]],
  );
});

test("retention deletes only closed cases past their time, and files that nothing names", async () => {
  const desk = await deskWith(...IDS.slice(0, 3));
  await desk.source("old", { "main.js": "2;\n" });
  desk.sources.remove(ANA, "old");
  desk.cases.cancel(ANA, 1);
  finish(desk, 2);
  const after = (days) =>
    prune(desk, Date.now() + days * DAY).then(() => desk.records.list({ sort: "newest" }).cases.map(({ id }) => id));
  assert.deepEqual(await after(400), [3, 2, 1]);
  desk.store.settings.change(ANA, { retentionDays: 30 });
  assert.deepEqual(
    [await after(29), await after(31)],
    [
      [3, 2, 1],
      [3, 2],
    ],
  );
  assert.equal(readdirSync(join(desk.home, "files")).length, 1);
  assert.deepEqual([(await desk.sources.read("shop")).tree.size, desk.store.audit.verify().valid], [1, true]);
});

test("no cell of the CSV starts a formula, whichever separator a spreadsheet splits at", async () => {
  const line = (await deskWith(IDS[0])).records.line(1);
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
