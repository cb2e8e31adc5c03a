import { setTimeout as sleep } from "node:timers/promises";
import { messageOf } from "../../base/errors.js";
import type { Load, LoadedModel } from "../worker/protocol.js";
import { emptySlots, type Slot } from "./slots.js";
import { STOPPED, WorkerProcess } from "./worker-process.js";

export interface Log {
  info(fields: object, message: string): void;
  error(fields: object, message: string): void;
}

export interface ReplicaStatus {
  /** `failed`: it could not be started again, and keeps trying. */
  state: "ready" | "starting" | "failed";
  device: string;
  gpus: string[];
  pid: number | undefined;
  context: number;
  slots: number;
  busy: number;
  restarts: number;
  /** Why it last ended, or did not start. */
  problem: string | undefined;
}

const MAX_BACKOFF_MS = 30_000;

/** One worker on its GPUs, started again whenever it ends. */
export class Replica {
  worker: WorkerProcess;
  loaded: LoadedModel = { device: "", context: 0, parallel: 0, contextBytes: 0 };
  slots: Slot[] = [];
  #state: ReplicaStatus["state"] = "starting";
  #problem: string | undefined;
  #restarts = 0;
  readonly #stopping = new AbortController();

  constructor(
    private readonly gpus: string[],
    private readonly loadRequest: Load,
    private readonly events: { log?: Log; onChange(): void },
  ) {
    this.worker = new WorkerProcess(gpus);
  }

  get state(): ReplicaStatus["state"] {
    return this.#state === "ready" && !this.worker.alive ? "starting" : this.#state;
  }

  get status(): ReplicaStatus {
    const { device, context, parallel } = this.loaded;
    return {
      state: this.state,
      device,
      gpus: this.gpus,
      pid: this.worker.alive ? this.worker.pid : undefined,
      context,
      slots: parallel,
      busy: this.slots.filter(({ busy }) => busy).length,
      restarts: this.#restarts,
      problem: this.#problem,
    };
  }

  async #load(requestedSize: Load["requestedSize"]): Promise<void> {
    this.loaded = await this.worker.ask("load", { ...this.loadRequest, requestedSize });
    this.slots = emptySlots(this.loaded.parallel);
    this.#state = "ready";
    this.events.log?.info({ worker: this.worker.pid, gpus: this.gpus, ...this.loaded }, "worker ready");
  }

  async start(): Promise<void> {
    await this.#load(this.loadRequest.requestedSize);
    void this.#keepAlive();
  }

  async #keepAlive(): Promise<void> {
    const { signal } = this.#stopping;
    for (let failures = 0; ; ) {
      const cause = await this.worker.ended;
      if (signal.aborted) return;
      if (failures === 0) {
        this.#state = "starting";
        this.#problem = cause;
        this.slots = [];
        this.#restarts++;
        this.events.log?.error({ worker: this.worker.pid, cause }, "worker ended");
      } else await sleep(Math.min(MAX_BACKOFF_MS, 500 * 2 ** failures), undefined, { signal }).catch(() => undefined);
      if (signal.aborted) return;
      this.worker = new WorkerProcess(this.gpus);
      try {
        // Keep the same context length, since waiting requests were checked against it.
        await this.#load({ context: this.loaded.context, parallel: this.loadRequest.requestedSize.parallel });
        failures = 0;
      } catch (error) {
        failures++;
        this.#state = "failed";
        this.#problem = messageOf(error);
        if (!signal.aborted) this.events.log?.error({ err: error }, "worker did not start");
        await this.worker.stop();
      }
      this.events.onChange();
    }
  }

  async stop(): Promise<void> {
    this.#stopping.abort();
    this.#state = "failed";
    this.#problem = STOPPED;
    await this.worker.stop();
    this.events.onChange();
  }
}
