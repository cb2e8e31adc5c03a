import { clip } from "../../base/text.js";
import type { Emit } from "../../episode/events.js";
import type { CheckResult } from "../../verifier/verdict.js";
import type { TimelineEntry } from "../shapes.js";
import type { ModelAccess } from "./model-access.js";

/** Adds an entry to the case's timeline. */
export type Note = (entry: TimelineEntry) => void;

const DETAIL_CHARACTERS = 20_000;

export function entryOfCheck({ name, status, detail, evidence }: CheckResult): TimelineEntry {
  return { kind: "check", status, text: `${name.replace("_", "-")}: ${detail}`, detail: evidence };
}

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
        detail: clip(event.text, DETAIL_CHARACTERS),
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
