import { some } from "../../base/text.js";
import { applyPatch } from "../../patch/apply.js";
import { type Changes, effective, sameFile, withChanges } from "../../patch/changes.js";
import { parsePatch } from "../../patch/parse.js";
import type { Resolutions } from "../../projects/resolved.js";
import { isProgram } from "../../task/editable.js";
import { forbiddenAddition } from "../../verifier/deceit.js";
import type { Prepared } from "../../verifier/prepare.js";
import { type CaseResult, type FixRoute, type Need, ROUTES } from "../shapes.js";
import { holder } from "./assess.js";
import type { UpstreamFix } from "./fixes.js";
import type { Claim, Judge, Ruling } from "./judge.js";
import { withOrder } from "./needs.js";
import { backports } from "./routes/backport.js";
import { modelPatches, type Stage } from "./routes/model.js";
import { type SourceVersion, upgrades } from "./routes/upgrade.js";
import { binaryIn, isCodeOf } from "./scope.js";
import { stillAffected } from "./survey.js";
import type { Proposal, Target, Unavailable, Work } from "./work.js";

export interface Setting {
  work: Work;
  judge: Judge;
  targets: Target[];
  /** The targets, and the other places that were looked at. */
  suspects: Target[];
  fixes: UpstreamFix[];
  /** Of the source as it is. */
  resolutions: Resolutions;
  /** A project with an analyst's test as its reproducer. */
  tested: Prepared | undefined;
  stageFor(target: Target): Promise<Stage>;
}

/** The patch that a run ends with. Unless its ruling has a grade, it is only the best try. */
export interface Remedy {
  changes: Changes;
  ruling: Ruling | undefined;
  taken: Proposal[];
  routes: CaseResult["routes"];
  needs: Need[];
  /** The targets that the patch leaves as they are. */
  left: Target[];
}

type Offer = Proposal | (Unavailable & { best?: Proposal });

const rejection = (reason: string): Ruling => ({ verdict: "rejected", grade: null, reason, proofs: [], notProved: [] });

function versionWith({ work, resolutions }: Setting, changes: Changes, taken: Proposal[]): SourceVersion {
  const later = taken.flatMap(({ resolves }) => [...(resolves ?? [])]);
  return { tree: withChanges(work.tree, changes), resolutions: new Map([...resolutions, ...later]) };
}

async function* offers(
  setting: Setting,
  route: FixRoute,
  version: SourceVersion,
  target: Target,
): AsyncIterable<Offer> {
  const { work, suspects, fixes } = setting;
  const isOwn = holder(target, suspects);
  const isCode = isCodeOf(target);
  if (route === "upgrade") yield* upgrades(work, version, target);
  else if (target.folder === undefined)
    yield { unavailable: `The code of ${target.name} is not in the source, so it can only be upgraded.` };
  else if (route === "backport")
    yield* backports(work, version.tree, target, fixes, (path) => isOwn(path) && isCode(path));
  else yield* modelPatches(work, await setting.stageFor(target));
}

/** Until every target has been dealt with, only the latest claim is judged. Then all are, on the whole patch. */
async function rule(
  setting: Setting,
  changes: Changes,
  claims: Claim[],
  taken: Proposal[],
  left: Target[] = [],
): Promise<Ruling> {
  const { work, judge, targets, tested } = setting;
  const binary = binaryIn(work.tree, changes);
  if (binary) return rejection(`scope: ${binary} has a binary change, which no reviewer can read`);
  if (claims.length + left.length < targets.length) return judge.rule(changes, claims.slice(-1));
  const { tree, resolutions } = versionWith(setting, changes, taken);
  const isAmong = (
    places: Target[],
    { name, version, file }: { name: string; version: string | null; file: string },
  ): boolean =>
    places.some(
      ({ component }) => component?.name === name && component.version === version && component.file === file,
    );
  // One that was in doubt all along is reported apart, as a place that could not be judged.
  const remaining = stillAffected(work, tree, resolutions).filter(
    (each) => (each.isCertain || isAmong(targets, each)) && !isAmong(left, each),
  );
  if (remaining.length > 0)
    return rejection(
      `scope: ${some(remaining.map(({ file, name, version }) => `${file} still names ${name} ${version ?? ""}`.trim()))}`,
    );
  return judge.rule(changes, claims, tested);
}

