import { idsIn } from "./ids.js";
import type { ReportBuilder } from "./report.js";
import { at, listAt, textAt, textsIn } from "./values.js";

// Scanners of hosts name a check and its CVEs, and no package.

const NESSUS_SEVERITIES = ["info", "low", "medium", "high", "critical"];
const QUALYS_SEVERITIES = ["", "info", "low", "medium", "high", "critical"];

export function readNessus(scan: unknown, out: ReportBuilder): void {
  out.target = textAt(scan, "Report", "name");
  for (const host of listAt(scan, "Report").flatMap((report) => listAt(report, "ReportHost"))) {
    for (const item of listAt(host, "ReportItem")) {
      const where = `plugin ${textAt(item, "pluginID")}`;
      const { ids } = idsIn(textsIn(listAt(item, "cve")).join(" "));
      if (ids.length === 0) out.skip(where, `"${textAt(item, "pluginName")}" names no CVE.`);
      const severity = NESSUS_SEVERITIES[Number(textAt(item, "severity") ?? -1)];
      for (const advisory of ids) out.finding(where, { advisory, location: textAt(host, "name"), severity });
    }
  }
}

/** An element that has attributes keeps its text apart from them. */
const contentAt = (value: unknown, key: string): string | null => textAt(value, key) ?? textAt(value, key, "#text");

function readQualysCheck(check: unknown, qid: string | null, location: string | null, out: ReportBuilder): void {
  const where = `QID ${qid}`;
  const { ids } = idsIn(textsIn(listAt(check, "CVE_ID_LIST", "CVE_ID"), "ID").join(" "));
  if (!check) out.skip(where, "The report's glossary lacks it. Export the report with vulnerability details.");
  else if (ids.length === 0) out.skip(where, `"${textAt(check, "TITLE")}" names no CVE.`);
  const severity = QUALYS_SEVERITIES[Number(textAt(check, "SEVERITY") ?? textAt(check, "severity"))];
  for (const advisory of ids) out.finding(where, { advisory, location, severity });
}

/** A host-based report describes each check once, in its glossary. */
export function readQualysAssets(report: unknown, out: ReportBuilder): void {
  const details = listAt(report, "GLOSSARY", "VULN_DETAILS_LIST", "VULN_DETAILS");
  const checks = new Map(details.map((check) => [contentAt(check, "QID"), check]));
  for (const host of listAt(report, "HOST_LIST", "HOST")) {
    const location = contentAt(host, "DNS") ?? contentAt(host, "IP");
    for (const item of listAt(host, "VULN_INFO_LIST", "VULN_INFO")) {
      const qid = contentAt(item, "QID");
      if (textAt(item, "VULN_STATUS") === "Fixed") out.skip(`QID ${qid}`, `It is marked Fixed on ${location}.`);
      else readQualysCheck(checks.get(qid), qid, location, out);
    }
  }
}

/** One scan's results. A `PRACTICE` is a potential vulnerability. */
export function readQualysScan(scan: unknown, out: ReportBuilder): void {
  for (const host of listAt(scan, "IP")) {
    for (const kind of ["VULN", "PRACTICE", "SERVICE", "INFO"]) {
      const checks = listAt(at(host, `${kind}S`), "CAT").flatMap((category) => listAt(category, kind));
      for (const check of checks) readQualysCheck(check, textAt(check, "number"), textAt(host, "value"), out);
    }
  }
}
