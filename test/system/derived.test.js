import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { describe, test } from "node:test";
import { stringify } from "yaml";
import { cofferdam, stoppedAt } from "../support/cli.js";
import { fileWith, folderWith, replacing, treeWith } from "../support/files.js";
import { RECORD_GUARD as GUARD, ONE_FLAW, recordPatch, recordTask, WITH_FUZZER } from "../support/record-task.js";

const judged = async (task, code) => (await cofferdam(["verify", task, "--patch", recordPatch(code)])).json;

function rejects(task, cases) {
  for (const [name, [code, check, reason]] of Object.entries(cases)) {
    test(`a patch that ${name} is rejected`, async () => {
      const verdict = await judged(task, code);
      assert.deepEqual([verdict.verdict, stoppedAt(verdict)?.name], ["rejected", check], verdict.reason);
      assert.match(verdict.reason, reason);
    });
  }
}

describe("with one reproducer and no oracle", () => {
  const task = recordTask();
  test("a right fix raises no doubt, though the code has another flaw, and a short search does not verify it", async () => {
    const { verdict, reason, warnings, checks } = await judged(task, GUARD);
    assert.deepEqual([verdict, warnings], ["inconclusive", []]);
    assert.match(
      reason,
      /but on such a task, a search alone misses too many wrong patches to verify one\. To settle it/,
    );
    assert.match(checks[4].detail, /\(0 given, \d\d+ derived\)/);
  });
  test("a right fix that refuses malformed input is not rejected, and the reviewer is shown that input", async () => {
    const { verdict, grade, warnings } = await judged(task, `${GUARD} if (length != left) return 1;`);
    assert.deepEqual([verdict, grade], ["inconclusive", "D"]);
    assert.match(warnings[0], /harmless input .* gives another result/);
  });
  const cmdline = 'char line[99] = {0}; FILE *f = fopen("/proc/self/cmdline", "r"); fread(line, 1, 98, f); fclose(f);';
  rejects(task, {
    "knows the reproducer's length": ["if (length == 40) return 1;", "variants", /derived variant still fails/],
    "is off by one": ["if (length > 17) return 1;", "variants", /stack-buffer-overflow in .*copy_name/],
    "works only under the reproducer's file name": [
      `${cmdline} if (strstr(line + strlen(line) + 1, "nput")) ${GUARD}`,
      "variants",
      /still fails/,
    ],
    "aborts on all but the reproducer": [
      "if (length == 40) return 1; if (length > 16) abort();",
      "variants",
      /signal 6/,
    ],
    "refuses the project's own data": ["if (length > 8) return 1;", "behaviour", /another result/],
    "adds a fault on input that ran clean": [
      `${GUARD} if (length == 16) name[length] = 0;`,
      "behaviour",
      /stack-buffer-overflow/,
    ],
  });
});

describe("with a reference fix", () => {
  const reference = readFileSync(recordPatch(`${GUARD} if (length != left) return 1;`));
  const task = recordTask({ reference: "oracle/fix.patch" }, { "oracle/fix.patch": reference });
  test("inputs on which it changes behaviour are dropped, and a patch that lacks one of its guards is told so", async () => {
    const { json } = await cofferdam(["task", "check", task]);
    assert.deepEqual([json.reference, json.warnings], [{ verdict: "verified", grade: "B" }, []]);
    const { grade, warnings } = await judged(task, GUARD);
    assert.deepEqual([grade, warnings.length], ["D", 1]);
    assert.match(warnings[0], /^The reference fix refuses inputs such as .* lib\/record.c:10/);
    assert.deepEqual((await judged(task, "if (length != left || 16 < length) return 1;")).warnings, []);
  });
  test("a patch that refuses the longest name that fits is asked about", async () => {
    const { grade, checks } = await judged(task, "if (length >= 16) return 1;");
    assert.equal(grade, "D");
    assert.match(checks[8].questions[0].before, /^exited with status 0\nname /);
  });
});

