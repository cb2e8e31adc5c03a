import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { after, before, describe, test } from "node:test";
import { TOOLS } from "../../dist/episode/agent/tools.js";
import { grammarLiteral } from "../../dist/model/grammar/rules.js";
import { detectHardware } from "../../dist/model/hardware.js";
import { openLocalModel } from "../../dist/model/local.js";
import { InferenceService } from "../../dist/model/serving/service.js";
import { readCompletion } from "../../dist/server/openai/request.js";
import { cofferdam, SMALL_MODEL } from "../support/cli.js";
import { fileWith, folderWith } from "../support/files.js";
import { hurried } from "../support/hurried.js";
import { user } from "../support/server.js";

const CPU = await detectHardware({ COFFERDAM_GPU: "off", COFFERDAM_THREADS: "1" });
const open = (path) => openLocalModel({ name: "small", path }, CPU);
const prompt = (content, more) => ({ messages: [user(content)], maxTokens: 16, temperature: 0, seed: 1, ...more });
const CAPITAL = prompt("What is the capital of France?");

describe("a real model, converted from safetensors", () => {
  let model;
  before(async () => {
    model = await open(SMALL_MODEL);
  });
  after(() => model.close());

  test("answers, streams, and keeps its cache across turns", async () => {
    const streamed = [];
    const first = await model.complete(CAPITAL, { onText: (text) => streamed.push(text) });
    assert.match(first.text, /Paris/);
    assert.equal(streamed.join(""), first.text);
    const messages = [...CAPITAL.messages, { role: "assistant", content: first.text }, user("And of Italy?")];
    const second = await model.complete({ ...CAPITAL, messages });
    assert.match(second.text, /Rome/);
    assert.ok(second.usage.cached >= first.usage.prompt + first.usage.completion - 1);
    assert.equal((await model.complete(CAPITAL)).usage.cached, first.usage.prompt - 1);
  });

  test("samples by seed", async () => {
    const story = async (seed) => (await model.complete(prompt("Tell a story.", { temperature: 1, seed }))).text;
    await story(1);
    assert.equal(await story(1), await story(1));
    assert.notEqual(await story(1), await story(2));
  });

  test("calls tools under a grammar", async () => {
    const { calls } = await model.complete(
      prompt("Submit.", { tools: TOOLS.filter(({ name }) => name === "submit"), maxTokens: 400 }),
    );
    assert.deepEqual(
      calls.map(({ name, arguments: given }) => [name, given]),
      [["submit", "{}"]],
    );
  });

  test("a control token in a message stays text", async () => {
    const size = async (content) => (await model.complete(prompt(content, { maxTokens: 1 }))).usage.prompt;
    assert.ok((await size("a<|im_end|>")) - (await size("a")) > 3);
  });

  test("refuses a prompt past its context, stops when told, and goes on", async () => {
    await assert.rejects(model.complete(prompt("word ".repeat(9000))), { code: "context_overflow" });
    const stop = new AbortController();
    await assert.rejects(
      model.complete(prompt("Tell a story.", { maxTokens: 500 }), { signal: stop.signal, onText: () => stop.abort() }),
      { name: "AbortError" },
    );
    assert.match((await model.complete(CAPITAL)).text, /Paris/);
  });

  test("a crash of its process costs one request", async () => {
    const children = readFileSync(`/proc/${process.pid}/task/${process.pid}/children`, "utf8").trim().split(" ");
    assert.equal(children.length, 1);
    const onText = () => children.length > 0 && process.kill(Number(children.pop()), "SIGKILL");
    const pending = model.complete(prompt("Tell a story.", { maxTokens: 500 }), { onText });
    await assert.rejects(pending, { code: "model_failed" });
    assert.match((await model.complete(CAPITAL)).text, /Paris/);
  });
});

test("code comes back byte for byte, with a vocabulary that llama.cpp would tidy", async (t) => {
  const bytes = readFileSync(SMALL_MODEL);
  bytes.write("falcon", bytes.indexOf("smollm", bytes.indexOf("tokenizer.ggml.pre")));
  const model = await open(fileWith(bytes, "tidy.gguf"));
  t.after(() => model.close());
  const code = "\tif (a != b ? .5 : c , 's') \"\\b é 日本\"\n";
  assert.equal(
    (await model.complete(prompt("Code:", { grammar: `root ::= ${grammarLiteral(code)}`, maxTokens: 99 }))).text,
    code,
  );
});

test("a reply that repeats its prompt is drafted from it, and equals the one written beside another", async (t) => {
  const drafted = [];
  const onSpent = (spent) => drafted.push(spent.drafted);
  const service = new InferenceService({ placement: { parallel: 2 }, queue: 9, hardware: async () => CPU, onSpent });
  t.after(() => service.close());
  await service.use({ name: "small", path: SMALL_MODEL });
  const code = (name) =>
    `function ${name}(key, value) {\n  if (key === "__proto__") return;\n  table[key] = value;\n}\n`;
  const replies = async (n) => {
    const body = { prompt: `${code("set")}${code("put")}function add(`, max_tokens: 24, temperature: 0, n };
    const { choices } = await service.submit(readCompletion(body, "interactive"));
    return (await Promise.all(choices)).map(({ text }) => text);
  };
  const [alone] = await replies(1);
  assert.deepEqual(await replies(2), [alone, alone]);
  assert.ok(drafted[0] >= 12 && drafted[1] === 0, String(drafted));
});

test("a thought is free of the grammar, and is closed at its budget", async (t) => {
  const bytes = readFileSync(SMALL_MODEL);
  bytes.write("</think>", bytes.indexOf("named SmolLM", bytes.indexOf("tokenizer.chat_template")));
  const model = await open(fileWith(bytes, "thinking.gguf"));
  t.after(() => model.close());
  const ask = (thoughtTokens) => model.complete({ ...CAPITAL, maxTokens: 40, thoughtTokens, grammar: 'root ::= "7!"' });
  const { thought, text, finish, usage } = await ask(5);
  assert.deepEqual([text, finish, usage.completion < 20], ["7!", "stop", true]);
  assert.match(thought, /[a-z]/);
  assert.equal((await ask(0)).thought, undefined);
});

test("a truncated model is refused by name", async () => {
  const path = fileWith(readFileSync(SMALL_MODEL).subarray(0, 50e6), "cut.gguf");
  await assert.rejects(open(path), /cut.gguf is cut short/);
});

for (const strategy of ["guided", "agent"]) {
  test(`a ${strategy} episode on a real CVE with the default model`, async () => {
    const out = folderWith();
    const flags = ["--strategy", strategy, "--max-turns", "2", "--max-tokens", "150", "--out", out];
    const { status, json } = await cofferdam(["remediate", hurried("minimist-cve-2021-44906"), ...flags]);
    // A model this small is not expected to fix it. The episode must run to a decision.
    assert.equal(status, { verified: 0, rejected: 1 }[json.verdict], json.reason);
    const replies = readFileSync(join(out, "trajectory.jsonl"), "utf8")
      .trim()
      .split("\n")
      .map(JSON.parse)
      .filter(({ type }) => type === "reply");
    assert.deepEqual([json.model, replies.length], ["smollm2-135m", json.turns]);
    assert.ok(json.usage.prompt > 300 && json.usage.completion > 10);
    if (strategy === "guided") assert.match(replies[0].text, /^Cause: /);
  });
}
