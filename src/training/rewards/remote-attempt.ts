import { deferred, untilAborted } from "../../base/abort.js";
import { asFault } from "../../base/errors.js";
import { AttemptStopped, Conversation } from "../../episode/conversation.js";
import type { Budget, Emit, StrategyName } from "../../episode/events.js";
import type { Answer, TaskEnvironment } from "../../eval/suite.js";
import { newCall } from "../../model/chat/calls.js";
import { extractCalls } from "../../model/chat/tool-text.js";
import type { Completion, Model, Prompt } from "../../model/model.js";
import type { TrainerReply } from "./shapes.js";

export interface EpisodeRules {
  strategy: StrategyName;
  budget: Budget;
  unscreened?: boolean;
  /** An episode that has used all its turns is scored, and not masked. */
  scoreLastTurn?: boolean;
}

export interface AttemptEnd {
  stop: string;
  answer: Buffer | undefined;
  /** Whether any of its candidates hung. */
  hung?: boolean;
  /** A failure of ours. */
  error?: string;
}

export const hasEnded = (turn: Prompt | AttemptEnd): turn is AttemptEnd => "stop" in turn;

function completionOf({ text, calls, tokens }: TrainerReply, { tools }: Prompt): Completion {
  const given = (calls ?? []).map(({ id, name, arguments: values }) => ({
    ...newCall(name, typeof values === "string" ? values : JSON.stringify(values)),
    ...(id && { id }),
  }));
  const characters = given.reduce((sum, call) => sum + call.arguments.length, text.length);
  return {
    ...(tools && given.length === 0 ? extractCalls(text, []) : { text, calls: given }),
    usage: { prompt: 0, cached: 0, completion: tokens ?? Math.ceil(characters / 4) },
    finish: "stop",
  };
}

/** An ordinary attempt whose model is a trainer's: where it would ask a model, it waits for `reply`. */
export class RemoteAttempt {
  readonly #abandoned = new AbortController();
  readonly #ended: Promise<AttemptEnd>;
  #asked = deferred<Prompt>();
  #replied = deferred<TrainerReply>();

  constructor(environment: TaskEnvironment, rules: EpisodeRules) {
    this.#ended = this.#run(environment, rules);
  }

  async #run(environment: TaskEnvironment, { strategy, budget, unscreened }: EpisodeRules): Promise<AttemptEnd> {
    const complete: Model["complete"] = async (prompt, listener) => {
      this.#replied = deferred();
      this.#asked.resolve(prompt);
      const reply = await untilAborted(this.#replied.promise, listener?.signal);
      if (reply.finish === "length") throw new AttemptStopped("token_budget");
      return completionOf(reply, prompt);
    };
    const model = { name: "trainer", device: "trainer", complete, close: () => Promise.resolve() };
    let hung = false;
    const emit: Emit = (event) => {
      hung ||= event.type === "check" && event.check.hangs === true;
    };
    const sampling = { temperature: 1, seed: 0 };
    const conversation = new Conversation({
      attempt: 1,
      model,
      budget,
      sampling,
      emit,
      signal: this.#abandoned.signal,
    });
    let answer: Buffer | undefined;
    const offer = ({ bytes }: Answer): void => {
      answer = bytes;
    };
    try {
      await environment.attempt({ attempt: 1, strategy, unscreened, conversation, emit, offer });
      return { stop: "done", answer };
    } catch (error) {
      if (error instanceof AttemptStopped) return { stop: error.reason, answer, hung };
      return { stop: "error", answer: undefined, error: asFault(error).message };
    }
  }

  /** What the model is asked now, or how the attempt ended. */
  next(): Promise<Prompt | AttemptEnd> {
    return Promise.race([this.#ended, this.#asked.promise]);
  }

  reply(reply: TrainerReply): Promise<Prompt | AttemptEnd> {
    this.#asked = deferred();
    this.#replied.resolve(reply);
    return this.next();
  }

  /** Resolves once its sandbox is gone. */
  abandon(): Promise<AttemptEnd> {
    this.#abandoned.abort();
    return this.#ended;
  }
}
