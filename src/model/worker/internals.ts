import {
  type LlamaContext,
  type LlamaContextSequence,
  type LlamaGrammarEvaluationState,
  type LlamaModel,
  type Token,
  TokenBias,
} from "node-llama-cpp";

// All that we use of node-llama-cpp's private parts. They are why its version is pinned exactly.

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

/** Whether a sequence's generator threw because its grammar left no token to sample. */
export const isDeadEnd = (error: unknown): boolean =>
  error instanceof Error && error.message === "Failed to sample next token";

/** A sampler that throws would fail its whole batch. One that returns -1 ends only its own sequence. */
export function containSamplers(context: LlamaContext): void {
  const native = (context as unknown as { _ctx: { sampleToken(...given: unknown[]): Promise<unknown> } })._ctx;
  const sample = native.sampleToken.bind(native);
  Object.defineProperty(native, "sampleToken", { value: (...given: unknown[]) => sample(...given).catch(() => -1) });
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
