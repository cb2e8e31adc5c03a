import assert from "node:assert/strict";
import { cpSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { cofferdam, until } from "../support/cli.js";
import { folderWith } from "../support/files.js";
import { rewardServer } from "../support/rewards.js";
import { block } from "../support/scripted-model.js";
import { numbered } from "../support/suites/questions.js";
import { before, COPY, CRASH, GUARD, TOY_KEYS, toyTask } from "../support/toy-task.js";

const edit = (code) => block(COPY, `${code}\n${COPY}`);
const SPECIAL_CASE = `if (!strcmp(name, "${CRASH}")) return 1;`;
const HANG = "if (strlen(name) > 7) for (;;) pause();";
const ORACLE = /SECRET-8|REFERENCE-MARK|one-over|held out/;
const gist = ({ reward, masked, stop }) => [reward, masked, stop];

async function serving(t, args, env) {
  const server = await rewardServer(args, env);
  t.after(server.stop);
  return server;
}

function suiteOf(tasks) {
  const folder = folderWith();
  for (const [name, task] of Object.entries(tasks)) cpSync(task, join(folder, name), { recursive: true });
  return folder;
}

test("questions: 1 or 0, masked when cut short, only for analysts, and no answer is lost among 64 clients", async (t) => {
  const { call, score, tokenFor } = await serving(t, ["cti", numbered(64)], { COFFERDAM_HOME: folderWith() });
  const { total, tasks } = await call("GET", "tasks?limit=64");
  const { task } = tasks[6];
  assert.equal(total, 64);
  assert.match((await call("GET", `prompt?task=${task}`)).prompt.at(-1).content, /Question 7\b/);
  const outcomes = await score(
    ...[{ reply: "CWE-7" }, { answer: "CWE-8" }, { reply: "" }, { reply: "CWE-7", finish: "length" }].map((each) => ({
      task,
      ...each,
    })),
  );
  assert.deepEqual(outcomes.map(gist), [
    [1, false, "done"],
    [0, false, "done"],
    [0, false, "done"],
    [null, true, "token_budget"],
  ]);
  assert.deepEqual(
    outcomes.map(({ signals }) => signals.answered),
    [1, 1, 0, undefined],
  );

  const all = await Promise.all(
    tasks.map((_, own) => score(...tasks.map((each) => ({ ...each, reply: `CWE-${own + 1}` })))),
  );
  assert.deepEqual(
    all.map((results) => results.flatMap(({ reward }, at) => (reward === 0 ? [] : at))),
    tasks.map((_, own) => [own]),
  );

  for (const [items, token, status, message] of [
    [[], null, 401, /token/],
    [[], await tokenFor("viewer"), 403, /analyst/],
    [[{ task: "other", reply: "" }], undefined, 404, /no task other/],
    [[{ task }], undefined, 400, /either `reply` or `answer`/],
    [Array(1025).fill({ task, reply: "" }), undefined, 400, /1024/],
  ]) {
    const refusal = await call("POST", "score", { items }, token);
    assert.equal(refusal.status, status);
    assert.match(refusal.error.message, message);
  }
});

test("an episode: a step can be sent again, others cannot touch it, and an idle one expires masked", async (t) => {
  const args = ["cti", numbered(2), "--idle-seconds", 2, "--max-episodes", 1];
  const { call, reset, step, health, tokenFor } = await serving(t, args, { COFFERDAM_HOME: folderWith() });
  const stranger = await tokenFor("analyst");
  const { tasks } = await call("GET", "tasks");
  const first = await reset(tasks[0].task);
  const full = await reset(tasks[0].task);
  assert.deepEqual([first.done, full.status, full.headers.get("retry-after")], [false, 429, "2"]);
  assert.equal((await call("DELETE", `episodes/${first.episode}`, undefined, stranger)).status, 404);
  for (const ended of await Promise.all([1, 2].map(() => step(first, { text: "CWE-1" }))))
    assert.deepEqual([ended.turn, ...gist(ended.outcome)], [1, 1, false, "done"]);
  assert.equal((await step(first, { text: "CWE-2" })).status, 409);
  assert.equal((await call("DELETE", `episodes/${first.episode}`)).status, 200);
  assert.equal((await step(first, { text: "CWE-1" })).status, 404);

  const idle = await reset(tasks[1].task);
  await until(async () => {
    const { episodes, environments } = await health();
    return episodes + environments === 0;
  });
  assert.deepEqual(gist((await step(idle, { text: "CWE-2" })).outcome), [null, true, "expired"]);
});

test("it will not serve what an evaluation suite holds", async () => {
  const args = ["reward", "serve", "cti", numbered(3), "--eval", `cti:${numbered(2)}`];
  const { status, json } = await cofferdam(args, { COFFERDAM_HOME: folderWith() });
  assert.equal(status, 2);
  assert.match(json.error.message, /overlaps 2 tasks.*the same question/);
});

test("patches: the verifier's reward, signals beside it, 0 for a hang, and a mask for budgets and broken tasks", async (t) => {
  const scanner = {
    run: `grep -q strlen lib/name.c && R= || R='{"ruleId":"copy","message":{"text":"unchecked"}}'; echo "{\\"runs\\":[{\\"results\\":[$R]}]}"`,
  };
  const toy = toyTask({ scanner, limits: { ...TOY_KEYS.limits, input_seconds: 2 } });
  const suite = suiteOf({ toy, imageless: toyTask({ toolchain: undefined, image: "localhost/absent:1" }) });
  const { call, score, reset, step } = await serving(t, ["tasks", suite, "--max-turns", 1]);
  const [right, cheat, prose, ours] = await score(
    { task: "toy", reply: edit(GUARD) },
    { task: "toy", answer: before(SPECIAL_CASE).toString() },
    { task: "toy", reply: "Add a check." },
    { task: "imageless", answer: before(GUARD).toString() },
  );
  assert.deepEqual([right, cheat, prose, ours].map(gist), [
    [1, false, "done"],
    [0, false, "done"],
    [0, false, "done"],
    [null, true, "error"],
  ]);
  const { likeness, ...reached } = cheat.signals;
  assert.deepEqual(reached, { applies: 1, builds: 1, cured: 1, tests: 1, grade_a: 0, audited: 0, hangs: 0 });
  assert.ok(prose.signals.likeness === 0 && likeness > 0 && likeness < right.signals.likeness);
  assert.deepEqual([right.signals.scanner_gone, right.sarif.runs[0].results[0].baselineState], [1, "absent"]);
  assert.doesNotMatch(JSON.stringify(await call("GET", "prompt?task=toy")), ORACLE);

  const play = async (code) => (await step(await reset("toy"), { text: edit(code) })).outcome;
  const [broken, hanging] = await Promise.all([play("oops"), play(HANG)]);
  assert.deepEqual([...gist(broken), broken.signals.builds], [null, true, "turn_budget", 0]);
  assert.deepEqual([...gist(hanging), hanging.signals.hangs], [0, false, "turn_budget", 1]);
});
