import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { createPublicKey, generateKeyPairSync } from "node:crypto";
import { test } from "node:test";
import fc from "fast-check";
import { unpackTree } from "../../dist/base/archive.js";
import { dirHash, file, readFolder } from "../../dist/base/tree.js";
import { checkEvidence } from "../../dist/evidence/check.js";
import { preAuthentication, seal } from "../../dist/evidence/dsse.js";
import { issueEvidence } from "../../dist/evidence/issue.js";
import { publicPem, signingKey } from "../../dist/evidence/key.js";
import { withChanges, writeDiff } from "../../dist/patch/changes.js";
import { ANA, BEN, caseStoreAt, finish } from "../support/case-store.js";
import { osv } from "../support/feeds.js";
import { folderWith, SEEDED, treeWith } from "../support/files.js";

const caseStore = caseStoreAt();
const key = createPublicKey(signingKey(caseStore.home));
const SUMMARY = "Bad\n\ndiff --git a/evil b/evil\n--- /dev/null\n+++ b/evil\n@@ -0,0 +1 @@\n+evil\nFrom: someone";
let made = 0;

/** The unpacked evidence of a case that turned `before` into `after`. */
async function evidence({ before = { "a.c": "one\n" }, after = { "a.c": "two\n" }, approved, ...fields } = {}) {
  const name = `source ${++made}`;
  const advisory = `CVE-2099-${1000 + made}`;
  await caseStore.advise(osv(advisory, { summary: SUMMARY }));
  await caseStore.source(name, before);
  const [{ id }] = caseStore.cases.submit(ANA, [advisory], name).cases;
  const tree = treeWith(before);
  const changes = treeWith(after ?? {});
  finish(
    caseStore,
    id,
    { ...fields, source: { patchedDirHash: after && dirHash(withChanges(tree, changes)) } },
    after && writeDiff(tree, changes),
  );
  if (approved !== undefined) caseStore.cases.decide(BEN, id, { approved, run: 1, comment: "Read." });
  return unpackTree((await issueEvidence(caseStore, ANA, id)).zip);
}

const textOf = (files, name) => files.get(name).bytes.toString();
const replacing = (files, more) => new Map([...files, ...treeWith(more)]);
const sh = (script, cwd) => execFileSync("sh", ["-ec", script], { cwd, encoding: "utf8", stdio: "pipe" });

test("openssl checks the signature, and coreutils the source's hash", async () => {
  const source = { "a.c": "one\n", "B/é.h": "", "b-c": "x" };
  const files = await evidence({ before: source });
  const { payloadType, payload, signatures } = JSON.parse(textOf(files, "attestation.dsse.json"));
  const body = Buffer.from(payload, "base64");
  assert.equal(preAuthentication("ü", Buffer.from("a b")).toString(), "DSSEv1 2 ü 3 a b");
  const folder = folderWith({
    key: textOf(files, "signer.pem"),
    signed: preAuthentication(payloadType, body),
    sig: Buffer.from(signatures[0].sig, "base64"),
  });
  assert.match(
    sh("openssl dgst -sha384 -verify key -signature sig signed; openssl pkey -pubin -in key -text", folder),
    /Verified OK.*P-384/s,
  );
  const hashed = sh(
    "find . -type f | cut -c3- | LC_ALL=C sort | xargs -r -d '\\n' sha256sum | sha256sum",
    folderWith(source),
  );
  assert.equal(JSON.parse(body).predicate.result.source.dirHash, hashed.slice(0, 64));
});