/** Whether an upgrade for an earlier target has already moved this one. */
function isCarried(
  { work }: Setting,
  { tree, resolutions }: SourceVersion,
  { component, folder, copies }: Target,
  taken: Proposal[],
): boolean {
  if (folder !== undefined || !taken.some(({ route }) => route === "upgrade")) return false;
  if (!component) return copies.length > 0;
  return !stillAffected(work, tree, resolutions).some(
    ({ file, name, version }) => file === component.file && name === component.name && version === component.version,
  );
}

/** Fixes the targets in turn, each by the best route that the verifier accepts. */
export async function findRemedy(setting: Setting): Promise<Remedy> {
  const { work, targets } = setting;
  const remedy: Remedy = { changes: new Map(), ruling: undefined, taken: [], routes: [], needs: [], left: [] };
  const claims: Claim[] = [];

  function record(
    route: FixRoute,
    target: Target,
    outcome: "taken" | "rejected" | "unavailable",
    detail: string,
  ): void {
    remedy.routes.push({ route, component: target.name, outcome, detail });
    const status = { taken: "passed", rejected: "failed", unavailable: "skipped" }[outcome];
    work.note({ kind: "step", status, text: `Route ${route}: ${detail}` });
  }

  /** Undefined where the patch failed for want of packages that a crossing can bring, which is no fault of its own. */
  async function judgeProposal(claim: Claim, proposal: Proposal): Promise<Ruling | undefined> {
    const open = work.projects.of(claim.target);
    const missedBefore = open?.registry.missCount ?? 0;
    const ruling = await rule(
      setting,
      remedy.changes,
      [...claims, claim],
      [...remedy.taken, proposal],
      remedy.left,
    ).catch((error: unknown) => {
      throw open?.registry.reported ?? error;
    });
    if (ruling.grade || !open || open.registry.missCount === missedBefore) return ruling;
    const text = `${proposal.detail} To test that, the package store lacks ${some(open.lackingPackages(), 20)}.`;
    const need = await withOrder(work, open, { kind: "dependencies", text });
    if (need) remedy.needs.push(need);
    return need ? undefined : ruling;
  }

  async function tryRoute(route: FixRoute, target: Target, settled: Changes): Promise<boolean> {
    for await (const offer of offers(setting, route, versionWith(setting, settled, remedy.taken), target)) {
      const proposal = "unavailable" in offer ? offer.best : offer;
      if (proposal) remedy.changes = effective(work.tree, new Map([...settled, ...proposal.changes]));
      if ("unavailable" in offer) {
        const wasTried = !offer.need && route === "model" && target.folder !== undefined;
        record(route, target, wasTried ? "rejected" : "unavailable", offer.unavailable);
        if (offer.need) remedy.needs.push(offer.need);
        // It is kept for the analyst to edit. It failed the checks that the model saw, which may include its own test.
        if (proposal) remedy.ruling = rejection(offer.unavailable);
        continue;
      }
      const claim = { target, route, upstream: offer.upstream };
      remedy.ruling = await judgeProposal(claim, offer);
      if (!remedy.ruling) {
        record(route, target, "unavailable", `${offer.detail} Some packages are missing to test that.`);
        return false;
      }
      const { grade, reason } = remedy.ruling;
      record(
        route,
        target,
        grade ? "taken" : "rejected",
        grade ? offer.detail : `${offer.detail} It was refused: ${reason}`,
      );
      if (!grade) continue;
      claims.push(claim);
      remedy.taken.push(offer);
      return true;
    }
    return false;
  }

  async function fix(target: Target): Promise<boolean> {
    const settled = remedy.changes;
    remedy.needs = [];
    if (isCarried(setting, versionWith(setting, settled, remedy.taken), target, remedy.taken)) {
      claims.push({ target, route: "upgrade", upstream: true });
      remedy.ruling = await rule(setting, settled, claims, remedy.taken, remedy.left);
      return remedy.ruling.grade !== null;
    }
    remedy.ruling = undefined;
    for (const route of work.wishes.route ? [work.wishes.route] : ROUTES)
      if (await tryRoute(route, target, settled)) return true;
    // One project that nothing can help does not hold back the fix of another.
    const isApart =
      claims.length > 0 && claims.every((claim) => work.projects.of(claim.target) !== work.projects.of(target));
    if (target.folder !== undefined || !isApart || remedy.needs.some(({ order }) => order)) return false;
    remedy.left.push(target);
    remedy.changes = settled;
    remedy.ruling = await rule(setting, settled, claims, remedy.taken, remedy.left);
    return remedy.ruling.grade !== null;
  }

  // The main project comes first, and a copy that only an upgrade of something else can reach comes last.
  const turnOf = (target: Target): number => {
    const project = work.projects.of(target)?.project;
    if (!target.component && target.folder === undefined) return Number.MAX_SAFE_INTEGER;
    return project ? work.projects.all.indexOf(project) : work.projects.all.length;
  };
  for (const target of targets.toSorted((a, b) => turnOf(a) - turnOf(b))) if (!(await fix(target))) break;
  return remedy;
}

