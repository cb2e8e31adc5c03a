import { Fault } from "../../base/errors.js";

/** In the order in which they are served. */
export const PRIORITIES = ["interactive", "background"] as const;
export type RequestPriority = (typeof PRIORITIES)[number];

export class QueueFull extends Fault {
  constructor(
    message: string,
    readonly retrySeconds: number,
  ) {
    super("queue_full", message);
  }
}

/** A place in the queue, held from a request's arrival until it runs. */
export interface QueueSlot {
  /** Waits its turn, and then until `take` gives it something to run on. If `take` throws, so does this. */
  waitForTurn<T>(take: () => T | undefined, signal: AbortSignal): Promise<T>;
  /** Gives the place up. It is harmless after `waitForTurn`. */
  discard(): void;
}

const MAX_RETRY_SECONDS = 60;

/** First come, first served within a priority. Each priority has its own limit, so one cannot crowd out the other. */
export class RequestQueue {
  /** Counted in choices. The limit is on requests, so one with many choices does not fill the queue. */
  readonly waiting: Record<RequestPriority, number> = { interactive: 0, background: 0 };
  readonly #requests: Record<RequestPriority, number> = { interactive: 0, background: 0 };
  readonly #waiters: Record<RequestPriority, Set<() => boolean>> = { interactive: new Set(), background: new Set() };
  #averageSeconds = 1;

  constructor(private readonly limit: number) {}

  admit(priority: RequestPriority, amount: number, slots: { free: number; total: number }): QueueSlot[] {
    const waiting = this.waiting[priority];
    if (this.#requests[priority] >= this.limit + slots.free) {
      const seconds = Math.ceil((this.#averageSeconds * (1 + waiting / 4)) / Math.max(1, slots.total));
      throw new QueueFull(
        `The model is busy, and the ${priority} queue is full at ${this.limit}. Try again later.`,
        Math.min(Math.max(1, seconds), MAX_RETRY_SECONDS),
      );
    }
    let left = amount;
    this.#requests[priority]++;
    const onLeave = (): void => {
      if (--left === 0) this.#requests[priority]--;
    };
    return Array.from({ length: amount }, () => this.#ticket(priority, onLeave));
  }

  #ticket(priority: RequestPriority, onLeave: () => void): QueueSlot {
    const waiters = this.#waiters[priority];
    let held = true;
    this.waiting[priority]++;
    const discard = (): void => {
      if (!held) return;
      held = false;
      this.waiting[priority]--;
      onLeave();
    };
    const waitForTurn = <T>(take: () => T | undefined, signal: AbortSignal): Promise<T> =>
      new Promise<T>((resolve, reject) => {
        const leave = (): void => {
          discard();
          waiters.delete(attempt);
          signal.removeEventListener("abort", attempt);
        };
        const attempt = (): boolean => {
          try {
            signal.throwIfAborted();
            const taken = take();
            if (taken === undefined) return false;
            resolve(taken);
          } catch (error) {
            reject(error);
          }
          leave();
          return true;
        };
        waiters.add(attempt);
        signal.addEventListener("abort", attempt);
        if (signal.aborted) attempt();
        this.advance();
      });
    return { waitForTurn, discard };
  }

  /** Call this when a slot may have become free. If one was released, give the seconds for which it was in use. */
  advance(heldSeconds?: number): void {
    if (heldSeconds !== undefined) this.#averageSeconds += (heldSeconds - this.#averageSeconds) / 8;
    for (const priority of PRIORITIES) {
      for (const attempt of this.#waiters[priority]) if (!attempt()) return;
    }
  }
}
