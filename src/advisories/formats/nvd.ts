import { z } from "zod";
import { type FeedRecord, highestCvss } from "../record.js";
import { configurations } from "./cpe.js";
import { cvssOf } from "./cvss.js";
import { cveId, cwesIn, date, english, listOf, taggedReferences, text } from "./fields.js";

const metric = listOf(
  z.object({ cvssData: z.object({ baseScore: z.unknown().optional(), vectorString: text }) }),
).catch([]);
const nvdSchema = z.object({
  id: cveId,
  vulnStatus: text,
  published: date.catch(null),
  lastModified: date,
  descriptions: english,
  metrics: z.record(z.string(), metric).catch({}),
  weaknesses: listOf(z.object({ description: listOf(z.object({ value: text })) })).catch([]),
  configurations,
  references: taggedReferences.catch([]),
});

export function isNvd(value: Record<string, unknown>): boolean {
  return (
    "id" in value &&
    ["lastModified", "vulnStatus", "descriptions", "sourceIdentifier", "configurations"].some((key) => key in value)
  );
}

export function readNvd(value: unknown): FeedRecord {
  const nvd = nvdSchema.parse(value);
  const scores = Object.entries(nvd.metrics)
    .filter(([key]) => /^cvssMetricV[234]/.test(key))
    .flatMap(([key, all]) =>
      all.map(({ cvssData }) => cvssOf(Number(key[11]), cvssData.baseScore, cvssData.vectorString)),
    );
  return {
    feed: "nvd",
    id: nvd.id,
    aliases: [],
    summary: "",
    details: nvd.descriptions,
    withdrawn: nvd.vulnStatus.toLowerCase() === "rejected",
    published: nvd.published,
    modified: nvd.lastModified ?? nvd.published,
    cvss: highestCvss(scores),
    cwe: cwesIn(nvd.weaknesses.flatMap(({ description }) => description.map(({ value }) => value))),
    affected: nvd.configurations,
    references: nvd.references,
  };
}
