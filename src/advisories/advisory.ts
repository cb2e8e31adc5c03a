import { z } from "zod";
import { sha256 } from "../base/hash.js";

/** As in OSV. A `GIT` range's events are commits. */
export const rangeSchema = z.object({
  type: z.enum(["SEMVER", "ECOSYSTEM", "GIT"]),
  repo: z.string().optional(),
  events: z.array(
    z.object({
      introduced: z.string().optional(),
      fixed: z.string().optional(),
      last_affected: z.string().optional(),
      limit: z.string().optional(),
    }),
  ),
});

export const affectedSchema = z.object({
  ecosystem: z.string().describe("OSV's name for it. Empty for a product that a CPE, a CNA or a repository names"),
  name: z.string(),
  ranges: z.array(rangeSchema),
  versions: z.array(z.string()),
});

export const riskSchema = z.object({
  kev: z.boolean().describe("In CISA's catalogue of known exploited vulnerabilities"),
  epss: z.number().nullable().describe("The probability of exploitation, from 0 to 1"),
  cvss: z.number().nullable().describe("The base score, from 0 to 10"),
});

export const advisoryLineSchema = riskSchema.extend({
  id: z.string().describe("The CVE's id, where there is one"),
  aliases: z.array(z.string()),
  summary: z.string(),
  withdrawn: z.boolean(),
  published: z.string().nullable(),
});

/** One flaw: all that the records which are aliases of each other say. */
export const advisorySchema = advisoryLineSchema.extend({
  details: z.string(),
  modified: z.string().nullable(),
  cwe: z.array(z.string()),
  cvssVector: z.string().nullable().describe("The base metrics of the highest version 3 score"),
  affected: z.array(affectedSchema),
  references: z.array(z.object({ type: z.string(), url: z.string() })),
  feeds: z.array(z.string()),
});

export const feedSchema = z.object({
  feed: z.enum(["osv", "cve", "nvd", "kev", "epss"]),
  records: z.int(),
  asOf: z.string().nullable().describe("The newest date in the data itself"),
  importedAt: z.string(),
});

export const importSchema = z.object({
  imported: z.int(),
  current: z.int().describe("Records of which the store already held the same copy"),
  unreadable: z.array(z.string()).describe("The named files in which no record could be read"),
  skipped: z.array(z.object({ file: z.string(), id: z.string().optional(), reason: z.string() })),
});

export type Range = z.infer<typeof rangeSchema>;
export type Affected = z.infer<typeof affectedSchema>;
export type Risk = z.infer<typeof riskSchema>;
export type AdvisoryLine = z.infer<typeof advisoryLineSchema>;
export type Advisory = z.infer<typeof advisorySchema>;
export type Feed = z.infer<typeof feedSchema>;
export type Imported = z.infer<typeof importSchema>;

export const NO_RISK: Risk = { kev: false, epss: null, cvss: null };

/** One number that sorts by KEV, then EPSS, then CVSS. EPSS is published with five decimals. */
export function rankOf({ kev, epss, cvss }: Risk): number {
  return (kev ? 2e8 : 0) + Math.round((epss ?? 0) * 1e5) * 1000 + Math.round((cvss ?? 0) * 10);
}

export const affectedHash = (advisory: Advisory | undefined): string =>
  sha256(JSON.stringify(advisory?.affected ?? []));

/** The spelling under which a package is looked up: each registry has its own idea of which names are the same. */
export function packageKey(ecosystem: string, name: string): string {
  if (ecosystem === "PyPI") return name.toLowerCase().replace(/[-_.]+/g, "-");
  return ["npm", "Go", "Maven", "RubyGems"].includes(ecosystem) ? name : name.toLowerCase();
}
