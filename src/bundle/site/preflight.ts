import { existsSync, statSync } from "node:fs";
import { machine } from "node:os";
import { dirname, join } from "node:path";
import { freeBytes } from "../../base/files.js";
import { findProgram, runProgram } from "../../base/programs.js";
import { gibibytes, some } from "../../base/text.js";
import { byNumber } from "../../eval/files.js";
import { detectHardware } from "../../model/hardware.js";
import { Engine } from "../../sandbox/engine.js";
import { type DoctorCheck, diagnose, wrong } from "../../setup/diagnosis.js";
import { LEAST_DRIVER } from "../../setup/doctor-model.js";
import { UNLIMITED_ADVICE } from "../../setup/setup.js";
import { DATABASES, FOLDERS } from "../../store/backup.js";
import type { Application } from "../manifest.js";
import { PODMAN_SOCKET } from "./service.js";
import type { InstallSettings, Site } from "./site.js";

const DOCKER_SOCKET = "unix:///var/run/docker.sock";

export interface Needs {
  application: Application;
  /** The size of the files that the site lacks. */
  bytes: number;
  imageBytes: number;
  hasEnginePackages: boolean;
}

/** The engine to record, or undefined if the host has none. In the foreground, Cofferdam starts a Podman of its own. */
export async function engineFor({ engine, account }: InstallSettings): Promise<string | null | undefined> {
  if (engine) return engine;
  if (await Engine.connect(DOCKER_SOCKET).catch(() => undefined)) return DOCKER_SOCKET;
  if (findProgram("podman")) return account ? PODMAN_SOCKET : null;
  return undefined;
}

const nearestExisting = (path: string): string => (existsSync(path) ? path : nearestExisting(dirname(path)));

async function backupBytes(home: string): Promise<number> {
  const paths = [...DATABASES, ...FOLDERS].map((name) => join(home, name)).filter(existsSync);
  const listing = paths.length > 0 ? await runProgram(["du", "-sbc", ...paths]).catch(() => "") : "";
  // Twice the size, since the databases are copied before they are packed.
  return 2 * Number(/^(\d+)\ttotal$/m.exec(listing)?.[1] ?? 0);
}

/** Folders on one file system share its free space. */
async function describeDisks(wanted: [folder: string, bytes: number][]): Promise<string> {
  const disks = new Map<number, { folders: string[]; bytes: number }>();
  for (const [folder, bytes] of wanted) {
    const { dev } = statSync(nearestExisting(folder));
    const disk = disks.get(dev) ?? { folders: [], bytes: 0 };
    disks.set(dev, { folders: [...disk.folders, folder], bytes: disk.bytes + bytes });
  }
  const lines = [];
  for (const { folders, bytes } of disks.values()) {
    const free = await freeBytes(nearestExisting(folders[0] ?? "/"));
    const line = `${folders.join(" and ")}: ${gibibytes(bytes)} needed, ${gibibytes(free)} free`;
    lines.push(bytes > free ? wrong(`${line}.`) : line);
  }
  return lines.join("; ");
}

async function describeGpu({ gpu }: Application, { cpu }: InstallSettings): Promise<string> {
  if (gpu === "none" || cpu) return `not used: ${cpu ? "--cpu was given" : "this bundle has no CUDA"}`;
  const { gpus, driver = "", trouble } = await detectHardware({});
  if (gpus.length === 0) wrong(trouble ?? "There is no NVIDIA GPU.");
  if (Number.parseInt(driver, 10) < LEAST_DRIVER) wrong(`The driver is ${driver}.`);
  return `${some(gpus.map(({ name, memoryBytes }) => `${name} with ${gibibytes(memoryBytes)}`))}, driver ${driver}`;
}

/** Changes nothing. */
export async function preflight(site: Site, settings: InstallSettings, needs: Needs): Promise<DoctorCheck[]> {
  const { application } = needs;
  let storage = settings.account ? "/var/lib/containers" : settings.home;
  const otherHostAdvice = "Use another host, or have a bundle built for this one.";
  return [
    await diagnose("architecture", "missing", otherHostAdvice, async () =>
      machine() === application.machine ? machine() : wrong(`The bundle is for ${application.machine}.`),
    ),
    await diagnose("glibc", "missing", otherHostAdvice, async () => {
      const found = (await runProgram(["getconf", "GNU_LIBC_VERSION"])).replace("glibc", "").trim();
      return byNumber(found, application.glibc) >= 0
        ? found
        : wrong(`The bundle needs ${application.glibc}, and this is ${found}.`);
    }),
    await diagnose("system", "missing", "Install what is missing, or give --foreground.", async () => {
      const absent = ["openssl", ...(settings.account ? ["setpriv", "useradd"] : [])].filter(
        (name) => !findProgram(name),
      );
      if (absent.length > 0) wrong(`${some(absent)} is not installed.`);
      if (!settings.account) return "runs in the foreground";
      return existsSync("/run/systemd/system")
        ? `a systemd service, as ${settings.account}`
        : wrong("systemd is not running.");
    }),
    await diagnose("engine", "missing", "Install and start Docker or Podman, or give --engine.", async () => {
      const address = await engineFor(settings);
      if (address === undefined)
        return needs.hasEnginePackages && settings.account ? "from the bundle's packages" : wrong("There is none.");
      if (address === null || address === PODMAN_SOCKET) return "Podman";
      const engine = await Engine.connect(address);
      const missing = await engine.missingLimits();
      if (missing.length > 0) wrong(`It cannot limit ${missing.join(" or ")}. ${UNLIMITED_ADVICE}`);
      storage = (await engine.api.info()).DockerRootDir ?? storage;
      return `${engine.kind} ${engine.version} at ${address}`;
    }),
    await diagnose("disk", "missing", "Free some space, or give another --prefix or --home.", async () =>
      describeDisks([
        [site.prefix, needs.bytes],
        [settings.home, await backupBytes(settings.home)],
        [storage, needs.imageBytes],
      ]),
    ),
    await diagnose(
      "gpu",
      application.gpu === "required" ? "missing" : "warning",
      `Install NVIDIA's driver, ${LEAST_DRIVER} or later, or give --cpu.`,
      () => describeGpu(application, settings),
    ),
  ];
}
