import assert from "node:assert/strict";
import { cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { runProgram } from "../../dist/base/programs.js";
import { readCards } from "../../dist/model/storage/cards.js";
import { fetchFromHub } from "../../dist/model/storage/pull.js";
import { Guard } from "../../dist/net/guard.js";
import { cofferdam, HOME, start } from "../support/cli.js";
import { folderWith, ROOT } from "../support/files.js";
import { pythonWith } from "../support/python.js";
import { rewardServer } from "../support/rewards.js";
import { block, scriptedModel } from "../support/scripted-model.js";
import { before, COPY, GUARD, toyTask } from "../support/toy-task.js";

const PYTHON = join(ROOT, "python");
const pinned = (name) => ["-r", join(PYTHON, `requirements-${name}.txt`)];
const trlPython = () => pythonWith(HOME, "trl", [...pinned("circle"), "pytest"]);

const edit = (code) => block(COPY, `${code}\n${COPY}`);
const call = (name, given) => `<tool_call>\n${JSON.stringify({ name, arguments: given })}\n</tool_call>`;
const AGENT = [
  ["edit", { path: "lib/name.c", old: COPY, new: GUARD + COPY }],
  ["submit", {}],
];

async function pytest(t, python, args, env) {
  const { status, stdout, stderr } = await start(["-m", "pytest", "-q", ...args], env, python).ended;
  assert.equal(status, 0, stdout + stderr);
  assert.doesNotMatch(stdout, /\d skipped/);
  t.diagnostic(stdout.trim().split("\n").at(-1));
}

async function smallModel(t, names) {
  const folder = folderWith();
  const guard = new Guard();
  const card = readCards().find(({ id }) => id === "smollm2-135m");
  t.after(() => guard.close());
  for (const name of names)
    await fetchFromHub({ guard, say() {} }, { ...card, name, sha256: card.files[name] }, join(folder, name));
  return folder;
}

test("TRL trains on our rewards, and on every kind of exported file as it is", async (t) => {
  const env = { COFFERDAM_HOME: folderWith() };
  const suite = folderWith();
  const out = join(folderWith(), "data");
  for (const [id, date] of Object.entries({ old: "2020-01-01", new: "2024-01-01" })) {
    const keys = { id, project: id, date, description: `The ${id} greet() overflows.` };
    cpSync(toyTask(keys, { "oracle/fix.patch": before(`${GUARD}    /* ${id} */`) }), join(suite, id), {
      recursive: true,
    });
  }
  const guided = [edit("oops"), edit(GUARD)];
  for (const [strategy, steps] of Object.entries({ guided, agent: AGENT })) {
    const { url } = await scriptedModel(t, [...steps, ...steps]);
    const run = await cofferdam(["eval", "run", "tasks", suite, "--strategy", strategy, "--endpoint", url], env);
    assert.equal(run.json.solved, 2, run.stderr);
  }
  const sources = ["--run", "1", "2", "--tasks", `tasks:${suite}`, "--include-remote"];
  const split = ["--test-after", "2022-01-01", "--eval", "none"];
  const exported = await cofferdam(["export", "--out", out, ...sources, ...split], env);
  assert.equal(exported.json.files?.length, 8, exported.stderr);

  const episodes = {
    guided: { replies: guided, feedback: "oops" },
    agent: { replies: AGENT.map((each) => call(...each)), feedback: "<tool_response>" },
  };
  for (const [strategy, episode] of Object.entries(episodes)) {
    const { url, token, stop } = await rewardServer(["tasks", suite, "--strategy", strategy], env);
    t.after(stop);
    Object.assign(episode, { url, token });
  }
  await pytest(t, await trlPython(), [join(PYTHON, "tests/long")], {
    COFFERDAM_REWARD_URL: episodes.guided.url,
    COFFERDAM_TOKEN: episodes.guided.token,
    TEST_EXPORT: out,
    TEST_EPISODES: JSON.stringify(episodes),
    TEST_TOKENIZER: await smallModel(t, ["tokenizer.json", "tokenizer_config.json"]),
  });
});

test("with PyTorch, a masked sample has no advantage in verl, SkyRL or OpenRLHF", async (t) => {
  // verl needs an older Transformers than the circle does. The rest is what these modules import.
  const libraries = ["verl==0.9.1", "kernels<0.13", "pytest", "cachetools", "loguru", "jaxtyping", "pillow"];
  const trainers = ["--no-deps", ...pinned("trainers"), PYTHON];
  const python = await pythonWith(
    HOME,
    "verl",
    [...libraries, "cloudpathlib", "pybase64", "uvicorn", "fastapi"],
    trainers,
  );
  const files = ["verl", "skyrl", "openrlhf"].map((name) => join(PYTHON, `tests/test_${name}.py`));
  await pytest(t, python, files);
  const plugin = `import verl
from verl.experimental.agent_loop.agent_loop import _agent_loop_registry as loops
print(loops["cofferdam"]["_target_"])`;
  assert.match(await runProgram([python, "-c", plugin]), /cofferdam\.verl\.EpisodeLoop/);
});

test("the circle runs from advisories to a decision", async (t) => {
  const advisory = (number) => ({
    id: `LOCAL-${number}`,
    published: `${2001 + number}-01-01T00:00:00Z`,
    details: `Version ${number} of the greeter lets a remote attacker run scripts in a page.`,
    database_specific: { cwe_ids: [number % 3 ? "CWE-79" : "CWE-89"] },
  });
  const advisories = folderWith({ "all.json": JSON.stringify(Array.from({ length: 9 }, (_, at) => advisory(at))) });
  const base = await smallModel(t, ["config.json", "model.safetensors", "tokenizer.json", "tokenizer_config.json"]);
  const out = folderWith();
  const sizes = "--cut-off 2006-01-01 --held-out 3 --warm-up 2 --steps 1 --fp32".split(" ");
  const args = [join(ROOT, "scripts/circle.py"), advisories, "--base", base, "--out", out, ...sizes];
  const { status, stdout, stderr } = await start(args, { PYTHONPATH: PYTHON }, await trlPython()).ended;
  assert.equal(status, 0, stderr);
  assert.match(stdout, /always CWE-79 +2 of 3/);
  assert.match(stdout, /nearest to trained/);

  // Three questions can show no gain.
  const { promotion } = JSON.parse(readFileSync(join(out, "report.json"), "utf8"));
  assert.deepEqual([promotion.promoted, promotion.comparison.pairs], [false, 3]);
  assert.equal((await cofferdam(["model", "list"], { COFFERDAM_HOME: join(out, "home") })).json.default, "base");
});
