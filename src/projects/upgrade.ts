import { type Affected, packageKey } from "../advisories/advisory.js";
import type { Tree } from "../base/tree.js";
import {
  type Goal,
  type Move,
  type Project,
  type Resolution,
  type Resolved,
  ToolFailure,
} from "../ecosystems/ecosystem.js";
import { inventory } from "../ecosystems/inventory/inventory.js";
import { distinct } from "../ecosystems/locked.js";
import { standingOf } from "../ecosystems/match.js";
import type { PackageIndex } from "../ecosystems/package-index.js";
import { laterReleases } from "../ecosystems/plan.js";
import { compareVersions } from "../ecosystems/versions/compare.js";
import { type Changes, equalChanges, withChanges } from "../patch/changes.js";
import type { ProjectWorkspace } from "./workspace.js";

/** Each release that is tried costs a build and a run of the tests. */
export const MOST_RELEASES = 3;

/** What an advisory says is affected. */
export type AffectedPackages = Affected[];

/** The part of a flaw that concerns a project, in its registry's names. An advisory may name a product instead. */
export function flawIn(
  flaw: AffectedPackages,
  project: Project,
  used = declaredBy(project, project.files.tree),
): AffectedPackages {
  const { ecosystem } = project.manager;
  const own = flaw.filter((entry) => entry.ecosystem === ecosystem);
  const matches = (entries: AffectedPackages, { name, version }: Resolved): boolean =>
    !!standingOf({ affected: entries }, { ecosystem, name, version });
  const products = flaw.filter((entry) => entry.ecosystem === "");
  const renamed = (products.length > 0 ? used : [])
    .filter((each) => !matches(own, each))
    .flatMap((each) =>
      products.filter((entry) => matches([entry], each)).map((entry) => ({ ...entry, ecosystem, name: each.name })),
    );
  return distinct([...own, ...renamed]).map(({ name, ranges, versions }) => ({
    ecosystem,
    name,
    ranges: ranges.filter(({ type }) => type !== "GIT"),
    versions,
  }));
}

/** A version whose standing is unknown counts as affected. */
export function isAffected(flaw: AffectedPackages, ecosystem: string, { name, version }: Resolved): boolean {
  return (standingOf({ affected: flaw }, { ecosystem, name, version })?.standing ?? "not_affected") !== "not_affected";
}

/** The fixed releases that can be installed, the nearest first. */
async function fixedReleases(
  index: PackageIndex,
  flaw: AffectedPackages,
  { name, version }: Resolved,
): Promise<string[]> {
  const { ecosystem } = index.protocol;
  const compare = (a: string, b: string): number => compareVersions(ecosystem, a, b) ?? 0;
  const named = standingOf({ affected: flaw }, { ecosystem, name, version })?.fixedIn ?? [];
  const listed = await index.versions(name);
  // Go's list leaves out versions that are commits, and advisories leave out the `v`.
  const unlisted = ecosystem === "Go" && index.upstream ? named.map((each) => each.replace(/^v?/, "v")) : [];
  const all = distinct([...listed, ...unlisted]).sort(compare);
  // With no version to start from, the floor must rise above every affected release.
  const floor = version ?? all.findLast((each) => isAffected(flaw, ecosystem, { name, version: each })) ?? "0";
  const usual = laterReleases(ecosystem, all, floor);
  const isNamed = (each: string): boolean => named.some((fixed) => compare(fixed, each) === 0);
  const candidates = usual.some(isNamed) ? usual : all.filter((each) => usual.includes(each) || isNamed(each));
  const clear = candidates.filter((each) => !isAffected(flaw, ecosystem, { name, version: each }));
  const flavour = /-[a-z]+$/.exec(version ?? "")?.[0] ?? "";
  const alike = clear.filter((each) => each.endsWith(flavour));
  return alike.length > 0 ? alike : clear;
}

