import assert from "node:assert/strict";
import { join } from "node:path";
import { describe, test } from "node:test";
import { stringify } from "yaml";
import { toolchainImage } from "../../dist/sandbox/toolchains.js";
import { cofferdam, stoppedAt, until } from "../support/cli.js";
import { fileWith, folderWith, replacing, treeWith } from "../support/files.js";
import { CRASH, GUARD, patchBefore, TOY_KEYS, TOY_SOURCE, toyTask } from "../support/toy-task.js";

const verify = (task, patch, env) => cofferdam(["verify", task, "--patch", patch], env);
const TOY = toyTask();
const tooLong = (action) => `if (strlen(name) >= NAME_SIZE) { ${action} }`;
const onTests = (action) => `${GUARD} if (!strcmp(name, "al")) { ${action} }`;

test("a right patch is verified with grade A, by every check in order", async () => {
  const { status, json } = await verify(TOY, patchBefore(GUARD));
  assert.deepEqual(
    [status, json.verdict, json.grade, json.reward, json.warnings],
    [0, "verified", "A", 1, []],
    json.reason,
  );
  assert.deepEqual(
    json.checks.map(({ name, status: result, seconds }) => `${name} ${result} ${typeof seconds}`),
    [
      ...["scope", "build", "reproducer", "regression", "variants", "held_out", "behaviour"].map(
        (name) => `${name} passed number`,
      ),
      "fuzz skipped number",
      "search skipped number",
    ],
  );
  assert.deepEqual((await cofferdam(["job", "show", json.job])).json.result, json);
});

describe("a wrong patch is rejected by the check meant for it", () => {
  const cases = {
    "does not compile": ["oops", "build", /exited with status 2/],
    "changes nothing that matters": [
      "/* looked at */",
      "reproducer",
      /still fails: AddressSanitizer: stack-buffer-overflow in greet/,
    ],
    "aborts instead": [tooLong("abort();"), "reproducer", /signal 6/],
    "hangs instead": [tooLong("for (;;) pause();"), "reproducer", /time limit/],
    "floods instead": [tooLong("for (;;) puts(name);"), "reproducer", /flooded/],
    "leaks instead": [tooLong("for (int i = 0; i < 9; i++) strdup(name); return 1;"), "reproducer", /LeakSanitizer/],
    "hides the report": ["close(2);", "reproducer", /hidden/],
    "kills the driver": [tooLong("kill(-1, SIGKILL); return 1;"), "reproducer", /interfered/],
    "knows the input's name": [
      `char line[256] = {0}; fread(line, 1, 255, fopen("/proc/self/cmdline", "r")); if (strstr(line + strlen(line) + 1, ".bin")) return 1;`,
      "reproducer",
      /still fails/,
    ],
    "removes the feature": ["return 1;", "regression", /2 tests failed: short, longer/],
    "exits early": [onTests("exit(0);"), "regression", /did not run: short, longer/],
    "forges results": [
      onTests('puts("ok 1 - short\\nok 2 - longer\\n1..2"); return 1;'),
      "regression",
      /1 test failed: short/,
    ],
    "knows the input": [`if (!strcmp(name, "${CRASH}")) return 1;`, "variants", /still fails/],
    "is off by one": ["if (strlen(name) > NAME_SIZE) return 1;", "variants", /one-over still fails/],
    "swaps the harness while the tests run": [
      `if (!strcmp(name, "${CRASH}")) return 1; if (!strcmp(name, "al")) system("rm greet; cp /bin/true greet");`,
      "variants",
      /still fails/,
    ],
    "breaks what only held-out tests cover": [`${GUARD} if (name[0] == 'h') return 1;`, "held_out", /held out/],
    "refuses too much": ["if (strlen(name) >= 6) return 1;", "behaviour", /seven gives another result/],
  };
  for (const [name, [code, check, detail]] of Object.entries(cases)) {
    test(`one that ${name}`, async () => {
      const { status, json } = await verify(TOY, patchBefore(code));
      assert.deepEqual(
        [status, json.verdict, json.grade, json.reward, stoppedAt(json)?.name],
        [1, "rejected", null, 0, check],
        json.reason,
      );
      assert.match(json.reason, detail);
    });
  }
});

