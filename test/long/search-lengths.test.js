import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { oneFileTask } from "../support/path-task.js";
import { assertNothingFound, assertOpen, judged } from "../support/search.js";

describe("a flaw in a format whose lengths must agree with its content", () => {
  const code = `import struct


def read(data, wants_name=True):
    whole, size = struct.unpack(">HH", data[:4])
    if whole != len(data) - 2 or size != whole - 2:
        raise ValueError("wrong length")
    name = data[4:]
    if wants_name:
        name = name.upper()
    slots = [0] * 100
    for at, byte in enumerate(name):
        slots[at] = byte
    return bytes(slots).hex()
`;
  const keys = {
    toolchain: "python",
    reproducer: { entry: "names:read(bytes)", input: "public/input", fails_with: "^IndexError" },
    limits: { derive_seconds: 6 },
  };
  const files = { "public/input": Buffer.concat([Buffer.from([1, 46, 1, 44]), Buffer.from("name ".repeat(60))]) };
  const SLOTS = "    slots = [0] * 100\n";
  const cutting = (size) => [SLOTS, `    name = name[: ${size}]\n${SLOTS}`];
  const refusing = (indent, size) => `${indent}if len(name) > ${size}:\n${indent}    raise ValueError("too long")\n`;
  const alone = oneFileTask("names.py", code, keys, files);
  const withFix = oneFileTask("names.py", code, keys, files, cutting(100));

  test("a limit that is one too low is found, though the patch does not spell it out", async () => {
    assertOpen(
      await judged(alone(...cutting("int('9' * 2)"))),
      /harmless input .*00660064|harmless input "\\u0000f\\u0000d/,
    );
    assertNothingFound(await judged(alone(...cutting(100))));
  });

  test("a fix under a condition that the harness never changes is named", async () => {
    const UPPER = "        name = name.upper()\n";
    const verdict = await judged(alone(UPPER, UPPER + refusing("        ", 100)));
    assertOpen(verdict, /No input made `wants_name` false at names.py:9, and the patch adds code under/);
  });

  test("refusing what upstream's fix accepts raises a doubt, and does not reject", async () => {
    const verdict = await judged(withFix(SLOTS, refusing("    ", 100) + SLOTS));
    assertOpen(verdict, /The reference fix accepts it, and the patch refuses it/);
    assert.equal(verdict.checks.at(-1).questions, undefined);
  });
});
