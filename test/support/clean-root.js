import assert from "node:assert/strict";
import { chmodSync, chownSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { PassThrough } from "node:stream";
import { text } from "node:stream/consumers";
import { runProgram } from "../../dist/base/programs.js";
import { debianMirrors } from "../../dist/net/mirrors.js";
import { ULIMITS } from "../../dist/sandbox/container.js";
import { Engine } from "../../dist/sandbox/engine.js";
import { PrivateEngine } from "../../dist/sandbox/private-engine.js";
import { ENGINES } from "./cli.js";
import { folderWith } from "./files.js";

const IMAGE = "localhost/fixture-host:2";
export const ENGINE_GROUP = 4242;

/** Debian with systemd, and with no Node, compiler or Python. */
async function ensureImage(engine) {
  if (await engine.imageId(IMAGE)) return;
  const tarball = join(folderWith(), "root.tar");
  const settings =
    (await runProgram(["apt-config", "dump"])).match(
      /^Acquire::(https?::\S+|Check-Valid-Until|Check-Date) ".+";$/gim,
    ) ?? [];
  const packages = "--include=systemd,dbus,passwd,openssl,libstdc++6,strace,curl";
  await runProgram([
    "mmdebstrap",
    "--variant=essential",
    packages,
    ...settings.map((each) => `--aptopt=${each}`),
    "bookworm",
    tarball,
    `deb ${(await debianMirrors()).main} bookworm main`,
  ]);
  await engine.importImage(tarball, IMAGE);
  rmSync(tarball);
}

/** An engine that has no image yet. Its socket is for the group ENGINE_GROUP. */
export async function emptyEngine(after) {
  // Apart from the tests' other files: for minutes after a command, Podman's clean-up may mount the storage again.
  const home = mkdtempSync(join(tmpdir(), "cofferdam-engine-"));
  const own = new PrivateEngine(home);
  const socket = (await own.start()).address.replace("unix://", "");
  after(async () => {
    await own.stop();
    await runProgram(["umount", "--lazy", join(home, "engine/storage/overlay")]).catch(() => undefined);
    await runProgram(["rm", "-rf", home]).catch(() => undefined);
  });
  chownSync(socket, 0, ENGINE_GROUP);
  chmodSync(socket, 0o660);
  return socket;
}

/** A container that stands for a host inside the gap: it has only loopback, and sees `binds` read-only. */
export async function cleanRoot(t, binds, { systemd = false } = {}) {
  const engine = await Engine.connect(ENGINES.podman);
  await ensureImage(engine);
  const container = await engine.api.createContainer({
    Image: IMAGE,
    Cmd: systemd ? ["/lib/systemd/systemd"] : ["sleep", "infinity"],
    HostConfig: {
      NetworkMode: "none",
      Ulimits: ULIMITS,
      Binds: Object.entries(binds).map(([to, from]) => `${from}:${to}:ro`),
      // For the namespaces that the unit asks for.
      CapAdd: systemd ? ["SYS_ADMIN", "NET_ADMIN"] : [],
    },
  });
  t.after(() => engine.removeContainer(container.id));
  await container.start();
  /** Runs a script that must succeed, and returns its standard output. */
  return async (script, User = "0") => {
    const exec = await container.exec({ Cmd: ["sh", "-ec", script], User, AttachStdout: true, AttachStderr: true });
    const stream = await exec.start({});
    const out = new PassThrough();
    const err = new PassThrough();
    engine.api.modem.demuxStream(stream, out, err);
    stream.on("end", () => [out.end(), err.end()]);
    const [stdout, stderr] = await Promise.all([text(out), text(err)]);
    assert.equal((await exec.inspect()).ExitCode, 0, `${script}\n${stdout}\n${stderr}`);
    return stdout;
  };
}
