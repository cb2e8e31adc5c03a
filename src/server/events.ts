import { asRefusal } from "./errors.js";

/** Proxies end a connection that is silent for long, and a prompt can wait or be read for minutes. */
const KEEP_ALIVE_MS = 15_000;

/** A stream of server-sent events. A reply is bounded by the context, so a slow reader's events are simply kept. */
export class EventStream {
  readonly response: Response;
  readonly #keepAlive = setInterval(() => this.#write(": waiting\n\n"), KEEP_ALIVE_MS);
  #controller: ReadableStreamDefaultController<Uint8Array> | undefined;

  constructor() {
    const body = new ReadableStream<Uint8Array>({
      start: (controller) => {
        this.#controller = controller;
      },
      cancel: () => this.#drop(),
    });
    const headers = { "content-type": "text/event-stream", "cache-control": "no-cache", "x-accel-buffering": "no" };
    this.response = new Response(body, { headers });
  }

  #drop(): void {
    clearInterval(this.#keepAlive);
    this.#controller = undefined;
  }

  #write(text: string): void {
    this.#controller?.enqueue(Buffer.from(text));
  }

  send(value: unknown): void {
    this.#write(`data: ${JSON.stringify(value)}\n\n`);
  }

  /**
   * Ends when `work` does. The HTTP status is already sent, so a failure is the last event, as OpenAI's clients expect.
   */
  async endAfter(work: Promise<unknown>): Promise<void> {
    await work.then(
      () => this.#write("data: [DONE]\n\n"),
      (error: unknown) => this.send(asRefusal(error).body),
    );
    this.#controller?.close();
    this.#drop();
  }
}
