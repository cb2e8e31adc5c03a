import semver from "semver";
import { escapeRegExp } from "../../base/text.js";
import type { Tree } from "../../base/tree.js";
import { ProjectFiles } from "../../languages/project-files.js";
import { RUST } from "../../languages/rust/index.js";
import { quote } from "../../sandbox/transfer.js";
import type {
  Ecosystem,
  Gathering,
  Goal,
  Manager,
  ManagerWorkspace,
  Move,
  Outline,
  Project,
  Resolution,
  UpgradeOption,
} from "../ecosystem.js";
import { folderOf } from "../inventory/format.js";
import { asLocked, dependenciesIn, distinct, ownFiles } from "../locked.js";
import { type PackageOrder, type Requirement, withRole } from "../order.js";
import type { PackageIndex } from "../package-index.js";
import { describeMoves, type Graph, planMoves, viewFor } from "../plan.js";
import { REGISTRY_URL } from "../protocol.js";
import { CARGO } from "./formats.js";
import { CARGO_PROTOCOL, crateSchema } from "./registry.js";

const CONFIG = `[source.crates-io]
replace-with = "cofferdam"
[source.cofferdam]
registry = "sparse+${REGISTRY_URL}/cargo/"
[net]
retry = 0`;

/** A bare version is a caret range in Cargo. */
function admits(range: string, version: string): boolean {
  const clauses = range.split(",").map((clause) => clause.replace(/\s/g, "").replace(/^\d[^*]*$/, "^$&"));
  return semver.satisfies(version, clauses.join(" "));
}

async function recordOf(index: PackageIndex, name: string, version: string) {
  return crateSchema.safeParse((await index.releases(name)).find((each) => each.version === version)?.record).data;
}

function graphOf(index: PackageIndex): Graph {
  return {
    index,
    isFlat: false,
    admits,
    async requirements(name, version) {
      const needed = (await recordOf(index, name, version))?.deps.filter(({ kind }) => kind !== "dev") ?? [];
      return needed.map((each) => ({ name: each.package ?? each.name, range: each.req }));
    },
  };
}

/** Where there is a lockfile, only a range that excludes the release is changed. */
function withMove(text: string, { name, from, to }: Move, isLocked: boolean): string {
  const key = escapeRegExp(name);
  const inline = String.raw`^[ \t]*${key}[ \t]*=[ \t]*(?:\{[^}]*?version[ \t]*=[ \t]*)?`;
  const inTable = String.raw`^\[[^\]\n]*dependencies\.${key}\][^\[]*?^version[ \t]*=[ \t]*`;
  return text.replace(new RegExp(`((?:${inline}|${inTable})")([^"]+)`, "gm"), (whole, start: string, range: string) => {
    const stays = (from !== null && !admits(range, from)) || (isLocked && admits(range, to));
    return stays ? whole : start + (/^[=~^]/.exec(range)?.[0] ?? "") + to;
  });
}

/**
 * Restores the lockfile's format version: Cargo raises it whenever it writes, and the team's Cargo may be older. From 2
 * on, formats differ only for git.
 */
function inFormatOf(before: string, after: string): string {
  const format = /^version = \d+\n\n/m;
  const isAlike = !after.includes('source = "git+') && !before.includes("[metadata]");
  return isAlike ? after.replace(format, format.exec(before)?.[0] ?? "") : after;
}

async function* upgrade(workspace: ManagerWorkspace, goal: Goal): AsyncIterable<UpgradeOption> {
  const { project, index, edit, run } = workspace;
  const { moves } = await planMoves(graphOf(index), goal);
  const isLocked = project.files.has("Cargo.lock");
  yield {
    detail: `Moved ${describeMoves(moves)}.`,
    async apply() {
      index.view = viewFor("crates.io", goal, moves);
      for (const path of project.manifests.filter((each) => each.endsWith(".toml")))
        await edit(path, (text) => moves.reduce((edited, move) => withMove(edited, move, isLocked), text));
      if (!isLocked) {
        await run("rm -f Cargo.lock");
        return;
      }
      const packages = distinct(moves.map(({ name, from }) => `--package ${quote(from ? `${name}@${from}` : name)}`));
      await run(`rm -rf "$CARGO_HOME/registry/index"; cargo update ${packages.join(" ")}`);
      await edit(project.files.path("Cargo.lock"), (text) => inFormatOf(project.files.text("Cargo.lock"), text));
    },
  };
}

async function resolveRanges({ run }: ManagerWorkspace): Promise<Resolution> {
  const text = await run("cargo generate-lockfile >&2 && cat Cargo.lock");
  const format = CARGO.find(({ role }) => role === "lockfile");
  return { releases: format?.read(text, "Cargo.lock", new Map()).dependencies ?? [], isExact: false };
}

