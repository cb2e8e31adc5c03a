import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { Agent, request } from "undici";
import { cofferdam, SMALL_MODEL, until } from "../support/cli.js";
import { withNvidiaSmi } from "../support/fake-gpus.js";
import { fileWith, folderWith } from "../support/files.js";
import { hollowModel, inTwoParts } from "../support/gguf.js";
import { CAPITAL, collect, ENDLESS, metric, said, serving, user } from "../support/server.js";
import { toyTask } from "../support/toy-task.js";

const SMALL = ["--model", SMALL_MODEL];
const occupy = async (server) => {
  const stream = await server.client.completions.create({ ...ENDLESS, stream: true });
  await until(async () => (await server.status()).slots.busy > 0);
  return stream;
};

test("a full queue answers 429; analysts go first; a client that leaves frees its place and its slot", async (t) => {
  const server = await serving(t, [...SMALL, "--parallel", "1", "--queue", "2"]);
  const benchmark = (await cofferdam(["token", "create", "b", "--role", "analyst", "--background"], server.env)).json;
  const waiting = (...expected) =>
    until(async () => Object.values((await server.status()).waiting).join() === expected.join());
  const holder = await occupy(server);
  const order = [];
  const send = (name, { chat }, more, options) =>
    chat.completions.create({ ...CAPITAL, ...more }, options).then(() => order.push(name));
  const leaving = new AbortController();
  const leaver = send("leaver", server.client, { service_tier: "flex" }, { signal: leaving.signal });
  const pending = [send("benchmark", server.clientOf(benchmark.token))];
  await waiting(0, 2);
  await assert.rejects(send("third", server.client, { service_tier: "flex" }), (error) => {
    assert.deepEqual([error.status, error.code], [429, "rate_limit_exceeded"]);
    return Number(error.headers.get("retry-after")) >= 1;
  });
  pending.push(send("analyst", server.client));
  leaving.abort();
  await assert.rejects(leaver, /aborted/);
  await waiting(1, 1);
  holder.controller.abort();
  await Promise.all(pending);
  assert.deepEqual(order, ["analyst", "benchmark"]);
  assert.equal(await metric(server, 'requests_total{route="/v1/completions",status="499"}'), 1);
  assert.ok((await metric(server, 'tokens_total{kind="generated"}')) < 4000);
});

test("a killed worker fails only its own request and comes back; conversations keep their cache", async (t) => {
  const server = await serving(t, [...SMALL, "--replicas", "2", "--parallel", "1"]);
  const doomed = await occupy(server);
  const { pid } = (await server.status()).replicas.find(({ busy }) => busy);
  const other = await server.client.chat.completions.create({
    ...CAPITAL,
    stream: true,
    ignore_eos: true,
    max_tokens: 40,
  });
  process.kill(pid, "SIGKILL");
  await assert.rejects(collect(doomed), { code: "model_failed", message: /SIGKILL/ });
  assert.equal((await collect(other)).at(-1).choices[0].finish_reason, "length");
  await until(async () => (await (await server.send("/healthz")).json()).status === "ok");
  assert.deepEqual((await server.status()).replicas.map(({ restarts }) => restarts).sort(), [0, 1]);

  const talks = ["cats", "ships"].map((topic) => ({ messages: [user(`Describe ${topic}. `.repeat(12))], known: 0 }));
  for (const talk of [...talks, ...talks.toReversed(), ...talks]) {
    const { choices, usage } = await server.client.chat.completions.create({
      ...CAPITAL,
      messages: talk.messages,
      max_tokens: 3,
    });
    assert.ok(usage.prompt_tokens_details.cached_tokens >= talk.known);
    talk.known = usage.prompt_tokens;
    talk.messages.push(choices[0].message, user("More."));
  }
});

test("a change of model drops no request, and a model that does not load leaves the old one", async (t) => {
  const env = { COFFERDAM_HOME: folderWith() };
  const model = async (...args) => cofferdam(["model", ...args], env);
  const parts = folderWith(inTwoParts(SMALL_MODEL));
  for (const path of [SMALL_MODEL, join(parts, "Big-00002-of-00002.gguf"), await hollowModel()])
    assert.equal((await model("import", path)).status, 0);
  const server = await serving(t, ["--context", "4096"], env);
  const holder = await occupy(server);
  const running = await server.client.chat.completions.create({
    ...CAPITAL,
    stream: true,
    ignore_eos: true,
    max_tokens: 100,
  });
  const change = model("use", "big");
  await until(async () => (await server.status()).state === "loading");
  const later = server.client.chat.completions.create({ ...CAPITAL, model: "smollm2-135m" });
  const last = (await collect(running)).at(-1);
  assert.deepEqual([last.model, last.choices[0].finish_reason], ["smollm2-135m", "length"]);
  assert.equal((await server.status()).slots.busy, 1);
  holder.controller.abort();
  assert.deepEqual([(await change).json, (await later).model], [{ default: "big", serving: true }, "big"]);
  assert.match(await said(later), /Paris/);

  assert.match((await model("use", "hollow")).json.error.message, /hollow.gguf did not load/);
  assert.match((await model("remove", "big")).json.error.message, /running server uses big/);
  assert.deepEqual(
    [(await server.client.chat.completions.create(CAPITAL)).model, (await model("list")).json.default],
    ["big", "big"],
  );
  const cut = fileWith(readFileSync(SMALL_MODEL).subarray(0, 9e6), "cut.gguf");
  const { status, json } = await model("verify", "big", cut);
  assert.deepEqual([status, json.models.map(({ valid }) => valid)], [1, [true, false]]);
});

