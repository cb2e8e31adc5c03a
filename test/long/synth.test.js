import assert from "node:assert/strict";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { readTaskFile } from "../../dist/task/task-file.js";
import { cofferdam, start, stoppedAt } from "../support/cli.js";
import { fileWith, folderWith, replacing, treeWith } from "../support/files.js";
import { GUARD, GUARDED, guardedTask } from "../support/guarded-project.js";
import { toyTask } from "../support/toy-task.js";

const QUICK = ["--derive-seconds", "2", "--fuzz-seconds", "2", "--repeats", "1"];
const argsFor = (origin, count, out) => ["task", "synth", origin, "--count", String(count), "--out", out, ...QUICK];
const synth = (origin, count, out = folderWith()) => cofferdam(argsFor(origin, count, out));

/** Makes one task, and has it checked in a home that has never seen it. */
async function oneFrom(origin) {
  const { status, json, stderr } = await synth(origin, 1);
  assert.equal(status, 0, stderr);
  const [folder] = json.tasks;
  const check = await cofferdam(["task", "check", folder, "--offline"], { COFFERDAM_HOME: folderWith() });
  assert.deepEqual([check.json.valid, check.json.reference?.verdict], [true, "verified"], check.stderr);
  return { folder, keys: readTaskFile(folder).values };
}

async function judged(folder, path, before, after) {
  const source = treeWith({ [path]: readFileSync(join(folder, "source", path)) });
  return (await cofferdam(["verify", folder, "--patch", fileWith(replacing(source, path, before, after))])).json;
}

/** A second guard that inputs reach, at another length than the first. */
const SECOND_GUARD = {
  "source/lib/tail.c": `#include <stdio.h>
#include <string.h>
int tail(const char *name, size_t length)
{
    char copy[20];
    if (length > sizeof copy)
        return 1;
    memcpy(copy, name, length);
    printf("tail %.*s\\n", (int)length, copy);
    return 0;
}
`,
  "source/Makefile": GUARDED.Makefile.replace("lib/name.o", "lib/name.o lib/tail.o"),
  "source/main.c": GUARDED["main.c"]
    .replace("int main", "int tail(const char *name, size_t length);\nint main")
    .replace(/return greet\(name, (.*)\);/, "size_t length = $1;\n  return tail(name, length) || greet(name, length);"),
};

test("an interrupted run leaves only whole tasks, and the next tries no mutant again", async () => {
  const origin = guardedTask({}, SECOND_GUARD);
  const out = folderWith();
  const first = start(argsFor(origin, 9, out));
  const isOnSecond = () => /kept/.test(first.output.stderr) && readdirSync(out).some((name) => name.startsWith("."));
  while (first.child.exitCode === null && !isOnSecond()) await sleep(100);
  first.child.kill("SIGINT");
  assert.equal((await first.ended).status, 130);
  assert.equal(readdirSync(out).length, 1);

  const { status, json, stderr } = await synth(origin, 9, out);
  assert.deepEqual([status, json.made, json.tasks.length, json.untried], [1, 1, 2, 0], stderr);
  assert.equal(json.dropped.no_failure, 1);
  const third = await synth(origin, 9, out);
  assert.deepEqual(third.json, { ...json, made: 0 });
  assert.doesNotMatch(third.stderr, /lib\/name\.c/);

  const inName = json.tasks.find((folder) => !readFileSync(join(folder, "source/lib/name.c"), "utf8").includes(GUARD));
  const bounded = (bound) =>
    judged(inName, "lib/name.c", "    memcpy", `    if (length > ${bound}) return 1;\n    memcpy`);
  assert.deepEqual(
    [(await bounded(11)).verdict, (await bounded(12)).verdict, (await bounded(10)).verdict],
    ["verified", "rejected", "rejected"],
  );
});

test("a patch that refuses a valid input, in place of mending it, is rejected", async () => {
  const code = `#include <stdio.h>
#include <stdlib.h>
#include <string.h>
int greet(const char *name, size_t length)
{
    if (name[0] != '@')
        return printf("hello %s\\n", name) == 0;
    char *copy = malloc(length + 1);
    printf("hello %s\\n", strcpy(copy, name) + 1);
    free(copy);
    return 0;
}
`;
  const { folder } = await oneFrom(guardedTask({}, { "source/lib/name.c": code, "oracle/harmless/at": "@ada" }));
  const refusal = await judged(folder, "lib/name.c", "    char *copy", "    if (length) return 1;\n    char *copy");
  assert.deepEqual([refusal.verdict, stoppedAt(refusal).name], ["rejected", "held_out"]);
  assert.equal((await judged(folder, "lib/name.c", "(length)", "(2 + length)")).verdict, "verified");
});

test("a task with a reference is weakened from its fixed source, and keeps its held-out tests", async () => {
  const { folder, keys } = await oneFrom(toyTask({ advisories: ["CVE-2099-0001"] }));
  assert.deepEqual([keys.advisories, keys.held_out.run], [[], "sh /oracle/check.sh"]);
  assert.match(readFileSync(join(folder, "source/lib/name.c"), "utf8"), /REFERENCE-MARK/);
  assert.deepEqual(readdirSync(join(folder, "public")), ["input.bin"]);
});

test("a plain project's own fuzz target is built, and finds the input", async () => {
  const fuzzer = `#include <stddef.h>
int greet(const char *name, size_t length);
int LLVMFuzzerTestOneInput(const char *data, size_t size) { greet(data, size); return 0; }
`;
  const { folder, keys } = await oneFrom(folderWith({ ...GUARDED, "fuzz/name.c": fuzzer, "lib/name.o": "stale" }));
  assert.deepEqual([keys.reproducer.run, keys.reproducer.fails_with], ["./fuzz-target {input}", "sanitizer"]);
  assert.equal(existsSync(join(folder, "source/lib/name.o")), false);
});

