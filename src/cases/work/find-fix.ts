import { some } from "../../base/text.js";
import { effective } from "../../patch/changes.js";
import { type FixRoute, type Need, ROUTES } from "../shapes.js";
import { type Ruling, rejection } from "./judge.js";
import { withOrder } from "./needs.js";
import type { Proposal, Unavailable } from "./proposal.js";
import { type FixSearch, isAlreadyMoved, judged, NO_REMEDY, type Remedy, versionWith } from "./remedy.js";
import type { CaseSubject } from "./subject.js";
import type { Target } from "./target.js";
import type { Note } from "./timeline.js";

/** The outcome of one offer from a route. */
interface RouteTry {
  outcome: "taken" | "rejected" | "unavailable";
  detail: string;
  need?: Need;
  /** The remedy with this try's changes, if it had any. */
  remedy?: Remedy;
  /** Set where the route's later offers would fare no better. */
  endsRoute?: boolean;
}

const TIMELINE_STATUS = { taken: "passed", rejected: "failed", unavailable: "skipped" } as const;

const withChangesOf = ({ tree }: CaseSubject, before: Remedy, { changes }: Proposal): Remedy => ({
  ...before,
  changes: effective(tree, new Map([...before.changes, ...changes])),
});

function unavailableTry(subject: CaseSubject, before: Remedy, wasTried: boolean, offer: Unavailable): RouteTry {
  const { unavailable: detail, need, best } = offer;
  return {
    outcome: wasTried && !need ? "rejected" : "unavailable",
    detail,
    need,
    remedy: best && { ...withChangesOf(subject, before, best), ruling: rejection(detail) },
  };
}

const failedToBuild = (ruling: Ruling | undefined): boolean =>
  !!ruling?.proofs.at(-1)?.checks.some(({ name, status }) => name === "build" && status === "failed");

async function tryProposal(search: FixSearch, before: Remedy, target: Target, proposal: Proposal): Promise<RouteTry> {
  const { subject } = search;
  const { route, upstream, bringsRelease, detail } = proposal;
  const changed = withChangesOf(subject, before, proposal);
  const project = subject.projects.of(target);
  const missedBefore = project?.registry.misses;
  const claimed = await judged(search, {
    ...changed,
    claims: [...before.claims, { target, route, upstream, bringsRelease }],
    taken: [...before.taken, proposal],
  }).catch((error: unknown) => {
    throw project?.registry.reported ?? error;
  });
  const { ruling } = claimed;
  if (ruling?.grade) return { outcome: "taken", detail, remedy: claimed };

  // Do not reject a patch that failed only because packages are missing which a bundle can supply.
  // The unpatched project may have asked for the same ones, and been built without them.
  const missed = project?.registry.misses;
  const hasNewMiss = missed?.packages !== missedBefore?.packages;
  if (project && (hasNewMiss || (missed?.requests !== missedBefore?.requests && failedToBuild(ruling)))) {
    const text = `${detail} To test that, the package store lacks ${some(project.lackingPackages(), 20)}.`;
    const need = await withOrder(subject, project, { kind: "dependencies", text });
    if (need)
      return {
        outcome: "unavailable",
        detail: `${detail} Some packages are missing to test that.`,
        need,
        remedy: { ...changed, ruling: undefined },
        endsRoute: hasNewMiss,
      };
  }
  return { outcome: "rejected", detail: `${detail} It was refused: ${ruling?.reason}`, remedy: { ...changed, ruling } };
}

/** Takes the first proposal that the verifier accepts. With none, the remedy holds the last patch that was tried. */
async function tryRoutes(
  search: FixSearch,
  before: Remedy,
  target: Target,
  routes: readonly FixRoute[],
  note: Note,
): Promise<Remedy> {
  const version = versionWith(search, before.changes, before.taken);
  const tried = [...before.routes];
  const needs: Need[] = [];
  let latest: Remedy = { ...before, ruling: undefined };
  for (const route of routes) {
    for await (const offer of search.routes[route](version, target)) {
      const { outcome, detail, need, remedy, endsRoute } =
        "unavailable" in offer
          ? unavailableTry(
              search.subject,
              before,
              route === "model" && (target.folder !== undefined || !!offer.best),
              offer,
            )
          : await tryProposal(search, before, target, offer);
      tried.push({ route, component: target.name, outcome, detail });
      note({ kind: "step", status: TIMELINE_STATUS[outcome], text: `Route ${route}: ${detail}` });
      if (need) needs.push(need);
      latest = remedy ?? latest;
      if (outcome === "taken") return { ...latest, routes: tried, needs };
      if (endsRoute) break;
    }
  }
  return { ...latest, routes: tried, needs };
}

/** A dependency that cannot be fixed does not block the fix of another project. */
function canBeLeft({ projects }: CaseSubject, { claims, needs }: Remedy, target: Target): boolean {
  const isInOtherProject =
    claims.length > 0 && claims.every((claim) => projects.of(claim.target) !== projects.of(target));
  return target.folder === undefined && isInOtherProject && !needs.some(({ order }) => order);
}

async function fixTarget(
  search: FixSearch,
  before: Remedy,
  target: Target,
  routes: readonly FixRoute[],
  note: Note,
): Promise<Remedy> {
  if (isAlreadyMoved(search, before.changes, before.taken, target)) {
    const claims = [...before.claims, { target, route: "upgrade" as const, upstream: true }];
    return judged(search, { ...before, claims, needs: [] });
  }
  const after = await tryRoutes(search, before, target, routes, note);
  if (after.ruling?.grade || !canBeLeft(search.subject, after, target)) return after;
  return judged(search, { ...after, changes: before.changes, left: [...before.left, target] });
}

/** The main project comes first, and a copy that only an upgrade of something else can reach comes last. */
function inFixingOrder({ projects }: CaseSubject, targets: Target[]): Target[] {
  const positionOf = (target: Target): number => {
    if (!target.component && target.folder === undefined) return Number.MAX_SAFE_INTEGER;
    const project = projects.of(target)?.project;
    return project ? projects.all.indexOf(project) : projects.all.length;
  };
  return targets.toSorted((a, b) => positionOf(a) - positionOf(b));
}

/** Fixes the targets in turn, each by the best route that the verifier accepts, or by `onlyRoute`. */
export async function findFix(search: FixSearch, onlyRoute: FixRoute | undefined, note: Note): Promise<Remedy> {
  let remedy = NO_REMEDY;
  for (const target of inFixingOrder(search.subject, search.diagnosis.targets)) {
    remedy = await fixTarget(search, remedy, target, onlyRoute ? [onlyRoute] : ROUTES, note);
    if (!remedy.ruling?.grade) break;
  }
  return remedy;
}
