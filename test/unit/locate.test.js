import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { editGrammar } from "../../dist/episode/guided/grammar.js";
import { locate } from "../../dist/episode/guided/locate.js";
import { placesIn } from "../../dist/eval/suites/cve-repair.js";
import { SEEDED, treeWith } from "../support/files.js";

const functionOf = (name, length) =>
  `function ${name}() {\n${Array.from({ length }, (_, at) => `  ${name}Step${at}();\n`).join("")}}\n`;
const brief = (files, description = "A flaw.") => ({
  description,
  source: treeWith(files),
  public: new Map(),
  isEditable: () => true,
});
const spans = (excerpts) => excerpts.map(({ path, from, to }) => [path, from, to]);

test("a function that cve-repair names is shown whole, from its own file, and can be edited to its end", () => {
  const task = brief({ "index.js": functionOf("outer", 30), "src/index.js": functionOf("inner", 30) });
  const places = placesIn(JSON.stringify([{ file_path: "src/index.js", start_line: 1, end_line: 32 }], null, 4));
  const excerpts = locate(task, { failure: "", places }, 40);
  assert.deepEqual(spans(excerpts), [["src/index.js", 0, 32]]);
  assert.match(editGrammar(excerpts, { nearFault: true }), /^anchor ::= .*innerStep29/m);
});

test("a frame's path is from the sandbox's root only if it begins there", () => {
  const task = brief({ "index.js": functionOf("outer", 3), "src/index.js": functionOf("inner", 3) });
  const first = (failure) => locate(task, { failure }, 5)[0].name;
  assert.deepEqual(["src/index.js:2", "/src/src/index.js:2", "file:///src/index.js:2"].map(first), [
    "inner",
    "inner",
    "outer",
  ]);
});

test("what the reproducer runs comes before what only shares the advisory's words", () => {
  const task = brief({ "a.js": functionOf("header", 3) + functionOf("scan", 3) }, "A long header hangs it.");
  const first = (executed) => locate(task, { failure: "", executed }, 5)[0].name;
  assert.deepEqual([first(), first([{ path: "a.js", from: 5, to: 6 }])], ["header", "scan"]);
});

test("a pattern outside any function is found", () => {
  const task = brief({ "a.js": `${functionOf("parse", 9)}const CHARSET = /(a+)+$/;\n` }, "A charset takes long.");
  assert.deepEqual(spans(locate(task, { failure: "" }, 5)), [["a.js", 11, 13]]);
});

test("no line is shown twice or past the budget, and with room every statement is", () => {
  const lengths = fc.array(fc.integer({ min: 1, max: 150 }), { minLength: 1, maxLength: 5 });
  fc.assert(
    fc.property(lengths, fc.integer({ min: 60, max: 900 }), fc.nat(), (sizes, budget, seed) => {
      const code = `function all() {\n${sizes.map((size, at) => functionOf(`f${at}`, size)).join("top();\n")}}`;
      const total = code.split("\n").length;
      const excerpts = locate(brief({ "a.js": code }), { failure: `/src/a.js:${1 + (seed % total)}` }, budget);
      const shown = excerpts.flatMap(({ from, to }) => Array.from({ length: to - from }, (_, at) => from + at));
      assert.ok(shown.length <= budget && new Set(shown).size === shown.length);
      if (budget >= total)
        for (const [at, line] of code.split("\n").entries()) assert.ok(shown.includes(at) || line === "}", line);
    }),
    { ...SEEDED, numRuns: 40 },
  );
});
