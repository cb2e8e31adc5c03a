import { join } from "node:path";
import { after } from "node:test";
import { zipSync } from "fflate";
import { Advisories } from "../../dist/advisories/advisories.js";
import { importAdvisories } from "../../dist/advisories/import.js";
import { folderWith } from "./files.js";

const opened = [];
after(() => {
  for (const advisories of opened) advisories.close();
});

export function bytesOf(content) {
  return content instanceof Uint8Array
    ? content
    : Buffer.from(typeof content === "string" ? content : JSON.stringify(content));
}

export const zipOf = (files) =>
  Buffer.from(zipSync(Object.fromEntries(Object.entries(files).map(([name, content]) => [name, bytesOf(content)]))));

export function emptyStore(home = folderWith()) {
  opened.push(new Advisories(home));
  return opened.at(-1);
}

/** Imports each content (bytes, text, or a value as JSON) as a file named upload-0, upload-1 and so on. */
export function importInto(advisories, ...contents) {
  const files = Object.fromEntries(contents.map((content, at) => [`upload-${at}`, bytesOf(content)]));
  const folder = folderWith(files);
  return importAdvisories(
    advisories,
    Object.keys(files).map((name) => ({ path: join(folder, name), name })),
  );
}

export async function storeWith(...contents) {
  const advisories = emptyStore();
  await importInto(advisories, ...contents);
  return advisories;
}

/** An entry of an OSV record's `affected`. */
export const affecting = (ecosystem, name, fixed = "1.2.0", reintroduced = undefined) => ({
  package: { ecosystem, name },
  ranges: [
    {
      type: "ECOSYSTEM",
      events: [{ introduced: "0" }, { fixed }, ...(reintroduced ? [{ introduced: reintroduced }] : [])],
    },
  ],
});

export const osv = (id, fields) => ({ id, modified: "2024-03-01T00:00:00Z", summary: `Flaw ${id}`, ...fields });

export const cve = (cveId, cna, metadata, adp) => ({
  dataType: "CVE_RECORD",
  dataVersion: "5.1",
  cveMetadata: { cveId, state: "PUBLISHED", dateUpdated: "2024-03-02T00:00:00", ...metadata },
  containers: { cna: { descriptions: [{ lang: "en", value: "The CNA's words." }], ...cna }, adp },
});

export const nvd = (id, fields) => ({
  id,
  lastModified: "2024-03-03T10:00:00.000",
  vulnStatus: "Analyzed",
  descriptions: [{ lang: "en", value: "NVD's words." }],
  ...fields,
});

export const nvdPage = (...records) => ({
  format: "NVD_CVE",
  version: "2.0",
  vulnerabilities: records.map((cve) => ({ cve })),
});

export const kev = (day, ...ids) => ({
  dateReleased: `${day}T15:00:00.1234Z`,
  count: ids.length,
  vulnerabilities: ids.map((cveID) => ({ cveID, vulnerabilityName: `Exploited ${cveID}`, dateAdded: "2024-01-05" })),
});

export function epss(day, scores) {
  const rows = Object.entries(scores).map(([id, score]) => `${id},${score},0.5\n`);
  return `#model_version:v2025.03.14,score_date:${day}T00:00:00+0000\ncve,epss,percentile\n${rows.join("")}`;
}
