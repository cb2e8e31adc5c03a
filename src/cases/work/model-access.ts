import { clip } from "../../base/text.js";
import type { Emit } from "../../episode/events.js";
import type { Model } from "../../model/model.js";
import type { Note } from "./timeline.js";
import { entryOfCheck } from "./timeline.js";

export interface CaseModel {
  model: Model;
  /** Of the weights. Null behind another server, where we cannot see them. */
  sha256: string | null;
}

/** How one run of a case asks the model, and keeps what was said. */
export interface ModelAccess {
  /** The same model each time, or why there is none. */
  open(): Promise<CaseModel | string>;
  seed: number;
  signal: AbortSignal;
  note: Note;
  record(event: object): void;
}

const DETAIL_CHARACTERS = 20_000;

/** Puts an episode's events on the case's timeline, and keeps them whole with the job. `earlier` attempts came before it. */
export function narrator({ note, record }: ModelAccess, earlier = 0): Emit {
  let asked = "";
  return (event) => {
    // Worked examples come before the question, so only the last message is shown, once the model starts on it.
    if (asked && (event.type === "text" || event.type === "reply")) {
      note({ kind: "prompt", text: "Asked the model", detail: clip(asked, DETAIL_CHARACTERS) });
      asked = "";
    }
    if (event.type === "text") return;
    record({ at: new Date().toISOString(), ...event });
    if (event.type === "attempt") note({ kind: "step", text: `The model's attempt ${earlier + event.attempt}` });
    if (event.type === "message") asked = event.message.content;
    if (event.type === "reply")
      note({
        kind: "reply",
        text: `The model answered in ${event.seconds.toFixed(1)} s`,
        detail: clip(
          [event.text, ...event.calls.map((call) => `${call.name} ${call.arguments}`)].join("\n").trim(),
          DETAIL_CHARACTERS,
        ),
      });
    if (event.type === "candidate")
      note({
        kind: "candidate",
        text: event.duplicate ? "The same patch again" : "A patch to try",
        detail: clip(event.patch, DETAIL_CHARACTERS),
      });
    if (event.type === "check" && event.check.status !== "skipped") note(entryOfCheck(event.check));
  };
}
