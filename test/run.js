// `npm test`: sets up both engines, the images and a small model in a home of its own, then runs the tests.
// Arguments narrow it to some files.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readdirSync, realpathSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { findProgram } from "../dist/base/programs.js";
import { Terminal } from "../dist/cli/terminal.js";
import { Engine } from "../dist/sandbox/engine.js";
import { PrivateEngine } from "../dist/sandbox/private-engine.js";
import { toolchainImage } from "../dist/sandbox/toolchains.js";
import { installPackages } from "../dist/setup/packages.js";
import { startPrivateEngine } from "../dist/setup/setup.js";
import { ensureSqlite } from "../dist/setup/sqlite.js";
import { copyImage, startDocker } from "./support/docker.js";

const root = join(import.meta.dirname, "..");
const cache = join(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"), "cofferdam-tests");
mkdirSync(cache, { recursive: true });
const home = realpathSync(cache);
const interruption = new AbortController();
for (const name of ["SIGINT", "SIGTERM"]) process.on(name, () => interruption.abort());
const prompter = {
  signal: interruption.signal,
  say: (step) => console.error(`  ${step}`),
  confirm: async (question) => process.env.CI === "true" || new Terminal(false).confirm(question, interruption.signal),
};

/** Prints what it wrote in one piece, since others run beside it. Returns whether it succeeded. */
async function node(args, variables) {
  // A model with several threads crawls while it shares the cores.
  const env = { ...process.env, COFFERDAM_HOME: home, COFFERDAM_THREADS: "1", ...variables };
  const child = spawn(process.execPath, args, {
    cwd: root,
    env,
    stdio: ["inherit", "pipe", "inherit"],
    signal: interruption.signal,
  });
  const [output, [status]] = await Promise.all([text(child.stdout), once(child, "close")]);
  process.stdout.write(output);
  return status === 0;
}

const filesIn = (folder) => readdirSync(join(root, folder)).map((name) => join(folder, name));
const files =
  process.argv.length > 2 ? process.argv.slice(2) : ["test/system", "test/unit", "test/gpu"].flatMap(filesIn);
/** The slowest start first, so that no core is idle at the end. */
const SLOWEST =
  /(managers-[\w-]+|verifier|airgap|languages|derived|search|cases|upgrades|durability|proofs[\w-]*)\.test/;
const failed = [];

async function inTurn(waiting, engines) {
  for (let file = waiting.shift(); file; file = waiting.shift()) {
    // It removes containers under open connections, which an engine may then hold for minutes.
    const exit = file.endsWith("sandbox.test.js") ? ["--test-force-exit"] : [];
    const started = performance.now();
    if (!(await node(["--test", "--test-reporter=spec", ...exit, file], engines))) failed.push(file);
    console.log(`${file} took ${Math.round((performance.now() - started) / 1000)} s\n`);
  }
}

/** Much of set-up waits on the network and the disk, so what needs no engine runs beside it. */
async function meanwhile() {
  await inTurn(files.filter((file) => file.includes("test/unit/")));
  if (findProgram("chromium") || findProgram("chromium-browser")) return;
  await installPackages(prompter, "a browser for its tests", {
    apt: ["chromium", "fonts-dejavu-core"],
    dnf: ["chromium"],
  });
}

let docker;

async function setUp() {
  const podman = await startPrivateEngine(home, prompter);
  const setup = ["dist/cli/main.js", "setup", "--model", "smollm2-135m"];
  if (!(await node(setup, { DOCKER_HOST: podman.address }))) throw new Error("set-up failed");
  docker = await startDocker(home, prompter);
  await copyImage(toolchainImage("c"), podman, await Engine.connect(docker.address), join(home, "image.tar"));
  return { DOCKER_HOST: podman.address, TEST_DOCKER: docker.address };
}

try {
  await ensureSqlite(prompter);
  const [engines, early] = await Promise.allSettled([setUp(), meanwhile()]);
  for (const { status, reason } of [engines, early]) if (status === "rejected") throw reason;
  const waiting = files
    .filter((file) => !file.includes("test/unit/"))
    .sort((a, b) => SLOWEST.test(b) - SLOWEST.test(a));
  await Promise.all([inTurn(waiting, engines.value), inTurn(waiting, engines.value)]);
  if (failed.length > 0) throw new Error(`tests failed in ${failed.join(", ")}`);
  console.log(`All ${files.length} test files passed.`);
} catch (error) {
  console.error(`error: ${error.message}`);
  process.exitCode = 1;
} finally {
  await docker?.stop();
  await new PrivateEngine(home).stop();
}
