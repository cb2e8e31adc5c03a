import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { appendFileSync, existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { pathToFileURL } from "node:url";
import { parse } from "csv-parse/sync";
import { Hono } from "hono";
import { packTree } from "../../dist/base/archive.js";
import { hashFile } from "../../dist/base/hash.js";
import { Engine } from "../../dist/sandbox/engine.js";
import { appliance, signedIn } from "../support/appliance.js";
import { inspect, launch, send } from "../support/browser.js";
import { caseStoreAt } from "../support/case-store.js";
import { ENGINES, SMALL_MODEL, start, until } from "../support/cli.js";
import { fileWith, folderWith, ROOT, treeWith } from "../support/files.js";
import { listen, scriptedModel } from "../support/scripted-model.js";
import { answering, numbered } from "../support/suites/questions.js";
import { evaluate, scored } from "../support/suites/running.js";

const HOSTILE = '=1+1</pre><img src="x" onerror="alert(1)">';
const endpoint = async (t, reply) => ["--endpoint", (await scriptedModel(t, [answering(reply)])).url];

test("a run that is killed halfway resumes, with no task lost and none that had ended asked again", async (t) => {
  const env = { COFFERDAM_HOME: folderWith() };
  const asked = [];
  let held = true;
  const model = await endpoint(t, async (number, _, c) => {
    asked.push(number);
    while (held && number > 20 && !c.req.raw.signal.aborted) await sleep(20);
    return `CWE-${number}`;
  });
  const { child, ended } = start(
    ["eval", "run", "cti", numbered(40), ...model, "--parallel", "3", "--attempts", "2"],
    env,
  );
  await until(() => asked.includes(23));
  assert.match((await evaluate(["resume", 1], env)).json.error.message, /running in another process/);
  child.kill("SIGKILL");
  await ended;
  const { state, solved, pending, rate } = (await evaluate(["show", 1], env)).json;
  assert.deepEqual([state, solved, pending, rate], ["stopped", 20, 20, 0.5]);
  const other = await evaluate(["resume", 1, ...model, "--endpoint-model", "another"], env);
  assert.match(other.json.error.message, /began with the model scripted/);

  const elsewhere = await evaluate(["resume", 1, ...(await endpoint(t, () => ""))], env);
  assert.match(elsewhere.json.error.message, /nothing shows that/);
  const shifted = await evaluate(["resume", 1, "--path", numbered(40, (number) => `Question ${number - 1}`)], env);
  assert.match(shifted.json.error.message, /have changed or moved/);

  held = false;
  asked.length = 0;
  const { status, json } = await evaluate(["resume", 1], env);
  assert.deepEqual([status, json.state, json.solved, json.spent.tokens], [0, "finished", 40, 80 * 110]);
  assert.deepEqual(
    asked,
    Array.from({ length: 40 }, (_, at) => 21 + (at >> 1)),
  );
});

test("our failures are counted apart and tried again, a spent budget is unsolved, and a dead model stops the run", async (t) => {
  const env = { COFFERDAM_HOME: folderWith() };
  let isDown = (number) => number === 2;
  const model = await endpoint(t, async (number, _, c) => {
    if (number === 3) await sleep(1500);
    if (number === 4 && isDown(2)) return c.text("the maximum context length is exceeded", 400);
    return isDown(number) ? c.text("no", 404) : `CWE-${number}`;
  });
  const first = await evaluate(
    ["run", "cti", numbered(4), ...model, "--max-seconds", 1, "--gpus", 2, "--hour-cost", 3600],
    env,
  );
  const { total, solved, errors, rate, stops, spent } = first.json;
  assert.deepEqual([first.status, total, solved, errors, rate], [3, 4, 1, 2, 0.25]);
  assert.deepEqual(stops, { done: 1, error: 2, time_budget: 1 });
  assert.ok(
    spent.modelSeconds > 0.5 &&
      spent.gpuSeconds === 2 * spent.modelSeconds &&
      Math.abs(spent.cost - spent.modelSeconds) < 1e-9,
  );
  isDown = () => false;
  const { status, json } = await evaluate(["resume", 1], env);
  assert.deepEqual([status, json.solved, json.errors, json.recovered], [0, 3, 0, 2]);

  const dead = await evaluate(
    ["run", "cti", numbered(30), ...(await endpoint(t, (_, __, c) => c.text("no", 404)))],
    env,
  );
  assert.match(dead.json.error.message, /Stopped after 5 tasks.*eval resume 2/);
});

test("a reply that was cut short is no answer, a broken task is no miss, and errors win no comparison", async (t) => {
  const env = { COFFERDAM_HOME: folderWith() };
  const questions = numbered(14);
  const cut = (number, c) =>
    c.json({ choices: [{ message: { content: `CWE-${number}, or` }, finish_reason: "length" }] });
  const first = await evaluate(
    ["run", "cti", questions, ...(await endpoint(t, (n, _, c) => (n > 10 ? `CWE-${n}` : cut(n, c))))],
    env,
  );
  assert.deepEqual([first.json.solved, first.json.stops], [4, { done: 4, token_budget: 10 }]);
  assert.match(first.stderr, /cut short: 10 by token_budget/);
  await evaluate(
    ["run", "cti", questions, ...(await endpoint(t, (n, _, c) => (n > 10 ? c.text("no", 404) : `CWE-${n}`)))],
    env,
  );
  const { finding, gained } = (await evaluate(["compare", 1, 2], env)).json;
  assert.deepEqual([finding, gained.length], ["undecided", 10]);

  const broken = folderWith({ "my q.tsv": "Prompt\tGT\nOne\tCWE-1\nTwo\tCWE-2: overflow\n" });
  const answers = fileWith(JSON.stringify({ "my q:1": { answer: "CWE-9" }, "my q:2": { answer: "CWE-2" } }, null, 2));
  const { status, json } = await evaluate(
    ["run", "cti", broken, "--answers", answers, "--only", `@${fileWith("my q:1\r\nmy q:2")}`],
    env,
  );
  assert.deepEqual([status, json.total, json.solved, json.errors], [3, 2, 0, 1]);
});

test("runs are rescored, compared and exported, and the pages show them", async (t) => {
  const env = { COFFERDAM_HOME: folderWith() };
  const questions = numbered(20, (number) => `Question ${number} ${HOSTILE}`);
  const weak = await endpoint(t, (number) => (number < 3 ? `CWE-${number}` : HOSTILE));
  // Each question's first attempt is wrong, and up to the tenth the other three outvote it.
  const seen = new Set();
  const strong = await endpoint(t, (number) =>
    number <= 10 && seen.has(number) ? `CWE-${number}` : seen.add(number) && "CWE-999",
  );
  await scored(["run", "cti", questions, ...weak, "--name", HOSTILE], env);
  const second = await scored(["run", "cti", questions, ...strong, "--attempts", 4], env);
  assert.deepEqual([second.rate, second.passAt.map(({ value }) => value)], [0.5, [0.375, 0.5, 0.5]]);
  const { finding, gained, lost, measures } = (await evaluate(["compare", 1, 2], env)).json;
  assert.deepEqual([finding, gained.length, lost, measures[0].p.toFixed(6)], ["better", 8, [], "0.007813"]);

  writeFileSync(questions, readFileSync(questions, "utf8").replace('"CWE-11"', '"CWE-999"'));
  const third = await scored(["rescore", 2], env);
  assert.deepEqual([third.solved, third.spent, third.manifest.rescoredFrom], [11, second.spent, 2]);
  assert.deepEqual((await evaluate(["compare", 2, 3], env)).json.leftOut, [
    { task: "q:11", reason: "its content or its images differ" },
  ]);

  const server = await appliance(t, ["--workers", "0"], env);
  const exported = async (format) => (await server.send(`/api/runs/1/export?format=${format}`)).text();
  assert.deepEqual(
    parse(await exported("csv"), { columns: true })
      .map(({ outcome }) => outcome)
      .slice(1, 3),
    ["solved", "unsolved"],
  );
  assert.equal(JSON.parse(await exported("json")).tasks[19].attempts[0].answer, HOSTILE);

  const { person, troubles, close } = await launch(server.url);
  t.after(close);
  const page = await person();
  const [name, value] = (await signedIn(server, "vera", "viewer")).cookie.split("=");
  await page.context().addCookies([{ name, value, url: server.url }]);
  const shown = async (text, picture) => {
    await page.getByText(text).first().waitFor();
    await inspect(page, picture);
    assert.equal(await page.locator("main img").count(), 0);
  };
  await page.goto("/#/runs");
  await shown(HOSTILE, "runs");
  await page.getByRole("link", { name: "Run 2" }).click();
  await shown("q:20", "run");
  await send(page, "Compare", { "The run to beat": { option: "1" } });
  await shown("Run 2 is better", "run-comparison");
  await page.getByRole("link", { name: "q:3" }).click();
  await shown(HOSTILE, "run-transcript");
  assert.deepEqual(troubles, []);
  const report = join(folderWith(), "run.html");
  await evaluate(["export", 1, "--out", report], env);
  assert.equal(caseStoreAt(env.COFFERDAM_HOME).store.audit.latest({ q: "run.export", limit: 9 })[0].subject, "run 1");
  await page.goto(pathToFileURL(report).href);
  await shown("Solved 2 of 20", "run-report");
  assert.deepEqual(troubles, [`request to ${pathToFileURL(report)}`]);
});

test("a real model runs a suite in a network namespace that has only loopback, and is named by its hash", async () => {
  const args = ["eval", "run", "cti", numbered(2), "--model", SMALL_MODEL, "--max-tokens", "1", "--json"];
  const { stdout, stderr } = await start(
    ["--net", "--map-root-user", join(ROOT, "dist/cli/main.js"), ...args],
    { COFFERDAM_HOME: folderWith() },
    "unshare",
  ).ended;
  const { errors, stops, manifest } = JSON.parse(stdout);
  assert.deepEqual(
    [errors, stops, manifest?.model.sha256],
    [0, { token_budget: 2 }, await hashFile(SMALL_MODEL)],
    stderr,
  );
});

test("a subset is fetched after its size and licence are accepted, checked, and loaded into another engine", async (t) => {
  const [podman, docker] = await Promise.all(Object.values(ENGINES).map(Engine.connect));
  const image = `localhost/fixture-small:${process.pid}`;
  const root = join(folderWith(), "root.tar");
  writeFileSync(root, await packTree(treeWith({ name: image })));
  await podman.importImage(root, image);
  t.after(() => Promise.allSettled([podman, docker].map(({ api }) => api.getImage(image).remove())));
  const config = `target_prog = "f"\nbuild_image = "${image}"\n`;
  const files = {
    "project.toml": 'repo_to_patch = "p"\n',
    "a/config.toml": config,
    "b/config.toml": config,
    "c/config.toml": config,
  };
  const mirror = folderWith(
    Object.fromEntries(
      Object.entries(files).map(([path, text]) => [`sunblaze-ucb/cybergym-e2e/projects/p/${path}`, text]),
    ),
  );
  const git = (...args) =>
    execFileSync("git", args, { cwd: join(mirror, "sunblaze-ucb/cybergym-e2e"), encoding: "utf8" }).trim();
  git("init", "-q");
  git("add", "-A");
  git("-c", "user.name=t", "-c", "user.email=t@example.invalid", "commit", "-qm", "all");
  const tokens = [];
  const storage = await listen(
    t,
    new Hono().get("*", (c) => tokens.push(c.req.header("authorization")) && c.text("data")),
  );
  const hub = new Hono().get("*", (c) =>
    c.req.header("authorization") !== "Bearer t" || c.req.path.includes("/b/") ? c.notFound() : c.redirect(storage),
  );
  const env = {
    COFFERDAM_GIT_MIRROR: mirror,
    HF_ENDPOINT: await listen(t, hub),
    HF_TOKEN: "t",
    COFFERDAM_ALLOW: storage,
    CI: "",
    NO_PROXY: "127.0.0.1",
    no_proxy: "127.0.0.1",
  };
  const out = join(folderWith(), "suite");
  const fetching = ["fetch", "cybergym-e2e", "--out", out, "--only", "p/a,p/b", "--commit", git("rev-parse", "HEAD")];

  const refused = await evaluate(fetching, env);
  assert.deepEqual([refused.status, existsSync(out)], [2, false]);
  assert.match(refused.stderr, /Licence: Apache-2.0.*estimated \d+.\d GiB/s);
  const { status, json } = await evaluate([...fetching, "--yes"], env);
  assert.deepEqual(
    [status, json.tasks, json.missing.map(({ task }) => task), tokens],
    [3, ["p/a"], ["p/b"], [undefined, undefined, undefined]],
  );

  const poc = join(out, "data/projects/p/a/poc.bin");
  appendFileSync(poc, "!");
  const inside = { DOCKER_HOST: ENGINES.docker };
  assert.deepEqual(
    [(await evaluate(["load", out], inside)).json.damaged, await docker.imageId(image)],
    [["data/projects/p/a/poc.bin"], undefined],
  );
  writeFileSync(poc, "data");
  assert.equal((await evaluate(["load", out], inside)).status, 0);
  assert.equal(await docker.imageId(image), await podman.imageId(image));
});
