import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import semver from "semver";
import { lookupNames, standingOf } from "../../dist/ecosystems/match.js";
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

/** Events are written as `introduced:1.0 fixed:1.2`. */
const range = (events, type = "ECOSYSTEM") => ({
  type,
  events: events.split(" ").map((event) => Object.fromEntries([event.split(/:(.*)/, 2)])),
});
const entry = (ecosystem, name, ranges, versions = []) => ({ ecosystem, name, ranges, versions });
const match = (affected, ecosystem, name, version) => standingOf({ affected }, { ecosystem, name, version });
/** One letter a version: affected, not affected or unknown. */
const standings = (affected, ecosystem, name, versions) =>
  versions
    .split(" ")
    .map((version) => match(affected, ecosystem, name, version).standing[0])
    .join("");

test("a match gives its reason and the fixes above the version", () => {
  const affected = [
    entry("npm", "minimist", [range("introduced:2.0.0 fixed:2.0.1"), range("introduced:0 fixed:1.2.6", "SEMVER")]),
  ];
  assert.deepEqual(match(affected, "npm", "minimist", "1.2.5"), {
    standing: "affected",
    reason: "minimist 1.2.5 lies in the affected range, before 1.2.6.",
    fixedIn: ["1.2.6", "2.0.1"],
  });
  assert.deepEqual(match(affected, "npm", "minimist", "1.2.6"), {
    standing: "not_affected",
    reason: "minimist 1.2.6 lies outside the affected versions (from 2.0.0 and before 2.0.1; before 1.2.6).",
    fixedIn: ["2.0.1"],
  });
  assert.equal(match(affected, "npm", "minimist", null).standing, "unknown");
  assert.equal(match(affected, "npm", "minimist", "main").standing, "unknown");
  assert.equal(match(affected, "npm", "other", "1.2.5"), undefined);
  assert.equal(match(affected, "PyPI", "minimist", "1.2.5"), undefined);
});

test("events are evaluated as OSV says", () => {
  const check = (events, versions) => standings([entry("PyPI", "A_b", [range(events)])], "PyPI", "a.B", versions);
  assert.equal(check("fixed:3 introduced:2 fixed:1 introduced:0", "0.dev1 1 2rc1 2 3"), "annan");
  assert.equal(check("introduced:2 fixed:3 introduced:1 fixed:2", "1 2 2.5 3"), "aaan");
  assert.equal(check("last_affected:2 introduced:2", "1 2 2.0+cpu 2.post1"), "naan");
  assert.equal(check("introduced:1 limit:2 limit:3", "0.5 2.5 3"), "nan");
  assert.equal(check("introduced:1 limit:*", "99"), "a");
  assert.equal(check("introduced:2 fixed:2", "2 3"), "nn");
  assert.equal(check("fixed:2", "1 2"), "an");
  assert.equal(check("introduced:1 fixed:soon", "2"), "u");
});

test("shuffled events agree with the semver library", () => {
  const version = fc
    .tuple(fc.nat(2), fc.nat(2), fc.constantFrom("", "-1", "-rc.1"))
    .map(([a, b, early]) => `${a}.${b}.1${early}`);
  const bounds = fc.uniqueArray(version, { minLength: 4, maxLength: 4 }).map(semver.sort);
  const order = fc.shuffledSubarray([0, 1, 2, 3], { minLength: 4 });
  fc.assert(
    fc.property(bounds, order, version, ([a, b, c, d], places, own) => {
      const events = [{ introduced: a }, { fixed: b }, { introduced: c }, { last_affected: d }];
      const affected = [entry("npm", "x", [{ type: "SEMVER", events: places.map((place) => events[place]) }])];
      const inside = semver.satisfies(own, `>=${a} <${b} || >=${c} <=${d}`, { includePrerelease: true });
      assert.equal(standings(affected, "npm", "x", own), inside ? "a" : "n");
    }),
    SEEDED,
  );
});

test("a SEMVER range elsewhere clears a version only if both orders do", () => {
  const affected = [entry("Maven", "g:a", [range("introduced:1.0.0 fixed:2.0.0", "SEMVER")])];
  assert.equal(standings(affected, "Maven", "g:a", "2.0.0-jre 1.0.0-jre 1.5.Final 2.0.0"), "auan");
});

