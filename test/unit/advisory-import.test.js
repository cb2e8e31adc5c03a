import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { describe, it } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { gzipSync } from "node:zlib";
import fc from "fast-check";
import tar from "tar-stream";
import { streamedItems } from "../../dist/advisories/import/json.js";
import { importAdvisories } from "../../dist/advisories/import.js";
import { packTree } from "../../dist/base/archive.js";
import { bytesOf, cve, emptyStore, epss, importInto, kev, nvd, nvdPage, osv, zipOf } from "../support/feeds.js";
import { fileWith, folderWith, ROOT, SEEDED, treeWith } from "../support/files.js";

const A = "CVE-2099-0001";
const PAIR = [osv("X-1"), osv("X-2")];
const [ONE, TWO] = PAIR.map((record) => JSON.stringify(record));
const MIB = 2 ** 20;
const reasons = ({ skipped }) => skipped.map(({ reason }) => reason).join("\n");

function tarOf(header) {
  const pack = tar.pack();
  pack.entry(header, header.type ? undefined : ONE);
  pack.finalize();
  return buffer(pack);
}

describe("files", async () => {
  const padding = " ".repeat(5 * MIB);
  for (const [form, content] of Object.entries({
    "an array": PAIR,
    "JSON lines with a BOM and CRLF": `\ufeff${ONE}\r\n\r\n${TWO}`,
    "indented records, one after another": PAIR.map((record) => JSON.stringify(record, null, 2)).join(""),
    "an API's answer in UTF-16": Buffer.from(`\ufeff${JSON.stringify({ vulns: PAIR })}`, "utf16le"),
    "YAML documents": "id: X-1\nmodified: 2024-03-01\n---\nid: X-2\nmodified: 2024-03-01\n",
    "YAML with CR for line ends": "id: X-1\rsummary: a\r---\rid: X-2\rsummary: b\r",
    "a zip in a zip": zipOf({ "cves.zip": zipOf({ "cves/a": cve(A), "cves/../b": ONE, "__MACOSX/._a": "x" }) }),
    "a tar.gz": gzipSync(await packTree(treeWith({ a: ONE, b: TWO }))),
    "EPSS in gzip": gzipSync(epss("2024-05-01", { [A]: 0.1, "CVE-2099-0002": "5e-05" })),
    "a large NVD feed in a zip": zipOf({
      feed: JSON.stringify(nvdPage(nvd(A), nvd("CVE-2099-0002"))).replace("[", `[${padding}`),
    }),
    "a large KEV catalogue": JSON.stringify(kev("2024-05-01", A, "CVE-2099-0002")) + padding,
    "large JSON lines in UTF-16": Buffer.from(`\ufeff${ONE}\n${padding}\n${TWO}\n`, "utf16le").swap16(),
  })) {
    it(`reads ${form}`, async () => {
      const store = emptyStore();
      assert.deepEqual(await importInto(store, content), { imported: 2, current: 0, unreadable: [], skipped: [] });
      assert.deepEqual(
        readdirSync(store.home).filter((name) => !name.startsWith("advisories.db")),
        [],
      );
    });
  }

  it("streams the same records wherever the text is cut", async () => {
    await fc.assert(
      fc.asyncProperty(fc.string({ unit: "grapheme" }), fc.nat(200), async (words, cut) => {
        const letters = [...JSON.stringify({ vulns: [osv("X-1", { details: words }), PAIR[1]] })];
        const found = [];
        for await (const { record } of streamedItems([letters.slice(0, cut).join(""), letters.slice(cut).join("")]))
          found.push(record.details);
        assert.deepEqual(found, [words.trim(), ""]);
      }),
      SEEDED,
    );
  });

  it("reads a folder, and names what it skips", async () => {
    const path = folderWith({
      "a/b.json": ONE,
      "a/bad.json": JSON.stringify(osv("X-3", { modified: "soon" })),
      README: "Hello",
      ".git/x": "",
    });
    const { imported, skipped } = await importAdvisories(emptyStore(), [{ path, name: "feed" }]);
    assert.equal(imported, 1);
    assert.deepEqual(
      skipped.map(({ file, id }) => [file, id]),
      [
        ["feed/README", undefined],
        ["feed/a/bad.json", "X-3"],
      ],
    );
  });

  it("keeps what is sound in a damaged file", async () => {
    const flipped = zipOf({ a: ONE, b: TWO });
    flipped[40] ^= 1;
    for (const [content, reason] of [
      [`{"id":\n${TWO}\n`, /line 1 is not JSON/],
      [`[${ONE},${TWO.slice(0, 20)}`, /cut short/],
      [[PAIR[0], 7, {}], /2 of its values/],
      [flipped, /damaged/],
    ]) {
      const result = await importInto(emptyStore(), content);
      assert.equal(result.imported, 1);
      assert.match(reasons(result), reason);
    }
  });

  it("refuses what it cannot read, or what has no end", async () => {
    const endless = Buffer.concat(Array(400).fill(gzipSync(Buffer.alloc(MIB, " "))));
    const lying = zipOf({ a: Buffer.alloc(2 * MIB, " ") });
    lying.writeUInt32LE(100, lying.indexOf("PK\x01\x02") + 24);
    const huge = zipOf({ a: ONE });
    huge.writeUInt32LE(2 ** 31, huge.indexOf("PK\x01\x02") + 24);
    for (const [content, reason] of [
      ["", /empty/],
      ["[]", /no records/],
      ["<html>", /not OSV/],
      [{ CVE_Items: [{ cve: { CVE_data_meta: {} } }] }, /retired/],
      [zipOf({ a: ONE }).subarray(0, 60), /cut short/],
      [gzipSync(ONE).subarray(0, 30), /gzip data ends early/],
      ["[".repeat(5 * MIB), /nested more than 64/],
      [`[${"1,".repeat(5000)}1]`, /1000 bad records/],
      [Buffer.concat([gzipSync(`[${" ".repeat(99)}`), endless]), /more than 64 MiB|expands/],
      [huge, /expands to more than 200 times/],
      [lying, /damaged/],
      [`cve,epss\n${",\n".repeat(100_001)}`, /100000 rows with no record/],
      ...["../a", "a/../../b", "/a", "..\\a", "C:\\a"].map((path) => [zipOf({ [path]: ONE, c: TWO }), /leads out/]),
      [zipOf({ inner: await tarOf({ name: "../a" }) }), /leads out/],
      [await tarOf({ name: "a/b", type: "symlink", linkname: "../../c" }), /leads out/],
      [await tarOf({ name: "a/b", type: "symlink", linkname: "../c" }), /no records/],
      [
        Array(6)
          .fill()
          .reduce((inner) => zipOf({ inner }), ONE),
        /more than 4 deep/,
      ],
    ]) {
      const result = await importInto(emptyStore(), content);
      assert.deepEqual(result.unreadable, ["upload-0"]);
      assert.match(reasons(result), reason);
    }
  });

  it("counts the problems that it does not list", async () => {
    const { skipped } = await importInto(emptyStore(), Array(250).fill(osv("not an id")));
    assert.equal(skipped.length, 201);
    assert.match(skipped.at(-1).reason, /50 more problems/);
  });
});

