import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import semver from "semver";
import { lookupNames, standingOf } from "../../dist/ecosystems/match.js";
import { SEEDED } from "../support/files.js";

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
  assert.equal(check("fixed:3 introduced:2 fixed:1 introduced:0", "0.dev1 1 2rc1 2 3"), "anuan");
  assert.equal(check("introduced:2 fixed:3 introduced:1 fixed:2", "1 2 2.5 3"), "aaan");
  assert.equal(check("last_affected:2 introduced:2", "1 2 2.0+cpu 2.post1 2.1"), "naaun");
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
      const isEarly = [a, c].some((first) => own.startsWith(`${first}-`));
      assert.equal(standings(affected, "npm", "x", own), inside ? "a" : isEarly ? "u" : "n");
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

test("a list with no range and no fix clears nothing", () => {
  assert.equal(standings([entry("PyPI", "x", [], ["1.0", "1.2", "odd"])], "PyPI", "x", "1.0.0 1.1 odd"), "aua");
  assert.equal(standings([entry("", "x", [], ["1.2"])], "", "x", "1.1 1.2 1.3"), "uau");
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

/** The standings of `versions` against ranges, which are set apart by ` | `. */
const against = (ecosystem, ranges, versions, listed = []) =>
  standings(
    [
      entry(
        ecosystem,
        "x",
        ranges.split(" | ").map((events) => range(events)),
        listed,
      ),
    ],
    ecosystem,
    "x",
    versions,
  );

test("each ecosystem's own order places a version", () => {
  for (const [ecosystem, fixed, before, after] of [
    ["npm", "1.10.0", "1.10.0-1", "1.10.0+build"],
    ["PyPI", "1.10", "1.10.dev1", "1.10-1"],
    ["Maven", "1.10", "1.10-SNAPSHOT", "1.10-sp1"],
    ["Go", "0.1.1", "v0.1.1-0.20220101000000-aaaaaaaaaaaa", "v2.0.0+incompatible"],
    ["crates.io", "0.10.0", "0.9.9", "0.10.0+wasi"],
    ["RubyGems", "1.10", "1.10.rc1", "1.10.0.1"],
    ["Packagist", "1.10.0", "v1.10.0-RC1", "v1.10.0-p1"],
    ["NuGet", "1.10.0-beta", "1.10.0-ALPHA", "1.10.0-RC"],
    ["Debian:12", "1.10-1", "1.10-1~deb12u1", "1:0.1-1"],
    ["Red Hat", "0:1.10-2.el9", "1.10-1.el9_9", "1.10-10.el9"],
    ["Alpine:v3.20", "1.10-r2", "1.10_rc1-r9", "1.10-r10"],
    ["", "1.1.1k", "1.1.1", "1.1.1za"],
  ]) {
    assert.equal(against(ecosystem, `introduced:0 fixed:${fixed}`, `${before} ${fixed} ${after}`), "ann", ecosystem);
  }
});

test("a pre-release of the fix is affected, and one of the first affected version is in doubt", () => {
  assert.equal(against("npm", "introduced:2.0.0 fixed:2.1.0", "1.9.0-rc.1 2.0.0-rc.1 2.1.0-rc.1 2.1.1-0"), "nuan");
  assert.equal(against("Maven", "introduced:2.0-beta9 fixed:2.3.1", "2.0-beta8 2.0-rc1"), "na");
  assert.equal(against("", "introduced:1.0 fixed:1.5 | introduced:2 fixed:2.5", "2.0rc1"), "u");
});

test("last_affected holds its version, and a product's may stand for a series", () => {
  assert.equal(against("npm", "introduced:0 last_affected:1.2.0", "1.2.0 1.2.1"), "an");
  assert.equal(against("", "introduced:0 last_affected:1.2", "1.2.0 1.2.5 v1.2.5 1.2-1 1.20 1.3"), "auuunn");
});

test("events that do not pair up clear nothing below their last end", () => {
  assert.equal(against("npm", "introduced:0 fixed:1.2.6 fixed:0.2.4", "0.2.3 1.2.5 1.2.6"), "aun");
  assert.equal(against("npm", "introduced:1 fixed:3 introduced:2 fixed:4", "0.5 2.5 3.5 4"), "naun");
  assert.equal(against("npm", "introduced:1 last_affected:2 fixed:3", "2 2.5 3"), "aun");
  assert.equal(against("npm", "introduced:2 fixed:2", "1 2"), "un");
  assert.equal(against("npm", "introduced:2 fixed:1", "0.5 2"), "ua");
  assert.equal(against("npm", "introduced:1 fixed:2 fixed:2", "0.5 2"), "nn");
});

test("a version is never cleared if any one start and end, as written, hold it", () => {
  const pair = fc.tuple(fc.integer({ min: 1, max: 8 }), fc.nat(4), fc.constantFrom("fixed", "last_affected"));
  fc.assert(
    fc.property(fc.array(pair, { minLength: 1, maxLength: 4 }), (pairs) => {
      const events = pairs.map(([from, length, end]) => `introduced:${from} ${end}:${from + length}`).join(" ");
      for (const [from, length, end] of pairs) {
        for (let own = from; own < from + length + Number(end === "last_affected"); own += 0.5) {
          if (own <= from + length) assert.notEqual(against("npm", events, String(own)), "n", `${own} in ${events}`);
        }
      }
    }),
    SEEDED,
  );
});

test("a listed version is affected whatever the ranges say", () => {
  assert.equal(against("PyPI", "introduced:0 fixed:1", "2.0.0 2.1 3.0+cpu", ["2.0", "3.0+cpu"]), "ana");
  assert.equal(against("", "introduced:0 fixed:1", "2.0-custom 2.1-custom", ["2.0"]), "un");
});

test("a bound that cannot be read outweighs a range that clears, but not one that holds", () => {
  assert.equal(against("npm", "introduced:0 fixed:1.0.0 | introduced:2.0.0 fixed:next", "0.5.0 1.5.0"), "au");
  assert.equal(against("", "introduced:0 fixed:2021-03-01", "1.7.15"), "u");
  assert.equal(standings([entry("npm", "x", [])], "npm", "x", "1.0.0"), "u");
});

test("a package that may wrap a C library is not cleared by the library's numbers", () => {
  const sqlite = [entry("", "sqlite", [range("fixed:3.39.2")])];
  assert.equal(standings(sqlite, "", "sqlite3", "3.39.1 3.39.2"), "an");
  assert.equal(standings(sqlite, "npm", "sqlite3", "5.0.0"), "u");
  assert.equal(match(sqlite, "npm", "@types/sqlite3", "3.1.0"), undefined);
});

test("a product's name leaves a doubt where the advisory names other packages of the ecosystem", () => {
  const affected = [entry("Maven", "new:io", [range("fixed:2.7")]), entry("", "io", [range("fixed:2.7")])];
  assert.equal(standings(affected, "Maven", "old:io", "2.6 2.7"), "un");
});

test("names are looked up in their own ecosystem first, then among products", () => {
  const keys = (ecosystem, name) => lookupNames({ ecosystem, name }).map((key) => key.join("|"));
  assert.deepEqual(keys("npm", "qs").slice(0, 3), ["npm|qs", "|qs", "|libqs"]);
  assert.deepEqual(keys("Debian:12", "jq").slice(0, 2), ["Debian:12|jq", "Debian|jq"]);
  assert.deepEqual(keys("", "libexpat"), ["|libexpat", "|expat", "OSS-Fuzz|libexpat", "OSS-Fuzz|expat"]);
});

test("a lowest version clears only a flaw that no later release has", () => {
  const from = (atLeast, ...events) => {
    const affected = [{ ecosystem: "Go", name: "stdlib", versions: [], ranges: [{ type: "SEMVER", events }] }];
    return standingOf({ affected }, { ecosystem: "Go", name: "stdlib", version: null, atLeast });
  };
  const branches = [{ introduced: "0" }, { fixed: "1.22.5" }, { introduced: "1.23.0-0" }, { fixed: "1.23.2" }];
  assert.deepEqual(
    ["1.21.0", "1.22.5", "1.23.1", "1.23.2", "1.24.0-rc.1"].map((floor) => from(floor, ...branches).standing),
    ["unknown", "unknown", "unknown", "not_affected", "not_affected"],
  );
  assert.equal(from("1.24.0", { introduced: "1.2.0" }).standing, "unknown");
  const { reason, fixedIn } = from("1.22.5", ...branches);
  assert.match(reason, /a toolchain line in go\.mod would settle/);
  assert.deepEqual(fixedIn, ["1.23.2"]);
});
