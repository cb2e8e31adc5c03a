import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { after, before, describe, test } from "node:test";
import OpenAI from "openai";
import { zodResponseFormat } from "openai/helpers/zod";
import { z } from "zod";
import { cofferdam, SMALL_MODEL } from "../support/cli.js";
import { fileWith } from "../support/files.js";
import { publishedTemplate, withTemplate } from "../support/gguf.js";
import { CAPITAL, collect, metric, said, serving, startServer, user } from "../support/server.js";

const parameters = {
  type: "object",
  properties: { city: { enum: ["Paris", "Rome"] }, days: { type: "integer", minimum: 1, maximum: 7 } },
  required: ["city", "days"],
  additionalProperties: false,
};
const WEATHER = {
  model: "default",
  temperature: 0,
  messages: [user("Weather in Rome?")],
  tools: [{ type: "function", function: { name: "weather", parameters, strict: true } }],
  tool_choice: { type: "function", function: { name: "weather" } },
};

async function callsTools({ chat }) {
  const { choices, usage } = await chat.completions.create(WEATHER);
  const [{ message, finish_reason }] = choices;
  const [{ id, function: call }] = message.tool_calls;
  assert.deepEqual([finish_reason, message.content, call.name], ["tool_calls", null, "weather"]);
  assert.match(call.arguments, /^\{"city": "(Paris|Rome)", "days": [1-7]\}$/);
  const streamed = await chat.completions.stream(WEATHER).finalChatCompletion();
  assert.deepEqual(streamed.choices[0].message.tool_calls[0].function.parsed_arguments, JSON.parse(call.arguments));
  const messages = [...WEATHER.messages, message, { role: "tool", tool_call_id: id, content: "Sunny." }];
  const next = await chat.completions.create({ ...WEATHER, messages, tool_choice: "none", max_tokens: 4 });
  assert.equal(next.choices[0].message.tool_calls, undefined);
  assert.ok(next.usage.prompt_tokens_details.cached_tokens >= usage.prompt_tokens);
}

