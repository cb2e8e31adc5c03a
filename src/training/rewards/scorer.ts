import type { LimitFunction } from "p-limit";
import { asFault, Fault } from "../../base/errors.js";
import { sha256 } from "../../base/hash.js";
import type { Reward, TaskEnvironment } from "../../eval/suite.js";
import type { Prompt } from "../../model/model.js";
import { QueueFull } from "../../model/serving/queue.js";
import type { Environments } from "./environments.js";
import { type AttemptEnd, type EpisodeRules, hasEnded, RemoteAttempt } from "./remote-attempt.js";
import { masked, type RewardOutcome, type ScoreItem } from "./shapes.js";

const MAX_WAITING = 16_384;
const MAX_CACHED = 50_000;
/** The model did not choose these endings, so they say nothing of how good its answer would have been. */
const CUT_SHORT: Record<string, string> = {
  turn_budget: "It ran out of turns.",
  token_budget: "It ran out of tokens.",
  time_budget: "It ran out of time.",
  context_full: "Its context was full.",
  nothing_located: "No code to show the model was found.",
};

async function rewardOf(environment: TaskEnvironment, answer: Buffer): Promise<Reward> {
  if (environment.reward) return environment.reward(answer);
  const { solved, scores, detail, undecided } = await environment.grade(answer);
  if (undecided) return { reward: null, detail, signals: scores };
  return { reward: solved && scores.strict !== 0 ? 1 : 0, detail, signals: scores };
}

/** Turns answers and ended attempts into outcomes. Whatever goes wrong on our side is masked, and never thrown. */
export class Scorer {
  readonly #rewards = new Map<string, Promise<Reward>>();

  constructor(
    private readonly environments: Environments,
    private readonly limit: LimitFunction,
    private readonly rules: EpisodeRules,
    private readonly signal: AbortSignal,
  ) {}

  requireRoom(items: number): void {
    if (this.signal.aborted) throw new Fault("not_set_up", "The server is stopping.");
    if (this.limit.pendingCount + items > MAX_WAITING)
      throw new QueueFull(`${this.limit.pendingCount} answers are waiting to be scored.`, 10);
  }

  async #judge(task: string, answer: Buffer): Promise<Reward> {
    this.signal.throwIfAborted();
    const environment = await this.environments.open(task);
    const judged = await rewardOf(environment, answer);
    if (judged.reward === 1) this.environments.markSound(task);
    if (judged.reward === 0) await this.environments.requireSound(task, environment);
    // Containers that a stop removed may have made the answer look wrong.
    this.signal.throwIfAborted();
    return judged;
  }

  /** Equal answers are judged once, so a group of like samples, or a request that is sent again, costs nothing more. */
  #reward(task: string, answer: Buffer): Promise<Reward> {
    const key = `${sha256(answer)} ${task}`;
    const known = this.#rewards.get(key);
    if (known) return known;
    const judged = this.limit(() => this.#judge(task, answer));
    this.#rewards.set(key, judged);
    const forget = (): unknown => this.#rewards.delete(key);
    judged.then(({ reward }) => reward === null && forget(), forget);
    for (const oldest of this.#rewards.keys()) {
      if (this.#rewards.size <= MAX_CACHED) break;
      this.#rewards.delete(oldest);
    }
    return judged;
  }

  async conclude(task: string, { stop, answer, hung, error }: AttemptEnd): Promise<RewardOutcome> {
    const cut = error ?? (stop === "turn_budget" && this.rules.scoreLastTurn ? undefined : CUT_SHORT[stop]);
    if (cut && !answer) return masked(task, stop, cut, error ? {} : { solved: 0 });
    try {
      const { reward, detail, ...rest } = await this.#reward(task, answer ?? Buffer.alloc(0));
      if (hung && reward === 0) rest.signals = { ...rest.signals, hangs: 1 };
      // Otherwise a model could have any patch masked by making it hang until the budget is gone.
      if (cut && !rest.signals.hangs)
        return masked(task, stop, `${cut} ${detail}`, { ...rest.signals, ...(reward !== null && { solved: reward }) });
      if (!answer) return { task, reward: 0, masked: false, stop, detail: "It gave no usable answer.", ...rest };
      return { task, reward, masked: reward === null, stop, detail, ...rest };
    } catch (failure) {
      return masked(task, "error", asFault(failure).message);
    }
  }

  /** Plays the task's first turn, and no more. */
  #firstTurn<T>(task: string, use: (attempt: RemoteAttempt, first: Prompt | AttemptEnd) => Promise<T>): Promise<T> {
    return this.limit(async () => {
      const attempt = new RemoteAttempt(await this.environments.open(task), { ...this.rules, unscreened: true });
      return use(attempt, await attempt.next()).finally(() => attempt.abandon());
    });
  }

  async #read(task: string, text: string): Promise<AttemptEnd> {
    return this.#firstTurn(task, async (attempt, first) => {
      if (hasEnded(first)) return first;
      const turn = await attempt.reply({ text, tokens: 0 });
      const { stop, answer, error } = hasEnded(turn)
        ? turn
        : { ...(await attempt.abandon()), stop: "done", error: undefined };
      return { stop: stop === "turn_budget" ? "done" : stop, answer, error };
    }).catch((error: unknown) => ({ stop: "error", answer: undefined, error: asFault(error).message }));
  }

  #requireOneTurn(): void {
    if (this.rules.strategy === "agent")
      throw new Fault("usage", "The agent strategy takes many turns. Play an episode, or send a patch as `answer`.");
  }

  async prompt(task: string): Promise<Prompt> {
    this.#requireOneTurn();
    this.requireRoom(1);
    const first = await this.#firstTurn(this.environments.item(task).id, (_, turn) => Promise.resolve(turn));
    if (!hasEnded(first)) return first;
    throw new Fault("task_malformed", `${task} has no prompt. ${first.error ?? CUT_SHORT[first.stop]}`);
  }

  /** In the order given. A batch is taken whole, or refused whole. */
  score(items: ScoreItem[]): Promise<RewardOutcome[]> {
    for (const { task } of items) this.environments.item(task);
    if (items.some(({ reply }) => typeof reply === "string")) this.#requireOneTurn();
    this.requireRoom(items.length);
    const ending = async ({ task, reply, answer, finish }: ScoreItem): Promise<AttemptEnd> => {
      if (finish === "length") return { stop: "token_budget", answer: undefined };
      return typeof reply === "string" ? this.#read(task, reply) : { stop: "done", answer: Buffer.from(answer ?? "") };
    };
    return Promise.all(items.map(async (item) => this.conclude(item.task, await ending(item))));
  }
}
