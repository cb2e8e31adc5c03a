import type { Advisories } from "../../advisories/advisories.js";
import type { Advisory } from "../../advisories/advisory.js";
import type { FileEntry } from "../../base/file-entry.js";
import { sha256 } from "../../base/hash.js";
import { some } from "../../base/text.js";
import { endAlike, type Tree } from "../../base/tree.js";
import { changesBetween, effective, withChanges } from "../../patch/changes.js";
import { merge } from "../../patch/merge.js";
import { parsePatch } from "../../patch/parse.js";
import type { FilePatch, Patch } from "../../patch/patch.js";
import { type PortTarget, port } from "../../patch/port.js";
import type { Sandboxes } from "../../sandbox/sandbox.js";
import { isAside, isProgram } from "../../task/editable.js";
import type { Task } from "../../task/task.js";
import { commitsIn } from "../history.js";
import type { Supplied } from "../shapes.js";
import type { Supplies } from "../supplies.js";
import { referenceOf } from "./copies.js";
import type { Proposal } from "./proposal.js";
import type { CaseSubject } from "./subject.js";

/** Upstream's fix from one origin, in one or more parts. */
export interface UpstreamFix {
  origin: string;
  parts: { patch: Patch; supplied: Supplied[] }[];
  /** Which of its files count, where that is not simply the program's code. */
  matters?(path: string): boolean;
  /** A known task's source, which has the files that the fix changes. */
  library?: Tree;
  /** It may be only the commit that numbered a release, and then says nothing of where the flaw is. */
  mayBeRelease?: boolean;
  isFromHistory?: boolean;
  /** The files that it was made on, by which it can be merged where it does not apply. */
  base?: Tree;
}

export type Fitted =
  | { outcome: "applies"; proposal: Proposal }
  | { outcome: "present" | "foreign" }
  | { outcome: "conflicts"; reason: string };

interface FixSources {
  supplies: Supplies;
  advisories: Advisories;
  /** The source's git bundle, if it came as one, and where git can read it. */
  bundle(): FileEntry | undefined;
  sandboxes: Sandboxes;
}

const MAX_COMMITS = 20;

export function fixCommits(advisory: Advisory | undefined): string[] {
  const ranges = advisory?.affected.flatMap((each) => each.ranges).filter(({ type }) => type === "GIT") ?? [];
  const linked =
    advisory?.references.flatMap(
      ({ type, url }) => (type === "FIX" && /\/commits?\/([0-9a-f]{7,64})\b/.exec(url)?.[1]) || [],
    ) ?? [];
  // A range's `fixed` may be only the commit of the release that holds the fix, so a linked commit is preferred.
  return [
    ...new Set(linked.length > 0 ? linked : ranges.flatMap(({ events }) => events.flatMap(({ fixed }) => fixed ?? []))),
  ].slice(0, MAX_COMMITS);
}

/** Those that analysts supplied, then the known tasks' own, then the commits that the advisory names. */
export async function upstreamFixes(
  subject: CaseSubject,
  known: Task[],
  { supplies, advisories, bundle: bundleOf, sandboxes }: FixSources,
): Promise<UpstreamFix[]> {
  const uploads = supplies.fixes(subject.ids).reverse();
  const parts: UpstreamFix["parts"] = [];
  for (const upload of uploads) {
    const supplied = [{ name: upload.filename, sha256: upload.sha256, by: upload.addedBy }];
    parts.push({ patch: parsePatch(await supplies.read(upload), upload.filename), supplied });
  }
  const edited = parts.flatMap(({ patch }) => patch.files.flatMap(({ from }) => (from && isProgram(from) ? from : [])));
  const library = known.find(({ source }) => edited.every((path) => source.has(path)))?.source;
  const fixes: UpstreamFix[] = [
    { origin: `the supplied fix ${some(uploads.map(({ filename }) => filename))}`, parts, library },
  ];
  for (const task of known) {
    const patch = referenceOf(task);
    const origin = `upstream's fix from the task ${task.id}`;
    if (patch)
      fixes.push({
        origin,
        matters: () => true,
        library: task.source,
        parts: [{ patch, supplied: [{ name: origin, sha256: patch.sha256 }] }],
      });
  }
  const hashes = fixCommits(subject.advisory);
  const bundle = hashes.length > 0 ? bundleOf() : undefined;
  const commits = bundle ? [...(await commitsIn(sandboxes, bundle, hashes))] : [];
  // The advisory is what identifies these commits as the fix, so its origins are recorded too.
  const origins = advisories.origins(subject.ids[0]);
  fixes.push({
    origin: `the commit ${some(commits.map(([hash]) => hash.slice(0, 12)))}`,
    mayBeRelease: true,
    parts: commits.map(([hash, diff]) => ({
      patch: parsePatch(diff, hash),
      supplied: [{ name: `commit ${hash}`, sha256: sha256(diff), by: subject.source.changedBy?.bundle }, ...origins],
    })),
  });
  return fixes.filter((fix) => fix.parts.length > 0);
}

