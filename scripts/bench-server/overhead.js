// What HTTP, authentication, the queue and the worker's process add to a 64-token request.
import { getLlama, LlamaLogLevel } from "node-llama-cpp";
import { ChatTemplate } from "../../dist/model/chat/template.js";
import { readProfile } from "../../dist/model/gguf/profile.js";
import { BATCH_TOKENS } from "../../dist/model/sizing.js";
import { median } from "../bench/report.js";
import { alternately, generate, SAMPLING, seconds, startOurs } from "./servers.js";

const BAR = 0.03;
const TOKENS = 64;
const SIZE = { context: 2048, parallel: 4 };
/** @type {import("../../dist/model/model.js").Message[]} */
const MESSAGES = [{ role: "user", content: "Explain what a buffer overflow is." }];

/** The least that a program can do with the library: its prompt is already tokens, and is cached, as ours is. */
async function direct(/** @type {import("./servers.js").Bench} */ { model: modelPath, gpu, threads }) {
  process.env.CUDA_VISIBLE_DEVICES = gpu ?? "";
  const llama = await getLlama({
    gpu: gpu ? "cuda" : false,
    build: "never",
    skipDownload: true,
    maxThreads: 0,
    logLevel: LlamaLogLevel.error,
  });
  const model = await llama.loadModel({ modelPath, gpuLayers: gpu ? "max" : 0 });
  const context = await model.createContext({
    contextSize: SIZE.context,
    sequences: SIZE.parallel,
    batchSize: BATCH_TOKENS,
    threads,
  });
  const sequence = context.getSequence();
  const prompt = model.tokenize(
    new ChatTemplate(readProfile({ path: modelPath }).spelling).render(MESSAGES).join(""),
    true,
  );
  const { temperature, seed, top_k: topK, top_p: topP } = SAMPLING;
  const run = async () => {
    await sequence.adaptStateToTokens(prompt.slice(0, -1), false);
    const reply = [];
    for await (const token of sequence.evaluate(prompt.slice(sequence.nextTokenIndex), {
      temperature,
      seed,
      topK,
      topP,
      yieldEogToken: true,
    })) {
      if (reply.push(token) === TOKENS) break;
    }
    return model.detokenize(reply);
  };
  return { run, close: () => llama.dispose() };
}

/** @type {(bench: import("./servers.js").Bench) => Promise<import("../bench/report.js").Outcome>} */
export async function overhead(bench) {
  const [server, library] = [await startOurs(bench, SIZE), await direct(bench)];
  const table = [
    ["request", "pairs", "through the server, ms", "the library alone, ms", "added", "middle half of pairs"],
  ];
  const misses = [];
  const percent = (/** @type {number | undefined} */ share) => `${(100 * (share ?? Number.NaN)).toFixed(1)}%`;
  try {
    for (const [name, stream] of Object.entries({ whole: false, streamed: true })) {
      /** @type {[() => Promise<unknown>, () => Promise<unknown>]} */
      const pair = [
        () => generate(server, "chat/completions", { messages: MESSAGES, max_tokens: TOKENS, stream }),
        library.run,
      ];
      await alternately(pair, 2, seconds);
      const times = await alternately(pair, 12 * bench.rounds, seconds);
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
