import { Candidates, fingerprint, obstacle, progress, select, size } from "../../../episode/candidates.js";
import { attemptFor, STRATEGY } from "../../../episode/episode.js";
import type { Attempt } from "../../../episode/strategy.js";
import { type Changes, writeDiff } from "../../../patch/changes.js";
import { parsePatch } from "../../../patch/parse.js";
import { checkScope } from "../../../verifier/checks/scope.js";
import type { Prepared } from "../../../verifier/prepare.js";
import type { CheckResult } from "../../../verifier/verdict.js";
import type { Answer, AttemptContext } from "../../suite.js";

/** Turns the episode's changes into the answer that the suite takes. */
type ToAnswer = (changes: Changes, failed?: CheckResult) => Omit<Answer, "standing">;

/** One attempt of an ordinary episode, in which the model hears about checks 1 to 4. */
export async function attemptChecked(
  prepared: Prepared,
  context: AttemptContext,
  signal: AbortSignal,
  toAnswer: ToAnswer,
): Promise<void> {
  if (context.unscreened) {
    const attempt = attemptFor(
      context.attempt,
      context.conversation,
      new Candidates(prepared, context.emit, signal),
      prepared,
    );
    return attemptUnchecked(attempt, context, toAnswer);
  }
  const candidates = new Candidates(prepared, context.emit, signal);
  const attempt = attemptFor(context.attempt, context.conversation, candidates, prepared);
  const proposed: Changes[] = [];
  const submit: Attempt["submit"] = async (changes) => {
    const feedback = await attempt.submit(changes);
    if (candidates.all.length > proposed.length) proposed.push(changes);
    const best = select(candidates.all);
    const bestChanges = best && proposed[candidates.all.indexOf(best)];
    if (best && bestChanges) {
      const standing = { rank: progress(best), key: fingerprint(bestChanges), size: size(best) };
      context.offer({ ...toAnswer(bestChanges, obstacle(best)), standing });
    }
    return feedback;
  };
  await STRATEGY[context.strategy].run({ ...attempt, submit });
}

/** An attempt in which the model is told only whether its patch is in scope. */
export function attemptUnchecked(
  setting: Pick<Attempt, "task" | "failure" | "places" | "openWorkspace">,
  context: AttemptContext,
  toAnswer: ToAnswer,
): Promise<void> {
  const { task } = setting;
  const submit: Attempt["submit"] = async (changes) => {
    const patch = writeDiff(task.source, changes);
    context.emit({ type: "candidate", attempt: context.attempt, patch: patch.toString(), duplicate: false });
    const { status, detail } = checkScope(task, parsePatch(patch, "the model's patch")).finding;
    const rank = Number(status === "passed");
    context.offer({ ...toAnswer(changes), standing: { rank, key: fingerprint(changes), size: size({ patch }) } });
    return { repeated: false, problem: rank ? undefined : { check: "scope", detail, output: "" } };
  };
  return STRATEGY[context.strategy].run({ ...setting, conversation: context.conversation, submit });
}
