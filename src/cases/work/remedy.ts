import { some } from "../../base/text.js";
import type { Component } from "../../ecosystems/component.js";
import { type Changes, withChanges } from "../../patch/changes.js";
import { unreadableChange } from "../../verifier/checks/scope.js";
import type { CaseResult, Need } from "../shapes.js";
import type { Diagnosis } from "./assess.js";
import type { Claim } from "./claim.js";
import { type Ruling, rejection, type SourceJudge } from "./judge.js";
import type { Proposal, SourceVersion } from "./proposal.js";
import type { Routes } from "./routes/routes.js";
import type { CaseSubject } from "./subject.js";
import { stillAffected } from "./survey.js";
import type { Target } from "./target.js";

/** What the search for a fix works with. */
export interface FixSearch {
  subject: CaseSubject;
  diagnosis: Diagnosis;
  routes: Routes;
  judge: SourceJudge;
}

/** A patch for some or all of the targets. Unless its ruling has a grade, it is only the best try. */
export interface Remedy {
  changes: Changes;
  ruling: Ruling | undefined;
  claims: Claim[];
  taken: Proposal[];
  routes: CaseResult["routes"];
  needs: Need[];
  /** The targets that the patch leaves as they are. */
  left: Target[];
  /** Set where the analyst wrote it. */
  isGiven?: boolean;
}

export const NO_REMEDY: Remedy = {
  changes: new Map(),
  ruling: undefined,
  claims: [],
  taken: [],
  routes: [],
  needs: [],
  left: [],
};

export function versionWith({ subject, diagnosis }: FixSearch, changes: Changes, taken: Proposal[]): SourceVersion {
  const later = taken.flatMap(({ resolves }) => [...(resolves ?? [])]);
  return {
    tree: withChanges(subject.tree, changes),
    resolutions: new Map([...diagnosis.surveyed.resolutions, ...later]),
  };
}

function isAmong(targets: Target[], { name, version, file }: Component): boolean {
  return targets.some(
    ({ component }) => component?.name === name && component.version === version && component.file === file,
  );
}

/** Whether an upgrade for an earlier target has already moved this one. */
export function isAlreadyMoved(search: FixSearch, changes: Changes, taken: Proposal[], target: Target): boolean {
  if (target.folder !== undefined || !taken.some(({ route }) => route === "upgrade")) return false;
  if (!target.component) return target.copies.length > 0;
  return !stillAffected(search.subject, versionWith(search, changes, taken)).some((each) => isAmong([target], each));
}

/** Until every target has been dealt with, only the latest claim is judged. Then all are, on the whole patch. */
export async function rulingOn(search: FixSearch, { changes, claims, taken, left }: Remedy): Promise<Ruling> {
  const { subject, diagnosis, judge } = search;
  const unreadable = unreadableChange(subject.tree, changes);
  if (unreadable) return rejection(`scope: ${unreadable}`);
  const version = versionWith(search, changes, taken);
  if (claims.length + left.length < diagnosis.targets.length)
    return judge.rule(changes, version, claims.slice(-1), "part");
  // A dependency that was uncertain from the start is reported separately, as a place that could not be judged.
  const remaining = stillAffected(subject, version)
    .filter((each) => (each.isCertain || isAmong(diagnosis.targets, each)) && !isAmong(left, each))
    .map(({ file, name, version }) => `${file} still names ${name} ${version ?? ""}`.trim());
  return remaining.length > 0 ? rejection(`scope: ${some(remaining)}`) : judge.rule(changes, version, claims, "whole");
}

export async function judged(search: FixSearch, remedy: Remedy): Promise<Remedy> {
  return { ...remedy, ruling: await rulingOn(search, remedy) };
}
