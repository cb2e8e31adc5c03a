import assert from "node:assert/strict";
import { describe, it } from "node:test";
import fc from "fast-check";
import { advisorySchema } from "../../dist/advisories/advisory.js";
import { itemsIn } from "../../dist/advisories/formats/items.js";
import { affecting, cve, kev, nvd, nvdPage, osv, storeWith } from "../support/feeds.js";
import { SEEDED } from "../support/files.js";

const A = "CVE-2099-0001";
const V3 = "CVSS:3.1/AV:N/AC:L/PR:N/UI:N/S:U/C:H/I:H/A:H";
const [FIRST, SECOND] = ["a", "b"].map((digit) => digit.repeat(40));
const SIGNS = { introduced: ">=", fixed: "<", last_affected: "<=" };

const read = (value) => [...itemsIn(value)][0].record;
const written = ({ ranges, versions }) =>
  [
    ...ranges.map(({ events }) =>
      events
        .flatMap(Object.entries)
        .map(([kind, at]) => SIGNS[kind] + at)
        .join(" "),
    ),
    ...versions,
  ].join("; ");
const product = (fields) => read(cve(A, { affected: [{ product: "tool", ...fields }] })).affected;

describe("records made by hand", () => {
  it("need no optional field", async () => {
    const store = await storeWith(
      { id: "LOCAL-1", summary: "Ours" },
      { id: "LOCAL-2", withdrawn: "2024-01-01T00:00:00Z" },
      { id: "LOCAL-3", aliases: "CVE-2099-0003" },
      { id: "CVE-2099-0004" },
      nvdPage({ id: "CVE-2099-0005", metrics: { cvssMetricV31: [{ cvssData: { baseScore: 9.8 } }] } }),
      { cveMetadata: { cveId: "CVE-2099-0006" }, containers: { cna: { title: "Bare" } } },
      { vulnerabilities: [{ cveID: "CVE-2099-0004" }] },
    );
    assert.equal(store.find("LOCAL-1").summary, "Ours");
    assert.equal(store.find("LOCAL-2").withdrawn, true);
    assert.equal(store.find("LOCAL-3").id, "CVE-2099-0003");
    assert.deepEqual(store.find("CVE-2099-0004").feeds, ["osv", "kev"]);
    assert.equal(store.find("CVE-2099-0005").cvss, 9.8);
    assert.equal(store.find("CVE-2099-0006").summary, "Bare");
  });

  it("are told from other JSON that has an id", () => {
    for (const value of [{ id: 7 }, { id: "settings", summary: "" }, { id: "my-plugin", main: "index.js" }])
      assert.match([...itemsIn(value)][0].reason, /not OSV/);
  });
});

describe("OSV", () => {
  it("takes the base score from the vector, and a later version over 2", () => {
    const score = (...pairs) =>
      read(osv("X-1", { severity: pairs.map(([v, score]) => ({ type: `CVSS_V${v}`, score })) })).cvss?.score;
    assert.equal(score([2, "AV:N/AC:L/Au:N/C:P/I:P/A:P"]), 7.5);
    assert.equal(score([3, `${V3}/E:U`]), 9.8);
    assert.equal(score([4, "CVSS:4.0/AV:N/AC:L/AT:N/PR:N/UI:N/VC:H/VI:H/VA:H/SC:N/SI:N/SA:N/E:U"]), 9.3);
    assert.equal(score([2, "AV:N/AC:L/Au:N/C:C/I:C/A:C"], [3, V3]), 9.8);
    assert.equal(score([2, "high"], [3, "CVSS:3.1/AV:N"], [4, "CVSS:4.0/AV:N"]), undefined);
  });

  it("counts a range that breaks the schema as every version", () => {
    const broken = [
      undefined,
      "<2",
      [{ type: "ODD", events: [{ fixed: "2" }] }],
      [{ type: "SEMVER", events: [{ fixed: 1.1 }] }],
    ];
    for (const ranges of broken) {
      assert.equal(written(read(osv("X-1", { affected: [{ ...affecting("npm", "a"), ranges }] })).affected[0]), ">=0");
    }
  });

  it("keeps a YAML record's versions as they are written", async () => {
    const yaml = `id: PYSEC-1\nmodified: 2024-03-01T00:00:00Z\nwithdrawn: null\naffected:\n- package: {purl: "pkg:pypi/a"}\n  versions: [1.10, 2.0]\n`;
    const { affected, withdrawn } = (await storeWith(yaml)).find("PYSEC-1");
    assert.deepEqual(
      [affected, withdrawn],
      [[{ ecosystem: "PyPI", name: "a", ranges: [], versions: ["1.10", "2.0"] }], false],
    );
  });
});