/** An analyst's patch may change the program's code, and other files only exactly as an upgrade would. */
export async function judgeEdited(setting: Setting, patch: Buffer): Promise<Remedy> {
  const { work, targets } = setting;
  const applied = applyPatch(work.tree, parsePatch(patch, "the patch"), { isEditable: () => true });
  const changes = "changes" in applied ? applied.changes : new Map();
  const refused = (cause: string): Remedy => ({
    changes,
    ruling: rejection(`scope: ${cause}`),
    taken: [],
    routes: [],
    needs: [],
    left: [],
  });
  if ("refusal" in applied) return refused(applied.refusal);

  const claims: Claim[] = [];
  const taken: Proposal[] = [];
  let trusted: Changes = new Map();
  const keptOf = (proposal: Proposal): Changes =>
    new Map([...proposal.changes].filter(([path, entry]) => changes.has(path) && sameFile(entry, changes.get(path))));
  /** The proposal that the patch holds: whole, or else an upgrade of which only the code has been edited. */
  async function upstreamFor(target: Target): Promise<Proposal | undefined> {
    let edited: Proposal | undefined;
    for (const route of ["upgrade", "backport"] as const) {
      for await (const offer of offers(setting, route, versionWith(setting, trusted, taken), target)) {
        if (!("changes" in offer)) continue;
        const kept = keptOf(offer);
        const altered = [...offer.changes.keys()].filter((path) => !kept.has(path));
        if (altered.length === 0) return offer;
        const notes = [`The patch differs from the release in ${some(altered)}.`];
        if (route === "upgrade" && kept.size > 0 && altered.every(isCodeOf(target)))
          edited ??= { ...offer, changes: kept, upstream: false, notes };
      }
    }
    return edited;
  }
  for (const target of targets) {
    const carried = isCarried(setting, versionWith(setting, trusted, taken), target, taken);
    const proposal = carried ? undefined : await upstreamFor(target);
    // A release is excused from some checks, and one that has been edited is not.
    const isEditedRelease = proposal?.route === "upgrade" && !proposal.upstream;
    const route = proposal && !isEditedRelease ? proposal.route : "edited";
    claims.push({
      target,
      route: carried ? "upgrade" : route,
      upstream: carried || !!proposal?.upstream,
    });
    if (proposal) taken.push(proposal);
    if (proposal?.route === "upgrade") trusted = new Map([...trusted, ...proposal.changes]);
  }
  const own: Changes = new Map([...changes].filter(([path]) => !trusted.has(path)));
  const barred = [...own.keys()].filter(
    (path) => !isProgram(path) && !targets.some((target) => isCodeOf(target)(path)),
  );
  if (barred.length > 0)
    return refused(
      `${some(barred)} may not change: a patch can edit the program's code, but not its tests, build files or lockfiles`,
    );
  const deceit = changes.size === 0 ? "the patch changes nothing" : forbiddenAddition({ source: work.tree }, own);
  if (deceit) return refused(deceit);
  const extra = [...changes.keys()].filter((path) => !taken.some((proposal) => proposal.changes.has(path)));
  if (extra.length > 0 && taken[0]) {
    if (taken[0].upstream) taken[0].notes.push(`Besides upstream's fix, the patch changes ${some(extra)}.`);
    for (const each of [...claims, ...taken]) each.upstream = false;
  }
  return { changes, ruling: await rule(setting, changes, claims, taken), taken, routes: [], needs: [], left: [] };
}
