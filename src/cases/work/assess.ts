import { packageKey } from "../../advisories/advisory.js";
import type { Component } from "../../ecosystems/component.js";
import type { Inventory } from "../../ecosystems/inventory/inventory.js";
import { type Standing, standingOf } from "../../ecosystems/match.js";
import { moved, prefixOf } from "../../patch/placement.js";
import type { Installed } from "../../projects/installed.js";
import type { Task } from "../../task/task.js";
import type { Reported } from "../findings.js";
import type { CaseOptions, CaseResult } from "../shapes.js";
import { byAbsence, doubtsAbout, remnantDoubts } from "./absence.js";
import { assessByProof, type ProofTools } from "./assess-by-proof.js";
import { caveatsOf, type FoundCopy, findCopies, titleOf, tryCopy } from "./copies.js";
import { codeOf, fit, type UpstreamFix } from "./fixes.js";
import { withoutFlawedFiles } from "./flawed-files.js";
import type { CaseSubject } from "./subject.js";
import type { Survey } from "./survey.js";
import type { Suspect, Target } from "./target.js";
import type { TaskRunner } from "./task-runner.js";

export interface Assessment {
  standing: Standing;
  reason: string;
  suspects: Suspect[];
  /** Why the flaw may also be somewhere that is no suspect. */
  doubts: string[];
}

/** The information used to decide whether a source has the flaw. */
interface AssessmentInput {
  inventory: Inventory;
  installed: Installed;
  tasks: Task[];
  fixes: UpstreamFix[];
  findings: Reported[];
  proving: ProofTools;
}

/** What is known of the flaw in a source, before any fix is tried. */
export interface Diagnosis {
  surveyed: Survey;
  /** The dependencies whose code is laid into `installed`, for a reproducer to run on. */
  dependencies: Component[];
  installed: Installed;
  fixes: UpstreamFix[];
  proving: ProofTools;
  assessment: Assessment;
  targets: Suspect[];
}

const wholeProject = (): Suspect => ({
  name: "the project",
  folder: "",
  standing: "unknown",
  reason: "",
  copies: [],
  fixedIn: [],
  unproved: [],
});

const nameOf = ({ name, version }: Component): string => [name, version].filter(Boolean).join(" ");

/** Whether a path is a target's own, and not that of another which lies inside its folder. */
export function holder(target: Target, all: Target[]): (path: string) => boolean {
  const { folder } = target;
  const inner = all.flatMap((other) =>
    other.folder && other.folder.length > (folder?.length ?? 0) ? [other.folder] : [],
  );
  return (path) => folder !== undefined && path.startsWith(folder) && !inner.some((each) => path.startsWith(each));
}

function suspectsByVersion({ advisory }: CaseSubject, { components }: Inventory): Suspect[] {
  return components.flatMap((component) => {
    const match = advisory && standingOf(advisory, component);
    const folder = component.kind === "dependency" ? undefined : prefixOf(component.folder);
    return match ? [{ ...match, name: nameOf(component), component, folder, copies: [], unproved: [] }] : [];
  });
}

/** The suspect that a copy belongs to: an installed dependency, or the innermost folder that holds it. */
function ownerOf(
  { known, placement, laid }: FoundCopy,
  suspects: Suspect[],
  { tree }: CaseSubject,
  { placed }: Installed,
): Suspect {
  const keys = [...(known.oracle.reference ?? known.source).keys()].filter((path) => known.isEditable(path));
  const file = keys.map((path) => moved(placement, path) ?? "").find((path) => laid.has(path)) ?? placement.to;
  const foldersOf = ({ component, folder }: Suspect): string[] => {
    if (folder !== undefined)
      return tree.has(file) && !/(^|\/)node_modules\//.test(file.slice(folder.length)) ? [folder] : [];
    const same = placed.filter(
      ({ ecosystem, name, version }) =>
        version === component?.version && packageKey(ecosystem, name) === packageKey(ecosystem, component.name),
    );
    // A Python package may be one file.
    return same.map((each) => (each.folder === file ? file : prefixOf(each.folder)));
  };
  const owners = suspects.flatMap((suspect) =>
    foldersOf(suspect).flatMap((folder) => (file.startsWith(folder) ? [{ suspect, folder }] : [])),
  );
  const nearest = owners.sort((a, b) => b.folder.length - a.folder.length)[0]?.suspect;
  // A second copy inside a project is a place of its own.
  if (
    nearest &&
    (nearest.folder === undefined ||
      nearest.folder === placement.to ||
      nearest.copies.length + nearest.unproved.length === 0)
  )
    return nearest;
  const name = placement.to ? `the copy in ${placement.to}` : "the project";
  const reason = `${file} is a version of the code that has the flaw.`;
  const suspect: Suspect = {
    name,
    folder: tree.has(file) ? placement.to : undefined,
    standing: "unknown",
    reason,
    copies: [],
    fixedIn: [],
    unproved: [],
  };
  suspects.push(suspect);
  return suspect;
}

