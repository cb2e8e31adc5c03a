import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { cpSync, existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { cofferdam } from "../support/cli.js";
import { folderWith, ROOT } from "../support/files.js";
import { hurried } from "../support/hurried.js";

const run = (cwd, program, ...args) => execFileSync(program, args, { cwd, encoding: "utf8", stdio: "pipe" });

/** The working tree as a repository of its own, so that changes not yet committed are tested too. */
function repository() {
  const folder = folderWith();
  for (const path of run(ROOT, "git", "ls-files", "-co", "--exclude-standard", "-z").split("\0")) {
    if (path && existsSync(join(ROOT, path))) cpSync(join(ROOT, path), join(folder, path));
  }
  run(folder, "git", "init", "-q");
  run(folder, "git", "add", "-A");
  run(folder, "git", "-c", "user.name=t", "-c", "user.email=t@example.invalid", "commit", "-qm", "all");
  return folder;
}

// npm installs from git by building and packing, so this covers a tarball from `npm pack` too.
test("installed from a git URL, it runs the same job", async () => {
  // Only Cofferdam's own `prepare` script runs, which builds it when it comes from git.
  const allowScripts = JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8")).allowScripts;
  const project = folderWith({
    "package.json": JSON.stringify({ allowScripts, config: { nodeLlamaCppPostinstall: "skip" } }),
  });
  run(project, "npm", "install", "--prefer-offline", `git+file://${repository()}`);
  // Compiling SQLite again would take minutes, and `npm test` has just shown that set-up can.
  const binding = "node_modules/better-sqlite3/build/Release/better_sqlite3.node";
  cpSync(join(ROOT, binding), join(project, binding));
  const program = join(project, "node_modules/.bin/cofferdam");
  const task = hurried("minimist-cve-2021-44906", "", join(project, "node_modules/cofferdam"));

  assert.equal((await cofferdam(["setup", "--toolchain", "node"], {}, program)).status, 0);
  assert.deepEqual((await cofferdam(["task", "check", task], {}, program)).json.reference, {
    verdict: "verified",
    grade: "A",
  });
  const { json } = await cofferdam(["remediate", task, "--max-turns", "1", "--max-tokens", "50"], {}, program);
  assert.deepEqual([json.turns, json.model, json.verdict === "inconclusive"], [1, "smollm2-135m", false]);
});
