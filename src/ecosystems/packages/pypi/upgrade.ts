import type { Depot, Package } from "../../component.js";
import { rewrite, spliced, textAt } from "../draft.js";
import { refuseForeign } from "../foreign.js";
import { connected, type Draft, type Move, Refusal, toSupply } from "../outcome.js";
import { firstUsable } from "./distribution.js";
import { moved, withHashedPin } from "./edit.js";
import { comesWithImage, needsOf, releasesIn } from "./install.js";
import { allows, holds } from "./platform.js";
import { type Listing, listingsIn, projectOf, type Wanted, wantedIn } from "./project.js";
import { keyOf, pinOf, type Requirement, requirementsIn } from "./requirement.js";
import { alreadyIn } from "./site.js";

const digestsOf = (release: Package, depot: Depot): string[] =>
  [...new Set([release, ...releasesIn(depot, release.name, `==${release.version}`)].map((it) => it.sha256))].sort();

/** Moves each requirement that pins `old`; or, with no old version, each range. Returns the notes. */
function repin(draft: Draft, listings: Listing[], old: string | null, release: Package, depot: Depot): string[] {
  const [key, { version }] = [keyOf(release.name), release];
  const isOld = (pin: string | null | undefined): boolean => (old ? !!pin && allows(`==${old}`, pin) : !pin);
  return listings.flatMap(({ path, role, reading }) => {
    const named = (reading.dependencies ?? []).filter(({ name }) => keyOf(name) === key);
    if (role === "lockfile") {
      if (named.some((it) => !old || isOld(it.version))) refuseForeign(path, release);
      return [];
    }
    const notes: string[] = [];
    rewrite(draft, path, (text) => {
      const own = requirementsIn(path, text).filter((it) => it.key === key && (role === "pins" || it.range));
      if (own.some(({ isLink }) => isLink))
        throw new Refusal(`${path} takes ${key} from an address. Pin a release there.`);
      const chosen = own.filter((it) => isOld(pinOf(it)));
      for (const { range } of own.filter((it) => pinOf(it) && !chosen.includes(it)))
        notes.push(`${path} also has ${key}${range}, which stays.`);
      if (chosen.some(({ hashes }) => hashes.length > 0))
        notes.push(`${path} has hashes only for the archives of ${key} ${version} that were carried in.`);
      const edited = spliced(
        text,
        chosen.flatMap((it) => moved(text, it, version, digestsOf(release, depot))),
      );
      const excludes = (it: Requirement): boolean => it.key === key && holds(it.marker) && !allows(it.range, version);
      const cap = requirementsIn(path, edited).find((it) => excludes(it) && (pinOf(it) ?? version) === version);
      if (cap)
        throw new Refusal(`${path} asks for ${key}${cap.range}, which excludes ${version}. Widen that range first.`);
      return edited;
    });
    return notes;
  });
}

/** pip refuses a set of pins in which one package's range for another is not met. */
async function refuseConflicts(wanted: Wanted[], moves: Map<string, Package>, depot: Depot): Promise<void> {
  for (const parent of wanted.filter((it) => pinOf(it) && !moves.has(it.key))) {
    const found = await firstUsable(releasesIn(depot, parent.key, parent.range), depot);
    for (const { key, range } of found ? needsOf(found, parent.extras) : []) {
      const version = moves.get(key)?.version;
      if (version && !allows(range, version))
        throw new Refusal(
          `${parent.key} ${pinOf(parent)} needs ${key}${range}, which excludes ${version}. Upgrade ${parent.key} first.`,
        );
    }
  }
}

export async function upgradePypi(draft: Draft, { component, release, depot }: Move): Promise<string[]> {
  // pip-compile would undo the change if the file that it compiles kept the old pin.
  const named = [component.file, component.file.replace(/\.txt$/, ".in")];
  const listings = listingsIn(draft, projectOf(component.file), named);
  const wanted = wantedIn(listings).filter(({ marker }) => holds(marker));
  const notes = repin(draft, listings, component.version, release, depot);
  if (listings.every(({ path, text }) => textAt(draft, path) === text))
    throw new Refusal(
      `${component.file} has no requirement of ${release.name} ${component.version ?? "with a range"} that can be moved. Pin it as ${release.name}==VERSION.`,
    );
  const hashed = wanted.some(({ hashes }) => hashes.length > 0)
    ? listings.find(({ path, text }) => text.includes("--hash") && textAt(draft, path) !== text)
    : undefined;
  const [moves, lacking, present] = [new Map([[keyOf(release.name), release]]), [] as string[], alreadyIn(draft)];
  for (const [parent, step] of moves) {
    const found = await firstUsable([step], depot);
    const extras = wanted.flatMap((it) => (it.key === parent ? it.extras : []));
    for (const need of found ? needsOf(found, extras) : []) {
      const { key, range } = need;
      const pin = wanted.flatMap((it) => (it.key === key && pinOf(it)) || [])[0];
      const settled = moves.get(key)?.version ?? pin ?? present.get(key)?.version;
      if (settled ? allows(range, settled) : comesWithImage(need)) continue;
      if (moves.has(key)) throw connected(component.file, `pip-compile --upgrade-package ${release.name}`);
      const releases = releasesIn(depot, key, range);
      const least = releases.find(({ version }) => version === releases.at(-1)?.version);
      if (!least) lacking.push(key + range);
      else if (pin) {
        notes.push(`${key} goes from ${pin} to ${least.version}, since ${parent} needs ${range}.`);
        notes.push(...repin(draft, listings, pin, least, depot));
        moves.set(key, least);
      } else if (hashed) {
        rewrite(draft, hashed.path, (text) => withHashedPin(text, key, least.version, digestsOf(least, depot)));
        notes.push(`New dependency: ${key}==${least.version}.`);
        moves.set(key, least);
      }
    }
  }
  if (lacking.length > 0) throw toSupply(release, lacking);
  await refuseConflicts(wanted, moves, depot);
  return notes;
}
