import { type ChildProcess, fork } from "node:child_process";
import { Fault } from "../../base/errors.js";
import { cudaBuildFor, cudaEnvironment } from "../cuda.js";
import type { Gpu } from "../hardware.js";
import type { Listener } from "../model.js";
import type { NativeRuntime, WorkerReply, WorkerRequest, WorkerRequests } from "../worker/protocol.js";

interface Pending {
  resolve(value: unknown): void;
  reject(error: Error): void;
  onText: Listener["onText"];
}

/** A worker reports after each step. One step of a large model on a CPU takes minutes; longer than this is a hang. */
const SILENCE_SECONDS = 900;
export const STOPPED = "it was stopped.";
/** On a CPU each token reads all the weights, which is faster in transparent huge pages. glibc before 2.35 ignores this. */
export const HUGE_PAGES = "glibc.malloc.hugetlb=1";

/** One worker, seen from the serving process. It can handle many requests at once. */
export class WorkerProcess {
  /** Resolves with the cause. */
  readonly ended: Promise<string>;
  readonly #child: ChildProcess;
  readonly #pending = new Map<number, Pending>();
  readonly #watchdog: NodeJS.Timeout;
  #cause: string | undefined;
  #nextId = 0;

  /** The runtime has no option for a device, so the worker is shown only the GPUs that it is pinned to. */
  constructor(gpus: string[], silenceSeconds = SILENCE_SECONDS) {
    const tunables = [gpus.length === 0 && HUGE_PAGES, process.env.GLIBC_TUNABLES].filter(Boolean).join(":");
    const cuda = gpus.length > 0 ? cudaEnvironment(process.env) : {};
    // Its own process group, so that Ctrl-C reaches us alone and is not mistaken for a crash.
    this.#child = fork(new URL("../worker/main.js", import.meta.url), {
      stdio: ["ignore", "ignore", "pipe", "ipc"],
      env: { ...process.env, ...cuda, CUDA_VISIBLE_DEVICES: gpus.join(","), GLIBC_TUNABLES: tunables },
      execArgv: ["--expose-gc"],
      detached: true,
    });
    let stderr = "";
    this.#child.stderr?.setEncoding("utf8").on("data", (text: string) => {
      stderr = (stderr + text).slice(-1000);
    });
    this.#watchdog = setTimeout(() => {
      if (this.#pending.size > 0) void this.stop(`it was silent for ${silenceSeconds} s`);
    }, silenceSeconds * 1000).unref();
    this.#child.on("message", (reply: WorkerReply) => this.#onReply(reply));
    this.ended = new Promise<string>((resolve) => {
      this.#child.on("error", (error) => this.#child.pid === undefined && resolve(error.message));
      this.#child.on("close", (status, signal) => resolve(`${signal ?? `exit status ${status}`}. ${stderr}`.trim()));
    }).then((cause) => this.#fail(cause));
  }

  get pid(): number | undefined {
    return this.#child.pid;
  }

  get alive(): boolean {
    return this.#cause === undefined;
  }

  #failure(): Fault {
    if (this.#cause === STOPPED) return new Fault("model_unavailable", "The model is being unloaded.");
    return new Fault("model_failed", `The model's process ended: ${this.#cause}`);
  }

  #fail(cause: string): string {
    this.#cause ??= cause;
    clearTimeout(this.#watchdog);
    for (const { reject } of this.#pending.values()) reject(this.#failure());
    this.#pending.clear();
    return this.#cause;
  }

  #onReply(reply: WorkerReply): void {
    if (!this.alive) return;
    if (reply.type === "progress") {
      this.#watchdog.refresh();
      for (const [id, text] of reply.texts) this.#pending.get(id)?.onText?.(text);
      return;
    }
    const pending = this.#pending.get(reply.id);
    this.#pending.delete(reply.id);
    if (reply.type === "answer") pending?.resolve(reply.value);
    else pending?.reject(new Fault(reply.code, reply.message));
  }

  #send(request: WorkerRequest): void {
    // A send fails only when the process is gone, and its exit rejects every pending request.
    this.#child.send(request, () => undefined);
  }

  /** An abort asks the worker to cancel. The answer still comes, and says how far it got. */
  ask<Type extends keyof WorkerRequests>(
    type: Type,
    given: WorkerRequests[Type][0],
    listener: Listener = {},
  ): Promise<WorkerRequests[Type][1]> {
    if (!this.alive) return Promise.reject(this.#failure());
    const id = this.#nextId++;
    const cancel = (): void => this.#send({ id, type: "cancel" });
    if (this.#pending.size === 0) this.#watchdog.refresh();
    return new Promise<WorkerRequests[Type][1]>((resolve, reject) => {
      this.#pending.set(id, { resolve, reject, onText: listener.onText });
      this.#send({ id, type, given } as WorkerRequest);
      if (listener.signal?.aborted) cancel();
      listener.signal?.addEventListener("abort", cancel);
    }).finally(() => listener.signal?.removeEventListener("abort", cancel));
  }

  async stop(cause = STOPPED): Promise<void> {
    this.#fail(cause);
    this.#child.kill("SIGKILL");
    await this.ended;
  }
}

/** Loads the native runtime without a model, on these GPUs or on the CPU, and returns what it finds. */
export async function probeRuntime(gpus: Gpu[]): Promise<NativeRuntime> {
  const worker = new WorkerProcess(gpus.map(({ uuid }) => uuid));
  return worker.ask("probe", { cuda: cudaBuildFor(gpus) }).finally(() => worker.stop());
}
