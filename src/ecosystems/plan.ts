import { packageKey } from "../advisories/advisory.js";
import { some } from "../base/text.js";
import type { Goal, Move } from "./ecosystem.js";
import type { PackageIndex } from "./package-index.js";
import { compareVersions } from "./versions/compare.js";

// Says which releases an upgrade should end on. The package manager then resolves, and writes the lockfile.

/** Each may cost a download, to read what it requires. */
const MAX_RELEASES_READ = 60;
const MAX_MOVES = 40;

export interface Edge {
  name: string;
  range: string;
}

/** What the releases of a registry require of each other. */
export interface Graph {
  index: PackageIndex;
  requirements(name: string, version: string): Promise<Edge[]>;
  admits(range: string, version: string): boolean;
  /** Whether a project holds one version of each package, so that nothing can be overridden. */
  isFlat: boolean;
}

export interface Plan {
  moves: Move[];
  /** The parents that hold an affected release back, with the move that each prevents. */
  holders: { parent: string; move: Move }[];
  /** Whether `moves` lets every affected release be upgraded. */
  isWhole: boolean;
}

/** The part of a version that a compatible release keeps. */
export const lineOf = (version: string): string => /^v?(0\.\d+|\d+)/.exec(version)?.[1] ?? version;

const qualifierOf = (version: string): string => version.replace(/^v|\.post\d+$|\+.*|[\d.]/g, "");

/** Releases above `from` that are no previews, and that have its flavour, such as `-jre`. */
export function laterReleases(ecosystem: string, versions: string[], from: string): string[] {
  const later = versions.filter((version) => compareVersions(ecosystem, version, from) === 1);
  const isPreview = /alpha|beta|rc|dev|pre|snapshot|^-?[abm]$|-.*-/i.test(qualifierOf(from));
  const flavours = ["", ...(isPreview ? [] : [qualifierOf(from)])];
  return later.filter((version) => flavours.includes(qualifierOf(version)));
}

export const describeMoves = (moves: Move[]): string =>
  some(moves.map(({ name, from, to }) => `${name} ${from ? `from ${from} ` : ""}to ${to}`));

class Planner {
  readonly plan: Plan = { moves: [], holders: [], isWhole: true };
  readonly #ecosystem: string;

  constructor(
    private readonly graph: Graph,
    private readonly goal: Goal,
  ) {
    this.#ecosystem = graph.index.protocol.ecosystem;
  }

  #isSame(a: string, b: string): boolean {
    return packageKey(this.#ecosystem, a) === packageKey(this.#ecosystem, b);
  }

  async #rangesOn(name: string, parent: string, version: string): Promise<string[]> {
    const edges = await this.graph.requirements(parent, version);
    return edges.filter((edge) => this.#isSame(edge.name, name)).map(({ range }) => range);
  }

  async #later(name: string, from: string): Promise<string[]> {
    const later = laterReleases(this.#ecosystem, await this.graph.index.versions(name), from);
    return later.filter((version) => !this.goal.isAffected(name, version));
  }

  /** The lowest release of the parent that takes the move, or one beyond it, and the release that it then takes. */
  async #releaseTaking(
    parent: string,
    version: string,
    move: Move,
  ): Promise<{ to: string; takes: string } | undefined> {
    const { isFlat, admits } = this.graph;
    const acceptable = [move.to, ...(isFlat ? [] : await this.#later(move.name, move.to))];
    const candidates = (await this.#later(parent, version)).filter(
      (each) => isFlat || lineOf(each) === lineOf(version),
    );
    for (const to of candidates.slice(0, MAX_RELEASES_READ)) {
      const ranges = await this.#rangesOn(move.name, parent, to);
      const takes = acceptable.find((each) => ranges.every((range) => admits(range, each)));
      if (takes) return { to, takes };
    }
    return undefined;
  }

  async #moveParents(move: Move, from: string, isFlawed: boolean): Promise<void> {
    const { admits } = this.graph;
    for (const { name, version } of this.goal.current) {
      if (version === null || this.#isSame(name, move.name)) continue;
      const moved = this.plan.moves.find((each) => this.#isSame(each.name, name) && each.from === version);
      const ranges = await this.#rangesOn(move.name, name, moved?.to ?? version);
      if (!ranges.some((range) => admits(range, from) && !admits(range, move.to))) continue;
      if (isFlawed) this.plan.holders.push({ parent: name, move });
      const found = await this.#releaseTaking(name, moved?.to ?? version, move);
      if (!found) this.plan.isWhole = false;
      else await this.add({ name, from: version, to: found.to });
      if (found && found.takes !== move.to) this.plan.moves.push({ ...move, to: found.takes });
    }
  }

  async #raiseChildren(move: Move): Promise<void> {
    for (const { name, range } of await this.graph.requirements(move.name, move.to)) {
      const from = this.goal.current.find((each) => this.#isSame(each.name, name))?.version;
      const planned = this.plan.moves.find((each) => this.#isSame(each.name, name))?.to;
      if (!from || this.graph.admits(range, planned ?? from)) continue;
      const to = (await this.#later(name, planned ?? from)).find((version) => this.graph.admits(range, version));
      if (to) await this.add({ name, from, to });
    }
  }

  async add(move: Move, isFlawed = false): Promise<void> {
    const { plan } = this;
    const earlier = plan.moves.find((each) => this.#isSame(each.name, move.name) && each.from === move.from);
    if (earlier?.to === move.to) return;
    if (plan.moves.length >= MAX_MOVES) {
      plan.isWhole = false;
      return;
    }
    if (earlier) earlier.to = move.to;
    else plan.moves.push({ ...move });
    if (this.graph.isFlat) await this.#raiseChildren(move);
    if (move.from !== null) await this.#moveParents(move, move.from, isFlawed);
  }
}

/** The goal's moves, with the least that their parents must move to allow them. */
export async function planMoves(graph: Graph, goal: Goal): Promise<Plan> {
  const planner = new Planner(graph, goal);
  for (const move of goal.moves) await planner.add(move, true);
  return planner.plan;
}

/** Of each moved package, shows only where it should end, and what the project keeps of it. */
export function viewFor(ecosystem: string, { current, isAffected }: Goal, moves: Move[]): PackageIndex["view"] {
  return (key, version) => {
    const isThisPackage = ({ name }: { name: string }): boolean => packageKey(ecosystem, name) === key;
    const isThisVersion = (other: string | null): boolean =>
      other !== null && compareVersions(ecosystem, other, version) === 0;
    const own = moves.filter(isThisPackage);
    if (own.length === 0 || own.some(({ to }) => isThisVersion(to))) return true;
    if (own.some(({ from }) => isThisVersion(from)) || isAffected(key, version)) return false;
    return current.some((each) => isThisPackage(each) && isThisVersion(each.version));
  };
}
