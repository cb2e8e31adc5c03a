import type { Advisory, AdvisoryLine } from "./advisory.js";
import { withRegistryName } from "./package-names.js";
import { type FeedRecord, highestCvss, isCve, namesOf } from "./record.js";

/** The feeds, in the order in which their text is preferred. */
const FEEDS = ["osv", "cve", "nvd", "kev"];
const SUMMARY_LENGTH = 200;

const isGhsa = ({ id }: FeedRecord): boolean => id.startsWith("GHSA-");

/** An order that depends on the records alone, so that the order of import never changes the result. */
export function byPreference(a: FeedRecord, b: FeedRecord): number {
  return (
    Number(a.withdrawn) - Number(b.withdrawn) ||
    FEEDS.indexOf(a.feed) - FEEDS.indexOf(b.feed) ||
    Number(isGhsa(b)) - Number(isGhsa(a)) ||
    (a.id < b.id ? -1 : 1)
  );
}

function distinct<T>(items: T[], keyOf: (item: T) => string): T[] {
  const found = new Map<string, T>();
  for (const item of items) {
    const key = keyOf(item);
    if (!found.has(key)) found.set(key, item);
  }
  return [...found.values()];
}

/** Withdrawn records are used only when no live one describes the flaw. A KEV entry does not describe it. */
export function speaking(records: FeedRecord[]): FeedRecord[] {
  const live = records.some(({ feed, withdrawn }) => feed !== "kev" && !withdrawn);
  return records.filter(({ withdrawn }) => !(live && withdrawn)).sort(byPreference);
}

function isWithdrawn(records: FeedRecord[]): boolean {
  const cve = records.find(({ feed }) => feed === "cve");
  const nvd = records.find(({ feed }) => feed === "nvd");
  // NVD copies the CVE list, so a later record there has restored the CVE.
  if (cve?.withdrawn || (nvd?.withdrawn && (cve?.modified ?? "") <= (nvd.modified ?? ""))) return true;
  const describing = records.filter(({ feed }) => feed !== "kev");
  return describing.length > 0 && describing.every(({ withdrawn }) => withdrawn);
}

/** The aliases of a record of several CVEs are left out, as it does not say which belongs to which. */
function aliasesOf(id: string, records: FeedRecord[]): string[] {
  const sorted = records.toSorted(byPreference);
  const single = sorted.filter((record) => namesOf(record).filter(isCve).length < 2);
  const names = [...sorted.map((record) => record.id), ...single.flatMap(({ aliases }) => aliases)];
  return distinct(names, (name) => name.toUpperCase())
    .filter((name) => !isCve(name) && name.toUpperCase() !== id.toUpperCase())
    .sort();
}

function summaryFrom(details: string): string {
  const text = details.slice(0, 4 * SUMMARY_LENGTH).replace(/\s+/g, " ");
  if (text.length <= SUMMARY_LENGTH) return text;
  const space = text.lastIndexOf(" ", SUMMARY_LENGTH - 1);
  return `${text.slice(0, space > 0 ? space : SUMMARY_LENGTH - 1)}…`;
}

const detailsOf = (records: FeedRecord[]): string => records.find(({ details }) => details)?.details ?? "";

export function mergeLine(id: string, records: FeedRecord[]): Omit<AdvisoryLine, "epss"> {
  const usedRecords = speaking(records);
  const describing = records.filter(({ feed }) => feed !== "kev");
  return {
    id,
    aliases: aliasesOf(id, records),
    summary: usedRecords.find(({ summary }) => summary)?.summary ?? summaryFrom(detailsOf(usedRecords)),
    withdrawn: isWithdrawn(records),
    published: describing.flatMap(({ published }) => published ?? []).sort()[0] ?? null,
    kev: describing.length < records.length,
    cvss: highestCvss(usedRecords.map(({ cvss }) => cvss))?.score ?? null,
  };
}

export function mergeAdvisory(line: AdvisoryLine, records: FeedRecord[]): Advisory {
  const usedRecords = speaking(records);
  const affected = usedRecords.flatMap((record) => record.affected.map(withRegistryName));
  const references = usedRecords.flatMap((record) => record.references);
  const dates = records.flatMap(({ modified }) => modified ?? []);
  const feeds = FEEDS.filter((name) => records.some(({ feed }) => feed === name));
  // Feeds may give one URL different types, and FIX is the type that callers look for.
  const fixes = new Set(references.filter(({ type }) => type === "FIX").map(({ url }) => url));
  return {
    ...line,
    details: detailsOf(usedRecords),
    modified: dates.sort().at(-1) ?? null,
    cwe: [...new Set(usedRecords.flatMap(({ cwe }) => cwe))],
    cvssVector: highestCvss(usedRecords.map(({ cvss }) => (cvss?.vector ? cvss : null)))?.vector ?? null,
    affected: distinct(affected, (entry) => JSON.stringify(entry)),
    references: distinct(references, ({ url }) => url).map(({ type, url }) => ({
      type: fixes.has(url) ? "FIX" : type,
      url,
    })),
    feeds: line.epss === null ? feeds : [...feeds, "epss"],
  };
}