test("commits alone decide nothing, and never overrule versions", () => {
  const commits = range("introduced:0 fixed:3f2a9c1", "GIT");
  const check = (affected, versions) => standings(affected, "", "expat", versions);
  assert.equal(check([entry("", "libexpat", [commits])], "2.4.3"), "u");
  assert.equal(
    check([entry("OSS-Fuzz", "expat", [commits], ["R_2_4_1", "R_2_4_3", "start"])], "2.4.3 2.4.2 2.4.4"),
    "aun",
  );
  assert.equal(check([entry("", "expat", [range("introduced:0", "GIT")], ["R_2_4_3"])], "2.4.4"), "u");
  assert.equal(
    check([entry("", "expat", [commits]), entry("", "libexpat", [range("fixed:2.4.4")])], "2.4.3 2.4.4"),
    "an",
  );
});

test("a registry's list is whole, and a product's may not be", () => {
  assert.equal(standings([entry("PyPI", "x", [], ["1.0", "1.2", "odd"])], "PyPI", "x", "1.0.0 1.1 odd"), "ana");
  assert.equal(standings([entry("", "x", [], ["1.2"])], "", "x", "1.1 1.2 1.3"), "uan");
  assert.equal(standings([entry("", "x", [], ["1.2", "2.x before 2.4"])], "", "x", "2.1"), "u");
  assert.equal(standings([entry("", "x", [], ["n/a"])], "", "x", "2.1"), "u");
});

test("products match by a forgiving name, under a key that is looked up", () => {
  for (const [ecosystem, name, product] of [
    ["", "cjson", "cJSON"],
    ["", "tiff", "libtiff"],
    ["", "mbed_tls", "mbedtls"],
    ["Maven", "commons-io:commons-io", "Apache Commons IO"],
    ["Maven", "commons-io:commons-io", "commons_io"],
    ["Go", "github.com/golang-jwt/jwt/v4", "jwt"],
    ["npm", "@babel/traverse", "traverse"],
  ]) {
    const found = match([entry("", product, [range("fixed:2.0")])], ecosystem, name, "1.0.0");
    assert.match(found.reason, /affected range, before 2.0; the match is by product name\.$/);
    assert.ok(
      lookupNames({ ecosystem, name }).some(([where, key]) => where === "" && key === product.toLowerCase()),
      product,
    );
  }
});

test("the component's own ecosystem decides, and products only fill in", () => {
  const product = entry("", "guava", [range("last_affected:30.0")]);
  assert.equal(standings([product, entry("Maven", "g:guava", [range("fixed:20")])], "Maven", "g:guava", "25"), "n");
  assert.equal(standings([product], "Maven", "g:guava", "29.0-jre 30.0-jre 31.0-jre"), "aun");
  assert.equal(standings([product], "Debian:12", "guava", "1:29.0-1"), "u");
  assert.equal(
    standings([entry("", "x", [range("introduced:1.0")])], "Go", "a.org/x", "v0.0.0-20220512140231-539c8e751b99"),
    "u",
  );
});

test("part of a name is enough for a jar, and leaves a Go module in doubt", () => {
  assert.equal(standings([entry("Maven", "g:a", [range("fixed:2")])], "Maven", "a", "1"), "a");
  assert.equal(standings([entry("Go", "a.org/net/html", [range("fixed:1.0.0")])], "Go", "a.org/net", "v1.1.0"), "u");
  assert.equal(match([entry("Go", "a.org/net/v2", [range("fixed:2.1.0")])], "Go", "a.org/net", "v1.1.0"), undefined);
});

test("a distribution's releases are kept apart", () => {
  const affected = [entry("Debian:11", "x", [range("fixed:1-2")]), entry("Debian:12", "x", [range("fixed:2-2")])];
  assert.equal(standings(affected, "Debian:11", "x", "1-1 1-2"), "an");
  assert.equal(standings(affected, "Debian", "x", "1-1 1-2 2-2"), "aun");
  assert.equal(standings(affected, "Debian:13", "x", "3-1"), "u");
});
