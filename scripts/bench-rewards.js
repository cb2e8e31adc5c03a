// Compares 64 clients of `reward serve` with the verifier called in this process. Exits 1 if a bar is missed.
//   node scripts/bench-rewards.js [--task DIR] [--clients N] [--jobs N]
import { spawn } from "node:child_process";
import { once } from "node:events";
import { availableParallelism, cpus } from "node:os";
import { basename, resolve } from "node:path";
import { text } from "node:stream/consumers";
import { parseArgs } from "node:util";
import { Client } from "undici";
import { packaged } from "../dist/base/files.js";
import { App } from "../dist/cli/app.js";
import { writeDiff } from "../dist/patch/changes.js";
import { parsePatch, readPatch } from "../dist/patch/parse.js";
import { checkScope } from "../dist/verifier/checks/scope.js";
import { verify } from "../dist/verifier/verify.js";
import { inParallel, load, onPrepared, patchesOf } from "./bench/set.js";

const BAR = 0.9;
const { values } = parseArgs({
  options: { task: { type: "string" }, clients: { type: "string" }, jobs: { type: "string" } },
});
const folder = resolve(values.task ?? packaged("appliance/tasks/giflib-cve-2026-26740"));
const clients = Number(values.clients ?? 64);
const jobs = Number(values.jobs ?? availableParallelism());
if (![clients, jobs].every((each) => Number.isInteger(each) && each >= 1) || patchesOf(folder).length === 0) {
  console.error("error: --clients and --jobs take a number, and --task a folder with patches/right or patches/wrong.");
  process.exit(2);
}

const interruption = new AbortController();
for (const name of ["SIGINT", "SIGTERM"]) process.on(name, () => interruption.abort());
const app = new App(process.env, interruption.signal);
const task = await load(app, folder);
const labelled = patchesOf(folder).flatMap(({ path }) => checkScope(task, readPatch(path)).changes ?? []);
let made = 0;

/** The task's labelled patches in turn. Each gains a comment of its own, so that the server's cache never answers. */
const freshPatches = (/** @type {number} */ amount) =>
  Array.from({ length: amount }, (_, at) => {
    const changes = [...(labelled[at % labelled.length] ?? [])].map(([path, entry]) => {
      const comment = Buffer.from(`\n${path.endsWith(".py") ? "#" : "//"} ${made++}\n`);
      return /** @type {const} */ ([path, entry && { ...entry, bytes: Buffer.concat([entry.bytes, comment]) }]);
    });
    return writeDiff(task.source, new Map(changes));
  });

/** @typedef {(patches: Buffer[]) => Promise<unknown[]>} Rewarding */

/** @type {Rewarding} */
const direct = (patches) =>
  onPrepared(app, task, (prepared) =>
    inParallel(patches, jobs, async (bytes) => {
      const patch = parsePatch(bytes, "a patch");
      return [(await verify({ task, patch, prepared: async () => prepared, signal: app.signal })).reward];
    }),
  );

/** Each patch comes from a client with a connection of its own, all at once, and none tries twice. */
const throughServer = (/** @type {string} */ url, /** @type {string} */ token) => (/** @type {Buffer[]} */ patches) =>
  Promise.all(
    patches.map(async (patch) => {
      const client = new Client(url, { headersTimeout: 0 });
      const body = JSON.stringify({ items: [{ task: basename(folder), answer: patch.toString() }] });
      const headers = { authorization: `Bearer ${token}` };
      return client
        .request({ method: "POST", path: "/api/rewards/score", headers, body })
        .then(async (response) => JSON.parse(await text(response.body)).results[0].reward)
        .catch(() => null)
        .finally(() => client.close());
    }),
  );

await direct(freshPatches(jobs));
const { token, id } = app.store.tokens.create({ name: `bench-${process.pid}`, role: "analyst", background: false });
const args = ["reward", "serve", "tasks", folder, "--port", "0", "--parallel", `${jobs}`, "--json"];
const server = spawn(process.execPath, [packaged("dist/cli/main.js"), ...args], {
  stdio: ["ignore", "pipe", "inherit"],
});
try {
  const served = throughServer(JSON.parse(String((await once(server.stdout, "data"))[0])).url, token);
  await served(freshPatches(jobs));
  /** @type {{ way: string, seconds: number, rewards: unknown[] }[]} */
  const rounds = [];
  console.log("| way | patches | rewards of 1 | lost | seconds |\n| --- | --- | --- | --- | --- |");
  // In this order, a machine that drifts slows both ways alike.
  for (const way of ["verifier", "server", "server", "verifier"]) {
    const patches = freshPatches(clients);
    const started = performance.now();
    const rewards = await (way === "server" ? served : direct)(patches);
    const seconds = (performance.now() - started) / 1000;
    rounds.push({ way, seconds, rewards });
    const given = (/** @type {unknown} */ value) => rewards.filter((each) => each === value).length;
    console.log(`| ${way} | ${clients} | ${given(1)} | ${clients - given(1) - given(0)} | ${seconds.toFixed(1)} |`);
  }
  const spent = (/** @type {string} */ name) =>
    rounds.reduce((sum, { way, seconds }) => sum + (way === name ? seconds : 0), 0);
  const ratio = spent("verifier") / spent("server");
  const unlike = rounds.flatMap(({ rewards }) =>
    rewards.filter((each, at) => each === null || each !== rounds[0]?.rewards[at]),
  );
  console.log(
    `\nThe server has ${ratio.toFixed(2)} of the verifier's throughput (bar: ${BAR}). Lost or different rewards: ${unlike.length}.`,
  );
  console.log(`${task.id}, ${jobs} at once, on ${cpus().length} cores (${cpus()[0]?.model}).`);
  process.exitCode = ratio >= BAR && unlike.length === 0 ? 0 : 1;
} finally {
  server.kill();
  app.store.tokens.revoke(id);
  await app.close();
}
