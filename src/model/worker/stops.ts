import { unfinished } from "../../base/text.js";

/** Cuts a reply at its first stop sequence, and holds back text that may turn out to begin one. */
export class StopFilter {
  stopped = false;
  #held = "";

  constructor(private readonly stops: string[]) {}

  /** Returns the text that is now certain. */
  push(piece: string): string {
    const text = this.#held + piece;
    const at = Math.min(...this.stops.map((stop) => text.indexOf(stop)).filter((index) => index >= 0));
    this.stopped = Number.isFinite(at);
    const certain = this.stopped ? at : text.length - unfinished(text, this.stops);
    this.#held = this.stopped ? "" : text.slice(certain);
    return text.slice(0, certain);
  }

  end(): string {
    return this.#held;
  }
}
