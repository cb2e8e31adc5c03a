import { TOOLS } from "../../episode/agent/tools.js";
import type { EpisodeEvent, StrategyName } from "../../episode/events.js";
import type { Message } from "../../model/model.js";
import type { Author, Sample } from "./material.js";

export type SampleVerdict = "verified" | "rejected" | undefined;

/** The endings that the model chose. */
const FINISHED = ["done", "passed", "repeating"];

export interface Attempted {
  author: Author;
  strategy: StrategyName | null;
  /** Of this attempt alone. */
  events: EpisodeEvent[];
  stop: string;
  /** On the answer that it ended with, if that was graded. */
  ruling: SampleVerdict;
  grade?: string;
}

function messageOf(event: EpisodeEvent): Message[] {
  if (event.type === "reply") return [{ role: "assistant", content: event.text, calls: event.calls }];
  return event.type === "message" ? [event.message] : [];
}

/** Without tools, each reply is a whole answer to the first prompt. These are the ones that a visible check failed. */
function failedReplies(events: EpisodeEvent[]): Message[][] {
  return events.flatMap((event, at) => {
    if (event.type !== "check" || event.check.status !== "failed") return [];
    const reply = events.slice(0, at).findLast((each) => each.type === "reply");
    return reply?.type === "reply" && reply.finish === "stop" ? [messageOf(reply)] : [];
  });
}

/** An answer that no check decided, or that a budget cut short, counts as neither right nor wrong. */
export function sampleOf({ author, strategy, events, stop, ruling, grade }: Attempted): Sample | undefined {
  const first = events.findIndex(({ type }) => type === "reply");
  if (first < 0) return undefined;
  const last = events.findLastIndex(({ type }) => type === "reply");
  const prompt = events.slice(0, first).flatMap(messageOf);
  const rest = events.slice(first, last + 1).flatMap(messageOf);
  const agent = strategy === "agent";
  const doubtful = events.some(
    (event) =>
      // The model did not see the whole of such a conversation.
      event.type === "folded" ||
      (event.type === "check" && event.check.status === "inconclusive") ||
      (event === events[last] && event.type === "reply" && event.finish === "length"),
  );
  const outcome = FINISHED.includes(stop) && !doubtful ? ruling : undefined;
  const whole = agent ? rest : rest.slice(-1);
  return {
    author,
    prompt,
    tools: agent ? TOOLS : [],
    ...(outcome === "verified" && stop !== "repeating" && { trajectory: rest, right: whole, grade }),
    wrong: [...(outcome === "rejected" ? [whole] : []), ...(agent ? [] : failedReplies(events))],
  };
}

/** What the verifier said of a patch, if it saw it. `isFinal`: the job ended with this one. */
export type VerdictLookup = (patch: string, isFinal: boolean) => Pick<Attempted, "ruling" | "grade"> | undefined;

/** The attempts in a job's events. */
export function samplesIn(events: EpisodeEvent[], author: Author, verdictOf: VerdictLookup): Sample[] {
  const starts = events.flatMap(({ type }, at) => (type === "started" ? at : []));
  return starts.flatMap((from, round) => {
    const roundEvents = events.slice(from, starts[round + 1]);
    const strategy = roundEvents[0]?.type === "started" ? roundEvents[0].strategy : null;
    const selected = round === starts.length - 1 ? roundEvents.find((event) => event.type === "selected") : undefined;
    return roundEvents.flatMap((ended) => {
      if (ended.type !== "stopped") return [];
      const attemptEvents = roundEvents.filter((event) => "attempt" in event && event.attempt === ended.attempt);
      const patch = attemptEvents.findLast((event) => event.type === "candidate")?.patch;
      const verdict = patch === undefined ? undefined : verdictOf(patch, patch === selected?.patch);
      return (
        sampleOf({ author, strategy, events: attemptEvents, stop: ended.reason, ruling: undefined, ...verdict }) ?? []
      );
    });
  });
}
