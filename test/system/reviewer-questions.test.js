import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { appliance, asking, signedIn } from "../support/appliance.js";
import { inspect, launch, send } from "../support/browser.js";
import { cofferdam, stoppedAt } from "../support/cli.js";
import { folderWith } from "../support/files.js";
import { guarding, LIBRARIES, pathTask } from "../support/path-task.js";
import { freshHome } from "../support/project.js";

test("a reviewer's answer is audited, and settles every later patch", async (t) => {
  const env = { COFFERDAM_HOME: freshHome() };
  const id = `path-${randomUUID()}`;
  const harness = LIBRARIES.python.run;
  const ownInputs = {
    reproducer: { run: harness, input: "public/path.txt", fails_with: "^climbed out", variants: "oracle/variants" },
    behaviour: { run: harness, inputs: "oracle/harmless" },
  };
  const task = pathTask(
    "python",
    { id, ...ownInputs },
    { "oracle/variants/a": "../x", "oracle/harmless/a": "docs/index" },
  );
  const run = (...args) => cofferdam(args, env);
  const verify = async (condition) => (await run("verify", task, "--patch", guarding("python", condition))).json;
  const strict = 'part == ".." or part == "<br>"';
  const sameInOtherWords = 'part in ("..", "<br>")';

  const first = await verify(strict);
  const [question, ...others] = first.checks.at(-1).questions;
  assert.deepEqual([first.verdict, question.input, others], ["inconclusive", '"<br>"', []]);
  assert.deepEqual([question.before, question.after], ["exited with status 0\n4", "exited with status 1"]);

  await t.test("the command line lists it, saves its input, and takes only a real answer", async () => {
    const { questions } = (await run("question", "list", task)).json;
    assert.deepEqual(
      questions.map((each) => [each.id, each.answer]),
      [[question.id, null]],
    );
    assert.equal((await run("question", "list", "no-such-task")).status, 2);
    const out = join(folderWith(), "input");
    await run("question", "show", question.id, "--out", out);
    assert.equal(readFileSync(out, "utf8"), "<br>");
    assert.equal((await run("question", "show", question.id, "--out", out)).status, 2);
    assert.equal((await run("question", "answer", question.id, "perhaps")).status, 2);
    assert.match((await run("question", "answer", "0123", "must-work")).json.error.message, /no question 0123/);
  });

  await t.test("must-work rejects another patch that changes the input", async () => {
    await run("question", "answer", question.id, "must-work");
    const verdict = await verify(sameInOtherWords);
    assert.deepEqual([verdict.verdict, stoppedAt(verdict).name], ["rejected", "behaviour"]);
    assert.deepEqual((await run("question", "list", id)).json.questions, []);
  });

  await t.test("an approver changes it to may-change in the browser, and an analyst cannot", async (t) => {
    const server = await appliance(t, [], env);
    const analyst = await signedIn(server, "ana", "analyst");
    const path = `/api/questions/${question.id}/answer`;
    const json = { "content-type": "application/json" };
    assert.deepEqual(await asking(server, { ...analyst, ...json }, "POST", path, { answer: "may-change" }), [
      403,
      "insufficient_permissions",
    ]);

    const { cookie } = await signedIn(server, "ben", "approver");
    const { person, troubles, close } = await launch(server.url);
    t.after(close);
    const page = await person();
    const [name, value] = cookie.split("=");
    await page.context().addCookies([{ name, value, url: server.url }]);
    await page.goto("/#/questions");
    await page.getByText('"<br>"').waitFor();
    await inspect(page, "questions");
    await send(page, "May change");
    await page.getByText("by ben").waitFor();
    assert.deepEqual(troubles, []);
  });

  await t.test("may-change verifies that patch, but not one that refuses something else", async () => {
    assert.equal((await verify(sameInOtherWords)).verdict, "verified");
    const wider = await verify('part in ("..", "<br>", "<hr>")');
    assert.deepEqual([wider.verdict, wider.checks.at(-1).questions[0].input], ["inconclusive", '"<hr>"']);
    const { entries } = (await run("audit", "list")).json;
    const answers = entries.filter(({ action, outcome }) => action === "question.answer" && outcome === "done");
    assert.deepEqual(answers.map(({ detail }) => JSON.parse(detail).answer).sort(), ["may-change", "must-work"]);
  });
});
