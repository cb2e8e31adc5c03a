import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { test } from "node:test";
import { gzipSync } from "node:zlib";
import fc from "fast-check";
import { packTree, unpackTree } from "../../dist/base/archive.js";
import { caseStoreAt, upload } from "../support/case-store.js";
import { emptyStore, epss, importInto, kev, osv, storeWith, zipOf } from "../support/feeds.js";
import { SEEDED, treeWith } from "../support/files.js";

const A = "CVE-2099-0001";
const B = "CVE-2099-44228";
const FILES = {
  "a.json": JSON.stringify(osv("X-1")),
  "deep/b.json": JSON.stringify(osv("X-2", { details: "Words. ".repeat(90) })),
  "c.json": JSON.stringify(osv("X-3")),
};
const TAR = await packTree(treeWith(FILES));
const CHECKSUMMED = { zip: zipOf(FILES), "tar.gz": gzipSync(TAR), "tar.xz": execFileSync("xz", { input: TAR }) };

const cutsOf = (bytes) =>
  fc.noBias(fc.integer({ min: 1, max: bytes.length - 1 })).map((length) => bytes.subarray(0, length));

function flipped(bytes, at, bit = 0) {
  const copy = Buffer.from(bytes);
  copy[at] ^= 1 << bit;
  return copy;
}

const flipsOf = (bytes) =>
  fc.tuple(fc.noBias(fc.nat(bytes.length - 1)), fc.nat(7)).map(([at, bit]) => flipped(bytes, at, bit));

/** A plain tar has no checksum over its files, so it can show only a cut. */
const DAMAGED = {
  ...Object.fromEntries(
    Object.entries(CHECKSUMMED).map(([name, bytes]) => [name, fc.oneof(cutsOf(bytes), flipsOf(bytes))]),
  ),
  tar: fc.oneof(
    cutsOf(TAR),
    fc.integer({ min: 1, max: TAR.length / 512 - 1 }).map((blocks) => TAR.subarray(0, 512 * blocks)),
  ),
};
const reasonsOf = ({ skipped }) => skipped.map(({ reason }) => reason).join("\n");

for (const [format, damaged] of Object.entries(DAMAGED)) {
  test(`a damaged ${format} is refused in plain words, or gives its files whole`, async () => {
    let refused = 0;
    const check = async (archive) => {
      const tree = await unpackTree(archive).catch((error) => {
        assert.match(error.message, /damaged or cut short|encrypted|expands|larger|more than|path/);
        refused++;
      });
      if (tree)
        assert.deepEqual(Object.fromEntries([...tree].map(([path, { bytes }]) => [path, String(bytes)])), FILES);
    };
    await fc.assert(fc.asyncProperty(damaged, check), { ...SEEDED, numRuns: 400 });
    assert.ok(refused > 200, `only ${refused} were refused`);
  });

  test(`a damaged ${format} of advisories stores only sound records, and says that others are lost`, async () => {
    const store = await storeWith(TAR);
    const check = async (archive) => {
      const result = await importInto(store, archive);
      // A record that differs from the stored copy would be imported, or called older.
      assert.equal(result.imported, 0);
      assert.doesNotMatch(reasonsOf(result), /older/);
      assert.ok(result.current === 3 || result.skipped.length > 0);
    };
    await fc.assert(fc.asyncProperty(damaged, check), { ...SEEDED, numRuns: 100 });
  });
}

test("no flipped bit in a zip's directory renames or drops a file", async () => {
  const { zip } = CHECKSUMMED;
  for (let at = zip.indexOf("PK\x01\x02"); at < zip.length; at++) {
    const tree = await unpackTree(flipped(zip, at, 1)).catch(() => undefined);
    if (tree) assert.deepEqual([...tree.keys()], Object.keys(FILES), `byte ${at}`);
  }
});

test("a damaged archive is stored neither as a source nor as a package", async () => {
  const caseStore = caseStoreAt();
  const wheel = zipOf({ "cart-1.0.dist-info/METADATA": "Name: cart\nVersion: 1.0\n" });
  const wrongSum = flipped(wheel, wheel.indexOf("PK\x01\x02") + 16);
  await assert.rejects(
    caseStore.take("addPackages", { files: [upload(wrongSum, "cart-1.0-py3-none-any.whl")] }),
    /checksum/,
  );
  for (const archive of [wrongSum, TAR.subarray(0, 1024)])
    await assert.rejects(caseStore.take("addSource", { name: "cart", file: upload(archive) }), /damaged or cut short/);
  assert.deepEqual([caseStore.sources.list(), caseStore.packages.size("PyPI")], [[], 0]);
});

test("a feed that is cut anywhere stores no wrong value", async () => {
  const kevTable = `cveID,vulnerabilityName,dateAdded\n${A},One,2024-01-05\n${B},Two,2024-01-05\n`;
  const lines = [osv(A), osv(B)].map((record) => JSON.stringify(record)).join("\n");
  for (const text of [
    epss("2024-05-01", { [A]: 0.25, [B]: 0.94358 }),
    lines,
    JSON.stringify(kev("2024-05-01", A, B)),
  ]) {
    const store = await storeWith(text);
    for (let length = text.length - 45; length < text.length; length++)
      assert.equal((await importInto(store, text.slice(0, length))).imported, 0, text.slice(0, length));
  }
  const store = emptyStore();
  assert.equal((await importInto(store, `cve,epss\n${B},0.`)).imported, 0);
  assert.match(reasonsOf(await importInto(store, kevTable.slice(0, kevTable.indexOf("8,Two")))), /middle of a row/);
  assert.equal(store.line("CVE-2099-4422"), undefined);
});

test("a large compressed feed stores nothing until its checksum has been seen", async () => {
  const records = Array.from({ length: 100 }, (_, at) =>
    osv(`X-${at}`, { details: randomBytes(25_000).toString("hex") }),
  );
  const text = records.map((record) => JSON.stringify(record)).join("\n");
  for (const archive of [gzipSync(text, { level: 0 }), zipOf({ feed: text })]) {
    const sumAt = archive[0] === 0x1f ? archive.length - 8 : archive.lastIndexOf("PK\x01\x02") + 16;
    const result = await importInto(emptyStore(), flipped(archive, sumAt));
    assert.equal(result.imported, 0);
    assert.match(reasonsOf(result), /damaged/);
  }
});

test("a date in the future neither makes a feed fresh nor keeps newer data out", async () => {
  const store = await storeWith(
    epss("2999-01-01", { [A]: 0.1 }),
    kev("2999-01-01", A),
    osv(A, { modified: "2999-01-01" }),
  );
  assert.deepEqual(
    store.feeds().map(({ asOf }) => asOf),
    [null, null, null],
  );
  await importInto(store, epss("2024-05-01", { [A]: 0.9 }), kev("2024-05-01", B), osv(A));
  assert.deepEqual([store.line(A).epss, store.line(A).kev, store.line(B).kev], [0.9, false, true]);
  assert.deepEqual(
    store.feeds().map(({ asOf }) => asOf.slice(0, 4)),
    ["2024", "2024", "2024"],
  );
});

test("a report is not taken for a feed", async () => {
  const sbom = { bomFormat: "CycloneDX", vulnerabilities: [{ id: A, published: "2024-01-01" }] };
  for (const report of [sbom, `CVE,Package,EPSS\n${A},cart,0\n`]) {
    const result = await importInto(emptyStore(), report);
    assert.equal(result.imported, 0);
    assert.match(reasonsOf(result), /findings import/);
  }
});