async function assessByReproducer(
  subject: CaseSubject,
  suspects: Suspect[],
  known: Task[],
  installed: Installed,
  runner: TaskRunner,
): Promise<void> {
  const foundCopies = known.flatMap((task) =>
    findCopies(task, installed.tree).sort((a, b) => a.placement.to.length - b.placement.to.length),
  );
  for (const found of foundCopies) {
    const suspect = ownerOf(found, suspects, subject, installed);
    const copy = await tryCopy(subject, found, installed.tree, runner);
    if (typeof copy === "string") {
      const [cause = "", ...output] = copy.split("\n");
      suspect.unproved.push(`On ${suspect.name}, ${titleOf(found)} could not be used: ${cause}`);
      runner.note({
        kind: "step",
        status: "skipped",
        text: suspect.unproved.at(-1) as string,
        detail: output.join("\n") || undefined,
      });
      continue;
    }
    suspect.copies.push(copy);
    const reason = `The reproducer shows the flaw in ${suspect.name}: ${copy.prepared.baseline.reproducer?.signature}.`;
    suspect.standing = "affected";
    suspect.reason = reason;
  }
}

/** Checks the suspects' code against upstream's fixes. That overrides a version match, but not a reproducer. */
function assessByFix(subject: CaseSubject, suspects: Suspect[], fixes: UpstreamFix[]): void {
  // A header that gives the version may lie apart from its code, as in include/. The two are one place.
  for (const header of suspects.filter(({ copies, unproved }) => copies.length + unproved.length === 0)) {
    const { name, component, fixedIn } = header;
    if (component?.kind !== "vendored") continue;
    const code = suspects.find((each) => !each.component && each.copies.some(({ laid }) => laid.has(component.file)));
    if (!code) continue;
    Object.assign(code, { name, component, fixedIn });
    suspects.splice(suspects.indexOf(header), 1);
  }
  const project = wholeProject();
  for (const suspect of suspects.length > 0 ? suspects : [project]) {
    suspect.unproved.push(...suspect.copies.flatMap(caveatsOf));
    if (suspect.copies.length > 0 || suspect.folder === undefined) continue;
    const fitted = fixes.map((fix) => ({ ...fit(fix, subject.tree, holder(suspect, suspects)), ...fix }));
    const applicable = fitted.find(({ outcome }) => outcome === "applies");
    const present = fitted.find(({ outcome }) => outcome === "present");
    if (applicable)
      Object.assign(suspect, {
        standing: "affected",
        reason: `The code of ${suspect.name} is as ${applicable.origin} finds it.`,
      });
    else if (present && !fitted.some(({ outcome }) => outcome === "conflicts"))
      Object.assign(suspect, {
        standing: "not_affected",
        clearedBy: present.parts.flatMap(({ supplied }) => supplied),
        reason: `The code of ${suspect.name} already has ${present.origin}.`,
      });
    else if (suspect.component && suspect.standing !== "not_affected" && suspect.unproved.length === 0) {
      const clearance = withoutFlawedFiles(subject, suspect.component, fixes);
      if (clearance) Object.assign(suspect, clearance, { standing: "not_affected" });
    }
  }
  if (project.reason) suspects.push(project);
}

/** Whether the source has the flaw, and where. */
export async function assess(
  subject: CaseSubject,
  { inventory: sourceInventory, installed, tasks: known, fixes, findings, proving }: AssessmentInput,
  runner: TaskRunner,
): Promise<Assessment> {
  const suspects = suspectsByVersion(subject, sourceInventory);
  await assessByReproducer(subject, suspects, known, installed, runner);
  assessByFix(subject, suspects, fixes);
  await assessByProof(suspects, proving);
  const standing = (["affected", "unknown", "not_affected"] as const).find((each) =>
    suspects.some((suspect) => suspect.standing === each),
  );
  const doubts = doubtsAbout(subject, sourceInventory, suspects, findings);
  const reasons = [...new Set(suspects.filter((suspect) => suspect.standing === standing).map(({ reason }) => reason))];
  const found = standing
    ? { standing, reason: reasons.slice(0, 3).join(" ") }
    : byAbsence(subject, sourceInventory, known);
  // For an affected source, other places are looked for after the fix instead.
  const all =
    found.standing === "affected" ? [] : [...doubts, ...remnantDoubts(subject, fixes.flatMap(codeOf), () => false)];
  const doubted = all.length > 0;
  return {
    ...(doubted ? { standing: "unknown", reason: [...reasons.slice(0, 1), ...all].join(" ") } : found),
    suspects,
    doubts,
  };
}

/** The places to fix. An analyst's test, patch or `assumeAffected` applies to the suspects in doubt, or else to the project itself. */
export function targetsOf({ suspects }: Assessment, { assumeAffected, test, patch }: CaseOptions): Suspect[] {
  const doubtful = suspects.filter(({ standing }) => standing === "unknown");
  const affected = suspects.filter(({ standing }) => standing === "affected");
  if (assumeAffected) affected.push(...doubtful);
  if (affected.length > 0 || !(assumeAffected || test || patch)) return affected;
  const inTree = doubtful.length > 0 ? doubtful : suspects.filter(({ folder }) => folder !== undefined);
  return inTree.length > 0 ? inTree : [wholeProject()];
}

export function componentsOf(suspects: Suspect[]): CaseResult["components"] {
  return suspects.map(({ component, name, folder, standing, reason }) => ({
    ...(component ?? {
      ecosystem: "",
      name,
      version: null,
      kind: folder === "" ? "self" : "vendored",
      file: folder ?? "",
    }),
    standing,
    reason,
  }));
}
