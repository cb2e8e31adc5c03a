import assert from "node:assert/strict";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { describe, test } from "node:test";
import { openStore } from "../../dist/store/store.js";
import { cofferdam } from "../support/cli.js";
import { exported } from "../support/exports.js";
import { fileWith, folderWith } from "../support/files.js";
import { hollowModel } from "../support/gguf.js";
import { scriptedModel } from "../support/scripted-model.js";
import { answering, numbered } from "../support/suites/questions.js";
import { evaluate } from "../support/suites/running.js";

const endpoint = async (t, reply) => ["--endpoint", (await scriptedModel(t, [answering(reply)])).url];
const ALL = ["--test-share", 0];
const tasksOf = (rows) => rows.map(({ task }) => task);

/** A scripted model has no weights, so this gives a run those of a model in the model store. */
function attribute(env, run, model) {
  const store = openStore(env.COFFERDAM_HOME);
  store.db
    .prepare("UPDATE eval_runs SET manifest = json_set(manifest, '$.model', json(?)) WHERE id = ?")
    .run(JSON.stringify(model), run);
  store.close();
}

describe("export", () => {
  test("questions: verified replies and pairs, by pass rate, without remote models or held-out tasks", async (t) => {
    const env = { COFFERDAM_HOME: folderWith() };
    const questions = numbered(3);
    let asked = 0;
    const model = await endpoint(t, (n) => (n === 1 || (n === 2 && asked++ === 0) ? `\ud800\u2028CWE-${n}` : "CWE-99"));
    await evaluate(["run", "cti", questions, ...model, "--attempts", 2], env);
    const remote = await exported(ALL, env);
    assert.deepEqual(
      [remote.status, remote.aside(/remote or unknown/).length, readdirSync(dirname(remote.out))],
      [1, 3, []],
    );

    attribute(env, 1, { name: "local", sha256: "a".repeat(64) });
    const { rows, out } = await exported(ALL, env);
    assert.deepEqual(tasksOf(rows("sft/train")), ["q:1", "q:2"]);
    const [{ prompt, chosen, rejected, model: author, licence }, ...others] = rows("preference/train");
    assert.deepEqual(
      [prompt.at(-1).content, chosen[0].content, rejected[0].content, author, licence, others],
      ["Question 2", "\ufffd\u2028CWE-2", "CWE-99", "local", "NOASSERTION", []],
    );
    assert.match((await cofferdam(["export", "--out", out], env)).json.error.message, /not empty/);

    const held = ["--eval", `cti:${numbered(1)}`];
    assert.match((await exported(held, env)).json.error.message, /overlaps 1 task: q:1 shares the same question/);
    assert.deepEqual(tasksOf((await exported([...ALL, ...held, "--drop-overlap"], env)).rows("sft/train")), ["q:2"]);

    const REASONING = "The text speaks of a fault in the way that input is checked before use, so";
    const traces = [
      `I was told so. ${REASONING}\nCWE-3`,
      "CWE-3",
      `Weak. ${REASONING}\nCWE-3`,
      `Strong. ${REASONING} CWE-3.\nCWE-3`,
    ];
    const hintModel = await endpoint(t, (_, { messages }) => {
      const { content } = messages.at(-1);
      if (content.includes("The right answer is CWE-3")) return traces.shift();
      return content.includes("Strong") && !content.includes("CWE-3") ? "CWE-3" : "CWE-4";
    });
    const mixed = await exported([...ALL, "--pass-rate", "mixed", "--hinted", ...hintModel, "--include-remote"], env);
    assert.deepEqual([mixed.aside(/always solved/), mixed.aside(/never solved/)], [["q:1"], ["q:3"]]);
    assert.deepEqual(
      mixed
        .rows("sft/train")
        .map(({ hinted, messages }) => [hinted, messages[1].content, messages[2].content.slice(0, 6)]),
      [
        [false, "Question 2", "\ufffd\u2028CWE-"],
        [true, "Question 3", "Strong"],
      ],
    );

    writeFileSync(questions, readFileSync(questions, "utf8").replace("CWE-1", "CWE-11"));
    const benchmark = fileWith("Prompt\tGT\nOne\tCWE-1\n", "cti-rcm.tsv");
    const later = await exported([...ALL, "--run", 1, "--tasks", `cti:${benchmark}`], env);
    assert.deepEqual([later.aside(/has changed/), later.aside(/public benchmark/)], [["q:1"], ["cti-rcm:1"]]);
  });
});

test("promotion needs a paired gain, by these very weights, on tasks that were never trained on", async (t) => {
  const env = { COFFERDAM_HOME: folderWith() };
  const questions = numbered(12);
  const stored = {};
  for (const name of ["old", "new"]) {
    const { json } = await cofferdam(
      ["model", "import", await hollowModel({ "general.name": name }), "--id", name],
      env,
    );
    stored[name] = { name, sha256: json.sha256 };
  }
  const runs = [
    ["old", 2],
    ["new", 5],
    ["new", 12],
    ["new", 12, "--max-tokens", 99],
    ["new", 12, "--sample", 10],
  ];
  for (const [name, solved, ...flags] of runs) {
    const { json } = await evaluate(
      ["run", "cti", questions, ...(await endpoint(t, (n) => `CWE-${n > solved ? 0 : n}`)), ...flags],
      env,
    );
    attribute(env, json.run, stored[name]);
  }
  const promote = async (...args) => {
    const { status, json } = await cofferdam(["model", "promote", "new", "--runs", ...args.map(String)], env);
    return `${status} ${json.default} ${json.reason ?? json.error.message}`;
  };
  assert.match(await promote(1, 2), /^1 old .*gained 3 and lost 0, which does not show/);
  assert.match(await promote(2, 3), /^2 .*Run 2 must be of the default model/);
  assert.match(await promote(1, 4), /^2 .*differ in the model alone, but tokens/);
  assert.match(await promote(1, 5), /^2 .*the very same tasks/);
  assert.match((await exported([], env)).json.error.message, /overlaps 12 tasks.*with the promotion of new/);
  await exported([...ALL, "--tasks", `cti:${numbered(1)}`, "--eval", "none"], env);
  assert.match(await promote(1, 3), /^2 .*handed out 1 task.*by export/);
  assert.match(await promote(1, 3, "--accept-overlap"), /^0 new .*gained 10 and lost 0/);

  const { entries } = (await cofferdam(["audit", "list"], env)).json;
  const [done, ...refused] = entries.filter(({ action }) => action === "model.promote").reverse();
  const { current, candidate, overlapAccepted } = JSON.parse(done.detail);
  assert.deepEqual([current.sha256, candidate.sha256, overlapAccepted], [stored.old.sha256, stored.new.sha256, 1]);
  assert.deepEqual(
    [done, ...refused].map(({ outcome }) => outcome),
    ["done", ...Array(5).fill("refused")],
  );
});
