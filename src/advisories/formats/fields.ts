import { z } from "zod";
import type { Range } from "../advisory.js";
import { isCve } from "../record.js";

export const EVERY_VERSION: Range = { type: "ECOSYSTEM", events: [{ introduced: "0" }] };

export function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** A time in UTC, in a form that sorts as text. NVD and the CVE list leave out the zone, and mean UTC. */
export function instant(text: string): string | null {
  const [, day, time = "00:00", zone = "Z"] =
    /^(\d{4}[-./]\d\d[-./]\d\d)(?:[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?) ?(Z|[+-]\d\d:?\d\d)?)?$/i.exec(text.trim()) ?? [];
  const date = new Date(`${day?.replace(/[./]/g, "-")}T${time}${zone}`);
  return day && !Number.isNaN(date.getTime()) ? date.toISOString() : null;
}

export function cwesIn(texts: string[]): string[] {
  return [...new Set(texts.flatMap((text) => text.toUpperCase().match(/CWE-\d+/g) ?? []))];
}

export function repositoryName(url: string): string {
  const last = url.split("/").findLast(Boolean) ?? "";
  return last.replace(/\.git$/, "");
}

/** Feeds write null, or nothing, for an empty list. */
export function listOf<T extends z.ZodType>(item: T): z.ZodType<z.output<T>[]> {
  return z
    .array(item)
    .nullish()
    .transform((items) => items ?? []);
}

/** For fields that only describe. An odd value in one is no reason to lose the record. */
export const text = z.string().trim().catch("");

export const cveId = z.string().trim().toUpperCase().refine(isCve, "not a CVE's id");

export const date = z
  .string()
  .nullish()
  .transform((value, context) => {
    const time = value ? instant(value) : null;
    if (value && !time) context.addIssue("not a date such as 2024-05-31T12:00:00Z");
    // Go writes the year 1 for a date that is not set.
    return time?.startsWith("0001") ? null : time;
  });

/** The English text among the translations that CVE and NVD records hold, or else the first. */
export const english = listOf(z.object({ lang: text, value: text })).transform(
  (texts) => (texts.find(({ lang }) => /^en/i.test(lang)) ?? texts[0])?.value ?? "",
);

const REFERENCE_TYPES: [tag: RegExp, type: string][] = [
  [/^patch$/i, "FIX"],
  [/advisory$/i, "ADVISORY"],
  [/^issue.tracking$/i, "REPORT"],
  [/^exploit$/i, "EVIDENCE"],
];

/** The references of a CVE or NVD record, with OSV's types in place of their tags. */
export const taggedReferences = listOf(z.object({ url: text, tags: listOf(text) })).transform((references) =>
  references
    .filter(({ url }) => url)
    .map(({ url, tags }) => ({
      type: REFERENCE_TYPES.find(([pattern]) => tags.some((tag) => pattern.test(tag)))?.[1] ?? "WEB",
      url,
    })),
);
