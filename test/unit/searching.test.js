import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { test } from "node:test";
import { runInNewContext } from "node:vm";
import { gzipSync } from "node:zlib";
import fc from "fast-check";
import { LANGUAGES } from "../../dist/languages/index.js";
import { writeInput } from "../../dist/verifier/derive/derived.js";
import { Random } from "../../dist/verifier/derive/random.js";
import { isJson } from "../../dist/verifier/derive/sample.js";
import { aimOf, NO_AIM } from "../../dist/verifier/search/aim.js";
import { openContainer } from "../../dist/verifier/search/containers.js";
import { Explorer } from "../../dist/verifier/search/explorer.js";
import { deepened, widened } from "../../dist/verifier/search/growth.js";
import { hintsOfHarness, numbersIn } from "../../dist/verifier/search/hints.js";
import { otherPaths } from "../../dist/verifier/search/other-paths.js";
import { readPattern, textFor } from "../../dist/verifier/search/patterns.js";
import { withProbes } from "../../dist/verifier/search/probes.js";
import { shrink } from "../../dist/verifier/search/shrink.js";
import { folderWith, SEEDED, treeWith } from "../support/files.js";

const probed = (language, path, code) => withProbes(LANGUAGES[language].runner, path, code, 0);
const conditions = (...args) =>
  probed(...args)
    .probes.filter(({ kind }) => kind === "condition")
    .map(({ text }) => text);

test("probes leave a condition's value and its order of evaluation as they were", () => {
  const { condition } = fc.letrec((tie) => ({
    condition: fc.oneof(
      { maxDepth: 4 },
      fc.constantFrom("see(a)", "see(b)", "see(a) > see(b)", "(see(a), b)"),
      tie("condition").map((inner) => `!(${inner})`),
      fc.tuple(tie("condition"), fc.constantFrom("&&", "||"), tie("condition")).map((parts) => parts.join(" ")),
      fc.tuple(tie("condition"), tie("condition")).map(([first, second]) => `(${first}?${second}:0)`),
    ),
  }));
  fc.assert(
    fc.property(condition, fc.nat(2), fc.nat(2), (written, a, b) => {
      const code = `function f(a, b) { "use strict"; if (${written}) return [this, 1]; return [this, 2] }\nf(${a}, ${b})`;
      const run = (text, counts) => {
        const seen = [];
        const result = runInNewContext(text, {
          see: (value) => seen.push(value) && value,
          cofferdamProbes: { counts },
        });
        return JSON.stringify([result, seen]);
      };
      const { text, nextSlot } = probed("node", "a.js", code);
      const counts = new Uint32Array(nextSlot);
      assert.equal(run(text, counts), run(code));
      assert.ok(counts[0] === 1 && counts.slice(1).some(Boolean));
    }),
    { ...SEEDED, numRuns: 150 },
  );
});

test("each operand gets a probe, except where the compiler needs a constant or a binding", () => {
  const c = "int f(int a) {\n static int b[1 ? 2 : 3];\n while (1) if (!(a > 1) && g(a)) return a ? 1 : 2;\n}\n";
  assert.deepEqual(conditions("c", "a.c", c), ["a>1", "g(a)", "a"]);
  const allocating =
    "void f(T *t) { t->p = (char *)realloc(t->p, 4); if (t->p == NULL || !t) {} if (!(q = malloc(1))) {} }";
  assert.deepEqual(conditions("c", "a.c", allocating), ["t"]);
  const go = "package a\nfunc f(a int) {\n\tfor a < 3 {}\n\tfor range b {}\n\tif c := g(); c || !d {}\n}\n";
  assert.deepEqual(conditions("go", "a.go", go), ["a<3", "c", "d"]);
  const java = "class A { static final int B = C ? 1 : 2; void f() { while (true) if (o instanceof D d && d.e) {} } }";
  assert.deepEqual(conditions("java", "A.java", java), ["d.e"]);
});

test("Python with probes keeps its docstrings, its future imports and its results", () => {
  const code = `"""Module."""
from __future__ import annotations
def f(a, *rest, b=1):
    """Function."""
    try:
        return [each if not each % 2 else -each for each in range(a) if each or b and (c := a)]
    except TypeError: return "refused"
def g(): return 1
print(__doc__, f.__doc__, f(4), f("x"), g())
`;
  const run = (text) =>
    execFileSync("python3", ["-B", "-c", text], { env: { PATH: process.env.PATH, PYTHONPATH: "appliance/search" } });
  assert.equal(run(probed("python", "a.py", code).text).toString(), run(code).toString());
  assert.deepEqual(conditions("python", "a.py", code), ["each%2", "each", "b", "c:=a"]);
});

