import { freeBytes } from "../base/files.js";
import { gibibytes } from "../base/text.js";
import type { Engine } from "../sandbox/engine.js";
import { type Sandboxes, succeeded } from "../sandbox/sandbox.js";
import { TOOLCHAINS, type Toolchain, toolchainImage } from "../sandbox/toolchains.js";
import { fetchTask } from "../task/load.js";
import { addressBits } from "./address-bits.js";
import { type DoctorCheck, diagnose, SETUP, wrong } from "./diagnosis.js";
import { examineInference } from "./doctor-model.js";
import { type SetupContext, shippedTasks, UNLIMITED_ADVICE } from "./setup.js";

export interface DoctorContext extends SetupContext {
  openStore(): unknown;
  /** The model that the home's running server holds in memory, if any. */
  serving(): Promise<string | undefined>;
  withSandboxes<T>(use: (sandboxes: Sandboxes) => Promise<T>): Promise<T>;
}

const LOW_DISK_BYTES = 5 * 2 ** 30;

async function trySandbox(sandboxes: Sandboxes): Promise<string> {
  const image = (await sandboxes.imageId(toolchainImage("c"))) ?? wrong("It needs the c toolchain.");
  const sandbox = await sandboxes.start({ image, limits: { memoryMb: 256, diskMb: 16, processes: 32 } });
  const script =
    'test "$(id -u)" != 0 && grep -q "^CapBnd:.0*$" /proc/self/status && test "$(wc -l </proc/net/route)" -le 1 && ! touch /x';
  if (!succeeded(await sandbox.run({ script, seconds: 10 })))
    wrong("A command in it had root, capabilities, a route or a writable root.");
  return "starts with no root, no capabilities and no route";
}

/** Says what is missing and how to get it. It fetches and installs nothing. */
export async function examineMachine(doctorContext: DoctorContext): Promise<DoctorCheck[]> {
  let engine: Engine | undefined;
  const requireEngine = (): Engine => engine ?? wrong("It cannot be checked without an engine.");
  const toolchain = (name: Toolchain): Promise<DoctorCheck> =>
    diagnose(
      `toolchain ${name}`,
      name === "c" ? "missing" : "warning",
      `Run \`cofferdam setup --toolchain ${name}\`.`,
      async () =>
        (await requireEngine().imageId(toolchainImage(name))) ? toolchainImage(name) : wrong("Its image is not built."),
    );
  return [
    await diagnose("store", "missing", SETUP, async () => {
      doctorContext.openStore();
      return doctorContext.home;
    }),
    await diagnose("disk", "warning", "Free some space, or point COFFERDAM_HOME at a larger disk.", async () => {
      const free = await freeBytes(doctorContext.home);
      return free < LOW_DISK_BYTES ? wrong(`Only ${gibibytes(free)} is free.`) : `${gibibytes(free)} free`;
    }),
    await diagnose(
      "engine",
      "missing",
      "Start the engine at DOCKER_HOST, or unset it and run `cofferdam setup`.",
      async () => {
        engine = await doctorContext.findEngine();
        return `${engine.kind} ${engine.version} at ${engine.address}`;
      },
    ),
    await diagnose("limits", "missing", UNLIMITED_ADVICE, async () => {
      const missing = await requireEngine().missingLimits();
      return missing.length > 0
        ? wrong(`The engine cannot limit ${missing.join(" or ")}.`)
        : "memory and processes can be limited";
    }),
    ...(await Promise.all(TOOLCHAINS.map(toolchain))),
    await diagnose("sandbox", "missing", SETUP, () => requireEngine() && doctorContext.withSandboxes(trySandbox)),
    await diagnose(
      "sanitizers",
      "warning",
      "Run `sysctl vm.mmap_rnd_bits=28`, or build C tasks with -no-pie.",
      async () => {
        const bits = addressBits();
        return bits > 28 && process.arch === "x64"
          ? wrong(`With ${bits} bits of address randomisation, clang 14's sanitizers crash at random.`)
          : "the kernel's address randomisation suits clang 14";
      },
    ),
    ...(await examineInference(doctorContext.modelStore, await doctorContext.serving())),
    await diagnose("sample tasks", "warning", SETUP, async () => {
      for (const folder of shippedTasks()) await fetchTask(folder, doctorContext.releases);
      return `${shippedTasks().length} fetched`;
    }),
  ];
}