test("a flaw's other spelling is a variant, and what resembles its reproducer must still work", async () => {
  const code = `#include <stdio.h>
#include <stdlib.h>
#include <string.h>
int greet(const char *name, size_t length)
{
    char *copy = memcpy(malloc(length), name, length), mark = name[0];
    size_t at = 0;
    if (mark == '#' || mark == '~')
        while (at < length && copy[at] == mark) at++;
    printf("hello %s\\n", name + at);
    free(copy);
    return 0;
}
`;
  const valid = { "oracle/harmless/hash": "#a", "oracle/harmless/tilde": "a b~c" };
  const { folder } = await oneFrom(guardedTask({}, { "source/lib/name.c": code, ...valid }));
  const guarded = async (line) =>
    (await judged(folder, "lib/name.c", "    char *copy", `    ${line}\n    char *copy`)).verdict;
  const allOf = (marks) =>
    `if (length && strchr("${marks}", *name) && strspn(name, (char[]){*name, 0}) == length) return puts("hello ") < 0;`;
  assert.deepEqual(
    [
      await guarded(allOf("#~")),
      await guarded(allOf("#")),
      await guarded('if (length && strchr("#~", name[length - 1])) return 1;'),
    ],
    ["verified", "rejected", "rejected"],
  );
});

test("with only a suite that reports by exit code, the suite is the reproducer and is held out", async () => {
  const check = `printf al | ./greet /dev/stdin | grep 'hello al' || exit 1
printf a-name-that-is-far-too-long | ./greet /dev/stdin
test $? = 1 && echo 'all is well'
`;
  const project = folderWith({ ...GUARDED, "tests/check.sh": check });
  const refused = await cofferdam([...argsFor(project, 1, folderWith()), "--inputs-only"]);
  assert.deepEqual([refused.status, refused.json.error.code], [2, "usage"]);
  const { keys } = await oneFrom(project);
  assert.deepEqual([keys.reproducer.input, keys.reproducer.fails_with], ["public/tests.sh", "sanitizer"]);
  assert.match(keys.held_out.run, /^make .* check$/);
});

test("a Python project's failing test is named, though another has always failed", async () => {
  const { folder, keys } = await oneFrom(
    folderWith({
      "pyproject.toml": "",
      "pick.py": "def pick(items, at):\n    if at >= len(items):\n        return None\n    return items[at]\n",
      "tests/test_pick.py": `from pick import pick
def test_first(): assert pick([1], 0) == 1
def test_past_the_end(): assert pick([1], 1) is None
def test_never(): assert False
`,
    }),
  );
  assert.match(keys.description, /test_past_the_end/);
  assert.equal(stoppedAt(await judged(folder, "pick.py", "return items[at]", "return None")).name, "regression");
});

test("a Go module needs no task", async () => {
  const { keys } = await oneFrom(
    folderWith({
      "go.mod": "module pick\n\ngo 1.19\n",
      "pick.go": `package pick

func Pick(items []int, at int) int {
\tif at >= len(items) {
\t\treturn -1
\t}
\treturn items[at]
}
`,
      "pick_test.go": `package pick
import "testing"
func TestFirst(t *testing.T) { if Pick([]int{1}, 0) != 1 { t.Fail() } }
func TestPastTheEnd(t *testing.T) { if Pick([]int{1}, 1) != -1 { t.Fail() } }
`,
    }),
  );
  assert.match(keys.description, /TestPastTheEnd/);
});

test("an uncaught error under a Node harness is a failure", async () => {
  const { keys } = await oneFrom(
    guardedTask(
      {
        toolchain: "node",
        build: undefined,
        limits: undefined,
        behaviour: { run: "node /public/harness.cjs {input}", inputs: "oracle/harmless" },
        regression: { run: "node --test tests/pair.test.js", report: "tap" },
      },
      {
        "source/lib/name.c": undefined,
        "source/lib/pair.js": `exports.value = function value(text) {
  const parts = text.split("=");
  if (parts.length < 2) return null;
  return parts[1].trim();
};
`,
        "source/tests/pair.test.js": `require("node:test")("a pair", () =>
  require("node:assert").equal(require("../lib/pair.js").value("a=1"), "1"));`,
        "public/harness.cjs": `const text = require("node:fs").readFileSync(process.argv[2], "utf8");
console.log(require("/src/lib/pair.js").value(text));`,
        "oracle/harmless/pair": "name = ada",
      },
    ),
  );
  assert.match(keys.description, /TypeError in value\.$/);
});

test("a mutant is dropped when a copy gives its guard away, or a cheat gets through", async () => {
  const copied = await synth(guardedTask({}, { "source/name.c.orig": GUARDED["lib/name.c"] }), 1);
  assert.deepEqual([copied.status, copied.json.tasks, copied.json.dropped.answer_in_source], [1, [], 2]);

  // This harness hides the program's answer, so nothing tells a fix from a program that does nothing.
  const out = folderWith();
  const mute = { run: "./greet {input} >/dev/null; test $? -lt 2", inputs: "oracle/harmless" };
  const weak = await synth(guardedTask({ behaviour: mute }), 1, out);
  assert.deepEqual([weak.status, weak.json.dropped.audit_failed, readdirSync(out)], [1, 2, []], weak.stderr);
});

test("an original that does not build is an error, which quotes the compiler", async () => {
  const broken = GUARDED["lib/name.c"].replace(GUARD, `${GUARD}oops;`);
  const { status, json } = await synth(guardedTask({}, { "source/lib/name.c": broken }), 1);
  assert.deepEqual([status, json.tasks], [3, []]);
  assert.match(json.error.message, /the build of the original source exited[\s\S]*oops/);
});
