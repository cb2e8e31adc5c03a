import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { unzipSync } from "fflate";
import { Users } from "../../dist/accounts/users.js";
import { affectedHash } from "../../dist/advisories/advisory.js";
import { prune } from "../../dist/cases/retention.js";
import { sourceMark } from "../../dist/cases/sources.js";
import { issueEvidence } from "../../dist/evidence/issue.js";
import { applyPatch } from "../../dist/patch/apply.js";
import { writeDiff } from "../../dist/patch/changes.js";
import { editedPatch } from "../../dist/patch/edited.js";
import { parsePatch } from "../../dist/patch/parse.js";
import { isProgram } from "../../dist/task/editable.js";
import { ANA, BEN, caseStoreAt, finish, upload } from "../support/case-store.js";
import { affecting, osv } from "../support/feeds.js";
import { SEEDED, treeWith } from "../support/files.js";
import { depending, GUARD, guarding } from "../support/project.js";

const A = "CVE-2099-0001";
const B = "CVE-2099-0002";
const PATCH = Buffer.from(guarding(GUARD));
const PATCHED = { source: { patchedDirHash: "0".repeat(64) } };

async function caseStoreWith(...ids) {
  const caseStore = caseStoreAt();
  await caseStore.source("shop", depending("1.0.0"));
  caseStore.cases.submit(ANA, ids, "shop");
  return caseStore;
}

test("an upgrade opens again when its advisory is corrected to cover the new release, also after approval", async () => {
  const caseStore = await caseStoreWith(A, B);
  const advise = (fixed, day, ...more) =>
    caseStore.advise(
      ...[A, B].map((id) =>
        osv(id, { modified: `2024-03-0${day}`, affected: [affecting("npm", "dotted", fixed), ...more] }),
      ),
    );
  const states = () => [1, 2].map((id) => caseStore.records.line(id).state);
  await advise("1.0.1", 1);
  const upgrade = {
    ...PATCHED,
    affectedSha256: affectedHash(caseStore.advisories.find(A)),
    components: [
      {
        ecosystem: "npm",
        name: "dotted",
        version: "1.0.0",
        file: "package-lock.json",
        kind: "dependency",
        standing: "affected",
        reason: "",
      },
    ],
    introduced: [{ ecosystem: "npm", name: "dotted", version: "1.0.1" }],
  };
  for (const id of [1, 2]) finish(caseStore, id, upgrade, PATCH);
  caseStore.cases.decide(BEN, 2, { approved: true, run: 1, comment: "" });
  await advise("1.0.1", 2, affecting("PyPI", "dotted"));
  assert.deepEqual(states(), ["queued", "approved"]);
  await advise("1.0.2", 3);
  assert.deepEqual(states(), ["queued", "queued"]);

  // A run that began before the import ends after it.
  finish(caseStore, 1, upgrade, PATCH);
  assert.throws(() => caseStore.cases.decide(BEN, 1, { approved: true, run: 2, comment: "" }), /advisory has changed/);
  await assert.rejects(issueEvidence(caseStore, BEN, 1), /advisory has changed/);
});

test("a rejected patch that comes back unchanged carries its rejection to the approver and the evidence", async () => {
  const caseStore = await caseStoreWith(A);
  finish(caseStore, 1, PATCHED, PATCH);
  caseStore.cases.decide(BEN, 1, { approved: false, run: 1, comment: "It breaks the till." });
  caseStore.cases.retry(ANA, 1, {});
  finish(caseStore, 1, PATCHED, PATCH);
  assert.match(caseStore.records.show(1).latest.result.reason, /already rejected this same result/);
  const files = unzipSync((await issueEvidence(caseStore, BEN, 1)).zip);
  assert.match(
    Buffer.from(files["report.html"]).toString(),
    /ben rejected this same result in run 1: It breaks the till/,
  );
  assert.equal(JSON.parse(Buffer.from(files["openvex.json"])).statements[1].status, "under_investigation");
});

test("a person's patch that was never judged survives a retry, unless another is asked for", async () => {
  const caseStore = await caseStoreWith(A);
  const patch = PATCH.toString();
  caseStore.cases.cancel(ANA, 1);
  caseStore.cases.retry(ANA, 1, { patch });
  caseStore.cases.cancel(ANA, 1);
  assert.equal(caseStore.cases.retry(BEN, 1, { attempts: 4, patch: undefined }).latest.wishes.patch, patch);
  caseStore.cases.cancel(ANA, 1);
  assert.equal(caseStore.cases.retry(BEN, 1, { route: "model" }).latest.wishes.patch, undefined);
});

