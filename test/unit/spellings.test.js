import assert from "node:assert/strict";
import { test } from "node:test";
import { ANA, caseStoreAt, upload } from "../support/case-store.js";
import { affecting, cve, epss, osv } from "../support/feeds.js";

// Advisories, SBOMs and sources spell one thing in many ways. None of those may end in silence.

const A = "CVE-2099-0001";

const byCna = (collectionURL, packageName, lessThan) =>
  cve(A, {
    affected: [
      { collectionURL, packageName, versions: [{ version: "0", lessThan, status: "affected", versionType: "semver" }] },
    ],
  });
const byOsv = (...entry) => osv(A, { affected: [affecting(...entry)] });
const goMod = (line) => ({ "go.mod": `module shop.example/app\n\ngo 1.22.0\n\n${line}\n` });
const locking = (coordinates) => ({ "gradle.lockfile": `${coordinates}=runtimeClasspath\nempty=\n` });
const PINNED = "# via pip-compile\ncart==1.0\n";

const SILENCES = {
  "Go's standard library by an import path": [
    byCna("https://pkg.go.dev", "net/http", "1.22.5"),
    goMod("toolchain go1.22.1"),
    "stdlib",
  ],
  "Go's toolchain": [byOsv("Go", "toolchain", "1.22.5"), goMod("toolchain go1.22.1"), "stdlib"],
  "a Go module without its major version": [
    byOsv("Go", "code.example/cart", "3.1.0"),
    goMod("require code.example/cart/v3 v3.0.0"),
    "code.example/cart/v3",
  ],
  "a package within a Go module": [
    byOsv("Go", "code.example/cart/html"),
    goMod("require code.example/cart v1.0.0"),
    "code.example/cart",
  ],
  "a Maven artifact with no group": [
    byCna("https://mvnrepository.com", "cart", "2.0"),
    locking("org.shop:cart:1.0"),
    "org.shop:cart",
  ],
  "a Maven name with a slash": [byOsv("Maven", "org.shop/cart"), locking("org.shop:cart:1.0"), "org.shop:cart"],
  "a name in capitals": [byOsv("Maven", "org.Shop:Cart"), locking("org.shop:cart:1.0"), "org.shop:cart"],
  "a last affected version without its flavour": [
    osv(A, {
      affected: [
        {
          package: { ecosystem: "Maven", name: "org.shop:cart" },
          ranges: [{ type: "ECOSYSTEM", events: [{ last_affected: "29.0" }] }],
        },
      ],
    }),
    locking("org.shop:cart:29.0-jre"),
    "org.shop:cart",
  ],
  "an npm name without its @": [
    byOsv("npm", "shop/cart"),
    { "package.json": '{"dependencies":{"@shop/cart":"1.0.0"}}' },
    "@shop/cart",
  ],
  "requirements that were never compiled": [byOsv("PyPI", "cart"), { "worker/requirements.in": "cart==1.0\n" }, "cart"],
  "a misspelt ecosystem": [byOsv("PyPI.", "cart"), { "requirements.txt": PINNED }, "cart"],
  "requirements two folders down": [byOsv("PyPI", "cart"), { "requirements/worker/prod.txt": PINNED }, "cart"],
  "requirements under any name": [
    byOsv("PyPI", "cart"),
    { "deps/prod.txt": PINNED, "notes.txt": "Try cart==0.9 too.\n" },
    "cart",
  ],
};

for (const [name, [record, files, found]] of Object.entries(SILENCES)) {
  test(`a scan finds ${name}`, async () => {
    const caseStore = caseStoreAt();
    await caseStore.advise(record);
    await caseStore.source("shop", files);
    const { report } = await caseStore.take("scanSource", { source: "shop" });
    assert.deepEqual(
      caseStore.findings.of(report.id).map((finding) => [finding.advisory, finding.package]),
      [[A, found]],
    );
  });
}

test("an import says which ecosystem it does not know", async () => {
  const { imported, skipped } = await caseStoreAt().advise(
    byOsv("Pie", "cart"),
    osv("X-1", { affected: [affecting("Alpine:v3.20", "cart")] }),
  );
  assert.deepEqual([imported, skipped.length], [2, 1]);
  assert.match(skipped[0].reason, /ecosystem "Pie" is not known/);
});

test("a distribution's binary package is matched by its source package", async () => {
  const caseStore = caseStoreAt();
  await caseStore.advise(byOsv("Debian:12", "cart", "1:2.0-1"));
  const purl = "pkg:deb/debian/libcart3@9.0";
  const properties = (values) =>
    Object.entries(values).map(([key, value]) => ({ name: `aquasecurity:trivy:Src${key}`, value }));
  const cyclonedx = (component) => ({ bomFormat: "CycloneDX", components: [component] });
  const externalRefs = [{ referenceType: "purl", referenceLocator: purl }];
  for (const [sbom, found] of [
    [cyclonedx({ purl: `${purl}?upstream=cart%401:1.0-1` }), ["libcart3"]],
    [
      cyclonedx({ purl, properties: properties({ Name: "cart", Version: "1.0", Release: "1", Epoch: "1" }) }),
      ["libcart3"],
    ],
    [cyclonedx({ purl, properties: properties({ Name: "cart", Version: "2.0", Release: "1", Epoch: "1" }) }), []],
    [
      { spdxVersion: "SPDX-2.3", packages: [{ externalRefs, sourceInfo: "built package from: cart 1:1.0-1" }] },
      ["libcart3"],
    ],
  ]) {
    const { report } = await caseStore.take("addFindings", { file: upload(sbom) });
    assert.deepEqual(
      caseStore.findings.of(report.id).map((finding) => finding.package),
      found,
    );
  }
});

test("a scanner's critical finding that the feeds lack comes before their low ones", async () => {
  const caseStore = caseStoreAt();
  await caseStore.advise(osv(A), epss("2024-05-01", { [A]: 0.004 }));
  const { report } = await caseStore.take("addFindings", {
    file: upload(`CVE,Severity\n${A},Low\nCVE-2099-0002,Critical\n`),
  });
  assert.deepEqual(
    caseStore.findings.of(report.id).map(({ severity }) => severity),
    ["critical", "low"],
  );
});

test("ids of any kind are submitted beside CVEs, and words are not", async () => {
  const caseStore = caseStoreAt();
  await caseStore.source("shop", { "main.js": "1;\n" });
  await caseStore.advise(osv("SHOP-cart-a"));
  const submit = (text) => caseStore.cases.submit(ANA, [text], "shop");
  const { cases, skipped } = submit(`${A}\nACME-2024-0001 NSWG-ECO-516\nLOCAL-1\n533\nAlso shop-cart-a, please.`);
  assert.deepEqual(
    cases.map(({ advisory }) => advisory),
    [A, "ACME-2024-0001", "NSWG-ECO-516", "LOCAL-1", "SHOP-cart-a"],
  );
  assert.deepEqual(
    skipped.map(({ advisory }) => advisory),
    ["533"],
  );
  assert.deepEqual(submit("It allows remote-code execution").cases, []);
});