describe("the command", () => {
  const RECORDS = 11_000;
  const many = fileWith(bytesOf(Array.from({ length: RECORDS }, (_, at) => osv(`X-${at}`))));

  function start(home, args, limit = "unlimited") {
    const command = [process.execPath, join(ROOT, "dist/cli/main.js"), "advisory", ...args, "--json"];
    const options = { env: { ...process.env, COFFERDAM_HOME: home }, stdio: ["ignore", "pipe", "ignore"] };
    const child = spawn("sh", ["-c", `ulimit -f ${limit} && exec "$@"`, "sh", ...command], options);
    const ended = Promise.all([once(child, "close"), child.stdout.toArray()]);
    return { child, ended: ended.then(([[status], output]) => ({ status, ...JSON.parse(output.join("") || "{}") })) };
  }
  const held = (store) => store.feeds()[0]?.records ?? 0;
  const listed = (store) => store.search("flaw", { limit: RECORDS + 1, offset: 0 }).advisories.length;

  it("exits as the contract says", async () => {
    const home = folderWith();
    const file = fileWith(ONE);
    const partial = await start(home, ["import", file, join(home, "absent")]).ended;
    assert.deepEqual([partial.status, partial.imported, reasons(partial)], [2, 1, "it does not exist"]);
    const [again, shown, unknown] = await Promise.all(
      [
        ["import", file],
        ["show", "x-1"],
        ["show", "X-9"],
      ].map((args) => start(home, args).ended),
    );
    assert.deepEqual([again.status, shown.status, unknown.status], [0, 0, 1]);
    assert.deepEqual([shown.id, shown.kev, shown.epss], ["X-1", false, null]);
  });

  it("survives a kill and a failed write, and then two imports at once", async () => {
    const store = emptyStore();
    const { child, ended } = start(store.home, ["import", many]);
    while (held(store) === 0 && child.exitCode === null) await sleep(5);
    child.kill("SIGKILL");
    await ended;
    const kept = held(store);
    assert.equal(listed(store), kept);

    const full = await start(store.home, ["import", many], 200).ended;
    assert.deepEqual([full.status, full.error.code, listed(store)], [3, "store_failed", kept]);

    const [first, second] = await Promise.all([0, 1].map(() => start(store.home, ["import", many]).ended));
    assert.equal(kept + first.imported + second.imported, RECORDS);
    assert.deepEqual([held(store), listed(store)], [RECORDS, RECORDS]);
  });

  it("stops at a signal", async () => {
    const store = emptyStore();
    const stop = new AbortController();
    const options = { signal: stop.signal, onProgress: () => stop.abort(new Error("stopped")) };
    await assert.rejects(importAdvisories(store, [{ path: many, name: "many" }], options), /stopped/);
    assert.equal(held(store), 5000);
  });
});
