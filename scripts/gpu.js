// `npm run gpu`: the GPU tests, and then the server beside llama-server on the first GPU, with random weights in the
// shape of the 32b recipe's model. It needs no engine and no network. `--cpu` rehearses it with one layer.
//   node scripts/gpu.js [tests] [speed] [--model GGUF] [--peer PROGRAM] [--rounds N] [--cpu]
import { spawnSync } from "node:child_process";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { createFolderOnce } from "../dist/base/files.js";
import { App } from "../dist/cli/app.js";
import { writeRandomModel } from "../dist/model/convert/random-model.js";
import { detectHardware } from "../dist/model/hardware.js";
import { peerBuild } from "./bench-server/servers.js";
import { root } from "./refresh.js";

/** Qwen2.5-Coder-32B. */
const SHAPE_32B = {
  layers: 64,
  width: 5120,
  feedForward: 27_648,
  heads: 40,
  cachedHeads: 8,
  vocabulary: 152_064,
  context: 32_768,
};

/** @type {(message: string) => never} */
function giveUp(message) {
  console.error(`error: ${message}`);
  process.exit(3);
}

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    model: { type: "string" },
    peer: { type: "string", default: "llama-server" },
    rounds: { type: "string", default: "3" },
    cpu: { type: "boolean" },
  },
});
const parts = positionals.length > 0 ? positionals : ["tests", "speed"];
if (parts.some((part) => part !== "tests" && part !== "speed")) giveUp("the parts are tests and speed.");
const { gpus, trouble } = await detectHardware().catch((error) => giveUp(error.message));
const gpu = values.cpu ? undefined : gpus[0];
if (!gpu && !values.cpu) giveUp(`there is no GPU to run on. ${trouble ?? "`cofferdam doctor` shows what it finds."}`);

const app = new App(process.env, new AbortController().signal);
const name = values.model ?? app.modelStore.defaultId() ?? giveUp("there is no default model. Give --model.");
const { path } = await app.modelStore.open(name).catch((error) => giveUp(error.message));
await app.close();

const shape = gpu ? SHAPE_32B : { ...SHAPE_32B, layers: 1 };
const folder = await createFolderOnce(
  join(app.home, `random-${shape.layers}-layers`),
  (into) => writeRandomModel(join(into, "random.gguf"), shape),
  new AbortController().signal,
);
const large = join(folder, "random.gguf");

const env = { ...process.env, COFFERDAM_HOME: app.home, TEST_MODEL: path, TEST_LARGE_MODEL: large };
const passes = (/** @type {string[]} */ ...args) =>
  spawnSync(process.execPath, args, { env, stdio: "inherit" }).status === 0;
if (parts.includes("tests") && !passes("--test", "--test-reporter=spec", `${root}test/gpu/cuda.test.js`))
  process.exitCode = 1;
if (parts.includes("speed")) {
  const { peer, rounds } = values;
  if (!peerBuild(peer)) giveUp(`speed was not compared: ${peer} does not run. Install a CUDA build, or give --peer.`);
  const where = gpu ? ["--gpu", gpu.uuid] : ["--prompt", "8", "--reply", "4"];
  const flags = ["--model", large, "--peer", peer, "--clients", "1,8,32", "--rounds", rounds, ...where];
  if (!passes(`${root}scripts/bench-server.js`, "speed", ...flags)) process.exitCode = 1;
}
