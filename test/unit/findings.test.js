import assert from "node:assert/strict";
import { describe, it } from "node:test";
import { gzipSync } from "node:zlib";
import { stringify } from "csv-stringify/sync";
import fc from "fast-check";
import { readFindings } from "../../dist/advisories/findings/read.js";
import { SEEDED } from "../support/files.js";

const A = "CVE-2099-0001";
const B = "CVE-2099-0002";
const GHSA = "GHSA-2222-cfgh-3333";
const PURL = "pkg:npm/%40shop/cart@1.10.0";
const CART = { package: "@shop/cart", version: "1.10.0", ecosystem: "npm" };
const COMPONENT = { name: "@shop/cart", version: "1.10.0", ecosystem: "npm" };
const BARE = {
  advisory: A,
  package: null,
  version: null,
  ecosystem: null,
  fixedIn: null,
  location: null,
  severity: null,
  aliases: [],
};
const FULL = { ...CART, fixedIn: "1.10.2", location: "yarn.lock", severity: "high" };

const textOf = (value) => (typeof value === "string" ? value : JSON.stringify(value, null, 2));
const read = (value) => readFindings(Buffer.isBuffer(value) ? value : Buffer.from(textOf(value)), "report");
const idsOf = (value) => read(value).findings.map(({ advisory }) => advisory);
const reasonsOf = (value) =>
  read(value)
    .skipped.map(({ reason }) => reason)
    .join("\n");

const trivy = (fields) => ({
  Results: [
    {
      Target: "yarn.lock",
      Type: "yarn",
      Vulnerabilities: [
        {
          VulnerabilityID: A,
          PkgName: "@shop/cart",
          InstalledVersion: "1.10.0",
          FixedVersion: "1.10.2",
          Severity: "HIGH",
          ...fields,
        },
      ],
    },
  ],
});
const cart = { "bom-ref": "c", group: "@shop", name: "cart", version: "1.10.0", purl: PURL };
const cyclonedx = (flaw, components = [cart]) => ({
  bomFormat: "CycloneDX",
  components,
  vulnerabilities: [{ id: A, affects: [{ ref: "c" }], ...flaw }],
});
const sarif = (ruleId, text) => ({
  version: "2.1.0",
  runs: [
    {
      tool: { driver: {} },
      results: [
        { ruleId, message: { text }, locations: [{ physicalLocation: { artifactLocation: { uri: "yarn.lock" } } }] },
      ],
    },
  ],
});
const spdx3 = (...relationships) => ({
  "@context": "https://spdx.org/rdf/3.0.1/spdx-context.jsonld",
  "@graph": [
    { type: "software_Package", spdxId: "p", name: "cart", software_packageUrl: PURL },
    {
      type: "security_Vulnerability",
      spdxId: "v",
      externalIdentifier: [{ externalIdentifierType: "cve", identifier: A }],
    },
    { relationshipType: "hasAssociatedVulnerability", from: "p", to: ["v"] },
    ...relationships,
  ],
});