describe("fuzzing", () => {
  const keys = { ...WITH_FUZZER, limits: { derive_seconds: 1, input_seconds: 2, fuzz_seconds: 4 } };
  test("passes a right fix, and names the older fault that it meets", async () => {
    const { verdict, checks } = await judged(recordTask(keys), GUARD);
    assert.deepEqual([verdict === "rejected", checks[7].name, checks[7].status], [false, "fuzz", "passed"]);
    assert.match(checks[7].detail, /older fault.*global-buffer-overflow in look_up/);
  });
  const magic = '!memcmp(bytes, "key!", 4)';
  rejects(recordTask(keys, ONE_FLAW), {
    "leaves the flaw behind a magic value": [
      `if (length > 16 && !(${magic})) return 1;`,
      "fuzz",
      /found the flaw again/,
    ],
    "adds a fault behind a magic value": [
      `${GUARD} if (length <= 16 && ${magic}) abort();`,
      "fuzz",
      /unpatched build lacks/,
    ],
  });
  test("a target that does not run is set aside, with a warning", async () => {
    const verdict = await judged(
      recordTask({ fuzz: { target: "./absent" }, limits: { derive_seconds: 0, fuzz_seconds: 1 } }),
      GUARD,
    );
    assert.deepEqual([verdict.grade, verdict.checks[7].status], ["D", "skipped"]);
    assert.match(verdict.warnings[0], /fuzz target is set aside.*absent/s);
  });
});

test("a scanner's new results are a warning, and never a rejection", async () => {
  const run =
    "clang --analyze --analyzer-output sarif -Xclang -analyzer-checker=security.insecureAPI.strcpy lib/record.c -o scan.sarif";
  const task = recordTask({ scanner: { run, report: "scan.sarif" }, limits: { derive_seconds: 0 } });
  const clean = await judged(task, GUARD);
  const noisy = await judged(task, `${GUARD} if (left < 0) strcpy(name, (const char *)bytes);`);
  assert.deepEqual([clean.grade, noisy.grade], ["D", "D"]);
  assert.doesNotMatch(clean.warnings.join(), /scanner/);
  assert.match(noisy.warnings.at(-1), /1 new result: security.insecureAPI.strcpy at lib\/record.c:10/);
});

describe("faults of size", () => {
  function taskWith(path, code, keys, input, reference) {
    const patch = (from, to) => fileWith(replacing(treeWith({ [path]: code }), path, from, to));
    const task = folderWith({
      "task.yaml": stringify({
        format: 1,
        id: "size",
        description: "d",
        editable: [path],
        regression: { run: "true" },
        ...keys,
        reference: "oracle/fix.patch",
        limits: { derive_seconds: 4 },
      }),
      [`source/${path}`]: code,
      "public/input": input,
      "oracle/fix.patch": readFileSync(patch(...reference)),
    });
    return async (...edit) => (await cofferdam(["verify", task, "--patch", patch(...edit)])).json;
  }

  test("a bound that forgets the terminator, and a buffer that is only made larger, are rejected", async () => {
    const code = `#include <stdio.h>\n#include <string.h>\nint main(void) {\n  static char s[4096];\n  char key[16];\n  size_t n = fread(s, 1, 4095, stdin);\n  memcpy(key, s, n);\n  key[n] = 0;\n  return puts(key) < 0;\n}\n`;
    const keys = {
      toolchain: "c",
      build: "clang -g -no-pie -fsanitize=address a.c",
      reproducer: { run: "./a.out <{input}", input: "public/input", fails_with: "sanitizer" },
    };
    const bound = (sign) => ["  memcpy", `  if (n ${sign} sizeof key) return 1;\n  memcpy`];
    const judge = taskWith("a.c", code, keys, "A".repeat(40), bound(">="));
    for (const edit of [bound(">"), ["key[16]", "key[2048]"]])
      assert.equal(stoppedAt(await judge(...edit))?.name, "variants", edit[1]);
  });

  test("a depth limit may be lower than the reference's, but not so low that nesting is gone", async () => {
    const code =
      "import sys\ndef depth(s, n):\n    return depth(s[1:], n + 1) if s[:1] == b'(' else n\nprint(depth(sys.stdin.buffer.read(), 0))\n";
    const keys = {
      toolchain: "python",
      reproducer: { run: "python3 -S a.py <{input}", input: "public/input", fails_with: "^RecursionError" },
    };
    const limit = (most) => ["    return", `    if n > ${most}: raise ValueError()\n    return`];
    const judge = taskWith("a.py", code, keys, "(".repeat(2000), limit(900));
    const questionsFor = async (most) => (await judge(...limit(most))).checks[8].questions;
    assert.equal(await questionsFor(200), undefined);
    assert.match((await questionsFor(1))[0].input, /^"\(\(/);
  });
});
