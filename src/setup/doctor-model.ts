import { readdirSync, readFileSync } from "node:fs";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { count, gibibytes } from "../base/text.js";
import { TINY_SHAPE, writeRandomModel } from "../model/convert/random-model.js";
import { type ModelFiles, readProfile } from "../model/gguf/profile.js";
import { detectHardware, type Hardware } from "../model/hardware.js";
import { openLocalModel } from "../model/local.js";
import { place, roomOn } from "../model/serving/placement.js";
import { probeRuntime } from "../model/serving/worker-process.js";
import { bytesNeeded, chooseSize } from "../model/sizing.js";
import type { ModelStore } from "../model/storage/model-store.js";
import { type DoctorCheck, diagnose, SETUP, wrong } from "./diagnosis.js";

/** The first driver of CUDA 12.4, which the older of the runtime's two builds is made with. */
export const LEAST_DRIVER = 550;
const PCI = "/sys/bus/pci/devices";

/** Whether an NVIDIA display or 3D controller is on the bus, whatever the state of its driver. */
function hasCard(): boolean {
  const read = (device: string, name: string): string => readFileSync(`${PCI}/${device}/${name}`, "utf8");
  try {
    return readdirSync(PCI).some(
      (device) => read(device, "vendor").startsWith("0x10de") && read(device, "class").startsWith("0x03"),
    );
  } catch {
    return false;
  }
}

function driverOf({ gpus, driver, trouble }: Hardware): string {
  if (process.env.COFFERDAM_GPU === "off") return "not used: COFFERDAM_GPU is off";
  if (trouble) wrong(trouble);
  if (gpus.length === 0 && process.env.COFFERDAM_GPU === "required") wrong("A GPU is required, and none can be used.");
  if (!driver)
    return hasCard()
      ? wrong("There is an NVIDIA card, but no nvidia-smi.")
      : "no NVIDIA GPU; the model runs on the CPU";
  if (Number.parseInt(driver, 10) < LEAST_DRIVER) wrong(`The driver is ${driver}, older than CUDA 12.4.`);
  return `NVIDIA ${driver}, ${count(gpus.length, "device")}`;
}

/** Loading the runtime runs no kernel, so it shows little. This runs a tiny model as a server would run a real one. */
async function decodeOneToken(hardware: Hardware): Promise<void> {
  const folder = await mkdtemp(join(tmpdir(), "cofferdam-doctor-"));
  try {
    const path = join(folder, "tiny.gguf");
    await writeRandomModel(path, TINY_SHAPE);
    const model = await openLocalModel({ name: "tiny", path }, hardware);
    const prompt = { messages: [{ role: "user" as const, content: "Hello" }], maxTokens: 1, temperature: 0, seed: 1 };
    await model.complete(prompt).finally(() => model.close());
  } finally {
    await rm(folder, { recursive: true });
  }
}

function memoryOf(files: ModelFiles | undefined, hardware: Hardware): string {
  if (!files)
    return `${gibibytes(hardware.gpus.length > 0 ? roomOn(hardware.gpus).freeBytes : hardware.freeBytes)} free`;
  const { dimensions } = readProfile(files);
  const replicas = place(dimensions, {}, hardware).map(({ gpus, size = chooseSize(dimensions, {}, roomOn(gpus)) }) => {
    const free = gpus.length > 0 ? roomOn(gpus).freeBytes : hardware.freeBytes;
    const taken = `${gibibytes(bytesNeeded(dimensions, size, gpus.length))} of ${gibibytes(free)} free`;
    return `${count(size.parallel, "sequence")} of ${size.context} tokens in ${taken}`;
  });
  return replicas.join("; ");
}

/** The driver, each GPU through CUDA, the runtime, the default model, and whether it fits. */
export async function examineInference(modelStore: ModelStore, serving: string | undefined): Promise<DoctorCheck[]> {
  let hardware = await detectHardware({ COFFERDAM_GPU: "off" });
  let files: ModelFiles | undefined;
  const pins = await diagnose(
    "gpu pins",
    "missing",
    "Correct CUDA_VISIBLE_DEVICES; `nvidia-smi -L` lists the UUIDs.",
    async () => {
      hardware = await detectHardware();
      return "";
    },
  );
  const checks = [
    ...(pins.status === "ok" ? [] : [pins]),
    await diagnose(
      "driver",
      process.env.COFFERDAM_GPU === "required" ? "missing" : "warning",
      `Install NVIDIA's driver, ${LEAST_DRIVER} or later, or set COFFERDAM_GPU=off.`,
      async () => driverOf(hardware),
    ),
  ];
  for (const [at, gpu] of hardware.gpus.entries()) {
    const { uuid, name, memoryBytes } = gpu;
    const look = async (): Promise<string> => {
      const { devices, freeBytes } = await probeRuntime([gpu]);
      if (devices.length !== 1) wrong(`CUDA does not see ${name} (${uuid}).`);
      // A running server has filled the GPU, and decoded on it when it started.
      if (!serving) await decodeOneToken({ ...hardware, gpus: [gpu] });
      return `${name} (${uuid}), ${gibibytes(freeBytes)} of ${gibibytes(memoryBytes)} free`;
    };
    checks.push(await diagnose(`cuda ${at}`, "missing", SETUP, look));
  }
  return [
    ...checks,
    await diagnose("inference", "missing", "Follow the advice above, or use --endpoint.", async () => {
      const { gpus, cores } = hardware;
      const { features, release } = await probeRuntime(gpus.slice(0, 1));
      if (gpus.length === 0) await decodeOneToken(hardware);
      const used =
        gpus.length > 0
          ? [`CUDA on ${gpus.map(({ name }) => name).join(", ")}`]
          : [`CPU, ${cores} threads`, ...(features.match(/\b(AVX2|AVX512|AMX_INT8|NEON|SVE)(?= = 1)/g) ?? [])];
      return [...used, `llama.cpp ${release}`].join(", ");
    }),
    await diagnose(
      "model",
      "warning",
      "Run `cofferdam setup`, or give `remediate` a --model or an --endpoint.",
      async () => {
        files = await modelStore.open(modelStore.defaultId() ?? wrong("There is no default model."));
        return files.name;
      },
    ),
    await diagnose(
      "memory",
      "warning",
      "Free some, or choose a smaller model from `cofferdam model list`.",
      async () =>
        serving
          ? `${memoryOf(undefined, hardware)} beside the running server, which has ${serving}`
          : memoryOf(files, hardware),
    ),
  ];
}
