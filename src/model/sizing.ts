import { Fault } from "../base/errors.js";
import { count, gibibytes } from "../base/text.js";
import type { Dimensions } from "./gguf/profile.js";

/** The cache of one worker: `parallel` sequences of `context` tokens each. */
export interface Size {
  context: number;
  parallel: number;
}

export interface AvailableMemory {
  freeBytes: number;
  /** None: the CPU. */
  gpus: number;
  /** For people: "the CPU", or the GPUs' names. */
  name: string;
}

/** Prompt tokens in one step of the runtime. Each reply adds one. */
export const BATCH_TOKENS = 512;
const MIN_CONTEXT = 4096;
/** llama.cpp rounds a context up to this. */
const CONTEXT_STEP = 256;
const DEFAULTS = { gpu: { context: 32768, parallel: 32 }, cpu: { context: 16384, parallel: 4 } };
/** CUDA's own state and pools, on each GPU. */
const CUDA_BYTES = 768 * 2 ** 20;
/** The share of the host's free memory that extra sequences may use by default. The sandboxes need the rest. */
const HOST_SHARE = 0.5;

function memoryBreakdown(model: Dimensions, { context, parallel }: Size, gpus: number): Record<string, number> {
  const padded = Math.ceil(context / CONTEXT_STEP) * CONTEXT_STEP;
  const step = 4 * BATCH_TOKENS * (model.vocabulary + 16 * model.width + padded);
  return {
    weights: model.weightBytes,
    cache: parallel * (padded * model.cacheBytesPerToken + model.stateBytes),
    buffers: Math.max(1, gpus) * step + gpus * CUDA_BYTES,
  };
}

export function bytesNeeded(model: Dimensions, size: Size, gpus: number): number {
  return Object.values(memoryBreakdown(model, size, gpus)).reduce((sum, bytes) => sum + bytes, 0);
}

/** The size to aim for, and the least that will do. */
export function sizeRange(model: Dimensions, requested: Partial<Size>, onGpu: boolean): { full: Size; least: Size } {
  if (requested.context && requested.context > model.trainedContext) {
    throw new Fault(
      "usage",
      `A context of ${requested.context} is more than the ${model.trainedContext} that the model was trained for.`,
    );
  }
  const context = requested.context ?? Math.min(model.trainedContext, DEFAULTS[onGpu ? "gpu" : "cpu"].context);
  const parallel = requested.parallel ?? 1;
  return {
    full: { context, parallel },
    least: { context: requested.context ?? Math.min(context, MIN_CONTEXT), parallel },
  };
}

export function doesNotFit(model: Dimensions, size: Size, memory: AvailableMemory): Fault {
  const shares = Object.entries(memoryBreakdown(model, size, memory.gpus)).map(
    ([name, bytes]) => `${name} ${gibibytes(bytes)}`,
  );
  return new Fault(
    "model_failed",
    `The model does not fit on ${memory.name}: ${count(size.parallel, "sequence")} of ${size.context} tokens ` +
      `would take ${gibibytes(bytesNeeded(model, size, memory.gpus))} (${shares.join(", ")}), and ` +
      `${gibibytes(memory.freeBytes)} is free. Free some memory, or choose a smaller model, context or number of sequences.`,
  );
}

/** Keeps any requested value. Otherwise it prefers a full context, and then as many sequences as fit. */
export function chooseSize(model: Dimensions, requested: Partial<Size>, memory: AvailableMemory): Size {
  const { full, least } = sizeRange(model, requested, memory.gpus > 0);
  const fits = (size: Size, share = 1): boolean => bytesNeeded(model, size, memory.gpus) <= memory.freeBytes * share;
  if (!fits(least)) throw doesNotFit(model, least, memory);
  const size = { ...full };
  while (!fits(size)) size.context = Math.max(least.context, size.context - CONTEXT_STEP);
  const maxParallel = memory.gpus > 0 ? DEFAULTS.gpu.parallel : DEFAULTS.cpu.parallel;
  const share = memory.gpus > 0 ? 1 : HOST_SHARE;
  while (!requested.parallel && size.parallel < maxParallel && fits({ ...size, parallel: size.parallel + 1 }, share))
    size.parallel++;
  return size;
}