describe("CVE JSON 5", () => {
  const on = (version, fields) => ({ version, status: "affected", ...fields });
  const off = (version, fields) => ({ version, status: "unaffected", ...fields });
  const change = (at, status) => ({ at, status });

  for (const [expected, versions, defaultStatus] of [
    [
      ">=1.0 <1.5; >=2.0 <=2.3; 3.1",
      [on("1.0", { lessThan: "1.5" }), on("2.0", { lessThanOrEqual: "2.3" }), on("3.1")],
    ],
    [">=2.4 <2.5; >=3", [on("2.4", { lessThan: "2.4.*" }), on("3", { lessThan: "*" })]],
    [">=0 <1.5; >=0 <1.6", [on("unspecified", { lessThan: "1.5" }), on("1.6", { lessThan: "1.6" })]],
    [">=1 <2; >=3 <4", [on("1", { lessThan: "4", changes: [change("3", "affected"), change("2", "unaffected")] })]],
    [">=0 <5.4.9; >=5.5 <6.1", [off("6.1", { lessThan: "*" }), off("5.4.9", { lessThanOrEqual: "5.4.*" })], "affected"],
    [">=1.0 <1.2; >=0 <=0.9; >=0 <3", [on(">= 1.0, < 1.2"), on("0.9 and earlier"), on("All versions prior to 3")]],
    [">=0", [on("the spring release")], "unaffected"],
    [">=0", [on("2.0", { lessThan: "1.0" })], "unaffected"],
    [">=0", [off("some builds", { lessThan: "9" })], "affected"],
    [">=0", "1.0"],
    [">=0", undefined],
    [`>=${FIRST} <${SECOND}`, [on(FIRST, { lessThan: SECOND, versionType: "git" })]],
  ]) {
    it(`reads ${JSON.stringify(versions)}`, () =>
      assert.equal(written(product({ versions, defaultStatus })[0]), expected));
  }

  it("never leaves out a version that the record's own rules call affected", () => {
    const number = fc.integer({ min: 0, max: 12 });
    const status = fc.constantFrom("affected", "unaffected");
    const entry = fc.tuple(
      number,
      number,
      status,
      fc.constantFrom("lessThan", "lessThanOrEqual", "none"),
      fc.array(fc.tuple(number, status), { maxLength: 2 }),
    );
    fc.assert(
      fc.property(fc.array(entry, { maxLength: 3 }), status, number, (entries, defaultStatus, asked) => {
        const versions = entries.map(([from, to, status, bound, changes]) => ({
          version: `${from}`,
          status,
          ...(bound !== "none" && { [bound]: `${to}`, changes: changes.map(([at, now]) => change(`${at}`, now)) }),
        }));
        const match = versions.find(
          ({ version, lessThan, lessThanOrEqual }) =>
            asked >= version && (lessThan ? asked < lessThan : asked <= (lessThanOrEqual ?? version)),
        );
        const changed = match?.changes?.toSorted((a, b) => a.at - b.at).findLast(({ at }) => at <= asked);
        const [{ ranges = [], versions: listed = [] } = {}] = product({ versions, defaultStatus });
        const within = ({ events: [start, end = {}] }) =>
          asked >= start.introduced && !(asked >= end.fixed) && !(asked > end.last_affected);
        return (
          ((changed ?? match)?.status ?? defaultStatus) === "unaffected" ||
          listed.includes(`${asked}`) ||
          ranges.some(within)
        );
      }),
      { ...SEEDED, numRuns: 3000 },
    );
  });

  it("names the package in OSV's terms", () => {
    const named = (fields) => product(fields).map(({ ecosystem, name }) => `${ecosystem}|${name}`);
    const onNpm = { collectionURL: "https://registry.npmjs.org", packageName: "a" };
    assert.deepEqual(named({ ...onNpm, product: "The Tool" }), ["npm|a"]);
    assert.deepEqual(named({ ...onNpm, product: "tool" }), ["npm|a", "npm|tool"]);
    assert.deepEqual(named({ packageURL: "pkg:maven/org.acme/core" }), ["Maven|org.acme:core"]);
    assert.deepEqual(named({ repo: "https://code.example/o/libtool" }), ["|tool", "|libtool"]);
    assert.deepEqual(named({ product: "n/a" }), []);
    assert.deepEqual(named({ defaultStatus: "unaffected" }), []);
  });

  it("adds what an ADP says", async () => {
    const adp = {
      title: "Enrichment",
      metrics: [{ other: {} }, { cvssV3_1: { vectorString: V3 } }],
      problemTypes: [{ descriptions: [{ cweId: "CWE-787" }] }],
      references: [{ url: "https://code.example/1", tags: ["patch"] }],
    };
    const { summary, cvss, cwe, references } = advisorySchema.parse((await storeWith(cve(A, {}, {}, [adp]))).find(A));
    assert.deepEqual([summary, cvss, cwe, references[0].type], ["The CNA's words.", 9.8, ["CWE-787"], "FIX"]);
  });
});

