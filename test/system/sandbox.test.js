import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { after, before, describe, test } from "node:test";
import { sha256 } from "../../dist/base/hash.js";
import { file } from "../../dist/base/tree.js";
import { Engine } from "../../dist/sandbox/engine.js";
import { ContainerPool } from "../../dist/sandbox/pool.js";
import { toolchainImage } from "../../dist/sandbox/toolchains.js";
import { restore, snapshot, treeOf, writeTree } from "../../dist/sandbox/transfer.js";
import { cofferdam, ENGINES, start, until } from "../support/cli.js";
import { folderWith, treeWith } from "../support/files.js";
import { before as diffBefore, GUARD, patchBefore, toyTask } from "../support/toy-task.js";

for (const [kind, address] of Object.entries(ENGINES)) {
  describe(`the sandbox on ${kind}`, () => {
    let engine;
    let pool;
    let sandbox;
    const open = async () =>
      pool.start({
        image: await pool.imageId(toolchainImage("c")),
        limits: { memoryMb: 128, diskMb: 16, processes: 32 },
        readOnly: { "/public": treeWith({ "d/note": "hello" }) },
      });
    const run = (script, more) => sandbox.run({ script, seconds: 20, ...more });
    const text = async (script, more) => (await run(script, more)).stdout.toString().trim();
    const containersOf = (home) => engine.containersLabelled(`cofferdam.home=${sha256(home)}`);
    const home = folderWith();

    before(async () => {
      engine = await Engine.connect(address);
      assert.equal(engine.kind, kind);
      pool = new ContainerPool(async () => engine, { home, lease: "test", signal: new AbortController().signal });
      sandbox = await open();
    });
    after(async () => {
      await pool.close();
      assert.deepEqual(await containersOf(home), []);
    });

    test("reports output, status and signal exactly", async () => {
      const bytes = randomBytes(3 << 20);
      const outcome = await run("cat; echo oops >&2; exit 7", { input: { bytes } });
      assert.deepEqual(
        [outcome.stdout.equals(bytes), `${outcome.stderr}`, outcome.exitCode, outcome.stopped],
        [true, "oops\n", 7, null],
      );
      assert.equal((await run("kill -SEGV $$")).signal, 11);
    });

    test("has no network, no capabilities and no root", async () => {
      assert.equal(await text("cat /sys/class/net/*/flags | grep -c '[13579bdf]$'; tail -n +2 /proc/net/route"), "1");
      for (const as of ["builder", "runner"]) {
        const status = await text("cat /proc/self/status", { as });
        assert.equal(status.match(/^Cap(Inh|Prm|Eff|Bnd|Amb):\t0+$/gm).length, 5);
        assert.match(status, /^NoNewPrivs:\t1$/m);
        assert.match(status, /^Uid:\t100\d\t.*\nGid:\t100\d\t/m);
      }
    });

    test("the builder writes only in /src and /tmp, and the runner not in /src", async () => {
      const probe =
        "for d in / /etc /usr /public /public/d /.cofferdam /src /tmp; do touch $d/p$(id -u) 2>/dev/null && echo $d; done";
      assert.equal(await text(probe), "/src\n/tmp");
      assert.equal(await text(probe, { as: "runner" }), "/tmp");
      assert.equal(
        await text("echo x >/public/d/note; rm -f /public/d/note; cat /public/d/note; test -e /oracle && echo oracle"),
        "hello",
      );
    });

    test("a runner's input and files last for one command", async () => {
      const input = { bytes: Buffer.from("in"), path: "/tmp/input" };
      const leave =
        "for d in /tmp /var/tmp /run /dev/shm /dev; do mkdir -p $d/left/x; chmod 0 $d/left; done; cat /tmp/input";
      assert.equal(await text(leave, { as: "runner", input }), "in");
      assert.equal(
        await text("ls -d /tmp/input /tmp/left /var/tmp/left /run/left /dev/shm/left /dev/left", { as: "runner" }),
        "",
      );
    });

    const excesses = {
      time: ["trap '' TERM; sleep 100", { seconds: 0.3 }],
      output: ["yes"],
      processes: ["while :; do (sleep 100 &); done"],
      memory: ["head -c 1G /dev/zero | tail"],
      disk: ["cat /dev/zero >/src/big; sleep 100"],
    };
    for (const [limit, [script, more]] of Object.entries(excesses)) {
      test(`stops and reports a command past its ${limit} limit, and goes on`, async () => {
        assert.equal((await run(script, more)).stopped, limit);
        const next = await run("rm -f /src/big; grep -l '^sleep.100' /proc/[0-9]*/cmdline");
        assert.deepEqual([next.stopped, `${next.stdout}`], [null, ""]);
      });
    }

    test("no process outlives its command", async () => {
      assert.equal((await run("setsid sleep 100 & exit 0")).exitCode, 0);
      assert.equal(await text("grep -l '^sleep.100' /proc/[0-9]*/cmdline"), "");
    });

    test("a command cannot write the driver's report", async () => {
      const outcome = await run(
        "echo '0 0 none 1 0 0' >/proc/$PPID/fd/1 || cat /proc/$PPID/mem /proc/1/environ || exit 9",
      );
      assert.equal(outcome.exitCode, 9);
      assert.equal(`${outcome.stderr}`.match(/Permission denied/g).length, 3);
    });

    test("killing the driver is reported as the command's doing, and removal from outside as ours", async () => {
      const own = await open();
      assert.equal((await own.run({ script: "kill -9 $PPID", seconds: 20 })).stopped, "tampering");
      await own.destroy();
      const others = await containersOf(home);
      const other = await open();
      await other.run({ script: "true", seconds: 20 });
      const running = assert.rejects(other.run({ script: "sleep 20", seconds: 30 }), { code: "engine_failed" });
      await engine.removeContainer(
        (await containersOf(home)).find(({ id }) => !others.some((each) => each.id === id)).id,
      );
      await running;
    });

    test("a snapshot carries files, links, modes and times to another sandbox", async () => {
      const tree = new Map([
        [`é ${"long/".repeat(30)}run`, file("x", true)],
        ["link", { kind: "link", target: "nowhere" }],
      ]);
      await writeTree(sandbox, tree);
      const saved = await snapshot(sandbox);
      const other = await open();
      await restore(other, saved);
      const copied = await treeOf(await snapshot(other));
      for (const [path, entry] of tree) assert.deepEqual(copied.get(path), entry);
      assert.match(`${(await other.run({ script: "find . -name run -printf %TY", seconds: 9 })).stdout}`, /^2000$/);
      await other.destroy();
    });

    test("a right patch is verified", async () => {
      const { json } = await cofferdam(["verify", toyTask(), "--patch", patchBefore(GUARD)], { DOCKER_HOST: address });
      assert.deepEqual([json.verdict, json.grade], ["verified", "A"], json.reason);
    });

    describe("no container outlives its job", () => {
      const env = { DOCKER_HOST: address, COFFERDAM_HOME: folderWith() };
      const containers = () => containersOf(env.COFFERDAM_HOME);
      async function slowJob() {
        const task = toyTask({ build: "sleep 600" }, { "p.diff": diffBefore(GUARD) });
        const job = start(["verify", task, "--patch", `${task}/p.diff`], env);
        await until(async () => (await containers()).length > 0);
        return job;
      }

      test("after Ctrl-C", async () => {
        const job = await slowJob();
        job.child.kill("SIGINT");
        assert.equal((await job.ended).status, 130);
        assert.deepEqual(await containers(), []);
      });

      test("after kill -9, at the next start, which leaves a living job alone", async () => {
        const job = await slowJob();
        await cofferdam(["engine", "status"], env);
        assert.equal((await containers()).length, 1);
        job.child.kill("SIGKILL");
        await job.ended;
        assert.equal((await containers()).length, 1);
        await cofferdam(["engine", "status"], env);
        assert.deepEqual(await containers(), []);
        assert.equal((await cofferdam(["job", "list"], env)).json.jobs[0].state, "abandoned");
      });
    });
  });
}
