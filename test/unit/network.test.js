import assert from "node:assert/strict";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { Hono } from "hono";
import { sha256 } from "../../dist/base/hash.js";
import { runProgram } from "../../dist/base/programs.js";
import { openEndpoint, parseEndpoint } from "../../dist/model/endpoint.js";
import { download } from "../../dist/net/download.js";
import { Guard } from "../../dist/net/guard.js";
import { folderWith, ROOT } from "../support/files.js";
import { listen, scriptedModel } from "../support/scripted-model.js";

// Every address here, the refused ones too, is a server that the test itself started on loopback.

function guardFor(t, ...addresses) {
  const guard = new Guard();
  for (const address of addresses) guard.allow(address);
  t.after(() => guard.close());
  return guard;
}

async function counter(t) {
  const seen = { hits: 0 };
  seen.url = await listen(
    t,
    new Hono().all("*", (c) => c.text(String(++seen.hits))),
  );
  return seen;
}

test("the guard refuses an address that is not configured, also behind a redirect", async (t) => {
  const other = await counter(t);
  const allowed = await listen(
    t,
    new Hono().get("/", (c) => c.redirect(other.url)),
  );
  const guard = guardFor(t, allowed);
  const path = join(folderWith(), "file");
  await assert.rejects(guard.request(other.url, { idleSeconds: 5 }), { code: "connection_refused_by_guard" });
  await assert.rejects(download(guard, { url: allowed, path }), { code: "connection_refused_by_guard" });
  assert.equal(other.hits, 0);
  guard.allow(other.url);
  await download(guard, { url: allowed, path });
  assert.equal(readFileSync(path, "utf8"), "1");
});

test("a sealed process cannot go round the guard", async (t) => {
  const allowed = await counter(t);
  const other = await counter(t);
  const script = `
    import { once } from "node:events"; import http from "node:http"; import net from "node:net"; import tls from "node:tls";
    import { Guard } from "${ROOT}/dist/net/guard.js";
    const guard = new Guard(); guard.allow("${allowed.url}"); guard.sealProcess();
    const port = ${new URL(other.url).port}, host = "127.0.0.1";
    const ways = [net.connect(port, host), new net.Socket().connect(String(port), host), tls.connect({ port, host }), http.get("${other.url}")];
    const codes = await Promise.all(ways.map((way) => once(way, "error").then(([error]) => error.code)));
    codes.push(await fetch("${other.url}").catch((error) => error.cause.code), (await fetch("${allowed.url}")).status);
    console.log(JSON.stringify(codes));`;
  const codes = JSON.parse(await runProgram([process.execPath, "--input-type=module", "-e", script]));
  assert.deepEqual(codes, [...Array(5).fill("connection_refused_by_guard"), 200]);
  assert.equal(other.hits, 0);
});

test("a download resumes, retries, and is discarded when its hash is wrong", async (t) => {
  const ranges = [];
  const app = new Hono().get("/", (c) => {
    if (ranges.push(c.req.header("range")) === 1) return c.text("busy", 503);
    return c.req.header("range") ? c.text("world", 206) : c.text("other");
  });
  const url = await listen(t, app);
  const guard = guardFor(t, url);
  const folder = folderWith();
  const digest = { algorithm: "sha256", hex: sha256("hello world") };
  writeFileSync(join(folder, "a.partial"), "hello ");
  await download(guard, { url, path: join(folder, "a"), digest });
  assert.equal(readFileSync(join(folder, "a"), "utf8"), "hello world");
  assert.deepEqual(ranges, ["bytes=6-", "bytes=6-"]);
  await assert.rejects(download(guard, { url, path: join(folder, "b"), digest }), { code: "hash_mismatch" });
  assert.equal(existsSync(join(folder, "b")) || existsSync(join(folder, "b.partial")), false);
});

const PROMPT = { messages: [{ role: "user", content: "hi" }], maxTokens: 9, temperature: 0, seed: 1 };

async function ask(t, steps, prompt = PROMPT, listener = {}) {
  const { url, requests } = await scriptedModel(t, steps);
  const model = await openEndpoint(guardFor(t), { url, key: "k" });
  return { requests, reply: model.complete(prompt, listener) };
}

test("an endpoint is retried when it is busy or its stream breaks off", async (t) => {
  const cut = (c) =>
    c.body('data: {"choices":[{"delta":{"content":"par"}}]}\n\n', 200, { "content-type": "text/event-stream" });
  const { reply, requests } = await ask(t, [(c) => c.text("slow down", 429, { "retry-after": "1" }), cut, "héllo"]);
  assert.deepEqual(await reply, {
    text: "héllo",
    calls: [],
    usage: { prompt: 100, cached: 40, completion: 10 },
    finish: "stop",
  });
  assert.deepEqual(
    requests.map(({ model, authorization }) => [model, authorization]),
    Array(3).fill(["scripted", "Bearer k"]),
  );
});

test("a refusal is not retried, and an overflow is told apart", async (t) => {
  const denied = await ask(t, [(c) => c.text("no", 401)]);
  await assert.rejects(denied.reply, { code: "model_failed", message: /401.*COFFERDAM_ENDPOINT_KEY/ });
  assert.equal(denied.requests.length, 1);
  const long = await ask(t, [(c) => c.json({ error: { code: "context_length_exceeded" } }, 400)]);
  await assert.rejects(long.reply, { code: "context_overflow" });
});

test("a silent endpoint is left when the caller's time is up", async (t) => {
  const { reply } = await ask(t, [() => new Promise(() => undefined)], PROMPT, { signal: AbortSignal.timeout(200) });
  await assert.rejects(reply, { name: "TimeoutError" });
});

test("a server that does not stream, count tokens or parse calls still works", async (t) => {
  const content = 'Look.\n<tool_call>\n{"name": "search", "arguments": {"text": "a}"}}\n</tool_call>';
  const { reply } = await ask(t, [(c) => c.json({ choices: [{ message: { content } }] })], { ...PROMPT, tools: [] });
  const { text, calls, usage } = await reply;
  assert.deepEqual(
    [text, calls[0].name, JSON.parse(calls[0].arguments), usage.estimated],
    ["Look.", "search", { text: "a}" }, true],
  );
});

test("endpoint addresses as people type them", () => {
  for (const path of ["", "/", "/v1", "/v1/", "/v1/chat/completions"])
    assert.equal(parseEndpoint(`http://h:1${path}`), "http://h:1/v1");
  for (const bad of ["h:1/v1", "", "http://u:p@h/v1"]) assert.throws(() => parseEndpoint(bad), { code: "usage" });
});

test("what set-up allowed is forbidden again afterwards", async (t) => {
  const kept = await counter(t);
  const passing = await counter(t);
  const guard = guardFor(t, kept.url);
  const get = ({ url }) => guard.request(url, { idleSeconds: 5 }).then(({ body }) => body.text());
  await guard.briefly(() => {
    guard.allow(passing.url);
    return get(passing);
  });
  await assert.rejects(get(passing), { code: "connection_refused_by_guard" });
  assert.deepEqual([await get(kept), passing.hits], ["1", 1]);
});