test("an episode uses the running server's model, and a stop lets requests finish or tells them why not", async (t) => {
  const server = await serving(t, SMALL);
  const task = toyTask({ held_out: undefined, behaviour: undefined, reference: undefined });
  const { json } = await cofferdam(
    ["remediate", task, "--max-turns", "1", "--max-tokens", "30", "--background"],
    server.env,
  );
  assert.deepEqual([json.model, json.turns], ["smollm2-135m", 1], json.reason);
  assert.equal(await metric(server, 'tokens_total{kind="generated"}'), json.usage.completion);
  assert.equal(await metric(server, 'queue_seconds_count{priority="background"}'), 1);

  const stream = await server.client.chat.completions.create({ ...CAPITAL, stream: true, ignore_eos: true });
  const endless = await occupy(server);
  const stopped = server.stop();
  assert.equal((await collect(stream)).at(-1).choices[0].finish_reason, "length");
  const impatient = setInterval(() => server.child.kill("SIGINT"), 200);
  t.after(() => clearInterval(impatient));
  await assert.rejects(collect(endless), { code: "model_unavailable" });
  clearInterval(impatient);
  assert.deepEqual([(await stopped).status, existsSync(`/proc/${server.announced.replicas[0].pid}`)], [0, false]);
});

test("it serves HTTPS", async (t) => {
  const [cert, key] = ["cert", "key"].map((name) => join(folderWith(), name));
  const subject = ["-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", cert];
  execFileSync(
    "openssl",
    ["req", "-x509", "-nodes", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-384", ...subject],
    { stdio: "pipe" },
  );
  const { url } = await serving(t, [...SMALL, "--context", "256", "--tls-cert", cert, "--tls-key", key]);
  const dispatcher = new Agent({ connect: { ca: readFileSync(cert) } });
  t.after(() => dispatcher.close());
  assert.deepEqual(
    [url.slice(0, 6), await (await request(`${url}/healthz`, { dispatcher })).body.json()],
    ["https:", { status: "ok" }],
  );
});

test("a GPU that is missing, or that CUDA cannot reach, is an error and never the CPU", async () => {
  const broken = withNvidiaSmi("echo 'Driver/library version mismatch'; exit 18");
  for (const [flags, env, message] of [
    [["--gpu", "GPU-ffff"], withNvidiaSmi(), /GPU-ffff is missing. These can be used: GPU-aaaa-1/],
    [[], { ...broken, CUDA_VISIBLE_DEVICES: "GPU-aaaa-1" }, /GPU-aaaa-1 is missing.*version mismatch/],
    [[], { ...withNvidiaSmi(), CUDA_VISIBLE_DEVICES: "7" }, /GPU 7 is missing/],
    [[], { ...broken, COFFERDAM_GPU: "required" }, /A GPU is required.*version mismatch/],
    [["--gpu", "MIG-eeee"], withNvidiaSmi(), /CUDA/],
    [["--gpu", "MIG-eeee", "--parallel", "256"], withNvidiaSmi(), /does not fit.*GiB is free/],
  ]) {
    const { status, json } = await cofferdam(["serve", "--port", "0", ...SMALL, ...flags], {
      ...env,
      COFFERDAM_HOME: folderWith(),
    });
    assert.equal(status, 3);
    assert.match(json.error.message, message);
  }
  const { checks } = (
    await cofferdam(["doctor"], {
      ...withNvidiaSmi(),
      COFFERDAM_HOME: folderWith(),
      CUDA_VISIBLE_DEVICES: "0",
      DOCKER_HOST: `unix://${folderWith()}/none.sock`,
    })
  ).json;
  const found = (wanted) => checks.find(({ name }) => name === wanted);
  assert.deepEqual([found("driver").detail, found("cuda 0").status], ["NVIDIA 570.86.15, 1 device", "missing"]);
});
