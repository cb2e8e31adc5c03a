import { unfinished } from "../../base/text.js";
import type { ToolCall } from "../model.js";
import type { ToolCallSyntax } from "./calls.js";
import type { Constraint } from "./constraint.js";
import { THOUGHT_END } from "./thought.js";
import { mayBeUntaggedCall, untaggedCall } from "./untagged-calls.js";

export type Delta = { text: string } | { thought: string } | { call: ToolCall };

/** Splits a reply, as it is written, into its thought, its text and its tool calls. A call is given out once it is whole. */
export class ReplyReader {
  thought = "";
  text = "";
  readonly calls: ToolCall[] = [];
  #held = "";
  #state: "text" | "call" | "plain";

  constructor(
    private readonly constraint: Constraint,
    private readonly dialect: ToolCallSyntax,
    private readonly onDelta: (delta: Delta) => void,
    private isThinking = false,
  ) {
    this.#state = constraint.toolset && constraint.toolset.choice !== "none" ? "text" : "plain";
  }

  #release(length: number): void {
    const text = this.#held.slice(0, length);
    this.#held = this.#held.slice(length);
    this.text += text;
    if (text) this.onDelta({ text });
  }

  /** Whether all the answer so far is held back, as the start of a call without its tags. */
  get #mayBeUntagged(): boolean {
    const { shape, toolset } = this.constraint;
    const isFirst = this.text === "" && this.calls.length === 0;
    return isFirst && toolset?.choice === "auto" && !shape && mayBeUntaggedCall(this.#held);
  }

  #addCall(call: ToolCall): void {
    this.calls.push(call);
    this.onDelta({ call });
  }

  push(piece: string): void {
    if (!this.isThinking) {
      this.#pushAnswer(piece);
      return;
    }
    // The worker sends the tag in one piece.
    const end = piece.indexOf(THOUGHT_END);
    const thought = end < 0 ? piece : piece.slice(0, end);
    this.thought += thought;
    if (thought) this.onDelta({ thought });
    this.isThinking = end < 0;
    if (end >= 0) this.#pushAnswer(piece.slice(end + THOUGHT_END.length));
  }

  #pushAnswer(piece: string): void {
    const { open } = this.dialect;
    this.#held += piece;
    if (this.#mayBeUntagged && !this.#held.includes(open)) return;
    const { shape, toolset } = this.constraint;
    // A JSON answer may quote the tag.
    const answering =
      shape &&
      toolset?.choice === "auto" &&
      this.calls.length === 0 &&
      !open.startsWith(this.#held.slice(0, open.length));
    if (answering) this.#state = "plain";
    if (this.#state === "plain") {
      this.#release(this.#held.length);
      return;
    }
    for (;;) {
      const at = this.#held.indexOf(open);
      if (this.#state === "text") {
        // White space before a call belongs to the call.
        const before = at >= 0 ? at : this.#held.length - unfinished(this.#held, [open]);
        this.#release(this.#held.slice(0, before).trimEnd().length);
        if (at < 0) return;
        this.#state = "call";
      }
      const inside = this.#held.slice(this.#held.indexOf(open) + open.length);
      const found = this.dialect.read(inside, toolset?.tools ?? []);
      if (!found) return;
      this.#addCall(found.call);
      this.#held = found.rest;
      this.#state = "text";
    }
  }

  /** A call that was cut off is given as text, so that nothing is lost and no broken call is run. */
  end(): void {
    const call = this.#mayBeUntagged && untaggedCall(this.#held, this.constraint.toolset?.tools ?? []);
    if (call) this.#addCall(call);
    else if (this.calls.length === 0 || this.#held.trim()) this.#release(this.#held.length);
  }
}
