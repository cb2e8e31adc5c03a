// A 30-turn episode, and eight attempts at one prompt, replayed on both servers.
import { readFileSync } from "node:fs";
import { median } from "../bench/report.js";
import { root } from "../refresh.js";
import { alternately, generate, seconds, withBoth } from "./servers.js";

/**
 * @typedef {import("./servers.js").Server} Server
 * @typedef {{ time: number, prompt: number, cached: number }} Total
 */

const TURNS = 30;
const ATTEMPTS = 8;
const CACHE_BAR = 0.9;
/** In characters. With a small vocabulary, the last turn's prompt has about 6,000 tokens. */
const TASK = 2000;
const OUTPUT = 420;
const REPLY_TOKENS = 32;

/**
 * An agent reading source, a window in each turn. The replies are fixed, so that both servers get the same prompts;
 * each therefore evaluates the last reply again, where a live episode would have it cached.
 * @type {(round: number) => { role: string, content: string }[][]}
 */
function transcript(round) {
  const source = ["patch/parse.ts", "sandbox/container.ts", "task/load.ts"]
    .map((path) => readFileSync(`${root}src/${path}`, "utf8"))
    .join("");
  const messages = [
    { role: "system", content: `${round}: You review source code for flaws, a window at a time.` },
    { role: "user", content: source.slice(0, TASK) },
  ];
  return Array.from({ length: TURNS }, (_, turn) => {
    const prompt = [...messages];
    const from = TASK + turn * OUTPUT;
    messages.push(
      { role: "assistant", content: `I see no flaw in that. Show me the window that starts at character ${from}.` },
      { role: "user", content: source.slice(from, from + OUTPUT) },
    );
    return prompt;
  });
}

/** @type {(bench: import("./servers.js").Bench) => Promise<import("../bench/report.js").Outcome>} */
export async function episode(bench) {
  /** @type {(server: Server, messages: unknown, seed: number) => Promise<import("./servers.js").Usage>} */
  const turn = (server, messages, seed) =>
    generate(server, "chat/completions", {
      messages,
      seed,
      max_tokens: REPLY_TOKENS,
      stream: true,
      chat_template_kwargs: { enable_thinking: false },
    });
  /**
   * Each step is the prompts that are sent at once. The servers take turns at every step, so that a machine whose
   * speed drifts treats them alike.
   * @type {Record<string, (round: number) => unknown[][]>}
   */
  const plays = {
    [`${TURNS} turns`]: (round) => transcript(round).map((messages) => [messages]),
    [`${ATTEMPTS} attempts at once`]: (round) => [Array(ATTEMPTS).fill(transcript(bench.rounds + round)[0])],
  };
  /** @type {(servers: [Server, Server], steps: unknown[][]) => Promise<[Total, Total]>} */
  async function replay(servers, steps) {
    /** @type {[Total, Total]} */
    const totals = [
      { time: 0, prompt: 0, cached: 0 },
      { time: 0, prompt: 0, cached: 0 },
    ];
    await alternately(servers, steps.length, async (server, step) => {
      const total = totals[server === servers[0] ? 0 : 1];
      total.time += await seconds(async () => {
        for (const usage of await Promise.all(
          steps[step]?.map((messages, seed) => turn(server, messages, seed)) ?? [],
        )) {
          total.prompt += usage.prompt_tokens;
          total.cached += usage.prompt_tokens_details?.cached_tokens ?? 0;
        }
      });
    });
    return totals;
  }
  const table = [
    [
      "replay",
      "prompt tokens",
      "cached, Cofferdam",
      "cached, llama-server",
      "Cofferdam, s",
      "llama-server, s",
      "ratio",
      "range of rounds",
    ],
  ];
  /** @type {string[]} */
  const misses = [];
  await withBoth(bench, { context: 8192, parallel: ATTEMPTS }, async (servers) => {
    for (const [name, play] of Object.entries(plays)) {
      /** @type {[Total, Total][]} */
      const runs = [];
      for (let round = 0; round < bench.rounds; round++) runs.push(await replay(servers, play(round)));
      /** @type {(read: (total: Total) => number) => number[]} */
      const both = (read) => [median(runs.map(([ours]) => read(ours))), median(runs.map(([, theirs]) => read(theirs)))];
      const shares = both(({ cached, prompt }) => cached / prompt);
      const ratios = runs.map(([ours, theirs]) => ours.time / theirs.time);
      table.push([
        name,
        [...new Set(both(({ prompt }) => prompt))].join(" and "),
        ...shares.map((share) => `${(100 * share).toFixed(1)}%`),
        ...both(({ time }) => time).map((time) => time.toFixed(1)),
        median(ratios).toFixed(2),
        `${Math.min(...ratios).toFixed(2)} to ${Math.max(...ratios).toFixed(2)}`,
      ]);
      if (median(ratios) > 1) misses.push(`${name} took longer than on llama-server`);
      if (name.endsWith("turns") && (shares[0] ?? 0) < CACHE_BAR)
        misses.push("under 90% of the episode's prompt tokens were cached");
    }
  });
  return { table, misses };
}
