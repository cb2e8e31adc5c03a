import { ZodError } from "zod";
import { messageOf } from "../../base/errors.js";
import type { FeedRecord } from "../record.js";
import { readCve } from "./cve.js";
import { readScore, type Score } from "./epss.js";
import { isObject } from "./fields.js";
import { catalogueOf, isKevEntry, type KevCatalogue, readKevEntry } from "./kev.js";
import { isNvd, readNvd } from "./nvd.js";
import { isOsv, readOsv } from "./osv.js";

export interface Problem {
  kind: "problem";
  id?: string;
  reason: string;
}

/** What reading a file yields. */
export type FeedItem =
  | { kind: "record"; record: FeedRecord }
  | { kind: "score"; score: Score }
  | { kind: "catalogue"; catalogue: KevCatalogue }
  | Problem;

/** The keys under which APIs and feeds keep their records. */
export const LISTS = ["vulnerabilities", "vulns", "data", "cve_items", "cveRecords", "CVE_Items"];
export const RETIRED = "CVE JSON 4 and NVD 1.1 are retired; get CVE JSON 5 or NVD 2.0";
export const UNKNOWN = "it is not OSV, CVE JSON 5, NVD 2.0, KEV or EPSS";

export function problemWith(id: unknown, error: unknown): Problem {
  const issue = error instanceof ZodError ? error.issues[0] : undefined;
  const reason = issue ? `${issue.path.join(".") || "the record"}: ${issue.message}` : messageOf(error);
  return typeof id === "string" && id ? { kind: "problem", id: id.slice(0, 200), reason } : { kind: "problem", reason };
}

export function catalogueItems(values: unknown[], heading?: Record<string, unknown>): FeedItem[] {
  const entries: FeedRecord[] = [];
  const problems: FeedItem[] = [];
  for (const value of values) {
    try {
      entries.push(readKevEntry(value));
    } catch (error) {
      problems.push(problemWith(isObject(value) && value.cveID, error));
    }
  }
  return entries.length > 0 ? [{ kind: "catalogue", catalogue: catalogueOf(entries, heading) }, ...problems] : problems;
}

/** Reads one record, of whichever feed its keys show it to be. */
export function recordItems(found: unknown): FeedItem[] {
  const value = isObject(found) && isObject(found.cve) ? found.cve : found;
  if (!isObject(value)) return [{ kind: "problem", reason: UNKNOWN }];
  const id = isObject(value.cveMetadata) ? value.cveMetadata.cveId : (value.id ?? value.cve);
  try {
    if ("cveMetadata" in value) return [{ kind: "record", record: readCve(value) }];
    if ("cve" in value && "epss" in value) return [{ kind: "score", score: readScore(value) }];
    if (isKevEntry(value)) return catalogueItems([value]);
    // Only NVD wraps a record in `cve`.
    if (isNvd(value) || (value !== found && "id" in value)) return [{ kind: "record", record: readNvd(value) }];
    if ("CVE_data_meta" in value) return [{ kind: "problem", reason: RETIRED }];
    if (!isOsv(value)) return [{ kind: "problem", reason: UNKNOWN }];
    const problems: FeedItem[] = [];
    const record = readOsv(value, (reason) => problems.push(problemWith(id, reason)));
    return [{ kind: "record", record }, ...problems];
  } catch (error) {
    return [problemWith(id, error)];
  }
}

/** Reads a whole JSON or YAML value: a record, a list of records, or a page that holds such a list. */
export function* itemsIn(value: unknown): Iterable<FeedItem> {
  const heading = isObject(value) ? value : {};
  const list = [value, ...LISTS.map((key) => heading[key])].find(Array.isArray);
  if (!list) yield* recordItems(value);
  else if (list.some(isKevEntry)) yield* catalogueItems(list, heading);
  else for (const record of list) yield* recordItems(record);
}
