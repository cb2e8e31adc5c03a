import { untilAborted } from "../../base/abort.js";
import { Fault } from "../../base/errors.js";
import { ChatTemplate } from "../chat/template.js";
import { cudaBuildFor } from "../cuda.js";
import { type ModelFiles, type ModelProfile, readProfile } from "../gguf/profile.js";
import type { Hardware } from "../hardware.js";
import type { Listener } from "../model.js";
import type { GenerationEnd, GenerationJob } from "../worker/protocol.js";
import { type PlacementOptions, place, roomOn } from "./placement.js";
import type { QueueSlot, RequestQueue } from "./queue.js";
import { type Log, Replica } from "./replica.js";
import { chooseSlot, type Slot } from "./slots.js";

export interface ServingContext {
  placement: PlacementOptions;
  queue: RequestQueue;
  log?: Log;
}

/** One model on its replicas. */
export class ReplicaSet {
  readonly template: ChatTemplate;
  readonly replicas: Replica[];
  readonly #profile: ModelProfile;
  readonly #queue: RequestQueue;
  readonly #awaitingChange: (() => void)[] = [];
  #turn = 0;

  /** Starts the workers. The caller must `stop` it, even if `load` fails. */
  constructor(
    readonly files: ModelFiles,
    hardware: Hardware,
    { placement, queue, log }: ServingContext,
  ) {
    this.#queue = queue;
    this.#profile = readProfile(files);
    this.template = new ChatTemplate(this.#profile.spelling);
    const { dimensions } = this.#profile;
    const onChange = (): void => {
      for (const wake of this.#awaitingChange.splice(0)) wake();
      queue.advance();
    };
    this.replicas = place(dimensions, placement, hardware).map(({ gpus, threads, size }) => {
      const requestedSize = size ?? { context: placement.context, parallel: placement.parallel };
      const loadRequest = {
        files,
        dimensions,
        cuda: cudaBuildFor(gpus),
        gpus: gpus.length,
        where: roomOn(gpus).name || "the CPU",
        threads,
        requestedSize,
      };
      return new Replica(
        gpus.map(({ uuid }) => uuid),
        loadRequest,
        { log, onChange },
      );
    });
  }

  async load(): Promise<void> {
    await Promise.all(this.replicas.map((replica) => replica.start()));
  }

  /** The longest context that every replica supports. */
  get context(): number {
    return Math.min(...this.replicas.map(({ loaded }) => loaded.context));
  }

  get vocabulary(): number {
    return this.#profile.dimensions.vocabulary;
  }

  get capacity(): { free: number; total: number } {
    const slots = this.replicas.flatMap((replica) => replica.slots);
    return { free: slots.filter(({ busy }) => !busy).length, total: slots.length };
  }

  /** The replicas that can work now. It throws when there is none, and none is worth waiting for. */
  #ready(): Replica[] {
    if (this.replicas.every(({ state }) => state === "failed"))
      throw new Fault("model_unavailable", `No worker is running: ${this.replicas[0]?.status.problem}`);
    return this.replicas.filter(({ state }) => state === "ready");
  }

  async tokenise(parts: string[], grammar: string | undefined, signal: AbortSignal): Promise<number[]> {
    for (let deaths = 0; ; ) {
      const ready = this.#ready();
      const worker = ready[this.#turn++ % ready.length]?.worker;
      if (!worker) {
        await untilAborted(new Promise<void>((wake) => this.#awaitingChange.push(wake)), signal);
        continue;
      }
      try {
        return await worker.ask("tokenise", { parts, grammar, context: this.context });
      } catch (error) {
        // Retry once, since the worker probably died of something else. If a second one dies, this request may be the
        // cause.
        if (worker.alive || deaths++ > 0) throw error;
      }
    }
  }

  #take(tokens: number[]): { replica: Replica; slot: Slot } | undefined {
    const ready = this.#ready();
    const slot = chooseSlot(
      ready.map(({ slots }) => slots),
      tokens,
    );
    const replica = ready.find(({ slots }) => slot && slots.includes(slot));
    if (!slot || !replica) return undefined;
    Object.assign(slot, { busy: true, tokens, promptLength: tokens.length });
    return { replica, slot };
  }

  /** Waits for a slot, and runs the job there. An abort frees the slot at the end of the step that is under way. */
  async run(
    ticket: QueueSlot,
    job: Omit<GenerationJob, "slot">,
    listener: Listener & { signal: AbortSignal },
  ): Promise<GenerationEnd & { queueSeconds: number }> {
    const queued = performance.now();
    const { replica, slot } = await ticket.waitForTurn(() => this.#take(job.tokens), listener.signal);
    const started = performance.now();
    let held: number[] = [];
    try {
      const ending = await replica.worker.ask("generate", { ...job, slot: slot.index }, listener);
      held = [...job.tokens, ...ending.generated].slice(0, ending.held);
      return { ...ending, queueSeconds: (started - queued) / 1000 };
    } finally {
      const promptLength = Math.min(job.tokens.length, held.length);
      Object.assign(slot, { busy: false, tokens: held, promptLength, usedAt: performance.now() });
      this.#queue.advance((slot.usedAt - started) / 1000);
    }
  }

  async stop(): Promise<void> {
    await Promise.all(this.replicas.map((replica) => replica.stop()));
  }
}
