// Repeats verifications in one process: do verdicts change, and is anything left behind?
import { readdirSync, readFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, relative } from "node:path";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { median } from "./report.js";
import { inParallel, judge, load, patchesOf, stoppedAt } from "./set.js";

const REPEATS = 20;
const MAX_GROWTH = 1.1;

setFlagsFromString("--expose-gc");
const collectGarbage = runInNewContext("gc");

/** Everything that a verification could leave. The database and the log grow by design, but stay the same files. */
async function inventory(/** @type {import("./set.js").App} */ app) {
  const engine = await app.engine();
  const ids = (/** @type {{ Id: string }[]} */ list) => list.map(({ Id }) => Id);
  const kept = readdirSync(app.home, { withFileTypes: true }).flatMap((entry) =>
    entry.isDirectory() && entry.name !== "engine"
      ? readdirSync(join(app.home, entry.name), { recursive: true, encoding: "utf8" }).map((name) =>
          join(entry.name, name),
        )
      : [entry.name],
  );
  return {
    containers: ids(await engine.call("listing containers", (api) => api.listContainers({ all: true }))),
    images: ids(await engine.call("listing images", (api) => api.listImages({ all: true }))),
    volumes: ((await engine.call("listing volumes", (api) => api.listVolumes())).Volumes ?? []).map(({ Name }) => Name),
    files: [...kept, ...readdirSync(tmpdir()).map((name) => relative("/", join(tmpdir(), name)))],
    mounts: readFileSync("/proc/self/mounts", "utf8").split("\n"),
  };
}

function memory() {
  collectGarbage();
  const { heapUsed, external, rss } = process.memoryUsage();
  return {
    live: (heapUsed + external) / 2 ** 20,
    resident: rss / 2 ** 20,
    descriptors: readdirSync("/proc/self/fd").length,
  };
}

/** @type {(bench: import("./set.js").Bench) => Promise<import("./set.js").Outcome>} */
export async function endurance({ app, folders, jobs, log }) {
  // Each task gives its right patch, which runs every check, and the first wrong one that only a hidden check stops.
  const cases = await inParallel(folders, jobs, async (folder) => {
    const task = await load(app, folder);
    const chosen = new Map();
    for (const { label, name, path } of patchesOf(folder)) {
      if (chosen.has(label)) continue;
      const hidden = (await judge(app, task, path)).checks[3]?.status === "passed";
      if (hidden) chosen.set(label, { task, path, id: `${task.id}/${name}`, results: [] });
    }
    return /** @type {{ task: import("./set.js").Task, path: string, id: string, results: string[] }[]} */ ([
      ...chosen.values(),
    ]);
  });
  const before = await inventory(app);
  /** @type {ReturnType<typeof memory>[]} */
  const rounds = [];
  while (rounds.length < REPEATS) {
    await inParallel(cases, jobs, async ({ task, path, results }) => {
      const verdict = await judge(app, task, path);
      return [results.push([verdict.verdict, verdict.grade, stoppedAt(verdict)].join())];
    });
    rounds.push(memory());
    console.error(`round ${rounds.length}: ${JSON.stringify(rounds.at(-1))}`);
  }
  const after = await inventory(app);
  const left = Object.entries(after).flatMap(([kind, now]) =>
    now.filter((each) => !Reflect.get(before, kind).includes(each)).map((each) => `${kind}: ${each}`),
  );
  const odd = (/** @type {string[]} */ results) =>
    results.length - Math.max(...results.map((one) => results.filter((each) => each === one).length));
  const total = cases.length * REPEATS;
  const changed = cases.reduce((sum, { results }) => sum + odd(results), 0);
  const quarter = (/** @type {"live" | "resident" | "descriptors"} */ key, /** @type {number} */ from) =>
    median(rounds.slice(from, from + REPEATS / 4).map((round) => round[key]));
  const course = (/** @type {"live" | "resident" | "descriptors"} */ key) =>
    [quarter(key, 0), quarter(key, REPEATS * 0.75)].map(Math.round).join(" to ");
  log({ cases: cases.map(({ id, results }) => ({ id, results })), rounds, left });
  return {
    table: [
      ["verifications", "changed verdicts", "left behind", "live MiB", "resident MiB", "open files"],
      [
        `${total} (${cases.length} patches, ${REPEATS} times)`,
        changed,
        left.length,
        course("live"),
        course("resident"),
        course("descriptors"),
      ],
    ],
    misses: [
      ...(changed / total >= 0.005 ? [`${changed} of ${total} verdicts changed`] : []),
      ...left.map((each) => `left behind, ${each}`),
      ...(quarter("live", REPEATS * 0.75) > MAX_GROWTH * quarter("live", 0) ? ["memory grew"] : []),
    ],
  };
}
