import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { originalLine } from "../../dist/patch/lines.js";
import { crashIn, sameSignature } from "../../dist/verifier/crashes.js";
import { boundaries, fewRepetitions, growth, shrinking } from "../../dist/verifier/derive/boundaries.js";
import { counts } from "../../dist/verifier/derive/counts.js";
import { outsideJudge } from "../../dist/verifier/derive/formats.js";
import { literalsIn } from "../../dist/verifier/derive/material.js";
import { havoc } from "../../dist/verifier/derive/mutations.js";
import { respelling } from "../../dist/verifier/derive/respelling.js";
import { tokensOf } from "../../dist/verifier/derive/sample.js";
import { explore, startSearch } from "../../dist/verifier/derive/search.js";
import { distrustRelatedInputs, seeds } from "../../dist/verifier/derive/seeds.js";
import { siblings, surroundings, synonyms } from "../../dist/verifier/derive/surroundings.js";
import { SEEDED, treeWith } from "../support/files.js";

const anyInput = fc.oneof(
  fc.uint8Array().map((bytes) => Buffer.from(bytes).toString("latin1")),
  fc.json().map((text) => Buffer.from(text).toString("latin1")),
  fc.string({ unit: fc.constantFrom("a", "12", "[", "]", "\n", "%2e", "((((((((", " ") }),
);

async function searched(reproducer, strategies, resultOf, material = {}, tries = 400) {
  const search = startSearch(reproducer, {
    files: [],
    literals: [],
    words: [],
    keywords: [],
    related: () => [],
    ...material,
  });
  await explore(
    search,
    strategies.map((strategy) => strategy(search)),
    async (data) => resultOf(data),
    { tries, bytes: 4096 },
  );
  distrustRelatedInputs(search);
  return search.finds;
}
const telling = (finds, wanted) =>
  finds.filter((find) => find.telling && find.result === wanted).map(({ data }) => data);
const flawIf = (condition) => (data) => (condition(data) ? "flaw" : "accepted");

test("tokens cover an input exactly", () => {
  fc.assert(
    fc.property(
      anyInput,
      (data) =>
        tokensOf(data)
          .map(({ text }) => text)
          .join("") === data,
    ),
    SEEDED,
  );
});

test("shallow nesting is tried within the first few tries, however long the bisection would take", async () => {
  const nested = (depth) => "[".repeat(depth) + "]".repeat(depth);
  const deep = flawIf((data) => data.length > 1500);
  const finds = await searched(nested(2000), [boundaries, fewRepetitions], deep, {}, 7);
  assert.deepEqual(telling(finds, "accepted"), [2, 3, 6].map(nested));
});

test("the search takes any reproducer, makes only bytes, keeps its budget, and repeats itself", async () => {
  const run = (data) =>
    searched(
      data,
      [boundaries, fewRepetitions, growth, synonyms, counts, shrinking, respelling, surroundings, siblings, havoc],
      (each) => ["flaw", "accepted", "refused"][each.length % 3],
      { words: ["w"], literals: ["(x)"] },
      60,
    );
  await fc.assert(
    fc.asyncProperty(anyInput, async (data) => {
      const finds = await run(data);
      assert.ok(
        finds.length <= 60 &&
          finds.every(
            (find) => find.data.length <= 4096 && Buffer.from(find.data, "latin1").toString("latin1") === find.data,
          ),
      );
      assert.deepEqual(await run(data), finds);
    }),
    { ...SEEDED, numRuns: 100 },
  );
});

test("both sides of any boundary are found, in a length, a number, a depth and a counted field", async () => {
  await fc.assert(
    fc.asyncProperty(fc.integer({ min: 2, max: 90 }), async (limit) => {
      const counted = (size) => `\0${String.fromCharCode(size)}${"A".repeat(size)}\xff`;
      const shapes = [
        [(size) => `n=${"A".repeat(size)};`, (data) => /A*(?=;)/.exec(data.slice(2))?.[0].length],
        [(size) => `n=${size};`, (data) => Number(/=(\d+);/.exec(data)?.[1])],
        [
          (size) => `${"[".repeat(size)}${"]".repeat(size)}`,
          (data) => (data === "[".repeat(data.length >> 1) + "]".repeat(data.length >> 1) ? data.length / 2 : 0),
        ],
        [counted, (data) => (data === counted(data.charCodeAt(1) || 0) ? data.charCodeAt(1) : 0)],
      ];
      for (const [make, sizeOf] of shapes) {
        const finds = await searched(
          make(100),
          [boundaries, counts],
          flawIf((data) => sizeOf(data) > limit),
        );
        assert.ok(
          telling(finds, "flaw").includes(make(limit + 1)) && telling(finds, "accepted").includes(make(limit)),
          make(limit),
        );
      }
    }),
    { ...SEEDED, numRuns: 40 },
  );
});

test("a count is found when it is printable, wide, or larger than its data", async () => {
  const wide = (size) => `\0${String.fromCharCode(size & 255, size >> 8)}`;
  const shapes = [
    [(size) => String.fromCharCode(size) + "A".repeat(size), 64, (data) => data.charCodeAt(0)],
    [(size) => wide(size) + "A".repeat(size), 512, (data) => data.charCodeAt(1) + 256 * data.charCodeAt(2)],
    [(size) => `${wide(size)}abc`, 16_384, (data) => data.charCodeAt(1) + 256 * data.charCodeAt(2)],
  ];
  for (const [make, size, countOf] of shapes) {
    const finds = await searched(
      make(size),
      [counts],
      flawIf((data) => countOf(data) > 16),
    );
    assert.ok(telling(finds, "flaw").includes(make(17)), String(size));
  }
});

