// Starts the two servers, and talks to both in the same way.
import { execFileSync, spawn, spawnSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { createParser } from "eventsource-parser";
import { request } from "undici";
import { cudaEnvironment } from "../../dist/model/cuda.js";
import { textOf } from "../../dist/model/endpoint.js";
import { listen } from "../../dist/net/listen.js";
import { root } from "../refresh.js";

/**
 * @typedef {{ model: string, peer: string, peerFlags: string[], gpu?: string, threads: number, rounds: number,
 *   clients: number[], prompt: number, reply: number }} Bench
 * @typedef {{ context: number, parallel: number }} Size
 * @typedef {{ url: string, headers: Record<string, string>, pid: number, stop(): Promise<void> }} Server
 * @typedef {{ prompt_tokens: number, completion_tokens: number, prompt_tokens_details?: { cached_tokens: number } }} Usage
 * @typedef {{ content?: string | null, tool_calls?: { function: { arguments: string } }[] }} Said
 * @typedef {{ id?: string, error?: { code: string }, usage?: Usage,
 *   choices?: { index: number, text?: string, delta?: Said, message?: Said }[] }} Chunk
 * @typedef {{ status: number, error?: string, texts: string[], usage?: Usage }} Answer
 */

/** The two servers' defaults differ, so every request names these. */
export const SAMPLING = { temperature: 0.8, top_k: 40, top_p: 0.95, min_p: 0, seed: 1 };
const START_SECONDS = 900;

/** @type {(program: string, args: string[], env: object, health: string, headers: Server["headers"]) => Promise<Server>} */
async function launch(program, args, env, health, headers) {
  const free = await listen(() => new Response(), { host: "127.0.0.1", port: 0 });
  await free.close();
  const child = spawn(program, [...args, "--port", new URL(free.url).port], {
    env: { ...process.env, ...env },
    stdio: ["ignore", "ignore", "pipe"],
  });
  let log = "";
  child.stderr.on("data", (text) => {
    log = (log + text).slice(-2000);
  });
  const ended = once(child, "exit");
  const kill = () => void child.kill("SIGKILL");
  process.on("exit", kill);
  const stop = async () => {
    kill();
    process.off("exit", kill);
    await ended;
  };
  for (let tries = 0; tries < START_SECONDS * 5 && child.exitCode === null; tries++, await sleep(200)) {
    if ((await fetch(free.url + health).catch(() => undefined))?.ok)
      return { url: free.url, headers, pid: child.pid ?? 0, stop };
  }
  await stop();
  throw new Error(`${program} did not start:\n${log}`);
}

/** @type {(bench: Bench, size: Size, flags?: string[]) => Promise<Server>} */
export async function startOurs({ model, gpu, threads }, { context, parallel }, flags = []) {
  const env = { ...cudaEnvironment(process.env), COFFERDAM_HOME: mkdtempSync(join(tmpdir(), "cofferdam-bench-")) };
  process.on("exit", () => rmSync(env.COFFERDAM_HOME, { recursive: true, force: true }));
  const main = `${root}dist/cli/main.js`;
  const token = execFileSync(process.execPath, [main, "token", "create", "bench", "--role", "admin"], {
    env: { ...process.env, ...env },
    encoding: "utf8",
    stdio: "pipe",
  });
  const settings = Object.entries({ model, gpu: gpu ?? "off", threads, context, parallel }).flatMap(([name, value]) => [
    `--${name}`,
    String(value),
  ]);
  return launch(process.execPath, [main, "serve", ...settings, ...flags], env, "/healthz", {
    authorization: `Bearer ${token.trim()}`,
  });
}

/** @type {(bench: Bench, size: Size) => Promise<Server>} */
export function startPeer({ model, gpu, threads, peer, peerFlags }, { context, parallel }) {
  const key = randomUUID();
  const args = [
    "-m",
    model,
    "-t",
    threads,
    "-c",
    context * parallel,
    "-np",
    parallel,
    "-ngl",
    gpu ? 999 : 0,
    "--host",
    "127.0.0.1",
    "--api-key",
    key,
    "--jinja",
  ];
  return launch(peer, [...args.map(String), ...peerFlags], { CUDA_VISIBLE_DEVICES: gpu ?? "" }, "/health", {
    authorization: `Bearer ${key}`,
  });
}

/** @type {(peer: string) => string | undefined} */
export function peerBuild(peer) {
  const { stdout, stderr, error } = spawnSync(peer, ["--version"], { encoding: "utf8" });
  return error ? undefined : `${stdout}${stderr}`.match(/^(version|built with).*/gm)?.join(", ");
}

/**
 * Sends one request, and reads its whole answer.
 * @type {(server: Server, route: string, body: object, listener?: { signal?: AbortSignal, onText?: () => void }) => Promise<Answer>}
 */
export async function ask({ url, headers }, route, body, { signal, onText } = {}) {
  const sent = JSON.stringify({
    ...body,
    ...("stream" in body && body.stream ? { stream_options: { include_usage: true } } : {}),
  });
  const response = await request(`${url}/v1/${route}`, {
    method: "POST",
    headers: { ...headers, "content-type": "application/json" },
    body: sent,
    signal,
    // llama-server may close a connection just as it is used again.
    reset: true,
    headersTimeout: 0,
    bodyTimeout: 0,
  });
  /** @type {Answer} */
  const answer = { status: response.statusCode, texts: [] };
  const take = (/** @type {string} */ json) => {
    /** @type {Chunk} */
    const { error, usage, choices = [] } = JSON.parse(json);
    answer.error ??= error && String(error.code);
    answer.usage = usage ?? answer.usage;
    for (const { index, text, delta, message } of choices) {
      const said = delta ?? message;
      const piece = text ?? said?.tool_calls?.[0]?.function.arguments ?? said?.content ?? "";
      answer.texts[index] = (answer.texts[index] ?? "") + piece;
      if (piece) onText?.();
    }
  };
  if (String(response.headers["content-type"]).includes("event-stream")) {
    const parser = createParser({ onEvent: ({ data }) => data === "[DONE]" || take(data) });
    for await (const text of textOf(response.body)) parser.feed(text);
  } else take(await response.body.text());
  return answer;
}

/**
 * As `ask`, for a request that must succeed and generate all that it asks for.
 * @type {(server: Server, route: string, body: { max_tokens: number, [field: string]: unknown }) => Promise<Usage>}
 */
export async function generate(server, route, body) {
  const { status, error, usage } = await ask(server, route, { ...SAMPLING, ignore_eos: true, ...body });
  if (!usage || usage.completion_tokens < body.max_tokens)
    throw new Error(`${server.url} answered ${status} ${error ?? JSON.stringify(usage)}`);
  return usage;
}

/** @type {(work: () => Promise<unknown>) => Promise<number>} */
export async function seconds(work) {
  const started = performance.now();
  await work();
  return (performance.now() - started) / 1000;
}

/**
 * Runs `measure` on each of two things in every round, and changes which goes first.
 * @template Thing, Result
 * @param {[Thing, Thing]} pair
 * @param {number} rounds
 * @param {(thing: Thing, round: number) => Promise<Result>} measure
 */
export async function alternately(pair, rounds, measure) {
  /** @type {[Result, Result][]} */
  const results = [];
  for (let round = 0; round < rounds; round++) {
    const [first, second] = round % 2 === 0 ? pair : [pair[1], pair[0]];
    const a = await measure(first, round);
    const b = await measure(second, round);
    results.push(round % 2 === 0 ? [a, b] : [b, a]);
  }
  return results;
}

/**
 * @template Result
 * @param {Bench} bench
 * @param {Size} size
 * @param {(servers: [Server, Server]) => Promise<Result>} work Given ours, and then the peer.
 */
export async function withBoth(bench, size, work) {
  /** @type {[Server, Server]} */
  const servers = [await startOurs(bench, size), await startPeer(bench, size)];
  for (const server of servers)
    await generate(server, "completions", { prompt: "Warm up. ".repeat(8), max_tokens: 16 });
  return work(servers).finally(() => Promise.all(servers.map((server) => server.stop())));
}
