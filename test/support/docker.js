import { spawn } from "node:child_process";
import { once } from "node:events";
import {
  createWriteStream,
  existsSync,
  mkdirSync,
  mkdtempSync,
  openSync,
  readdirSync,
  readFileSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import { setTimeout as sleep } from "node:timers/promises";
import { findProgram, runProgram } from "../../dist/base/programs.js";
import { Engine } from "../../dist/sandbox/engine.js";
import { installPackages, isRoot } from "../../dist/setup/packages.js";

/** Unpacks Docker rather than installing it: the installed package would start a daemon that changes the firewall. */
async function unpackDocker(folder, prompter) {
  if (existsSync(join(folder, "unpacked"))) return;
  if (!findProgram("apt-get")) throw new Error("The tests need Docker too. Set TEST_DOCKER to the address of one.");
  if (!findProgram("runc")) await installPackages(prompter, "runc for the tests' Docker", { apt: ["runc"], dnf: [] });
  prompter.say("unpacking Docker");
  const download = () => runProgram(["apt-get", "download", "docker.io", "containerd"], { cwd: folder });
  await download().catch(() => runProgram([...(isRoot() ? [] : ["sudo"]), "apt-get", "update"]).then(download));
  for (const name of readdirSync(folder).filter((each) => each.endsWith(".deb"))) {
    await runProgram(["dpkg", "-x", name, "."], { cwd: folder });
  }
  writeFileSync(join(folder, "unpacked"), "");
}

/** The Docker at TEST_DOCKER, or else a private one in a network namespace of its own. */
export async function startDocker(home, prompter) {
  if (process.env.TEST_DOCKER) return { address: process.env.TEST_DOCKER, stop() {} };
  if (!isRoot() && !(await prompter.confirm("The tests need Docker too. Start a private one with sudo?"))) {
    throw new Error("The tests need Docker too. Set TEST_DOCKER to the address of one.");
  }
  const folder = join(home, "docker");
  mkdirSync(folder, { recursive: true });
  await unpackDocker(folder, prompter);

  const runtime = mkdtempSync(join(tmpdir(), "cofferdam-docker-"));
  const address = `unix://${runtime}/api.sock`;
  const settings = {
    hosts: [address],
    group: String(process.getgid()),
    "data-root": join(folder, "data"),
    "exec-root": join(runtime, "exec"),
    pidfile: join(runtime, "pid"),
    bridge: "none",
    iptables: false,
    "ip-forward": false,
    "ip-masq": false,
  };
  writeFileSync(join(folder, "daemon.json"), JSON.stringify(settings));
  const path = `PATH=${folder}/usr/bin:${folder}/usr/sbin:${process.env.PATH}:/usr/sbin`;
  const command = ["env", path, "unshare", "--net", "dockerd", "--config-file", join(folder, "daemon.json")];
  const asRoot = isRoot() ? [] : ["sudo"];
  const [program, ...args] = [...asRoot, ...command];
  const log = openSync(join(folder, "daemon.log"), "w");
  const daemon = spawn(program, args, { stdio: ["ignore", log, log] });
  const ended = once(daemon, "exit");
  const stop = async () => {
    daemon.kill("SIGTERM");
    await ended;
    await runProgram([...asRoot, "rm", "-rf", "--one-file-system", runtime]).catch(() => undefined);
  };
  for (let tries = 0; tries < 300 && daemon.exitCode === null; tries++) {
    if (await Engine.connect(address).catch(() => sleep(200))) return { address, stop };
  }
  await stop();
  throw new Error(`Docker did not start:\n${readFileSync(join(folder, "daemon.log"), "utf8").slice(-2000)}`);
}

/** Imports one engine's image into another, as set-up would after building it a second time. */
export async function copyImage(name, from, to, tarball) {
  if (await to.imageId(name)) return;
  const container = await from.api.createContainer({ Image: name, Cmd: ["true"], HostConfig: { NetworkMode: "none" } });
  try {
    await pipeline(await container.export(), createWriteStream(tarball));
    await to.importImage(tarball, name);
  } finally {
    rmSync(tarball, { force: true });
    await from.removeContainer(container.id);
  }
}
