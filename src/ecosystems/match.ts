import { type Advisory, type Affected, packageKey } from "../advisories/advisory.js";
import { looseKey } from "../advisories/package-names.js";
import { some } from "../base/text.js";
import type { Component } from "./component.js";
import { isSpeltAlike, productKey, productNames } from "./inventory/products.js";
import { compareVersions, familyOf, isDistribution, isVersion } from "./versions/compare.js";
import { type Evaluation, evaluate } from "./versions/evaluate.js";

export type Standing = "affected" | "not_affected" | "unknown";

export interface Match {
  standing: Standing;
  /** One plain sentence. */
  reason: string;
  /** The fixed versions above the component's, ascending. All that may be, when its version is not known. */
  fixedIn: string[];
}

type MatchedAdvisory = Pick<Advisory, "affected"> & Partial<Pick<Advisory, "id" | "aliases">>;
type MatchedComponent = Pick<Component, "ecosystem" | "name" | "version" | "atLeast" | "backports">;

/** OSS-Fuzz is no registry: it names projects. */
const PRODUCT_ECOSYSTEMS = ["", "OSS-Fuzz"];

const STANDINGS: Record<Evaluation["outcome"], Standing> = {
  affected: "affected",
  outside: "not_affected",
  unlisted: "not_affected",
  doubtful: "unknown",
  unsettled: "unknown",
  silent: "unknown",
};

/** Undefined when the advisory does not name the component. */
export function standingOf(advisory: MatchedAdvisory, component: MatchedComponent): Match | undefined {
  const match = byVersion(advisory, component);
  const backport = backportOf(advisory, component);
  if (!match || !backport || match.standing === "not_affected") return match;
  const subject = `${component.name} ${component.version}`;
  return backport.isWhole
    ? { ...match, standing: "not_affected", reason: `${subject} has upstream's fix as a backport.` }
    : { ...match, standing: "unknown", reason: `${subject} has a backport, which is not known to be the whole fix.` };
}

export function backportOf(
  { id, aliases = [] }: MatchedAdvisory,
  { backports }: MatchedComponent,
): { isWhole: boolean } | undefined {
  return backports?.find(({ ids }) => ids.some((each) => each === id || aliases.includes(each)));
}

function byVersion(advisory: MatchedAdvisory, component: MatchedComponent): Match | undefined {
  const family = familyOf(component.ecosystem);
  const own = family ? advisory.affected.filter((entry) => familyOf(entry.ecosystem) === family) : [];
  const asPackage = byPackage(own, component);
  // A package of type declarations holds none of the code of the package that it describes.
  if (asPackage || component.name.startsWith("@types/")) return asPackage;
  const product = productKey(component.name);
  const entries = advisory.affected
    .filter(
      ({ ecosystem, name }) =>
        (family ? !ecosystem : PRODUCT_ECOSYSTEMS.includes(ecosystem)) && productKey(name) === product,
    )
    .map((entry) => ({ ...entry, ecosystem: "" }));
  if (entries.length === 0) return undefined;
  const match = byProduct(entries, component);
  if (own.length === 0 || match.standing !== "affected") return match;
  const others = some([...new Set(own.map(({ name }) => name))]);
  return unknownMatch(
    entries,
    component,
    `has an affected product's name, but in ${family} the advisory names only ${others}`,
  );
}

/** The keys under which the advisories that may name a component are stored. */
export function lookupNames(component: Pick<Component, "ecosystem" | "name">): [ecosystem: string, name: string][] {
  const { ecosystem, name } = component;
  const own = ecosystem ? [...new Set([ecosystem, familyOf(ecosystem)])] : [];
  const keys = (where: string[], names: string[]): [string, string][] =>
    where.flatMap((place) => names.map((spelling): [string, string] => [place, spelling]));
  return [
    ...keys(own, [...new Set([name, looseKey(ecosystem, name)])]),
    ...keys(ecosystem ? [""] : PRODUCT_ECOSYSTEMS, productNames(name)),
  ];
}

function byPackage(own: Affected[], component: MatchedComponent): Match | undefined {
  const { ecosystem, name } = component;
  const named = own.filter((entry) => packageKey(ecosystem, entry.name) === packageKey(ecosystem, name));
  if (named.length === 0) return byPartOfName(own, component);
  const startsAlike = (a: string, b: string): boolean => `${a}:`.startsWith(`${b}:`) || `${b}:`.startsWith(`${a}:`);
  const entries = named.filter((entry) => startsAlike(entry.ecosystem, ecosystem));
  const releases = [...new Set(named.map((entry) => entry.ecosystem))];
  if (entries.length === 0)
    return unknownMatch([], component, `is from ${ecosystem}, and the advisory covers only ${some(releases)}`);
  const standings = releases
    .map((release) => entries.filter((entry) => entry.ecosystem === release))
    .flatMap((group) => (group.length > 0 ? judge(group, component).standing : []));
  if (isDistribution(ecosystem) && new Set(standings).size > 1) {
    return unknownMatch(entries, component, `stands differently in ${some(releases)}, and its release is not known`);
  }
  return judge(entries, component);
}

