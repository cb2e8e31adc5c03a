import { isUtf8 } from "node:buffer";
import type { EpisodeEvent } from "../episode/events.js";
import type { Step, Transcript } from "./shapes.js";

/** An attempt's events as people read them. */
export function stepsOf(events: EpisodeEvent[]): Step[] {
  return events.flatMap((event): Step[] => {
    switch (event.type) {
      case "message":
        return [
          { role: event.message.role === "assistant" ? "example" : event.message.role, text: event.message.content },
        ];
      case "reply":
        return [
          ...(event.text || event.calls.length === 0 ? [{ role: "model", text: event.text }] : []),
          ...event.calls.map((call) => ({ role: "call", text: `${call.name} ${call.arguments}` })),
        ];
      case "candidate":
        return [{ role: "patch", text: event.patch }];
      case "check":
        return [{ role: "check", text: `${event.check.name} ${event.check.status}: ${event.check.detail}` }];
      default:
        return [];
    }
  });
}

export function writtenAnswer(bytes: Buffer | null): Pick<Transcript, "answer" | "encoding"> {
  if (bytes && (bytes.includes(0) || !isUtf8(bytes))) return { answer: bytes.toString("base64"), encoding: "base64" };
  return { answer: bytes?.toString() ?? null, encoding: "text" };
}
