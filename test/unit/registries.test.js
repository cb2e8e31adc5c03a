import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { Hono } from "hono";
import { unpackTree } from "../../dist/base/archive.js";
import { sha256 } from "../../dist/base/hash.js";
import { Guard } from "../../dist/net/guard.js";
import { loadTask } from "../../dist/task/load.js";
import { Releases } from "../../dist/task/releases.js";
import { folderWith } from "../support/files.js";
import { listen } from "../support/scripted-model.js";

function zipOf(files) {
  const script =
    "import json, sys, zipfile\nwith zipfile.ZipFile('a.zip', 'w', 8) as z:\n for each in json.loads(sys.argv[1]).items(): z.writestr(*each)";
  const cwd = folderWith();
  execFileSync("python3", ["-c", script, JSON.stringify(files)], { cwd });
  return readFileSync(join(cwd, "a.zip"));
}

test("a zip cannot reach outside itself, and one that is cut short is refused", async () => {
  await assert.rejects(unpackTree(zipOf({ "../x": "" })), /\.\.\/x/);
  await assert.rejects(unpackTree(zipOf({ x: "" }).subarray(0, 40)), /truncated|not a zip/);
  await assert.rejects(unpackTree(Buffer.from("not an archive\n".repeat(99))), /not a whole .zip, .tar/);
});

test("a task is put together from PyPI, Maven and Go releases, each held to its hash", async (t) => {
  const [old, fixed] = ["old", "new"].map((text) => zipOf({ "p-1/lib/a.py": text, "p-1/lib/b.py": text }));
  const jar = zipOf({ "A.class": "" });
  const module = zipOf({ "example.test/Mod@v1.0.0/m.go": "package m" });
  const link = (name, bytes) => `<a href="../../files/${name}#sha256=${sha256(bytes)}">${name}</a>`;
  const routes = {
    "/simple/my-p/": link("old.zip", old) + link("new.zip", fixed),
    "/files/old.zip": old,
    "/files/new.zip": fixed,
    "/org/x/lib/2/lib-2-tests.jar": jar,
    "/example.test/!mod/@v/v1.0.0.zip": module,
  };
  const url = await listen(
    t,
    new Hono().get("*", (c) => (routes[c.req.path] ? c.body(routes[c.req.path]) : c.notFound())),
  );
  Object.assign(process.env, { PIP_INDEX_URL: `${url}/simple`, COFFERDAM_MAVEN_MIRROR: url, GOPROXY: `${url},direct` });
  const guard = new Guard();
  t.after(() => guard.close());
  const sum = (text) =>
    `h1:${Buffer.from(sha256(`${sha256(text)}  example.test/Mod@v1.0.0/m.go\n`), "hex").toString("base64")}`;
  const keys = {
    format: 1,
    id: "t",
    cwe: 22,
    description: "d",
    toolchain: "python",
    editable: "lib/**",
    regression: { run: "true" },
    source: { pypi: "My_P==1", sha256: sha256(old) },
    dependencies: [
      { maven: "org.x:lib:2:tests", sha256: sha256(jar), as: "jars/lib.jar" },
      { go: "example.test/Mod@v1.0.0", sum: sum("package m"), into: "vendor/mod" },
    ],
    reference: { pypi: "My_P==2", sha256: sha256(fixed), only: "lib/a.py" },
  };
  const load = (other) =>
    loadTask(
      folderWith({ "task.yaml": JSON.stringify({ ...keys, ...other }) }),
      new Releases(folderWith(), { guard, signal: new AbortController().signal }),
    );

  const task = await load();
  assert.deepEqual([...task.source.keys()], ["lib/a.py", "lib/b.py", "jars/lib.jar", "vendor/mod/m.go"]);
  assert.deepEqual([[...task.oracle.reference.keys()], task.cwe], [["lib/a.py"], ["CWE-22"]]);
  assert.equal(
    (await load({ source: { ...keys.source, only: ["lib/**", "!lib/b.py"] }, dependencies: [] })).source.size,
    1,
  );
  const [maven, go] = keys.dependencies;
  await assert.rejects(load({ dependencies: [{ ...go, sum: sum("other") }] }), { code: "hash_mismatch" });
  await assert.rejects(load({ dependencies: [{ ...maven, sha256: sha256("other") }] }), { code: "hash_mismatch" });
  await assert.rejects(load({ source: { ...keys.source, sha256: sha256("other") } }), /lists no file of My_P==1/);
  await assert.rejects(load({ dependencies: [{ ...maven, as: undefined }] }), /give either `into`/);
  await assert.rejects(load({ dependencies: [{ ...go, into: "../out" }] }), /must lie under \/src/);
  await assert.rejects(load({ source: { cargo: "x" } }), /one of the keys npm, pypi/);
});
