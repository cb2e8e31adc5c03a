import {
  type EvaluationPriority,
  type LlamaContextSequence,
  LlamaGrammar,
  LlamaGrammarEvaluationState,
  type LlamaModel,
  type SequenceEvaluateOptions,
  type Token,
} from "node-llama-cpp";
import { Fault } from "../../base/errors.js";
import { detokeniser } from "./detokenise.js";
import { allows, biasOf, isDeadEnd } from "./internals.js";
import type { GenerationEnd, GenerationJob } from "./protocol.js";
import { StopFilter } from "./stops.js";

/**
 * Recurrent and sliding-window models rewind only to a checkpoint. One is taken this far before the prompt's end,
 * since the next turn often differs in the template's last few tokens.
 */
const CHECKPOINT_MARGIN = 8;

/** The library hands a priority to our batching strategy untouched, which orders sequences by it. */
export const inOrder = (slot: number): SequenceEvaluateOptions => ({ evaluationPriority: slot as EvaluationPriority });

export function parseGrammar(model: LlamaModel, grammar: string): LlamaGrammar {
  try {
    return new LlamaGrammar(model.llama, { grammar });
  } catch {
    throw new Fault(
      "request_invalid",
      "llama.cpp refused the grammar. It must be GBNF with a root rule, and no rule or schema may begin with itself.",
    );
  }
}

function optionsOf(
  { sampling, grammar, slot, maxTokens }: GenerationJob,
  model: LlamaModel,
  reply: Token[],
): SequenceEvaluateOptions {
  const { presencePenalty, frequencyPenalty, bias, unrepeatable: _, ...plain } = sampling;
  const penalties = {
    penalty: 1,
    presencePenalty,
    frequencyPenalty,
    punishTokens: () => reply,
    maxPunishTokens: maxTokens,
  };
  return {
    ...plain,
    tokenBias: bias && biasOf(model, bias),
    repeatPenalty: presencePenalty || frequencyPenalty ? penalties : undefined,
    grammarEvaluationState:
      grammar === undefined
        ? undefined
        : new LlamaGrammarEvaluationState({ model, grammar: parseGrammar(model, grammar) }),
    ...inOrder(slot),
    yieldEogToken: true,
  };
}

/** One job on its sequence. The batcher advances it a step at a time: first through the prompt, then a token each. */
export class Generation {
  readonly prompt: Token[];
  /** Whether the sequence has been brought in line with the prompt. */
  hasSequence = false;
  finish: GenerationEnd["finish"] | undefined;
  readonly #reply: Token[] = [];
  readonly #options: SequenceEvaluateOptions;
  readonly #detokenise: (token: Token) => string;
  readonly #stops: StopFilter;
  readonly #started = performance.now();
  #firstToken: number | undefined;
  #tokens: AsyncGenerator<Token, void> | undefined;
  #cached = 0;
  #text = "";

  constructor(
    readonly job: GenerationJob,
    readonly sequence: LlamaContextSequence,
  ) {
    this.prompt = job.tokens as Token[];
    this.#options = optionsOf(job, sequence.model, this.#reply);
    this.#detokenise = detokeniser(sequence.model, job.grammar !== undefined);
    this.#stops = new StopFilter(job.stop);
  }

  get replying(): boolean {
    return this.#tokens !== undefined;
  }

  /** How many tokens it could take in its next step. */
  get tokensWanted(): number {
    if (this.replying) return 1;
    const at = this.sequence.nextTokenIndex;
    const { length } = this.prompt;
    const pauses = [
      ...(this.sequence.needsCheckpoints ? [length - CHECKPOINT_MARGIN] : []),
      // The last token is evaluated by itself, as it is when all the rest is cached. The same request then gives the
      // same logits, bit for bit, the first time and the second. It costs a step.
      ...(this.job.sampling.unrepeatable ? [] : [length - 1]),
    ];
    return (pauses.find((pause) => pause > at) ?? length) - at;
  }

  /** Drops from the sequence whatever is not the start of the prompt. */
  async seat(): Promise<void> {
    await this.sequence.adaptStateToTokens(this.prompt.slice(0, -1), false);
    this.#cached = this.sequence.nextTokenIndex;
    this.hasSequence = true;
  }

  async step(amount: number): Promise<void> {
    const { sequence, prompt, job } = this;
    const at = sequence.nextTokenIndex;
    if (!this.#tokens && at + amount < prompt.length) {
      await sequence.evaluateWithoutGeneratingNewTokens(prompt.slice(at, at + amount), inOrder(job.slot));
      if (at + amount === prompt.length - CHECKPOINT_MARGIN) await sequence.takeCheckpoint();
      return;
    }
    this.#tokens ??= sequence.evaluate(prompt.slice(at), this.#options);
    const { value: token } = await this.#tokens.next().catch((error: unknown) => {
      if (!isDeadEnd(error)) throw error;
      this.finish ??= "dead_end";
      return { value: undefined };
    });
    this.#firstToken ??= performance.now();
    if (token === undefined || (sequence.model.isEogToken(token) && !job.ignoreEnd)) {
      const grammar = this.#options.grammarEvaluationState as LlamaGrammarEvaluationState | undefined;
      this.finish ??= token !== undefined && grammar && !allows(grammar, token) ? "dead_end" : "stop";
      return;
    }
    this.#reply.push(token);
    this.#text += this.#stops.push(this.#detokenise(token));
    if (this.#stops.stopped) this.finish ??= "stop";
    if (this.#reply.length >= job.maxTokens) this.finish ??= "length";
  }

  get hasText(): boolean {
    return this.#text !== "";
  }

  /** The text since the last time. */
  takeText(): string {
    const text = this.#text;
    this.#text = "";
    return text;
  }

  async end(): Promise<GenerationEnd> {
    await this.#tokens?.return();
    const now = performance.now();
    const firstToken = this.#firstToken ?? now;
    return {
      finish: this.finish ?? "cancelled",
      text: this.takeText() + this.#stops.end(),
      generated: this.#reply,
      cached: this.#cached,
      held: this.sequence.compareContextTokens([...this.prompt, ...this.#reply]).firstDifferentIndex,
      promptSeconds: (firstToken - this.#started) / 1000,
      replySeconds: (now - firstToken) / 1000,
    };
  }
}