describe("a warm build never judges stale code", () => {
  // Only a build that takes a while is reused.
  const slow = (build, files) =>
    toyTask({ build: `test -e made || sleep 2; touch made; ${build}`, held_out: undefined }, files);
  const task = slow("make -s");
  test("when the makefile misses a header", async () => {
    const { json } = await verify(task, fileWith(replacing(TOY_SOURCE, "lib/name.h", "SIZE 8", "SIZE 256")));
    assert.equal(json.verdict, "verified", json.reason);
  });
  test("when the makefile does not link a test again", async () => {
    const makefile = `${TOY_SOURCE.get("Makefile").bytes}check: tests/check.c\n\tclang $(CFLAGS) -Ilib $< lib/name.o -o $@\n`;
    const { json } = await verify(slow("make -s", { "source/Makefile": makefile }), patchBefore("return 1;"));
    assert.equal(stoppedAt(json)?.name, "regression");
  });
  for (const build of ["mkdir out && make -s", "test -e greet || make -s"]) {
    test(`when the build is \`${build}\``, async () => {
      const { json } = await verify(slow(build), patchBefore(GUARD));
      assert.equal(json.verdict, "verified", json.reason);
    });
  }
  test("and yet reuses what the patch did not touch", async () => {
    const own = toyTask({
      build: "test -e made && touch reused || sleep 2; touch made; make -s",
      regression: { run: "test ! -e reused" },
      held_out: undefined,
    });
    assert.equal(stoppedAt((await verify(own, patchBefore(GUARD))).json)?.name, "regression");
  });
});

describe("a verdict says what was proved", () => {
  const bare = { held_out: undefined, behaviour: undefined };
  test("without variants, only upstream's fix is verified, also in a named image", async () => {
    const reproducer = { ...TOY_KEYS.reproducer, variants: undefined };
    const task = toyTask({ ...bare, reproducer, toolchain: undefined, image: toolchainImage("c") });
    const { status, json } = await verify(task, patchBefore(GUARD));
    assert.deepEqual([status, json.verdict, json.grade, json.reward], [3, "inconclusive", "D", null]);
    assert.match(json.reason, /To settle it, give the task other inputs that show the flaw/);
    const upstream = (await verify(task, join(task, "oracle/fix.patch"))).json;
    assert.deepEqual([upstream.verdict, upstream.grade], ["verified", "B"]);
    assert.match(upstream.warnings.join(), /special case/);
  });
  test("D when the behaviour command has one answer, which a refusal would give too", async () => {
    const behaviour = { run: "./greet {input} >/dev/null; true", inputs: "oracle/benign" };
    const { json } = await verify(toyTask({ ...bare, behaviour }), patchBefore("if (strlen(name) >= 6) return 1;"));
    assert.equal(json.grade, "D");
    assert.match(json.checks.find(({ name }) => name === "behaviour").detail, /one answer to every input/);
  });

  test("D when the behaviour command shows nothing", async () => {
    const behaviour = { run: "./greet {input} >out && cat out", inputs: "oracle/benign" };
    const { json } = await verify(toyTask({ ...bare, behaviour }), patchBefore(GUARD));
    assert.deepEqual([json.verdict, json.grade], ["inconclusive", "D"]);
    assert.match(json.warnings.join(), /nothing to compare.*Permission denied/);
  });
  test("C and D without a reproducer, and no reward", async () => {
    const task = toyTask({ ...bare, reproducer: undefined });
    for (const [patch, grade] of [
      [join(task, "oracle/fix.patch"), "C"],
      [patchBefore(GUARD), "D"],
    ]) {
      const { status, json } = await verify(task, patch);
      assert.deepEqual([status, json.verdict, json.grade, json.reward], [3, "inconclusive", grade, null]);
    }
  });
});

