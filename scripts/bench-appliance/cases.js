// Measures lists, search and growth through a real server, over HTTP.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { zipSync } from "fflate";
import { openStore } from "../../dist/store/store.js";
import { median } from "../bench/report.js";
import { syntheticAdvisory } from "./import.js";

const CASES = 10_000;
const BARS = { listMs: 100, growth: 12 };
const SAMPLES = 100;

/** @typedef {(path: string, body?: string | Uint8Array) => Promise<number>} Timed Sends a request, and returns its milliseconds. */

/** @type {(home: string) => Promise<{ timed: Timed, stop(): Promise<unknown> }>} */
async function serve(home) {
  const store = openStore(home);
  const { token } = store.tokens.create({ name: "benchmark", role: "admin", background: false });
  store.close();
  const args = [
    join(import.meta.dirname, "../../dist/cli/main.js"),
    ..."serve --model none --workers 0 --port 0 --json".split(" "),
  ];
  const child = spawn(process.execPath, args, {
    env: { ...process.env, COFFERDAM_HOME: home },
    stdio: ["ignore", "pipe", "ignore"],
  });
  const { url } = JSON.parse(String(await once(child.stdout, "data")));
  return {
    async timed(path, body) {
      const started = performance.now();
      const response = await fetch(`${url}/api${path}`, {
        method: body ? "POST" : "GET",
        headers: { authorization: `Bearer ${token}` },
        body,
      });
      const text = await response.text();
      if (!response.ok) throw new Error(`${path} gave ${text}`);
      return performance.now() - started;
    },
    stop: () => Promise.all([once(child, "close"), child.kill()]),
  };
}

/** @type {(times: number[]) => number} */
const p95 = (times) => times.toSorted((a, b) => a - b)[Math.ceil(times.length * 0.95) - 1] ?? Number.NaN;

/** @type {(times: number, measure: (at: number) => Promise<number>) => Promise<number[]>} */
async function inTurn(times, measure) {
  const results = [];
  for (let at = 0; at < times; at++) results.push(await measure(at));
  return results;
}

/**
 * `home` holds `records` synthetic advisories. `feed` is imported again while the list is read.
 * @type {(home: string, records: number, feed: string) => Promise<import("../bench/report.js").Outcome>}
 */
export async function benchCases(home, records, feed) {
  /** @type {(at: number) => ReturnType<typeof syntheticAdvisory>} */
  const advisory = (at) => syntheticAdvisory((at * 7) % records);
  const ids = Array.from({ length: CASES }, (_, at) => advisory(at).id);
  const { timed, stop } = await serve(home);
  try {
    /** @type {(at: number) => Promise<number>} */
    async function submit(at) {
      await timed(`/sources?name=source-${at}`, zipSync({ "main.js": Buffer.from(`${at};`) }));
      return timed(
        "/cases",
        JSON.stringify({ source: `source-${at}`, advisories: ids.slice(1000 * at, 1000 * (at + 1)) }),
      );
    }
    const exporting = async () => median(await inTurn(5, () => timed("/cases.csv")));
    /** @type {(rows: number) => Promise<number>} */
    const finding = (rows) =>
      timed(
        "/reports",
        `id,package,version\n${Array.from({ length: rows }, (_, at) => `${ids[at % CASES]},p${at},1.0\n`).join("")}`,
      );
    const first = await submit(0);
    const firstExport = await exporting();
    const rest = await inTurn(CASES / 1000 - 1, (at) => submit(at + 1));
    /** @type {[name: string, small: number, large: number][]} */
    const growth = [
      ["submit 1,000 and 10,000 cases", first, rest.reduce((sum, each) => sum + each, first)],
      ["export them as CSV", firstExport, await exporting()],
      ["import 10,000 and 100,000 findings", await finding(10_000), await finding(100_000)],
    ];

    /** @type {(at: number) => string} */
    const word = (at) => advisory(at).summary.split(" ")[at % 5] ?? "";
    /** @type {Record<string, (at: number) => string>} */
    const paths = {
      "the case list, at any page": (at) => `/cases?offset=${at * 100}`,
      "the case list, filtered and sorted": (at) =>
        `/cases?state=queued&kev=false&sort=updated&source=source-${at % 10}`,
      "searching cases": (at) => `/cases?q=${word(at)}`,
      "one case": (at) => `/cases/${1 + at * 90}`,
      "searching advisories": (at) => `/advisories?q=${word(at)}`,
      "100,000 findings, at any page": (at) => `/reports/2?offset=${at * 1000}`,
      "searching the audit log": (at) => `/audit?q=case ${at * 90}`,
    };
    /** @type {[name: string, ms: number][]} */
    const lists = [];
    for (const [name, path] of Object.entries(paths))
      lists.push([name, p95(await inTurn(SAMPLES, (at) => timed(path(at))))]);
    const importing = timed("/advisories", readFileSync(feed));
    const meanwhile = [];
    while (!(await Promise.race([importing, sleep(50)]))) meanwhile.push(await timed("/cases"));
    lists.push(["the case list, during an import", p95(meanwhile)]);

    return {
      table: [
        ["measure", "result", "at most"],
        ...lists.map(([name, ms]) => [`${name}, p95 ms`, ms.toFixed(1), BARS.listMs]),
        ...growth.map(([name, small, large]) => [
          `${name}, ratio of times`,
          `${(large / small).toFixed(1)} (${Math.round(small)} and ${Math.round(large)} ms)`,
          BARS.growth,
        ]),
      ],
      misses: [
        ...lists.filter(([, ms]) => !(ms <= BARS.listMs)).map(([name]) => `${name} takes more than ${BARS.listMs} ms`),
        ...growth
          .filter(([, small, large]) => large / small > BARS.growth)
          .map(([name]) => `${name} grows more than ${BARS.growth} times`),
      ],
    };
  } finally {
    await stop();
  }
}
