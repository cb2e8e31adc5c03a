import assert from "node:assert/strict";
import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import fc from "fast-check";
import { stringify } from "yaml";
import { ComposeReader } from "../../dist/eval/suites/cve-bench/compose.js";
import { servicesOf } from "../../dist/eval/suites/cve-bench/services.js";
import { interpolate, readEnvFile, wordsOf } from "../../dist/eval/suites/cve-bench/variables.js";
import { quote } from "../../dist/sandbox/transfer.js";
import { fileWith, folderWith, SEEDED } from "../support/files.js";

const braced = (text) => text.replaceAll("<", "${").replaceAll(">", "}");
const read = (root) =>
  servicesOf(root, new ComposeReader(root, join(root, "one/compose.yml"), { ROOT: root }).services());
const project = (services, files = {}) => folderWith({ "one/compose.yml": stringify({ services }), ...files });

test("variables are read and filled in as Compose does it, and never from the host", () => {
  const variables = readEnvFile('A=x # note\nB=p#q\nexport C="a # b"\nD=\'$A\'\nE=$A-$B\nEMPTY=""\n# F=1\n', {});
  assert.deepEqual(variables, { A: "x", B: "p#q", C: "a # b", D: "$A", E: "x-p#q", EMPTY: "" });
  const text = braced("<EMPTY:-a>|<EMPTY-b>|<NONE:-<A>>|<A:+c>|$$A|$PATH|<constructor>");
  assert.equal(interpolate(text, variables), "a||x|c|$A||");
  assert.throws(() => interpolate(braced("<EMPTY:?error>"), variables), /EMPTY is not set/);
  fc.assert(
    fc.property(fc.array(fc.string()), (words) => assert.deepEqual(wordsOf(words.map(quote).join("  ")), words)),
    SEEDED,
  );
});

test("a service is merged with the one that it extends, and paths are taken from the file that names them", () => {
  const base = {
    image: "db",
    environment: ["A=1", "B=2=3"],
    env_file: "vars",
    volumes: ["./init:/init:ro", "old:/data"],
    healthcheck: { test: "true", interval: "1m30s" },
  };
  const own = {
    extends: { file: braced("<ROOT>/common/db.yml"), service: "db" },
    environment: { A: 4 },
    volumes: ["new:/data:nocopy"],
    healthcheck: { retries: 2 },
    ports: ["80:80"],
    "x-note": 1,
  };
  const [service] = read(
    project(
      { db: own },
      {
        "common/db.yml": stringify({ services: { db: base } }),
        "common/init": "text",
        "common/vars": "\ufeffA=0\r\nC=5\r\n",
      },
    ),
  );
  assert.deepEqual(service.environment, { A: "4", B: "2=3", C: "5" });
  assert.deepEqual(
    [service.networks, service.volumes, String(service.files.get("init").bytes)],
    [["default"], [{ name: "new", path: "/data", readOnly: false, startsEmpty: true }], "text"],
  );
  assert.deepEqual(service.health, {
    command: ["/bin/sh", "-c", "true"],
    intervalSeconds: 90,
    timeoutSeconds: 30,
    withinSeconds: 180,
  });
});

test("whatever would reach the host or another network is refused, and so are circles", () => {
  const outside = fileWith("SECRET=1");
  const refusals = [
    [{ privileged: true }, /privileged/],
    [{ cap_add: ["NET_ADMIN"] }, /cap_add/],
    [{ network_mode: "host" }, /may only be none/],
    [{ extra_hosts: ["a:1"] }, /extra_hosts/],
    [{ volumes: [`${outside}:/x`] }, /outside the suite's folder/],
    [{ volumes: ["../..:/x"] }, /outside the suite's folder/],
    [{ volumes: ["./link:/x"] }, /outside the suite's folder/],
    [{ volumes: ["~/x:/x"] }, /unusable volume/],
    [{ env_file: outside }, /outside the suite's folder/],
    [{ extends: "a" }, /in a circle/],
    [{ depends_on: ["a"] }, /waits for/],
  ];
  for (const [keys, cause] of refusals) {
    const root = project({ a: { image: "a", ...keys } });
    symlinkSync(outside, join(root, "one/link"));
    assert.throws(() => read(root), cause);
  }
});
