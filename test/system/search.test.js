import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { SMALL_MODEL } from "../support/cli.js";
import { guarding, LIBRARIES, pathTask } from "../support/path-task.js";
import { scriptedModel } from "../support/scripted-model.js";
import { assertNothingFound, assertOpen, judged, searchOf } from "../support/search.js";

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
