import assert from "node:assert/strict";
import { readdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { withLock } from "../../dist/base/lock.js";
import { nameProcess } from "../../dist/base/processes.js";
import { folderWith } from "../support/files.js";

test("waiters that all find a dead holder's lock still run one at a time", async () => {
  for (let round = 0; round < 5; round++) {
    const folder = folderWith();
    const path = join(folder, "lock");
    symlinkSync(JSON.stringify({ ...nameProcess(process.pid), started: "at another time" }), path);
    let running = 0;
    const work = async () => {
      assert.equal(++running, 1);
      await sleep(5);
      running--;
    };
    const arriving = async (_, turns) => {
      for (let turn = 0; turn < turns; turn++) await new Promise(setImmediate);
      return withLock(path, work);
    };
    await Promise.all(Array.from({ length: 8 }, arriving));
    assert.deepEqual(readdirSync(folder), []);
  }
});
