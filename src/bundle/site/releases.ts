import { existsSync, mkdirSync, readdirSync, renameSync, rmSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import semver from "semver";
import { writeAtomically } from "../../base/files.js";
import { hashFile } from "../../base/hash.js";
import { runProgram } from "../../base/programs.js";
import { type BundleManifest, digestOf, titleOf } from "../manifest.js";
import { Objects } from "./objects.js";
import type { InstalledBundle, InstalledRelease, InstalledReleaseRecord, Site } from "./site.js";

/** What a later bundle replaces whole, rather than file by file. */
const UNIT = /^(app\/appliance\/tasks|images|models|suites)\/[^/]+/;

/** An application replaces the application, and content replaces content of the same name. */
const replaces = (next: BundleManifest, installed: BundleManifest): boolean =>
  next.name === installed.name || Boolean(next.application && installed.application);

export function bundlesWith(installed: InstalledBundle[], next: InstalledBundle): InstalledBundle[] {
  if (installed.some(({ id }) => id === next.id)) return installed;
  const kept = installed.filter(({ manifest }) => !replaces(next.manifest, manifest));
  return next.manifest.application ? [next, ...kept] : [...kept, next];
}

/** Why installing this bundle would be a downgrade, if it would. */
export function whyOlder(current: InstalledRelease, { id, manifest }: InstalledBundle): string | undefined {
  if (current.bundles.some((each) => each.id === id)) return undefined;
  for (const { manifest: installed } of current.bundles.filter((each) => replaces(manifest, each.manifest))) {
    const nextVersion = manifest.application?.version;
    const installedVersion = installed.application?.version;
    if (nextVersion && installedVersion && semver.lt(nextVersion, installedVersion))
      return `It holds Cofferdam ${nextVersion}, and ${installedVersion} is installed.`;
    if (manifest.serial < installed.serial)
      return `It is ${titleOf(manifest)}, and ${titleOf(installed)} is installed.`;
    if (manifest.serial === installed.serial && digestOf(manifest) !== digestOf(installed))
      return `It has the serial of ${titleOf(installed)}, which is installed, and other contents.`;
  }
  return current.superseded.includes(id) ? "It was installed here before, and another has replaced it." : undefined;
}

export function contentsOf(bundles: InstalledBundle[]): Pick<BundleManifest, "files" | "links"> {
  return bundles.reduce<Pick<BundleManifest, "files" | "links">>(
    (earlier, { manifest: { files, links } }) => {
      const unitOf = (path: string): string => UNIT.exec(path)?.[0] ?? path;
      const replaced = new Set([...Object.keys(files), ...Object.keys(links)].map(unitOf));
      const kept = <T>(all: Record<string, T>): Record<string, T> =>
        Object.fromEntries(Object.entries(all).filter(([path]) => !replaced.has(unitOf(path))));
      return { files: { ...kept(earlier.files), ...files }, links: { ...kept(earlier.links), ...links } };
    },
    { files: {}, links: {} },
  );
}

/** Removes every release but the current one and those that it can return to. */
export function removeOthers(site: Site): void {
  const current = site.current();
  for (const name of existsSync(site.path("releases")) ? readdirSync(site.path("releases")) : []) {
    if ([current?.number, current?.previous, current?.fallback?.release].includes(Number(name))) continue;
    // Delete the record first, so that a half-deleted folder is never taken for a release.
    rmSync(site.path("releases", name, "release.json"), { force: true });
    rmSync(site.path("releases", name), { recursive: true });
  }
}

/** Lays a release out. Nothing uses it until `switchTo`. */
export function assemble(site: Site, number: number, bundles: InstalledBundle[]): string {
  const folder = site.path("releases", String(number));
  const objects = new Objects(site);
  const { files, links } = contentsOf(bundles);
  const made = new Set<string>();
  const placeFor = (path: string): string => {
    const parent = dirname(join(folder, path));
    if (!made.has(parent)) mkdirSync(parent, { recursive: true });
    made.add(parent);
    return join(folder, path);
  };
  for (const [path, stored] of Object.entries(files)) objects.link(stored, placeFor(path));
  for (const [path, target] of Object.entries(links)) symlinkSync(target, placeFor(path));
  for (const { name, documents } of bundles)
    for (const [filename, bytes] of documents) writeFileSync(placeFor(`bundles/${name}/${filename}`), bytes);
  return folder;
}

/** Whether each file is still the object that it was linked to, or a true copy. */
export async function isWhole(
  site: Site,
  { folder, bundles }: InstalledRelease,
  signal: AbortSignal,
): Promise<boolean> {
  const objects = new Objects(site);
  for (const [path, { sha256 }] of Object.entries(contentsOf(bundles).files)) {
    const status = statSync(join(folder, path), { throwIfNoEntry: false });
    if (!status) return false;
    if (
      status.ino !== statSync(objects.path(sha256)).ino &&
      (await hashFile(join(folder, path), "sha256", signal)) !== sha256
    )
      return false;
  }
  return true;
}

const flush = (site: Site): Promise<string> => runProgram(["sync", "-f", site.prefix]);

export async function seal(
  folder: string,
  { bundles, ...record }: Omit<InstalledReleaseRecord, "format">,
): Promise<void> {
  const named = bundles.map(({ name, id, signer }) => ({ name, id, signer }));
  await writeAtomically(
    join(folder, "release.json"),
    `${JSON.stringify({ format: 1, bundles: named, ...record }, null, 2)}\n`,
  );
}

/** Switches with one atomic rename, after flushing all earlier writes to disk. */
export async function switchTo(site: Site, number: number): Promise<void> {
  rmSync(site.path("current.next"), { force: true });
  symlinkSync(`releases/${number}`, site.path("current.next"));
  await flush(site);
  renameSync(site.path("current.next"), site.path("current"));
  await flush(site);
}
