import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { rmSync, statfsSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { after, test } from "node:test";
import { BARE, build, installed, nextVersion } from "../support/bundles.js";
import { diskOf } from "../support/disk.js";
import { folderWith } from "../support/files.js";
import { advisory, library, WITH_TASK } from "../support/project.js";

const STAGES = [
  "checking and unpacking",
  "laying out",
  "backing up",
  "switching",
  "linking",
  "importing the feeds",
  "removing",
];

const disk = diskOf("3g", after);
const filler = join(disk, "filler");

const full = await build(BARE);
const delta = await build(
  BARE,
  ["--since", full.path, "--with", folderWith({ "feeds/a.json": JSON.stringify(advisory(WITH_TASK)) })],
  nextVersion(),
);
const { run, program } = await installed(full, join(disk, "site"), "--no-self-test");
await run("source", "add", folderWith(library()), "--name", "shop");
const upgrade = ["bundle", "install", delta.path, "--no-self-test"];
let submitted = 0;

const HARMS = {
  "a kill": (group) => process.kill(group, "SIGKILL"),
  "a full disk"(group) {
    process.kill(group, "SIGSTOP");
    const { bavail, bsize } = statfsSync(disk);
    execFileSync("fallocate", ["-l", String(bavail * bsize), filler]);
    process.kill(group, "SIGCONT");
  },
};

async function assertWhole() {
  assert.equal((await run("case", "list")).json.total, submitted);
  assert.equal((await run("audit", "verify")).status, 0);
}

for (const [name, harm] of Object.entries(HARMS))
  for (const stage of STAGES)
    test(`${name} while ${stage} leaves a release that works, with all data, and the upgrade can be run again`, async (t) => {
      assert.equal((await run("case", "submit", `CVE-2099-${1000 + submitted++}`, "--source", "shop")).status, 0);
      const child = spawn(program, upgrade, { detached: true, stdio: ["ignore", "ignore", "pipe"] });
      const said = [];
      createInterface(child.stderr).on("line", (line) => {
        said.push(line);
        if (line.startsWith(`  ${stage}`)) harm(-child.pid);
      });
      const [status] = await once(child, "close");
      rmSync(filler, { force: true });
      assert.ok(
        said.some((line) => line.startsWith(`  ${stage}`)),
        said.join("\n"),
      );
      if (status) assert.match(said.at(-1), /disk is full|is free/);
      await assertWhole();
      t.diagnostic(`status ${status}, at ${(await run("bundle", "status")).json.bundles[0].application.version}`);

      assert.equal((await run(...upgrade)).json.bundles?.[0].application.version, "99.0.0");
      assert.equal((await run("advisory", "show", WITH_TASK)).status, 0);
      await assertWhole();
      assert.equal((await run("bundle", "rollback", "--restore-backup", "--no-self-test")).json.release, 1);
      // So that the next upgrade has something to unpack.
      assert.equal((await run("bundle", "install", full.path, "--no-self-test")).status, 0);
    });
