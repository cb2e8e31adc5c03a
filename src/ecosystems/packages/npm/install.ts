import { posix } from "node:path";
import { fileAt, parentsOf, type Tree } from "../../../base/tree.js";
import type { Depot } from "../../component.js";
import { lay, makeParents, removeWhere, staysInside, textAt } from "../draft.js";
import { filesOf, integrityOf } from "../identify.js";
import type { Draft, Laid } from "../outcome.js";
import {
  commandsOf,
  isBundled,
  isInstallable,
  keyOf,
  LOCKFILES,
  type Locked,
  lockfileAt,
  nameOf,
  ownerOf,
  type Places,
} from "./lockfile.js";

const PLATFORM = { os: "linux", cpu: "x64", libc: "glibc" };

function suitsPlatform(entry: Locked): boolean {
  return (["os", "cpu", "libc"] as const).every((key) => {
    const listed = [entry[key] ?? []].flat();
    if (listed.includes(`!${PLATFORM[key]}`)) return false;
    return listed.includes(PLATFORM[key]) || listed.includes("any") || listed.every((it) => it.startsWith("!"));
  });
}

function installedAt(tree: Tree, place: string): Locked {
  try {
    return { ...JSON.parse(textAt(tree, `${place}/package.json`) ?? "{}") };
  } catch {
    return {};
  }
}

function isInstalled(tree: Tree, place: string, { version = "" }: Locked): boolean {
  const found = installedAt(tree, place).version;
  if (typeof found !== "string") return false;
  // A lockfile of version 1 has a URL here for what came from elsewhere than a registry.
  return version.includes(":") || found.replace(/^[v=]|\+.*/g, "") === version.replace(/\+.*/, "");
}

async function releaseFor(place: string, entry: Locked, depot: Depot): Promise<Tree | undefined> {
  const sums = (entry.integrity ?? "").split(/\s+/);
  const algorithm = ["sha512", "sha384", "sha256", "sha1"].find((it) => sums.some((sum) => sum.startsWith(`${it}-`)));
  if (!entry.integrity && /^(git|file)/.test(entry.resolved || "")) return undefined;
  for (const release of depot.releasesOf("npm", nameOf(place, entry))) {
    if (release.version !== entry.version) continue;
    const archive = await depot.read(release);
    if (!entry.integrity || (algorithm && sums.includes(integrityOf(archive, algorithm))))
      return filesOf(release, archive);
  }
  return undefined;
}

/** Removes these packages and their commands, but not the pinned packages that are nested in them. */
export function uninstall(draft: Draft, places: Places, stale: ReadonlySet<string>): void {
  const isStale = (path: string): boolean => {
    const holder = [...parentsOf(path), path].findLast(
      (it) => stale.has(it) || (places.has(it) && !isBundled(places, it)),
    );
    return holder !== undefined && stale.has(holder);
  };
  const before = draft.size;
  removeWhere(draft, (path) => {
    const entry = draft.get(path);
    const isCommand = entry?.kind === "link" && path.includes("node_modules/.bin/");
    return isStale(path) || (isCommand && isStale(posix.join(path, "..", entry.target)));
  });
  if (draft.size < before) draft.delete("node_modules/.package-lock.json");
}

/** Nested copies that the lockfile no longer has, which Node would load in place of the pinned ones. */
function shadows(tree: Tree, places: Places): string[] {
  const pinned = new Set([...places.keys()].map(keyOf));
  const owners = new Set([...tree.keys()].flatMap((path) => (path.endsWith("/package.json") && ownerOf(path)) || []));
  return [...owners].filter((place) => {
    const parent = place.slice(0, Math.max(0, place.lastIndexOf("/node_modules/")));
    return parent !== "" && places.has(parent) && !places.has(place) && pinned.has(keyOf(place));
  });
}

