import { clip, count } from "../../../base/text.js";
import { obstacle } from "../../../episode/candidates.js";
import { sampleCandidates } from "../../../episode/episode.js";
import { applyPatch } from "../../../patch/apply.js";
import { parsePatch } from "../../../patch/parse.js";
import { moved, type Placement } from "../../../patch/placement.js";
import type { Prepared } from "../../../verifier/prepare.js";
import { narrator } from "../narrate.js";
import type { Proposal, Unavailable, Work } from "../work.js";

const ATTEMPTS = 4;
const DESCRIPTION_CHARACTERS = 2000;

/** The task that the model works on, and where its files lie in the source. */
export interface Stage {
  prepared: Prepared;
  placement: Placement;
  description: string;
  /** By the source's paths. */
  isEditable(path: string): boolean;
}

export function describeFlaw({ advisory, wishes }: Work, known?: string): string {
  const told =
    known ??
    clip([...new Set([advisory?.summary, advisory?.details])].filter(Boolean).join("\n"), DESCRIPTION_CHARACTERS);
  return [told, wishes.hint && `An analyst adds: ${wishes.hint}`].filter(Boolean).join("\n");
}

/** Each proposal has passed checks 1 to 4. If the hidden checks then refuse it, sampling goes on, and the model is not told why. */
export async function* modelPatches(
  work: Work,
  stage: Stage,
): AsyncIterable<Proposal | (Unavailable & { best?: Proposal })> {
  const opened = await work.openModel();
  if (typeof opened === "string")
    return yield {
      unavailable: opened,
      need: { kind: "model", text: `${opened} Load one, so that it can write a patch.` },
    };
  if (!stage.description)
    return yield {
      unavailable: "Nothing describes the flaw.",
      need: { kind: "advisory", text: "Import the advisory, or describe the flaw in a hint." },
    };
  const { placement, description } = stage;
  const isEditable = (path: string): boolean =>
    stage.prepared.task.isEditable(path) && stage.isEditable(moved(placement, path) ?? "");
  const task = { ...stage.prepared.task, description, isEditable };
  const attempts = work.wishes.attempts ?? ATTEMPTS;
  for (let [used, round] = [0, 0]; used < attempts; round++) {
    const { chosen, ourFailure, stops } = await sampleCandidates({
      prepared: { ...stage.prepared, task },
      model: opened.model,
      strategy: "guided",
      budget: {},
      firstPass: true,
      attempts: attempts - used,
      seed: work.run + 1000 * round,
      emit: narrator(work, used),
      signal: work.signal,
    });
    used += stops.length;
    const applied = chosen && applyPatch(task.source, parsePatch(chosen.patch, "the model's patch"), task);
    const proposal: Proposal | undefined =
      applied && "changes" in applied
        ? {
            route: "model",
            changes: new Map([...applied.changes].map(([path, entry]) => [moved(placement, path) as string, entry])),
            upstream: false,
            detail: `${opened.model.name} wrote it in attempt ${used}.`,
            notes:
              round > 0
                ? [
                    `The hidden checks refused ${count(round, "earlier candidate")}, so this one was also chosen by them.`,
                  ]
                : [],
            supplied: [],
          }
        : undefined;
    const stop = chosen && obstacle(chosen);
    if (proposal && !stop) yield proposal;
    else if (ourFailure)
      return yield {
        unavailable: ourFailure,
        need: { kind: "model", text: `The model's work was cut short: ${ourFailure}` },
      };
    else {
      const cause = stop
        ? `Its best patch failed the ${stop.name} check: ${stop.detail}`
        : stops.includes("nothing_located")
          ? "No code to change was found"
          : "It proposed no usable patch";
      return yield { unavailable: `The model made ${count(used, "attempt")}. ${cause}.`, best: proposal };
    }
  }
}
