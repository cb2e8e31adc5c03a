// Checks 1 to 4 on a prepared task, beside a clean build in a fresh container and beside the bare commands.
import { applyPatch } from "../../dist/patch/apply.js";
import { readPatch } from "../../dist/patch/parse.js";
import { withCandidate } from "../../dist/verifier/candidate.js";
import { screen } from "../../dist/verifier/verify.js";
import { median } from "./report.js";
import { load, onPrepared, patchesOf } from "./set.js";

const RUNS = 3;
const SLOW_BUILD_SECONDS = 20;

/** @type {(work: () => Promise<unknown>) => Promise<number>} */
async function timed(work) {
  const started = performance.now();
  await work();
  return (performance.now() - started) / 1000;
}

/** What `run --rm IMAGE true` costs on this engine. */
async function containerStart(/** @type {import("./set.js").App} */ app, /** @type {string} */ image) {
  const engine = await app.engine();
  return timed(() =>
    engine.call("timing a container", async (api) => {
      const Ulimits = ["nofile", "nproc"].map((Name) => ({ Name, Soft: 4096, Hard: 4096 }));
      const container = await api.createContainer({
        Image: image,
        Cmd: ["true"],
        HostConfig: { NetworkMode: "none", Ulimits },
      });
      await container
        .start()
        .then(() => container.wait())
        .finally(() => container.remove({ force: true }));
    }),
  );
}

/** @type {(app: import("./set.js").App, folder: string) => Promise<{ id: string, build: number, warm: number, other: number }>} */
async function measure(app, folder) {
  const task = await load(app, folder);
  const patch = readPatch(patchesOf(folder)[0]?.path ?? "");
  const { baseline, image } = await onPrepared(app, task, async ({ baseline: { buildSeconds }, image: id }) => ({
    baseline: { buildSeconds },
    image: id,
  }));
  const slow = baseline.buildSeconds > SLOW_BUILD_SECONDS;
  const checks = (/** @type {boolean} */ reuse) =>
    timed(() =>
      onPrepared(app, task, async (prepared) => {
        const own = {
          ...prepared,
          baseline: { ...prepared.baseline, rebuildable: reuse && prepared.baseline.rebuildable },
        };
        const results = await screen({ task, patch, prepared: async () => own, signal: app.signal });
        if (results[3]?.status !== "passed") throw new Error(`${task.id}: ${results.at(-1)?.detail}`);
      }),
    );
  // The driver times each command from inside the container.
  const bare = () =>
    onPrepared(app, task, (prepared) =>
      withCandidate(prepared, undefined, async (candidate) => {
        const applied = applyPatch(task.source, patch, task);
        const { reproducer, limits } = task;
        if ("refusal" in applied || !reproducer) throw new Error(`${task.id} cannot be timed`);
        const build = await candidate.build(
          applied.changes,
          limits.build_seconds,
          prepared.baseline.rebuildable ? prepared.snapshot : undefined,
        );
        const run = await candidate.feed(reproducer.run, reproducer.input, prepared.baseline.keepExtension);
        return (
          build.seconds + run.seconds + (await candidate.test(task.regression, limits.test_seconds)).outcome.seconds
        );
      }),
    );
  const [warm, other] = /** @type {[number[], number[]]} */ ([[], []]);
  while (warm.length < RUNS) {
    warm.push(await checks(true));
    other.push(slow ? await checks(false) : (await bare()) + 2 * (await containerStart(app, image)));
  }
  return { id: task.id, build: baseline.buildSeconds, warm: median(warm), other: median(other) };
}

/** @type {(bench: import("./set.js").Bench) => Promise<import("./set.js").Outcome>} */
export async function speed({ app, folders, log }) {
  /** @type {Awaited<ReturnType<typeof measure>>[]} */
  const rows = [];
  for (const folder of folders) {
    rows.push(await measure(app, folder));
    console.error(JSON.stringify(rows.at(-1)));
    log(rows.at(-1) ?? {});
  }
  const slow = rows.filter(({ build }) => build > SLOW_BUILD_SECONDS);
  const quick = rows.filter((row) => !slow.includes(row)).sort((a, b) => a.warm / a.other - b.warm / b.other);
  const cells = (/** @type {(typeof rows)[number]} */ { warm, other }) => [warm.toFixed(1), other.toFixed(1)];
  const against = "bare commands and two container starts";
  const picks = [
    ["median", quick[quick.length >> 1]],
    ["worst", quick.at(-1)],
  ];
  return {
    table: [
      ["task", "compared with", "warm, s", "that, s", "ratio"],
      ...slow.map((row) => [
        row.id,
        "a fresh container and a clean build",
        ...cells(row),
        `${(row.other / row.warm).toFixed(1)} times faster`,
      ]),
      ...picks.flatMap(([which, row]) =>
        typeof row === "object"
          ? [
              [
                `${row.id} (${which} of ${quick.length})`,
                against,
                ...cells(row),
                `${(row.warm / row.other).toFixed(2)} of it`,
              ],
            ]
          : [],
      ),
    ],
    misses: [
      ...slow
        .filter(({ warm, other }) => other < 10 * warm)
        .map(({ id }) => `${id} is under 10 times faster when warm`),
      ...quick.filter(({ warm, other }) => warm >= 1.5 * other).map(({ id }) => `${id} takes 1.5 times its ${against}`),
    ],
  };
}
