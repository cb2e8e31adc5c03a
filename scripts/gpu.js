// `npm run gpu`: the GPU tests, and then the server's benchmark on the first GPU. It needs no engine and no network.
//   node scripts/gpu.js [--model GGUF] [--peer PROGRAM]
import { spawnSync } from "node:child_process";
import { parseArgs } from "node:util";
import { App } from "../dist/cli/app.js";
import { detectHardware } from "../dist/model/hardware.js";
import { peerBuild } from "./bench-server/servers.js";
import { root } from "./refresh.js";

/** @type {(message: string) => never} */
function giveUp(message) {
  console.error(`error: ${message}`);
  process.exit(3);
}

const { values } = parseArgs({ options: { model: { type: "string" }, peer: { type: "string" } } });
const { gpus, trouble } = await detectHardware().catch((error) => giveUp(error.message));
const gpu = gpus[0] ?? giveUp(`there is no GPU to run on. ${trouble ?? "`cofferdam doctor` shows what it finds."}`);
const app = new App(process.env, new AbortController().signal);
const name = values.model ?? app.modelStore.defaultId() ?? giveUp("there is no default model. Give --model.");
const { path } = await app.modelStore.open(name).catch((error) => giveUp(error.message));
await app.close();

const peer = values.peer ?? "llama-server";
const parts = peerBuild(peer) ? [] : ["overhead", "soak"];
const env = { ...process.env, COFFERDAM_HOME: app.home, TEST_MODEL: path };
const statuses = [
  ["--test", "--test-reporter=spec", `${root}test/gpu/cuda.test.js`],
  [`${root}scripts/bench-server.js`, ...parts, "--model", path, "--gpu", gpu.uuid, "--peer", peer],
].map((args) => spawnSync(process.execPath, args, { env, stdio: "inherit" }).status);
if (statuses.some((status) => status !== 0)) process.exit(1);
if (parts.length > 0) giveUp(`speed was not compared: ${peer} does not run. Install a CUDA build, or give --peer.`);
