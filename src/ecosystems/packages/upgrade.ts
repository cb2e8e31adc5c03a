import { packageKey } from "../../advisories/advisory.js";
import { isFault } from "../../base/errors.js";
import { fileAt, parentsOf, type Tree, within } from "../../base/tree.js";
import { type Changes, changesBetween } from "../../patch/changes.js";
import type { Component, Depot, Package } from "../component.js";
import { refuseForeign } from "./foreign.js";
import { upgradeGo } from "./go/upgrade.js";
import { upgradeMaven } from "./maven/upgrade.js";
import { LOCKFILES } from "./npm/lockfile.js";
import { upgradeNpm } from "./npm/upgrade.js";
import { type Draft, type Move, Refusal, type Upgraded } from "./outcome.js";
import { upgradePypi } from "./pypi/upgrade.js";

/** Each edits a draft of the project's folder, and returns its notes. */
const UPGRADERS = new Map<string, (draft: Draft, move: Move) => Promise<string[]>>([
  ["npm", upgradeNpm],
  ["PyPI", upgradePypi],
  ["Go", upgradeGo],
  ["Maven", upgradeMaven],
]);

/** The folder that the ecosystem's tool is run in, with its last slash. An npm workspace's lockfile lies above it. */
function projectOf(source: Tree, { ecosystem, file }: Component, release: Package): string {
  const own = file.replace(/(^|\/)(node_modules\/.*|vendor\/modules\.txt)$/, "$1");
  const folders = ["", ...parentsOf(own).map((folder) => `${folder}/`)].reverse();
  const [nearest = ""] = folders;
  if (ecosystem !== "npm") return ecosystem === "Go" ? nearest : "";
  const governs = (folder: string): boolean =>
    folder === nearest ||
    source.has(`${folder}pnpm-workspace.yaml`) ||
    !!fileAt(source, `${folder}package.json`)?.bytes.includes('"workspaces"');
  for (const folder of folders.filter(governs)) {
    if (LOCKFILES.some((name) => source.has(folder + name))) return folder;
    for (const name of ["yarn.lock", "pnpm-lock.yaml", "bun.lock"])
      if (source.has(folder + name)) refuseForeign(folder + name, release);
  }
  return nearest;
}

function difference(before: Tree, after: Tree, folder: string): Changes {
  const changes = [...changesBetween(before, after)].sort(([a], [b]) => (a < b ? -1 : 1));
  return new Map(changes.map(([path, entry]) => [folder + path, entry]));
}

/** Before 1.0, the second number is the one that may break callers. */
function majorStep({ name, version: old }: Component, { version }: Package): string[] {
  const series = (text: string): string | undefined => /^v?(0\.\d+|\d+)/.exec(text)?.[1];
  if (old === null || series(old) === series(version)) return [];
  return [`${name} goes from ${old} to ${version}, a major step that may break its callers. Read its release notes.`];
}

async function upgraded(source: Tree, move: Move): Promise<Upgraded> {
  const { component, release } = move;
  const { ecosystem, name, kind, file } = component;
  if (kind !== "dependency")
    throw new Refusal(`${name} is code in this tree, not a dependency. Patch it where it lies.`);
  if (release.ecosystem !== ecosystem || packageKey(ecosystem, release.name) !== packageKey(ecosystem, name))
    throw new Refusal(`${release.filename} is not a release of ${name}. Supply one that is.`);
  refuseForeign(file, release);
  const upgrader = UPGRADERS.get(ecosystem);
  if (!upgrader)
    throw new Refusal(
      `${file} cannot be rewritten offline. Move ${name} to ${release.version} with its own tool on a connected machine.`,
    );
  const folder = projectOf(source, component, release);
  const project = folder ? within(folder.slice(0, -1), source) : source;
  const draft = new Map(project);
  const notes = await upgrader(draft, move);
  const changes = difference(project, draft, folder);
  if (changes.size === 0)
    throw new Refusal(`${file} already allows ${name} ${release.version}. There is nothing to change.`);
  return { changes, notes: [...new Set([...majorStep(component, release), ...notes])] };
}

/** The smallest edit to the source's own files that moves a dependency to `release`. */
export async function upgrade(source: Tree, component: Component, release: Package, depot: Depot): Promise<Upgraded> {
  try {
    return await upgraded(source, { component, release, depot });
  } catch (error) {
    if (error instanceof Refusal || isFault(error, "input_malformed")) return { refusal: error.message };
    throw error;
  }
}
