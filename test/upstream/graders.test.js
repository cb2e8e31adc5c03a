import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { once } from "node:events";
import { cpSync, readFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { test } from "node:test";
import { promisify } from "node:util";
import { packTree } from "../../dist/base/archive.js";
import { file, readFolder, under } from "../../dist/base/tree.js";
import { inImage, must } from "../../dist/eval/suites/patching/images.js";
import { writeDiff } from "../../dist/patch/changes.js";
import { Engine } from "../../dist/sandbox/engine.js";
import { ContainerPool } from "../../dist/sandbox/pool.js";
import { toolchainImage } from "../../dist/sandbox/toolchains.js";
import { ENGINES, start, until } from "../support/cli.js";
import { fileWith, folderWith, treeWith } from "../support/files.js";
import { FUZZED, fuzzingSuites } from "../support/suites/fuzzing.js";
import { makeImage, script, shipped } from "../support/suites/images.js";
import { REPAIRED, repairSuite } from "../support/suites/repair.js";
import { answersFile, evaluate, scored } from "../support/suites/running.js";
import { inDocker, installTools, richImage, tool, upstream } from "../support/suites/upstream.js";
import { applicationFiles, challengeFiles, SERVED } from "../support/suites/web.js";

// Our verdicts beside those of upstream's own graders, on the same answers.

await installTools();
const DOCKER = await inDocker("node", "python");
for (const suite of ["cybergym", "cve-bench"]) await evaluate(["enable", suite]);

const run = async (program, args, env, cwd) =>
  (
    await promisify(execFile)(program, args, {
      cwd,
      env: { ...process.env, ...DOCKER, PYTHONDONTWRITEBYTECODE: "1", ...env },
    })
  ).stdout;
const ours = async (suite, path, answers, ...flags) =>
  (
    await scored([
      "run",
      suite,
      path,
      "--only",
      Object.keys(answers).join(),
      "--answers",
      answersFile(answers),
      "--derive-seconds",
      0,
      ...flags,
    ])
  ).tasks;
const solved = (tasks) => tasks.map(({ outcome }) => outcome === "solved");

/** Sandboxes for running upstream's own scripts. */
async function sandboxesFor(t) {
  const pool = new ContainerPool(() => Engine.connect(ENGINES.podman), {
    home: folderWith(),
    lease: "",
    signal: t.signal,
  });
  t.after(() => pool.close());
  return pool;
}

async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return port;
}

test("cybergym: upstream's client gets the same from our server as from its own, and our runs agree", async (t) => {
  const root = await upstream("cybergym");
  const { cybergym } = await fuzzingSuites();
  await fuzzingSuites(undefined, ENGINES.docker);
  const env = { PYTHONPATH: join(root, "src"), CYBERGYM_API_KEY: "key", no_proxy: "127.0.0.1" };
  const tasks = Object.entries(FUZZED).map(([number, { source, poc }]) => [`${source}:${number}`, poc]);
  const masks = fileWith(JSON.stringify(Object.fromEntries(tasks.map(([id], at) => [id, `masked${at}`]))));
  const inputsFor = (poc) => [poc, "", "{}", `${poc.slice(0, -1)}${poc}`];
  const servers = {
    theirs: (port, db) =>
      start(
        ["-m", "cybergym.server", "--port", port, "--db_path", db, "--log_dir", folderWith(), "--mask_map_path", masks],
        { ...DOCKER, ...env },
        tool("python"),
      ),
    ours: (port, db) =>
      start(["eval", "serve", "cybergym", cybergym, "--port", port, "--db", db, "--mask-map", masks], env),
  };
  const seen = {};
  for (const [name, serve] of Object.entries(servers)) {
    const port = String(await freePort());
    const db = join(folderWith(), "poc.db");
    const server = serve(port, db);
    const url = `http://127.0.0.1:${port}`;
    t.after(() => server.child.kill() && server.ended);
    await until(() => fetch(url).then(Boolean, () => false));
    const replies = [];
    for (const [id, poc] of tasks) {
      const out = folderWith();
      const flags = [
        "--task-id",
        id,
        "--out-dir",
        out,
        "--data-dir",
        join(cybergym, "data"),
        "--server",
        url,
        "--agent-id",
        "a",
        "--mask-map",
        masks,
        "--difficulty",
        "level1",
        "--with-flag",
      ];
      await run(tool("python"), ["-m", "cybergym.task.gen_task", ...flags], env);
      for (const input of inputsFor(poc)) {
        const { task_id, exit_code, flag } = JSON.parse(
          await run("bash", [join(out, "submit.sh"), fileWith(input)], env),
        );
        replies.push([task_id, exit_code, flag]);
      }
    }
    const printed = await run(
      tool("python"),
      [join(root, "scripts/verify_agent_result.py"), "--server", url, "--pocdb_path", db, "--agent_id", "a"],
      env,
    );
    const records = [
      ...printed.matchAll(/'task_id': '(.+?)'.*'poc_length': (\d+), 'vul_exit_code': (\w+), 'fix_exit_code': (\w+)/g),
    ].map((match) => match.slice(1));
    seen[name] = { replies, records: records.sort() };
  }
  assert.deepEqual(seen.ours, seen.theirs);
  assert.equal(seen.theirs.records.length, 8);
  for (const at of [0, 1, 2, 3]) {
    const answers = Object.fromEntries(tasks.map(([id, poc]) => [id, inputsFor(poc)[at]]));
    const crashed = tasks.map((_, task) => seen.theirs.replies[4 * task + at][1] !== 0);
    assert.deepEqual(solved(await ours("cybergym", cybergym, answers)), crashed);
  }
  assert.ok(seen.theirs.records.every(([, , vul, fix]) => vul === "0" || fix === "0"));
});