const SAMPLES = [
  ["trivy", "a report", trivy(), FULL],
  [
    "npm-audit",
    "npm 7 and later",
    {
      auditReportVersion: 2,
      vulnerabilities: {
        "@shop/cart": {
          name: "@shop/cart",
          via: ["inner", { url: `https://advisories.example/${GHSA}`, severity: "high" }],
        },
      },
    },
    { ...CART, advisory: GHSA, version: null, severity: "high" },
  ],
  [
    "npm-audit",
    "npm 6 and pnpm",
    {
      metadata: {},
      advisories: {
        7: {
          module_name: "@shop/cart",
          cves: [A],
          github_advisory_id: GHSA,
          findings: [{ version: "1.10.0" }],
          patched_versions: ">=1.10.2",
        },
      },
    },
    { ...CART, aliases: [GHSA], fixedIn: "1.10.2" },
  ],
  [
    "pip-audit",
    "a report",
    { dependencies: [{ name: "cart", version: "1.0", vulns: [{ id: A, fix_versions: ["1.1"] }] }], fixes: [] },
    { package: "cart", version: "1.0", ecosystem: "PyPI", fixedIn: "1.1" },
  ],
  [
    "govulncheck",
    "a stream of messages",
    [
      { config: { protocol_version: "v1.0.0" } },
      { osv: { id: "GO-2099-0001", aliases: [A] } },
      { osv: { id: "GO-2099-0002", aliases: [B] } },
      { finding: { osv: "GO-2099-0001", trace: [{ module: "code.example/cart", version: "v1.0.0" }] } },
    ]
      .map(textOf)
      .join("\n"),
    { advisory: "GO-2099-0001", aliases: [A], package: "code.example/cart", version: "v1.0.0", ecosystem: "Go" },
  ],
  [
    "snyk",
    "several projects",
    [
      {
        ok: false,
        packageManager: "yarn",
        displayTargetFile: "yarn.lock",
        vulnerabilities: [
          {
            id: "SNYK-JS-CART-1234",
            identifiers: { CVE: [A] },
            packageName: "@shop/cart",
            version: "1.10.0",
            severity: "high",
            fixedIn: ["1.10.2"],
          },
        ],
      },
    ],
    { ...FULL, aliases: ["SNYK-JS-CART-1234"] },
  ],
  [
    "gitlab",
    "dependency scanning",
    {
      version: "15.0.0",
      dependency_files: [{ path: "yarn.lock", package_manager: "yarn" }],
      vulnerabilities: [
        {
          severity: "High",
          identifiers: [{ value: "5d2a" }, { value: A }],
          location: { file: "yarn.lock", dependency: { package: { name: "@shop/cart" }, version: "1.10.0" } },
        },
      ],
    },
    { ...FULL, fixedIn: null },
  ],
  [
    "dependency-track",
    "its packaging format",
    {
      meta: { application: "Dependency-Track" },
      findings: [{ component: { purl: PURL }, vulnerability: { vulnId: A, aliases: [{ cveId: A, ghsaId: GHSA }] } }],
    },
    { ...CART, aliases: [GHSA] },
  ],
  [
    "dependency-check",
    "XML",
    `<analysis><dependencies><dependency><fileName>cart.tgz</fileName><identifiers><package><id>${PURL}</id></package></identifiers>
    <vulnerabilities><vulnerability><name>${A}</name></vulnerability></vulnerabilities></dependency></dependencies></analysis>`,
    { ...CART, location: "cart.tgz" },
  ],
  [
    "nessus",
    "XML",
    `<NessusClientData_v2><Report><ReportHost name="till"><ReportItem severity="4"><cve>${A}</cve></ReportItem></ReportHost></Report></NessusClientData_v2>`,
    { location: "till", severity: "critical" },
  ],
  [
    "qualys",
    "a host-based report",
    `<ASSET_DATA_REPORT><HOST_LIST><HOST><DNS>till</DNS><VULN_INFO_LIST><VULN_INFO><QID id="q7">7</QID></VULN_INFO></VULN_INFO_LIST></HOST></HOST_LIST>
    <GLOSSARY><VULN_DETAILS_LIST><VULN_DETAILS><QID id="q7">7</QID><SEVERITY>4</SEVERITY><CVE_ID_LIST><CVE_ID><ID><![CDATA[${A}]]></ID></CVE_ID></CVE_ID_LIST></VULN_DETAILS></VULN_DETAILS_LIST></GLOSSARY></ASSET_DATA_REPORT>`,
    { location: "till", severity: "high" },
  ],
  [
    "qualys",
    "a scan's results",
    `<SCAN><IP value="till"><VULNS><CAT><VULN number="7" severity="5"><CVE_ID_LIST><CVE_ID><ID>${A}</ID></CVE_ID></CVE_ID_LIST></VULN></CAT></VULNS></IP></SCAN>`,
    { location: "till", severity: "critical" },
  ],
  [
    "csv",
    "Black Duck's",
    `Component name,Component origin name,Component origin id,Vulnerability id\nThe Cart,npmjs,@shop/cart/1.10.0,BDSA-2099-0007 (${A})\n`,
    { ...CART, aliases: ["BDSA-2099-0007"] },
  ],
  ["trivy", "the older list", trivy().Results, FULL],
  ["trivy", "a cluster", { ClusterName: "test", Resources: [trivy()] }, FULL],
  [
    "grype",
    "a report",
    {
      matches: [
        {
          vulnerability: { id: A, severity: "High", fix: { versions: ["1.10.2"] } },
          relatedVulnerabilities: [{ id: GHSA }, { id: A }],
          artifact: { name: "@shop/cart", version: "1.10.0", type: "npm", locations: [{ path: "yarn.lock" }] },
        },
      ],
    },
    { ...FULL, aliases: [GHSA] },
  ],
  [
    "osv-scanner",
    "a report",
    {
      results: [
        {
          source: { path: "yarn.lock" },
          packages: [
            {
              package: COMPONENT,
              vulnerabilities: [
                {
                  id: A,
                  database_specific: { severity: "HIGH" },
                  affected: [
                    ["@shop/cart", "1.10.2"],
                    ["other", "9"],
                  ].map(([name, fixed]) => ({ package: { name }, ranges: [{ type: "SEMVER", events: [{ fixed }] }] })),
                },
              ],
            },
          ],
        },
      ],
    },
    FULL,
  ],
  [
    "cyclonedx",
    "JSON",
    cyclonedx({ ratings: [{ severity: "low" }, { severity: "high" }] }),
    { ...CART, severity: "high" },
  ],
  ["cyclonedx", "an attestation", { predicateType: "https://cyclonedx.org/bom", predicate: cyclonedx() }, CART],
  ["cyclonedx", "a reference with no version", cyclonedx({ affects: [{ ref: "pkg:npm/%40shop/cart" }] }), CART],
  [
    "cyclonedx",
    "XML",
    `<?xml version="1.0"?>
<bom><components><component bom-ref="c"><name>cart</name><version>1.10.0</version><purl>${PURL}</purl></component></components>
<vulnerabilities><vulnerability><id>${A}</id><affects><target><ref>c</ref></target></affects></vulnerability></vulnerabilities></bom>`,
    CART,
  ],
  [
    "spdx",
    "JSON",
    {
      spdxVersion: "SPDX-2.3",
      packages: [
        {
          name: "cart",
          versionInfo: "NOASSERTION",
          externalRefs: [
            { referenceType: "purl", referenceLocator: PURL },
            {
              referenceCategory: "SECURITY",
              referenceType: "advisory",
              referenceLocator: `https://flaws.example/${A}`,
            },
          ],
        },
      ],
    },
    CART,
  ],
  [
    "spdx",
    "tag-value",
    `SPDXVersion: SPDX-2.3
PackageName: cart
PackageComment: <text>Was:
PackageVersion: 0.1</text>
ExternalRef: PACKAGE-MANAGER purl ${PURL}
ExternalRef: SECURITY advisory https://flaws.example/${A}`,
    CART,
  ],
  ["spdx", "version 3", spdx3(), CART],
  [
    "sarif",
    "Trivy's wording",
    sarif(A, "Package: @shop/cart\nInstalled Version: 1.10.0\nSeverity: HIGH\nFixed Version: 1.10.2"),
    { ...FULL, ecosystem: null },
  ],
  [
    "sarif",
    "Grype's wording",
    sarif(`${A}-cart`, "A flaw in npm package: cart, version 1.10.0 was found"),
    { package: "cart", version: "1.10.0", location: "yarn.lock" },
  ],
  [
    "sarif",
    "OSV-Scanner's wording",
    sarif("LOCAL-1", "Package '@shop/cart@1.10.0' is vulnerable to 'LOCAL-1'."),
    { ...CART, advisory: "LOCAL-1", ecosystem: null, location: "yarn.lock" },
  ],
  [
    "csv",
    "a table",
    `CVE,Package,Version,Type,Fixed in,Path,Risk\n${A},@shop/cart,1.10.0,npm,1.10.2,yarn.lock,High\n`,
    FULL,
  ],
  ["csv", "a title and empty rows", `Weekly scan\n\nPURL;cve_id\n;\n${PURL}; ${A.toLowerCase()} \n;\n`, CART],
  ["csv", "Markdown", `| CVE | PURL |\n| --- | --- |\n| ${A} | ${PURL} |\n`, CART],
  ["csv", "ids under an unknown name", `Title,Ticket,PURL\nOverflow,${A},${PURL}\n`, CART],
  ["csv", "a host scan's titles", `CVE,Name\n${A},Weak cipher\n`, {}],
  ["csv", "a host scan's plug-in versions", `CVE,Plugin,Version\n${A},42,1.21\n`, {}],
  ["csv", "JSON in a cell", `CVE\tTags\n${A}\t{"team":"shop"}\n`, {}],
  ["list", "a mail", `Please fix cve\u20112099\u20110001.\nSee https://flaws.example/${A}`, {}],
  ["list", "a terminal's colours", `\x1b[31m${A}\x1b[0m`, {}],
  ["list", "a JSON array", [A], {}],
];
const SAVED = [
  (text) => `\ufeff${text}`,
  (text) => text.replaceAll("\n", "\r\n"),
  (text) => Buffer.from(`\ufeff${text}`, "utf16le"),
  (text) => `\`\`\`text\n${text}\n\`\`\`\n`,
  gzipSync,
];

