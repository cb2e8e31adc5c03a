import { ecosystemOf } from "../ecosystem-names.js";
import type { ReportBuilder } from "./report.js";
import { subjectOf } from "./subject.js";
import { at, listAt, textAt, textsIn } from "./values.js";

function trivyResult(result: unknown, out: ReportBuilder): void {
  const target = textAt(result, "Target")?.slice(0, 2000) ?? null;
  for (const [index, item] of listAt(result, "Vulnerabilities").entries()) {
    const where = `${target}, vulnerability ${index + 1}`;
    const advisory = textAt(item, "VulnerabilityID");
    if (textAt(item, "Status") === "not_affected") out.skip(where, `${advisory} is marked not_affected.`);
    else {
      out.finding(where, {
        advisory,
        ...subjectOf(textAt(item, "PkgIdentifier", "PURL"), {
          package: textAt(item, "PkgName"),
          version: textAt(item, "InstalledVersion"),
          ecosystem: ecosystemOf(textAt(result, "Type")),
        }),
        fixedIn: textAt(item, "FixedVersion"),
        location: textAt(item, "PkgPath") ?? target,
        severity: textAt(item, "Severity"),
        aliases: textsIn(listAt(item, "VendorIDs")),
      });
    }
  }
  for (const kind of ["Misconfigurations", "Secrets", "Licenses"]) {
    const { length } = listAt(result, kind);
    if (length > 0) out.skip(target ?? kind, `${kind} (${length}) are not known vulnerabilities.`);
  }
  for (const item of listAt(result, "ExperimentalModifiedFindings"))
    out.skip(
      target ?? "",
      `${textAt(item, "Finding", "VulnerabilityID") ?? "A finding"} is marked ${textAt(item, "Status")}.`,
    );
}

/** Before 0.20, a report was the bare list of results. A cluster's report has results for each resource. */
export function readTrivy(report: unknown, out: ReportBuilder): void {
  out.target = textAt(report, "ArtifactName") ?? textAt(report, "ClusterName");
  const resources = ["Resources", "Findings", "Vulnerabilities", "Misconfigurations"].flatMap((key) =>
    listAt(report, key),
  );
  const results = Array.isArray(report) ? report : [report, ...resources].flatMap((it) => listAt(it, "Results"));
  for (const result of results) trivyResult(result, out);
}

export function readGrype(report: unknown, out: ReportBuilder): void {
  out.target = textAt(report, "source", "target") ?? textAt(report, "source", "target", "userInput");
  for (const [index, match] of listAt(report, "matches").entries()) {
    const flaw = at(match, "vulnerability");
    const artifact = at(match, "artifact");
    const name = textAt(artifact, "name");
    const type = textAt(artifact, "type");
    const group = textAt(artifact, "metadata", "pomGroupID");
    out.finding(`match ${index + 1}`, {
      advisory: textAt(flaw, "id"),
      ...subjectOf(textAt(artifact, "purl"), {
        package: group && name ? `${group}:${name}` : name,
        version: textAt(artifact, "version"),
        ecosystem: ecosystemOf(/^(deb|apk|rpm)$/.test(type ?? "") ? textAt(report, "distro", "name") : type),
      }),
      fixedIn: textsIn(listAt(flaw, "fix", "versions")).join(", ") || textAt(flaw, "fixedInVersion"),
      location: textsIn(listAt(artifact, "locations"), "path")[0],
      severity: textAt(flaw, "severity"),
      aliases: textsIn(listAt(match, "relatedVulnerabilities"), "id"),
    });
  }
  for (const [index, match] of listAt(report, "ignoredMatches").entries())
    out.skip(`ignored match ${index + 1}`, `A rule of Grype's ignores ${textAt(match, "vulnerability", "id")}.`);
}

function fixesIn(flaw: unknown, name: string | undefined): string {
  const own = listAt(flaw, "affected").filter((it) => textAt(it, "package", "name")?.toLowerCase() === name);
  const ranges = own.flatMap((it) => listAt(it, "ranges")).filter((range) => textAt(range, "type") !== "GIT");
  return [...new Set(ranges.flatMap((range) => textsIn(listAt(range, "events"), "fixed")))].join(", ");
}

export function readOsvScanner(report: unknown, out: ReportBuilder): void {
  const results = listAt(report, "results");
  if (results.length === 1) out.target = textAt(results[0], "source", "path");
  for (const result of results) {
    const location = textAt(result, "source", "path")?.slice(0, 2000);
    for (const item of listAt(result, "packages")) {
      const name = textAt(item, "package", "name")?.slice(0, 2000);
      for (const [index, flaw] of listAt(item, "vulnerabilities").entries()) {
        out.finding(`${location}, ${name}, vulnerability ${index + 1}`, {
          advisory: textAt(flaw, "id"),
          package: name,
          version: textAt(item, "package", "version") ?? textAt(item, "package", "commit"),
          ecosystem: textAt(item, "package", "ecosystem"),
          fixedIn: fixesIn(flaw, name?.toLowerCase()),
          location,
          severity: textAt(flaw, "database_specific", "severity"),
          aliases: textsIn(listAt(flaw, "aliases")),
        });
      }
    }
  }
}
