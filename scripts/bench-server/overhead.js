// What HTTP, authentication, the queue and the worker's process add to a 64-token request.
import { fork } from "node:child_process";
import { once } from "node:events";
import { cudaEnvironment } from "../../dist/model/cuda.js";
import { HUGE_PAGES } from "../../dist/model/serving/worker-process.js";
import { median } from "../bench/report.js";
import { alternately, generate, seconds, startOurs } from "./servers.js";

const BAR = 0.03;
const TOKENS = 64;
const SIZE = { context: 2048, parallel: 4 };
/** @type {import("../../dist/model/model.js").Message[]} */
const MESSAGES = [{ role: "user", content: "Explain what a buffer overflow is." }];

function direct(/** @type {import("./servers.js").Bench} */ bench) {
  const child = fork(
    new URL("./library.js", import.meta.url),
    [JSON.stringify({ ...bench, ...SIZE, messages: MESSAGES, tokens: TOKENS })],
    {
      env: {
        ...process.env,
        ...cudaEnvironment(process.env),
        CUDA_VISIBLE_DEVICES: bench.gpu ?? "",
        GLIBC_TUNABLES: bench.gpu ? "" : HUGE_PAGES,
      },
    },
  );
  const ended = new AbortController();
  child.on("exit", () => ended.abort(new Error("the library's process ended")));
  const run = async () => {
    child.send("run");
    return Number((await once(child, "message", ended))[0]);
  };
  return { run, close: () => child.kill() };
}

/** @type {(bench: import("./servers.js").Bench) => Promise<import("../bench/report.js").Outcome>} */
export async function overhead(bench) {
  const server = await startOurs(bench, SIZE);
  const library = direct(bench);
  const table = [
    ["request", "pairs", "through the server, ms", "the library alone, ms", "added", "middle half of pairs"],
  ];
  const misses = [];
  const percent = (/** @type {number | undefined} */ share) => `${(100 * (share ?? Number.NaN)).toFixed(1)}%`;
  try {
    for (const [name, stream] of Object.entries({ whole: false, streamed: true })) {
      /** @type {[() => Promise<number>, () => Promise<number>]} */
      const pair = [
        () => seconds(() => generate(server, "chat/completions", { messages: MESSAGES, max_tokens: TOKENS, stream })),
        library.run,
      ];
      await alternately(pair, 2, (time) => time());
      const times = await alternately(pair, 12 * bench.rounds, (time) => time());
      const added = times.map(([ours, bare]) => ours / bare - 1).sort((a, b) => a - b);
      const medians = [0, 1].map((side) => (1000 * median(times.map((each) => each[side] ?? 0))).toFixed(0));
      const middle = `${percent(added[added.length >> 2])} to ${percent(added[(3 * added.length) >> 2])}`;
      table.push([name, String(times.length), ...medians, percent(median(added)), middle]);
      if (median(added) >= BAR) misses.push(`the server adds 3% or more to a ${name} request`);
    }
  } finally {
    await Promise.all([server.stop(), library.close()]);
  }
  return { table, misses };
}
