// Measures the server beside llama.cpp's llama-server, and prints the tables in docs/measurements.md. Exits 1 if a bar is missed.
//   node scripts/bench-server.js [speed] [edits] [episode] [overhead] [soak] [--model GGUF] [--peer PROGRAM] [--peer-flags TEXT]
//     [--gpu UUID] [--threads N] [--rounds N] [--clients N,N…] [--prompt TOKENS] [--reply TOKENS]
import { readFileSync } from "node:fs";
import { availableParallelism, cpus } from "node:os";
import { parseArgs } from "node:util";
import { App } from "../dist/cli/app.js";
import { detectHardware, findGpu } from "../dist/model/hardware.js";
import { probeRuntime } from "../dist/model/serving/worker-process.js";
import { report } from "./bench/report.js";
import { edits } from "./bench-server/edits.js";
import { episode } from "./bench-server/episode.js";
import { overhead } from "./bench-server/overhead.js";
import { peerBuild } from "./bench-server/servers.js";
import { soak } from "./bench-server/soak.js";
import { speed } from "./bench-server/speed.js";
import { root } from "./refresh.js";

/** @type {(message: string) => never} */
function refuse(message) {
  console.error(`error: ${message}`);
  process.exit(2);
}

const PARTS = { speed, edits, episode, overhead, soak };
const text = /** @type {const} */ ({ type: "string" });
const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    model: text,
    peer: text,
    "peer-flags": text,
    gpu: text,
    threads: text,
    rounds: text,
    clients: text,
    prompt: text,
    reply: text,
  },
});
if (positionals.some((part) => !(part in PARTS))) refuse(`the parts are ${Object.keys(PARTS).join(", ")}.`);
const parts = Object.entries(PARTS).filter(([name]) => positionals.length === 0 || positionals.includes(name));

/** @type {(name: "threads" | "rounds" | "prompt" | "reply", usual: number) => number} */
const whole = (name, usual) =>
  /^[1-9]\d*$/.test(values[name] ?? "1") ? Number(values[name] ?? usual) : refuse(`--${name} takes a whole number.`);

const clients = values.clients ?? "1,4,8";
if (!/^[1-9]\d*(,[1-9]\d*)*$/.test(clients)) refuse("--clients takes whole numbers, such as 1,8,32.");

const app = new App(process.env, new AbortController().signal);
const name = values.model ?? app.modelStore.defaultId() ?? refuse("there is no default model. Give --model.");
const files = await app.modelStore.open(name).catch((error) => refuse(error.message));
await app.close();
if (files.adapter) refuse("give a whole model, not an adapter.");
const bench = {
  model: files.path,
  peer: values.peer ?? "llama-server",
  peerFlags: values["peer-flags"]?.split(" ") ?? [],
  gpu: values.gpu,
  threads: whole("threads", values.gpu ? 4 : availableParallelism()),
  rounds: whole("rounds", 5),
  clients: clients.split(",").map(Number),
  prompt: whole("prompt", 512),
  reply: whole("reply", 128),
};
const compares = parts.some(([part]) => ["speed", "edits", "episode"].includes(part));
const peer =
  compares && (peerBuild(bench.peer) ?? refuse(`${bench.peer} does not run. Install llama.cpp, or give --peer.`));

for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => process.exit(130));
for (const [part, measure] of parts) report(part, await measure(bench));

const { release, devices } = await probeRuntime(bench.gpu ? [findGpu(bench.gpu, await detectHardware())] : []);
const { version } = JSON.parse(readFileSync(`${root}node_modules/node-llama-cpp/package.json`, "utf8"));
console.log(
  `\n${files.name} on ${devices[0] ?? cpus()[0]?.model}, with ${bench.threads} threads and ${bench.rounds} rounds.`,
);
console.log(`Cofferdam: node-llama-cpp ${version} (llama.cpp ${release}), Node ${process.version}.`);
if (peer) console.log(`llama-server: ${[peer, ...bench.peerFlags].join(" ")}.`);
