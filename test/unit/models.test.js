import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { quantise } from "../../dist/model/convert/gguf.js";
import { fits, readCards } from "../../dist/model/storage/cards.js";
import { SEEDED } from "../support/files.js";

const GiB = 2 ** 30;

test("the default model is the best that fits", () => {
  const best = (cores, memory, gpu) =>
    readCards().find((card) =>
      fits(card, { cores, memoryBytes: memory * GiB, gpus: gpu ? [{ memoryBytes: gpu * GiB }] : [] }),
    )?.id;
  assert.deepEqual(
    [best(16, 128, 80), best(16, 64, 24), best(16, 64), best(2, 24), best(2, 4), best(1, 0.5)],
    ["qwen3-coder-30b", "qwen2.5-coder-14b", "qwen2.5-coder-7b", "smollm3-3b", "smollm2-135m", undefined],
  );
});

test("Q8_0 keeps every value within half a step, and the rounding of its scale", () => {
  const half = (bits) => (bits >> 10 ? (1 + (bits & 1023) / 1024) * 2 ** ((bits >> 10) - 15) : bits * 2 ** -24);
  fc.assert(
    fc.property(
      fc.array(fc.integer({ min: -9999, max: 9999 }), { minLength: 32, maxLength: 32 }),
      fc.integer({ min: -24, max: 0 }),
      (whole, power) => {
        const values = Float32Array.from(whole, (value) => value * 2 ** power);
        const block = quantise(values);
        const step = Math.max(...values.map(Math.abs)) / 127;
        const allowed = step / 2 + 127 * Math.max(step / 2048, 2 ** -25);
        for (const [at, value] of values.entries())
          assert.ok(Math.abs(block.readInt8(2 + at) * half(block.readUInt16LE(0)) - value) <= allowed * 1.001);
      },
    ),
    SEEDED,
  );
});
