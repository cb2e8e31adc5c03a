import { type ChildProcess, fork } from "node:child_process";
import { open } from "node:fs/promises";
import { basename } from "node:path";
import { untilAborted } from "../base/abort.js";
import { Fault, fileProblem } from "../base/errors.js";
import type { LlamaSettings } from "./llama.js";
import type { Completion, Listener, Model, Prompt } from "./model.js";
import type { Answer, Order, Reply } from "./worker.js";

class Worker {
  readonly #child: ChildProcess;
  readonly #ended: Promise<string>;
  alive = true;

  constructor() {
    // Its own process group, so that Ctrl-C reaches us alone and is not mistaken for a crash.
    this.#child = fork(new URL("./worker.js", import.meta.url), {
      stdio: ["ignore", "ignore", "pipe", "ipc"],
      execArgv: [],
      detached: true,
    });
    let stderr = "";
    this.#child.stderr?.setEncoding("utf8").on("data", (text: string) => {
      stderr = (stderr + text).slice(-1000);
    });
    this.#ended = new Promise<string>((resolve) => {
      this.#child.on("error", (error) => resolve(error.message));
      this.#child.on("close", (status, signal) => resolve(`${signal ?? `exit status ${status}`}. ${stderr}`.trim()));
    }).finally(() => {
      this.alive = false;
    });
  }

  ask(order: Order, { signal, onText }: Listener = {}): Promise<Answer> {
    const abort = (): void => void this.#child.send({ type: "abort" } satisfies Order);
    signal?.addEventListener("abort", abort);
    return new Promise<Answer>((resolve, reject) => {
      this.#child.on("message", (reply: Reply) => {
        if (reply.type === "text") onText?.(reply.text);
        else if (reply.type === "failed") reject(new Fault(reply.code, reply.message));
        else resolve(reply);
      });
      this.#ended.then((cause) => reject(new Fault("model_failed", `The model's process ended: ${cause}`)));
      this.#child.send(order);
    }).finally(() => {
      signal?.removeEventListener("abort", abort);
      this.#child.removeAllListeners("message");
    });
  }

  async stop(): Promise<void> {
    this.#child.kill("SIGKILL");
    await this.#ended;
  }
}

async function askOnce(order: Order): Promise<{ worker: Worker; device: string }> {
  const worker = new Worker();
  try {
    const answer = await worker.ask(order);
    return { worker, device: answer.type === "ready" ? answer.device : "" };
  } catch (error) {
    await worker.stop();
    throw error;
  }
}

/** Loads the native runtime without a model, and returns its own list of the CPU and GPU features in use. */
export async function probeRuntime(cuda: boolean): Promise<string> {
  const { worker, device } = await askOnce({ type: "probe", cuda });
  await worker.stop();
  return device;
}

export async function requireGguf(path: string): Promise<void> {
  const magic = Buffer.alloc(4);
  try {
    const file = await open(path);
    await file.read(magic, 0, 4, 0).finally(() => file.close());
  } catch (error) {
    throw new Fault("model_malformed", `Cannot read the model ${path}: ${fileProblem(error)}.`);
  }
  if (magic.toString() !== "GGUF") throw new Fault("model_malformed", `The model ${path} is not a GGUF file.`);
}

/** A GGUF model in a worker process. Requests take turns, and a worker that crashed is replaced for the next one. */
export async function openLocalModel(settings: LlamaSettings): Promise<Model> {
  await requireGguf(settings.path);
  const load: Order = { type: "load", settings };
  let { worker, device } = await askOnce(load);
  let queue: Promise<unknown> = Promise.resolve();
  let closed = false;

  async function run(prompt: Prompt, listener: Listener): Promise<Completion> {
    if (!worker.alive && !closed) ({ worker } = await askOnce(load));
    listener.signal?.throwIfAborted();
    const answer = await worker.ask({ type: "complete", prompt }, listener);
    if (answer.type !== "completed") throw new Fault("internal", "The model's process answered out of turn.");
    return answer.completion;
  }

  return {
    name: basename(settings.path, ".gguf"),
    device,
    complete(prompt, listener = {}) {
      const result = queue.then(() => run(prompt, listener));
      queue = result.catch(() => undefined);
      // The worker notices an abort only between batches; the caller need not wait for that.
      return untilAborted(result, listener.signal);
    },
    close() {
      closed = true;
      return worker.stop();
    },
  };
}
