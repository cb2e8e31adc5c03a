import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { createCipheriv } from "node:crypto";
import { join } from "node:path";
import { after, test } from "node:test";
import { dirHash, file } from "../../dist/base/tree.js";
import { commitsIn } from "../../dist/cases/history.js";
import { INTAKE_OPERATIONS } from "../../dist/cases/intake/operations.js";
import { Engine } from "../../dist/sandbox/engine.js";
import { ContainerPool } from "../../dist/sandbox/pool.js";
import { toolchainImage } from "../../dist/sandbox/toolchains.js";
import { BATCH_BYTES, writeTree } from "../../dist/sandbox/transfer.js";
import { ANA, caseStoreAt } from "../support/case-store.js";
import { ENGINES } from "../support/cli.js";
import { folderWith, treeWith } from "../support/files.js";

const cipher = createCipheriv("aes-128-ctr", Buffer.alloc(16), Buffer.alloc(16));
const noise = (size) => cipher.update(Buffer.alloc(size));
const engine = await Engine.connect(ENGINES.podman);
const pool = new ContainerPool(async () => engine, {
  home: folderWith(),
  lease: "test",
  signal: new AbortController().signal,
});
after(() => pool.close());

test("a large tree crosses in bounded batches, with its modes and times", async () => {
  const huge = "-d/it's huge";
  const tree = new Map([
    ["-d", { kind: "folder" }],
    [huge, file(noise(2 * BATCH_BYTES + 1), true)],
    ...Array.from({ length: 20 }, (_, at) => [`-d/${at}`, file(noise(2 ** 20))]),
    ["link", { kind: "link", target: huge }],
  ]);
  const { trees } = caseStoreAt().store;
  const stored = await trees.open(await trees.put(tree), "it");
  const image = await pool.imageId(toolchainImage("c"));
  const sandbox = await pool.start({ image, limits: { memoryMb: 256, diskMb: 128, processes: 32 } });
  const watched = {
    run(command) {
      assert.ok(command.input.bytes.length <= BATCH_BYTES + 4096);
      return sandbox.run(command);
    },
  };
  const text = async (script) => (await sandbox.run({ script, seconds: 30 })).stdout.toString().trim();
  const hash = "find . -type f -printf '%P\\0' | LC_ALL=C sort -z | xargs -0 sha256sum -- | sha256sum | cut -c1-64";
  await writeTree(watched, stored);
  assert.equal(await text(hash), dirHash(tree));
  assert.equal(await text("stat -L -c '%a %Y' link ./-d"), "755 946684800\n755 946684800");
  await writeTree(watched, stored, { touch: true });
  assert.equal(await text(hash), dirHash(tree));
  assert.equal(await text("find . -type f -mtime +1"), "");
});

test("a git bundle of several batches is checked out, and its commits are read from disk", async () => {
  const files = { big: noise(BATCH_BYTES + 5), "a.c": "int a;\n" };
  const cwd = folderWith({ ...files, "a.c": "int b;\n" });
  const commit = "git add -A && git -c user.name=t -c user.email=t@example.invalid commit -qm next";
  const script = `git init -q && ${commit} && echo 'int a;' >a.c && ${commit} && git bundle create -q shop.bundle --all`;
  execFileSync("sh", ["-c", script], { cwd });
  const caseStore = caseStoreAt();
  const intake = { caseStore, actor: ANA, withSandboxes: (_, work) => work(pool) };
  const source = await INTAKE_OPERATIONS.addSource(intake, {
    file: { path: join(cwd, "shop.bundle"), name: "shop.bundle" },
  });
  assert.equal(source.dirHash, dirHash(treeWith(files)));
  const { bundle } = await caseStore.sources.read("shop");
  const commits = await commitsIn(pool, bundle(), [source.revision]);
  assert.match(commits.get(source.revision).toString(), /^\+int a;/m);
});
