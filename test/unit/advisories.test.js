import assert from "node:assert/strict";
import { describe, it } from "node:test";
import fc from "fast-check";
import { affecting, cve, emptyStore, epss, importInto, kev, nvd, osv, storeWith } from "../support/feeds.js";
import { SEEDED } from "../support/files.js";

const A = "CVE-2099-0001";
const B = "CVE-2099-0002";
const C = "CVE-2099-0003";
const PAGE = { limit: 50, offset: 0 };
const LATER = "2024-06-01T00:00:00Z";
const found = (store, query, page = PAGE) => store.search(query, page).advisories.map(({ id }) => id);
const packagesOf = (store, id) => store.find(id).affected.map(({ name }) => name);

describe("aliases", () => {
  it("merge through a chain, in any letter case", async () => {
    const store = await storeWith(
      osv("GO-1", { aliases: ["pysec-1"] }),
      osv("PYSEC-1", { aliases: ["GHSA-AAAA-bbbb-cccc"] }),
      osv("GHSA-aaaa-bbbb-cccc", { aliases: [A.toLowerCase()] }),
    );
    assert.deepEqual(found(store, ""), [A]);
    assert.deepEqual(store.line(" go-1").aliases, ["GHSA-aaaa-bbbb-cccc", "GO-1", "PYSEC-1"]);
    assert.equal(store.find("Pysec-1").summary, "Flaw GHSA-aaaa-bbbb-cccc");
    assert.equal(store.find("GO-2"), undefined);
  });

  it("do not come from related, upstream or a placeholder", async () => {
    const store = emptyStore();
    const records = [osv("X-1", { related: [A], aliases: ["N/A"] }), osv("X-2", { upstream: [A], aliases: ["N/A"] })];
    assert.equal((await importInto(store, records)).skipped.length, 2);
    assert.deepEqual(found(store, "").sort(), ["X-1", "X-2"]);
  });

  it("never fuse two CVEs", async () => {
    const store = await storeWith([
      osv("BOTH-1", { aliases: [A, B, "X-1", "X-2"], affected: [affecting("npm", "both")] }),
      osv("X-1", { aliases: [A], affected: [affecting("npm", "first")] }),
      osv("X-2", { aliases: [B], affected: [affecting("npm", "second")] }),
    ]);
    assert.deepEqual(packagesOf(store, A), ["both", "first"]);
    assert.deepEqual(packagesOf(store, "X-2"), ["both", "second"]);
    assert.deepEqual(store.line(B).aliases, ["BOTH-1", "X-2"]);
    assert.deepEqual(found(store, "both-1").sort(), [A, B]);
  });

  it("part again when a newer copy drops one", async () => {
    const store = await storeWith([osv("X-1", { aliases: [A, "X-2"] }), osv("X-2")], osv("X-1", { modified: LATER }));
    assert.deepEqual(found(store, "flaw").sort(), ["X-1", "X-2"]);
    assert.equal(store.find(A), undefined);
  });

  it("give the same store whatever the order and grouping of imports", async () => {
    const ids = ["X-1", "X-2", "X-3", "GHSA-a", A];
    const names = [...ids, "x-4", B];
    const copy = fc.tuple(fc.constantFrom(...ids), fc.subarray(names, { maxLength: 3 }), fc.boolean());
    const copies = fc.array(copy, { minLength: 2, maxLength: 9 }).map((all) =>
      all.map(([id, aliases, gone], at) =>
        osv(id, {
          aliases,
          modified: `2024-01-1${at}`,
          withdrawn: gone ? LATER : null,
          affected: [affecting("npm", `p${at}`)],
        }),
      ),
    );
    const orders = copies.chain((all) =>
      fc.tuple(fc.constant(all), fc.shuffledSubarray(all, { minLength: all.length })),
    );
    const view = (store) => [
      names.map((name) => store.find(name)),
      ["", "flaw", "p0", "p1"].map((query) => found(store, query).sort()),
      store.naming("npm", "p0"),
      store.feeds().map(({ records, asOf }) => [records, asOf]),
    ];
    await fc.assert(
      fc.asyncProperty(orders, async ([all, shuffled]) => {
        const newest = [...new Map(all.map((record) => [record.id, record])).values()];
        const expected = view(await storeWith(newest));
        assert.deepEqual(view(await storeWith(...shuffled)), expected);
        assert.deepEqual(view(await storeWith(shuffled)), expected);
      }),
      { ...SEEDED, numRuns: 40 },
    );
  });
});

describe("withdrawn records", () => {
  const gone = osv("X-1", { aliases: [A], withdrawn: LATER, affected: [affecting("npm", "wrong")] });

  it("are silent beside a live one", async () => {
    const store = await storeWith(gone, kev("2024-05-01", A));
    assert.deepEqual([store.line(A).withdrawn, packagesOf(store, A)], [true, ["wrong"]]);
    await importInto(store, osv("X-2", { aliases: [A], affected: [affecting("npm", "right")] }));
    assert.deepEqual([store.line("X-1").withdrawn, packagesOf(store, A)], [false, ["right"]]);
    assert.deepEqual(store.naming("npm", "wrong"), []);
  });

  it("withdraw the advisory when the CVE is rejected, until it is restored", async () => {
    const store = await storeWith(
      osv("X-1", { aliases: [A, B] }),
      cve(A, {}, { state: "REJECTED" }),
      nvd(B, { vulnStatus: "Rejected" }),
    );
    assert.deepEqual([store.line(A).withdrawn, store.line(B).withdrawn], [true, true]);
    await importInto(store, cve(B, {}, { dateUpdated: LATER }));
    assert.equal(store.line(B).withdrawn, false);
  });
});

