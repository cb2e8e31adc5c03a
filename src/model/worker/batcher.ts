import type { LlamaContext, LlamaContextSequence, Token } from "node-llama-cpp";
import { commonPrefix, WORTH_COPYING } from "../prefix.js";
import { BATCH_TOKENS } from "../sizing.js";
import { Generation, inOrder } from "./generation.js";
import { copySequence } from "./internals.js";
import type { GenerationEnd, GenerationJob } from "./protocol.js";

export interface GenerationListener {
  /** Called after steps, at most every PROGRESS_MS but for a reply's first text. It also shows that we are alive. */
  onProgress(texts: [id: number, text: string][]): void;
  onEnd(id: number, ending: GenerationEnd): void;
}

/** Each message wakes the server and a client, which on a CPU takes a core from the model. */
const PROGRESS_MS = 50;
const HEARTBEAT_MS = 5000;
/**
 * The runtime starts its threads anew in each step. If the server is being woken just then, two of them land on one
 * core and spin against each other. So a report waits until the next step is under way.
 */
const REPORT_DELAY_MS = 2;
const CHECKPOINTS = 4;
/** On a CPU, a few more tokens in a step cost as much as another pass over the weights. On a GPU they are free. */
const CPU_FILLERS = 2;

/**
 * Continuous batching. In each step every reply gains a token and prompts share the rest of the batch, in one call of
 * the runtime. Jobs join and leave between steps, when nothing else is touching the cache.
 */
export class Batcher {
  readonly #sequences: LlamaContextSequence[];
  readonly #jobs = new Map<number, Generation>();
  readonly #reportedOnce = new WeakSet<Generation>();
  #running = false;
  #reported = 0;

  constructor(
    private readonly context: LlamaContext,
    private readonly listener: GenerationListener,
  ) {
    this.#sequences = Array.from({ length: context.totalSequences }, () =>
      context.getSequence({ checkpoints: { max: CHECKPOINTS } }),
    );
  }

  add(id: number, job: GenerationJob): void {
    this.#jobs.set(id, new Generation(job, this.#sequences[job.slot] as LlamaContextSequence));
    // A step that fails may leave the cache inconsistent. The rejection ends the process, and the server starts
    // another.
    if (!this.#running) void this.#run();
  }

  cancel(id: number): void {
    const generation = this.#jobs.get(id);
    if (generation) generation.finish ??= "cancelled";
  }

  async #run(): Promise<void> {
    this.#running = true;
    while (this.#jobs.size > 0) {
      const jobs = [...this.#jobs.values()]
        .filter(({ finish }) => !finish)
        .sort((a, b) => Number(a.job.background) - Number(b.job.background));
      for (const each of jobs) if (!each.hasSequence) await this.#loadPrefix(each, jobs);
      await this.#step(jobs.filter(({ hasSequence }) => hasSequence));
      for (const [id, each] of this.#jobs) {
        if (!each.finish) continue;
        this.#jobs.delete(id);
        this.listener.onEnd(id, each.end());
      }
      this.#scheduleReport();
    }
    this.#running = false;
  }

  /** Takes the longest prefix that any sequence holds. If another job is about to evaluate a longer one, it waits. */
  async #loadPrefix(generation: Generation, jobs: Generation[]): Promise<void> {
    const wanted = generation.prompt.slice(0, -1);
    const held = (sequence: LlamaContextSequence): number => sequence.compareContextTokens(wanted).firstDifferentIndex;
    const source = this.#sequences.reduce((best, each) => (held(each) > held(best) ? each : best));
    const own = held(generation.sequence);
    const best = held(source);
    const ahead = jobs.filter(
      ({ hasSequence, replying, job }) => hasSequence && !replying && job.background <= generation.job.background,
    );
    if (ahead.some(({ prompt }) => commonPrefix(prompt, wanted) >= best + WORTH_COPYING)) return;
    if (best >= own + WORTH_COPYING && !(await copySequence(source, generation.sequence)))
      await generation.sequence.clearHistory();
    await generation.seat();
  }

  async #step(jobs: Generation[]): Promise<void> {
    const amounts = new Map(jobs.filter(({ tokensWanted }) => tokensWanted === 1).map((each) => [each, 1]));
    let room = BATCH_TOKENS;
    for (const each of jobs) {
      if (amounts.has(each)) continue;
      // Each length in a step costs a pass over the weights, so a prompt is not cut up to fill the last of the room.
      const amount = Math.min(each.tokensWanted, BATCH_TOKENS);
      if (amount > room) break;
      amounts.set(each, amount);
      room -= amount;
    }
    const gaps = this.#gaps([...amounts.keys()].map(({ job }) => job.slot));
    // Drafts of unequal length would each cost a pass over the weights, so they are for a reply that has the model to itself.
    const mayDraft = this.#jobs.size === 1;
    await Promise.all([
      ...[...amounts].map(([each, amount]) => each.step(amount, mayDraft)),
      ...gaps.map((slot) => this.#fill(slot)),
    ]);
  }

  /**
   * The idle sequences between busy ones. Each gap would cost another pass over the weights, and there are always
   * gaps: an episode's sequence is idle while its patch builds.
   */
  #gaps(slots: number[]): number[] {
    const widest = this.context.model.gpuLayers > 0 ? Number.POSITIVE_INFINITY : CPU_FILLERS;
    const fillable = (slot: number): boolean => {
      const { needsCheckpoints, nextTokenIndex, contextSize } = this.#sequences[slot] as LlamaContextSequence;
      return !needsCheckpoints && nextTokenIndex < contextSize - 2;
    };
    return slots
      .sort((a, b) => a - b)
      .flatMap((slot, at) => {
        const gap = Array.from({ length: (slots[at + 1] ?? slot + 1) - slot - 1 }, (_, step) => slot + 1 + step);
        return gap.length <= widest && gap.every(fillable) ? gap : [];
      });
  }

  /** Lets an idle sequence take part in a step, with a token that is then taken back. */
  async #fill(slot: number): Promise<void> {
    const sequence = this.#sequences[slot] as LlamaContextSequence;
    const start = sequence.nextTokenIndex;
    await sequence.evaluateWithoutGeneratingNewTokens([0 as Token], inOrder(slot));
    await sequence.eraseContextTokenRanges([{ start, end: start + 1 }]);
  }

  #scheduleReport(): void {
    const since = performance.now() - this.#reported;
    const due = [...this.#jobs.values()].filter(
      (each) => each.job.live && each.hasText && (since >= PROGRESS_MS || !this.#reportedOnce.has(each)),
    );
    if (due.length === 0 && since < HEARTBEAT_MS) return;
    for (const each of due) this.#reportedOnce.add(each);
    this.#reported = performance.now();
    setTimeout(() => {
      const withText = [...this.#jobs].filter(([, each]) => each.job.live && each.hasText);
      this.listener.onProgress(withText.map(([id, each]) => [id, each.takeText()]));
    }, REPORT_DELAY_MS);
  }
}
