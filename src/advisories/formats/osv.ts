import { z } from "zod";
import type { Affected, Range } from "../advisory.js";
import { isKnownEcosystem, spelledEcosystem } from "../ecosystem-names.js";
import { withRegistryName } from "../package-names.js";
import { type FeedRecord, highestCvss, isCve } from "../record.js";
import { cvssOf } from "./cvss.js";
import { cwesIn, date, EVERY_VERSION, isObject, listOf, repositoryName, text } from "./fields.js";
import { packageAt } from "./registries.js";

const ID = /^[!-~]{1,200}$/;
const MAX_ALIASES = 1000;
const MAX_REPOSITORIES = 50;
const EVENTS = ["introduced", "fixed", "last_affected", "limit"];

const severity = listOf(z.object({ type: text, score: z.unknown() })).catch([]);
const entrySchema = z.object({
  package: z.object({ ecosystem: text, name: text, purl: text }).nullish(),
  ranges: z.unknown().optional(),
  versions: z.unknown().optional(),
  severity,
});
const osvSchema = z.object({
  id: z.string().trim().regex(ID, "not an id"),
  aliases: listOf(text).or(
    z
      .string()
      .trim()
      .transform((alias) => [alias]),
  ),
  summary: text,
  details: text,
  published: date.catch(null),
  modified: date,
  withdrawn: date,
  severity,
  affected: listOf(entrySchema),
  references: listOf(z.object({ type: text, url: text })).catch([]),
  database_specific: z
    .object({ cwe_ids: listOf(text) })
    .nullish()
    .catch(null),
});

/**
 * Any JSON may have an `id`. So a record needs a key typical of OSV, or else an id like an advisory's and no key but
 * OSV's.
 */
export function isOsv(value: Record<string, unknown>): boolean {
  if ("id" in value && ["modified", "affected", "aliases", "schema_version"].some((key) => key in value)) return true;
  const keys = [...Object.keys(osvSchema.shape), "related", "upstream", "credits"];
  return /^[a-z]\w*-\w/i.test(text.parse(value.id)) && Object.keys(value).every((key) => keys.includes(key));
}

function normalisedId(id: string): string {
  if (isCve(id)) return id.toUpperCase();
  return /^GHSA-/i.test(id) ? `GHSA-${id.slice(5).toLowerCase()}` : id;
}

const isVersion = (value: unknown): value is string => typeof value === "string" && value.trim() !== "";

/** A range that breaks the schema covers every version. That includes a number, which may have been 1.10. */
function rangeOf(range: unknown): Range {
  if (!isObject(range) || !Array.isArray(range.events) || !range.events.every(isObject)) return EVERY_VERSION;
  const type = (["SEMVER", "ECOSYSTEM", "GIT"] as const).find(
    (known) => known === text.parse(range.type).toUpperCase(),
  );
  const pairs = range.events.flatMap((event) => Object.entries(event)).filter(([, at]) => at !== null && at !== "");
  const events: Range["events"] = [];
  for (const [kind, at] of pairs) {
    if (!EVENTS.includes(kind) || !(isVersion(at) || at === 0)) return EVERY_VERSION;
    events.push({ [kind]: String(at).trim() });
  }
  if (!type) return EVERY_VERSION;
  if (!events.some(({ introduced }) => introduced)) events.unshift({ introduced: "0" });
  return typeof range.repo === "string" ? { type, repo: range.repo, events } : { type, events };
}

function affectedOf(entry: z.infer<typeof entrySchema>): Affected[] {
  const ranges = [entry.ranges ?? []].flat().map(rangeOf);
  const listed = [entry.versions ?? []].flat();
  const versions = listed.filter(isVersion);
  if (versions.length < listed.length || ranges.length + versions.length === 0) ranges.push(EVERY_VERSION);
  const { ecosystem = "", name = "", purl = "" } = entry.package ?? {};
  // osv.dev files a repository under the ecosystem GIT, with its address as the name.
  if (ecosystem === "GIT" && name) return [{ ecosystem: "", name: repositoryName(name), ranges, versions }];
  const named = ecosystem && name ? { ecosystem: spelledEcosystem(ecosystem), name } : packageAt(purl);
  if (named || name) return [{ ecosystem: "", name, ...named, ranges, versions }];
  const repositories = new Set(ranges.flatMap(({ repo }) => repo || []));
  if (repositories.size > MAX_REPOSITORIES) throw new Error(`an entry has more than ${MAX_REPOSITORIES} repositories`);
  return [...repositories].map((repository) => ({
    ecosystem: "",
    name: repositoryName(repository),
    ranges: ranges.filter(({ repo }) => !repo || repo === repository),
    versions,
  }));
}

export function readOsv(value: unknown, leftOut: (reason: string) => void): FeedRecord {
  const osv = osvSchema.parse(value);
  if (osv.aliases.length > MAX_ALIASES) throw new Error(`it has more than ${MAX_ALIASES} aliases`);
  // A placeholder such as N/A would join every record that uses it.
  const aliases = osv.aliases.filter((alias) => ID.test(alias) && /[\dA-Z][-:][\dA-Z]/i.test(alias));
  if (aliases.length < osv.aliases.filter(Boolean).length) leftOut("an alias that is not an id is left out");
  const affected = osv.affected.map(affectedOf);
  if (affected.some(({ length }) => length === 0)) leftOut("an entry that names no package or repository is left out");
  for (const ecosystem of new Set(affected.flat().map((entry) => entry.ecosystem)))
    if (ecosystem && !isKnownEcosystem(ecosystem))
      leftOut(
        `the ecosystem ${JSON.stringify(ecosystem.slice(0, 60))} is not known, so no scan will match its packages`,
      );
  const scores = [...osv.severity, ...osv.affected.flatMap((entry) => entry.severity)]
    .filter(({ type }) => /^CVSS_V[234]$/.test(type))
    .map(({ type, score }) => cvssOf(Number(type.at(-1)), score, text.parse(score)));
  return {
    feed: "osv",
    id: normalisedId(osv.id),
    aliases: aliases.map(normalisedId),
    summary: osv.summary,
    details: osv.details,
    withdrawn: osv.withdrawn !== null,
    published: osv.published,
    modified: osv.modified ?? osv.withdrawn ?? osv.published,
    cvss: highestCvss(scores),
    cwe: cwesIn(osv.database_specific?.cwe_ids ?? []),
    affected: affected.flat().map(withRegistryName),
    references: osv.references.filter(({ url }) => url).map(({ type, url }) => ({ type: type || "WEB", url })),
  };
}
