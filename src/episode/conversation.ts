import { isFault } from "../base/errors.js";
import type { Completion, Message, Model, Prompt, Usage } from "../model/model.js";
import { type Scaffold, scaffoldOf } from "../model/storage/cards.js";
import type { Budget, Emit, StopReason } from "./events.js";

const REPEAT_TEMPERATURE = 1;
const FOLDED = "This result is left out to save room. Make the call again if you need it.";

/** Ends an attempt for a reason that is no failure of ours. */
export class AttemptStopped extends Error {
  constructor(readonly reason: StopReason) {
    super(reason);
  }
}

export interface Sampling {
  temperature: number;
  seed: number;
}

/** One attempt's messages, within its budget. Until the context is full they only grow at the end, so the model's cache stays valid. */
export class Conversation {
  turns = 0;
  readonly usage: Usage[] = [];
  readonly scaffold: Scaffold;
  readonly #messages: Message[] = [];
  readonly #deadline: AbortSignal;
  readonly #started = performance.now();

  constructor(
    private readonly setting: {
      attempt: number;
      model: Model;
      budget: Budget;
      sampling: Sampling;
      emit: Emit;
      signal: AbortSignal;
    },
  ) {
    this.scaffold = scaffoldOf(setting.model.name);
    this.#deadline = AbortSignal.timeout(Math.ceil(setting.budget.seconds * 1000));
  }

  /** Aborts when the attempt is given up. */
  get signal(): AbortSignal {
    return this.setting.signal;
  }

  get secondsLeft(): number {
    return Math.max(0, this.setting.budget.seconds - (performance.now() - this.#started) / 1000);
  }

  tell(message: Message): void {
    this.#messages.push(message);
    this.setting.emit({ type: "message", attempt: this.setting.attempt, message });
  }

  /** Leaves out the older half of the tool results, so that the cache is lost seldom. Returns whether there were any. */
  #fold(): boolean {
    const whole = this.#messages.flatMap(({ role, content }, at) => (role === "tool" && content !== FOLDED ? at : []));
    const older = whole.slice(0, Math.floor(whole.length / 2));
    for (const at of older) this.#messages[at] = { ...(this.#messages[at] as Message), content: FOLDED };
    if (older.length > 0) this.setting.emit({ type: "folded", attempt: this.setting.attempt, results: older.length });
    return older.length > 0;
  }

  async #complete(request: Omit<Prompt, "messages">): Promise<Completion> {
    const { attempt, model, emit, signal } = this.setting;
    const onText = (text: string): void => emit({ type: "text", attempt, text });
    const listener = { signal: AbortSignal.any([signal, this.#deadline]), onText };
    try {
      return await model.complete({ ...request, messages: [...this.#messages] }, listener);
    } catch (error) {
      if (!isFault(error, "context_overflow") || this.turns === 0)
        throw this.#deadline.aborted && !signal.aborted ? new AttemptStopped("time_budget") : error;
      if (!this.#fold()) throw new AttemptStopped("context_full");
      return this.#complete(request);
    }
  }

  /** A model that is `repeating` itself is sampled at a higher temperature, to get a different reply. */
  async ask(
    request: Pick<Prompt, "grammar" | "tools" | "maxTokens">,
    { repeating }: { repeating: boolean },
  ): Promise<Completion> {
    const { attempt, budget, sampling, emit } = this.setting;
    const tokensLeft = budget.tokens - this.usage.reduce((sum, { completion }) => sum + completion, 0);
    if (this.turns >= budget.turns) throw new AttemptStopped("turn_budget");
    if (tokensLeft <= 0) throw new AttemptStopped("token_budget");
    if (this.#deadline.aborted) throw new AttemptStopped("time_budget");

    const started = performance.now();
    const { thoughtTokens } = this.scaffold;
    const reply = await this.#complete({
      ...request,
      ...(thoughtTokens > 0 && { thoughtTokens }),
      maxTokens: Math.min(request.maxTokens + thoughtTokens, tokensLeft),
      temperature: Math.max(sampling.temperature, repeating ? REPEAT_TEMPERATURE : 0),
      seed: (sampling.seed * 1_000_003 + attempt * 1009 + this.turns) % 2 ** 31,
    });
    this.turns++;
    this.usage.push(reply.usage);
    this.#messages.push({ role: "assistant", content: reply.text, calls: reply.calls, thought: reply.thought });
    emit({
      type: "reply",
      attempt,
      turn: this.turns,
      seconds: Math.round(performance.now() - started) / 1000,
      ...reply,
    });
    return reply;
  }
}
