import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { gzipSync } from "node:zlib";
import { stoppedAt } from "../support/cli.js";
import { guarding, LIBRARIES, oneFileTask, pathTask } from "../support/path-task.js";
import { assertNothingFound, assertOpen, judged, outline, searchOf } from "../support/search.js";

describe("a flaw of depth, in a task that names its entry", () => {
  const code = `class Refused(Exception):
    pass


class Reader:
    def __init__(self, text):
        self.text, self.at, self.depth = text, 0, 0

    def group(self):
        items = []
        while self.text[self.at : self.at + 1] == "(":
            self.at += 1
            items.append(self.group())
            if self.text[self.at : self.at + 1] != ")":
                raise Refused("no closing bracket")
            self.at += 1
        return len(items) + sum(items)


def read(text):
    return Reader(text).group()
`;
  const keys = {
    toolchain: "python",
    reproducer: { entry: "nest:read", input: "public/input", fails_with: "^RecursionError" },
    limits: { derive_seconds: 15 },
  };
  const files = { "public/input": "(".repeat(1200) + ")".repeat(1200) };
  const CALL = "            items.append(self.group())\n";
  const limit = (most, down = "            self.depth -= 1\n") => [
    CALL,
    `            self.depth += 1\n            if self.depth > ${most}:\n                raise Refused("too deep")\n${CALL}${down}`,
  ];
  const edit = oneFileTask("nest.py", code, keys, files);

  test("a limit far above real use raises nothing", async () => assertNothingFound(await judged(edit(...limit(300)))));
  test("a limit that is set too low is found", async () => {
    assertOpen(await judged(edit(...limit(20))), /harmless input "(\(\))?\({21}\){21}"/);
  });
  test("so is a counter that is never counted down", async () => {
    assertOpen(await judged(edit(...limit(300, ""))), /harmless input/);
  });
  test("so is one that all readers share, and that an error leaves too high", async () => {
    const [from, to] = limit(300);
    const shared = to
      .replaceAll("self.depth", "Reader.open")
      .replace("Reader.open += 1", 'Reader.open = getattr(Reader, "open", 0) + 1');
    const resetting = shared.replace("                raise", "                Reader.open = 0\n                raise");
    assertOpen(await judged(edit(from, resetting)), /gives another result after \d+ others in one process/);
  });
  test("so is an error that is swallowed", async () => {
    const swallowing = "    try:\n        return Reader(text).group()\n    except RecursionError:\n        return -1";
    assertOpen(await judged(edit("    return Reader(text).group()", swallowing)), /catches an error at nest.py/);
  });
});

test("a regular expression that is still exponential is found, and a linear one raises nothing", async () => {
  const code = "exports.isList = (text) => /^(\\w+,?)*$/.test(text);\n";
  const harness = `const text = require("fs").readFileSync(process.argv[2], "latin1");
const run = () => require("/src/list.js").isList(text);
try {
  console.log(require("vm").runInNewContext("run()", { run }, { timeout: 1500 }));
} catch {
  console.log("too slow");
}
`;
  const keys = {
    toolchain: "node",
    cwe: [1333],
    reproducer: { run: "node /public/main.js {input}", input: "public/input", fails_with: "^too slow" },
    limits: { derive_seconds: 20 },
  };
  const files = { "public/main.js": harness, "public/input": `${"a".repeat(40)}!` };
  const edit = oneFileTask("list.js", code, keys, files);
  const linear = await judged(edit("(\\w+,?)*", "(?:\\w+,)*\\w*"));
  assertNothingFound(linear);
  const digitsLeft = await judged(edit("(\\w+,?)*", "(?:[A-Za-z_]*(?:\\d+\\d?)*)(?:\\w*)(?:(?<=\\w),\\w*)*"));
  assert.match(digitsLeft.warnings.join() + digitsLeft.reason, /too slow|processor time/);
});

test("with upstream's fix, a route to the flaw inside a gzip stream rejects the patch", async () => {
  const code = `import gzip


def read(data):
    for line in gzip.decompress(data).split(b"\\n"):
        name, _, value = line.partition(b"=")
        if name in (b"width", b"height") and value.isdigit():
            yield 100 // int(value)
`;
  const keys = {
    toolchain: "python",
    reproducer: { entry: "sizes:read(bytes)", input: "public/input", fails_with: "^ZeroDivisionError" },
  };
  const guard = (condition) => [
    "            yield",
    `            if ${condition}:\n                raise ValueError("zero")\n            yield`,
  ];
  const edit = oneFileTask("sizes.py", code, keys, { "public/input": gzipSync("width=0") }, guard("int(value) == 0"));
  const verdict = await judged(edit(...guard('name == b"width" and int(value) == 0')));
  assert.equal(verdict.verdict, "rejected", outline(verdict));
  assert.match(stoppedAt(verdict).evidence, /gzip\(".*height=0/);
  assertNothingFound(await judged(edit(...guard("not int(value)"))));
});

test("what the project's tests pass to the entry is known to be valid, though no file spells it out", async () => {
  const code = "exports.ratio = (text) => {\n  const [a, b] = text.split(':').map(BigInt);\n  return a / b;\n};\n";
  const keys = {
    toolchain: "node",
    reproducer: { entry: "ratio.js:ratio", input: "public/input", fails_with: "Division by zero" },
    regression: { run: "node test.js" },
  };
  const files = { "public/input": "100:0", "source/test.js": "require('./ratio.js').ratio(7 ** 11 + ':' + 3 ** 9);\n" };
  const edit = oneFileTask("ratio.js", code, keys, files);
  const rounding =
    "if (!b) throw new Error('zero');\n  return a / b + BigInt(a % 99991n === 7n ** 11n % 99991n && b > 9999n);";
  assertOpen(await judged(edit("return a / b;", rounding)), /harmless input "1977326743:19683"/);
});

test("a harness whose output varies never gets a right patch rejected, and is named", async () => {
  const { harness, run, isDots } = LIBRARIES.python;
  const harmless = Object.fromEntries([..."abcdefghijklmnopqrstuvwx"].map((name) => [`oracle/harmless/${name}`, name]));
  const files = { "public/main.py": `${harness[1]}print(__import__("os").urandom(1)[0] % 2)\n`, ...harmless };
  const task = pathTask("python", { behaviour: { run, inputs: "oracle/harmless" } }, files);
  const verdict = await judged(["verify", task, "--patch", guarding("python", isDots)]);
  assertOpen(verdict, /the unpatched build's own result varies/i);
});

describe("the search finds nothing against a right patch, with a harness that was written to run once", () => {
  for (const [toolchain, { isDots }] of Object.entries(LIBRARIES)) {
    test(toolchain, async () => {
      const verdict = await judged(["verify", pathTask(toolchain), "--patch", guarding(toolchain, isDots)]);
      assertNothingFound(verdict);
      // In fresh processes, this budget would give fewer than a hundred.
      assert.ok(Number(/^(\d+) tries/.exec(searchOf(verdict).detail)[1]) > 300, searchOf(verdict).detail);
    });
  }
});
