// The same verifications on an idle machine, and with every core kept busy.
import { availableParallelism } from "node:os";
import { Worker } from "node:worker_threads";
import { judge, load, patchesOf, withheld } from "./set.js";

/** @type {(verdict: import("./set.js").Verdict) => string} */
const triesOf = ({ checks }) => /^\d+/.exec(checks.at(-1)?.detail ?? "")?.[0] ?? "";

/** @type {(verdict: import("./set.js").Verdict) => string} */
const standingOf = ({ verdict, checks }) =>
  verdict +
  (checks.some(({ doubts, questions, untested }) => doubts || questions || untested) ? ", something open" : "");

/** @type {(bench: import("./set.js").Bench) => Promise<import("./set.js").Outcome>} */
export async function busy({ app, folders, log }) {
  const rows = [];
  for (const folder of folders) {
    const task = await load(app, withheld(app, folder));
    const patches = ["right", "wrong"].flatMap(
      (wanted) => patchesOf(folder).find(({ label }) => label === wanted) ?? [],
    );
    for (const { name, path } of patches) {
      const idle = await judge(app, task, path);
      const spinners = Array.from({ length: availableParallelism() }, () => new Worker("for (;;);", { eval: true }));
      const loaded = await judge(app, task, path).finally(() => Promise.all(spinners.map((each) => each.terminate())));
      const row = { id: `${task.id}/${name}`, idle, loaded };
      log(row);
      rows.push(row);
    }
  }
  return {
    table: [
      ["patch", "idle", "tries", "busy", "tries"],
      ...rows.map(({ id, idle, loaded }) => [id, standingOf(idle), triesOf(idle), standingOf(loaded), triesOf(loaded)]),
    ],
    misses: rows
      .filter(({ idle, loaded }) => standingOf(idle) !== standingOf(loaded))
      .map(({ id }) => `${id} changed its verdict`),
  };
}