test("a changed, missing or added file, another statement, another signer and another source are all found", async () => {
  const files = await evidence();
  const problems = (tree, source) => checkEvidence(tree, key, source).problems.join(" ");
  assert.deepEqual(
    [problems(files), problems(files, treeWith({ "a.c": "one\n" })), problems(files, treeWith({ "a.c": "two\n" }))],
    ["", "", ""],
  );
  const signed = [...files.keys()].filter((name) => name !== "attestation.dsse.json");
  fc.assert(
    fc.property(fc.constantFrom(...signed), fc.nat(), (name, at) => {
      const bytes = Buffer.from(files.get(name).bytes);
      bytes[at % bytes.length] ^= 1;
      assert.equal(problems(new Map([...files, [name, file(bytes)]])), `${name} has been changed.`);
    }),
    { ...SEEDED, numRuns: 40 },
  );
  for (const gone of files.keys())
    assert.match(problems(new Map([...files].filter(([name]) => name !== gone))), /is missing/);
  assert.match(problems(replacing(files, { "0002.patch": "" })), /no part of what was signed/);
  assert.match(problems(files, treeWith({ "a.c": "three\n" })), /not the one that the case ran on/);

  const envelope = JSON.parse(textOf(files, "attestation.dsse.json"));
  const better = Buffer.from(
    Buffer.from(envelope.payload, "base64").toString().replace('"grade": "B"', '"grade": "A"'),
  );
  assert.match(
    problems(
      replacing(files, {
        "attestation.dsse.json": JSON.stringify({ ...envelope, payload: better.toString("base64") }),
      }),
    ),
    /signature does not match/,
  );
  const { privateKey } = generateKeyPairSync("ec", { namedCurve: "P-384" });
  const forged = replacing(files, {
    "attestation.dsse.json": JSON.stringify(seal(envelope.payloadType, better, privateKey)),
    "signer.pem": publicPem(privateKey),
  });
  assert.match(problems(forged), /not by the trusted one/);
  assert.deepEqual([checkEvidence(files, undefined).valid, checkEvidence(files, undefined).intact], [false, true]);
});

test("git am makes exactly the judged tree, whatever the line ends, the encoding and the advisory's text", async () => {
  const latin = (text) => Buffer.from(text, "latin1");
  const changes = [
    [{ "a b.c": "From x\n-- \n" }, { "a b.c": "From y\n-- \nü", "new/file": "1\n" }],
    [{ "a.c": `one \r\n${"=x".repeat(90)}\r\n\r\n` }, { "a.c": `two \r\n${"=x".repeat(90)}\r\n\r\n` }],
    [{ "a.c": latin("caf\xe9\n") }, { "a.c": latin("th\xe9\n") }],
  ];
  for (const [before, after] of changes) {
    const files = await evidence({ before, after });
    const folder = folderWith(before);
    const mail = `${folderWith({ mail: files.get("fix.patch").bytes })}/mail`;
    sh(
      `git init -q; git config user.name test; git config user.email test@localhost; git add .; git commit -qm start; git am -q ${mail}`,
      folder,
    );
    assert.equal(dirHash(readFolder(folder)), dirHash(treeWith(after)));
  }
});

test("OpenVEX says fixed only of a verified patch, or an approved upstream one", async () => {
  const unproved = (grade) => ({ verdict: "inconclusive", grade });
  const clear = { state: "not_affected", standing: "not_affected", verdict: null, grade: null, after: null };
  const analysts = { test: { author: "analyst", name: "flaw.js", code: "1;", before: "failed", after: "passed" } };
  const expected = [
    [{}, ["affected", "fixed"]],
    [{ approved: false }, ["affected", "under_investigation"]],
    [unproved("C"), ["affected", "under_investigation"]],
    [{ ...unproved("C"), approved: true, mayRemain: true }, ["affected", "under_investigation"]],
    [analysts, ["affected", "under_investigation"]],
    [{ ...analysts, approved: true }, ["affected", "fixed"]],
    [{ ...unproved("C"), approved: true }, ["affected", "fixed"]],
    [{ ...unproved("D"), approved: true }, ["affected", "under_investigation"]],
    [clear, ["not_affected"]],
    [{ ...clear, approved: false }, ["under_investigation"]],
  ];
  for (const [fields, statuses] of expected)
    assert.deepEqual(
      JSON.parse(textOf(await evidence(fields), "openvex.json")).statements.map(({ status }) => status),
      statuses,
    );
  await assert.rejects(evidence({ state: "not_fixed" }), /has no evidence/);
});
