import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { describe, test } from "node:test";
import { cudaEnvironment } from "../../dist/model/cuda.js";
import { detectHardware } from "../../dist/model/hardware.js";
import { probeRuntime } from "../../dist/model/serving/worker-process.js";
import { cofferdam, SMALL_MODEL, until } from "../support/cli.js";
import { folderWith } from "../support/files.js";
import { CAPITAL, collect, ENDLESS, metric, said, startServer } from "../support/server.js";

const { gpus } = await detectHardware();
const MODEL = process.env.TEST_MODEL ?? SMALL_MODEL;
const LARGE_MODEL = process.env.TEST_LARGE_MODEL;
/** Each test has a home of its own. They share the libraries and the compiled kernels. */
const CUDA = cudaEnvironment(process.env);

async function onGpus(t, ...flags) {
  const server = await startServer(["--model", MODEL, ...flags], CUDA);
  t.after(server.stop);
  assert.match(await said(server.client.chat.completions.create(CAPITAL)), /Paris/);
  return server;
}

describe("on CUDA", { skip: gpus.length === 0 && "this machine has no GPU" }, () => {
  test("doctor reaches every GPU", async () => {
    const env = { ...CUDA, COFFERDAM_HOME: folderWith(), DOCKER_HOST: `unix://${folderWith()}/none.sock` };
    const checks = (await cofferdam(["doctor"], env)).json.checks.filter(({ name }) =>
      /^(driver|cuda|inference)/.test(name),
    );
    assert.deepEqual(
      checks.map(({ status }) => status),
      Array(gpus.length + 2).fill("ok"),
      JSON.stringify(checks),
    );
    if (gpus.some(({ capability }) => [8, 9].includes(capability)))
      assert.notDeepEqual(readdirSync(CUDA.CUDA_CACHE_PATH), [], "the compiled kernels are kept");
  });

  test("a worker takes memory on the GPU that it is pinned to, and returns there after a crash", async (t) => {
    const gpu = gpus.at(-1);
    const { uuid } = gpu;
    const before = (await probeRuntime([gpu])).freeBytes;
    const server = await onGpus(t, "--gpu", uuid, "--context", "4096");
    assert.ok((await probeRuntime([gpu])).freeBytes < before - 2 ** 27);
    const stream = await server.client.completions.create({ ...ENDLESS, stream: true });
    process.kill(server.announced.replicas[0].pid, "SIGKILL");
    await assert.rejects(collect(stream), { code: "model_failed" });
    await until(async () => (await server.status()).state === "ready");
    const [{ pid, device }] = (await server.status()).replicas;
    assert.match(device, /^CUDA/);
    assert.ok(readFileSync(`/proc/${pid}/environ`, "utf8").split("\0").includes(`CUDA_VISIBLE_DEVICES=${uuid}`));
  });

  test("the size that it chooses holds with every sequence busy, and attempts share their prompt", async (t) => {
    const server = await onGpus(t, "--replicas", "1");
    const [{ slots: n }] = server.announced.replicas;
    const evaluated = () => metric(server, 'tokens_total{kind="evaluated"}');
    const earlier = await evaluated();
    const prompt = `${"id=73105;".repeat(200)}id=`;
    const { choices, usage } = await server.client.completions.create({
      model: "default",
      prompt,
      n,
      temperature: 0,
      stop: ";",
    });
    assert.deepEqual(
      choices.map(({ text }) => text),
      Array(n).fill("73105"),
    );
    assert.ok((await evaluated()) - earlier < usage.prompt_tokens + n);
  });

  test("a large model leaves room for a full sequence beside busy ones", {
    skip: !LARGE_MODEL && "`npm run gpu` makes the large model",
  }, async (t) => {
    const server = await startServer(["--model", LARGE_MODEL, "--replicas", "1"], CUDA);
    t.after(server.stop);
    const [{ slots, context }] = server.announced.replicas;
    const lengths = Array.from({ length: slots }, (_, slot) => (slot === 0 ? context - 128 : 600));
    const prompt = lengths.map((length, slot) => Array.from({ length }, (_, at) => 1000 + slot + (at % 977)));
    const { usage } = await server.client.completions.create({ ...ENDLESS, prompt, max_tokens: 64 });
    assert.equal(usage.completion_tokens, 64 * slots);
    const { freeBytes } = (await detectHardware()).gpus.find(
      ({ uuid }) => uuid === server.announced.replicas[0].gpus[0],
    );
    t.diagnostic(`${slots} sequences of ${context} tokens leave ${Math.round(freeBytes / 2 ** 20)} MiB`);
    assert.equal((await server.status()).replicas[0].restarts, 0);
  });

  const whole = gpus.map(({ uuid }) => uuid).filter((uuid) => uuid.startsWith("GPU-"));
  test("one replica spans two GPUs", { skip: whole.length < 2 && "this machine has one GPU" }, async (t) => {
    const { announced } = await onGpus(t, "--gpu", whole.slice(0, 2).join(), "--context", "4096");
    assert.deepEqual(
      announced.replicas.map((replica) => replica.gpus),
      [whole.slice(0, 2)],
    );
  });
});
