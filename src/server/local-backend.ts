import type { Delta } from "../model/chat/reply.js";
import { OWN_RUNTIME } from "../model/endpoint.js";
import type { ModelFiles } from "../model/gguf/profile.js";
import type { InferenceRequest } from "../model/serving/inference-request.js";
import type { InferenceService } from "../model/serving/service.js";
import type { ModelStore } from "../model/storage/model-store.js";
import type { Backend, BackendCall, Status } from "./backend.js";
import { EventStream } from "./events.js";
import { CHAT, choiceOf, heading, type ReplyFormat, textWording, usageOf } from "./openai/reply.js";
import { readChat, readCompletion } from "./openai/request.js";

function read({ route, body, priority }: BackendCall): [InferenceRequest, ReplyFormat] {
  if (route === "chat/completions") return [readChat(body, priority), CHAT];
  const { echoes, ...inference } = readCompletion(body, priority);
  return [inference, textWording((index) => echoes[Math.floor(index / inference.samples)] ?? "")];
}

/** Answers with the model in our own workers. */
export class LocalBackend implements Backend {
  /** A name stays valid after a change of model, so that a client in the middle of its work is not turned away. */
  readonly #names = new Set<string>();

  constructor(
    private readonly service: InferenceService,
    private readonly modelStore: ModelStore,
    /** Whether to run with no model until one is chosen. */
    private readonly optional = false,
  ) {}

  async load(files: ModelFiles): Promise<void> {
    await this.service.use(files);
    this.#names.add(files.name);
  }

  async use(id: string): Promise<void> {
    this.modelStore.require(id);
    const files = await this.modelStore.open(id);
    const { state } = this.service.status;
    if (state !== "ready" || JSON.stringify(files) !== JSON.stringify(this.service.files)) await this.load(files);
    await this.modelStore.makeDefault(id);
  }

  knows(name: string): boolean {
    return this.#names.has(name) || name === this.service.files?.name;
  }

  async status(): Promise<Status> {
    const { status, files } = this.service;
    const ready = status.replicas.filter(({ state }) => state === "ready");
    const sum = (key: "busy" | "slots"): number => ready.reduce((total, replica) => total + replica[key], 0);
    return {
      ...status,
      state: this.optional && !files ? "none" : status.state,
      owner: OWN_RUNTIME,
      path: files?.adapter ?? files?.path,
      slots: { busy: sum("busy"), total: sum("slots") },
    };
  }

  async answer(call: BackendCall): ReturnType<Backend["answer"]> {
    const [inference, format] = read(call);
    if (call.body.stream) return this.#stream(call, inference, format);
    const { model, choices } = await this.service.submit(inference, { signal: call.signal });
    const ended = await Promise.all(choices);
    const reply = {
      ...heading(format, model),
      object: format.object,
      choices: ended.map((each, index) => choiceOf(index, format.whole(each, index), each)),
      usage: usageOf(ended, inference.samples),
    };
    return { response: new Response(JSON.stringify(reply), { headers: { "content-type": "application/json" } }) };
  }

  async #stream(
    { body, signal }: BackendCall,
    inference: InferenceRequest,
    format: ReplyFormat,
  ): ReturnType<Backend["answer"]> {
    const calls: number[] = [];
    // Text comes from a worker's messages, so none arrives before `send` below is defined.
    const onDelta = (index: number, delta: Delta): void => {
      send(index, format.delta(delta, calls[index] ?? 0));
      if ("call" in delta) calls[index] = (calls[index] ?? 0) + 1;
    };
    const { model, choices } = await this.service.submit(inference, { signal, onDelta });
    const stream = new EventStream();
    const includeUsage = body.stream_options?.include_usage;
    const chunk = { ...heading(format, model), object: format.chunkObject, ...(includeUsage ? { usage: null } : {}) };
    const send = (...choice: Parameters<typeof choiceOf>): void =>
      stream.send({ ...chunk, choices: [choiceOf(...choice)] });
    const closed = choices.map(async (choice, index) => {
      const opening = format.opening(index);
      if (opening) send(index, opening);
      send(index, format.closing, await choice);
      return choice;
    });
    const ended = Promise.all(closed).then(
      (all) => includeUsage && stream.send({ ...chunk, choices: [], usage: usageOf(all, inference.samples) }),
    );
    void stream.endAfter(ended);
    return { response: stream.response, ended };
  }

  close(): Promise<void> {
    return this.service.close();
  }
}
