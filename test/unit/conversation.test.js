import assert from "node:assert/strict";
import { test } from "node:test";
import { Fault } from "../../dist/base/errors.js";
import { Conversation } from "../../dist/episode/conversation.js";
import { budgetOf } from "../../dist/episode/episode.js";

/** A conversation of `turns` calls, whose results have 1,000 characters each, with a model that reads `context`. */
async function converse(context, turns) {
  const prompts = [];
  const events = [];
  const complete = async ({ messages }) => {
    if (JSON.stringify(messages).length > context) throw new Fault("context_overflow", "Too long.");
    prompts.push(messages);
    return { text: "", calls: [], usage: { completion: 1 }, finish: "stop" };
  };
  const conversation = new Conversation({
    attempt: 1,
    model: { name: "scripted", complete },
    budget: { turns, tokens: 1000, seconds: 60 },
    sampling: { temperature: 0, seed: 1 },
    emit: (event) => events.push(event),
    signal: new AbortController().signal,
  });
  conversation.tell({ role: "user", content: "Fix it." });
  for (let turn = 0; turn < turns; turn++) {
    await conversation.ask({ maxTokens: 10 }, { repeating: false });
    conversation.tell({ role: "tool", callId: "c", content: String(turn).repeat(1000) });
  }
  return { last: prompts.at(-1), folds: events.filter(({ type }) => type === "folded") };
}

test("when the context fills, the oldest results are left out, and the task and the latest stay", async () => {
  const { last, folds } = await converse(6000, 10);
  assert.deepEqual([last[0].content, last.at(-1).content], ["Fix it.", "8".repeat(1000)]);
  assert.match(last[2].content, /left out/);
  assert.ok(folds.length > 0 && folds.length < 4);
  assert.deepEqual((await converse(20_000, 10)).folds, []);
});

test("a context with no room for one result ends the attempt", async () => {
  await assert.rejects(converse(900, 3), { reason: "context_full" });
});

test("a card's budget replaces only what it names", () => {
  assert.deepEqual(budgetOf("agent", "qwen3-coder-30b"), { turns: 60, tokens: 32_768, seconds: 1800 });
  assert.deepEqual(budgetOf("agent", "unheard-of"), { turns: 30, tokens: 16_384, seconds: 1800 });
});
