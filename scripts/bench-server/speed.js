// Prompt and generation speed with several numbers of clients, beside llama-server.
import { median } from "../bench/report.js";
import { alternately, generate, seconds, withBoth } from "./servers.js";

const BAR = 0.95;

/** Ordinary tokens of any vocabulary. No two prompts start alike, so neither server's cache helps. */
const promptOf = (/** @type {number} */ serial, /** @type {number} */ length) =>
  Array.from({ length }, (_, at) => 1000 + ((serial + at * at * 7919) % 20_000));

/** @type {(bench: import("./servers.js").Bench) => Promise<import("../bench/report.js").Outcome>} */
export async function speed(bench) {
  const kinds = [
    { kind: "prompt", length: bench.prompt, max_tokens: 1, counted: bench.prompt },
    { kind: "generation", length: 2, max_tokens: bench.reply, counted: bench.reply },
  ];
  const table = [["speed of", "clients", "Cofferdam, tokens/s", "llama-server, tokens/s", "ratio", "range of rounds"]];
  /** @type {string[]} */
  const misses = [];
  let serial = 0;
  await withBoth(
    bench,
    { context: Math.max(2048, bench.prompt + 256), parallel: Math.max(...bench.clients) },
    async (servers) => {
      for (const { kind, length, max_tokens, counted } of kinds) {
        for (const clients of bench.clients) {
          const rates = await alternately(servers, bench.rounds, async (server, round) => {
            const prompts = Array.from({ length: clients }, (_, client) =>
              promptOf(serial + round * clients + client, length),
            );
            const sendAll = () =>
              Promise.all(
                prompts.map((prompt) =>
                  generate(server, "completions", { prompt, max_tokens, seed: undefined, stream: true }),
                ),
              );
            return (clients * counted) / (await seconds(sendAll));
          });
          serial += bench.rounds * clients;
          const ratios = rates.map(([ours, theirs]) => ours / theirs);
          const [ours = "", theirs = ""] = [0, 1].map((side) =>
            median(rates.map((pair) => pair[side] ?? 0)).toFixed(1),
          );
          const range = `${Math.min(...ratios).toFixed(2)} to ${Math.max(...ratios).toFixed(2)}`;
          table.push([kind, String(clients), ours, theirs, median(ratios).toFixed(2), range]);
          if (median(ratios) < BAR) misses.push(`${kind} speed with ${clients} is under ${BAR} of llama-server's`);
        }
      }
    },
  );
  return { table, misses };
}
