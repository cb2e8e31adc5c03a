import { packageKey } from "../../../advisories/advisory.js";
import { some } from "../../../base/text.js";
import { type FileEntry, fileAt, type Tree } from "../../../base/tree.js";
import type { Component } from "../../../ecosystems/component.js";
import { inventory } from "../../../ecosystems/inventory/inventory.js";
import { standingOf } from "../../../ecosystems/match.js";
import { filesOf } from "../../../ecosystems/packages/identify.js";
import { upgrade } from "../../../ecosystems/packages/upgrade.js";
import { compareVersions } from "../../../ecosystems/versions/compare.js";
import { effective, withChanges } from "../../../patch/changes.js";
import { copiesOf, moved } from "../../../patch/placement.js";
import { isProgram } from "../../../task/editable.js";
import type { Supplied } from "../../shapes.js";
import type { StoredPackage } from "../../supplies.js";
import type { Proposal, Target, Unavailable, Work } from "../work.js";

/** Each release that is tried costs a build and a run of the tests. */
const MAX_RELEASES = 3;

export const suppliedAs = ({ filename, sha256, addedBy }: StoredPackage): Supplied => ({
  name: filename,
  sha256,
  by: addedBy,
});
const wanting = (text: string): Unavailable => ({ unavailable: text, need: { kind: "package", text } });

/** The carried-in releases that the advisory puts beyond the flaw, the smallest step first; and the component's own. */
export function releasesFor(
  { desk, advisory }: Work,
  component: Component,
): { fixed: StoredPackage[]; current?: StoredPackage } {
  const { ecosystem, name, version } = component;
  const all = desk.supplies.releasesOf(ecosystem, name);
  const order = (a: string, b: string): number => compareVersions(ecosystem, a, b) ?? Number.NaN;
  const fixed = all.filter(
    (each) =>
      advisory &&
      standingOf(advisory, each)?.standing === "not_affected" &&
      (version === null || order(each.version, version) > 0),
  );
  return {
    fixed: fixed.sort((a, b) => order(a.version, b.version)),
    current: all.find((each) => version !== null && order(each.version, version) === 0),
  };
}

export async function filesIn({ desk }: Work, release: StoredPackage): Promise<Tree> {
  return filesOf(release, await desk.supplies.read(release));
}

async function ofDependency(
  work: Work,
  tree: Tree,
  component: Component,
  release: StoredPackage,
): Promise<Proposal | Unavailable> {
  const upgraded = await upgrade(tree, component, release, work.desk.supplies);
  if ("refusal" in upgraded) return wanting(upgraded.refusal);
  const { placed, missing } = await work.install(withChanges(tree, upgraded.changes));
  const { ecosystem, name, version } = release;
  const key = packageKey(ecosystem, name);
  if (
    !placed.some(
      (each) =>
        each.ecosystem === ecosystem &&
        packageKey(ecosystem, each.name) === key &&
        compareVersions(ecosystem, each.version, version) === 0,
    )
  ) {
    const advice =
      missing.length > 0
        ? `Supply ${some(missing, 20)}.`
        : `Register the folder of ${component.file} as a source of its own, with a lockfile.`;
    return wanting(`${name} ${version} could not be installed, so no test would run with it. ${advice}`);
  }
  const stale = placed.find(
    (each) => each.ecosystem === ecosystem && each.name === component.name && each.version === component.version,
  );
  const pinned = stillAffected(work, withChanges(tree, upgraded.changes)).some((each) => each.name === component.name);
  if (stale && !pinned)
    return { unavailable: `${name} ${stale.version} would still be installed, in ${stale.folder}.` };
  return {
    route: "upgrade",
    ...upgraded,
    upstream: true,
    detail: `Moved ${name} to ${version}.`,
    supplied: [suppliedAs(release)],
  };
}

/** Only a copy that is exactly a release can be replaced: another would lose its local changes. */
async function ofCopy(
  work: Work,
  tree: Tree,
  target: Target,
  release: StoredPackage,
  current: StoredPackage,
): Promise<Proposal | Unavailable> {
  const [before, after] = [await filesIn(work, current), await filesIn(work, release)];
  const inside = new Map([...tree].filter(([path]) => path.startsWith(target.folder ?? "")));
  const [placement] = copiesOf(before, [...before.keys()].filter(isProgram), inside);
  if (!placement) return { unavailable: `The files of ${target.name} were not found in ${current.filename}.` };
  const kept = (from: Tree): [string, string][] =>
    [...from.keys()].flatMap((theirs) => {
      const ours = fileAt(from, theirs) && moved(placement, theirs);
      return ours ? [[theirs, ours] as [string, string]] : [];
    });
  const text = (entry: FileEntry | undefined): string | undefined =>
    entry?.bytes.toString("latin1").replaceAll("\r\n", "\n");
  const held = kept(before).filter(([, ours]) => fileAt(tree, ours));
  const changed = held.filter(([theirs, ours]) => text(fileAt(before, theirs)) !== text(fileAt(tree, ours)));
  const local = changed.filter(([theirs]) => isProgram(theirs)).map(([, ours]) => ours);
  if (local.length > 0)
    return {
      unavailable: `${some(local)} ${local.length > 1 ? "differ" : "differs"} from ${current.filename}, and an upgrade would lose that.`,
    };
  const whole = kept(before).every(([theirs, ours]) => !isProgram(theirs) || tree.has(ours));
  const added = kept(after).filter(
    ([theirs, ours]) => whole && isProgram(theirs) && !before.has(theirs) && !tree.has(ours),
  );
  const replaced = [...held.filter((pair) => !changed.includes(pair)), ...added];
  const changes = effective(tree, new Map(replaced.map(([theirs, ours]) => [ours, fileAt(after, theirs) ?? null])));
  if (changes.size === 0) return { unavailable: `${release.filename} changes none of the files that this copy has.` };
  const detail = `Replaced the copy of ${target.name} with ${release.version}.`;
  return { route: "upgrade", changes, upstream: true, detail, notes: [], supplied: [current, release].map(suppliedAs) };
}

/** The dependencies that the advisory still covers. */
export function stillAffected({ advisory }: Work, tree: Tree): Component[] {
  return inventory(tree).components.filter(
    (each) =>
      each.kind === "dependency" &&
      advisory &&
      (standingOf(advisory, each)?.standing ?? "not_affected") !== "not_affected",
  );
}

export async function* upgrades(work: Work, tree: Tree, target: Target): AsyncIterable<Proposal | Unavailable> {
  const { component, fixedIn } = target;
  if (!component) return yield { unavailable: `No imported advisory says which release of ${target.name} is fixed.` };
  if (component.kind === "self")
    return yield { unavailable: `${target.name} is the project itself, not something that it depends on.` };
  const { fixed, current } = releasesFor(work, component);
  if (fixed.length === 0 && fixedIn.length === 0)
    return yield { unavailable: `The advisory names no fixed release of ${component.name}.` };
  const wanted = [
    component.kind === "vendored" && !current && component.version,
    fixed.length === 0 && `${fixedIn[0]} (or a later one)`,
  ].filter(Boolean);
  if (wanted.length > 0)
    return yield wanting(`Supply the release ${wanted.join(" and the release ")} of ${component.name} as a package.`);
  for (const release of fixed.slice(0, MAX_RELEASES)) {
    if (component.kind === "dependency") yield ofDependency(work, tree, component, release);
    else
      yield current
        ? ofCopy(work, tree, target, release, current)
        : { unavailable: `The version of ${target.name} is not known.` };
  }
}
