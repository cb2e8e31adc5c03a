import { type Advisory, affectedHash } from "../advisories/advisory.js";
import type { Component } from "../ecosystems/component.js";
import { standingOf } from "../ecosystems/match.js";
import type { Case, CaseResult } from "./shapes.js";

// A result depends on what the advisory said when the case ran, so it may be outdated once the advisory changes.

export function hasAdvisoryChanged(result: CaseResult | null, advisory: Advisory | undefined): boolean {
  return result?.affectedSha256 !== undefined && result.affectedSha256 !== affectedHash(advisory);
}

/**
 * Whether a case's result is outdated. One that waits for review is outdated by any change to the advisory. An
 * approved one is outdated only if the advisory now covers something that the approver saw as not affected.
 */
export function isOutdated(
  { state, latest: { result } }: Case,
  advisory: Advisory | undefined,
  componentsOfSource: () => Component[],
): boolean {
  if (!result || !hasAdvisoryChanged(result, advisory)) return false;
  if (state !== "approved") return state === "in_review" || state === "not_affected";
  const isCovered = (component: Pick<Component, "ecosystem" | "name" | "version">): boolean =>
    (standingOf(advisory ?? { affected: [] }, component)?.standing ?? "not_affected") !== "not_affected";
  const wasSuspect = ({ name, version, file }: Component): boolean =>
    result.components.some(
      (each) =>
        each.name === name && each.version === version && each.file === file && each.standing !== "not_affected",
    );
  // If an upgrade's result does not list the releases that it introduced, assume that they may be affected.
  const isUpgrade =
    result.route === "edited" || result.routes.some(({ route, outcome }) => route === "upgrade" && outcome === "taken");
  const movesToFlaw = result.introduced?.some(isCovered) ?? isUpgrade;
  return movesToFlaw || componentsOfSource().some((each) => isCovered(each) && !wasSuspect(each));
}