/** A jar may be known by its artifact alone, and an advisory may misspell a name, or name a Go package for its module. */
function byPartOfName(own: Affected[], component: MatchedComponent): Match | undefined {
  const { ecosystem, name } = component;
  const artifacts = own.filter((entry) => ecosystem === "Maven" && entry.name.endsWith(`:${name}`));
  if (artifacts.length > 0) return judge(artifacts, component, "; the match is by artifact name");
  const alike = own.filter((entry) => looseKey(ecosystem, entry.name) === looseKey(ecosystem, name));
  // Go's advisories list each major version that they mean, so one that lists any with its suffix means no others.
  if (alike.length > 0 && !alike.some((entry) => ecosystem === "Go" && /\/v\d+$/.test(entry.name))) {
    const match = judge(alike, component);
    if (match.standing === "not_affected") return match;
    return unknownMatch(alike, component, `may be the ${alike[0]?.name} that the advisory names`);
  }
  const isWithin = (path: string, module: string): boolean =>
    path.startsWith(`${module}/`) && !/^v\d+(\/|$)/.test(path.slice(module.length + 1));
  const modules = ecosystem === "Go" ? [name, name.replace(/\/v\d+$/, "")] : [];
  const inner = own.find((entry) => modules.some((module) => isWithin(entry.name, module)));
  return inner && unknownMatch([], component, `may hold ${inner.name}, which the advisory names`);
}

function byProduct(entries: Affected[], component: MatchedComponent): Match {
  const note = "; the match is by product name";
  if (isDistribution(component.ecosystem) || /[-.]\d{14}-[\da-f]{12}/.test(component.version ?? "")) {
    return unknownMatch(entries, component, `is not numbered as the product's own releases are${note}`);
  }
  const match = judge(entries, component, note);
  const mayBeWrapper = component.ecosystem && !entries.some(({ name }) => isSpeltAlike(name, component.name));
  return mayBeWrapper && match.standing === "not_affected"
    ? unknownMatch(entries, component, `may wrap ${entries[0]?.name} and be numbered apart from it${note}`)
    : match;
}

function judge(entries: Affected[], component: MatchedComponent, note = ""): Match {
  const { ecosystem, version } = component;
  if (version === null && component.atLeast) return byLowestVersion(entries, component, component.atLeast, note);
  if (version === null) return unknownMatch(entries, component, `has no version that a file settles${note}`);
  const isListed = entries.some((entry) => entry.versions.includes(version));
  if (!isVersion(ecosystem, version) && !isListed) {
    return unknownMatch(entries, component, `does not have a version that can be put in order${note}`);
  }
  // A local build, such as 2.1.0+cpu, has the flaws of its release.
  const release = ecosystem === "PyPI" && !isListed ? version.replace(/\+.*/s, "") : version;
  const { outcome, says } = evaluate(entries, ecosystem, release);
  return { ...unknownMatch(entries, component, says + note), standing: STANDINGS[outcome] };
}

/** A component with only a lowest version is clear if that version is, and no affected one comes after it. */
function byLowestVersion(entries: Affected[], component: MatchedComponent, floor: string, note: string): Match {
  const { ecosystem } = component;
  const starts = entries.flatMap(({ ranges, versions }) => [
    ...versions,
    ...ranges.flatMap(({ type, events }) =>
      type === "GIT" ? [] : events.flatMap(({ introduced }) => introduced ?? []),
    ),
  ]);
  const later = starts.filter((start) => start !== "0" && (compareVersions(ecosystem, start, floor) ?? 1) > 0);
  const { outcome, says } = evaluate(entries, ecosystem, floor);
  if (outcome === "outside" && later.length === 0) {
    return {
      ...unknownMatch(entries, component, `is ${floor} or later, which ${says}${note}`),
      standing: "not_affected",
    };
  }
  const advice = ecosystem === "Go" ? "; a toolchain line in go.mod would settle which" : "";
  return unknownMatch(entries, component, `may be any release from ${floor} on, and not all are clear${note}${advice}`);
}

function unknownMatch(entries: Affected[], component: MatchedComponent, says: string): Match {
  const subject = [component.name, component.version].filter(Boolean).join(" ");
  return { standing: "unknown", reason: `${subject} ${says}.`, fixedIn: fixesOf(entries, component) };
}

function fixesOf(entries: Affected[], { ecosystem, version, atLeast }: MatchedComponent): string[] {
  const compare = (a: string, b: string): number | undefined =>
    compareVersions(ecosystem, a, b) ?? compareVersions("", a, b);
  return entries
    .flatMap(({ ranges }) => ranges.flatMap(({ type, events }) => (type === "GIT" ? [] : events)))
    .flatMap(({ fixed }) =>
      fixed && compare(fixed, fixed) === 0 && (compare(fixed, version ?? atLeast ?? "") ?? 1) > 0 ? fixed : [],
    )
    .sort((a, b) => compare(a, b) ?? 0)
    .filter((fixed, index, all) => compare(fixed, all[index - 1] ?? "") !== 0);
}
