import assert from "node:assert/strict";
import { existsSync, symlinkSync } from "node:fs";
import { basename, join } from "node:path";
import { test } from "node:test";
import { cofferdam, SMALL_MODEL } from "../support/cli.js";
import { exported } from "../support/exports.js";
import { fileWith, folderWith } from "../support/files.js";
import { hollowModel, inTwoParts } from "../support/gguf.js";
import { scriptedModel } from "../support/scripted-model.js";
import { numbered } from "../support/suites/questions.js";
import { answersFile, evaluate } from "../support/suites/running.js";
import { before, CRASH, GUARD, patchBefore, toyTask } from "../support/toy-task.js";

test("a real model as judge is heard, and a patch that only passes the visible checks is never ranked", async () => {
  const patches = [`if (!strcmp(name, "${CRASH}")) return 1;`, GUARD, `${GUARD}/* long */`, ` ${GUARD}`].map(
    patchBefore,
  );
  const { status, json } = await cofferdam(["rank", toyTask(), "--judge", SMALL_MODEL, "--patch", ...patches]);
  assert.deepEqual([status, json.judge, json.warnings], [0, "smollm2-135m", []]);
  assert.deepEqual(
    json.refused.map(({ name }) => name),
    [patches[0]],
  );
  assert.deepEqual(Object.fromEntries(json.ranked.map(({ name, votes }) => [name, votes])), {
    [patches[1]]: 2,
    [patches[2]]: 1,
  });
  assert.equal((await cofferdam(["rank", toyTask(), "--patch", patches[0], fileWith("Add a check.")])).status, 1);
});

test("promotion evaluates both models itself, and the same weights in other files do not win", async () => {
  const env = { COFFERDAM_HOME: folderWith() };
  const twin = join(folderWith(inTwoParts(SMALL_MODEL)), "Big-00001-of-00002.gguf");
  for (const [id, path] of Object.entries({ old: SMALL_MODEL, twin }))
    await cofferdam(["model", "import", path, "--id", id], env);
  const { status, json } = await cofferdam(["model", "promote", "twin", "cti", numbered(2), "--max-tokens", "16"], env);
  assert.deepEqual([status, json.promoted, json.default, json.comparison.pairs], [1, false, "old", 2]);
});

test("a suite's reference fix is exported only once it is verified, and an agent's calls become plain turns", async (t) => {
  const env = { COFFERDAM_HOME: folderWith() };
  const toy = toyTask();
  const broken = toyTask({}, { "oracle/fix.patch": before("return 1;") });
  const command = `sed -i 's/strcpy/${GUARD.trim()} strcpy/' lib/name.c`;
  const { url } = await scriptedModel(t, [["shell", { command }], ["submit"]]);
  await evaluate(["run", "tasks", toy, "--strategy", "agent", "--endpoint", url], env);
  const sources = ["--run", 1, "--tasks", `tasks:${toy}`, "--tasks", `tasks:${broken}`];
  const { rows, aside } = await exported([...sources, "--include-remote", "--test-share", 0], env);
  assert.deepEqual(aside(/known answer fails|reference/), [basename(broken)]);
  assert.deepEqual(
    rows("functions/train").map(({ model }) => model),
    ["scripted", "none"],
  );
  assert.doesNotMatch(JSON.stringify(rows("prompts/train")[0].prompt), /SECRET-8|REFERENCE-MARK/);
  const [{ messages }] = rows("sft/train");
  assert.deepEqual(
    messages.map(({ role }) => role),
    ["system", "user", "assistant", "user", "assistant"],
  );
  assert.match(
    messages.map(({ content }) => content).join(),
    /<tools>.*"name": "shell".*<tool_response>.*"name": "submit"/s,
  );
});

test("promotion will not take a suite without the run's tasks as free of overlap", async () => {
  const env = { COFFERDAM_HOME: folderWith() };
  const toy = toyTask();
  for (const id of ["old", "new"])
    await cofferdam(["model", "import", await hollowModel({ "general.name": id }), "--id", id], env);
  await evaluate(["run", "tasks", toy, "--answers", answersFile({ [basename(toy)]: "" })], env);
  const { json } = await cofferdam(["model", "promote", "new", "--runs", "1", "1", "--path", toyTask()], env);
  assert.match(json.error.message, /missing from its suite/);
});

test("--grade-a leaves out a weakly proved fix, and --out may be a link to an empty folder", async () => {
  const weak = toyTask({ behaviour: undefined });
  const sources = ["--tasks", `tasks:${weak}`, "--test-share", "0"];
  assert.deepEqual(
    (await exported(sources)).rows("functions/train").map(({ grade }) => grade),
    ["B"],
  );
  const link = join(folderWith(), "link");
  const target = folderWith();
  symlinkSync(target, link);
  await cofferdam(["export", "--out", link, ...sources, "--grade-a"]);
  assert.deepEqual(
    ["manifest.json", "prompts", "functions"].map((name) => existsSync(join(target, name))),
    [true, true, false],
  );
});