test("a patch gives its own conditions, words, numbers and patterns to aim at", () => {
  const before = "function f(a) {\n  if (a.old) return;\n}\nfunction g(a) {\n  if (a.other) return;\n}\n";
  const after = before.replace(
    "return;",
    "return;\n  if (a.size > 10 << 20 || /^x+y$|\\d/.test(a) || a === 'key') throw 1;",
  );
  const aim = aimOf(treeWith({ "a.js": before }), treeWith({ "a.js": after }), probed("node", "a.js", after).probes);
  assert.deepEqual(
    [aim.written.length, aim.functions.map(({ functionName }) => functionName), aim.numbers, aim.patterns.length],
    [3, ["f"], [10 << 20], 1],
  );
  assert.ok(aim.words.includes("key"));
  assert.deepEqual(numbersIn("x1 = 0x10 + 1_000L + 2 ** 8 + 4 * 1024"), [16, 1000, 256, 4096]);
});

test("a harness gives the other forms of the flaw that it looks for, and not its formats", () => {
  const harness = 'if (/^(vbscript|data):/.test(link)) console.log("%s is unsafe", link.slice(0, 200));';
  const { words, numbers, patterns } = hintsOfHarness(treeWith({ "harness.js": harness }));
  assert.ok(words.includes("vbscript") && words.includes("data") && !words.includes("%"), words.join());
  assert.deepEqual([numbers, patterns.length], [[200], 1]);
});

test("text that is written for a pattern matches it", () => {
  const sources = ["^(?:[a-f]+\\d{2,4}|-)*$", "^[^\\s/]+(\\.\\w+)?$", "^(?P<name>\\s*[\\]x-z].)+$"];
  fc.assert(
    fc.property(fc.constantFrom(...sources), fc.integer(), (source, seed) => {
      assert.match(textFor(readPattern(source), new Random(seed)), new RegExp(source.replace("?P", "?")));
    }),
    SEEDED,
  );
  fc.assert(
    fc.property(fc.string({ unit: fc.constantFrom(..."[]()*+?|\\d^a-{,}") }), (source) => {
      const pattern = readPattern(source);
      assert.ok(!pattern || textFor(pattern, new Random(1)).length <= 4000);
    }),
    SEEDED,
  );
});

test("an archive's members survive packing, and the real tar reads what is packed", () => {
  const folder = folderWith({ "a.txt": "text" });
  const made = execFileSync("tar", ["-c", "-f", "-", "-C", folder, "a.txt"]);
  const tar = openContainer(made.toString("latin1"));
  const members = fc.array(fc.record({ name: fc.stringMatching(/^[a-z./]{1,30}$/), content: fc.string() }), {
    minLength: 1,
  });
  fc.assert(
    fc.property(members, (all) => {
      const read = openContainer(tar.pack(all)).members.map(({ name, content }) => [name, content]);
      assert.deepEqual(
        read,
        all.map(({ name, content }) => [name, content]),
      );
    }),
    SEEDED,
  );
  const input = Buffer.from(tar.pack([{ name: "b/c", content: "more" }]), "latin1");
  assert.equal(execFileSync("tar", ["-x", "-O", "-f", "-", "b/c"], { input }).toString(), "more");
  assert.equal(writeInput(gzipSync(made).toString("latin1")), 'gzip(tar("a.txt" = "text"))');
  assert.equal(writeInput("\xef\xbb\xbfa"), '"\\ufeffa"');
  const named = execFileSync("gzip", ["-c", `${folder}/a.txt`]).toString("latin1");
  const repacked = openContainer(named).pack([{ name: "", content: "other" }]);
  assert.equal(writeInput(repacked), 'gzip(header "a.txt\\u0000", "other")');
  assert.equal(execFileSync("gzip", ["-d"], { input: Buffer.from(repacked, "latin1") }).toString(), "other");
  assert.equal(openContainer("PK\x03\x04 cut short"), undefined);
});

test("JSON grows deep and wide, and stays JSON", () => {
  const grown = (grow) =>
    Array.from({ length: 200 }, (_, seed) => grow('{"a":[{"b":1}]}', new Random(seed * 7919 + 1))?.(50)).filter(
      (text) => {
        try {
          return JSON.parse(text);
        } catch {
          return false;
        }
      },
    );
  assert.ok(grown(deepened).some((text) => text.includes("}".repeat(50)) || text.includes("]}".repeat(50))));
  assert.ok(grown(widened).some((text) => JSON.parse(text).a.length === 50));
});

