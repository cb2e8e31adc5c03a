import type { Advisory } from "../../../advisories/advisory.js";
import { clip, count } from "../../../base/text.js";
import { type CandidatePatch, obstacle, progress } from "../../../episode/candidates.js";
import { sampleCandidates } from "../../../episode/episode.js";
import { scaffoldOf } from "../../../model/storage/cards.js";
import type { Changes } from "../../../patch/changes.js";
import { moved, type Placement } from "../../../patch/placement.js";
import type { Prepared } from "../../../verifier/prepare.js";
import type { ModelAccess } from "../model-access.js";
import { narrator } from "../model-access.js";
import type { Proposal, Unavailable } from "../proposal.js";

const ATTEMPTS = 4;
const DESCRIPTION_CHARACTERS = 2000;

/** The task that the model works on, and where its files lie in the source. */
export interface ModelTask {
  prepared: Prepared;
  placement: Placement;
  description: string;
  /** What goes wrong, where the task has no reproducer to show it. */
  failure?: string;
  alongside?: Changes;
  /** By the source's paths. */
  isEditable(path: string): boolean;
}

export function describeFlaw(advisory: Advisory | undefined, hint: string | undefined, known?: string): string {
  const published = [...new Set([advisory?.summary, advisory?.details])].filter(Boolean).join("\n");
  return [known ?? clip(published, DESCRIPTION_CHARACTERS), hint && `An analyst adds: ${hint}`]
    .filter(Boolean)
    .join("\n");
}

/** A candidate that is out of scope is no proposal, not even a best try. */
function proposalOf(
  { changes, checks }: CandidatePatch,
  placement: Placement,
  detail: string,
  refused: number,
): Proposal | undefined {
  if (checks[0]?.status !== "passed") return undefined;
  const note = `The hidden checks refused ${count(refused, "earlier candidate")}, so this one was also chosen by them.`;
  return {
    route: "model",
    changes: new Map([...changes].map(([path, entry]) => [moved(placement, path) as string, entry])),
    upstream: false,
    detail,
    notes: refused > 0 ? [note] : [],
    supplied: [],
  };
}

/** Each proposal has passed checks 1 to 4. If the hidden checks then refuse it, sampling goes on, and the model is not told why. */
export async function* modelPatches(
  access: ModelAccess,
  { prepared, placement, description, failure, alongside, isEditable }: ModelTask,
  attempts = ATTEMPTS,
): AsyncIterable<Proposal | Unavailable> {
  const opened = await access.open();
  if (typeof opened === "string")
    return yield {
      unavailable: opened,
      need: { kind: "model", text: `${opened} Load one, so that it can write a patch.` },
    };
  if (!description)
    return yield {
      unavailable: "Nothing describes the flaw.",
      need: { kind: "advisory", text: "Import the advisory, or describe the flaw in a hint." },
    };
  const task = {
    ...prepared.task,
    description,
    isEditable: (path: string) => prepared.task.isEditable(path) && isEditable(moved(placement, path) ?? ""),
  };
  // Guided attempts cost less, so they come first.
  const guidedAttempts = scaffoldOf(opened.model.name).usesTools ? Math.ceil(attempts / 2) : attempts;
  let used = 0;
  let refused = 0;
  let bestTry: { proposal?: Proposal; passed: number; cause: string } | undefined;
  let noPatch = "It proposed no usable patch";
  for (let round = 0; used < attempts; round++) {
    const isGuided = used < guidedAttempts;
    const { chosen, ourFailure, stops } = await sampleCandidates({
      prepared: { ...prepared, task },
      model: opened.model,
      failure,
      alongside,
      strategy: isGuided ? "guided" : "agent",
      budget: {},
      firstPass: true,
      attempts: (isGuided ? guidedAttempts : attempts) - used,
      seed: access.seed + 1000 * round,
      emit: narrator(access, used),
      signal: access.signal,
    });
    used += stops.length;
    const detail = `${opened.model.name} wrote it in attempt ${used}.`;
    const proposal = chosen && proposalOf(chosen, placement, detail, refused);
    const stop = chosen && obstacle(chosen);
    if (proposal && !stop) {
      yield proposal;
      refused++;
      continue;
    }
    if (ourFailure)
      return yield {
        unavailable: ourFailure,
        need: { kind: "model", text: `The model's work was cut short: ${ourFailure}` },
      };
    if (stops.includes("nothing_located")) noPatch = "No code to change was found";
    if (chosen && stop && progress(chosen) > (bestTry?.passed ?? -1))
      bestTry = {
        proposal,
        passed: progress(chosen),
        cause: `Its best patch failed the ${stop.name} check: ${stop.detail}`,
      };
    if (used < attempts) continue;
    const unavailable = `The model made ${count(used, "attempt")}. ${bestTry?.cause ?? noPatch}.`;
    yield { unavailable, best: bestTry?.proposal };
  }
}
