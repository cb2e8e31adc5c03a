import { mkdtempSync, readdirSync, rmSync, symlinkSync } from "node:fs";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import {
  type LlamaContextSequence,
  type LlamaGrammarEvaluationState,
  type LlamaModel,
  type Token,
  TokenBias,
} from "node-llama-cpp";

// With sampler.ts, all that we use of node-llama-cpp's private parts. They are why its version is pinned exactly.

interface Addon {
  loadBackends(folder: string): void;
  getGpuType(): string | false | undefined;
}

/**
 * The library takes its CUDA 13.1 build wherever that loads, even if the driver cannot compile its kernels. It keeps
 * backends that are loaded already, so this loads the 12.4 build and the CPU's first, from a folder that has no other.
 */
export function loadOlderCudaBuild(): void {
  const require = createRequire(import.meta.resolve("node-llama-cpp"));
  const binaries = (kind: string): string =>
    join(require.resolve(`@node-llama-cpp/linux-x64-${kind}`), "../../bins/linux-x64-cuda");
  const main = binaries("cuda");
  const backends = [
    join(binaries("cuda-ext"), "fallback/libggml-cuda.so"),
    ...readdirSync(main).flatMap((name) => (name.startsWith("libggml-cpu-") ? join(main, name) : [])),
  ];
  const addon = require(join(main, "llama-addon.node")) as Addon;
  const folder = mkdtempSync(join(tmpdir(), "cofferdam-backends-"));
  try {
    for (const path of backends) symlinkSync(path, join(folder, basename(path)));
    addon.loadBackends(folder);
  } finally {
    rmSync(folder, { recursive: true });
  }
  if (addon.getGpuType() !== "cuda") throw new Error("this driver needs the build for CUDA 12.4, which found no GPU");
}

interface Copying {
  _copyStateFromOtherSequence(source: LlamaContextSequence, upToTokenIndex: number): Promise<boolean>;
}

/** Copies on the device, where the public way goes through a file. Returns whether it could. */
export function copySequence(source: LlamaContextSequence, target: LlamaContextSequence): Promise<boolean> {
  return (target as unknown as Copying)._copyStateFromOtherSequence(source, source.nextTokenIndex);
}

/** The public setter ignores the tokens that end a reply. */
export function biasOf(model: LlamaModel, logits: [number, number][]): TokenBias {
  return Object.assign(new TokenBias(model.tokenizer), { _biases: new Map(logits as [Token, number][]) });
}

interface GrammarState {
  _state: unknown;
  _llama: {
    _bindings: { AddonSampler: { canBeNextTokenForGrammarEvaluationState(state: unknown, token: Token): boolean } };
  };
}

/** At a dead end the sampler takes any token, and it does not check one that ends the reply. */
export function allows(grammar: LlamaGrammarEvaluationState, token: Token): boolean {
  const { _llama, _state } = grammar as unknown as GrammarState;
  return _llama._bindings.AddonSampler.canBeNextTokenForGrammarEvaluationState(_state, token);
}
