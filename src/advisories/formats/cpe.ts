import { z } from "zod";
import type { Affected } from "../advisory.js";
import { listOf, text } from "./fields.js";
import { isVersion, rangeOf, seriesOf, WHOLE } from "./spans.js";

const matchSchema = z.object({
  vulnerable: z.boolean().catch(true),
  criteria: z.string().regex(/^cpe:2\.3:[^:]+:[^:]+:[^:]/i, "not a CPE 2.3 name"),
  versionStartIncluding: text,
  versionStartExcluding: text,
  versionEndIncluding: text,
  versionEndExcluding: text,
});
type CpeMatch = z.infer<typeof matchSchema>;

function endOf(before: string, through: string): { before?: string; through?: string } {
  if (isVersion(before)) return { before };
  return isVersion(through) ? { through } : {};
}

function add(entry: Affected, match: CpeMatch, version: string, update: string): void {
  // OSV has no exclusive start, so the excluded version counts as affected.
  const from = match.versionStartIncluding || match.versionStartExcluding;
  const { versionEndExcluding: before, versionEndIncluding: through } = match;
  if (from || before || through) {
    const end = endOf(before, through);
    entry.ranges.push(rangeOf({ from: isVersion(from) ? from : "0", ...end }));
  } else if (!isVersion(version)) entry.ranges.push(rangeOf(seriesOf(version) ?? WHOLE));
  // A CPE does not say how its product joins the update to the version: 7.2p2, 2.0-rc1.
  else entry.versions.push(version, ...(/\w/.test(update) ? [version + update, `${version}-${update}`] : []));
}

function affectedBy(matches: CpeMatch[]): Affected[] {
  const products = new Map<string, Affected>();
  for (const match of matches.filter(({ vulnerable }) => vulnerable)) {
    const fields = match.criteria.split(/(?<!\\):/, 7).map((field) => field.replace(/\\(.)/g, "$1"));
    const [name = "", version = "*", update = "*"] = fields.slice(4);
    const entry = products.get(name) ?? { ecosystem: "", name, ranges: [], versions: [] };
    products.set(name, entry);
    add(entry, match, version, update);
  }
  return [...products.values()].map((entry) => ({
    ...entry,
    ranges: [...new Map(entry.ranges.map((range) => [JSON.stringify(range), range])).values()],
    versions: [...new Set(entry.versions)],
  }));
}

/** One entry for each vulnerable product. Conditions on the platform it runs on are taken as met. */
export const configurations = listOf(
  z.object({ nodes: listOf(z.object({ cpeMatch: listOf(matchSchema) })) }),
).transform((all) => affectedBy(all.flatMap(({ nodes }) => nodes.flatMap(({ cpeMatch }) => cpeMatch))));