test("what the flaw needs is respelt: by another mark, case, encoding, or word of the source", async () => {
  const shows = (data) =>
    /^run (sudo|doas)[;|]/i.test(data.replace(/%(\w\w)/g, (_, code) => String.fromCharCode(Number.parseInt(code, 16))));
  const found = telling(await searched("run sudo;x", [respelling], flawIf(shows), { words: ["doas"] }), "flaw");
  for (const variant of ["run sudo|x", "run SUDO;x", "run %73udo;x", "run doas;x"])
    assert.ok(found.includes(variant), variant);
});

test("an input is known to be valid only on evidence", async () => {
  const files = [
    { path: "t/data/a.x", data: "(a)", fitting: true },
    { path: "t/data/truncated.x", data: "(b)", fitting: true },
    { path: "t/notes", data: "(one two three)", fitting: false },
  ];
  const valid = async (resultOf) =>
    (await searched("", [seeds], resultOf, { files, literals: ["(a string of a test)"] }))
      .filter(({ standing }) => standing === "valid")
      .map(({ data }) => data);
  assert.deepEqual(await valid((data) => (/^\(.*\)$/.test(data) ? "accepted" : "refused")), ["(a)", "(one two three)"]);
  assert.deepEqual(await valid(() => "accepted"), ["(a)"]);

  const judge = outsideJudge("A JSON parser reads too far.", '{"a":1,');
  assert.deepEqual(['{"a":1}', '{"a":1,}', "1"].map(judge), [true, false, false]);
  assert.equal(outsideJudge("A JSON parser pollutes.", '{"__proto__":1}'), undefined);
});

test("data that uses a word which the flaw needs is not known to be valid", async () => {
  const files = ["load module", "load text", "load number"].map((data) => ({ path: "t/data/a", data, fitting: true }));
  const finds = await searched(
    "load module x",
    [respelling, seeds],
    flawIf((data) => /^load module \w/.test(data)),
    { files },
  );
  assert.deepEqual(
    finds.filter(({ standing }) => standing === "valid").map(({ data }) => data),
    ["load text", "load number"],
  );
});

test("the trigger is tried as a later and an earlier item of its list", async () => {
  const resultOf = (data) => (/^\[\w+(;\w+)*\]$/.test(data) ? flawIf((each) => /\bbad\b/.test(each))(data) : "refused");
  const found = telling(await searched("[bad]", [respelling, siblings], resultOf), "flaw");
  assert.ok(found.some((data) => /;bad\]/.test(data)) && found.some((data) => /\[bad;/.test(data)), found.join());
});

test("strings are read out of source in any of the languages", () => {
  assert.deepEqual(literalsIn("f(\"a\\n\\x41\\\"\", 'b\\'', `c\\n`)"), ['a\nA"', "b'", "c\\n"]);
});

test("a signature is the line and its caller, whatever the kind of memory error", () => {
  const crash = (kind, line, caller) =>
    crashIn(
      `==1==ERROR: AddressSanitizer: ${kind}\n    #0 0x1 in memcpy (/src/a+0x1)\n    #1 0x2 in copy /src/a.c:${line}:3\n    #2 0x3 in ${caller} /src/a.c:40:3\n`,
    );
  const same = (...other) => sameSignature(crash("heap-buffer-overflow", 7, "parse"), crash(...other));
  assert.deepEqual(
    [same("SEGV", 8, "parse"), same("SEGV", 30, "parse"), same("SEGV", 7, "print")],
    [true, false, false],
  );
});

test("the crash reader takes any text", () => {
  const pieces = [
    "\n",
    "ERROR: AddressSanitizer: x",
    " #0 0x1 in f /src/a.c:1",
    "a.c:1:2: runtime error: ",
    "Traceback (most recent call last):",
    '  File "/src/a", line 1, in f',
    "  [Previous line repeated",
    "a.Error",
    "\tat a.b(C.java:1)",
    "panic: ",
    "goroutine 1 [running]:",
    "f()",
    "\t/src/a.go:1",
    "Error: x",
    "    at f (/src/a.js:1:1)",
  ];
  fc.assert(
    fc.property(
      fc.array(fc.constantFrom(...pieces), { maxLength: 30, size: "max" }),
      fc.constantFrom("", "\n"),
      (chosen, glue) =>
        (crashIn(chosen.join(glue))?.frames ?? []).every(
          ({ name, line }) => typeof name === "string" && Number.isInteger(line),
        ),
    ),
    SEEDED,
  );
});

test("a patched line maps back to the line that it was", () => {
  const edit = fc.constantFrom("keep", "keep", "drop", "add");
  fc.assert(
    fc.property(fc.array(edit, { maxLength: 20, size: "max" }), (edits) => {
      const before = edits.map((_, at) => `old ${at + 1}\n`);
      const after = edits.flatMap((what, at) => ({ keep: [before[at]], drop: [], add: ["new\n", before[at]] })[what]);
      const [source, changes] = [before, after].map((lines) => treeWith({ "lib/a.c": lines.join("") }));
      assert.deepEqual(
        after.map((_, at) => originalLine(source, changes, "a.c", at + 1)),
        after.map((line) => Number(line.slice(4)) || undefined),
      );
    }),
    SEEDED,
  );
});
