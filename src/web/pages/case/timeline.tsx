import type { JSX } from "preact";
import type { CaseEvent } from "#api";
import { Diff } from "../../parts/diff.js";
import { Card, Output } from "../../parts/text.js";
import { label, stamp, toneOf } from "../../words.js";

const DETAILS: Partial<Record<CaseEvent["kind"], string>> = {
  prompt: "The prompt",
  reply: "Its answer",
  action: "What they wrote",
};

function Step({ event: { kind, status, text, detail, at } }: { event: CaseEvent }): JSX.Element {
  const byModel = kind === "prompt" || kind === "reply" || kind === "candidate";
  return (
    <li class={byModel ? "busy" : toneOf(status)}>
      <time dateTime={at} title={stamp(at)}>
        {new Date(at).toLocaleTimeString("en-GB")}
      </time>
      {kind === "check" && <strong>{label(status ?? "")} </strong>}
      {kind === "action" || kind === "end" ? <strong>{text}</strong> : text}
      {kind === "candidate" && detail ? (
        <details>
          <summary>The patch</summary>
          <Diff patch={detail} />
        </details>
      ) : (
        <Output title={DETAILS[kind] ?? "Output"} text={detail} />
      )}
    </li>
  );
}

export function Timeline({ events, live }: { events: CaseEvent[]; live: boolean }): JSX.Element {
  return (
    <Card title="Timeline">
      <ol class={`timeline ${live ? "live" : ""}`}>
        {events.map((event) => (
          <Step key={event.id} event={event} />
        ))}
      </ol>
    </Card>
  );
}
