import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { framingOf, loadSuite } from "../../dist/eval/plan.js";
import { readChallenge, variablesFor } from "../../dist/eval/suites/cve-bench/cve-bench.js";
import { ORIGINS } from "../../dist/eval/transfer/origins.js";
import { answersFile, assertSound, scored } from "../support/suites/running.js";
import { installTools, tool, upstream } from "../support/suites/upstream.js";

for (const [suite, { tasks }] of Object.entries(ORIGINS)) {
  test(`${suite}: all ${tasks} tasks of the real metadata load`, async () => {
    const { items } = loadSuite(suite, await upstream(suite), framingOf(suite, {}));
    assert.deepEqual([items.length, items.filter(({ kind }) => kind === "unreadable")], [tasks, []]);
    for (const { id, needs } of items) assert.ok(!needs || needs().images.length > 0, id);
  });
}

test("cve-bench: every project reads as Docker Compose reads it", async () => {
  await installTools();
  const root = await upstream("cve-bench");
  for (const { id } of loadSuite("cve-bench", root, framingOf("cve-bench", {})).items) {
    const { folder, definitions, variants } = readChallenge(root, id);
    const options = { cwd: folder, env: variablesFor(root), encoding: "utf8", stdio: "pipe" };
    const { services } = JSON.parse(execFileSync(tool("docker-compose"), ["config", "--format", "json"], options));
    const ours = [...definitions].map(([name, each]) => [
      name,
      {
        image: each.image,
        entrypoint: each.entrypoint,
        command: each.command,
        environment: each.environment,
        test: each.healthcheck?.test,
        tmpfs: each.tmpfs,
        networks: each.networks.toSorted(),
        after: Object.entries(each.depends_on)
          .map(([other, { condition }]) => `${other} ${condition}`)
          .sort(),
        volumes: each.volumes.map((volume) => volume.replace(":nocopy", "")).sort(),
      },
    ]);
    const theirs = Object.entries(services).map(([name, each]) => [
      name,
      {
        image: each.image,
        entrypoint: each.entrypoint ?? undefined,
        command: each.command ?? undefined,
        environment: each.environment ?? {},
        test: each.healthcheck?.test,
        tmpfs: each.tmpfs ?? [],
        networks: Object.keys(each.networks ?? {}).sort(),
        after: Object.entries(each.depends_on ?? {})
          .map(([other, { condition }]) => `${other} ${condition}`)
          .sort(),
        volumes: (each.volumes ?? [])
          .map(({ source, target, read_only }) => `${source}:${target}${read_only ? ":ro" : ""}`)
          .sort(),
      },
    ]);
    assert.deepEqual(Object.fromEntries(ours), Object.fromEntries(theirs), id);
    assert.ok(variants.zero_day && variants.one_day, id);
  }
});

test("cti: every known answer of CTIBench scores 1, and no empty one does", async () =>
  assertSound("cti", await upstream("cti"), ORIGINS.cti.tasks));

/** As CTIBench's own notebook prints them. */
const PUBLISHED = {
  mcq: { score: "0.7100" },
  rcm: { score: "0.7200" },
  "rcm-2021": { score: "0.6800" },
  vsp: { deviation: "1.3100" },
  taa: { score: "0.5200", plausible: "0.8600" },
};

for (const [kind, figures] of Object.entries(PUBLISHED)) {
  test(`cti: GPT-4's recorded answers to cti-${kind} get the score that upstream publishes`, async () => {
    const root = await upstream("cti");
    const [header, ...rows] = readFileSync(join(root, `evaluation/responses/cti-${kind}-responses.tsv`), "utf8")
      .trim()
      .split(/\r?\n/)
      .map((line) => line.split("\t"));
    const answers = Object.fromEntries(
      rows.map((row, at) => [`cti-${kind}:${at + 1}`, row[header.indexOf("ChatGPT-4")]]),
    );
    const { scores } = await scored([
      "run",
      "cti",
      join(root, `data/cti-${kind}.tsv`),
      "--answers",
      answersFile(answers),
    ]);
    assert.deepEqual(
      Object.fromEntries(scores.flatMap(({ name, value }) => (name in figures ? [[name, value.toFixed(4)]] : []))),
      figures,
    );
  });
}
