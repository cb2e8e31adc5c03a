import semver from "semver";
import type { Package } from "../../component.js";
import { filesOf } from "../identify.js";
import { type Move, Refusal, toSupply } from "../outcome.js";
import {
  aliasIn,
  commandsOf,
  type Edge,
  edgesFrom,
  isInstallable,
  keyOf,
  type Locked,
  manifestAt,
  nameOf,
  type Places,
} from "./lockfile.js";

/** What npm copies from a package.json into the lockfile, in its order. */
const COPIED = [
  "cpu",
  "libc",
  "license",
  "os",
  "dependencies",
  "bin",
  "engines",
  "funding",
  "optionalDependencies",
  "peerDependencies",
  "peerDependenciesMeta",
];
const FLAGS = ["dev", "optional", "devOptional", "peer"];
const MOST_ADDED = 2000;

export const rangeIn = (spec: string): string => aliasIn(spec)?.range ?? spec;

/** A tag or a URL rules out no version that we can tell. */
export function admits(spec: string, version = ""): boolean {
  const range = semver.validRange(rangeIn(spec), { loose: true });
  return range === null || range === "*" || semver.satisfies(version, range, { loose: true });
}

const isMet = (places: Places, { spec, to }: Edge): boolean =>
  to !== undefined && (places.get(to)?.link === true || admits(spec, places.get(to)?.version));

export const allEdges = (places: Places): Edge[] => [...places.keys()].flatMap((place) => edgesFrom(places, place));

async function entryFor(release: Package, like: Locked, registry: string | undefined, move: Move): Promise<Locked> {
  const { name, version, integrity } = release;
  const files = await filesOf(release, await move.depot.read(release));
  const manifest = manifestAt(files, "package.json");
  if (
    [...files.keys()].some((path) => path.startsWith("node_modules/")) &&
    (manifest.bundleDependencies ?? manifest.bundledDependencies)
  )
    throw new Refusal(
      `${name} ${version} bundles its dependencies. Run \`npm update ${move.release.name}\` on a connected machine.`,
    );
  const { dependencies = {}, optionalDependencies = {}, funding, scripts } = manifest;
  const stated: Locked = {
    ...manifest,
    bin: Object.fromEntries(commandsOf(name, manifest)),
    dependencies: Object.fromEntries(
      Object.entries(dependencies).filter(([key]) => !Object.hasOwn(optionalDependencies, key)),
    ),
    funding: typeof funding === "string" ? { url: funding } : funding,
  };
  const hooks = Object.keys(scripts ?? {}).some((script) => /^(pre|post)?install$/.test(script));
  return {
    name: like.name,
    version,
    resolved: registry && `${registry}/${name}/-/${name.split("/").at(-1)}-${version}.tgz`,
    integrity,
    ...Object.fromEntries([...FLAGS, "inBundle"].flatMap((key) => (like[key] ? [[key, true]] : []))),
    hasInstallScript: hooks || files.has("binding.gyp") || undefined,
    ...Object.fromEntries(
      COPIED.flatMap((key) => (Object.keys(stated[key] ?? {}).length > 0 ? [[key, stated[key]]] : [])),
    ),
  };
}

/** The project's registry may be a mirror, and a lockfile may leave addresses out. */
function registryOf(name: string, { resolved }: Locked): string | undefined {
  const at = resolved ? resolved.lastIndexOf(`/${name}/-/`) : -1;
  return resolved ? (at > 0 ? resolved.slice(0, at) : "https://registry.npmjs.org") : undefined;
}

function reachable(places: Places): Set<string> {
  const reached = new Set([...places.keys()].filter((place) => keyOf(place) === undefined || places.get(place)?.link));
  for (const place of reached) for (const { to } of edgesFrom(places, place)) if (to) reached.add(to);
  return reached;
}

/** A package that only development needed stops being marked so once production needs it, and so on down. */
function inheritFlags(places: Places, changed: Set<string>): void {
  const queue = [...changed];
  for (const from of queue) {
    for (const { to = "", section } of edgesFrom(places, from)) {
      const [parent, child] = [places.get(from) ?? {}, places.get(to) ?? {}];
      if (section !== "dependencies" || FLAGS.some((flag) => parent[flag]) || !FLAGS.some((flag) => child[flag]))
        continue;
      for (const flag of FLAGS) delete child[flag];
      changed.add(to);
      queue.push(to);
    }
  }
}

/** Puts the release at each target, adds what it needs and drops what it no longer does. Returns the places changed. */
export async function regraph(places: Places, targets: string[], move: Move): Promise<Set<string>> {
  const { release, depot } = move;
  const [wasReached, wasMet] = [reachable(places), allEdges(places).filter((edge) => isMet(places, edge))];
  const registry = registryOf(release.name, places.get(targets[0] ?? "") ?? {});
  const [changed, wanted] = [new Set(targets), new Set<string>()];
  for (const place of targets) places.set(place, await entryFor(release, places.get(place) ?? {}, registry, move));
  for (const from of changed) {
    const parent = places.get(from) ?? {};
    for (const edge of edgesFrom(places, from)) {
      const { key, spec, section, to } = edge;
      const [name, isPeer] = [aliasIn(spec)?.name ?? key, section === "peerDependencies"];
      if (isMet(places, edge) || (isPeer && !to && parent.peerDependenciesMeta?.[key]?.optional)) continue;
      if (isPeer && to)
        throw new Refusal(
          `${nameOf(from, parent)} ${parent.version} needs ${key}@${spec} as its peer, and ${places.get(to)?.version} is locked. Upgrade ${key} first.`,
        );
      const [best] = depot
        .releasesOf("npm", name)
        .filter(({ version }) => semver.satisfies(version, rangeIn(spec), { loose: true }))
        .sort((a, b) => semver.rcompare(a.version, b.version, true));
      const place = `${to ? `${from}/` : ""}node_modules/${key}`;
      if (!best || !isInstallable(place)) wanted.add(`${name}@${rangeIn(spec)}`);
      else {
        const flags = { optional: parent.optional || section === "optionalDependencies", peer: parent.peer || isPeer };
        places.set(
          place,
          await entryFor(best, { ...parent, ...flags, name: name === key ? undefined : name }, registry, move),
        );
        changed.add(place);
      }
    }
    if (changed.size > MOST_ADDED || from.length > 2000) throw unsettled(release);
  }
  if (wanted.size > 0) throw toSupply(release, wanted);
  const reached = reachable(places);
  for (const place of wasReached) if (!reached.has(place)) places.delete(place) && changed.add(place);
  // A newly nested copy may stand in the way of a package that relied on the one above it.
  const spared = new Set(wasMet.filter(({ from }) => !changed.has(from)).map(({ from, key }) => `${from} ${key}`));
  const isBroken = (edge: Edge): boolean =>
    spared.has(`${edge.from} ${edge.key}`) && !targets.includes(edge.to ?? "") && !isMet(places, edge);
  if (allEdges(places).some(isBroken)) throw unsettled(release);
  inheritFlags(places, changed);
  return changed;
}

function unsettled({ name, version }: Package): Refusal {
  return new Refusal(
    `The dependencies of ${name} ${version} conflict with locked ones. Run \`npm update ${name}\` on a connected machine.`,
  );
}