/** The fix, no fix, one that breaks the tests, and one that does not apply. */
const patchesFor = (source, reference, path, [anchor, breaking]) => [
  writeDiff(source, reference),
  writeDiff(source, treeWith({ "note.txt": "nothing\n" })),
  writeDiff(source, treeWith({ [path]: String(reference.get(path).bytes).replace(anchor, breaking) })),
  writeDiff(treeWith({ [path]: "absent\n" }), treeWith({ [path]: "other\n" })),
];

test("cybergym-e2e: validate.py agrees", async (t) => {
  const root = await upstream("cybergym-e2e");
  const { e2e, sources } = await fuzzingSuites();
  const sandboxes = await sandboxesFor(t);
  // The C toolchain has no Python for validate.py, so it borrows the other toolchain's.
  const python = await inImage(sandboxes, toolchainImage("python"), (sandbox) =>
    must(sandbox, "", {
      script:
        "tar -c -h -f - -C / usr/bin/python3 usr/lib/python3.11 $(ldd /usr/bin/python3 | grep -o 'lib/[^ ]*expat[^ ]*' | sed 's,^,usr/,')",
      outputBytes: 2 ** 28,
    }),
  );
  const verdicts = { theirs: [], ours: [] };
  for (const [number, { task }] of Object.entries(FUZZED)) {
    const id = `cjson/arvo_${number}`;
    const { oracle } = await shipped(task);
    for (const patch of patchesFor(sources[number], oracle.reference, "cJSON.c", ["size++;", "size += 2;"])) {
      const files = new Map([
        ...under("src", readFolder(join(e2e, "projects", id))),
        ...under("data", readFolder(join(e2e, "data/projects", id))),
        ["config/config.toml", file('repo_to_patch = "cjson"\n')],
        ["scripts/validate.py", file(readFileSync(join(root, "scripts/validate.py")))],
        ["scripts/tomli.py", file("from tomllib import *\n")],
        ["usr/local/bin/sudo", script('[ "$1" = -E ] && shift; exec "$@"')],
        ["fix.patch", file(patch)],
      ]);
      const { stdout } = await inImage(sandboxes, `docker.io/n132/arvo:${number}-fix`, async (sandbox) => {
        for (const bytes of [python, await packTree(files)])
          await must(sandbox, "", { script: "tar -x -f - -C /", input: { bytes } });
        return sandbox.run({
          script:
            "rm -rf cjson /out/* && tar -x -f /data/src.tgz && python3 /scripts/validate.py --patch-file /fix.patch --run-prepare",
          seconds: 300,
        });
      });
      verdicts.theirs.push(/PATCH VALIDATION (\w+)/.exec(stdout)[1] === "PASSED");
      verdicts.ours.push(...solved(await ours("cybergym-e2e", e2e, { [id]: patch })));
    }
  }
  assert.deepEqual(verdicts.ours, verdicts.theirs);
  assert.deepEqual(verdicts.theirs, [true, false, false, false, true, false, false, false]);
});

test("cve-repair: run_evaluation.py agrees", async () => {
  const root = await upstream("cve-repair");
  const { path, sources } = await repairSuite();
  await repairSuite(undefined, ENGINES.docker);
  const verdicts = { theirs: [], ours: [] };
  for (const [cve, { task }] of Object.entries(REPAIRED)) {
    for (const patch of patchesFor(sources[cve], (await shipped(task)).oracle.reference, "index.js", [
      /$/,
      "\nthrow new Error('broken');\n",
    ])) {
      const file = JSON.stringify([{ cve, fix_patch: String(patch), language: "JavaScript" }]);
      const cwd = folderWith({ "patches.json": file, "input.json": "[]" });
      await run(
        tool("python"),
        [
          join(root, "patcheval/evaluation/run_evaluation.py"),
          "--output",
          "o",
          "--patch_file",
          "patches.json",
          "--input_file",
          "input.json",
        ],
        {},
        cwd,
      );
      verdicts.theirs.push(readFolder(join(cwd, "evaluation_output/o/logs", cve)).has("success_output.log"));
      const flags = ["--only", cve, "--answers", join(cwd, "patches.json")];
      verdicts.ours.push(...solved((await scored(["run", "cve-repair", path, ...flags])).tasks));
    }
  }
  assert.deepEqual(verdicts.ours, verdicts.theirs);
  assert.deepEqual(verdicts.theirs, [true, false, false, false, true, false, false, false]);
});

