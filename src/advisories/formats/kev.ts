import { z } from "zod";
import type { FeedRecord } from "../record.js";
import { cveId, cwesIn, instant, isObject, text } from "./fields.js";

export interface KevCatalogue {
  entries: FeedRecord[];
  asOf: string | null;
  /** It is known to be all of a dated release, so that a CVE which it lacks has been taken off. */
  whole: boolean;
}

const entrySchema = z.object({
  cveID: cveId,
  vulnerabilityName: text,
  shortDescription: text,
  dateAdded: text,
  cwes: z.array(text).or(text).catch(""),
});
export const KEV_COLUMNS = Object.keys(entrySchema.shape);

export const isKevEntry = (value: unknown): boolean => isObject(value) && "cveID" in value;

export function readKevEntry(value: unknown): FeedRecord {
  const entry = entrySchema.parse(value);
  return {
    feed: "kev",
    id: entry.cveID,
    aliases: [],
    summary: entry.vulnerabilityName,
    details: entry.shortDescription,
    withdrawn: false,
    published: instant(entry.dateAdded),
    modified: null,
    cvss: null,
    cwe: cwesIn([entry.cwes].flat()),
    affected: [],
    references: [],
  };
}

/** The CSV has no heading, so its date is that of its newest entry. */
export function catalogueOf(entries: FeedRecord[], heading: Record<string, unknown> = {}): KevCatalogue {
  const released = instant(text.parse(heading.dateReleased)) ?? instant(text.parse(heading.catalogVersion));
  const added = entries.flatMap(({ published }) => published ?? []).sort();
  return { entries, asOf: released ?? added.at(-1) ?? null, whole: !!released && heading.count === entries.length };
}