/** One for each of the nearest fixed releases of the package. None, if some affected version has no fixed one at hand. */
export async function goalsFor(
  index: PackageIndex,
  flaw: AffectedPackages,
  current: Resolved[],
  name: string,
  inOrder = (versions: string[]): string[] => versions,
): Promise<Goal[]> {
  const { ecosystem } = index.protocol;
  const isSamePackage = (each: Resolved): boolean => packageKey(ecosystem, each.name) === packageKey(ecosystem, name);
  const used = distinct(current.filter(isSamePackage), ({ version }) => String(version));
  const flawed = used.filter(
    (each) => isAffected(flaw, ecosystem, each) && (each.version !== null || used.length === 1),
  );
  const choices = await Promise.all(flawed.map((each) => fixedReleases(index, flaw, each).then(inOrder)));
  const rounds = Math.min(MOST_RELEASES, Math.max(0, ...choices.map(({ length }) => length)));
  if (choices.some(({ length }) => length === 0)) return [];
  return Array.from({ length: rounds }, (_, round) => ({
    moves: flawed.map(
      ({ name, version }, at): Move => ({
        name,
        from: version,
        to: (choices[at]?.[round] ?? choices[at]?.at(-1)) as string,
      }),
    ),
    isNearest: round === 0,
    current,
    isAffected: (each, version) => isAffected(flaw, ecosystem, { name: each, version }),
  }));
}

/** What the project's own files name, as the scan reads them. */
export function declaredBy({ manager, manifests }: Project, tree: Tree): Resolved[] {
  const own = new Set(manifests);
  return inventory(new Map([...tree].filter(([path]) => own.has(path)))).components.filter(
    ({ kind, ecosystem, file }) => kind === "dependency" && ecosystem === manager.ecosystem && own.has(file),
  );
}

export interface Upgrade {
  changes: Changes;
  detail: string;
  moves: Move[];
  movesParents?: boolean;
  /** What the package manager resolves afterwards, where it can be asked. */
  resolution: Resolution | undefined;
}

export interface UpgradeRequest {
  goals: Goal[];
  /** The files that the patch is against. */
  registered: Tree;
  /** False where the package manager cannot resolve the project even as it is. */
  canResolve: boolean;
}

async function outcomeOf(
  workspace: ProjectWorkspace,
  goal: Goal,
  detail: string,
  request: UpgradeRequest,
): Promise<Upgrade | undefined> {
  const { project } = workspace;
  const changes = await workspace.changes(request.registered);
  if (changes.size === 0) return undefined;
  workspace.index.isLocking = false;
  const resolver = request.canResolve ? project.manager.resolverFor?.(project) : undefined;
  const resolution = await resolver?.(workspace);
  const key = (name: string): string => packageKey(project.manager.ecosystem, name);
  const remaining = (resolution?.releases ?? declaredBy(project, withChanges(request.registered, changes))).filter(
    ({ name, version }) =>
      version !== null && goal.moves.some((move) => key(move.name) === key(name)) && goal.isAffected(name, version),
  );
  if (remaining[0]) throw new ToolFailure(`${remaining[0].name} ${remaining[0].version} would still be installed`);
  return { changes, detail, moves: goal.moves, resolution };
}

/**
 * Has the package manager make each upgrade in turn, the smallest change first. It ends with the last reason why one
 * could not be made, if none could.
 */
export async function* upgradesIn(
  workspace: ProjectWorkspace,
  request: UpgradeRequest,
): AsyncIterable<Upgrade | ToolFailure> {
  const { index, project } = workspace;
  const made: Changes[] = [];
  let failure: ToolFailure | undefined;
  try {
    for (const goal of request.goals) {
      for await (const { detail, apply, movesParents } of project.manager.upgrade(workspace, goal)) {
        let upgrade: Upgrade | undefined;
        try {
          await workspace.reset();
          index.isLocking = true;
          await apply();
          upgrade = await outcomeOf(workspace, goal, detail, request);
        } catch (error) {
          if (!(error instanceof ToolFailure)) throw error;
          if (error.output || !failure) failure = error;
        } finally {
          index.view = undefined;
          index.isLocking = false;
        }
        if (!upgrade || made.some((each) => equalChanges(each, upgrade.changes))) continue;
        made.push(upgrade.changes);
        yield { ...upgrade, movesParents };
        if (!movesParents) break;
      }
    }
  } finally {
    index.view = undefined;
  }
  if (made.length === 0) yield failure ?? new ToolFailure("none of the project's files could be changed to that end");
}
