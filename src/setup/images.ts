import { existsSync } from "node:fs";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { packTree } from "../base/archive.js";
import { requireSpace } from "../base/files.js";
import { findProgram, runProgram } from "../base/programs.js";
import { debianMirrors } from "../net/mirrors.js";
import type { Engine } from "../sandbox/engine.js";
import { DEBIAN_SUITE, NPM_RELEASE, packagesOf, type Toolchain, toolchainImage } from "../sandbox/toolchains.js";
import type { Releases } from "../task/releases.js";
import { installPackages, isRoot, type Prompter } from "./packages.js";

const KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg";
const BYTES_PER_IMAGE = 3 * 2 ** 30;
/** dpkg uses one core. */
const CONCURRENT_BUILDS = 2;

/** The machine's apt settings for reaching its mirror, such as proxies. */
async function aptSettings(): Promise<string[]> {
  const settings = await runProgram(["apt-config", "dump"]);
  return settings.match(/^Acquire::(https?::\S+|Check-Valid-Until|Check-Date) ".+";$/gim) ?? [];
}

/** Builds the image from Debian's packages on the host, which needs no image registry. */
async function bootstrap(
  engine: Engine,
  toolchain: Toolchain,
  name: string,
  scratch: string,
  prompter: Prompter,
): Promise<void> {
  const { main, security } = await debianMirrors();
  const tarball = join(scratch, `${toolchain}.tar`);
  try {
    await runProgram(
      [
        "mmdebstrap",
        "--variant=essential",
        `--keyring=${KEYRING}`,
        `--include=${packagesOf(toolchain).join(",")}`,
        ...(await aptSettings()).map((setting) => `--aptopt=${setting}`),
        // The tree is temporary, so dpkg need not flush each file.
        "--dpkgopt=force-unsafe-io",
        // These hold the host's names and proxy settings.
        '--customize-hook=cd "$1"/etc && rm -f resolv.conf hostname apt/apt.conf.d/99mmdebstrap',
        DEBIAN_SUITE,
        tarball,
        `deb ${main} ${DEBIAN_SUITE} main`,
        `deb ${security} ${DEBIAN_SUITE}-security main`,
      ],
      { signal: prompter.signal },
    );
    await engine.importImage(tarball, name);
  } finally {
    await rm(tarball, { force: true });
  }
}

/** For hosts without apt: installs the packages in a Debian container that shares the host's network. */
export function extendBase(engine: Engine, base: string, packages: string[], name: string): Promise<void> {
  return engine.call(`building ${name} from ${base}`, async (api) => {
    if (!(await engine.imageId(base))) await text(await api.pull(base));
    const proxies = ["http_proxy", "https_proxy", "no_proxy"].flatMap((key) =>
      process.env[key] ? [`${key}=${process.env[key]}`] : [],
    );
    const install = `apt-get update && apt-get install -y --no-install-recommends ${packages.join(" ")} && apt-get clean`;
    const container = await api.createContainer({
      Image: base,
      Cmd: ["sleep", "3600"],
      HostConfig: {
        NetworkMode: "host",
        Ulimits: ["nofile", "nproc"].map((Name) => ({ Name, Soft: 4096, Hard: 4096 })),
      },
    });
    try {
      await container.start();
      // An exec's environment, unlike the container's, is not committed to the image.
      const Env = ["DEBIAN_FRONTEND=noninteractive", ...proxies];
      const exec = await container.exec({
        Cmd: ["sh", "-c", `${install} && echo INSTALLED`],
        Env,
        AttachStdout: true,
        AttachStderr: true,
      });
      const log = await text(await exec.start({}));
      if (!log.includes("INSTALLED\n")) throw new Error(log.slice(-1000));
      await engine.commit(container.id, name);
    } finally {
      await engine.removeContainer(container.id);
    }
  });
}

async function addNpm(engine: Engine, releases: Releases, base: string, name: string): Promise<void> {
  const files = new Map(await releases.files({ ...NPM_RELEASE, into: "lib/node_modules/npm" }));
  for (const command of ["npm", "npx"])
    files.set(`bin/${command}`, { kind: "link", target: `../lib/node_modules/npm/bin/${command}-cli.js` });
  const archive = await packTree(files);
  await engine.call(`adding npm to ${name}`, async (api) => {
    const container = await api.createContainer({ Image: base, Cmd: ["true"], HostConfig: { NetworkMode: "none" } });
    try {
      await container.putArchive(archive, { path: "/usr/local" });
      await engine.commit(container.id, name);
    } finally {
      await engine.removeContainer(container.id);
    }
  });
}

export async function ensureImages(
  engine: Engine,
  releases: Releases,
  toolchains: Toolchain[],
  scratch: string,
  prompter: Prompter,
): Promise<void> {
  const base =
    process.env.COFFERDAM_BASE_IMAGE ||
    (findProgram("apt-get") ? undefined : `docker.io/library/debian:${DEBIAN_SUITE}-slim`);
  const missing: Toolchain[] = [];
  for (const toolchain of toolchains) if (!(await engine.imageId(toolchainImage(toolchain)))) missing.push(toolchain);
  if (missing.length === 0) return;
  if (!base && !(findProgram("mmdebstrap") && existsSync(KEYRING) && (isRoot() || findProgram("newuidmap")))) {
    const apt = ["mmdebstrap", "debian-archive-keyring", "uidmap"];
    await installPackages(prompter, "mmdebstrap to build its toolchain images", { apt, dnf: [] });
  }
  const buildInTurn = async (): Promise<void> => {
    for (let toolchain = missing.shift(); toolchain; toolchain = missing.shift()) {
      await requireSpace(scratch, CONCURRENT_BUILDS * BYTES_PER_IMAGE, `The ${toolchain} toolchain`);
      prompter.say(`building the ${toolchain} toolchain image`);
      const name = toolchainImage(toolchain);
      const debian = toolchain === "node" ? `${name}-debian` : name;
      if (base) await extendBase(engine, base, packagesOf(toolchain), debian);
      else await bootstrap(engine, toolchain, debian, scratch, prompter);
      if (toolchain === "node") await addNpm(engine, releases, debian, name);
    }
  };
  // A build that is under way cleans up after itself, so each is waited for before a failure is reported.
  for (const result of await Promise.allSettled(Array.from({ length: CONCURRENT_BUILDS }, buildInTurn))) {
    if (result.status === "rejected") throw result.reason;
  }
}
