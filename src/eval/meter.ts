import type { Model } from "../model/model.js";

/** Shares the time in which a model is busy among the requests in flight, so that a second is never counted twice. */
export class Meter {
  readonly #inFlight = new Set<{ seconds: number }>();
  #since = 0;

  constructor(private readonly model: Model) {}

  #chargeElapsed(): void {
    const now = performance.now();
    for (const account of this.#inFlight) account.seconds += (now - this.#since) / 1000 / this.#inFlight.size;
    this.#since = now;
  }

  /** A metered model for one attempt, which must send one request at a time. */
  open(): { model: Model; account: { seconds: number } } {
    const model = this.model;
    const account = { seconds: 0 };
    const complete: Model["complete"] = async (prompt, listener) => {
      this.#chargeElapsed();
      this.#inFlight.add(account);
      try {
        return await model.complete(prompt, listener);
      } finally {
        this.#chargeElapsed();
        this.#inFlight.delete(account);
      }
    };
    return { account, model: { name: model.name, device: model.device, complete, close: () => Promise.resolve() } };
  }
}
