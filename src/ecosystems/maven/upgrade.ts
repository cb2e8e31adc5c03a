import {
  type Goal,
  type ManagerWorkspace,
  type Move,
  type Resolver,
  ToolFailure,
  type UpgradeOption,
} from "../ecosystem.js";
import { distinct } from "../locked.js";
import { describeMoves, laterReleases } from "../plan.js";

// Maven and Gradle have no command that upgrades, so the build files are edited, and the tool resolves the result.

const MAX_PARENTS = 4;

/** How one build tool's files are edited. */
export interface BuildFiles {
  resolve: Resolver;
  /** Sets a version wherever the files state it. False if they state it nowhere. */
  setVersion(workspace: ManagerWorkspace, move: Move): Promise<boolean>;
  /** What the files state that may decide others' versions: a parent, lists of versions, and the like. */
  platforms(workspace: ManagerWorkspace): { name: string; version: string }[];
  /** Ways to overrule the versions that other packages ask for. The least intrusive comes first. */
  overrides(workspace: ManagerWorkspace, moves: Move[], goal: Goal): (() => Promise<void>)[];
  /** Brings the tool's own lockfiles in line, where it has any. */
  relock?(workspace: ManagerWorkspace, moves: Move[]): Promise<void>;
}

const minorOf = (version: string): string => version.split(".", 2).join(".");

/** A library's modules work only at one version, so those that the project has at the old one move with it. */
async function withSiblings({ index }: ManagerWorkspace, { moves, current }: Goal): Promise<Move[]> {
  const all = [...moves];
  for (const move of moves) {
    const group = move.name.replace(/:.*/, ":");
    for (const { name } of current.filter((each) => each.name.startsWith(group) && each.version === move.from))
      if ((await index.versions(name)).includes(move.to)) all.push({ ...move, name });
  }
  return distinct(all, ({ name, from }) => `${name} ${from}`);
}

/** The lowest release of the parent's line that leaves nothing affected. Each try asks the tool. */
async function parentMove(
  tool: BuildFiles,
  workspace: ManagerWorkspace,
  goal: Goal,
  name: string,
  from: string,
): Promise<Move | undefined> {
  const released = (await workspace.index.releases(name)).map(({ version }) => version);
  const later = laterReleases("Maven", released, from).filter((version) => minorOf(version) === minorOf(from));
  const isEnough = async (to: string | undefined): Promise<boolean> => {
    await workspace.reset();
    if (!to || !(await tool.setVersion(workspace, { name, from, to }))) return false;
    try {
      await tool.relock?.(workspace, []);
      const { releases } = await tool.resolve(workspace);
      const flawed = releases.filter((each) => goal.moves.some((move) => move.name === each.name));
      return !flawed.some((each) => goal.isAffected(each.name, each.version ?? ""));
    } catch (error) {
      if (error instanceof ToolFailure) return false;
      throw error;
    }
  };
  // Search in doubling steps before bisecting, since the very next release is the likeliest.
  let low = 0;
  let high = 0;
  while (!(await isEnough(later[high]))) {
    if (high >= later.length - 1) return undefined;
    low = high + 1;
    high = Math.min(2 * high + 1, later.length - 1);
  }
  while (low < high) {
    const middle = Math.floor((low + high) / 2);
    if (await isEnough(later[middle])) high = middle;
    else low = middle + 1;
  }
  return { name, from, to: later[high] as string };
}

export async function* upgradeBuild(
  tool: BuildFiles,
  workspace: ManagerWorkspace,
  goal: Goal,
): AsyncIterable<UpgradeOption> {
  const attempt = (detail: string, moves: Move[], edit: () => Promise<unknown>): UpgradeOption => ({
    detail,
    async apply() {
      await edit();
      await tool.relock?.(workspace, moves);
    },
  });
  const setAll = async (moves: Move[]): Promise<void> => {
    for (const move of moves) await tool.setVersion(workspace, move);
  };
  const moves = await withSiblings(workspace, goal);
  const moved = describeMoves(goal.moves);
  yield attempt(`Moved ${moved}.`, moves, () => setAll(moves));

  const flawed = goal.current.filter((each) =>
    goal.moves.some(({ name, from }) => name === each.name && from === each.version),
  );
  const directParents = goal.current.filter(({ name }) =>
    flawed.some((each) => each.via === name && each.name !== name),
  );
  const parents = distinct(
    [...tool.platforms(workspace), ...directParents],
    ({ name, version }) => `${name} ${version}`,
  );
  for (const { name, version } of goal.isNearest ? parents.slice(0, MAX_PARENTS) : []) {
    const move = version === null ? undefined : await parentMove(tool, workspace, goal, name, version);
    if (!move) continue;
    const detail = `Moved ${describeMoves([move])}, which brings a fixed ${goal.moves[0]?.name}.`;
    yield { ...attempt(detail, [], () => setAll([move])), movesParents: true };
    break;
  }
  for (const override of tool.overrides(workspace, moves, goal))
    yield attempt(`Moved ${moved}, by an override.`, moves, () => setAll(moves).then(override));
}

/** Changes a file's text, and says whether that changed anything. */
export async function editing(
  { edit }: ManagerWorkspace,
  paths: string[],
  change: (text: string) => string,
): Promise<boolean> {
  let isChanged = false;
  for (const path of paths) {
    await edit(path, (text) => {
      const changed = change(text);
      isChanged ||= changed !== text;
      return changed;
    });
  }
  return isChanged;
}
