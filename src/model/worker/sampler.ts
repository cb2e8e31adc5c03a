import type { LlamaContextSequence, SequenceEvaluateOptions, Token } from "node-llama-cpp";

// node-llama-cpp samples one token from a step. This uses its private parts to sample several.

interface NativeSampler {
  applyConfig(config: object): void;
  dispose(): void;
}

interface PrivateSequence {
  model: { _model: unknown; _llama: { _bindings: { AddonSampler: new (model: unknown) => NativeSampler } } };
  context: { _ctx: { sampleToken(logits: number, sampler: NativeSampler): Promise<number> } };
  _tokenMeter: unknown;
  _contextShift: unknown;
  _takeIntervalCheckpointIfNeededAfterBatch: unknown;
  _resolveSamplerConfig(options: SequenceEvaluateOptions): object;
  /** It calls `onLogits` for each wanted place in turn, and waits for each call. */
  _decodeTokens(
    tokens: Token[],
    wanted: boolean[],
    priority: unknown,
    meter: unknown,
    shift: unknown,
    onLogits: (logits: number) => Promise<void>,
    afterBatch: unknown,
  ): Promise<unknown>;
}

/** Takes a sampled token, or undefined where the grammar left none. Returns whether the reply goes on from it. */
export type TokenTaker = (token: Token | undefined) => boolean;

export class Sampler {
  /** The drafted tokens that were right. */
  drafted = 0;
  readonly #private: PrivateSequence;
  readonly #native: NativeSampler;
  #applied: SequenceEvaluateOptions | undefined;

  constructor(private readonly sequence: LlamaContextSequence) {
    this.#private = sequence as unknown as PrivateSequence;
    const { _llama, _model } = this.#private.model;
    this.#native = new _llama._bindings.AddonSampler(_model);
  }

  async #sample(logits: number, options: SequenceEvaluateOptions): Promise<Token | undefined> {
    // Penalties change with each token.
    if (options !== this.#applied || options.repeatPenalty)
      this.#native.applyConfig(this.#private._resolveSamplerConfig(options));
    this.#applied = options;
    // A rejection would fail the whole batch.
    const token = await this.#private.context._ctx.sampleToken(logits, this.#native).catch(() => -1);
    return token < 0 ? undefined : (token as Token);
  }

  /**
   * Evaluates `tokens` and `draft` in one step. It samples after the tokens, and then after each drafted token that it
   * had itself just sampled. So the draft changes only how many tokens come of a step, and never which.
   */
  async step(tokens: Token[], draft: Token[], options: SequenceEvaluateOptions, take: TokenTaker): Promise<void> {
    const all = [...tokens, ...draft];
    let accepted = 0;
    let isOnDraft = true;
    const onLogits = async (logits: number): Promise<void> => {
      if (!isOnDraft) return;
      const token = await this.#sample(logits, options);
      isOnDraft = take(token) && accepted < draft.length && token === draft[accepted];
      if (isOnDraft) accepted++;
    };
    await this.#private._decodeTokens(
      all,
      all.map((_, at) => at >= tokens.length - 1),
      options.evaluationPriority,
      this.#private._tokenMeter,
      this.#private._contextShift,
      onLogits,
      this.#private._takeIntervalCheckpointIfNeededAfterBatch,
    );
    this.drafted += accepted;
    const end = this.sequence.nextTokenIndex;
    if (accepted < draft.length)
      await this.sequence.eraseContextTokenRanges([{ start: end - draft.length + accepted, end }]);
  }

  dispose(): void {
    this.#native.dispose();
  }
}
