import semver from "semver";
import type { Affected, Range } from "../../advisories/advisory.js";
import { some } from "../../base/text.js";
import { compareVersions, isVersion } from "./compare.js";
import { boundsOf, describe, locate } from "./range.js";

/**
 * What a range or a list can say of a version, weightiest first. A bare commit range must not overrule a range of
 * versions, and a list of the versions that somebody tried must not overrule a doubt.
 */
const OUTCOMES = ["affected", "unreadable", "outside", "unsettled", "unlisted", "silent"] as const;

export interface Evaluation {
  outcome: (typeof OUTCOMES)[number];
  /** The rest of a sentence whose subject is the component. */
  says: string;
}

function weightiest(evaluations: Evaluation[]): Evaluation {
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

function byRange(entry: Affected, range: Range, ecosystem: string, version: string): Evaluation {
  const places = ordersFor(entry, range, ecosystem, version).map((order) => locate(order, range, version));
  const [place] = places;
  if (place?.within) return { outcome: "affected", says: `lies in the affected range, ${describe(place.within)}` };
  if (place && places.every((other) => other && !other.within)) {
    return { outcome: "outside", says: some(place.spans.map(describe)) };
  }
  const bounds = some(boundsOf(range));
  return { outcome: "unreadable", says: `cannot be put in a sure order with the advisory's versions (${bounds})` };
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
    if (commits.length === 0) return weightiest([]);
    return { outcome: "silent", says: "cannot be placed, since the advisory gives commits and no versions" };
  }
  const listed = `the versions listed as affected (${some(entry.versions)})`;
  // A registry's list is whole. A product's names the versions that were tried, or the tags that a commit range held.
  const partial = entry.ecosystem === "" && (orders.includes(-1) || (!commits.length && orders.includes(undefined)));
  const unfixed = commits.some(({ events }) => !events.some((event) => event.fixed ?? event.last_affected));
  return partial || unfixed || orders.every((order) => order === undefined)
    ? { outcome: "unsettled", says: `is not among ${listed}, but that list may not be whole` }
    : { outcome: "unlisted", says: `is not among ${listed}` };
}

/** What an advisory's entries, all for one component, say of its version. */
export function evaluate(entries: Affected[], ecosystem: string, version: string): Evaluation {
  const evaluations = entries.flatMap((entry) => [
    ...entry.ranges
      .filter(({ type, events }) => type !== "GIT" && events.length > 0)
      .map((range) => byRange(entry, range, ecosystem, version)),
    byList(entry, ecosystem, version),
  ]);
  const chosen = weightiest(evaluations);
  if (chosen.outcome !== "outside") return chosen;
  const spans = new Set(evaluations.flatMap(({ outcome, says }) => (outcome === "outside" ? says : [])));
  return { outcome: "outside", says: `lies outside the affected versions (${[...spans].join("; ")})` };
}