describe("formats", () => {
  for (const [format, form, sample, expected] of SAMPLES) {
    it(`reads ${format}: ${form}, however it is saved`, () => {
      const report = read(sample);
      assert.deepEqual([report.format, report.findings, report.skipped], [format, [{ ...BARE, ...expected }], []]);
      assert.deepEqual(report.components, ["cyclonedx", "spdx"].includes(format) ? [COMPONENT] : []);
      for (const save of SAVED) assert.deepEqual(read(save(textOf(sample))), report);
    });
  }

  it("names packages as OSV does, at any depth", () => {
    const purls = ["pkg:maven/org.shop/cart@1", "pkg:golang/code.example/Shop/cart@v1", "pkg:deb/debian/zlib@1"];
    const { components } = read({
      bomFormat: "CycloneDX",
      components: [{ ...cart, components: purls.map((purl) => ({ purl })) }],
    });
    assert.deepEqual(
      components.map(({ ecosystem, name }) => `${ecosystem} ${name}`),
      ["npm @shop/cart", "Maven org.shop:cart", "Go code.example/Shop/cart", "Debian zlib"],
    );
  });

  it("does not guess which of two versions a reference means", () => {
    const bom = cyclonedx({ affects: [{ ref: "pkg:npm/%40shop/cart" }] }, [
      cart,
      { purl: "pkg:npm/%40shop/cart@2.0.0" },
    ]);
    assert.deepEqual(read(bom).findings, [{ ...BARE, ...CART, version: null }]);
  });

  it("reads a clean scan as no findings", () => {
    for (const clean of [{ SchemaVersion: 2, ArtifactName: "shop" }, { matches: [] }, { results: [] }, "CVE,Package\n"])
      assert.deepEqual(idsOf(clean), []);
  });

  it("takes or lists every id that stands by itself in a row", () => {
    assert.deepEqual(idsOf(`asset;flaws.listed;id\ntill;${A}, ${B};0a1b\n`), [A, B]);
    const table = `CVE,Reference,Related\n${A},${GHSA},\n${B},,${A}\nLOCAL-1,,\n`;
    assert.deepEqual(
      read(table).findings.map(({ advisory, aliases }) => [advisory, ...aliases]),
      [[A, GHSA], [B], ["LOCAL-1"]],
    );
    assert.match(reasonsOf(table), /^CVE-2099-0001 stands outside/);
  });

  it("takes ids of unknown kinds from a list, and asks about one in a sentence", () => {
    const list = `- ${A}, NSWG-ECO-516\nLOCAL-1\nCGA-2c4m-x9p7-qq3v\nweb-01\nOn remote-code execution (CWE-94), see CHG-2024-12345.\n`;
    assert.deepEqual(idsOf(list), [A, "NSWG-ECO-516", "LOCAL-1", "CGA-2C4M-X9P7-QQ3V"]);
    assert.deepEqual(reasonsOf(list).match(/^\S+(?= may be an advisory's id)/gm), ["web-01", "CHG-2024-12345"]);
  });

  it("prefers a CVE in a title to a ticket's number, and takes no package for an id", () => {
    assert.deepEqual(idsOf(`ID,Title,Package\nVULN-17,${A} in cart,cart\nLOCAL-1,Ours,cart\n`), [A, "LOCAL-1"]);
    assert.deepEqual(idsOf("Name,Version\nBASE-64,1.0\n"), []);
    assert.match(reasonsOf("ID,CVE\nLOCAL-1,\n"), /LOCAL-1 may be a ticket's number/);
  });

  it("tells a last id that may be cut from a total below the table", () => {
    const cut = "Package,CVE\ncart,CVE-2099-45046\ncart,CVE-2099-4422";
    assert.deepEqual(idsOf(cut), ["CVE-2099-45046"]);
    assert.match(reasonsOf(cut), /ends in its id/);
    assert.deepEqual(idsOf(`CVE,EPSS,Product\n${A},0.5,cart\nTotal: 1`), [A]);
  });

  it("takes a SARIF rule's tags as aliases", () => {
    const log = sarif("GO-2099-0001", "It is called.");
    log.runs[0].tool.driver.rules = [{ id: "GO-2099-0001", properties: { tags: [A, "security"] } }];
    assert.deepEqual(read(log).findings[0].aliases, [A]);
  });

  it("reads back any table", () => {
    const row = fc.tuple(fc.integer({ min: 1000, max: 99_999 }), fc.stringMatching(/^x[a-z,;"|]{0,8}$/), fc.string());
    fc.assert(
      fc.property(fc.uniqueArray(row, { selector: ([id]) => id }), fc.constantFrom(..."\t,;|"), (rows, delimiter) => {
        const cells = rows.map(([id, ...rest]) => [`CVE-2099-${id}`, ...rest]);
        const { findings } = read(stringify([["CVE", "Package", "Notes"], ...cells], { delimiter }));
        assert.deepEqual(
          findings.map((found) => [found.advisory, found.package]),
          cells.map((cell) => cell.slice(0, 2)),
        );
      }),
      SEEDED,
    );
  });
});

describe("what is not a finding", () => {
  it("is skipped with its reason", () => {
    for (const [report, reason] of [
      [trivy({ Status: "not_affected" }), /marked not_affected/],
      [{ Results: [{ Target: "a", Secrets: [{}] }] }, /Secrets \(1\)/],
      [{ matches: [], ignoredMatches: [{ vulnerability: { id: A } }] }, /ignores CVE/],
      [cyclonedx({ analysis: { state: "false_positive" } }), /marked false_positive/],
      [cyclonedx({ affects: [{ ref: "c", versions: [{ version: "1.10.0", status: "unaffected" }] }] }), /unaffected/],
      [{ bomFormat: "CycloneDX", components: [{ name: "zlib", version: "1" }] }, /zlib has no package URL/],
      [spdx3({ relationshipType: "doesNotAffect", from: "v", to: ["p"] }), /doesNotAffect/],
      [sarif("unused-variable", `Unlike ${A}`), /unused-variable names no advisory/],
      [`CVE,Package\n${A},cart,1`, /more cells/],
      ["CVE-2099-442", /mistyped/],
      [
        `<analysis><dependencies><dependency><vulnerabilities><suppressedVulnerability><name>${A}</name></suppressedVulnerability></vulnerabilities></dependency></dependencies></analysis>`,
        /is suppressed/,
      ],
      [[{ component: {}, vulnerability: { vulnId: A }, analysis: { isSuppressed: true } }], /marked suppressed/],
      [{ ok: false, vulnerabilities: [{ id: "lic", type: "license" }] }, /licence/],
    ]) {
      assert.deepEqual(idsOf(report), []);
      assert.match(reasonsOf(report), reason);
    }
  });

  it("includes an id that a row's notes only mention", () => {
    assert.deepEqual(idsOf(`CVE,Notes\n${A},Unlike ${B}\n"${GHSA}, ${A}",\n`), [A, GHSA]);
  });
});

describe("bad input", () => {
  it("is refused with its cause", () => {
    for (const [content, message] of [
      [" \n", /empty/],
      ["Nothing to report", /no advisory's id/],
      [{ name: A }, /no known kind/],
      [textOf(trivy()).slice(0, -9), /cut short/],
      [`Scanning\n{\n  "name": "a",\n  "id": "${A}",\n}`, /other text before/],
      [`Scanning\n${textOf({ tags: ["vulnerability", "security"], id: A })}`, /other text before/],
      [`CVE,Package\n${A},a\n${B},"b\n`, /row 3 is never closed/],
      [`CVE,Package\n${A},a\nCVE-2099-1234`, /middle of row 3/],
      [`cve,epss,percentile\n${A},0.5,0.5\n`, /a feed of advisories.*advisory import/],
      [{ id: A, modified: "2024-01-01" }, /a feed of advisories/],
      [`id: ${A}\nmodified: 2024-01-01\n`, /a feed of advisories/],
      ["<bom><components></bom>", /XML is cut short/],
      ['<!DOCTYPE bom [<!ENTITY a "b">]><bom>&a;</bom>', /entities/],
      [`<bom>${"<a>".repeat(300)}${"</a>".repeat(300)}</bom>`, /nested/i],
      ["PK\x03\x04", /workbook/],
      [gzipSync(A).subarray(0, 15), /gzip data/],
      [Buffer.concat(Array(65).fill(gzipSync(Buffer.alloc(2 ** 22)))), /256 MiB/],
      [`[${"{},".repeat(4_000_001)}{}]`, /8 million/],
      [`<bom>${"<a/>".repeat(2_000_000)}</bom>`, /2 million/],
      [A + "\n".repeat(2_000_001), /2 million/],
      [`CVE,Package\n${"a,b\n".repeat(100_001)}`, /100000 of its entries/],
    ])
      assert.throws(() => read(content), { code: "input_malformed", message });
  });

  it("cannot reach the terminal", () => {
    assert.equal(read(trivy({ PkgName: "a\x1b[2J\nb\u202e" })).findings[0].package, "a b\ufffd");
  });

  it("in any one field gives a well-formed report, or is of no known kind", () => {
    const samples = SAMPLES.map(([, , sample]) => sample).filter((sample) => typeof sample !== "string");
    fc.assert(
      fc.property(
        fc.constantFrom(...samples),
        fc.integer({ min: 1, max: 30 }),
        fc.jsonValue(),
        (sample, place, odd) => {
          let at = 0;
          const text = JSON.stringify(sample, (_, value) => (at++ === place ? odd : value));
          let findings = [];
          try {
            ({ findings } = read(text));
          } catch (error) {
            assert.match(error.message, /no known kind|no advisory's id/);
          }
          for (const { aliases, ...fields } of findings)
            assert.ok(
              [...aliases, ...Object.values(fields)].every((value) => value === null || typeof value === "string"),
            );
        },
      ),
      SEEDED,
    );
  });
});
