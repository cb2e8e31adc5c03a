import assert from "node:assert/strict";
import { appendFileSync, readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { test } from "node:test";
import { cofferdam } from "../support/cli.js";
import { exported } from "../support/exports.js";
import { folderWith } from "../support/files.js";
import { block, scriptedModel } from "../support/scripted-model.js";
import { COPY, CRASH, GUARD, toyTask } from "../support/toy-task.js";

test("a ranked episode takes the verified patch that most agree with, and exports each by its verdict", async (t) => {
  const toy = toyTask({ id: "toy-ranked", project: "greeter", licence: "MIT", date: "2024-05-01" });
  const edits = [
    `if (!strcmp(name, "${CRASH}")) return 1;`,
    "if (strlen(name) >= NAME_SIZE) return 2;",
    `${GUARD}    /* one */`,
    `${GUARD}    /* and */\n    /* two */`,
  ].map((code) => block(COPY, `${code}\n${COPY}`));
  const { url } = await scriptedModel(t, [block(COPY, "oops\n"), ...edits]);
  const env = { COFFERDAM_HOME: folderWith() };
  const { json } = await cofferdam(["remediate", toy, "--endpoint", url, "--attempts", "4", "--rank"], env);
  const { ranked, refused } = json.ranking;
  assert.deepEqual(
    [...ranked, ...refused].map(({ name }) => name.at(-1)),
    [..."3421"],
  );
  assert.deepEqual([json.verdict, json.patch, ranked[0].agreement], ["verified", ranked[0].patch, 2 / 3]);
  assert.match(json.warnings.at(-1), /hidden checks saw 4 candidates/);

  const { rows, out } = await exported(["--include-remote", "--test-after", "2024-04-30"], env);
  assert.deepEqual(
    rows("sft/test").map(({ messages }) => messages.at(-1).content),
    edits.slice(1),
  );
  assert.deepEqual(
    rows("preference/test").map(({ rejected }) => rejected[0].content),
    [edits[0], block(COPY, "oops\n")],
  );
  const [pair] = rows("functions/test");
  assert.deepEqual(
    [pair.task, pair.project, pair.licence, pair.model, pair.func_name, pair.grade],
    [basename(toy), "greeter", "MIT", "scripted", "greet", "A"],
  );
  assert.deepEqual(
    [pair.chosen, pair.rejected].map(([{ content }]) => content.includes(GUARD)),
    [true, false],
  );
  assert.equal(JSON.parse(readFileSync(join(out, "manifest.json"))).tasks[0].date, "2024-05-01");
  appendFileSync(join(toy, "source/lib/name.h"), "\n");
  assert.equal((await exported(["--include-remote"], env)).aside(/has changed/).length, 1);
});
