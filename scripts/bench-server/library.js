// The least that a program can do with node-llama-cpp to answer one request: its prompt is already tokens, and is
// cached. It runs in a process of its own, set up as a worker is, and answers each message with the seconds taken.
import { getLlama, LlamaLogLevel } from "node-llama-cpp";
import { ChatTemplate } from "../../dist/model/chat/template.js";
import { cudaBuildFor } from "../../dist/model/cuda.js";
import { readProfile } from "../../dist/model/gguf/profile.js";
import { detectHardware, findGpu } from "../../dist/model/hardware.js";
import { BATCH_TOKENS } from "../../dist/model/sizing.js";
import { loadOlderCudaBuild } from "../../dist/model/worker/internals.js";
import { SAMPLING, seconds } from "./servers.js";

const {
  model: modelPath,
  gpu,
  threads,
  context: contextSize,
  parallel,
  messages,
  tokens,
} = JSON.parse(process.argv[2] ?? "");
if (gpu && cudaBuildFor([findGpu(gpu, await detectHardware())]) === "12.4") loadOlderCudaBuild();
const llama = await getLlama({
  gpu: gpu ? "cuda" : false,
  build: "never",
  skipDownload: true,
  maxThreads: 0,
  logLevel: LlamaLogLevel.error,
});
const model = await llama.loadModel({ modelPath, ...(gpu ? { gpuLayers: "max" } : { gpuLayers: 0, useMmap: false }) });
const context = await model.createContext({ contextSize, sequences: parallel, batchSize: BATCH_TOKENS, threads });
const sequence = context.getSequence();
const prompt = model.tokenize(
  new ChatTemplate(readProfile({ path: modelPath }).spelling).render(messages).join(""),
  true,
);
const { temperature, seed, top_k: topK, top_p: topP } = SAMPLING;

async function answer() {
  await sequence.adaptStateToTokens(prompt.slice(0, -1), false);
  const reply = [];
  const options = { temperature, seed, topK, topP, yieldEogToken: true };
  for await (const token of sequence.evaluate(prompt.slice(sequence.nextTokenIndex), options)) {
    if (reply.push(token) === tokens) break;
  }
  return model.detokenize(reply);
}

process.on("message", async () => process.send?.(await seconds(answer)));
process.on("disconnect", () => process.exit());
