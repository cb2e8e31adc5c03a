import { z } from "zod";
import { type Advisory, packageKey } from "../advisories/advisory.js";
import { sha256 } from "../base/hash.js";
import type { Component } from "../ecosystems/component.js";
import { repositoryOf, reviewIn } from "../ecosystems/git/forges.js";
import { productKey } from "../ecosystems/inventory/products.js";
import { distinct } from "../ecosystems/locked.js";
import { standingOf } from "../ecosystems/match.js";
import { compareVersions } from "../ecosystems/versions/compare.js";
import { rigDriverFor } from "./drivers/index.js";

const MOST_LINKS = 40;
/** A site's own advisories, and so its own packages, have other ids. */
const PUBLIC_ID = /^(CVE|GHSA|GO|PYSEC|OSV|SNYK)-/;
const name = z.string().regex(/^[\w@][\w@./:+~!-]{0,299}$/);

/** Asks the connected side for the history of one fix. It holds only what the public advisory says. */
export const proofOrderSchema = z.strictObject({
  ids: z.array(name).min(1).max(50).describe("The advisory's id, then its aliases"),
  ecosystem: z.string().max(40),
  name,
  fixed: name.describe("The release that the advisory names as fixed"),
  links: z
    .array(z.strictObject({ type: z.string().max(40), url: z.string().max(500) }))
    .max(MOST_LINKS)
    .default([]),
});
export type ProofOrder = z.infer<typeof proofOrderSchema>;

/** The id under which a site records that the order has been answered. */
export const markOf = ({ ids, ecosystem, name, fixed, links }: ProofOrder): string =>
  sha256(JSON.stringify(["proof", ids[0], ecosystem, packageKey(ecosystem, name), fixed, links])).slice(0, 16);

function linksOf({ references, affected }: Advisory): ProofOrder["links"] {
  const ranges = affected.flatMap((entry) => entry.ranges).filter(({ type }) => type === "GIT");
  const ofRanges = ranges.flatMap(({ repo = "", events }) => [
    { type: "PACKAGE", url: repo },
    ...events.flatMap(({ fixed }) => (fixed ? { type: "WEB", url: `${repositoryOf(repo)}/commit/${fixed}` } : [])),
  ]);
  const all = [...references, ...ofRanges].filter(
    ({ type, url }) => type !== "INTRODUCED" && (repositoryOf(url) || reviewIn(url)),
  );
  return distinct(all.map(({ type, url }) => ({ type, url }))).slice(0, MOST_LINKS);
}

/** For the first fixed release above a component's version, or else for the last one. With no version, for each. */
export function ordersFor(
  advisory: Advisory,
  component: Pick<Component, "ecosystem" | "name" | "version">,
): ProofOrder[] {
  const { ecosystem, version } = component;
  // A component may match by a part of its name, and the whole may be private.
  const keyOf = (each: string): string => (ecosystem ? packageKey(ecosystem, each) : productKey(each));
  const name = advisory.affected.find(
    (each) => each.ecosystem === ecosystem && keyOf(each.name) === keyOf(component.name),
  )?.name;
  const ids = [advisory.id, ...advisory.aliases].filter((id) => PUBLIC_ID.test(id));
  if (!name || (ecosystem && !rigDriverFor(ecosystem)) || name === "stdlib") return [];
  const all = standingOf(advisory, { ecosystem, name, version: null })?.fixedIn ?? [];
  const above = all.filter((fixed) => version !== null && (compareVersions(ecosystem, fixed, version) ?? 0) > 0);
  const chosen = version === null ? all.slice(-3) : [above[0] ?? all.at(-1) ?? []].flat();
  return chosen.flatMap((release) => {
    const fixed = ecosystem === "Go" ? release.replace(/^v?/, "v") : release;
    const order = { ids, ecosystem, name, fixed, links: linksOf(advisory) };
    return proofOrderSchema.safeParse(order).data ?? [];
  });
}

export const allOrdersFor = (advisory: Advisory): ProofOrder[] =>
  distinct(advisory.affected.flatMap(({ ecosystem, name }) => ordersFor(advisory, { ecosystem, name, version: null })));
