import { z } from "zod";
import type { Affected } from "../advisory.js";
import { withRegistryName } from "../package-names.js";
import { type Cvss, type FeedRecord, highestCvss } from "../record.js";
import { configurations } from "./cpe.js";
import { affectedVersions, versionSchema } from "./cve-versions.js";
import { cvssOf } from "./cvss.js";
import { cveId, cwesIn, date, english, isObject, listOf, repositoryName, taggedReferences, text } from "./fields.js";
import { ecosystemAt, type PackageName, packageAt } from "./registries.js";

/** Reads as one affected entry with no bounds, which covers every version. */
const UNREADABLE = [versionSchema.parse({})];

const productSchema = z.object({
  product: text,
  packageName: text,
  collectionURL: text,
  packageURL: text,
  repo: text,
  defaultStatus: text,
  versions: listOf(versionSchema).catch(UNREADABLE),
});
type Product = z.infer<typeof productSchema>;

const containerSchema = z.object({
  title: text,
  descriptions: english,
  rejectedReasons: english,
  affected: listOf(productSchema),
  cpeApplicability: configurations.catch([]),
  metrics: z.array(z.unknown()).catch([]),
  problemTypes: listOf(z.object({ descriptions: listOf(z.object({ cweId: text, description: text })) })).catch([]),
  references: taggedReferences.catch([]),
  providerMetadata: z.object({ dateUpdated: date }).nullish().catch(null),
});
const cveSchema = z.object({
  cveMetadata: z.object({
    cveId,
    state: text.transform((state) => state.toUpperCase()),
    datePublished: date.catch(null),
    dateUpdated: date,
    dateRejected: date.catch(null),
  }),
  containers: z.object({ cna: containerSchema.optional(), adp: listOf(containerSchema) }).nullish(),
});

function namesOf({ product, packageName, collectionURL, packageURL, repo }: Product): PackageName[] {
  const ecosystem = ecosystemAt(collectionURL);
  const named = packageAt(packageURL);
  if (named?.ecosystem) return [named];
  // A CNA may give the registry's name as the product, and a module's or a short one as the package.
  const isPackageToo = (ecosystem === "npm" || ecosystem === "PyPI") && /^[@a-z][a-z\d._/-]*$/.test(product);
  const packages = new Set([packageName, ...(isPackageToo && product !== "n/a" ? [product] : [])]);
  if (ecosystem && packageName) return [...packages].map((name) => ({ ecosystem, name }));
  const names = [product, packageName, named?.name ?? "", repositoryName(repo)];
  const real = names.filter((name) => !/^(n\/a|unknown|unspecified|)$/i.test(name));
  return [...new Map(real.reverse().map((name) => [name.toLowerCase(), { ecosystem: "", name }])).values()].reverse();
}

function affectedOf(product: Product): Affected[] {
  const found = affectedVersions(product.versions, product.defaultStatus.toLowerCase(), product.repo);
  return found.ranges.length + found.versions.length > 0
    ? namesOf(product).map((name) => withRegistryName({ ...name, ...found }))
    : [];
}

function scoresOf(metric: unknown): (Cvss | null)[] {
  return Object.entries(isObject(metric) ? metric : {}).map(([key, data]) =>
    /^cvssV[234]_\d$/.test(key) && isObject(data)
      ? cvssOf(Number(key[5]), data.baseScore, text.parse(data.vectorString))
      : null,
  );
}

export function readCve(value: unknown): FeedRecord {
  const { cveMetadata: metadata, containers } = cveSchema.parse(value);
  const withdrawn = metadata.state === "REJECTED";
  const cna = containers?.cna;
  if (!cna && !withdrawn) throw new Error(metadata.state === "RESERVED" ? "it is only reserved" : "it has no CNA part");
  const all = [...(cna ? [cna] : []), ...(containers?.adp ?? [])];
  const problems = all.flatMap(({ problemTypes }) => problemTypes.flatMap(({ descriptions }) => descriptions));
  const dates = [metadata.dateRejected, metadata.datePublished, ...all.map((one) => one.providerMetadata?.dateUpdated)];
  const latest = dates.flatMap((time) => time ?? []).sort();
  return {
    feed: "cve",
    id: metadata.cveId,
    aliases: [],
    // An ADP's title names the ADP, and not the flaw.
    summary: cna?.title ?? "",
    details: cna?.rejectedReasons || cna?.descriptions || "",
    withdrawn,
    published: metadata.datePublished,
    modified: metadata.dateUpdated ?? latest.at(-1) ?? null,
    cvss: highestCvss(all.flatMap(({ metrics }) => metrics.flatMap(scoresOf))),
    cwe: cwesIn(problems.map(({ cweId, description }) => cweId || description)),
    affected: all.flatMap(({ affected, cpeApplicability }) => [...affected.flatMap(affectedOf), ...cpeApplicability]),
    references: all.flatMap(({ references }) => references),
  };
}