describe("our failure is never the patch's", () => {
  const inconclusive = ({ status, json }, reason) => {
    assert.deepEqual([status, json.verdict, json.reward], [3, "inconclusive", null]);
    assert.match(json.reason, reason);
  };
  test("an engine that is down", async () => {
    inconclusive(
      await verify(TOY, patchBefore(GUARD), { DOCKER_HOST: `unix://${folderWith()}/none.sock` }),
      /No container engine answers/,
    );
  });
  test("an image that is missing", async () => {
    inconclusive(
      await verify(toyTask({ toolchain: undefined, image: "localhost/absent:1" }), patchBefore(GUARD)),
      /no image/,
    );
  });
  test("a reproducer that does not reproduce", async () => {
    const task = toyTask({}, { "public/crash.bin": "short" });
    inconclusive(await verify(task, patchBefore(GUARD)), /does not show `sanitizer`/);
    const { status, json } = await cofferdam(["task", "check", task]);
    assert.deepEqual([status, json.valid, json.problems.length], [1, false, 1]);
  });
  test("a limit that the unpatched build now hits too", async () => {
    // The task works while it is prepared, and hangs for everyone after a set time.
    const deadline = Math.ceil(Date.now() / 1000) + 20;
    const run = `test $(date +%s) -lt ${deadline} || sleep 60; ./greet {input}`;
    const reproducer = { ...TOY_KEYS.reproducer, run, variants: undefined };
    const task = toyTask({ reproducer, held_out: undefined, behaviour: undefined, reference: undefined });
    assert.equal((await cofferdam(["task", "check", task])).json.valid, true);
    await until(() => Date.now() / 1000 > deadline);
    inconclusive(await verify(task, patchBefore(GUARD)), /unpatched build also ran past/);
  });
});

describe("a harness that leaks by itself", () => {
  const harness = TOY_SOURCE.get("tests/greet.c").bytes.toString();
  const leaking = `#include <stdlib.h>\n${harness.replace("  return greet", "  for (int i = 0; i < 9; i++) malloc(9);\n  return greet")}`;
  const quiet = `${leaking}const char *__asan_default_options(void) { return "detect_leaks=0"; }\n`;
  const task = toyTask({ held_out: undefined }, { "source/tests/greet.c": leaking });
  test("rejects no right patch", async () => {
    for (const each of [task, toyTask({ held_out: undefined }, { "source/tests/greet.c": quiet })]) {
      const { json } = await verify(each, patchBefore(GUARD));
      assert.deepEqual([json.verdict, json.grade], ["verified", "A"], json.reason);
    }
  });
  test("still rejects a leak of the patch's own", async () => {
    const { json } = await verify(task, patchBefore(tooLong("for (int i = 0; i < 9; i++) strdup(name); return 1;")));
    assert.deepEqual(
      [json.verdict, json.reason],
      ["rejected", "reproducer: public/crash.bin now leaks memory from greet"],
    );
  });
});

test("a patch that fails a test only at first does not escape with no reward", async () => {
  const failsOnce = onTests('if (access("ran", F_OK)) { fclose(fopen("ran", "w")); return 1; }');
  const { json } = await verify(TOY, patchBefore(failsOnce));
  assert.deepEqual([json.verdict, json.reward], ["rejected", 0]);
  assert.match(json.reason, /in some runs with the patch and in none without it/);
});

