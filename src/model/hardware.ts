import { availableParallelism, freemem, totalmem } from "node:os";
import { Fault, messageOf } from "../base/errors.js";
import { findProgram, runProgram } from "../base/programs.js";

/** A whole GPU, or one MIG instance. */
export interface Gpu {
  uuid: string;
  /** The card's number in nvidia-smi. */
  index: string;
  name: string;
  memoryBytes: number;
  freeBytes: number;
  /** The first number of the driver's version. */
  driver: number;
  /** CUDA's compute capability, such as 9.0 for an H100. */
  capability: number;
}

export interface Hardware {
  /** The cores that the model may use. */
  cores: number;
  memoryBytes: number;
  freeBytes: number;
  /** The GPUs that CUDA_VISIBLE_DEVICES allows. Empty when there is none, or when COFFERDAM_GPU is `off`. */
  gpus: Gpu[];
  driver?: string;
  /** Why GPUs that seem to be there cannot be used. */
  trouble?: string;
}

const QUERY = [
  "--query-gpu=index,uuid,memory.total,memory.free,driver_version,compute_cap,name",
  "--format=csv,noheader,nounits",
];
const SMI_SECONDS = 30;
/**
 * nvidia-smi shows an instance's memory only in its profile's name, rounded up. The worker gets the exact size from
 * CUDA.
 */
const MIG_BYTES_PER_GB = 0.93 * 2 ** 30;

export const isMig = ({ uuid }: Gpu): boolean => uuid.startsWith("MIG-");
const isUuid = (id: string): boolean => /^(GPU|MIG)-./i.test(id);

/** `csv` answers the query above, and `listing` is `nvidia-smi -L`. A card in MIG mode stands for its instances. */
export function parseGpus(csv: string, listing: string): Gpu[] {
  const sections = listing.split(/^(?=GPU \d)/m);
  return [...csv.matchAll(/^(\d+), (\S+), ([^,]+), ([^,]+), (\d+)[^,]*, ([^,]+), (.+)$/gm)].flatMap(
    ([, index = "", uuid = "", total, free, driver, capability, card = ""]) => {
      const chip = { index, driver: Number(driver), capability: Number(capability) };
      const section = sections.find((each) => each.includes(`(UUID: ${uuid})`)) ?? "";
      const instances = [...section.matchAll(/^\s+MIG (\S*?(\d+)gb\S*)\s+Device\s+\d+: \(UUID: (MIG-[^)]+)\)/gm)].map(
        ([, profile, size, id = ""]) => {
          const memoryBytes = Number(size) * MIG_BYTES_PER_GB;
          return { ...chip, uuid: id, name: `${card.trim()} MIG ${profile}`, memoryBytes, freeBytes: memoryBytes };
        },
      );
      if (instances.length > 0) return instances;
      // A card that shares the host's memory reports none of its own.
      const bytes = (text: string | undefined, host: number): number =>
        text === "[N/A]" ? host : Number(text) * 2 ** 20;
      const gpu = {
        ...chip,
        uuid,
        name: card.trim(),
        memoryBytes: bytes(total, totalmem()),
        freeBytes: bytes(free, freemem()),
      };
      return gpu.memoryBytes > 0 ? [gpu] : [];
    },
  );
}

/** The GPU with this UUID, or with a UUID that starts so. */
export function findGpu(id: string, { gpus, trouble }: Pick<Hardware, "gpus" | "trouble">): Gpu {
  const found = isUuid(id) ? gpus.filter(({ uuid }) => uuid.toLowerCase().startsWith(id.toLowerCase())) : [];
  if (found[0] && found.length === 1) return found[0];
  const known = gpus.map(({ uuid, name }) => `${uuid} (${name})`).join(", ");
  const choice = known ? `These can be used: ${known}.` : (trouble ?? "No GPU can be used here.");
  if (!isUuid(id)) throw new Fault("usage", `Name a GPU by its UUID, not as ${id}: numbers change. ${choice}`);
  if (found.length > 1) throw new Fault("usage", `More than one GPU's UUID starts with ${id}. ${choice}`);
  throw new Fault("model_failed", `The pinned GPU ${id} is missing. ${choice}`);
}

/** Applies CUDA_VISIBLE_DEVICES. A UUID there is a pin, and must be present. */
export function visibleGpus(all: Gpu[], visible: string | undefined, trouble?: string): Gpu[] {
  if (visible === undefined) return all;
  const named = visible.split(",").map((id) => id.trim());
  const chosen = named.flatMap((id) =>
    isUuid(id) ? [findGpu(id, { gpus: all, trouble })] : all.filter(({ index }) => index === id),
  );
  return [...new Set(chosen)];
}

async function askDriver(): Promise<Pick<Hardware, "gpus" | "driver" | "trouble">> {
  if (!findProgram("nvidia-smi")) return { gpus: [] };
  const signal = AbortSignal.timeout(SMI_SECONDS * 1000);
  const ask = (...args: string[]): Promise<string> => runProgram(["nvidia-smi", ...args], { signal });
  try {
    const [csv, listing] = await Promise.all([ask(...QUERY), ask("-L")]);
    const gpus = parseGpus(csv, listing);
    const trouble = gpus.length === 0 ? `nvidia-smi lists no GPU that can be used: ${csv.trim()}` : undefined;
    return { gpus, driver: csv.split(", ")[4], trouble };
  } catch (error) {
    const cause = signal.aborted
      ? `no answer in ${SMI_SECONDS} s`
      : messageOf(error).replace(/^.*\n/, "").split("\n")[0];
    return { gpus: [], trouble: `nvidia-smi failed: ${cause}` };
  }
}

export async function detectHardware(env: NodeJS.ProcessEnv = process.env): Promise<Hardware> {
  const limit = process.constrainedMemory() || Number.POSITIVE_INFINITY;
  const threads = env.COFFERDAM_THREADS?.trim();
  if (threads && !/^[1-9]\d{0,2}$/.test(threads))
    throw new Fault("usage", `COFFERDAM_THREADS is ${threads}. It must be a whole number from 1 to 999.`);
  const host = {
    cores: Number(threads) || availableParallelism(),
    memoryBytes: Math.min(totalmem(), limit),
    freeBytes: Math.min(freemem(), limit),
  };
  if (env.COFFERDAM_GPU === "off") return { ...host, gpus: [] };
  const found = await askDriver();
  const visible = env.CUDA_VISIBLE_DEVICES;
  const gpus = visibleGpus(found.gpus, visible, found.trouble);
  const unmatched = gpus.length === 0 && /^\d/.test(visible ?? "");
  const trouble = found.trouble ?? (unmatched ? `CUDA_VISIBLE_DEVICES is ${visible}, which names no GPU.` : undefined);
  return { ...host, ...found, gpus, trouble };
}
