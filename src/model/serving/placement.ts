import { Fault } from "../../base/errors.js";
import type { Dimensions } from "../gguf/profile.js";
import { findGpu, type Gpu, type Hardware, isMig } from "../hardware.js";
import { type AvailableMemory, bytesNeeded, chooseSize, doesNotFit, type Size, sizeRange } from "../sizing.js";

export interface PlacementOptions extends Partial<Size> {
  /** The UUIDs of each replica's GPUs. Absent: every GPU that is visible. Empty: the CPU. */
  pins?: string[][];
  /** On GPUs, the most to start. On the CPU, how many. */
  replicas?: number;
  /** For each replica. */
  threads?: number;
}

/** Where one replica runs. */
export interface ReplicaPlacement {
  gpus: Gpu[];
  threads: number;
  /** On the CPU only. On a GPU the worker sizes itself, from what CUDA says is free. */
  size?: Size;
}

/** Sampling is all that is left for the CPU when every layer is on a GPU. */
const THREADS_BESIDE_GPU = 4;

export function roomOn(gpus: Gpu[]): AvailableMemory {
  const freeBytes = gpus.reduce((sum, gpu) => sum + gpu.freeBytes, 0);
  return { freeBytes, gpus: gpus.length, name: gpus.map(({ name, uuid }) => `${name} (${uuid})`).join(" and ") };
}

function pinnedGroups(pins: string[][], hardware: Hardware): Gpu[][] {
  const groups = pins.map((ids) => ids.map((id) => findGpu(id, hardware)));
  const twice = groups.flat().find((gpu, at, all) => all.indexOf(gpu) !== at);
  if (twice) throw new Fault("usage", `The GPU ${twice.uuid} is pinned twice.`);
  if (groups.some((group) => group.length > 1 && group.some(isMig)))
    throw new Fault("usage", "CUDA gives a process one MIG instance, so a replica cannot span it and another device.");
  return groups;
}

/** One replica for each GPU that holds the model. Smaller GPUs are joined until they do. */
function groupToFit(gpus: Gpu[], model: Dimensions, size: Size): Gpu[][] {
  const holds = (group: Gpu[]): boolean => bytesNeeded(model, size, group.length) <= roomOn(group).freeBytes;
  const groups: Gpu[][] = [];
  const joined: Gpu[] = [];
  for (const gpu of gpus.toSorted((a, b) => b.freeBytes - a.freeBytes)) {
    if (holds([gpu])) groups.push([gpu]);
    else if (!isMig(gpu)) {
      joined.push(gpu);
      if (holds(joined)) groups.push(joined.splice(0));
    }
  }
  return groups;
}

function chooseGroups({ gpus }: Hardware, model: Dimensions, options: PlacementOptions): Gpu[][] {
  const { full, least } = sizeRange(model, options, true);
  const groups = [full, least].map((size) => groupToFit(gpus, model, size)).find(({ length }) => length > 0);
  if (groups) return groups;
  const [largest] = [gpus.filter((gpu) => !isMig(gpu)), ...gpus.map((gpu) => [gpu])]
    .map(roomOn)
    .sort((a, b) => b.freeBytes - a.freeBytes);
  throw doesNotFit(model, least, largest as AvailableMemory);
}

/**
 * Decides where the replicas go, or throws with the memory needed and free. If a GPU is visible, it never falls back to
 * the CPU.
 */
export function place(model: Dimensions, options: PlacementOptions, hardware: Hardware): ReplicaPlacement[] {
  if ((options.pins ?? hardware.gpus).length === 0) {
    const replicas = options.replicas ?? 1;
    const name = replicas > 1 ? `the CPU, for each of ${replicas} replicas` : "the CPU";
    const size = chooseSize(model, options, { freeBytes: hardware.freeBytes / replicas, gpus: 0, name });
    const threads = options.threads ?? Math.max(1, Math.floor(hardware.cores / replicas));
    return Array.from({ length: replicas }, () => ({ gpus: [], threads, size }));
  }
  const groups = options.pins ? pinnedGroups(options.pins, hardware) : chooseGroups(hardware, model, options);
  // It throws for a group that is too small.
  for (const group of groups) chooseSize(model, options, roomOn(group));
  const threads = options.threads ?? Math.min(THREADS_BESIDE_GPU, hardware.cores);
  return groups.slice(0, options.replicas).map((gpus) => ({ gpus, threads }));
}