const MANAGER: Manager = {
  name: "cargo",
  ecosystem: "crates.io",
  language: RUST,
  isInToolchain: false,
  tools: () => [],
  environment: () => [`mkdir -p "$CARGO_HOME" && echo ${quote(CONFIG)} >"$CARGO_HOME/config.toml"`],
  installs: ({ files }) => (files.has("Cargo.lock") ? ["cargo fetch --locked", "cargo fetch"] : ["cargo fetch"]),
  commands: () =>
    [" --workspace", ""].map((all) => ({
      build: `cargo test --no-run${all}`,
      test: `cargo test --no-fail-fast${all}`,
    })),
  resolverFor: ({ files }) => (files.has("Cargo.lock") ? undefined : resolveRanges),
  upgrade,
};

function findProjects(tree: Tree): Project[] {
  const projects: Project[] = [];
  for (const path of ownFiles(tree, /(^|\/)Cargo\.toml$/)) {
    const files = new ProjectFiles(tree, folderOf(path));
    const isRoot = files.has("Cargo.lock") || /^\[workspace\]/m.test(files.text("Cargo.toml"));
    const above = projects.findLast((each) => !each.files.name(path).startsWith("../"));
    if (above && !isRoot) above.manifests.push(path);
    else
      projects.push({
        manager: MANAGER,
        files,
        manifests: files.has("Cargo.lock") ? [path, files.path("Cargo.lock")] : [path],
      });
  }
  return projects;
}

function outline(project: Project): Outline {
  const locked = dependenciesIn(CARGO, project, /\.lock$/);
  // A lockfile may be out of date, and Cargo then resolves what it lacks.
  const isLocked = ({ name, range }: { name: string; range?: string }): boolean =>
    locked.some((each) => each.name === name && (!range || admits(range, each.version ?? "")));
  const declared = dependenciesIn(CARGO, project, /\.toml$/).filter((each) => !isLocked(each));
  const wanted = declared.map(({ name, range }): Requirement => ({ role: "wanted", name, version: range || "*" }));
  const isElsewhere = ({ origin }: { origin?: string }): boolean => !!origin && !/crates\.io/.test(origin);
  const elsewhere = [...locked, ...declared].filter(isElsewhere).map(({ name }) => name);
  return {
    requirements: [...asLocked(locked), ...distinct(wanted, ({ name }) => name)],
    registries: [],
    mayBePrivate: (name) => elsewhere.includes(name),
  };
}

function manifestFor(dependencies: [name: string, entry: string][]): string {
  const lines = dependencies.map(([name, entry]) => `${JSON.stringify(name)} = ${entry}`.replace(/^"([\w-]+)"/, "$1"));
  return [
    "[package]",
    'name = "stand-in"',
    'version = "0.0.0"',
    "[lib]",
    'path = "lib.rs"',
    "[dependencies]",
    ...lines,
    "",
  ].join("\n");
}

async function gather(order: PackageOrder, { index, run, goals, rehearse }: Gathering): Promise<void> {
  const locked = withRole(order, "locked").map(({ name, version = "" }) => ({ name, version }));
  await Promise.all(locked.map((each) => index.serveFile({ ...each, filename: `${each.name}-${each.version}.crate` })));
  const wanted = withRole(order, "wanted").map(({ name, version }): [string, string] => [
    name,
    JSON.stringify(version),
  ]);
  if (wanted.length > 0) await rehearse({ "Cargo.toml": manifestFor(wanted), "lib.rs": "" }, "cargo fetch");

  // Which of a crate's features the project turns on is not known here, so it is fetched with all, or else with the
  // defaults.
  const fetchWithDependencies = async (name: string, version: string | undefined): Promise<void> => {
    const record = version ? await recordOf(index, name, version) : undefined;
    const all = Object.keys({ ...record?.features, ...record?.features2 });
    const fetch = (features: string[]): string => {
      const entry = `{ version = ${JSON.stringify(version ? `=${version}` : "*")}, features = ${JSON.stringify(features)} }`;
      return `echo ${quote(manifestFor([[name, entry]]))} >Cargo.toml && rm -f Cargo.lock && cargo fetch`;
    };
    await run(name, `: >lib.rs; rm -rf "$CARGO_HOME/registry/index"; { ${fetch(all)}; } || { ${fetch([])}; }`);
  };
  for (const { name, version } of withRole(order, "missing")) await fetchWithDependencies(name, version);
  for (const goal of await goals(locked)) {
    const { moves } = await planMoves(graphOf(index), goal);
    index.view = viewFor("crates.io", goal, moves);
    for (const { name, to } of moves) await fetchWithDependencies(name, to);
    index.view = undefined;
  }
}

export const CARGO_ECOSYSTEM: Ecosystem = {
  name: "crates.io",
  protocol: CARGO_PROTOCOL,
  findProjects,
  outline,
  gather,
};
