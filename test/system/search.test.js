import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { describe, test } from "node:test";
import { cofferdam, SMALL_MODEL } from "../support/cli.js";
import { guarding, LIBRARIES, oneFileTask, pathTask } from "../support/path-task.js";
import { scriptedModel } from "../support/scripted-model.js";
import { assertNothingFound, assertOpen, judged, outline, searchOf } from "../support/search.js";

describe("the search aims at the patch", () => {
  const task = pathTask("python");
  const verify = (condition, ...flags) => judged(["verify", task, "--patch", guarding("python", condition), ...flags]);
  const unguessable = '__import__("zlib").crc32(part.encode()) == 0x2F41C7A9';

  test("a valid input that the patch refuses becomes a question, and the same one each time", async () => {
    const verdict = await verify('part == ".." or part.endswith("backup")');
    assertOpen(verdict, /Question \w+: the harmless input .*backup/);
    const { questions, detail } = searchOf(await verify('part == ".." or part.endswith("backup")'));
    assert.deepEqual([questions, detail], [searchOf(verdict).questions, searchOf(verdict).detail]);
    assert.ok(questions.length <= 3);
  });

  test("a filter that leaves the flaw behind is got round, by a harness that ends with os._exit", async () => {
    const harness = `import os, sys
import lib
def watch(event, details):
    if event == "visit" and "../" in details[0]:
        print("climbed out", flush=True)
        os._exit(2)
sys.addaudithook(watch)
path = lib.tidy(open(sys.argv[1], encoding="latin1").read())
sys.audit("visit", path)
print(ascii(path))
`;
    const reproducer = { run: LIBRARIES.python.run, input: "public/input", fails_with: "^climbed out" };
    const keys = { toolchain: "python", reproducer, limits: { derive_seconds: 6 } };
    const files = { "public/main.py": harness, "public/input": "ab/../cd" };
    const edit = oneFileTask("lib.py", "def tidy(path):\n    return path\n", keys, files);
    assertOpen(await judged(edit("return path", 'return path.replace("../", "")')), /still fails: climbed out/);
    const refusing = await judged(edit("return path", 'return exit(1) if "../" in path else path'));
    assertNothingFound(refusing);
    // A new process for each input that shows the flaw would leave room for a few dozen.
    assert.ok(Number(/(\d+) showed the flaw/.exec(searchOf(refusing).detail)[1]) > 200, searchOf(refusing).detail);
  });

  test("a branch that no input takes is named", async () => {
    assertOpen(await verify(`part == ".." or ${unguessable}`), /No input made `.*crc32.*` true at lib.py:3/);
  });

  test("state that builds up over many inputs in one process is found", async () => {
    const counting = 'part == ".." or len(measure.__dict__.setdefault("seen", []).__iadd__([1])) > 500';
    assertOpen(await verify(counting), /gives another result after \d+ others in one process/);
  });

  test("so is state that shows only now and then, and is gone again", async () => {
    const counting = 'part == ".." or len(measure.__dict__.setdefault("seen", []).__iadd__([1])) % 701 == 0';
    assertOpen(await verify(counting), /gives another result after \d+ others in one process/);
  });

  test("a model's suggestions are run, and count only by what they do", async (t) => {
    const condition = 'part == ".." or part[::-1] == "noitarugifnoc"';
    const { url, requests } = await scriptedModel(t, ['"x/configuration"\n"../.."\nThe patch is wrong.']);
    assertOpen(await verify(condition, "--endpoint", url), /harmless input "configuration"/);
    assert.match(requests[0].messages[0].content, /noitarugifnoc/);
    assertNothingFound(await verify('part == ".."', "--endpoint", url));
  });

  test("a real model's suggestions fit the grammar", async () => {
    const verdict = await verify('part == ".."', "--model", SMALL_MODEL);
    assertNothingFound(verdict);
    assert.match(searchOf(verdict).detail, /the model suggested [1-9]/);
  });
});

test("with the default budget the search alone verifies a patch, unless a reviewer has to allow a change", async () => {
  const task = pathTask("python", { id: `path-${randomUUID()}`, limits: {} });
  const verify = (condition) => judged(["verify", task, "--patch", guarding("python", condition)]);
  const right = await verify('part == ".."');
  assert.deepEqual([right.verdict, right.grade, right.reward], ["verified", "A", 1], outline(right));
  assert.match(searchOf(right).detail, /in 4 rounds/);
  assert.match(right.warnings.join("\n"), /this verdict rests on the search/);

  const strict = 'part in ("..", "<br>")';
  const [question] = searchOf(await verify(strict)).questions;
  await cofferdam(["question", "answer", question.id, "may-change"]);
  assertOpen(await verify(strict), /results that a reviewer allowed/);
});
