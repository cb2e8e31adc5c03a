import { some } from "../../base/text.js";
import { applyPatch } from "../../patch/apply.js";
import { type Changes, sameFile } from "../../patch/changes.js";
import { parsePatch } from "../../patch/parse.js";
import { isProgram } from "../../task/editable.js";
import { outOfScope } from "../../verifier/checks/scope.js";
import type { Claim } from "./claim.js";
import { rejection } from "./judge.js";
import type { Proposal, SourceVersion } from "./proposal.js";
import { type FixSearch, isAlreadyMoved, judged, NO_REMEDY, type Remedy, versionWith } from "./remedy.js";
import type { Routes } from "./routes/routes.js";
import { isCodeOf } from "./scope.js";
import type { Target } from "./target.js";

/** The proposal that the changes hold: whole, or else an upgrade of which only the code has been edited. */
async function proposalWithin(
  changes: Changes,
  routes: Routes,
  version: SourceVersion,
  target: Target,
): Promise<Proposal | undefined> {
  let edited: Proposal | undefined;
  for (const route of ["upgrade", "backport"] as const) {
    for await (const offer of routes[route](version, target)) {
      if ("unavailable" in offer) continue;
      const kept: Changes = new Map(
        [...offer.changes].filter(([path, entry]) => changes.has(path) && sameFile(entry, changes.get(path))),
      );
      const altered = [...offer.changes.keys()].filter((path) => !kept.has(path));
      if (altered.length === 0) return offer;
      const notes = [`The patch differs from the release in ${some(altered)}.`];
      if (route === "upgrade" && kept.size > 0 && altered.every(isCodeOf(target)))
        edited ??= { ...offer, changes: kept, upstream: false, notes };
    }
  }
  return edited;
}

/** Works out which parts of the changes are upstream's. `upgraded` holds those that are exactly an upgrade's. */
async function attribute(search: FixSearch, changes: Changes): Promise<{ remedy: Remedy; upgraded: Changes }> {
  const claims: Claim[] = [];
  const taken: Proposal[] = [];
  let upgraded: Changes = new Map();
  for (const target of search.diagnosis.targets) {
    if (isAlreadyMoved(search, upgraded, taken, target)) {
      claims.push({ target, route: "upgrade", upstream: true });
      continue;
    }
    const proposal = await proposalWithin(changes, search.routes, versionWith(search, upgraded, taken), target);
    // A release is excused from some checks, and one that has been edited is not.
    const isEditedRelease = proposal?.route === "upgrade" && !proposal.upstream;
    const route = proposal && !isEditedRelease ? proposal.route : "edited";
    claims.push({ target, route, upstream: !!proposal?.upstream, bringsRelease: proposal?.bringsRelease });
    if (proposal) taken.push(proposal);
    if (proposal?.route === "upgrade" || proposal?.bringsRelease)
      upgraded = new Map([...upgraded, ...proposal.changes]);
  }
  return { remedy: { ...NO_REMEDY, changes, claims, taken }, upgraded };
}

/** A patch that does more than upstream's fix is no longer upstream's. */
function withExtrasCounted(remedy: Remedy): Remedy {
  const { changes, claims, taken } = remedy;
  const extra = [...changes.keys()].filter((path) => !taken.some((proposal) => proposal.changes.has(path)));
  if (extra.length === 0 || taken.length === 0) return remedy;
  const note = `Besides upstream's fix, the patch changes ${some(extra)}.`;
  return {
    ...remedy,
    claims: claims.map((claim) => ({ ...claim, upstream: false })),
    taken: taken.map((proposal, at) => ({
      ...proposal,
      upstream: false,
      notes: at === 0 && proposal.upstream ? [...proposal.notes, note] : proposal.notes,
    })),
  };
}

/** An analyst's patch may change the program's code, and other files only exactly as an upgrade would. */
export async function judgeGivenPatch(search: FixSearch, patch: Buffer): Promise<Remedy> {
  const { tree } = search.subject;
  const applied = applyPatch(tree, parsePatch(patch, "the patch"), { isEditable: () => true });
  if ("refusal" in applied) return { ...NO_REMEDY, ruling: rejection(`scope: ${applied.refusal}`) };
  const { changes } = applied;
  const { remedy, upgraded } = await attribute(search, changes);
  const isEditable = (path: string): boolean =>
    isProgram(path) || search.diagnosis.targets.some((target) => isCodeOf(target)(path));
  const refusal = outOfScope({ source: tree, isEditable }, changes, (path) => upgraded.has(path));
  if (refusal) return { ...NO_REMEDY, changes, ruling: rejection(`scope: ${refusal}`) };
  const ruled = await judged(search, withExtrasCounted(remedy));
  return { ...ruled, isGiven: true };
}
