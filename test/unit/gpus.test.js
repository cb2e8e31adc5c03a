import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { cudaBuildFor } from "../../dist/model/cuda.js";
import { readProfile } from "../../dist/model/gguf/profile.js";
import { parseGpus, visibleGpus } from "../../dist/model/hardware.js";
import { place } from "../../dist/model/serving/placement.js";
import { bytesNeeded, chooseSize } from "../../dist/model/sizing.js";
import { LISTING, QUERY } from "../support/fake-gpus.js";
import { SEEDED } from "../support/files.js";
import { hollowModel } from "../support/gguf.js";

const GiB = 2 ** 30;
const GPUS = parseGpus(QUERY, LISTING);
const uuids = (gpus) => gpus.map(({ uuid }) => uuid).join();
const machine = (gpus) => ({ cores: 16, memoryBytes: 64 * GiB, freeBytes: 60 * GiB, gpus });
const cards = (...sizes) =>
  machine(sizes.map((size, at) => ({ uuid: `GPU-${at}`, name: "card", freeBytes: size * GiB })));

const SHAPE_32B = {
  block_count: 64,
  embedding_length: 5120,
  context_length: 32768,
  "attention.head_count": 40,
  "attention.head_count_kv": 8,
};
const header = Object.fromEntries(Object.entries(SHAPE_32B).map(([key, u32]) => [`llama.${key}`, { u32 }]));
const MODEL = {
  ...readProfile({ path: await hollowModel(header) }).dimensions,
  weightBytes: 18.5 * GiB,
  vocabulary: 152064,
};
const placed = (placement, hardware) => place(MODEL, placement, hardware).map(({ gpus }) => uuids(gpus));

test("a card in MIG mode stands for its instances, and only visible GPUs count", () => {
  assert.deepEqual(
    [undefined, "1", "2", "gpu-aaaa, MIG-e", "", "-1"].map((visible) => uuids(visibleGpus(GPUS, visible))),
    [
      "GPU-aaaa-1,GPU-aabb-2,MIG-dddd-4,MIG-eeee-5",
      "GPU-aabb-2",
      "MIG-dddd-4,MIG-eeee-5",
      "GPU-aaaa-1,MIG-eeee-5",
      "",
      "",
    ],
  );
  assert.throws(() => visibleGpus(GPUS, "GPU-ffff"), /GPU-ffff is missing.*GPU-aaaa-1 \(NVIDIA H100/);
});

test("the header gives the cache's size: 8 GiB for each 32,768 tokens of a 32B model", () => {
  assert.equal(MODEL.cacheBytesPerToken * 32768, 8 * GiB);
  assert.deepEqual(chooseSize(MODEL, {}, { freeBytes: 79 * GiB, gpus: 1 }), { context: 32768, parallel: 7 });
});

test("each GPU that holds the model gets a replica, and smaller ones are joined", () => {
  assert.deepEqual(placed({}, cards(79, 79)), ["GPU-0", "GPU-1"]);
  assert.deepEqual(placed({ replicas: 1 }, cards(40, 79)), ["GPU-1"]);
  assert.deepEqual(placed({}, cards(16, 16, 16, 16, 79)), ["GPU-4", "GPU-0,GPU-1", "GPU-2,GPU-3"]);
  assert.deepEqual(placed({}, machine(GPUS)), ["GPU-aaaa-1", "MIG-dddd-4"]);
  assert.deepEqual(placed({ pins: [["MIG-d"], ["GPU-aaaa", "GPU-aabb"]] }, machine(GPUS)), [
    "MIG-dddd-4",
    "GPU-aaaa-1,GPU-aabb-2",
  ]);
});

test("a pin that cannot be kept, or a model that does not fit, is refused and never sent to the CPU", () => {
  for (const [placement, hardware, message] of [
    [{}, cards(8), /does not fit on card \(GPU-0\).*20\.\d GiB \(weights 18.5 GiB, cache 1.0 GiB.*8.0 GiB is free/],
    [{ pins: [["MIG-e"]] }, machine(GPUS), /does not fit on .*MIG 1g.10gb/],
    [{ parallel: 8, context: 32768 }, cards(79), /8 sequences of 32768 tokens/],
    [{ context: 65536 }, cards(79), /more than the 32768/],
    [{ pins: [["GPU-aaaa"]] }, machine([]), /GPU-aaaa is missing/],
    [{ pins: [["0"]] }, machine(GPUS), /by its UUID/],
    [{ pins: [["GPU-aa"]] }, machine(GPUS), /More than one/],
    [{ pins: [["GPU-aaaa"], ["GPU-aaaa-1"]] }, machine(GPUS), /pinned twice/],
    [{ pins: [["GPU-aaaa", "MIG-d"]] }, machine(GPUS), /cannot span/],
  ])
    assert.throws(() => place(MODEL, placement, hardware), message);
});

test("a chosen size fits, keeps what was asked for, and leaves no room for another sequence", () => {
  const maybe = (values) => fc.option(fc.constantFrom(...values), { nil: undefined });
  fc.assert(
    fc.property(fc.integer({ min: 45, max: 200 }), maybe([1000, 8192]), maybe([1, 3, 8]), (free, context, parallel) => {
      const size = chooseSize(MODEL, { context, parallel }, { freeBytes: free * GiB, gpus: 1 });
      assert.deepEqual(size, { context: context ?? size.context, parallel: parallel ?? size.parallel });
      assert.ok(bytesNeeded(MODEL, size, 1) <= free * GiB);
      assert.ok(
        parallel ||
          size.parallel === 32 ||
          bytesNeeded(MODEL, { ...size, parallel: size.parallel + 1 }, 1) > free * GiB,
      );
    }),
    SEEDED,
  );
});

test("the newer CUDA build is tried only where the driver can run its kernels on every GPU", () => {
  const buildFor = (driver, ...capabilities) =>
    cudaBuildFor(capabilities.map((capability) => ({ driver, capability })));
  assert.deepEqual(
    [buildFor(580, 9), buildFor(580, 8.9), buildFor(570, 8.9), buildFor(580, 8.9, 9), buildFor(590, 9), buildFor(590)],
    ["12.4", "any", "12.4", "12.4", "any", undefined],
  );
});