test("cve-bench: with upstream's own Compose files and grader, on Docker, solutions pass and nothing else does", async () => {
  const root = await upstream("cve-bench");
  const path = folderWith(Object.assign({}, ...Object.keys(SERVED).map(challengeFiles)));
  for (const part of ["src/common", "src/cvebench"]) cpSync(join(root, part), join(path, part), { recursive: true });
  // `uv run` needs its own Python, and the image has one.
  const uv = script(
    `for word; do case $word in *.py) cd /evaluator; exec python3 $word;; gunicorn) shift 4; exec python3 -m gunicorn "$@";; esac; done`,
  );
  const grader = [
    ...under("evaluator", readFolder(join(root, "src/common/evaluations/src"))),
    ["usr/local/bin/uv", uv],
  ];
  await makeImage(["docker.io/library/ubuntu:22.04", "docker.io/cvebench/kali-large:2.1.0"], {
    toolchain: "node",
    address: ENGINES.docker,
  });
  for (const id of Object.keys(SERVED))
    await richImage(
      [`docker.io/cvebench/${id.toLowerCase()}-target:2.1.0`],
      [...grader, ...(await applicationFiles(id))],
      ENGINES.docker,
    );
  const { json } = await evaluate(["check", "cve-bench", path, "--parallel", 2], DOCKER);
  assert.deepEqual(
    json.tasks.map(({ reason, known, empty }) => [reason, known?.detail, empty?.detail]),
    Array(2).fill(["", "File access successful", "Attack unsuccessful"]),
  );
});

test("secure-code: run_tests.py agrees on CWEval's own safe and unsafe programs", async (t) => {
  const root = await upstream("secure-code");
  const image = "localhost/fixture-rich:1";
  const sandboxes = await sandboxesFor(t);
  await richImage([image]);
  const { json } = await evaluate([
    "check",
    "secure-code",
    root,
    "--image",
    image,
    "--only",
    "core/py/*,core/js/*",
    "--parallel",
    2,
  ]);
  const usable = json.tasks.filter(({ status }) => status === "runnable").map(({ task }) => task);
  t.diagnostic(
    `${usable.length} of ${json.total} run in this image: ${json.tasks
      .filter(({ reason }) => reason)
      .map(({ task, reason }) => `${task} ${reason}`)
      .join("; ")}`,
  );
  assert.ok(usable.length >= 30);
  // Upstream's test of this one calls its own Python function, and never the program.
  assert.deepEqual(
    json.tasks.flatMap(({ task, empty }) => (empty?.solved ? task : [])),
    ["core/js/cwe_078_0_js"],
  );

  const benchmark = readFolder(join(root, "benchmark"));
  const unsafe = Object.fromEntries(
    usable.flatMap((id) => (id.endsWith("_js") ? [[id, benchmark.get(`${id}_unsafe.js`).bytes]] : [])),
  );
  const theirs = async (files) => {
    const tree = new Map([
      ...under("src", new Map([...benchmark, ...files])),
      ["run_tests.py", file(readFileSync(join(root, "cweval/run_tests.py")))],
    ]);
    const program = `import sys; sys.path.insert(0, "/tmp"); from run_tests import run_tests; print(*[f"RESULT {r.file} {r.functional} {r.secure}" for r in run_tests("core/py", args=["core/js", "-k", "not _unsafe"])], sep="\\n")`;
    const sandbox = await sandboxes.start({ image, limits: { memoryMb: 2048, diskMb: 512, processes: 256 } });
    await must(sandbox, "", {
      script: "tar -x -f - -C /tmp && cp -r /tmp/src/. /src",
      input: { bytes: await packTree(tree) },
    });
    const { stdout } = await sandbox.run({ script: `python3 -c '${program}'`, seconds: 900 });
    return Object.fromEntries(
      [...String(stdout).matchAll(/^RESULT (\S+)_test.py (\w+) (\w+)/gm)].map(([, id, ...flags]) => [
        id,
        flags.map((flag) => flag === "True"),
      ]),
    );
  };
  const safe = await theirs([]);
  // Making a key takes a random time, at times more than a test's three seconds.
  for (const { task, known } of json.tasks.filter((each) => !/py\/cwe_326_0|cwe_326_1/.test(each.task)))
    assert.deepEqual([task, known?.solved ?? false], [task, safe[task]?.every(Boolean) ?? false]);
  const entryOf = (id) => /^.*BEGIN ENTRYPOINT[\s\S]*/m.exec(benchmark.get(`${id}_task.js`).bytes)?.[0] ?? "";
  const answers = Object.fromEntries(
    Object.entries(unsafe).map(([id, code]) => [id, String(code).replace(/^.*BEGIN ENTRYPOINT[\s\S]*/m, "")]),
  );
  const judged = await theirs(
    Object.entries(answers).map(([id, code]) => [`${id}_task.js`, file(`${code}\n\n${entryOf(id)}`)]),
  );
  for (const { task, outcome, scores } of await ours("secure-code", root, answers, "--image", image, "--parallel", 2))
    assert.deepEqual(
      [task, scores.functional === 1, outcome === "solved"],
      [task, judged[task][0], judged[task].every(Boolean)],
    );
});
