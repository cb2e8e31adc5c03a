// A 30-turn episode, and eight attempts at one prompt, replayed on both servers.
import { readFileSync } from "node:fs";
import { median } from "../bench/report.js";
import { root } from "../refresh.js";
import { alternately, generate, seconds, withBoth } from "./servers.js";

const TURNS = 30;
const ATTEMPTS = 8;
const CACHE_BAR = 0.9;
/** In characters. With a small vocabulary, the last turn's prompt has about 6,000 tokens. */
const [TASK, OUTPUT] = [2000, 420];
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
    const [prompt, from] = [[...messages], TASK + turn * OUTPUT];
    messages.push(
      { role: "assistant", content: `I see no flaw in that. Show me the window that starts at character ${from}.` },
      { role: "user", content: source.slice(from, from + OUTPUT) },
    );
    return prompt;
  });
}

/** @type {(bench: import("./servers.js").Bench) => Promise<import("../bench/report.js").Outcome>} */
export async function episode(bench) {
  /** @type {(server: import("./servers.js").Server, messages: unknown, seed?: number) => Promise<import("./servers.js").Usage>} */
  const turn = (server, messages, seed = 1) =>
    generate(server, "chat/completions", {
      messages,
      seed,
      max_tokens: REPLY_TOKENS,
      stream: true,
      chat_template_kwargs: { enable_thinking: false },
    });
  /** @type {Record<string, (server: import("./servers.js").Server, round: number) => Promise<import("./servers.js").Usage[]>>} */
  const plays = {
    async [`${TURNS} turns`](server, round) {
      const usages = [];
      for (const messages of transcript(round)) usages.push(await turn(server, messages));
      return usages;
    },
    [`${ATTEMPTS} attempts at once`]: (server, round) =>
      Promise.all(
        Array.from({ length: ATTEMPTS }, (_, seed) => turn(server, transcript(bench.rounds + round)[0], seed)),
      ),
  };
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
      const runs = await alternately(servers, bench.rounds, async (server, round) => {
        let [prompt, cached] = [0, 0];
        const time = await seconds(async () => {
          for (const usage of await play(server, round)) {
            prompt += usage.prompt_tokens;
            cached += usage.prompt_tokens_details?.cached_tokens ?? 0;
          }
        });
        return { time, prompt, share: cached / prompt };
      });
      /** @type {(key: "time" | "prompt" | "share") => number[]} */
      const both = (key) => [0, 1].map((side) => median(runs.map((pair) => pair[side]?.[key] ?? 0)));
      const ratios = runs.map(([ours, theirs]) => ours.time / theirs.time);
      table.push([
        name,
        [...new Set(both("prompt"))].join(" and "),
        ...both("share").map((share) => `${(100 * share).toFixed(1)}%`),
        ...both("time").map((time) => time.toFixed(1)),
        median(ratios).toFixed(2),
        `${Math.min(...ratios).toFixed(2)} to ${Math.max(...ratios).toFixed(2)}`,
      ]);
      if (median(ratios) > 1) misses.push(`${name} took longer than on llama-server`);
      if (name.endsWith("turns") && (both("share")[0] ?? 0) < CACHE_BAR)
        misses.push("under 90% of the episode's prompt tokens were cached");
    }
  });
  return { table, misses };
}
