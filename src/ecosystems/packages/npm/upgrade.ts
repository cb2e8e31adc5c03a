import { posix } from "node:path";
import { some } from "../../../base/text.js";
import { fileAt } from "../../../base/tree.js";
import { rewrite } from "../draft.js";
import { respelt } from "../json-edit.js";
import { type Draft, type Move, Refusal } from "../outcome.js";
import { allEdges, regraph } from "./graph.js";
import { installPlaces, uninstall } from "./install.js";
import {
  isBundled,
  keyOf,
  type Legacy,
  LOCKFILES,
  type Locked,
  type Lockfile,
  lockfileAt,
  manifestAt,
  nameOf,
  type Places,
  SECTIONS,
} from "./lockfile.js";
import { override, raised } from "./manifest.js";

const sorted = <T>(entries: Iterable<[string, T]>): Record<string, T> =>
  Object.fromEntries([...entries].sort(([a], [b]) => a.localeCompare(b, "en")));

function writeJson(draft: Draft, path: string, value: unknown): void {
  rewrite(draft, path, (text) => respelt(text, value));
}

/** The nested `dependencies` section, which is all that version 1 has and which version 2 keeps for npm 6. */
function mirrorInLegacy(lockfile: Lockfile, place: string, entry: Locked | undefined): void {
  const keys = `/${place}`.split("/node_modules/").slice(1);
  const workspace = place.slice(0, Math.max(0, place.indexOf("node_modules/") - 1));
  const linked = Object.entries(lockfile.dependencies ?? {}).find(([, it]) => it.version === `file:${workspace}`);
  let parent: Pick<Legacy, "dependencies"> | undefined = workspace ? linked?.[1] : lockfile;
  for (const key of keys.slice(0, -1)) parent = parent?.dependencies?.[key];
  if (!parent) return;
  const [key, siblings] = [keys.at(-1) ?? "", new Map(Object.entries(parent.dependencies ?? {}))];
  if (entry) {
    const { name, version, resolved, integrity, dev, optional, devOptional, peer } = entry;
    const requires = Object.entries({ ...entry.dependencies, ...entry.optionalDependencies });
    siblings.set(key, {
      version: name && name !== key ? `npm:${name}@${version}` : version,
      ...{ resolved, integrity, dev, optional, devOptional, peer },
      requires: requires.length > 0 ? sorted(requires) : undefined,
      dependencies: siblings.get(key)?.dependencies,
    });
  } else siblings.delete(key);
  parent.dependencies = siblings.size > 0 ? sorted(siblings) : undefined;
}

/** Raises the ranges of the project and its workspaces, in their package.json and in the lockfile's copy of it. */
function raiseOwnRanges(draft: Draft, places: Places, targets: string[], version: string): void {
  for (const { from, section, key, spec, to = "" } of allEdges(places)) {
    if (keyOf(from) !== undefined || !targets.includes(to)) continue;
    const path = posix.join(from, "package.json");
    const manifest = manifestAt(draft, path);
    for (const ranges of [manifest[section], places.get(from)?.[section]])
      if (ranges) ranges[key] = raised(spec, version);
    writeJson(draft, path, manifest);
  }
}

async function upgradeLockfile(draft: Draft, path: string, move: Move): Promise<string[] | undefined> {
  const { component, release, depot } = move;
  const { lockfile, places } = lockfileAt(draft, path);
  if (!places.has("")) places.set("", manifestAt(draft, "package.json"));
  const matching = [...places].filter(([place, entry]) => {
    const isOld =
      component.version === null ? place === `node_modules/${release.name}` : entry.version === component.version;
    return keyOf(place) !== undefined && nameOf(place, entry) === release.name && isOld;
  });
  const [targets, olds] = [matching.map(([place]) => place), matching.map(([, { version = "" }]) => version)];
  if (targets.length === 0) return undefined;
  const bundled = targets.find((place) => isBundled(places, place));
  if (bundled)
    throw new Refusal(
      `${bundled} comes inside its parent's archive, so no lockfile can change it. Upgrade the parent.`,
    );
  const before = new Set(places.keys());
  const committed = targets.some((place) => fileAt(draft, `${place}/package.json`));

  raiseOwnRanges(draft, places, targets, release.version);
  const changed = [...(await regraph(places, targets, move))].sort();
  const root = manifestAt(draft, "package.json");
  const notes = override(root, places, targets, olds, release.version);
  writeJson(draft, "package.json", root);
  if (lockfile.packages) lockfile.packages = sorted(places);
  if (lockfile.dependencies) for (const place of changed) mirrorInLegacy(lockfile, place, places.get(place));
  writeJson(draft, path, lockfile);

  const [kept, dropped] = [changed.filter((place) => places.has(place)), changed.filter((place) => !places.has(place))];
  if (committed) {
    uninstall(draft, places, new Set(dropped));
    await installPlaces(draft, places, kept, depot);
  }
  const added = kept
    .filter((place) => !before.has(place))
    .map((place) => `${keyOf(place)}@${places.get(place)?.version}`);
  if (added.length > 0) notes.push(`New dependencies: ${some(added, 20)}.`);
  if (dropped.length > 0)
    notes.push(
      `No longer needed: ${some(
        dropped.map((place) => keyOf(place) ?? place),
        20,
      )}.`,
    );
  const scripted = kept.filter((place) => places.get(place)?.hasInstallScript).map((place) => keyOf(place) ?? place);
  if (scripted.length > 0) notes.push(`Install scripts, which Cofferdam does not run, are in: ${some(scripted)}.`);
  return notes;
}

function upgradeManifest(draft: Draft, { release: { name, version } }: Move): string[] {
  const manifest = manifestAt(draft, "package.json");
  const listing = SECTIONS.map((section) => manifest[section] ?? {}).filter((ranges) => Object.hasOwn(ranges, name));
  if (listing.length === 0)
    throw new Refusal(
      `package.json does not name ${name}, and there is no lockfile. Run \`npm install --package-lock-only\` on a connected machine.`,
    );
  for (const ranges of listing) ranges[name] = raised(ranges[name] ?? "", version);
  writeJson(draft, "package.json", manifest);
  return ["There is no lockfile, so only the range in package.json changes."];
}

export async function upgradeNpm(draft: Draft, move: Move): Promise<string[]> {
  const lockfiles = LOCKFILES.filter((name) => fileAt(draft, name));
  if (!fileAt(draft, "package.json"))
    throw new Refusal(`${move.component.file} has no package.json beside it. Supply the whole project.`);
  if (lockfiles.length === 0) return upgradeManifest(draft, move);
  const results: (string[] | undefined)[] = [];
  for (const path of lockfiles) results.push(await upgradeLockfile(draft, path, move));
  if (results.some(Boolean)) return results.flatMap((notes) => notes ?? []);
  throw new Refusal(
    `${lockfiles[0]} does not pin ${move.release.name} ${move.component.version ?? "at all"}. Check the finding against this source.`,
  );
}
