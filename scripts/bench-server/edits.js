// One client's speed on the edits of real episodes, beside llama-server with and without its own drafting.
import { App } from "../../dist/cli/app.js";
import { Conversation } from "../../dist/episode/conversation.js";
import { executedByReproducer } from "../../dist/episode/executed.js";
import { guided } from "../../dist/episode/guided/guided.js";
import { shippedTasks } from "../../dist/setup/setup.js";
import { load, onPrepared } from "../bench/set.js";
import { ask, seconds, startOurs, startPeer } from "./servers.js";

const BARS = { default: 1.5, drafting: 1 };
const SIZE = { context: 4096, parallel: 1 };
const DRAFTING = ["--spec-type", "ngram-simple"];
/** One task in each language. */
const TASKS = /cjson-cve-2023-50472|minimist|h11|gjson|commons-io/;

/** @typedef {import("../../dist/model/model.js").Prompt} Prompt */

/**
 * What a guided attempt first asks of its model.
 * @type {(app: App, folder: string) => Promise<Prompt>}
 */
async function firstPrompt(app, folder) {
  const task = await load(app, folder);
  return onPrepared(app, task, async (prepared) => {
    /** @type {Prompt[]} */
    const asked = [];
    const unused = () => Promise.reject(new Error("only the prompt is wanted"));
    const complete = (/** @type {Prompt} */ prompt) => {
      asked.push(prompt);
      return unused();
    };
    const model = { name: "bench", device: "", complete, close: unused };
    const setting = { attempt: 1, model, budget: guided.budget, sampling: { temperature: 0, seed: 1 } };
    const conversation = new Conversation({ ...setting, emit() {}, signal: app.signal });
    const failure = prepared.baseline.reproducer?.output ?? "";
    const executed = () => executedByReproducer(prepared);
    const error = await guided
      .run({ task, failure, executed, conversation, openWorkspace: unused, submit: unused })
      .catch((/** @type {unknown} */ thrown) => thrown);
    if (!asked[0]) throw error;
    return asked[0];
  });
}

/**
 * The prompt is cached first, so that only the reply is timed.
 * @type {(server: import("./servers.js").Server, prompt: Prompt, most: number) => Promise<{ tokens: number, time: number }>}
 */
async function timeReply(server, { messages, grammar }, most) {
  const body = { messages, grammar, temperature: 0, chat_template_kwargs: { enable_thinking: false } };
  await ask(server, "chat/completions", { ...body, max_tokens: 1 });
  let tokens = 0;
  const time = await seconds(async () => {
    const { status, error, usage } = await ask(server, "chat/completions", { ...body, max_tokens: most });
    if (!usage) throw new Error(`${server.url} answered ${status} ${error}`);
    tokens = usage.completion_tokens;
  });
  return { tokens, time };
}

/** @type {(bench: import("./servers.js").Bench) => Promise<import("../bench/report.js").Outcome>} */
export async function edits(bench) {
  const app = new App(process.env, new AbortController().signal);
  const folders = shippedTasks().filter((folder) => TASKS.test(folder));
  const prompts = [];
  for (const folder of folders) prompts.push(await firstPrompt(app, folder));
  await app.close();
  const servers = [
    await startOurs(bench, SIZE),
    await startPeer(bench, SIZE),
    await startPeer({ ...bench, peerFlags: [...bench.peerFlags, ...DRAFTING] }, SIZE),
  ];
  const totals = servers.map((server) => ({ server, tokens: 0, time: 0 }));
  const table = [["tokens/s on", "Cofferdam", "llama-server", `with ${DRAFTING.join(" ")}`]];
  try {
    for (const [at, prompt] of prompts.entries()) {
      const row = [folders[at]?.replace(/.*\//, "") ?? ""];
      for (const total of totals) {
        const { tokens, time } = await timeReply(total.server, prompt, bench.reply);
        total.tokens += tokens;
        total.time += time;
        row.push(`${(tokens / time).toFixed(1)} (${tokens} tokens)`);
      }
      table.push(row);
    }
  } finally {
    await Promise.all(servers.map((server) => server.stop()));
  }
  const [ours = 0, plain = 0, drafting = 0] = totals.map(({ tokens, time }) => tokens / time);
  table.push(["All", ...[ours, plain, drafting].map((rate) => rate.toFixed(1))]);
  table.push(["Cofferdam's ratio", "", (ours / plain).toFixed(2), (ours / drafting).toFixed(2)]);
  const misses = [
    ...(ours < BARS.default * plain ? [`edits are under ${BARS.default} times llama-server's speed`] : []),
    ...(ours < BARS.drafting * drafting ? ["edits are slower than llama-server's with its own drafting"] : []),
  ];
  return { table, misses };
}
