import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import { cofferdam, stoppedAt } from "../support/cli.js";
import { folderWith } from "../support/files.js";
import { block, scriptedModel } from "../support/scripted-model.js";
import { COPY, CRASH, GUARD, toyTask } from "../support/toy-task.js";

const TOY = toyTask();
const edit = (code) => block(COPY, `${code}\n${COPY}`);
const SPECIAL_CASE = `if (!strcmp(name, "${CRASH}")) return 1;`;

async function remediate(t, steps, ...flags) {
  const { url, requests } = await scriptedModel(t, steps);
  const out = folderWith({ "patch.diff": "from an earlier episode" });
  const result = await cofferdam(["remediate", TOY, "--endpoint", url, "--out", out, ...flags]);
  const read = (name) => readFileSync(join(out, name), "utf8");
  const events = read("trajectory.jsonl").trim().split("\n").map(JSON.parse);
  assert.doesNotMatch(JSON.stringify(requests), /SECRET-8|REFERENCE-MARK|one-over|held out/);
  return { ...result, requests, events, read, out, lastSaid: (turn) => requests[turn].messages.at(-1).content };
}

describe("guided", () => {
  test("feeds errors back until a patch passes, and keeps all of it", async (t) => {
    const { status, json, requests, events, read, out, lastSaid } = await remediate(t, [
      "Add a check.",
      edit("oops"),
      edit(GUARD),
    ]);
    assert.deepEqual(
      [status, json.verdict, json.grade, json.turns, json.tokens, json.stops],
      [0, "verified", "A", 3, 330, ["passed"]],
    );
    assert.match(lastSaid(0), /int greet\(const char \*name\).*stack-buffer-overflow.*writes outside/s);
    assert.match(lastSaid(1), /could not be used/);
    assert.match(lastSaid(2), /build check.*undeclared identifier 'oops'/s);
    assert.deepEqual(requests[2].messages.slice(0, -2), requests[1].messages);

    assert.deepEqual([JSON.parse(read("verdict.json")), read("patch.diff")], [json, json.patch]);
    assert.deepEqual(
      [events[0].type, events.filter(({ type }) => type === "reply").length, events.at(-1).type],
      ["started", 3, "verdict"],
    );
    assert.deepEqual((await cofferdam(["job", "show", json.job])).json.events, events);
    assert.equal((await cofferdam(["verify", TOY, "--patch", join(out, "patch.diff")])).json.verdict, "verified");
  });

  test("k attempts: duplicates are checked once, and hidden checks have no say in the choice", async (t) => {
    const steps = [edit(GUARD), edit(SPECIAL_CASE), edit(`\n${SPECIAL_CASE}  `)];
    const { status, json, events, requests } = await remediate(t, steps, "--attempts", "3");
    assert.deepEqual(
      [status, json.verdict, stoppedAt(json).name, json.distinctCandidates],
      [1, "rejected", "variants", 2],
    );
    const attemptsOf = (name) => events.filter(({ check }) => check?.name === name).map(({ attempt }) => attempt);
    assert.deepEqual([attemptsOf("build"), attemptsOf("variants")], [[1, 2, null], [null]]);
    assert.equal(new Set(requests.map(({ seed }) => seed)).size, 3);
  });

  test("--first-pass stops sampling early", async (t) => {
    const { json } = await remediate(t, ["no", edit(GUARD)], "--attempts", "5", "--max-turns", "1", "--first-pass");
    assert.deepEqual([json.verdict, json.stops], ["verified", ["turn_budget", "passed"]]);
  });

  const endings = {
    repeating: [[edit("/* no */")], "--max-turns", "9"],
    token_budget: [["no"], "--max-tokens", "15"],
    time_budget: [[() => new Promise(() => undefined)], "--max-seconds", "1"],
    context_full: [["no", (c) => c.text("maximum context length exceeded", 400)]],
  };
  for (const [reason, [steps, ...flags]] of Object.entries(endings)) {
    test(`records the stop ${reason}`, async (t) => {
      const { status, json, read } = await remediate(t, steps, ...flags);
      assert.deepEqual([status, json.verdict, json.stops, read("patch.diff")], [1, "rejected", [reason], json.patch]);
    });
  }

  test("an endpoint that fails is inconclusive, not a rejection", async (t) => {
    const { status, json } = await remediate(t, [edit("oops"), (c) => c.text("gone", 404)]);
    assert.deepEqual([status, json.verdict, json.reward, json.stops], [3, "inconclusive", null, ["error"]]);
  });
});

describe("agent", () => {
  const fix = ["edit", { path: "/src/lib/name.c", old: "strcpy(copy,name);", new: GUARD + COPY }];

  test("looks, edits and submits; only its edits cross to the verifier", async (t) => {
    const steps = [
      [
        "shell",
        {
          command:
            "ls -d /oracle /public/* .git; echo junk >>tests/check.c; touch lib/name.c; make -s; ./greet /public/crash.bin 2>&1 | grep -c SUMMARY",
        },
      ],
      ["search", { text: "strcpy('; echo x" }],
      ["view", { path: "lib/name.c", line: 11 }],
      ["edit", { path: "lib/../tests/check.c", old: "junk", new: "" }],
      ["fly", {}],
      ["submit"],
      fix,
      ["symbol", { symbol: "greet()" }],
      ["submit"],
    ];
    const { json, lastSaid } = await remediate(t, steps, "--strategy", "agent");
    assert.match(lastSaid(1), /^\/public\/crash.bin\n.*'\/oracle': No such.*'.git': No such/s);
    assert.equal(lastSaid(2), "No match.");
    assert.match(lastSaid(3), /^11: {4}strcpy/);
    assert.match(lastSaid(0), /Start by looking at:\nlib\/name.c:\d+ greet/);
    assert.ok(/^lib\/name.c:\d+\nint greet\(.*Named at:/s.test(lastSaid(8)) && lastSaid(8).includes(GUARD.trim()));
    assert.match(lastSaid(4), /is protected/);
    assert.match(lastSaid(5), /not valid/);
    assert.match(lastSaid(6), /nothing to submit/);
    assert.deepEqual(
      [json.verdict, json.turns, json.patch.match(/^diff .*/gm)],
      ["verified", 9, ["diff --git a/lib/name.c b/lib/name.c"]],
    );
  });

  test("a loop is broken, and edits made before it still count", async (t) => {
    const { json, lastSaid } = await remediate(t, [fix, ["shell", { command: "true" }]], "--strategy", "agent");
    assert.match(lastSaid(3), /same call/);
    assert.deepEqual([json.verdict, json.stops], ["verified", ["repeating"]]);
  });
});
