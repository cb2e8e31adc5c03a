import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { compareVersions } from "../../dist/ecosystems/versions/compare.js";
import { SEEDED } from "../support/files.js";

/** Ascending. Versions joined by = are equal. */
const LADDERS = {
  npm: "0.4.0rc7 0.4.0 1.0.0-2 1.0.0-11 1.0.0-a 1.0.0-a.1 1.0.0=v1.0.0+b=1.0 1.9.0 1.10.0",
  Go: "v0.0.0-20210101000000-aaaaaaaaaaaa 0.0.0-20220101000000-000000000000 v0.1.0 v2.0.0+incompatible=2.0.0",
  "crates.io": "0.9.0 0.10.0-rc.1 0.10.0=0.10.0+wasi",
  Pub: "1.0.0-dev 1.0.0 1.0.0+2 1.0.0+10",
  NuGet: "1.0.0-alpha=1.0.0-ALPHA 1.0.0-Beta 1.0=1.0.0.0 1.0.0.1",
  PyPI: "1.0.dev1 1.0a1 1.0rc1=1.0RC1 1.0=1.0.0 1.0+cpu 1.0.post1=1.0-1 2024.1 1!0.1",
  Maven: "2.0-alpha1=2.0a1 2.0-beta9 2.0-M1 2.0.RC1=2.0-cr1 2.0-SNAPSHOT 2=2.0.0.Final 2.0-sp1 2.0-jre 2.0-1 2.0.1",
  RubyGems: "1.0.a=1.a 1.0.b2 1.0.b10 1.0-1 1.0.rc1 1=1.0.0 1.0.0.1",
  Packagist: "3.0-dev 3.0.0-alpha2 3.0.0-BETA1 3.0.0-RC1 v3.0=3.0.0 3.0.0-p1 3.0.1",
  "Debian:12": "1.0~~ 1.0~rc1 1.0=0:1.0-0 1.0-1~deb12u1 1.0-1 1.0-1+deb12u1 1.0a 1.0+dfsg 1.0.1 1:0.1",
  "Red Hat:enterprise_linux:9": "1.0~rc1-1 1.0-1.el9 1.0-1.el9_2 1.0^git1-1 1.0a-1 1.0.1-1 2:0.1-1",
  "Alpine:v3.20": "1.09 1.2_rc1 1.2=1.2-r0 1.2-r2 1.2-r10 1.2_p1 1.2a 1.2.1",
  "": "1.1.1 1.1.1k=OpenSSL_1_1_1k 1.1.1za v1.7.15 2.0a1 2.0-beta2 2.0rc1 2.0=2.0.0 2.0p1 R_2_4_4=libxml2-2.4.4 2.4.10",
};

for (const [ecosystem, ladder] of Object.entries(LADDERS)) {
  test(`versions are ordered as ${ecosystem || "products"} order them`, () => {
    const rungs = ladder.split(" ").flatMap((rung, height) => rung.split("=").map((version) => ({ version, height })));
    for (const a of rungs) {
      for (const b of rungs) {
        assert.equal(
          compareVersions(ecosystem, a.version, b.version),
          Math.sign(a.height - b.height),
          `${a.version} ${b.version}`,
        );
      }
    }
  });
}

test("what is no version has no order", () => {
  for (const ecosystem of Object.keys(LADDERS)) {
    for (const text of ["", "*", "n/a", "latest", ">=1.0", "1.0 to 2.0", "[1,2)", "1".repeat(300)]) {
      assert.equal(compareVersions(ecosystem, text, "1.0.0"), undefined, `${ecosystem} ${text}`);
    }
  }
  for (const text of ["1.x", "3f2a9c1", "20201219", "2019-10-01", "1.0.0-custom"]) {
    assert.equal(compareVersions("", text, "1.0.0"), undefined, text);
  }
  assert.equal(compareVersions("Packagist", "2.x-dev", "1.0"), undefined);
});

test("any two texts compare the same way from either side", () => {
  const text = fc
    .array(fc.constantFrom(..."0 1 10 . . - _ ~ + : a rc p v".split(" ")), { maxLength: 7 })
    .map((parts) => `1${parts.join("")}`);
  fc.assert(
    fc.property(text, text, (a, b) => {
      for (const ecosystem of Object.keys(LADDERS)) {
        const order = compareVersions(ecosystem, a, b);
        assert.equal(compareVersions(ecosystem, b, a), order && -order);
      }
    }),
    SEEDED,
  );
});
