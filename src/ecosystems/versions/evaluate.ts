import semver from "semver";
import type { Affected, Range } from "../../advisories/advisory.js";
import { some } from "../../base/text.js";
import { compareVersions, isVersion } from "./compare.js";
import { compareKeys, releaseKey } from "./key.js";
import { boundsOf, describe, locate, type RangePosition } from "./range.js";

/**
 * What a range or a list can say of a version, strongest first. A bare commit range must not overrule a range of
 * versions, and a list of the versions that somebody tried must not overrule a doubt.
 */
const OUTCOMES = ["affected", "doubtful", "outside", "unsettled", "unlisted", "silent"] as const;

export interface Evaluation {
  outcome: (typeof OUTCOMES)[number];
  /** The rest of a sentence whose subject is the component. */
  says: string;
}

function strongest(evaluations: Evaluation[]): Evaluation {
  const [first] = evaluations.toSorted((a, b) => OUTCOMES.indexOf(a.outcome) - OUTCOMES.indexOf(b.outcome));
  return first ?? { outcome: "silent", says: "cannot be placed, since the advisory gives no versions for it" };
}

/** The orders that a range may be meant in, the likeliest first. */
function ordersFor(entry: Affected, range: Range, ecosystem: string, version: string): string[] {
  const texts = [version, ...boundsOf(range)];
  const asSemver = range.type === "SEMVER" && texts.every((text) => semver.valid(text)) ? ["npm"] : [];
  const orders = new Set([...asSemver, ecosystem, entry.ecosystem]);
  return [...orders].filter((order) => texts.every((text) => isVersion(order, text)));
}

const numbersOf = (version: string): bigint[] => releaseKey(/\d+(\.\d+)*/.exec(version)?.[0] ?? "0");

/** Why a version that OSV's rules would clear may have the flaw all the same. */
function doubtAbout(
  { spans, looseEnd }: RangePosition,
  entry: Affected,
  order: string,
  version: string,
): string | undefined {
  if (looseEnd) return "lies below an end of the advisory's range that has no start of its own";
  for (const { from = "", through } of spans) {
    const isEarly = compareVersions(order, version, from) === -1;
    if (isEarly && /^v?[\d.]+$/.test(from) && compareKeys(numbersOf(version), numbersOf(from)) === 0) {
      return `is a pre-release of ${from}, the first affected version`;
    }
    const rest = through && version.replace(/^v/, "").split(through.replace(/^v/, ""), 2);
    if (!entry.ecosystem && rest && rest[0] === "" && /^[._+-]/.test(rest[1] ?? "")) {
      return `may be part of ${through}, the last affected version`;
    }
    if (through && /^v?[\d.]+$/.test(through) && compareKeys(numbersOf(version), numbersOf(through)) === 0) {
      return `may be a build of ${through}, the last affected version`;
    }
  }
  return undefined;
}

function byRange(entry: Affected, range: Range, ecosystem: string, version: string): Evaluation {
  const orders = ordersFor(entry, range, ecosystem, version);
  const places = orders.map((order) => locate(order, range, version));
  const [place] = places;
  if (place?.within) return { outcome: "affected", says: `lies in the affected range, ${describe(place.within)}` };
  if (place && places.every((other) => other && !other.within)) {
    const doubt = doubtAbout(place, entry, orders[0] ?? ecosystem, version);
    return doubt ? { outcome: "doubtful", says: doubt } : { outcome: "outside", says: some(place.spans.map(describe)) };
  }
  const bounds = some(boundsOf(range));
  return { outcome: "doubtful", says: `cannot be put in a sure order with the advisory's versions (${bounds})` };
}

function byList(entry: Affected, ecosystem: string, version: string): Evaluation {
  const orders = entry.versions.map((listed) =>
    listed === version
      ? 0
      : (compareVersions(entry.ecosystem, version, listed) ?? compareVersions(ecosystem, version, listed)),
  );
  if (orders.includes(0)) return { outcome: "affected", says: "is listed as affected" };
  const commits = entry.ranges.filter(({ type }) => type === "GIT");
  if (orders.every((order) => order === undefined) && !entry.versions.some((listed) => /\d/.test(listed))) {
    if (commits.length === 0) return strongest([]);
    return { outcome: "silent", says: "cannot be placed, since the advisory gives commits and no versions" };
  }
  const listed = `the versions listed as affected (${some(entry.versions)})`;
  // A repository's tags may be any text, but a version that has no order with this one could be the same release.
  const isUnordered = (other: string, index: number): boolean =>
    orders[index] === undefined && /\d/.test(other) && compareKeys(numbersOf(other), numbersOf(version)) === 0;
  if (entry.versions.some(isUnordered)) {
    return { outcome: "doubtful", says: `cannot be told apart from ${listed}` };
  }
  // A list often names only the versions that were tried. It clears a later one only if it holds the tags before a fix.
  const isFixed = commits.length > 0 && commits.every(({ events }) => events.some((event) => event.fixed));
  return isFixed && orders.includes(1) && !orders.includes(-1)
    ? { outcome: "unlisted", says: `is later than ${listed}, and the advisory names a fix` }
    : { outcome: "unsettled", says: `is not among ${listed}, but that list may not be whole` };
}

/** What an advisory's entries, all for one component, say of its version. */
export function evaluate(entries: Affected[], ecosystem: string, version: string): Evaluation {
  const evaluations = entries.flatMap((entry) => [
    ...entry.ranges
      .filter(({ type, events }) => type !== "GIT" && events.length > 0)
      .map((range) => byRange(entry, range, ecosystem, version)),
    byList(entry, ecosystem, version),
  ]);
  const chosen = strongest(evaluations);
  if (chosen.outcome !== "outside") return chosen;
  const spans = new Set(evaluations.flatMap(({ outcome, says }) => (outcome === "outside" ? says : [])));
  return { outcome: "outside", says: `lies outside the affected versions (${[...spans].join("; ")})` };
}
