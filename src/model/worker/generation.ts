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
import { THOUGHT_END } from "../chat/thought.js";
import { detokeniser } from "./detokenise.js";
import { Drafter } from "./drafts.js";
import { allows, biasOf } from "./internals.js";
import type { GenerationEnd, GenerationJob } from "./protocol.js";
import { Sampler } from "./sampler.js";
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
  };
}

/** One job on its sequence. The batcher advances it a step at a time: first through the prompt, then the reply. */
export class Generation {
  readonly prompt: Token[];
  /** Whether the sequence has been brought in line with the prompt. */
  hasSequence = false;
  finish: GenerationEnd["finish"] | undefined;
  readonly #reply: Token[] = [];
  readonly #options: SequenceEvaluateOptions;
  readonly #detokenise: (token: Token) => string;
  readonly #stops: StopFilter;
  readonly #sampler: Sampler;
  readonly #drafter: Drafter<Token>;
  readonly #started = performance.now();
  #firstToken: number | undefined;
  /** Until the thought has ended. */
  #thought: { options: SequenceEvaluateOptions; end: StopFilter } | undefined;
  #cached = 0;
  #text = "";

  constructor(
    readonly job: GenerationJob,
    readonly sequence: LlamaContextSequence,
  ) {
    this.prompt = job.tokens as Token[];
    this.#options = optionsOf(job, sequence.model, this.#reply);
    this.#detokenise = detokeniser(sequence.model, job.grammar !== undefined || job.thoughtTokens !== undefined);
    this.#stops = new StopFilter(job.stop);
    this.#sampler = new Sampler(sequence);
    this.#drafter = new Drafter(this.prompt);
    if (job.thoughtTokens !== undefined) {
      const options = { ...this.#options, grammarEvaluationState: undefined };
      this.#thought = { options, end: new StopFilter([THOUGHT_END]) };
    }
  }

  get replying(): boolean {
    return this.#firstToken !== undefined;
  }

  /** How many tokens it could take in its next step. */
  get tokensWanted(): number {
    const at = this.sequence.nextTokenIndex;
    const { length } = this.prompt;
    if (this.replying) return length + this.#reply.length - at;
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

  async step(amount: number, mayDraft: boolean): Promise<void> {
    const { sequence, prompt, job } = this;
    const at = sequence.nextTokenIndex;
    if (!this.replying && at + amount < prompt.length) {
      await sequence.evaluateWithoutGeneratingNewTokens(prompt.slice(at, at + amount), inOrder(job.slot));
      if (at + amount === prompt.length - CHECKPOINT_MARGIN) await sequence.takeCheckpoint();
      return;
    }
    const tokens = this.replying ? this.#reply.slice(at - prompt.length) : prompt.slice(at);
    // A model that rewinds only to a checkpoint cannot take a wrong draft back.
    const drafts = mayDraft && this.replying && !sequence.needsCheckpoints;
    const draft = drafts ? this.#drafter.draft(job.maxTokens - this.#reply.length - 1) : [];
    await this.#sampler.step(tokens, draft, this.#thought?.options ?? this.#options, (token) => {
      this.#firstToken ??= performance.now();
      return this.#thought ? this.#takeThought(token, this.#thought.end) : this.#takeAnswer(token);
    });
  }

  #append(token: Token): void {
    this.#reply.push(token);
    this.#drafter.add(token);
  }

  #finishIfFull(): void {
    if (this.#reply.length >= this.job.maxTokens) this.finish ??= "length";
  }

  /** A thought that is too long, or that would end the reply, is closed for the model. */
  #takeThought(token: Token | undefined, end: StopFilter): boolean {
    const { model } = this.sequence;
    const isEnd = token === undefined || model.isEogToken(token);
    if (!isEnd) {
      this.#append(token);
      this.#text += end.push(this.#detokenise(token));
    }
    if (!isEnd && !end.stopped && this.#reply.length < (this.job.thoughtTokens ?? 0)) return !this.finish;
    this.#text += end.end() + THOUGHT_END;
    this.#thought = undefined;
    const closing = model.tokenize(end.stopped ? "\n\n" : `\n${THOUGHT_END}\n\n`, true, "trimLeadingSpace");
    for (const each of closing.slice(0, this.job.maxTokens - this.#reply.length)) this.#append(each);
    this.#finishIfFull();
    return false;
  }

  #takeAnswer(token: Token | undefined): boolean {
    if (token === undefined || (this.sequence.model.isEogToken(token) && !this.job.ignoreEnd)) {
      const grammar = this.#options.grammarEvaluationState as LlamaGrammarEvaluationState | undefined;
      this.finish ??= token === undefined || (grammar && !allows(grammar, token)) ? "dead_end" : "stop";
      return false;
    }
    this.#append(token);
    this.#text += this.#stops.push(this.#detokenise(token));
    if (this.#stops.stopped) this.finish ??= "stop";
    this.#finishIfFull();
    return !this.finish;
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

  end(): GenerationEnd {
    this.#sampler.dispose();
    const now = performance.now();
    const firstToken = this.#firstToken ?? now;
    return {
      finish: this.finish ?? "cancelled",
      text: this.takeText() + this.#stops.end(),
      generated: this.#reply,
      drafted: this.#sampler.drafted,
      cached: this.#cached,
      held: this.sequence.compareContextTokens([...this.prompt, ...this.#reply]).firstDifferentIndex,
      promptSeconds: (firstToken - this.#started) / 1000,
      replySeconds: (now - firstToken) / 1000,
    };
  }
}
