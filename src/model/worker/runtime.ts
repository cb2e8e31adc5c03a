import { getLlama, type Llama, type LlamaContext, LlamaLogLevel, type Token } from "node-llama-cpp";
import { Fault, messageOf } from "../../base/errors.js";
import { count } from "../../base/text.js";
import type { CudaBuild } from "../cuda.js";
import { BATCH_TOKENS, chooseSize, type Size } from "../sizing.js";
import { loadOlderCudaBuild } from "./internals.js";
import type { Load, LoadedModel, NativeRuntime } from "./protocol.js";

/** Loads the prebuilt runtime. These options rule out compiling, downloading, and settling for the CPU. */
async function loadRuntime(cuda: CudaBuild | undefined): Promise<Llama> {
  try {
    if (cuda === "12.4") loadOlderCudaBuild();
    return await getLlama({
      gpu: cuda ? "cuda" : false,
      build: "never",
      skipDownload: true,
      progressLogs: false,
      logLevel: LlamaLogLevel.error,
      // Zero lifts the library's own limit, so that each context gets the threads that it asks for.
      maxThreads: 0,
      // sizing.ts keeps its own margin.
      vramPadding: 0,
    });
  } catch (error) {
    const advice = cuda
      ? "Run `cofferdam setup`, which fetches cudart and cuBLAS 12.4, or set COFFERDAM_GPU=off to use the CPU."
      : "Install Cofferdam again with npm's optional dependencies, which hold the runtime.";
    const cause = messageOf(error).replace(/\.$/, "");
    throw new Fault("model_failed", `The ${cuda ? "CUDA" : "CPU"} runtime did not load: ${cause}. ${advice}`);
  }
}

async function describe(llama: Llama): Promise<NativeRuntime> {
  return {
    release: llama.llamaCppRelease.release,
    features: llama.systemInfo,
    devices: llama.gpu === "cuda" ? await llama.getGpuDeviceNames() : [],
    freeBytes: (await llama.getVramState()).free,
  };
}

export const probe = async (cuda: CudaBuild | undefined): Promise<NativeRuntime> => describe(await loadRuntime(cuda));

export async function load(request: Load): Promise<{ context: LlamaContext; loaded: LoadedModel }> {
  const { files, dimensions, gpus, where, threads, requestedSize } = request;
  const llama = await loadRuntime(request.cuda);
  const { devices, freeBytes } = await describe(llama);
  if (devices.length !== gpus) {
    throw new Fault(
      "model_failed",
      `CUDA sees ${count(devices.length, "device")}, and the model is pinned to ${where}.`,
    );
  }
  const size =
    gpus > 0 ? chooseSize(dimensions, requestedSize, { freeBytes, gpus, name: where }) : (requestedSize as Size);
  try {
    // A number of layers is all or nothing; "auto" would spill to the CPU in silence.
    const checks = { ignoreMemorySafetyChecks: true };
    // A mapped file would not get the huge pages that the process asks for.
    const weights = gpus > 0 ? { gpuLayers: "max" as const } : { gpuLayers: 0, useMmap: false };
    const model = await llama.loadModel({ modelPath: files.path, ...weights, ...checks });
    const context = await model.createContext({
      contextSize: size.context,
      sequences: size.parallel,
      batchSize: BATCH_TOKENS + size.parallel,
      threads,
      lora: files.adapter,
      failedCreationRemedy: false,
      ...checks,
      batching: {
        // llama.cpp reads the weights once for each run of consecutive sequences, so they must be given in order.
        // The batcher puts a sequence's number in its priority, and never asks for more than one batch holds.
        itemPrioritizationStrategy: ({ items }) =>
          items
            .toSorted((a, b) => a.evaluationPriority - b.evaluationPriority)
            .map((item) => ({ item, processAmount: item.tokens.length })),
      },
    });
    const device = gpus > 0 ? `CUDA, ${devices.join(", ")}` : `CPU, ${count(threads, "thread")}`;
    return { context, loaded: { ...size, device, contextBytes: context.memoryUsage.ram + context.memoryUsage.vram } };
  } catch (error) {
    throw new Fault("model_failed", `The model ${files.path} did not load on ${where}: ${messageOf(error)}`);
  }
}

/** llama.cpp has other kernels for each of these sizes of step. */
const WARM_UP_TOKENS = [BATCH_TOKENS, 64, 32, 16, 8, 4, 2, 1];

/** The driver compiles a kernel at its first use. That wait, and a failure to compile, belong to the start. */
export async function warmUp(context: LlamaContext): Promise<void> {
  const sequence = context.getSequence();
  for (const length of WARM_UP_TOKENS.filter((each) => each < context.contextSize)) {
    const tokens = sequence.evaluate(
      Array.from({ length }, () => 0 as Token),
      { yieldEogToken: true },
    );
    await tokens.next();
    await tokens.return();
    await sequence.clearHistory();
  }
  await sequence.dispose();
}
