import { Fault } from "../../base/errors.js";
import { STRATEGY } from "../../episode/episode.js";
import type { Framing, SuiteName } from "../../eval/shapes.js";
import type { SuiteTask, TaskEnvironment } from "../../eval/suite.js";
import type { Message } from "../../model/model.js";
import { hasEnded, RemoteAttempt } from "../rewards/remote-attempt.js";
import type { ExportedTask, TaskRecords } from "./material.js";
import { type ExportContext, subjectOf } from "./subjects.js";

/** What the model is first asked, which is what `reward serve` scores replies to. */
export async function firstPrompt(environment: TaskEnvironment): Promise<Message[]> {
  const attempt = new RemoteAttempt(environment, { strategy: "guided", budget: STRATEGY.guided.budget });
  const first = await attempt.next();
  await attempt.abandon();
  if (hasEnded(first)) throw new Fault("task_unsound", first.error ?? "no code to show the model was found");
  return first.messages;
}

/** A task's prompt and its reference fix, once that has been verified. */
export async function fromItem(
  context: ExportContext,
  where: { suite: SuiteName; item: SuiteTask; framing: Framing },
): Promise<ExportedTask[]> {
  const { subject, code } = await subjectOf(context, where);
  const read: TaskRecords["read"] = async () => {
    const environment = await where.item.open(context.evalContext);
    const patch = await environment.known();
    const judged = patch && (await environment.grade(patch));
    if (judged && !judged.solved) throw new Fault("task_unsound", `Its known answer fails: ${judged.detail}`);
    return {
      prompt: await firstPrompt(environment),
      code: await code(),
      fixes: patch && [{ patch, grade: judged?.letter }],
    };
  };
  return [{ ...subject, records: [{ read }] }];
}