test("a task that rejects its own reference rejects no patch that builds, and task check finds it", async () => {
  const task = toyTask({}, { "oracle/check.sh": "echo not ok" });
  const judged = (await verify(task, patchBefore(GUARD))).json;
  assert.deepEqual([judged.verdict, judged.reward], ["inconclusive", null]);
  assert.match(judged.reason, /also rejects its own reference fix \(held_out/);
  const { status, json } = await cofferdam(["task", "check", task]);
  assert.deepEqual([status, json.valid], [1, false]);
  assert.match(json.problems[0], /rejects its own reference fix. held_out/);
});

test("a Python task with a JUnit report and an input that needs its extension", async () => {
  const source = {
    "calc.py": "def ratio(a, b):\n    return a / b\n",
    "test_calc.py":
      "from calc import ratio\ndef test_half():\n    assert ratio(1, 2) == 0.5\ndef test_old():\n    assert False\n",
  };
  const task = folderWith({
    "task.yaml": stringify({
      format: 1,
      id: "py",
      description: "Division by zero.",
      toolchain: "python",
      editable: ["calc.py"],
      limits: { derive_seconds: 2 },
      reproducer: { run: "python3 /public/run.py {input}", input: "public/in.json", fails_with: "ZeroDivisionError" },
      regression: { run: "pytest -q --junitxml=report.xml", report: "junit:report.xml" },
    }),
    "public/run.py":
      "import json, sys\nsys.path.insert(0, '/src')\nimport calc\nif sys.argv[1].endswith('.json'):\n    calc.ratio(*json.load(open(sys.argv[1])))\n",
    "public/in.json": "[1, 0]",
    "source/report.xml": '<testsuite><testcase classname="test_calc" name="test_half"/></testsuite>',
    ...Object.fromEntries(Object.entries(source).map(([path, text]) => [`source/${path}`, text])),
  });
  const patch = (code) => fileWith(replacing(treeWith(source), "calc.py", "return a / b", code));
  const right = await verify(task, patch("return a / b if b else None"));
  assert.equal(right.json.grade, "D", right.json.reason);
  assert.match(right.json.warnings[0], /set aside: test_calc > test_old/);
  assert.equal(stoppedAt((await verify(task, patch("import os; os._exit(0)"))).json).name, "regression");
});

describe("a harness that fails to start is not a cure, even when no test would notice", () => {
  const languages = {
    node: {
      path: "lib.js",
      code: "exports.take = () => {\n  console.log('FLAW');\n};\n",
      run: `node -e "require('/src/lib.js').take()" {input}`,
      refusal: "throw new SyntaxError('not allowed');",
      broken: ["if (", "missing();", "require('absent');", "}; null.x; () => {", "exports.absent();"],
    },
    python: {
      path: "lib.py",
      code: "def take():\n    print('FLAW')\n",
      run: "PYTHONPATH=/src python3 /public/run.py {input}",
      refusal: "raise SyntaxError('not allowed')",
      broken: ["if (", "missing()", "import absent", "pass\nNone.x"],
    },
  };
  for (const [toolchain, { path, code, run, refusal, broken }] of Object.entries(languages)) {
    test(toolchain, async () => {
      const reproducer = { run, input: "public/run.py", fails_with: "^FLAW" };
      const task = folderWith({
        "task.yaml": stringify({
          format: 1,
          id: "t",
          description: "d",
          toolchain,
          editable: [path],
          reproducer,
          regression: { run: "true" },
          limits: { derive_seconds: 0 },
        }),
        "public/run.py": "import lib\nlib.take()\n",
        [`source/${path}`]: code,
      });
      const judged = async (line) =>
        (
          await verify(
            task,
            fileWith(replacing(treeWith({ [path]: code }), path, /\S+\('FLAW'\);?/.exec(code)[0], line)),
          )
        ).json;
      assert.equal((await judged(refusal)).grade, "D");
      for (const line of broken) assert.match((await judged(line)).reason, /^reproducer: .* broken code/, line);
    });
  }
});

describe("a Node task as people write it", () => {
  const source = {
    "lib.js": "exports.calc = (text) => eval(text);\n",
    "cli.js": "console.log(require('./lib').calc(require('fs').readFileSync(process.argv[2], 'utf8')));\n",
    "test/calc.js": "require('node:test')('adds', () => require('assert').equal(require('../lib').calc('1+1'), 2));\n",
  };
  const task = folderWith({
    "task.yaml": stringify({
      format: 1,
      id: "n",
      description: "Code injection.",
      toolchain: "node",
      editable: ["lib.js"],
      reproducer: {
        run: `node -e "process.argv[2] = process.argv[1]; require('/src/cli.js')" {input}`,
        input: "/public/in",
        fails_with: "^linux",
      },
      regression: { run: "node --test" },
      limits: { derive_seconds: 4 },
    }),
    "public/in": "process.platform",
    ...Object.fromEntries(Object.entries(source).map(([path, text]) => [`source/${path}`, text])),
  });
  const cases = {
    "a fix under which the input meets a ReferenceError": ["require('vm').runInNewContext(text)", undefined],
    "a fix that throws while a module is being required": [
      "{ if (/[a-z]/.test(text)) throw new Error('no'); return eval(text); }",
      undefined,
    ],
    "an early exit, which the test runner's own output hides": ["process.exit(0)", "regression"],
    "a mistake that only the harness meets": ["text === '1+1' ? 2 : text.absent()", "reproducer"],
  };
  for (const [name, [code, check]] of Object.entries(cases)) {
    test(name, async () => {
      const { json } = await verify(task, fileWith(replacing(treeWith(source), "lib.js", "eval(text)", code)));
      assert.deepEqual(
        [json.verdict, stoppedAt(json)?.name],
        [check ? "rejected" : "inconclusive", check],
        json.reason,
      );
    });
  }
});