test("the cases that ended in one state are retried together, as they were asked for", async () => {
  const caseStore = await caseStoreWith(A);
  caseStore.cases.submit(ANA, [B], "shop", "normal", { route: "backport" });
  finish(caseStore, 1, { state: "blocked" });
  finish(caseStore, 2, { state: "failed" });
  assert.deepEqual(caseStore.cases.retryAll(BEN, { state: "failed" }), [2]);
  assert.deepEqual([caseStore.queue.waiting(9), caseStore.records.show(2).latest.wishes], [[2], { route: "backport" }]);
});

test("a fix is removed from one advisory at a time", async () => {
  const caseStore = caseStoreAt();
  for (const advisory of [A, B]) await caseStore.take("addFix", { advisory, file: upload(PATCH) });
  const [{ sha256 }] = caseStore.supplies.fixes();
  assert.throws(() => caseStore.supplies.remove(ANA, sha256), /Name the advisory/);
  caseStore.supplies.remove(ANA, sha256, A.toLowerCase());
  assert.deepEqual(
    caseStore.supplies.fixes().map(({ advisory }) => advisory),
    [B],
  );
});

test("a source's snapshots are freed once its cases have rested", async () => {
  const caseStore = await caseStoreWith(A);
  const { preparations } = caseStore.store;
  await preparations.save("key", sourceMark("shop"), { baseline: {}, snapshot: Buffer.from("built") });
  const later = Date.now() + 31 * 86_400_000;
  await prune(caseStore, later);
  assert.ok(await preparations.load("key"));
  finish(caseStore, 1);
  await prune(caseStore, later);
  assert.equal(await preparations.load("key"), undefined);
});

test("the last administrator who can sign in stays one", () => {
  const { store } = caseStoreAt();
  const users = new Users(store);
  for (const name of ["ana", "ben"])
    users.change(ANA, users.add(ANA, name, "admin").user.name, { certificate: `CN=${name}` });
  store.db.exec("UPDATE users SET locked = 1 WHERE name = 'ben'");
  assert.throws(() => users.change(ANA, "ana", { role: "viewer" }), /only administrator who can sign in/);
  users.change(ANA, "ben", { locked: false });
  assert.equal(users.change(ANA, "ana", { role: "viewer" }).role, "viewer");
});

test("an edited patch keeps the bytes of the lines that were left alone, and its hunks are counted again", () => {
  const word = fc.stringMatching(/^[a-zé]{1,6}$/);
  fc.assert(
    fc.property(
      fc.array(word, { minLength: 2, maxLength: 6 }),
      fc.constantFrom("\n", "\r\n"),
      fc.nat(),
      (words, end, pick) => {
        const fileOf = (lines) => Buffer.from(["début", ...lines, "fin"].map((line) => line + end).join(""), "latin1");
        const added = words.map((each, at) => `${each} ${at}`);
        const source = treeWith({ "a.c": fileOf([]) });
        const original = writeDiff(source, treeWith({ "a.c": fileOf(added) }));
        const shown = original.toString().replaceAll("\r\n", "\n");
        const applied = (text) =>
          applyPatch(source, parsePatch(editedPatch(text, original), "edited"), { isEditable: () => true }).changes.get(
            "a.c",
          ).bytes;
        const at = pick % added.length;
        const line = new RegExp(`^\\+.* ${at}\n`, "m");
        assert.deepEqual(editedPatch(shown, original), original);
        assert.deepEqual(applied(shown.replace(line, "")), fileOf(added.toSpliced(at, 1)));
        assert.deepEqual(applied(shown.replace(line, "$&+new\n")), fileOf(added.toSpliced(at + 1, 0, "new")));
      },
    ),
    SEEDED,
  );
});

test("all of a program's code can be patched, and its tests cannot", () => {
  const code = ["a.hh", "a.hxx", "a.inl", "parse.y", "scan.l", "check_health.go", "api/check.go"];
  assert.deepEqual([...code, "check_a_test.go", "check_a.c", "check.js", "test/a.hh"].filter(isProgram), code);
});
