import assert from "node:assert/strict";
import { basename } from "node:path";
import { test } from "node:test";
import { sha256 } from "../../dist/base/hash.js";
import { Engine } from "../../dist/sandbox/engine.js";
import { ENGINES, until } from "../support/cli.js";
import { folderWith } from "../support/files.js";
import { rewardServer } from "../support/rewards.js";
import { block } from "../support/scripted-model.js";
import { before, COPY, GUARD, toyTask } from "../support/toy-task.js";

test("an agent's episode runs its tools in a sandbox, which closing, expiry and a stop all remove", async () => {
  const toy = toyTask();
  const home = folderWith();
  const server = await rewardServer(["tasks", toy, "--strategy", "agent", "--idle-seconds", 8], {
    COFFERDAM_HOME: home,
  });
  const { call, reset, step } = server;
  const engine = await Engine.connect(ENGINES.podman);
  const containers = async () => (await engine.containersLabelled(`cofferdam.home=${sha256(home)}`)).length;
  try {
    let state = await reset(basename(toy));
    assert.ok(state.tools.some((tool) => tool.function.name === "submit"));
    const command = `sed -i 's/strcpy/${GUARD.trim()} strcpy/' lib/name.c; cat /oracle/*; echo edited`;
    state = await step(state, { text: "", calls: [{ id: "c1", name: "shell", arguments: { command } }] });
    assert.deepEqual(
      state.messages.map(({ role, tool_call_id }) => [role, tool_call_id]),
      [["tool", "c1"]],
    );
    assert.match(state.messages[0].content, /No such file.*edited|edited.*No such file/s);
    state = await step(state, { text: '<tool_call>\n{"name": "submit", "arguments": {}}\n</tool_call>' });
    assert.deepEqual([state.done, state.outcome.reward], [true, 1]);
    assert.match((await call("GET", `prompt?task=${basename(toy)}`)).error.message, /many turns/);

    const rest = await containers();
    const [closed] = [await reset(basename(toy)), await reset(basename(toy))];
    assert.equal(await containers(), rest + 2);
    await call("DELETE", `episodes/${closed.episode}`);
    await until(async () => (await containers()) === rest);
    await reset(basename(toy));
  } finally {
    await server.stop();
  }
  assert.equal(await containers(), 0);
});

test("a task that rejects its own reference fix gives no 0", async (t) => {
  const toy = toyTask({}, { "oracle/fix.patch": before("return 1;") });
  const { score, stop } = await rewardServer(["tasks", toy]);
  t.after(stop);
  const [{ reward, masked, detail }] = await score({ task: basename(toy), answer: before("oops").toString() });
  assert.deepEqual([reward, masked], [null, true]);
  assert.match(detail, /known answer fails|reference/);
});

test("an agent that wrecks its sandbox scores 0, and closing does not wait for its command", async (t) => {
  const toy = toyTask();
  const { call, reset, step, score, stop } = await rewardServer(["tasks", toy, "--strategy", "agent", "--parallel", 1]);
  t.after(stop);
  const shell = async (state, command) =>
    step(state, { text: "", calls: [{ name: "shell", arguments: { command } }, { name: "submit" }] });
  for (const command of ["kill -9 -1", "truncate -s 3G /src/out.bin"]) {
    const { outcome } = await shell(await reset(basename(toy)), command);
    assert.deepEqual([outcome.reward, outcome.stop], [0, "sandbox_lost"], outcome.detail);
  }
  const state = await reset(basename(toy));
  const sleeping = shell(state, "sleep 280");
  assert.equal((await score({ task: basename(toy), answer: before(GUARD).toString() }))[0].reward, 1);
  assert.equal(await Promise.race([sleeping, "asleep"]), "asleep");
  await call("DELETE", `episodes/${state.episode}`);
  assert.equal((await sleeping).outcome.stop, "closed");
});

test("a hang in any turn scores 0, and --score-last-turn scores an episode that used them all", async (t) => {
  const toy = toyTask();
  const outcomeOf = async (replies, ...flags) => {
    const { reset, step, stop } = await rewardServer(["tasks", toy, ...flags]);
    t.after(stop);
    let state = await reset(basename(toy));
    for (const text of replies) state = await step(state, { text });
    return [state.outcome.reward, state.outcome.stop, state.outcome.signals.solved];
  };
  const [wrong, hanging] = ["puts(name);", "if (strlen(name) > 7) for (;;) pause();"].map((code) =>
    block(COPY, `${code}\n${COPY}`),
  );
  assert.deepEqual(await outcomeOf([wrong, hanging, "No."]), [0, "turn_budget", undefined]);
  assert.deepEqual(await outcomeOf(["No.", "No.", "No."]), [null, "turn_budget", 0]);
  assert.deepEqual(await outcomeOf(["No.", "No.", "No."], "--score-last-turn"), [0, "turn_budget", undefined]);
});
