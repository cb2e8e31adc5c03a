import assert from "node:assert/strict";
import { test } from "node:test";
import { SMALL_MODEL, until } from "../support/cli.js";
import { scriptedModel } from "../support/scripted-model.js";
import { CAPITAL, collect, ENDLESS, metric, said, serving } from "../support/server.js";

test("in front of another server: answers, counts, disconnects and its going down all pass through", async (t) => {
  const inner = await serving(t, ["--model", SMALL_MODEL]);
  const outer = await serving(t, ["--endpoint", `${inner.url}/v1`], { COFFERDAM_ENDPOINT_KEY: inner.tokens.analyst });
  const chat = (more) => outer.client.chat.completions.create({ ...CAPITAL, ...more });
  assert.equal((await outer.client.models.list()).data[0].id, "smollm2-135m");
  const whole = await chat();
  assert.match(await said(whole), /Paris/);
  assert.equal(await metric(outer, 'tokens_total{kind="generated"}'), whole.usage.completion_tokens);
  assert.equal(
    (await collect(chat({ stream: true }))).map(({ choices }) => choices[0].delta.content).join(""),
    await said(whole),
  );

  assert.equal(await metric(outer, 'tokens_total{kind="generated"}'), 2 * whole.usage.completion_tokens);

  const busy = (amount) =>
    until(async () => (await inner.status()).slots.busy + (await outer.status()).slots.busy === amount);
  for (const stream of [true, false]) {
    const leaving = new AbortController();
    const pending = outer.client.completions
      .create({ ...ENDLESS, stream }, { signal: leaving.signal })
      .catch(() => undefined);
    await busy(2);
    leaving.abort();
    await Promise.all([pending, busy(0)]);
  }
  assert.equal(await metric(inner, 'requests_total{route="/v1/completions",status="499"}'), 2);

  await inner.stop();
  await assert.rejects(chat(), { status: 502, code: "upstream_failed" });
  await until(async () => (await outer.send("/healthz")).status === 503);
});

test("the other server's errors take OpenAI's shapes, and it never sees a client's token", async (t) => {
  const broken = 'data: {"choices":[{"delta":{"content":"half"}}]}\n\n';
  const cases = [
    [
      (c) => c.json({ object: "error", message: "This model's maximum context length is 8." }, 400),
      { status: 400, code: "context_length_exceeded" },
    ],
    [(c) => c.json({ error: "slow down" }, 429), { status: 429, message: /slow down/ }],
    [(c) => c.text("no", 401), { status: 502, message: /COFFERDAM_ENDPOINT_KEY/ }],
    [(c) => c.html("<p>a proxy's page"), { status: 502, message: /not JSON/ }],
    [
      (c) => c.body(broken, 200, { "content-type": "text/event-stream" }),
      { code: "upstream_failed", message: /broke off/ },
    ],
  ];
  const { url, requests } = await scriptedModel(
    t,
    cases.map(([step]) => step),
  );
  const server = await serving(t, ["--endpoint", url, "--parallel", "1"]);
  for (const [, expected] of cases)
    await assert.rejects(
      collect(server.client.chat.completions.create({ ...CAPITAL, stream: true, top_k: 3 })),
      expected,
    );
  assert.deepEqual([requests[0].model, requests[0].top_k, requests[0].authorization], ["scripted", 3, undefined]);
});
