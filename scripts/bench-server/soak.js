// 1,000 mixed requests on two replicas, with disconnects and one killed worker.
import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { median } from "../bench/report.js";
import { ask, startOurs } from "./servers.js";

/** @typedef {import("../../dist/server/backend.js").Status} Status */

const REQUESTS = 1000;
const CLIENTS = 12;
const PARALLEL = 4;
const HANG_SECONDS = 600;
/** Of resident memory, between the second and the last tenth of the run. */
const GROWTH_BAR = 0.05;
const SHARED =
  "Every record in this file is the same as the one before it, and the file goes on for many lines. ".repeat(2);

/**
 * Each request has a mark of its own, which its answer must hold. In the first two kinds only the model's own cache
 * can supply it; in the others, only the request's grammar.
 * @type {(serial: number) => { route: string, body: object, expect: RegExp | number }}
 */
function requestOf(serial) {
  const mark = String(10_000 + ((serial * 7919) % 90_000));
  const repeated = {
    prompt: `${serial % 3 ? SHARED : ""}${`id=${mark};`.repeat(4)}id=`,
    temperature: 0,
    max_tokens: 6,
  };
  const messages = [{ role: "user", content: "Give the id." }];
  const schema = { type: "object", properties: { id: { const: mark } }, required: ["id"] };
  const tools = [{ type: "function", function: { name: "f", parameters: schema } }];
  const chat = (/** @type {object} */ more) => ({
    route: "chat/completions",
    body: { messages, ...more },
    expect: new RegExp(mark),
  });
  const kinds = [
    { route: "completions", body: repeated, expect: new RegExp(`^${mark}`) },
    { route: "completions", body: { ...repeated, n: 2 }, expect: new RegExp(`^${mark}`) },
    chat({ grammar: `root ::= "${mark}"`, service_tier: "flex" }),
    chat({ response_format: { type: "json_schema", json_schema: { schema } } }),
    serial % 2
      ? chat({ tools, tool_choice: "required", parallel_tool_calls: false })
      : chat({ grammar: `root ::= "${mark}"` }),
  ];
  if (serial % 20 === 19)
    return {
      ...chat(serial % 40 === 19 ? { n: 0 } : { messages: [{ role: "user", content: "a ".repeat(3000) }] }),
      expect: 400,
    };
  return /** @type {(typeof kinds)[number]} */ (kinds[serial % kinds.length]);
}

const residentMiB = (/** @type {number | undefined} */ pid) =>
  Number(/VmRSS:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))?.[1]) / 1024;

/** @type {(bench: import("./servers.js").Bench) => Promise<import("../bench/report.js").Outcome>} */
export async function soak(bench) {
  const threads = Math.max(1, bench.threads >> 1);
  // One GPU holds one replica, which is then both the one that is killed and the one whose memory is not judged.
  const server = await startOurs({ ...bench, threads }, { context: 1024, parallel: PARALLEL }, ["--replicas", "2"]);
  const status = async () =>
    /** @type {Status} */ (await (await fetch(`${server.url}/api/model`, { headers: server.headers })).json());
  const [victim, survivor] = (await status()).replicas.map(({ pid }) => pid);
  const watched = { server: server.pid, ...(survivor ? { worker: survivor } : {}) };
  /** @type {number[][]} */
  const memory = [];
  const tally = { right: 0, refused: 0, disconnected: 0, "lost with the worker": 0, wrong: 0, hung: 0 };

  /** @type {(serial: number) => Promise<keyof typeof tally>} */
  async function send(serial) {
    const { route, body, expect } = requestOf(serial);
    const leaving = new AbortController();
    const deadline = AbortSignal.timeout(HANG_SECONDS * 1000);
    const leaves = serial % 7 === 3 && typeof expect !== "number";
    // Half of those that leave do so at the first text, and half at any moment from the queue on.
    if (leaves && serial % 2) void sleep((serial * 37) % 900).then(() => leaving.abort());
    const endless = { route: "completions", body: { prompt: `${serial}.`, max_tokens: 900, ignore_eos: true } };
    const sent = leaves ? endless : { route, body };
    const stream = leaves ? serial % 4 !== 1 : serial % 4 < 2;
    const listener = { signal: AbortSignal.any([leaving.signal, deadline]), onText: () => leaves && leaving.abort() };
    try {
      const answer = await ask(server, sent.route, { ...sent.body, stream }, listener);
      if (answer.error === "model_failed" && serial >= REQUESTS / 2 - 4 * CLIENTS && serial <= REQUESTS / 2 + CLIENTS)
        return "lost with the worker";
      if (typeof expect === "number" && answer.status === expect) return "refused";
      if (
        typeof expect !== "number" &&
        !answer.error &&
        answer.texts.length > 0 &&
        answer.texts.every((text) => expect.test(text))
      )
        return "right";
      console.error(`request ${serial} expected ${expect}, and got ${JSON.stringify(answer)}`);
      return "wrong";
    } catch (error) {
      if (!listener.signal.aborted) throw error;
      return deadline.aborted ? "hung" : "disconnected";
    }
  }

  const serials = Array.from({ length: REQUESTS }).keys();
  const client = async () => {
    for (const serial of serials) {
      if (serial === REQUESTS / 2) process.kill(Number(victim), "SIGKILL");
      if (serial % 10 === 0) memory.push(Object.values(watched).map(residentMiB));
      const outcome = await send(serial);
      tally[outcome]++;
    }
  };
  try {
    await Promise.all(Array.from({ length: CLIENTS }, client));
    await sleep(2000);
    const { state, slots, waiting, replicas } = await status();
    const misses = [
      tally.wrong > 0 && "an answer was wrong",
      tally.hung > 0 && "a request hung",
      tally["lost with the worker"] > PARALLEL && "more requests failed than the killed worker held",
      slots.busy + waiting.interactive + waiting.background > 0 && "a slot or a place in the queue was never freed",
      (state !== "ready" || replicas.reduce((sum, { restarts }) => sum + restarts, 0) !== 1) &&
        "the worker did not restart exactly once",
    ].filter((miss) => miss !== false);
    const readings = Object.keys(watched).map((name, at) => {
      const tenths = Array.from({ length: 10 }, (_, tenth) =>
        median(memory.slice(10 * tenth, 10 * tenth + 10).map((each) => each[at] ?? 0)),
      );
      if ((tenths[9] ?? 0) > (tenths[1] ?? 0) * (1 + GROWTH_BAR))
        misses.push(`the ${name}'s memory grew by more than 5%`);
      return [`${name}, resident MiB in each 100`, tenths.map(Math.round).join(", ")];
    });
    return { table: [["of 1,000 requests", ""], ...Object.entries(tally), ...readings], misses };
  } finally {
    await server.stop();
  }
}
