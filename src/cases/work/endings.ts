import type { Advisories } from "../../advisories/advisories.js";
import type { Advisory } from "../../advisories/advisory.js";
import type { CaseOptions, CaseResult, Need } from "../shapes.js";
import type { Diagnosis } from "./assess.js";
import { needToBuild } from "./needs.js";
import type { Remedy } from "./remedy.js";
import type { CaseSubject } from "./subject.js";
import type { Survey } from "./survey.js";

export type CaseEnding = Pick<CaseResult, "state" | "reason"> & Partial<CaseResult> & { patch?: Buffer };

const ASSUME = "If you know that the source has the flaw, retry with “assume affected”, or with a test that shows it.";

export const blocked = (need: Need, reason = need.text): CaseEnding => ({ state: "blocked", reason, needs: [need] });

export function withdrawn({ id }: Advisory): CaseEnding {
  const text = "Cancel the case, or retry with “assume affected” to go on all the same.";
  return blocked({ kind: "judgement", text }, `${id} has been withdrawn.`);
}

/** What would let the package managers that could not be asked say what they resolve. */
export async function needsToResolve(subject: CaseSubject, { unsettled }: Survey): Promise<Need[]> {
  const needs: Need[] = [];
  for (const [open, failure] of unsettled) needs.push(await needToBuild(subject, open, failure, "resolved"));
  return needs;
}

export async function withoutTargets(
  subject: CaseSubject,
  { assessment, surveyed }: Diagnosis,
  advisories: Advisories,
): Promise<CaseEnding> {
  const { advisory, ids } = subject;
  const { standing, reason, suspects } = assessment;
  if (standing === "not_affected")
    return {
      state: "not_affected",
      reason,
      notProved: [
        "Only the registered files were read. A minified or rewritten copy, or one that the system provides, would not be seen.",
        ...suspects.flatMap(({ unproved }) => unproved),
      ],
      supplied: [...suspects.flatMap(({ clearedBy = [] }) => clearedBy), ...advisories.origins(ids[0])],
    };
  if (!advisory && suspects.length === 0)
    return blocked(
      { kind: "advisory", text: `Import a feed that has ${ids[0]}, or supply its upstream fix. ${ASSUME}` },
      reason,
    );
  const needs = await needsToResolve(subject, surveyed);
  const unpinned = suspects.find(({ component }) => component?.kind === "dependency" && component.version === null);
  if (unpinned && unpinned.name !== "stdlib" && needs.length === 0) {
    const releases = [...surveyed.resolutions.values()].flatMap((each) => each.releases);
    const today = releases.find(({ name }) => name.toLowerCase() === unpinned.name.toLowerCase());
    const chosen = today
      ? `An install takes ${today.name} ${today.version} today, and another may take an affected one. `
      : "";
    const text = `${chosen}Register the source with a lockfile, or retry with “assume affected” to raise the lowest release that it allows.`;
    return blocked({ kind: "judgement", text }, reason);
  }
  if (needs.length > 0) return { state: "blocked", reason, needs: [...needs, { kind: "judgement", text: ASSUME }] };
  return blocked(
    {
      kind: "judgement",
      text: `Register the source with its lockfiles, or supply the upstream fix. ${ASSUME} If it does not, cancel the case.`,
    },
    reason,
  );
}

export function unfixed({ ruling, routes, needs }: Remedy, options: CaseOptions): CaseEnding {
  const tried = ruling !== undefined || routes.some(({ outcome }) => outcome === "rejected");
  const reason =
    ruling?.reason ??
    routes.findLast(({ outcome }) => outcome === "rejected")?.detail ??
    (needs.some(({ order }) => order)
      ? "The fix waits for packages from outside. One request asks for them all."
      : "No route to a fix is open yet. Any one of the things that it needs would open one.");
  const byHand: Need = {
    kind: "judgement",
    text:
      tried || options.route
        ? "Retry with a hint or another route, or edit the patch and verify it again."
        : "Retry with a patch of your own, or cancel the case.",
  };
  const distinct = [...new Map(needs.map((need) => [need.text, need])).values()];
  return {
    ...ruling,
    routes,
    state: tried ? "not_fixed" : "blocked",
    reason,
    needs: tried || needs.length === 0 ? [...distinct, byHand] : distinct,
  };
}