describe("older data", () => {
  it("never replaces a record, and nor does an index's stub", async () => {
    const newer = osv("X-1", { modified: "2024-03-01T00:30:00Z", summary: "newer" });
    const store = await storeWith(newer);
    const older = osv("x-1", { modified: "2024-03-01T02:00:00+02:00" });
    const { imported, current, skipped, unreadable } = await importInto(store, older, newer, {
      id: "X-1",
      modified: LATER,
    });
    assert.deepEqual([imported, current, unreadable], [0, 1, []]);
    assert.deepEqual(
      skipped.map(({ file }) => file),
      ["upload-0", "upload-2"],
    );
    assert.equal(store.line("X-1").summary, "newer");
  });

  it("never replaces KEV or EPSS", async () => {
    const store = await storeWith(kev("2024-04-01", A, B), kev("2024-05-01", A), epss("2024-05-01", { [A]: 0.9 }));
    const { imported, skipped } = await importInto(store, kev("2024-04-01", A, B), epss("2024-04-01", { [A]: 0.1 }));
    assert.deepEqual([imported, skipped.filter(({ reason }) => /older/.test(reason)).length], [0, 2]);
    assert.deepEqual([store.line(A).kev, store.line(A).epss, store.line(B)], [true, 0.9, undefined]);
    assert.deepEqual(
      store.feeds().map(({ feed, records, asOf }) => [feed, records, asOf]),
      [
        ["epss", 1, "2024-05-01T00:00:00.000Z"],
        ["kev", 1, "2024-05-01T15:00:00.123Z"],
      ],
    );
  });

  it("a part of the KEV catalogue takes nothing off", async () => {
    const store = await storeWith(kev("2024-04-01", A, B), { ...kev("2024-05-01", C), count: 3 });
    assert.deepEqual(found(store, "").sort(), [A, B, C]);
  });
});

describe("looking up", () => {
  it("finds a package by its registry's spelling, and by release", async () => {
    const git = {
      ranges: [{ type: "GIT", repo: "https://code.example/o/LibFoo.git/", events: [{ introduced: "0" }] }],
    };
    const store = await storeWith(
      osv("X-1", { affected: [affecting("PyPI", "Foo_Bar"), affecting("Debian:12", "curl"), git] }),
    );
    const asked = [
      ["PyPI", "foo.bar"],
      ["Debian", "curl"],
      ["Debian:12", "curl"],
      ["", "libfoo"],
      ["Debian:11", "curl"],
      ["", "curl"],
    ];
    assert.deepEqual(
      asked.map((named) => store.naming(...named).length),
      [1, 1, 1, 1, 0, 0],
    );
    assert.equal(store.find("X-1").affected[1].ecosystem, "Debian:12");
  });

  it("searches by id, package and words, most urgent first", async () => {
    const store = await storeWith(
      osv("X-1", { aliases: [A], summary: "Heap overflows in Café", affected: [affecting("npm", "@acme/tar")] }),
      osv("X-2", { aliases: [B], details: "An overflow—unlike the one in acme tar" }),
      epss("2024-05-01", { [B]: 0.5, [C]: 0.2 }),
    );
    const expected = {
      "": [B, C, A],
      OVERFLOW: [B, A],
      "cafe heap": [A],
      "@acme/tar": [A, B],
      "heap overf": [A],
      "cve-2099": [A, B, C],
      "2099-0003": [C],
      "x-2": [B],
      "heap OR unlike": [],
      '"*': [],
    };
    for (const [query, ids] of Object.entries(expected)) assert.deepEqual(found(store, query), ids, query);
    assert.deepEqual(
      [1, 2].map((offset) => store.search("", { limit: 1, offset }).more),
      [true, false],
    );
    assert.deepEqual(store.find(C).feeds, ["epss"]);
    const syntax = fc.constantFrom(
      '"',
      "*",
      "NEAR(",
      " AND ",
      "text:",
      "^",
      "-",
      "_",
      "\0",
      "§",
      "heap",
      "\ud800",
      "℀",
      " ",
    );
    const queries = fc.oneof(fc.string({ unit: syntax }), fc.string({ unit: "binary" }));
    fc.assert(
      fc.property(queries, (query) => found(store, query).length <= 3),
      SEEDED,
    );
  });

  it("ranks the matches of a common word", async () => {
    const many = Array.from({ length: 4200 }, (_, at) => osv(`CVE-2098-${1000 + at}`));
    const store = await storeWith(many, epss("2024-05-01", { "CVE-2098-1007": 0.2, "CVE-2098-5100": 0.1, [A]: 0.9 }));
    assert.deepEqual(found(store, "flaw", { limit: 2, offset: 0 }), ["CVE-2098-1007", "CVE-2098-5100"]);
  });
});
