import { chmodSync } from "node:fs";
import { join } from "node:path";
import { folderWith } from "./files.js";

export const QUERY = `0, GPU-aaaa-1, 81559, 81000, 570.86.15, 9.0, NVIDIA H100 80GB HBM3
1, GPU-aabb-2, 23034, 22000, 570.86.15, 8.9, NVIDIA L4
2, GPU-cccc-3, 81920, [Insufficient Permissions], 570.86.15, 8.0, NVIDIA A100-SXM4-80GB
`;
export const LISTING = `GPU 0: NVIDIA H100 80GB HBM3 (UUID: GPU-aaaa-1)
GPU 1: NVIDIA L4 (UUID: GPU-aabb-2)
GPU 2: NVIDIA A100-SXM4-80GB (UUID: GPU-cccc-3)
  MIG 3g.40gb     Device  0: (UUID: MIG-dddd-4)
  MIG 1g.10gb+me  Device  1: (UUID: MIG-eeee-5)
`;

/** An environment whose nvidia-smi runs this script. By default it lists GPUs that no CUDA can reach. */
export function withNvidiaSmi(script = `test "$1" = -L && printf '${LISTING}' || printf '${QUERY}'`) {
  const folder = folderWith({ "nvidia-smi": `#!/bin/sh\n${script}\n` });
  chmodSync(join(folder, "nvidia-smi"), 0o755);
  return { PATH: `${folder}:${process.env.PATH}`, CUDA_VISIBLE_DEVICES: undefined, COFFERDAM_GPU: undefined };
}
