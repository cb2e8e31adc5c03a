import type { Advisories } from "../../advisories/advisories.js";
import type { Advisory } from "../../advisories/advisory.js";
import type { Tree } from "../../base/tree.js";
import type { Component } from "../../ecosystems/component.js";
import { inventory } from "../../ecosystems/inventory/inventory.js";
import { distinct } from "../../ecosystems/locked.js";
import { lookupNames, standingOf } from "../../ecosystems/match.js";
import type { Resolutions } from "../../projects/resolved.js";
import type { PackageStore } from "../package-store.js";
import type { Proposal } from "./proposal.js";
import type { CaseSubject } from "./subject.js";

/** The releases that the site has stored, and the advisories that say which of them have flaws. */
export interface KnownReleases {
  packages: PackageStore;
  advisories: Advisories;
}

type PackageRelease = Pick<Component, "ecosystem" | "name" | "version">;

/** The imported advisories, besides the case's own, that say a release is affected. */
function otherAdvisories(
  { advisory }: CaseSubject,
  { advisories }: KnownReleases,
  release: PackageRelease,
): Advisory[] {
  const naming = lookupNames(release).flatMap((names) => advisories.naming(...names));
  return distinct(naming, ({ id }) => id).filter(
    (other) => other.id !== advisory?.id && !other.withdrawn && standingOf(other, release)?.standing === "affected",
  );
}

/** The part of a version that stays the same between compatible releases. */
const releaseLineOf = (version: string): string | undefined => /^v?(0\.\d+|\d+)/.exec(version)?.[1];

/** Of fixed releases in ascending order, puts first those in the nearest one's line that have no other known flaw. */
export function cleanFirst<T extends PackageRelease & { version: string }>(
  subject: CaseSubject,
  known: KnownReleases,
  releases: T[],
): T[] {
  const nearestLine = releaseLineOf(releases[0]?.version ?? "");
  const clean = releases.filter(
    (each) => releaseLineOf(each.version) === nearestLine && otherAdvisories(subject, known, each).length === 0,
  );
  return [...clean, ...releases.filter((each) => !clean.includes(each))];
}

function releasesIn(components: Component[], resolutions: Resolutions): PackageRelease[] {
  const resolved = [...resolutions].flatMap(([{ manager }, { releases }]) =>
    releases.map((release) => ({ ...release, ecosystem: manager.ecosystem })),
  );
  return [...components, ...resolved].map(({ ecosystem, name, version }) => ({ ecosystem, name, version }));
}

/** The releases that the patched source uses and the source does not. */
export function introducedBy(
  before: { components: Component[]; resolutions: Resolutions },
  patched: Tree,
  taken: Proposal[],
): PackageRelease[] {
  const existing = new Set(releasesIn(before.components, before.resolutions).map((each) => JSON.stringify(each)));
  const resolutions = new Map(taken.flatMap(({ resolves }) => [...(resolves ?? [])]));
  const now = [
    ...releasesIn(inventory(patched).components, resolutions),
    ...taken.flatMap(({ release }) => release ?? []),
  ];
  return distinct(now).filter((each) => each.version !== null && !existing.has(JSON.stringify(each)));
}

export function flawsOf(subject: CaseSubject, known: KnownReleases, introduced: PackageRelease[]): string[] {
  return introduced.flatMap((release) =>
    otherAdvisories(subject, known, release).map(
      ({ id, cvss }) =>
        `The patch brings in ${release.name} ${release.version}, which ${id}${cvss === null ? "" : ` (CVSS ${cvss})`} affects.`,
    ),
  );
}