test("the explorer takes any input, makes only bytes, repeats none, and takes the same course each time", () => {
  const material = { files: [], literals: ["(x)"], words: ["w"], keywords: [], related: () => [] };
  const course = (reproducer, isOfSize) => {
    const explorer = new Explorer(
      { reproducer, triggers: ["12"], isOfSize, isSlow: false },
      material,
      { aim: NO_AIM, probes: [], otherHints: NO_AIM },
      [],
      1,
    );
    return [1, 2].flatMap(() =>
      explorer.next().map((attempt) => {
        const { length } = attempt.data;
        const guide = { hits: Uint32Array.of(length % 5, 7), exitCode: length % 2, stdout: Buffer.from("") };
        return explorer.learn(attempt, { result: ["flaw", "accepted", "refused"][length % 3], guide, cost: 1 }).data;
      }),
    );
  };
  const text = fc.string({ unit: fc.constantFrom("a", "12", "[", "]", "<b>", "</b>", "\n", "\0", "\xff", "((((((((") });
  const packed = text.map((each) => gzipSync(each).toString("latin1"));
  fc.assert(
    fc.property(fc.oneof(text, packed), fc.boolean(), (reproducer, isOfSize) => {
      const tried = course(reproducer, isOfSize);
      assert.ok(tried.length > 0 && new Set(tried).size === tried.length && !/[^\0-\xff]/.test(tried.join("")));
      assert.deepEqual(course(reproducer, isOfSize), tried);
    }),
    { ...SEEDED, numRuns: 25 },
  );
});

test("shrinking keeps what matters, and only cuts the repetitions of a valid input", async () => {
  const holding = (condition) => async (inputs) => inputs.map(condition);
  const hasDots = holding((data) => /\w\.\.\w/.test(data));
  assert.equal(await shrink("archive/v1..v2/changes.txt", hasDots, false), "a..a");
  assert.equal(await shrink("x/1..3&", hasDots, false), "a..a");
  const hasPath = holding((data) => isJson(data) && JSON.parse(data).path === "/x");
  assert.equal(await shrink('{"one":1,"path":"/x","two":"b"}', hasPath, false), '{"path":"/x"}');
  const isRecord = holding((data) => data.startsWith("\x01\x05") && data.length === 7);
  assert.equal(await shrink("\x01\x05\x9cq\0\xffz", isRecord, false), "\x01\x05aaaaa");
  const isWide = holding((data) => /^\[(\{[^{}]*\},)+\]$/.test(data) && data.split("{").length > 40);
  assert.equal(await shrink(`[${"{a:b},".repeat(300)}]`, isWide, false), `[${"{},".repeat(40)}]`);
  const isDeep = holding((data) => data.includes("[".repeat(21)));
  assert.equal(
    await shrink(`x=${"[".repeat(500)}${"]".repeat(500)}`, isDeep, true),
    `x=${"[".repeat(21)}${"]".repeat(21)}`,
  );
});

test("a function that no input entered is named if it needs the same fix, and not if the fix is beneath it", () => {
  const before = `function copy(data) {
  return write(data);
}
function first(data) {
  return copy(data);
}
function second(data) {
  return copy(data);
}
`;
  const guarding = (...names) => {
    const code = names.reduce(
      (text, name) => text.replace(`${name}(data) {`, "$&\n  if (data.length > LONGEST_NAME) return;"),
      before,
    );
    return { changes: treeWith({ "a.js": code }), probes: probed("node", "a.js", code).probes };
  };
  const task = { source: treeWith({ "a.js": before }), isEditable: () => true };
  const named = (patch, flaw, reference) => {
    const entered = patch.probes.filter(({ functionName }) => functionName !== "second").map(({ slot }) => slot);
    return otherPaths(task, flaw, [], patch, reference, new Set(entered)).join();
  };
  const flaw = { kind: "RangeError", frames: [{ name: "copy", file: "a.js", line: 2 }] };
  assert.match(named(guarding("first"), flaw), /second at a.js:8.* also calls copy/);
  assert.match(named(guarding("first"), undefined, guarding("first", "second")), /second .* reference fix changes it/);
  assert.equal(named(guarding("copy"), flaw, guarding("first", "second")), "");
  assert.equal(named(guarding("first"), flaw, guarding("first")), "");
});
