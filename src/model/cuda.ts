import { delimiter, join } from "node:path";
import { homePath } from "../base/files.js";
import type { Gpu } from "./hardware.js";

/** The runtime has builds for CUDA 13.1 and 12.4. `any`: the newer one if the host has its libraries. */
export type CudaBuild = "any" | "12.4";

/** One of NVIDIA's wheels, and the folder that its libraries are unpacked to. */
export interface CudaLibrary {
  name: string;
  version: string;
  sha256: string;
  folder: string;
}

const WHEELS = [
  {
    name: "nvidia-cuda-runtime-cu12",
    version: "12.4.127",
    sha256: "64403288fa2136ee8e467cdc9c9427e0434110899d07c779f25b5c068934faa5",
  },
  {
    name: "nvidia-cublas-cu12",
    version: "12.4.5.8",
    sha256: "2fc8da60df463fdefa81e323eef2e36489e1c94335b5358bcb38360adf75ac9b",
  },
];

const FIRST_DRIVER = { "13.0": 580, "13.1": 590 };
/** The 13.1 build has machine code for these. For any other GPU it has PTX, which an older driver cannot compile. */
const CAPABILITIES_WITH_MACHINE_CODE = [8.6, 8.9, 12, 12.1];
/** The driver's largest setting. Its default is too small for the kernels of a few models. */
const KERNEL_CACHE_BYTES = 2 ** 32;

function runsNewerBuild({ driver, capability }: Gpu): boolean {
  return driver >= FIRST_DRIVER[CAPABILITIES_WITH_MACHINE_CODE.includes(capability) ? "13.0" : "13.1"];
}

/** Undefined for the CPU. */
export function cudaBuildFor(gpus: Gpu[]): CudaBuild | undefined {
  if (gpus.length === 0) return undefined;
  return gpus.every(runsNewerBuild) ? "any" : "12.4";
}

export function cudaLibraries(home: string): CudaLibrary[] {
  return WHEELS.map((wheel) => ({ ...wheel, folder: join(home, "cuda", `${wheel.name}-${wheel.version}`) }));
}

/** Lets a worker find the libraries that set-up fetched, and keep the kernels that the driver compiles. */
export function cudaEnvironment(env: NodeJS.ProcessEnv): Record<string, string> {
  const home = homePath(env);
  const folders = [env.LD_LIBRARY_PATH, ...cudaLibraries(home).map(({ folder }) => folder)];
  return {
    LD_LIBRARY_PATH: folders.filter(Boolean).join(delimiter),
    CUDA_CACHE_PATH: env.CUDA_CACHE_PATH ?? join(home, "cuda/kernels"),
    CUDA_CACHE_MAXSIZE: env.CUDA_CACHE_MAXSIZE ?? String(KERNEL_CACHE_BYTES),
  };
}
