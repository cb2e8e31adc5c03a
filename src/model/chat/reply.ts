import { unfinished } from "../../base/text.js";
import type { ToolCall } from "../model.js";
import { CLOSE, OPEN, type ToolCallSyntax } from "./calls.js";
import type { Constraint } from "./constraint.js";

export type Delta = { text: string } | { call: ToolCall };

/** Splits a reply, as it is written, into its text and its tool calls. A call is given out once it is whole. */
export class ReplyReader {
  text = "";
  readonly calls: ToolCall[] = [];
  #held = "";
  #state: "text" | "call" | "plain";

  constructor(
    private readonly constraint: Constraint,
    private readonly dialect: ToolCallSyntax,
    private readonly onDelta: (delta: Delta) => void,
  ) {
    this.#state = constraint.toolset && constraint.toolset.choice !== "none" ? "text" : "plain";
  }

  #release(length: number): void {
    const text = this.#held.slice(0, length);
    this.#held = this.#held.slice(length);
    this.text += text;
    if (text) this.onDelta({ text });
  }

  push(piece: string): void {
    this.#held += piece;
    const { shape, toolset } = this.constraint;
    // A JSON answer may quote the tag.
    const answering = shape && toolset?.choice === "auto" && this.calls.length === 0 && /^[^<]/.test(this.#held);
    if (answering) this.#state = "plain";
    if (this.#state === "plain") {
      this.#release(this.#held.length);
      return;
    }
    for (;;) {
      const at = this.#held.indexOf(OPEN);
      if (this.#state === "text") {
        // White space before a call belongs to the call.
        const before = at >= 0 ? at : this.#held.length - unfinished(this.#held, [OPEN]);
        this.#release(this.#held.slice(0, before).trimEnd().length);
        if (at < 0) return;
        this.#state = "call";
      }
      const inside = this.#held.slice(this.#held.indexOf(OPEN) + OPEN.length);
      const found = inside.includes(CLOSE) && this.dialect.read(inside, toolset?.tools ?? []);
      if (!found) return;
      this.calls.push(found.call);
      this.onDelta({ call: found.call });
      this.#held = found.rest;
      this.#state = "text";
    }
  }

  /** A call that was cut off is given as text, so that nothing is lost and no broken call is run. */
  end(): void {
    if (this.calls.length === 0 || this.#held.trim()) this.#release(this.#held.length);
  }
}
