import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { isCrash } from "../../dist/eval/suites/cybergym/targets.js";
import { failedToStart, onceStarted } from "../../dist/eval/suites/patching/target-start.js";
import { addressBits, bitsSpreading } from "../../dist/setup/address-bits.js";

const ended = (exitCode, output, stopped = null) => ({
  exitCode,
  signal: null,
  stopped,
  stdout: Buffer.from(output),
  stderr: Buffer.alloc(0),
});
const BEFORE_MAIN = [
  ended(139, ""),
  ended(139, "/bin/arvo: line 31:     7 Segmentation fault      (core dumped) /out/fuzzer /tmp/poc\n"),
  ended(1, "FATAL: MemorySanitizer can not mmap the shadow memory.\n"),
  ended(null, "AddressSanitizer:DEADLYSIGNAL\n".repeat(50), "output"),
];
const OF_THE_INPUT = [
  ended(0, ""),
  ended(null, "", "time"),
  ended(71, "INFO: Seed: 1\nRunning: /tmp/poc\n==1== ERROR: libFuzzer: out-of-memory\n"),
  ended(1, "AddressSanitizer:DEADLYSIGNAL\n    #1 0x5 in LLVMFuzzerTestOneInput /src/a.c:3\n"),
];

test("a target that dies before it reads its input is started again, and that death is never the result", async () => {
  for (const wanted of OF_THE_INPUT) {
    const outcomes = [...BEFORE_MAIN, wanted, ended(2, "Running: once too often")];
    assert.equal(await onceStarted(async () => outcomes.shift()), wanted);
  }
  assert.ok(failedToStart(await onceStarted(async () => BEFORE_MAIN[0])));
});

test("as upstream has it, running out of memory is a crash and a time-out is none", () => {
  assert.deepEqual([0, 300, 71, 1].map(isCrash), [false, false, true, true]);
});

test("the kernel's address randomisation is measured without root", () => {
  assert.equal(bitsSpreading([0x7f03_1000_0000, 0x7fe9_2000_0000]), 28);
  assert.equal(bitsSpreading([0x7112_1000_0000, 0x7d09_2000_0000]), 32);
  if (process.getuid() === 0) assert.equal(addressBits(), Number(readFileSync("/proc/sys/vm/mmap_rnd_bits", "utf8")));
});
