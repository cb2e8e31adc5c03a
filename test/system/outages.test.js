import assert from "node:assert/strict";
import { once } from "node:events";
import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { appliance } from "../support/appliance.js";
import { ANA, caseStoreAt } from "../support/case-store.js";
import { cofferdam, until } from "../support/cli.js";
import { folderWith } from "../support/files.js";
import { advisory, freshHome, library, WITH_TASK } from "../support/project.js";

test("cases wait while the engine is away, health says why, and they run when it is back", async (t) => {
  const caseStore = caseStoreAt(freshHome());
  await caseStore.advise(advisory(WITH_TASK));
  for (const name of ["one", "two"]) await caseStore.source(name, library());
  const socket = join(folderWith(), "engine.sock");
  const env = { COFFERDAM_HOME: caseStore.home, DOCKER_HOST: `unix://${socket}` };
  const states = () => [1, 2].map((id) => caseStore.records.line(id).state);

  const { status, json } = await cofferdam(
    ["case", "submit", WITH_TASK, "--source", "one", "--wait", "--model", "none"],
    env,
  );
  assert.deepEqual([status, json.error.code, caseStore.records.line(1).state], [3, "engine_failed", "queued"]);

  caseStore.cases.submit(ANA, [WITH_TASK], "two");
  const server = await appliance(t, [], env);
  const health = async () => (await server.send("/healthz")).json();
  await until(async () => (await health()).status !== "ok");
  assert.deepEqual(await health(), { status: "degraded", reason: "The container engine does not answer." });
  await until(() => states().every((state) => state === "queued"));

  symlinkSync(process.env.DOCKER_HOST.replace("unix://", ""), socket);
  await until(() => states().every((state) => state === "in_review"));
  assert.deepEqual(await health(), { status: "ok" });
});

test("a backup is not restored under a second server of the home", async (t) => {
  const env = { COFFERDAM_HOME: folderWith() };
  const first = await appliance(t, [], env);
  const second = await appliance(t, [], env);
  const saved = join(folderWith(), "backup.tar");
  await cofferdam(["backup", saved], env);
  for (const [{ child }, expected] of [
    [first, 2],
    [second, 0],
  ]) {
    child.kill();
    await once(child, "close");
    assert.equal((await cofferdam(["restore", saved], env)).status, expected);
  }
});