/** A fix's changes to code. */
export const codeOf = ({ parts, matters = isProgram }: UpstreamFix): Patch[] =>
  parts.map(({ patch }) => ({ ...patch, files: patch.files.filter(({ from, to }) => matters(to ?? from ?? "")) }));

const changesOnlyVersion = ({ hunks }: FilePatch): boolean =>
  hunks.every(({ lines }) => lines.every(({ kind, text }) => kind === " " || /version/i.test(text)));

/** Files of a fix that are neither code nor tests, such as data and grammars, and that the tree still needs. */
function unportedFiles(patch: Patch, tree: Tree, matters: (path: string) => boolean): string[] {
  return patch.files.flatMap((part) => {
    const path = part.to ?? part.from ?? "";
    if (matters(path) || isAside(path) || (!part.binary && changesOnlyVersion(part))) return [];
    if (part.from === null) return [...tree.keys()].some((each) => endAlike(each, path)) ? [] : path;
    const { outcome } = port({ ...patch, files: [part] }, { tree, holds: () => true, matters: () => true });
    return outcome === "applies" || outcome === "conflicts" ? path : [];
  });
}

/** The fix by a three-way merge. Offer it only where a proof will judge it. */
export function mergedInto(fix: UpstreamFix, tree: Tree): Proposal | undefined {
  const fitted = fix.base && fit(fix, fix.base, () => true);
  const merged = fix.base && fitted?.outcome === "applies" && merge(fix.base, fitted.proposal.changes, tree);
  const changes = merged ? effective(tree, merged.changes) : new Map();
  if (!merged || changes.size === 0) return undefined;
  const notes = [
    ...fitted.proposal.notes,
    "The code around the fix differs from upstream's, so it was placed by a three-way merge.",
    ...(merged.lacking.length > 0
      ? [`The fix also changes ${some(merged.lacking)}, which this copy does not have.`]
      : []),
    ...(merged.later.length > 0
      ? [`The fix also changes ${some(merged.later)}, which upstream wrote after this release. That part is left out.`]
      : []),
  ];
  return { ...fitted.proposal, changes, notes, lacking: merged.lacking, detail: `Merged ${fix.origin}.` };
}

export function whyUnusable({ origin }: UpstreamFix, fitted: Fitted): string {
  if (fitted.outcome === "conflicts") return `Could not use ${origin}: ${fitted.reason}.`;
  return `Could not use ${origin}: ${fitted.outcome === "present" ? "it is there already" : "it changes no code of this copy"}.`;
}

/** Applies the parts in order. One that is left out may be for another branch, or may be half of the fix. */
export function fit(
  { origin, parts, library, matters = isProgram }: UpstreamFix,
  tree: Tree,
  holds: PortTarget["holds"],
): Fitted {
  let current = tree;
  let present = 0;
  let conflict = "";
  const notes: string[] = [];
  const supplied: Supplied[] = [];
  const unapplied: string[] = [];
  const lacking: string[] = [];
  for (const part of parts.filter(({ patch }) => patch.files.some(({ from, to }) => matters(to ?? from ?? "")))) {
    const ported = port(part.patch, { tree: current, holds, matters, library });
    if (ported.outcome === "present") present++;
    else if (ported.outcome !== "applies") unapplied.push(part.patch.name);
    if (ported.outcome === "conflicts") conflict ||= ported.reason;
    if (ported.outcome === "present" && ported.lacking.length > 0)
      conflict ||= `a part of it is there, but ${some(ported.lacking)} was not found`;
    if (ported.outcome !== "applies") continue;
    current = withChanges(current, ported.changes);
    supplied.push(...part.supplied);
    lacking.push(...ported.lacking);
    if (ported.lacking.length > 0)
      notes.push(`The fix also changes ${some(ported.lacking)}, which this copy does not have.`);
    if (ported.guessed)
      notes.push(`No file has the name that the fix gives, so it was placed in ${some(ported.guessed)} by its lines.`);
    if (ported.loosened > 0)
      notes.push(
        `The code around the fix differs from upstream's, so ${ported.loosened} of its hunks were placed by their nearest lines alone.`,
      );
  }
  const changes = changesBetween(tree, current);
  const wanted = parts.flatMap(({ patch }) => unportedFiles(patch, tree, matters));
  if (wanted.length > 0) {
    notes.push(`The fix also changes ${some(wanted)}, which a backport may not. Make that change by hand.`);
    if (present > 0) conflict ||= `a part of it is there, but not its change to ${some(wanted)}`;
  }
  if (changes.size === 0)
    return conflict
      ? { outcome: "conflicts", reason: conflict }
      : { outcome: present > 0 && unapplied.length === 0 ? "present" : "foreign" };
  if (unapplied.length > 0)
    notes.push(`${some(unapplied)} did not apply, so this may be only a part of upstream's fix.`);
  return {
    outcome: "applies",
    proposal: {
      route: "backport",
      changes,
      upstream: unapplied.length + wanted.length === 0,
      detail: `Applied ${origin}.`,
      notes,
      lacking,
      supplied,
    },
  };
}
