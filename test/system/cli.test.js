import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { Engine } from "../../dist/sandbox/engine.js";
import { toolchainImage } from "../../dist/sandbox/toolchains.js";
import { installPackages } from "../../dist/setup/packages.js";
import { cofferdam, ENGINES, start } from "../support/cli.js";
import { fileWith, folderWith, ROOT } from "../support/files.js";
import { GUARD, patchBefore, toyTask } from "../support/toy-task.js";

test("bad input and usage give exit 2, the cause, and still one JSON value", async () => {
  const task = toyTask();
  const patch = patchBefore(GUARD);
  const cases = [
    [["verify", task], /--patch/],
    [["verify", task, "--patch", join(task, "absent")], /absent: it does not exist/],
    [["verify", task, "--patch", fileWith("words")], /change.patch:1: there is no unified diff/],
    [["verify", toyTask({ toolchain: "cobol" }), "--patch", patch], /task.yaml:4: toolchain/],
    [["remediate", task, "--model", patch], /not a GGUF file/],
    [["remediate", task, "--model", "a", "--endpoint", "b"], /cannot be used with/],
    [["remediate", task, "--attempts", "1.5"], /whole number from 1 to 256/],
    [["remediate", task, "--out", patch], /Cannot write/],
    [["setup", "--model", "gpt"], /must be one of/],
    [["job", "show", "x"], /no job x/],
    [["frobnicate"], /unknown command/],
  ];
  for (const [args, message] of cases) {
    const { status, json, stderr } = await cofferdam(args);
    assert.deepEqual([status, json.verdict], [2, undefined], args.join(" "));
    for (const text of [json.error.message, stderr]) assert.match(text, message);
  }
});

test("task check lists every problem of a malformed task", async () => {
  const { status, json } = await cofferdam(["task", "check", toyTask({ id: undefined, editable: [] })]);
  assert.deepEqual([status, json.valid, json.problems.length], [2, false, 2]);
});

test("without --json, the verdict is on stdout, each check on stderr, and the job in the log", async () => {
  const home = folderWith();
  const { stdout, stderr } = await start(["verify", toyTask(), "--patch", patchBefore(GUARD)], { COFFERDAM_HOME: home })
    .ended;
  assert.match(stdout, /^verified, grade A - /);
  assert.equal(stderr.match(/^ {2}passed /gm).length, 7);
  const { msg, subject } = JSON.parse(readFileSync(join(home, "cofferdam.log"), "utf8").trim().split("\n").at(-1));
  assert.deepEqual([msg, subject], ["job finished", "toy"]);
});

test("doctor passes a machine that is set up, and advises one that is not", async () => {
  const ready = await cofferdam(["doctor"]);
  assert.equal(ready.status, 0, ready.stderr);
  const bare = await cofferdam(["doctor"], {
    COFFERDAM_HOME: folderWith(),
    DOCKER_HOST: `unix://${folderWith()}/none.sock`,
  });
  const wanting = bare.json.checks.filter(({ status }) => status !== "ok");
  assert.equal(bare.status, 1);
  for (const name of ["engine", "toolchain c", "sandbox", "model", "sample tasks"])
    assert.match(wanting.find((check) => check.name === name).advice, /cofferdam setup/);
});

test("verify fetches nothing: a task that set-up has not fetched is inconclusive", async () => {
  const home = folderWith();
  const args = ["verify", join(ROOT, "appliance/tasks/qs-cve-2022-24999"), "--patch", patchBefore(GUARD)];
  const { status, json } = await cofferdam(args, { COFFERDAM_HOME: home });
  assert.deepEqual([status, json.verdict, existsSync(join(home, "releases"))], [3, "inconclusive", false]);
  assert.match(json.reason, /has not been fetched/);
});

test("set-up again changes nothing", async () => {
  const engine = await Engine.connect(ENGINES.podman);
  const image = await engine.imageId(toolchainImage("c"));
  const { status, stderr } = await cofferdam(["setup", "--toolchain", "c"]);
  assert.deepEqual([status, await engine.imageId(toolchainImage("c"))], [0, image]);
  assert.match(stderr, /^Set up in [^\n]+\n$/);
});

test("nothing is installed without a yes", async () => {
  const prompter = { confirm: async () => false, say: () => assert.fail("it went ahead") };
  await assert.rejects(
    installPackages(prompter, "make", { apt: ["make"], dnf: ["make"] }),
    /install -y.* make`, or run set-up again with --yes/,
  );
});
