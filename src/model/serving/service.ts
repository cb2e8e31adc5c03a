import { setMaxListeners } from "node:events";
import { untilAborted } from "../../base/abort.js";
import { Fault, messageOf } from "../../base/errors.js";
import { type ModelFiles, readProfile } from "../gguf/profile.js";
import type { Hardware } from "../hardware.js";
import type { Completion } from "../model.js";
import {
  type InferenceRequest,
  planJobs,
  type ReplyListener,
  type RequestCost,
  runChoice,
} from "./inference-request.js";
import { type PlacementOptions, place } from "./placement.js";
import { type RequestPriority, RequestQueue } from "./queue.js";
import type { Log, ReplicaStatus } from "./replica.js";
import { ReplicaSet, type ServingContext } from "./replica-set.js";

export interface ServiceSettings {
  placement: PlacementOptions;
  /** The requests of each priority that may wait. */
  queue: number;
  /** Asked each time that a model is loaded, since free memory changes. */
  hardware(): Promise<Hardware>;
  log?: Log;
  onSpent?(spent: RequestCost): void;
}

export interface ServiceStatus {
  /** `degraded`: some replicas are down. `down`: all are. */
  state: "loading" | "ready" | "degraded" | "down";
  model: string;
  context: number | null;
  replicas: ReplicaStatus[];
  waiting: Record<RequestPriority, number>;
}

/** A valid request that is waiting for a slot or running. */
export interface AcceptedRequest {
  model: string;
  choices: Promise<Completion>[];
}

/** The local model for any number of callers: one queue in front of a set of replicas that can be replaced. */
export class InferenceService {
  readonly #context: ServingContext;
  readonly #inProgress = new Set<Promise<unknown>>();
  readonly #closing = new AbortController();
  #replicaSet: ReplicaSet | undefined;
  #files: ModelFiles | undefined;
  /** Settles when the last change of model that was asked for is over. Requests wait behind it. */
  #changed: Promise<unknown> = Promise.resolve();
  #changes = 0;
  #problem = "No model is loaded.";

  constructor(private readonly settings: ServiceSettings) {
    this.#context = { placement: settings.placement, queue: new RequestQueue(settings.queue), log: settings.log };
  }

  get files(): ModelFiles | undefined {
    return this.#files;
  }

  get status(): ServiceStatus {
    const replicas = this.#replicaSet?.replicas.map(({ status }) => status) ?? [];
    const ready = replicas.filter(({ state }) => state === "ready").length;
    let health: ServiceStatus["state"] = "ready";
    if (ready === 0) health = "down";
    else if (ready < replicas.length) health = "degraded";
    return {
      state: this.#changes > 0 ? "loading" : health,
      model: this.#files?.name ?? "",
      context: this.#replicaSet?.context || null,
      replicas,
      waiting: { ...this.#context.queue.waiting },
    };
  }

  async #start(files: ModelFiles): Promise<void> {
    const hardware = await this.settings.hardware();
    this.#closing.signal.throwIfAborted();
    const replicaSet = new ReplicaSet(files, hardware, this.#context);
    this.#replicaSet = replicaSet;
    this.#files = files;
    try {
      await replicaSet.load();
    } catch (error) {
      await replicaSet.stop();
      this.#replicaSet = undefined;
      throw error;
    }
  }

  async #change(files: ModelFiles): Promise<void> {
    const before = this.#replicaSet;
    // Two models rarely fit side by side, so the old one finishes its requests and is unloaded first.
    await Promise.allSettled(this.#inProgress);
    await before?.stop();
    this.#replicaSet = undefined;
    try {
      await this.#start(files);
    } catch (error) {
      this.#problem = messageOf(error);
      if (before) await this.#start(before.files);
      throw error;
    }
  }

  /**
   * Loads a model, or changes to another. Accepted requests finish on the old one, and new ones wait for the new.
   * If it does not load, the old one is loaded again.
   */
  async use(files: ModelFiles): Promise<void> {
    if (this.#replicaSet) {
      // A model that would not fit even alone is refused before anything is disturbed.
      const hardware = await this.settings.hardware();
      const gpus = hardware.gpus.map((gpu) => ({ ...gpu, freeBytes: gpu.memoryBytes }));
      place(readProfile(files).dimensions, this.settings.placement, {
        ...hardware,
        gpus,
        freeBytes: hardware.memoryBytes,
      });
    }
    this.#files ??= files;
    this.#changes++;
    const change = this.#changed.then(() => this.#change(files)).finally(() => this.#changes--);
    this.#changed = change.catch(() => undefined);
    await change;
  }

  /** Rejects at once if the queue is full or the request is invalid. */
  async submit(
    inference: InferenceRequest,
    { signal: callerSignal, onDelta }: ReplyListener = {},
  ): Promise<AcceptedRequest> {
    const capacity = this.#replicaSet?.capacity ?? { free: 0, total: 0 };
    const tickets = this.#context.queue.admit(
      inference.priority,
      inference.inputs.length * inference.samples,
      capacity,
    );
    const abandoned = new AbortController();
    const { signal } = abandoned;
    setMaxListeners(0, signal);
    const abandon = (): void => abandoned.abort(callerSignal?.reason);
    if (callerSignal?.aborted) abandon();
    callerSignal?.addEventListener("abort", abandon);
    let release = (): void => undefined;
    const finish = (): void => {
      for (const ticket of tickets) ticket.discard();
      callerSignal?.removeEventListener("abort", abandon);
      release();
    };
    try {
      while (this.#changes > 0) await untilAborted(this.#changed, signal);
      const replicaSet = this.#replicaSet;
      if (!replicaSet) throw new Fault("model_unavailable", this.#problem);
      const progress: Promise<unknown> = new Promise<void>((resolve) => {
        release = resolve;
      }).then(() => this.#inProgress.delete(progress));
      this.#inProgress.add(progress);

      const jobs = await planJobs(replicaSet, inference, onDelta !== undefined, signal);
      const { onSpent } = this.settings;
      const running = tickets.map((ticket, at) =>
        runChoice(replicaSet, inference, {
          job: jobs[at] as (typeof jobs)[number],
          ticket,
          signal,
          onSpent,
          onDelta: (delta) => onDelta?.(at, delta),
        }),
      );
      // If one choice fails, cancel the others.
      Promise.all(running).catch((error: unknown) => abandoned.abort(error));
      void Promise.allSettled(running).then(finish);
      return { model: replicaSet.files.name, choices: running };
    } catch (error) {
      finish();
      throw error;
    }
  }

  async close(): Promise<void> {
    this.#closing.abort(new Fault("model_unavailable", "The model is being unloaded."));
    await this.#replicaSet?.stop();
    await this.#changed;
  }
}
