import { some } from "../../base/text.js";
import type { CaseResult, Need } from "../shapes.js";
import type { Assessment } from "./assess.js";
import type { Ruling } from "./judge.js";
import { needToBuild } from "./needs.js";
import type { Remedy } from "./remedy.js";
import type { Survey } from "./survey.js";
import type { Work } from "./work.js";

export type CaseEnding = Pick<CaseResult, "state" | "reason"> & Partial<CaseResult> & { patch?: Buffer };

const ASSUME = "If you know that the source has the flaw, retry with “assume affected”, or with a test that shows it.";

export const blocked = (need: Need, reason = need.text): CaseEnding => ({ state: "blocked", reason, needs: [need] });

/** What would let the package managers that could not be asked say what they resolve. */
export async function needsToResolve(work: Work, { unsettled }: Survey): Promise<Need[]> {
  const needs: Need[] = [];
  for (const [open, failure] of unsettled) needs.push(await needToBuild(work, open, failure, "resolved"));
  return needs;
}

export async function withoutTargets(
  work: Work,
  { standing, reason, suspects }: Assessment,
  surveyed: Survey,
): Promise<CaseEnding> {
  const { advisory, ids, caseStore } = work;
  if (standing === "not_affected")
    return {
      state: "not_affected",
      reason,
      notProved: [
        "Only the registered files were read. A minified or rewritten copy, or one that the system provides, would not be seen.",
        ...suspects.flatMap(({ unproved }) => unproved),
      ],
      supplied: [...suspects.flatMap(({ clearedBy = [] }) => clearedBy), ...caseStore.advisories.origins(ids[0])],
    };
  if (!advisory && suspects.length === 0)
    return blocked(
      { kind: "advisory", text: `Import a feed that has ${ids[0]}, or supply its upstream fix. ${ASSUME}` },
      reason,
    );
  const needs = await needsToResolve(work, surveyed);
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

/** Upstream's fix, once the analyst's test has turned out to be no proof of it. */
export function withoutProof(ruling: Ruling, cause: string): Ruling {
  const reason = `The upstream fix is applied and the tests pass, but the analyst's test is no proof: ${cause}. A test that runs the changed code would settle it.`;
  return { ...ruling, verdict: "inconclusive", grade: "C", reason };
}

/** A verdict speaks for the whole source, so a place that could not be judged, or a project that was not built, lowers it. */
export function qualified(ruling: Ruling, { taken, left }: Remedy, doubts: string[], unbuilt: Need[]): Ruling {
  const notProved = [...ruling.notProved, ...taken.flatMap(({ notes }) => notes)];
  let { verdict, grade, reason } = ruling;
  if (unbuilt.length > 0) {
    const ran = verdict === "verified" ? "Only the library's own tests ran. " : "";
    notProved.unshift(...unbuilt.map(({ text }) => ran + text));
    if (grade === "A") {
      const isUpstream = taken.length > 0 && taken.every(({ upstream }) => upstream);
      verdict = isUpstream ? "verified" : "inconclusive";
      grade = isUpstream ? "B" : "D";
      reason =
        "The reproducer and its variants are cured and the library's tests pass, but the project around it was not built.";
    }
  }
  if (doubts.length > 0) {
    notProved.unshift(...doubts);
    if (verdict === "verified") {
      verdict = "inconclusive";
      grade = taken.length > 0 && taken.every(({ upstream }) => upstream) ? "C" : "D";
      reason = "The flaw is cured where it could be shown, but it may remain elsewhere in the source.";
    } else if (left.length === 0) reason += " It may also remain elsewhere in the source.";
    if (left.length > 0)
      reason = `PARTIAL: the flaw remains in ${some(left.map(({ component }) => component?.file ?? ""))}. ${reason}`;
  }
  return { ...ruling, verdict, grade, reason, notProved };
}

export function unfixed({ ruling, routes, needs }: Remedy, { wishes }: Work): CaseEnding {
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
      tried || wishes.route
        ? "Retry with a hint or another route, or edit the patch and verify it again."
        : "Retry with a patch of your own, or cancel the case.",
  };
  const distinct = [...new Map(needs.map((need) => [need.text, need])).values()];
  return {
    ...ruling,
    state: tried ? "not_fixed" : "blocked",
    reason,
    needs: tried || needs.length === 0 ? [...distinct, byHand] : distinct,
  };
}
