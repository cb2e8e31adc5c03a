import { deferred, untilAborted } from "../../base/abort.js";
import { asFault } from "../../base/errors.js";
import { Conversation, Stop } from "../../episode/conversation.js";
import type { Budget, Emit, StrategyName } from "../../episode/events.js";
import type { Answer, Environment } from "../../eval/suite.js";
import { newCall } from "../../model/chat/calls.js";
import { extractCalls } from "../../model/chat/tool-text.js";
import type { Completion, Model, Prompt } from "../../model/model.js";
import type { Reply } from "./shapes.js";

export interface Rules {
  strategy: StrategyName;
  budget: Budget;
  unscreened?: boolean;
  /** An episode that has used all its turns is scored, and not masked. */
  scoreLastTurn?: boolean;
}

export interface Ending {
  stop: string;
  answer: Buffer | undefined;
  /** Whether any of its candidates hung. */
  hung?: boolean;
  /** A failure of ours. */
  error?: string;
}

export const hasEnded = (turn: Prompt | Ending): turn is Ending => "stop" in turn;

function completionOf({ text, calls, tokens }: Reply, { tools }: Prompt): Completion {
  const given = (calls ?? []).map(({ id, name, arguments: values }) => ({
    ...newCall(name, typeof values === "string" ? values : JSON.stringify(values)),
    ...(id && { id }),
  }));
  const characters = given.reduce((sum, call) => sum + call.arguments.length, text.length);
  return {
    ...(tools && given.length === 0 ? extractCalls(text) : { text, calls: given }),
    usage: { prompt: 0, cached: 0, completion: tokens ?? Math.ceil(characters / 4) },
    finish: "stop",
  };
}

/** An ordinary attempt whose model is a trainer's: where it would ask a model, it waits for `reply`. */
export class RemotePlay {
  readonly #abandoned = new AbortController();
  readonly #ended: Promise<Ending>;
  #asked = deferred<Prompt>();
  #replied = deferred<Reply>();

  constructor(environment: Environment, rules: Rules) {
    this.#ended = this.#run(environment, rules);
  }

  async #run(environment: Environment, { strategy, budget, unscreened }: Rules): Promise<Ending> {
    const complete: Model["complete"] = async (prompt, listener) => {
      this.#replied = deferred();
      this.#asked.resolve(prompt);
      const reply = await untilAborted(this.#replied.promise, listener?.signal);
      if (reply.finish === "length") throw new Stop("token_budget");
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
      if (error instanceof Stop) return { stop: error.reason, answer, hung };
      return { stop: "error", answer: undefined, error: asFault(error).message };
    }
  }

  /** What the model is asked now, or how the attempt ended. */
  next(): Promise<Prompt | Ending> {
    return Promise.race([this.#ended, this.#asked.promise]);
  }

  reply(reply: Reply): Promise<Prompt | Ending> {
    this.#asked = deferred();
    this.#replied.resolve(reply);
    return this.next();
  }

  /** Resolves once its sandbox is gone. */
  abandon(): Promise<Ending> {
    this.#abandoned.abort();
    return this.#ended;
  }
}