describe("with the official client", () => {
  let server;
  const chat = (more) => server.client.chat.completions.create({ ...CAPITAL, ...more });
  const complete = (more) =>
    server.client.completions.create({ model: "default", temperature: 0, max_tokens: 4, ...more });
  before(async () => {
    server = await startServer(["--model", SMALL_MODEL, "--gpu", "off", "--threads", "1", "--context", "1024"]);
  });
  after(() => server.stop());

  test("it listens on loopback, and lists its model", async () => {
    assert.match(server.url, /^http:\/\/127\.0\.0\.1:/);
    const [listed] = (await server.client.models.list()).data;
    assert.deepEqual([listed.id, listed.max_model_len], ["smollm2-135m", 1024]);
    assert.deepEqual(await server.client.models.retrieve(listed.id), listed);
  });

  test("a stream says what the whole answer says, and ends with its usage", async () => {
    const whole = await chat({ model: "smollm2-135m" });
    assert.match(await said(whole), /Paris/);
    const chunks = await collect(chat({ stream: true, stream_options: { include_usage: true } }));
    const { usage, choices } = chunks.pop();
    assert.equal(chunks.map((chunk) => chunk.choices[0].delta.content).join(""), await said(whole));
    assert.deepEqual(
      [chunks[0].choices[0].delta.role, chunks.at(-1).choices[0].finish_reason, choices],
      ["assistant", whole.choices[0].finish_reason, []],
    );
    assert.deepEqual(usage, { ...whole.usage, prompt_tokens_details: { cached_tokens: usage.prompt_tokens - 1 } });
  });

  test("stop, max_tokens, logit_bias, and content in parts", async () => {
    const ended = async (more) =>
      (await chat(more)).choices.map(({ message, finish_reason }) => [message.content, finish_reason])[0];
    assert.deepEqual(await ended({ stop: ["nce is", "zzz"] }), ["The capital of Fra", "stop"]);
    const messages = [user([{ type: "text", text: CAPITAL.messages[0].content }])];
    assert.deepEqual(await ended({ messages, max_completion_tokens: 2 }), ["The capital", "length"]);
    assert.deepEqual(await ended({ logit_bias: { 17: 100 }, max_tokens: 2 }), ["!!", "length"]);
    assert.deepEqual(await ended({ logit_bias: { 2: 100 }, max_tokens: -1 }), ["", "stop"]);
    assert.deepEqual(await ended({ logit_bias: { 17: -100 }, grammar: 'root ::= "!"' }), ["!", "stop"]);
  });

  test("a seed repeats, and n samples differ and share one evaluation of their prompt", async () => {
    const story = { messages: [user(`Tell a story. ${"Make it long. ".repeat(20)}`)], temperature: 1.5, max_tokens: 8 };
    const evaluated = () => metric(server, 'tokens_total{kind="evaluated"}');
    const earlier = await evaluated();
    const { choices, usage } = await chat({ ...story, n: 6, seed: 1 });
    assert.deepEqual(
      choices.map(({ index }) => index),
      [0, 1, 2, 3, 4, 5],
    );
    assert.ok(new Set(choices.map(({ message }) => message.content)).size > 3);
    assert.ok((await evaluated()) - earlier <= usage.prompt_tokens + 5);
    assert.equal(await said(chat({ ...story, seed: 7 })), await said(chat({ ...story, seed: 7 })));
    const unseeded = await Promise.all(
      [1, 2, 3, 4].map(() => said(chat({ ...story, seed: -1, temperature: 2, top_k: 0 }))),
    );
    assert.equal(new Set(unseeded).size, 4);
  });

  test("clients at once each get their own answer", async () => {
    const marks = ["73105", "28461", "90210", "55523", "14789", "60342"];
    const answers = await Promise.all(
      marks.map((mark) => complete({ prompt: `${`id=${mark};`.repeat(4)}id=`, max_tokens: 5 })),
    );
    assert.deepEqual(
      answers.map(({ choices }) => choices[0].text),
      marks,
    );
  });

  test("completions take lists of prompts, tokens and echo", async () => {
    const texts = async (more) => (await complete(more)).choices.map(({ text }) => text);
    assert.deepEqual(await texts({ prompt: ["1, 2, 3,", "a, b, c,"], echo: true, stop: "," }), [
      "1, 2, 3, 4",
      "a, b, c, d",
    ]);
    assert.deepEqual(await texts({ prompt: [17, 17, 17] }), await texts({ prompt: [[17, 17, 17]] }));
    const chunks = await collect(complete({ prompt: "1, 2, 3,", stream: true, max_tokens: 2 }));
    assert.equal(chunks.map(({ choices }) => choices[0].text).join(""), " 4");
  });

  test("a JSON schema is kept", async () => {
    const finding = z.object({
      id: z.string().regex(/^CVE-\d{4}-\d{4,5}$/),
      score: z.int().min(0).max(10).nullable(),
      tags: z.array(z.enum(["heap", "stack"])).max(2),
    });
    const response_format = zodResponseFormat(finding, "finding");
    const { choices } = await server.client.chat.completions.parse({ ...CAPITAL, response_format, max_tokens: 200 });
    assert.deepEqual(Object.keys(choices[0].message.parsed), ["id", "score", "tags"]);
  });

  test("tools are called under a grammar", () => callsTools(server.client));

  test("errors have OpenAI's shapes, also for a stream", async () => {
    const image = [user([{ type: "image_url", image_url: { url: "x" } }])];
    const schema = { type: "json_schema", json_schema: { name: "a", strict: true, schema: { not: {} } } };
    for (const [more, status, code, param, message] of [
      [
        { messages: [user("word ".repeat(1100))] },
        400,
        "context_length_exceeded",
        null,
        /maximum context length is 1024/,
      ],
      [{ messages: [user("x".repeat(4e6))] }, 400, "context_length_exceeded", null, /context length of 1024/],
      [{ model: "gpt-4o" }, 404, "model_not_found", "model", /Ask for smollm2-135m/],
      [{ messages: [] }, 400, "invalid_value", "messages", /messages/],
      [{ messages: image }, 400, "invalid_value", "messages[0].content[0].type", /no images/],
      [{ temperature: "hot" }, 400, "invalid_value", "temperature", /expected number/],
      [{ logprobs: true }, 400, "invalid_value", "logprobs", /not supported/],
      [{ tool_choice: "required" }, 400, "invalid_value", "tool_choice", /no tools/],
      [{ logit_bias: { 999999: 1 } }, 400, "invalid_value", null, /no token 999999/],
      [{ grammar: "root ::= (" }, 400, "invalid_value", null, /refused the grammar/],
      [{ response_format: schema }, 400, "invalid_value", null, /uses not/],
    ]) {
      for (const stream of [false, true])
        await assert.rejects(chat({ ...more, stream }), {
          status,
          code,
          param,
          message,
          type: "invalid_request_error",
        });
    }
    assert.equal((await server.status()).replicas[0].restarts, 0);
  });

  test("a grammar that no token can continue fails its own request, and no other", async () => {
    const beside = await chat({ stream: true, ignore_eos: true, max_tokens: 30 });
    for (const temperature of [0, 1])
      await assert.rejects(chat({ grammar: 'root ::= "a\\x00b"', temperature }), { status: 400, message: /no token/ });
    assert.equal((await collect(beside)).at(-1).choices[0].finish_reason, "length");
    assert.match(await said(chat()), /Paris/);
  });

  test("a body as other tools send it is read, and one past the limits is refused", async () => {
    const json = JSON.stringify({ ...CAPITAL, max_tokens: 1 }, null, 2).replaceAll("\n", "\r\n");
    for (const [body, status] of [
      [`\ufeff${json}`, 200],
      [Buffer.from(`\ufeff${json}`, "utf16le"), 200],
      ["{", 400],
      ["null", 400],
      [`${"[".repeat(99_999)}${"]".repeat(99_999)}`, 400],
      [" ".repeat(17 * 2 ** 20), 413],
    ])
      assert.equal((await server.send("/v1/chat/completions", { body })).status, status);
  });

  test("every route asks for its role", async () => {
    const routes = [
      ["GET", "/healthz", [200, 200, 200, 200, 200, 200]],
      ...["/metrics", "/v1/models", "/v1/models/default", "/api/model"].map((path) => [
        "GET",
        path,
        [401, 401, 200, 200, 200, 200],
      ]),
      ...["/v1/chat/completions", "/v1/completions"].map((path) => ["POST", path, [401, 401, 403, 400, 400, 400]]),
      ["PUT", "/api/model", [401, 401, 403, 403, 403, 400]],
    ];
    for (const [method, path, statuses] of routes) {
      const body = method === "GET" ? undefined : {};
      const answers = ["", "cdam_wrong", ...Object.values(server.tokens)].map((token) =>
        server.send(path, { method, token, body }),
      );
      assert.deepEqual(
        (await Promise.all(answers)).map(({ status }) => status),
        statuses,
        `${method} ${path}`,
      );
    }
  });

  test("a token works from its creation to its revocation; neither it nor a prompt is stored", async () => {
    const { token } = (await cofferdam(["token", "create", "ci'; --", "--role", "analyst"], server.env)).json;
    const client = server.clientOf(token);
    assert.match(await said(client.chat.completions.create(CAPITAL)), /Paris/);
    assert.equal((await cofferdam(["token", "revoke", "ci'; --"], server.env)).json.revoked.length, 1);
    await assert.rejects(client.models.list(), OpenAI.AuthenticationError);
    assert.ok((await cofferdam(["token", "list"], server.env)).json.tokens.at(-1).revokedAt);
    for (const name of ["cofferdam.log", "cofferdam.db", "cofferdam.db-wal"]) {
      const stored = readFileSync(join(server.env.COFFERDAM_HOME, name));
      assert.ok(!stored.includes(token) && !stored.includes("France"), name);
    }
  });
});

test("a model with Qwen3-Coder's template calls tools in XML, and the client gets JSON", async (t) => {
  const model = fileWith(withTemplate(SMALL_MODEL, publishedTemplate("Qwen3-Coder")), "xml.gguf");
  await callsTools((await serving(t, ["--model", model, "--context", "1024"])).client);
});
