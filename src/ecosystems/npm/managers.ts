import semver from "semver";
import { escapeRegExp } from "../../base/text.js";
import { CACHE_FOLDER } from "../../languages/language.js";
import { NODE } from "../../languages/node/index.js";
import type {
  Goal,
  Manager,
  ManagerWorkspace,
  Move,
  Project,
  ProjectCommands,
  Resolution,
  UpgradeOption,
} from "../ecosystem.js";
import type { PackageIndex } from "../package-index.js";
import { describeMoves, type Graph, planMoves, viewFor } from "../plan.js";
import { NPM } from "./formats.js";
import { manifestAt, raised, valueAt, withMove, withValue } from "./manifest.js";
import { manifestOf } from "./registry.js";
import { BERRY_TOOL, type NodeTool, NPM_TOOL, npmLockfileOf, PNPM_TOOL, YARN_TOOL } from "./tools.js";

const ENVIRONMENT = [
  `export npm_config_cache=${CACHE_FOLDER}/npm npm_config_audit=false npm_config_fund=false npm_config_update_notifier=false`,
  "export npm_config_fetch_retries=0 npm_config_engine_strict=false",
  // These install scripts only download a browser, or hook into git.
  "export HUSKY=0 HUSKY_SKIP_INSTALL=1 CYPRESS_INSTALL_BINARY=0 ELECTRON_SKIP_BINARY_DOWNLOAD=1",
  "export PUPPETEER_SKIP_DOWNLOAD=1 PUPPETEER_SKIP_CHROMIUM_DOWNLOAD=1 PLAYWRIGHT_SKIP_BROWSER_DOWNLOAD=1",
];
const TEST_SCRIPTS = ["test", "test:unit", "test:ci", "unit", "tests"];

export function graphOf(index: PackageIndex): Graph {
  return {
    index,
    isFlat: false,
    admits: (range, version) => semver.satisfies(version, range, { loose: true }),
    async requirements(name, version) {
      const release = (await index.releases(name)).find((each) => each.version === version);
      const manifest = release && (await manifestOf(index, release));
      const ranges = { ...manifest?.dependencies, ...manifest?.optionalDependencies };
      return Object.entries(ranges).map(([dependency, range]) => ({ name: dependency, range }));
    },
  };
}

const manifestsOf = ({ manifests }: Project): string[] => manifests.filter((path) => path.endsWith("package.json"));

function commandsOf(tool: NodeTool, project: Project): ProjectCommands[] {
  const { files } = project;
  const members = manifestsOf(project).map((path) => manifestAt(files, files.name(path)).scripts);
  const isReal = (script: string | undefined): boolean =>
    !!script && !script.split(/&&|;|\|\|/).every((step) => /^\s*(echo\b.*|true|:|exit \d+|)\s*$/.test(step));
  const commandsFor = (names: string[]): string[] => {
    const own = names.filter((name) => isReal(manifestAt(files).scripts[name]));
    if (own.length > 0) return own.map((name) => `${tool.program} run ${name}`);
    return names.filter((name) => members.some((scripts) => isReal(scripts[name]))).map(tool.inEveryMember);
  };
  const hasTestFiles = files.matching(/^(?!.*node_modules\/)(test\/.*|.*[._-]test)\.[cm]?js$/).length > 0;
  const scripts = commandsFor(TEST_SCRIPTS).slice(0, 2);
  const tests = scripts.length > 0 ? scripts : [hasTestFiles ? "node --test" : undefined];
  // Many builds make what no test needs, and fetch from the network to do it.
  const builds = [...commandsFor(["build"]), undefined];
  return tests.flatMap((test) => builds.map((build) => ({ build, test })));
}

function withCatalogMove(text: string, move: Move): string {
  const entry = new RegExp(`^( +["']?${escapeRegExp(move.name)}["']?: *["']?)([^"'\\s#]+)`, "gm");
  return text.replace(entry, (_, start: string, range: string) => start + raised(range, move));
}

async function move(tool: NodeTool, workspace: ManagerWorkspace, goal: Goal, moves: Move[]): Promise<void> {
  const { project, index } = workspace;
  index.view = viewFor("npm", goal, moves);
  for (const path of manifestsOf(project)) await workspace.edit(path, (text) => moves.reduce(withMove, text));
  if (project.files.has("pnpm-workspace.yaml"))
    await workspace.edit(project.files.path("pnpm-workspace.yaml"), (text) => moves.reduce(withCatalogMove, text));
  await tool.relock(workspace, moves);
}

async function* upgrade(tool: NodeTool, workspace: ManagerWorkspace, goal: Goal): AsyncIterable<UpgradeOption> {
  const { moves, holders, isWhole } = await planMoves(graphOf(workspace.index), goal);
  if (isWhole)
    yield {
      detail: `Moved ${describeMoves(moves)}.`,
      movesParents: holders.length > 0,
      apply: () => move(tool, workspace, goal, moves),
    };
  const overriding = (overrides: { parent?: string; move: Move }[], where: string): UpgradeOption => ({
    detail: `Moved ${describeMoves(goal.moves)}, by an override ${where}.`,
    async apply() {
      const withOverride = (text: string, { parent, move: { name, to } }: (typeof overrides)[number]): string => {
        // npm refuses an override that differs from the project's own range.
        const isDirect = ["dependencies", "devDependencies"].some((group) => valueAt(text, [group, name]));
        return withValue(text, tool.override(name, parent), tool === NPM_TOOL && !parent && isDirect ? `$${name}` : to);
      };
      await workspace.edit(workspace.project.files.path("package.json"), (text) =>
        overrides.reduce(withOverride, text),
      );
      await move(tool, workspace, goal, goal.moves);
    },
  });
  const parents = [...new Set(holders.map(({ parent }) => parent))].join(", ");
  if (holders.length > 0) yield overriding(holders, `of the range in ${parents}`);
  const highest = goal.moves.toSorted((a, b) => semver.compare(a.to, b.to)).slice(-1);
  yield overriding(
    highest.map((each) => ({ move: each })),
    "for the whole project",
  );
}

async function resolveRanges({ run }: ManagerWorkspace): Promise<Resolution> {
  const lock = "npm install --package-lock --package-lock-only --ignore-scripts --legacy-peer-deps";
  const text = await run(`${lock} >&2 && cat package-lock.json`);
  const format = NPM.find(({ path }) => path.test("package-lock.json"));
  return { releases: format?.read(text, "package-lock.json", new Map()).dependencies ?? [], isExact: false };
}

function managerFor(tool: NodeTool): Manager {
  return {
    name: tool.name,
    ecosystem: "npm",
    language: NODE,
    isInToolchain: tool === NPM_TOOL,
    tools: ({ files }) => tool.release(files),
    environment: () => [...ENVIRONMENT, ...tool.environment],
    installs: ({ files }) => tool.installs(files),
    commands: (project) => commandsOf(tool, project),
    resolverFor: ({ files }) => (tool === NPM_TOOL && !npmLockfileOf(files) ? resolveRanges : undefined),
    upgrade: (workspace, goal) => upgrade(tool, workspace, goal),
    alsoWrites: ({ files }) => [files.path("node_modules"), files.path("pnpm-workspace.yaml")],
  };
}

export const NODE_MANAGERS = {
  npm: managerFor(NPM_TOOL),
  pnpm: managerFor(PNPM_TOOL),
  yarn: managerFor(YARN_TOOL),
  berry: managerFor(BERRY_TOOL),
};