/** An archive may hold a node_modules of its own, which must not pass for a package that the lockfile pins there. */
function withoutPinned(files: Tree, place: string, places: Places): Tree {
  const isPinned = (name: string): boolean =>
    [...parentsOf(name), name.replace(/\.(js|json|node)$/, "")]
      .map((inner) => `${place}/${inner}`)
      .some((inner) => places.has(inner) && !isBundled(places, inner));
  return new Map([...files].filter(([name]) => !isPinned(name)));
}

function link(draft: Draft, path: string, target: string): void {
  makeParents(draft, path);
  draft.set(path, { kind: "link", target: posix.relative(posix.join("/", path, ".."), `/${target}`) || "." });
}

function linkCommands(draft: Draft, place: string, folder: string, entry: Locked): void {
  const bin = entry.bin ?? installedAt(draft, folder).bin ?? {};
  if (Object.values(bin).some((script) => typeof script !== "string")) return;
  const modules = place.slice(0, -(keyOf(place) ?? "").length);
  for (const [command, script] of commandsOf(nameOf(place, entry), { bin })) {
    const [path, program] = [`${modules}.bin/${command}`, fileAt(draft, `${folder}/${script}`)];
    if (!program || !staysInside(path) || draft.has(path)) continue;
    draft.set(`${folder}/${script}`, { ...program, executable: true });
    link(draft, path, `${folder}/${script}`);
  }
}

/** Brings the chosen places into line with the lockfile. */
export async function installPlaces(draft: Draft, places: Places, chosen: string[], depot: Depot): Promise<Laid> {
  const laid: Laid = { missing: [], placed: [] };
  const entries = chosen.toSorted().map((place): [string, Locked] => [place, places.get(place) ?? {}]);
  const stale = entries.filter(
    ([place, entry]) => !isBundled(places, place) && (entry.link || !isInstalled(draft, place, entry)),
  );
  uninstall(
    draft,
    places,
    new Set(stale.flatMap(([place, entry]) => (entry.link && draft.get(place)?.kind === "link" ? [] : place))),
  );
  for (const [place, entry] of entries) {
    const [name, version] = [nameOf(place, entry), entry.version ?? ""];
    if (!isInstallable(place)) laid.missing.push(`${name}@${version}`);
    else if (entry.link) {
      const folder = posix.normalize(entry.resolved || "..");
      if (folder !== "." && !staysInside(folder)) laid.missing.push(`${name}@file:${folder}`);
      else {
        link(draft, place, folder);
        linkCommands(draft, place, folder, places.get(folder) ?? {});
      }
    } else {
      const bundled = isBundled(places, place);
      if (!isInstalled(draft, place, entry)) {
        if (bundled || (entry.optional && !suitsPlatform(entry))) continue;
        const files = await releaseFor(place, entry, depot);
        if (files) lay(draft, place, withoutPinned(files, place, places));
        else {
          if (!entry.optional) laid.missing.push(`${name}@${version}`);
          continue;
        }
      }
      linkCommands(draft, place, place, entry);
      laid.placed.push({ ecosystem: "npm", name, version, folder: place });
    }
  }
  return laid;
}

export async function installNpm(draft: Draft, depot: Depot): Promise<Laid> {
  const path = LOCKFILES.find((name) => fileAt(draft, name));
  if (!path) return { missing: [], placed: [] };
  const { places } = lockfileAt(draft, path);
  uninstall(draft, places, new Set(shadows(draft, places)));
  const chosen = [...places.keys()].filter((place) => keyOf(place) !== undefined && !places.get(place)?.extraneous);
  const laid = await installPlaces(draft, places, chosen, depot);
  // Copies that came inside an archive are loaded in place of the pinned ones, so they are placed too.
  for (const folder of shadows(draft, places)) {
    const entry = installedAt(draft, folder);
    laid.placed.push({ ecosystem: "npm", name: keyOf(folder) ?? "", version: String(entry.version ?? ""), folder });
  }
  return laid;
}