describe("NVD", () => {
  it("gives one entry for each vulnerable product", () => {
    const match = (rest, fields) => ({ vulnerable: true, criteria: `cpe:2.3:a:acme:${rest}:*:*:*:*:*:*`, ...fields });
    const cpeMatch = [
      match("lib\\:c\\+\\+:*:*", { versionStartIncluding: "1.0", versionEndExcluding: "1.4" }),
      match("lib\\:c\\+\\+:2.0:rc1"),
      match("tool:-:*"),
      match("platform:*:*", { vulnerable: false }),
    ];
    const metrics = {
      cvssMetricV2: [{ cvssData: { baseScore: 10 } }],
      cvssMetricV31: [{ cvssData: { baseScore: 8.1 } }],
    };
    const { affected, cvss, modified } = read(
      nvdPage(nvd(A, { metrics, configurations: [{ nodes: [{ cpeMatch }] }] })),
    );
    assert.deepEqual(
      affected.map((entry) => `${entry.name} ${written(entry)}`),
      ["lib:c++ >=1.0 <1.4; 2.0; 2.0rc1; 2.0-rc1", "tool >=0"],
    );
    assert.deepEqual([cvss.score, modified], [8.1, "2024-03-03T10:00:00.000Z"]);
  });
});

it("reads KEV and EPSS as a spreadsheet saves them, and the EPSS API", async () => {
  const store = await storeWith(
    `Exploited\r\n\r\nCVE ID;Vulnerability Name;Date Added\r\n${A};"Bad; very";5/1/2024\r\n;;\r\n`,
    Buffer.from(`\ufeffCVE\tEPSS\r\n${A}\t0,25\r\nCVE-2099-0002\t12.5%\r\n`, "utf16le"),
    { status: "OK", data: [{ cve: "CVE-2099-0003", epss: "0.000430000", date: "2024-05-01" }] },
    "cve,epss\nCVE-2099-0004,0,5\nCVE-2099-0005,\nCVE-2099-0006,7\n",
  );
  const lines = store.search("", { limit: 9, offset: 0 }).advisories;
  assert.deepEqual(
    lines.map(({ epss }) => epss),
    [0.25, 0.125, 0.00043],
  );
  assert.deepEqual([lines[0].kev, lines[0].summary], [true, "Bad; very"]);
});

it("gives a record or a reason, whatever value a field holds", () => {
  const versions = [{ version: "1", status: "affected", lessThan: "2" }];
  const samples = [
    osv("X-1", { aliases: [A], affected: [affecting("npm", "a")] }),
    cve(A, { affected: [{ product: "a", versions }] }),
    nvdPage(nvd(A)),
    kev("2024-05-01", A),
  ];
  fc.assert(
    fc.property(fc.constantFrom(...samples), fc.nat(20), fc.jsonValue({ maxDepth: 2 }), (sample, place, odd) => {
      let at = 0;
      const damaged = JSON.parse(JSON.stringify(sample), (key, value) =>
        key && key !== "vulnerabilities" && at++ === place ? odd : value,
      );
      const items = [...itemsIn(damaged)];
      assert.ok(items.length > 0);
      for (const { record, reason = "" } of items) {
        assert.doesNotMatch(reason, /Cannot (read|convert)|not a function/);
        if (record) advisorySchema.shape.affected.parse(record.affected);
      }
    }),
    SEEDED,
  );
});
