import { randomUUID } from "node:crypto";
import type { LimitFunction } from "p-limit";
import { asFault, Fault } from "../../base/errors.js";
import { sha256 } from "../../base/hash.js";
import { oneLine } from "../../base/text.js";
import { describeTool } from "../../model/chat/tool-text.js";
import { type Prompt, specOf } from "../../model/model.js";
import { toWire } from "../../model/openai.js";
import { QueueFull } from "../../model/serving/queue.js";
import type { Environments } from "./environments.js";
import { type AttemptEnd, type EpisodeRules, hasEnded, RemoteAttempt } from "./remote-attempt.js";
import type { Scorer } from "./scorer.js";
import { type EpisodeState, masked, type RewardOutcome, type TrainerReply } from "./shapes.js";

/** How long an ended episode still answers with its outcome. */
const REMEMBERED_MS = 3_600_000;

interface OpenEpisode {
  id: string;
  task: string;
  owner: string;
  turn: number;
  /** Messages that the trainer has, its own replies included. */
  told: number;
  /** Absent once it has ended. */
  play?: RemoteAttempt;
  state?: Promise<EpisodeState>;
  busy: boolean;
  lastReply?: string;
  timer?: NodeJS.Timeout;
}

export interface EpisodeSetting {
  environments: Environments;
  limit: LimitFunction;
  scorer: Scorer;
  rules: EpisodeRules;
  idleSeconds: number;
  maxEpisodes: number;
}

/** The episodes that trainers are playing. Each belongs to the caller who began it. */
export class Episodes {
  readonly #all = new Map<string, OpenEpisode>();
  readonly #live = new Set<OpenEpisode>();

  constructor(private readonly setting: EpisodeSetting) {}

  get liveCount(): number {
    return this.#live.size;
  }

  #find(id: string, owner: string): OpenEpisode {
    const episode = this.#all.get(id);
    if (episode?.owner === owner) return episode;
    throw new Fault("not_found", `There is no episode ${oneLine(id)}. It was closed, or it ended long ago.`);
  }

  #setTimer(episode: OpenEpisode, milliseconds: number, act: () => unknown): void {
    clearTimeout(episode.timer);
    if (this.#all.has(episode.id)) episode.timer = setTimeout(act, milliseconds).unref();
  }

  async #release(episode: OpenEpisode): Promise<void> {
    const { play } = episode;
    episode.play = undefined;
    await play?.abandon();
    this.#live.delete(episode);
  }

  async #end(episode: OpenEpisode, outcome: RewardOutcome): Promise<EpisodeState> {
    const { id, task, turn } = episode;
    await this.#release(episode);
    this.#setTimer(episode, REMEMBERED_MS, () => this.#all.delete(id));
    return { episode: id, task, turn, done: true, messages: [], tools: [], maxTokens: 0, outcome };
  }

  #awaitReply(episode: OpenEpisode, { messages, tools = [], maxTokens, grammar }: Prompt): EpisodeState {
    const { id, task, turn, told } = episode;
    const { idleSeconds } = this.setting;
    episode.told = messages.length + 1;
    this.#setTimer(episode, 1000 * idleSeconds, () => {
      episode.state = this.#end(episode, masked(task, "expired", `It was idle for ${idleSeconds} s.`));
    });
    return {
      episode: id,
      task,
      turn,
      done: false,
      maxTokens,
      grammar,
      outcome: null,
      messages: messages.slice(told).map(toWire),
      tools: tools.map(specOf).map(describeTool),
    };
  }

  #advance(episode: OpenEpisode, nextTurn: () => Promise<Prompt | AttemptEnd>): Promise<EpisodeState> {
    const { limit, scorer } = this.setting;
    clearTimeout(episode.timer);
    episode.busy = true;
    episode.state = limit(nextTurn)
      .catch((error: unknown): AttemptEnd => ({ stop: "error", answer: undefined, error: asFault(error).message }))
      .then(async (turn) => {
        if (!this.#all.has(episode.id)) return this.#end(episode, masked(episode.task, "closed", "It was closed."));
        return hasEnded(turn)
          ? this.#end(episode, await scorer.conclude(episode.task, turn))
          : this.#awaitReply(episode, turn);
      })
      .finally(() => {
        episode.busy = false;
      });
    return episode.state;
  }

  reset(task: string, owner: string): Promise<EpisodeState> {
    const { environments, scorer, rules, maxEpisodes } = this.setting;
    environments.item(task);
    scorer.requireRoom(1);
    if (this.#live.size >= maxEpisodes)
      throw new QueueFull(`${maxEpisodes} episodes are open. Close some, or raise --max-episodes.`, 2);
    const episode: OpenEpisode = { id: randomUUID(), task, owner, turn: 0, told: 0, busy: false };
    this.#all.set(episode.id, episode);
    this.#live.add(episode);
    return this.#advance(episode, async () => {
      episode.play = new RemoteAttempt(await environments.open(task), rules);
      return episode.play.next();
    });
  }

  step(id: string, owner: string, reply: TrainerReply): Promise<EpisodeState> {
    const episode = this.#find(id, owner);
    const { play, state, busy, turn } = episode;
    const sent = sha256(JSON.stringify(reply));
    const numbered = typeof reply.turn === "number";
    if (state && numbered && sent === episode.lastReply) return state;
    if (numbered && reply.turn !== turn)
      throw new Fault("conflict", `The episode is at turn ${turn}, and this reply is for turn ${reply.turn}.`);
    if (busy || !state) throw new Fault("conflict", "The episode is still working on the last reply.");
    if (!play) return state;
    episode.turn = turn + 1;
    episode.lastReply = sent;
    return this.#advance(episode, () => play.reply(reply));
  }

  async close(id: string, owner: string): Promise<void> {
    const episode = this.#find(id, owner);
    clearTimeout(episode.timer);
    this.#all.delete(id);
    await this.#release(episode);
  }

  async closeAll(): Promise<void> {
    await Promise.all([...this.#all.values()].map(({ id, owner }) => this.close(id, owner)));
  }
}
