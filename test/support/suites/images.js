import assert from "node:assert/strict";
import { join } from "node:path";
import { packTree } from "../../../dist/base/archive.js";
import { sha256 } from "../../../dist/base/hash.js";
import { file, hashTree } from "../../../dist/base/tree.js";
import { ULIMITS } from "../../../dist/sandbox/container.js";
import { Engine } from "../../../dist/sandbox/engine.js";
import { toolchainImage } from "../../../dist/sandbox/toolchains.js";
import { loadTask } from "../../../dist/task/load.js";
import { Releases } from "../../../dist/task/releases.js";
import { ENGINES, HOME } from "../cli.js";
import { ROOT } from "../files.js";

// Upstream's images cannot be assumed, so the tests make their own in the same layouts, from real CVEs.

export const script = (text) => file(`#!/bin/bash\n${text}\n`, true);
export const shipped = (id) => loadTask(join(ROOT, "appliance/tasks", id), new Releases(join(HOME, "releases")));

/** A toolchain with more files, after `run`, under each of `names`. One with the same recipe is used again. */
export async function makeImage(
  names,
  { toolchain, files = [], run = "true", folder = "/", address = ENGINES.podman },
) {
  const engine = await Engine.connect(address);
  const tree = new Map(files);
  const recipe = `localhost/fixture:${sha256([toolchainImage(toolchain), hashTree(tree), run, folder].join()).slice(0, 16)}`;
  if (!(await engine.imageId(recipe))) {
    const container = await engine.api.createContainer({
      Image: toolchainImage(toolchain),
      Cmd: ["bash", "-ec", run],
      WorkingDir: "/",
      Env: ["SRC=/src", "OUT=/out", "WORK=/work"],
      HostConfig: { NetworkMode: "none", Ulimits: ULIMITS },
    });
    try {
      await container.putArchive(await packTree(tree), { path: "/" });
      await container.start();
      const { StatusCode } = await container.wait();
      assert.equal(StatusCode, 0, String(await container.logs({ stdout: true, stderr: true })));
      await engine.nameImage((await container.commit({ changes: `WORKDIR ${folder}` })).Id, recipe);
    } finally {
      await engine.removeContainer(container.id);
    }
  }
  for (const name of names) await engine.nameImage(recipe, name);
}
