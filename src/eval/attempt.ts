import { asFault, type Fault } from "../base/errors.js";
import { AttemptStopped, Conversation } from "../episode/conversation.js";
import { totalUsage } from "../episode/episode.js";
import type { Emit, EpisodeEvent } from "../episode/events.js";
import type { Meter } from "./meter.js";
import type { Ended } from "./runs.js";
import type { AnswerGrade, RunManifest } from "./shapes.js";
import type { Answer, TaskEnvironment } from "./suite.js";

export const NO_ANSWER: AnswerGrade = { solved: false, scores: {}, detail: "There is no answer." };

/** An attempt that took no model time: one that could not begin, or whose answer was made elsewhere. */
export function unattempted(task: string, attempt: number, stop: "error" | "supplied"): Ended {
  const tokens = { promptTokens: 0, cachedTokens: 0, generatedTokens: 0 };
  const effort = { stop, turns: 0, ...tokens, seconds: 0, modelSeconds: 0, endedAt: Date.now() };
  return { task, attempt, effort, standing: null, grade: null, error: null, answer: null, events: [] };
}

/** One independent attempt. A budget that runs out ends it like any other stop: what it had offered by then is graded. */
export async function attemptOnce(
  environment: TaskEnvironment,
  { task, attempt }: { task: string; attempt: number },
  { manifest, meter, signal }: { manifest: RunManifest; meter: Meter; signal: AbortSignal },
): Promise<Ended & { fault?: Fault }> {
  const { budget, temperature, seed, strategy } = manifest;
  const { model, account } = meter.open();
  const events: EpisodeEvent[] = [];
  const emit: Emit = (event) => {
    if (event.type !== "text") events.push(event);
  };
  const started = performance.now();
  const conversation = new Conversation({ attempt, model, budget, sampling: { temperature, seed }, emit, signal });
  const offered: Answer[] = [];
  let stop: string = "done";
  let fault: Fault | undefined;
  try {
    const offer = (answer: Answer): void => void offered.splice(0, 1, answer);
    await environment.attempt({ attempt, strategy: strategy ?? "agent", conversation, emit, offer });
  } catch (error) {
    signal.throwIfAborted();
    stop = error instanceof AttemptStopped ? error.reason : "error";
    if (stop === "error") fault = asFault(error);
  }
  const { prompt, cached, completion } = totalUsage(conversation.usage);
  const answer = fault ? undefined : offered[0];
  let grade: AnswerGrade | null = null;
  if (answer) grade = answer.grade ?? null;
  else if (!fault) grade = NO_ANSWER;
  return {
    task,
    attempt,
    events,
    fault,
    error: fault?.message ?? null,
    effort: {
      stop,
      turns: conversation.turns,
      promptTokens: prompt,
      cachedTokens: cached,
      generatedTokens: completion,
      seconds: Math.round(performance.now() - started) / 1000,
      modelSeconds: Math.round(account.seconds * 1000) / 1000,
      endedAt: Date.now(),
    },
    answer: answer?.bytes ?? null,
    standing: answer?.standing ?? null,
    grade,
  };
}
