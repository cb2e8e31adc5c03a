// Tries a second through the search's runner, beside a fresh process for each of the same inputs.
import { withCandidate } from "../../dist/verifier/candidate.js";
import { replay } from "../../dist/verifier/derive/derived.js";
import { ProbedBuilds } from "../../dist/verifier/search/builds.js";
import { FastBuild } from "../../dist/verifier/search/fast-build.js";
import { load, onPrepared, withheld } from "./set.js";

const BATCH = 96;
const SECONDS = 1.5;
const BAR = 100;

/** @type {(work: (round: number) => Promise<number>) => Promise<number>} */
async function rateOf(work) {
  await work(0);
  const started = performance.now();
  let tries = 0;
  for (let round = 1; performance.now() - started < 1000 * SECONDS; round++) tries += await work(round);
  return (1000 * tries) / (performance.now() - started);
}

/** @type {(prepared: import("../../dist/verifier/prepare.js").Prepared) => Promise<{ loop: string, fresh: number, fast: number }>} */
async function measure(prepared) {
  const { derived } = prepared.baseline;
  const { reproducer } = prepared.task;
  if (!derived || !reproducer || !prepared.probed) throw new Error(`${prepared.task.id} has no search`);
  const { seeds, plan, feeding } = derived.search;
  const inputs = seeds
    .filter(({ data }) => data.length <= 256)
    .slice(0, BATCH)
    .map(({ data }) => data);
  const fresh = await withCandidate(prepared, prepared.snapshot, (plain) =>
    rateOf((round) => replay(plain, reproducer, derived, inputs[round % inputs.length] ?? "").then(() => 1)),
  );
  const builds = new ProbedBuilds(prepared, plan);
  const fed = { ...feeding, runner: builds.runner, reproducer, how: derived };
  const build = new FastBuild(builds.candidate(prepared.probed.unpatched), fed, builds.probed.slots);
  const runAll = () => build.run(inputs).then(({ length }) => length);
  // The first round is for the runtime's compiler.
  const fast = await rateOf(runAll)
    .then(() => rateOf(runAll))
    .finally(() => builds.close());
  return { loop: feeding.loop ?? "none", fresh, fast };
}

/** @type {(bench: import("./set.js").Bench) => Promise<import("./set.js").Outcome>} */
export async function tries({ app, folders, log }) {
  const rows = [];
  for (const folder of folders) {
    const task = await load(app, withheld(app, folder));
    const toolchain = "toolchain" in task.environment ? task.environment.toolchain : "";
    const row = { id: task.id, toolchain, ...(await onPrepared(app, task, measure)) };
    log(row);
    rows.push({ ...row, ratio: Math.round(row.fast / row.fresh) });
  }
  return {
    table: [
      ["task", "toolchain", "loop", "fresh processes", "the search's runner", "ratio"],
      ...rows.map(({ id, toolchain, loop, fresh, fast, ratio }) => [
        id,
        toolchain,
        loop,
        fresh.toFixed(0),
        fast.toFixed(0),
        ratio,
      ]),
    ],
    misses: rows
      .filter(({ toolchain, ratio }) => ["node", "python", "java"].includes(toolchain) && ratio < BAR)
      .map(({ id }) => `${id} gains less than ${BAR} times`),
  };
}
