import type { Delta } from "../model/chat/reply.js";
import { OWN_RUNTIME } from "../model/endpoint.js";
import type { ModelFiles } from "../model/gguf/profile.js";
import type { Inquiry } from "../model/serving/inquiry.js";
import type { InferenceService } from "../model/serving/service.js";
import type { Shelf } from "../model/shelf/shelf.js";
import type { Backend, Call, Status } from "./backend.js";
import { EventStream } from "./events.js";
import { CHAT, choiceOf, heading, textWording, usageOf, type Wording } from "./openai/reply.js";
import { readChat, readCompletion } from "./openai/request.js";

function read({ route, body, priority }: Call): [Inquiry, Wording] {
  if (route === "chat/completions") return [readChat(body, priority), CHAT];
  const { echoes, ...inquiry } = readCompletion(body, priority);
  return [inquiry, textWording((index) => echoes[Math.floor(index / inquiry.samples)] ?? "")];
}

/** Answers with the model in our own workers. */
export class LocalBackend implements Backend {
  /** A name stays valid after a change of model, so that a client in the middle of its work is not turned away. */
  readonly #names = new Set<string>();

  constructor(
    private readonly service: InferenceService,
    private readonly shelf: Shelf,
    /** Whether to run with no model until one is chosen. */
    private readonly optional = false,
  ) {}

  async load(files: ModelFiles): Promise<void> {
    await this.service.use(files);
    this.#names.add(files.name);
  }

  async use(id: string): Promise<void> {
    this.shelf.require(id);
    const files = await this.shelf.open(id);
    const { state } = this.service.status;
    if (state !== "ready" || JSON.stringify(files) !== JSON.stringify(this.service.files)) await this.load(files);
    await this.shelf.makeDefault(id);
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

  async answer(call: Call): ReturnType<Backend["answer"]> {
    const [inquiry, wording] = read(call);
    if (call.body.stream) return this.#stream(call, inquiry, wording);
    const { model, choices } = await this.service.submit(inquiry, { signal: call.signal });
    const ended = await Promise.all(choices);
    const reply = {
      ...heading(wording, model),
      object: wording.object,
      choices: ended.map((each, index) => choiceOf(index, wording.whole(each, index), each)),
      usage: usageOf(ended, inquiry.samples),
    };
    return { response: new Response(JSON.stringify(reply), { headers: { "content-type": "application/json" } }) };
  }

  async #stream({ body, signal }: Call, inquiry: Inquiry, wording: Wording): ReturnType<Backend["answer"]> {
    const calls: number[] = [];
    // Text comes from a worker's messages, so none arrives before `send` below is defined.
    const onDelta = (index: number, delta: Delta): void => {
      send(index, wording.delta(delta, calls[index] ?? 0));
      if ("call" in delta) calls[index] = (calls[index] ?? 0) + 1;
    };
    const { model, choices } = await this.service.submit(inquiry, { signal, onDelta });
    const stream = new EventStream();
    const counted = body.stream_options?.include_usage;
    const chunk = { ...heading(wording, model), object: wording.chunkObject, ...(counted ? { usage: null } : {}) };
    const send = (...choice: Parameters<typeof choiceOf>): void =>
      stream.send({ ...chunk, choices: [choiceOf(...choice)] });
    const closed = choices.map(async (choice, index) => {
      const opening = wording.opening(index);
      if (opening) send(index, opening);
      send(index, wording.closing, await choice);
      return choice;
    });
    const ended = Promise.all(closed).then(
      (all) => counted && stream.send({ ...chunk, choices: [], usage: usageOf(all, inquiry.samples) }),
    );
    void stream.endAfter(ended);
    return { response: stream.response, ended };
  }

  close(): Promise<void> {
    return this.service.close();
  }
}
