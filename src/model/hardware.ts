import { availableParallelism, totalmem } from "node:os";
import { findProgram, runProgram } from "../base/programs.js";

export interface Hardware {
  cores: number;
  memoryBytes: number;
  /** Empty when there is none, or when COFFERDAM_GPU is `off`. */
  gpus: { name: string; memoryBytes: number }[];
}

export function parseGpuList(csv: string, visible: string | undefined): Hardware["gpus"] {
  const wanted = visible?.split(",").map((id) => id.trim());
  return [...csv.matchAll(/^(\d+), (\S+), (\d+), (.+)$/gm)]
    .filter(
      ([, index, uuid]) =>
        !wanted ||
        wanted.some((id) => id === index || id.startsWith("MIG-") || (id.length > 4 && uuid?.startsWith(id))),
    )
    .map(([, , , mebibytes, name = ""]) => ({ name: name.trim(), memoryBytes: Number(mebibytes) * 2 ** 20 }));
}

export async function detectHardware(): Promise<Hardware> {
  const query = ["nvidia-smi", "--query-gpu=index,uuid,memory.total,name", "--format=csv,noheader,nounits"] as const;
  const ask = process.env.COFFERDAM_GPU !== "off" && findProgram("nvidia-smi");
  return {
    cores: availableParallelism(),
    memoryBytes: Math.min(totalmem(), process.constrainedMemory() || Number.POSITIVE_INFINITY),
    gpus: parseGpuList(ask ? await runProgram(query).catch(() => "") : "", process.env.CUDA_VISIBLE_DEVICES),
  };
}
