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
type Write = (changes: Changes, failed?: CheckResult) => Omit<Answer, "standing">;

/** One attempt of an ordinary episode, in which the model hears about checks 1 to 4. */
export async function attemptChecked(
  prepared: Prepared,
  play: AttemptContext,
  signal: AbortSignal,
  write: Write,
): Promise<void> {
  if (play.unscreened) {
    const attempt = attemptFor(play.attempt, play.conversation, new Candidates(prepared, play.emit, signal), prepared);
    return attemptUnchecked(attempt, play, write);
  }
  const candidates = new Candidates(prepared, play.emit, signal);
  const attempt = attemptFor(play.attempt, play.conversation, candidates, prepared);
  const proposed: Changes[] = [];
  const submit: Attempt["submit"] = async (changes) => {
    const heard = await attempt.submit(changes);
    if (candidates.all.length > proposed.length) proposed.push(changes);
    const best = select(candidates.all);
    const own = best && proposed[candidates.all.indexOf(best)];
    if (best && own) {
      const standing = { rank: progress(best), key: fingerprint(own), size: size(best) };
      play.offer({ ...write(own, obstacle(best)), standing });
    }
    return heard;
  };
  await STRATEGY[play.strategy].run({ ...attempt, submit });
}

/** One in which the model hears only whether its patch is in scope. */
export function attemptUnchecked(
  setting: Pick<Attempt, "task" | "failure" | "openWorkspace">,
  play: AttemptContext,
  write: Write,
): Promise<void> {
  const { task } = setting;
  const submit: Attempt["submit"] = async (changes) => {
    const patch = writeDiff(task.source, changes);
    play.emit({ type: "candidate", attempt: play.attempt, patch: patch.toString(), duplicate: false });
    const { status, detail } = checkScope(task, parsePatch(patch, "the model's patch")).finding;
    const rank = Number(status === "passed");
    play.offer({ ...write(changes), standing: { rank, key: fingerprint(changes), size: size({ patch }) } });
    return { repeated: false, problem: rank ? undefined : { check: "scope", detail, output: "" } };
  };
  return STRATEGY[play.strategy].run({ ...setting, conversation: play.conversation, submit });
}
