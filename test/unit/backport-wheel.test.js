import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { unpackTree } from "../../dist/base/archive.js";
import { isText, writeFolder } from "../../dist/base/tree.js";
import { PYPI_VENDORING } from "../../dist/ecosystems/pypi/vendoring.js";
import { Registry } from "../../dist/projects/registry.js";
import { caseStoreAt } from "../support/case-store.js";
import { folderWith } from "../support/files.js";
import { wheel } from "../support/packages.js";

const RELEASE = { name: "painted", version: "1.0" };
const BINARY = Buffer.from(Array.from({ length: 1000 }, (_, at) => at % 256));

async function filesOf(files) {
  const caseStore = await caseStoreAt(folderWith());
  await caseStore.supply(wheel(RELEASE.name, RELEASE.version, { "painted/__init__.py": "", ...files }));
  const host = { storedPackages: caseStore.packages, upstreams: {} };
  return PYPI_VENDORING.filesOf(new Registry(host).index("PyPI"), RELEASE);
}

test("a wheel's pictures travel as text, and both builds of the backport restore them", async () => {
  const files = await filesOf({ "painted/icon.png": BINARY });
  assert.ok([...files.values()].every(isText));
  const [folder, out] = [folderWith(), folderWith()];
  writeFolder(folder, files);
  const build = "import build_wheel, sys; print(build_wheel.build_wheel(sys.argv[1]))";
  const name = execFileSync("python3", ["-c", build, out], { cwd: folder, encoding: "utf8" }).trim();
  const { bytes } = await PYPI_VENDORING.pack(files, RELEASE, 1);
  for (const archive of [readFileSync(join(out, name)), Buffer.from(bytes)])
    assert.deepEqual((await unpackTree(archive)).get("painted/icon.png").bytes, BINARY);
});

test("a binary file that may hold code is never encoded", async () => {
  await assert.rejects(filesOf({ "painted/model.pickle": BINARY }), /binary files.*model\.pickle/);
});
