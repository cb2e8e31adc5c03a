import type { CheckResult } from "../../verifier/verdict.js";
import type { TimelineEntry } from "../shapes.js";

/** Adds an entry to the case's timeline. */
export type Note = (entry: TimelineEntry) => void;

export function entryOfCheck({ name, status, detail, evidence }: CheckResult): TimelineEntry {
  return { kind: "check", status, text: `${name.replace("_", "-")}: ${detail}`, detail: evidence };
}
