import assert from "node:assert/strict";
import { test } from "node:test";
import { Command } from "commander";
import { MODULES } from "../../dist/cli/registry.js";

test("each module is listed under exactly the commands that it adds", async () => {
  for (const [names, load] of MODULES) {
    const program = new Command();
    (await load())(program, () => undefined);
    assert.deepEqual(
      program.commands.map((command) => command.name()),
      names,
    );
  }
});
