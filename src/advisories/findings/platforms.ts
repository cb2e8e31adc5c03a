import { ecosystemOf } from "../ecosystem-names.js";
import { idsIn, isId, named } from "./ids.js";
import type { ReportBuilder } from "./report.js";
import { subjectOf } from "./subject.js";
import { at, listAt, textAt, textsIn, valuesAt } from "./values.js";

// The exports of services that watch a team's dependencies.

/** With `--all-projects`, a report is a list of them. An image's report has one for each application in it. */
export function readSnyk(report: unknown, out: ReportBuilder): void {
  out.target = textAt(report, "projectName");
  for (const project of listAt(report).flatMap((each) => [each, ...listAt(each, "applications")])) {
    const location = textAt(project, "displayTargetFile") ?? textAt(project, "targetFile");
    const failure = textAt(project, "error");
    if (failure) out.skip(textAt(project, "path") ?? "", `Snyk could not test it: ${failure}`);
    for (const item of listAt(project, "vulnerabilities")) {
      const id = textAt(item, "id") ?? "";
      if (textAt(item, "type") === "license") {
        out.skip(id, "A licence is not a known vulnerability.");
        continue;
      }
      const manager = textAt(item, "packageManager") ?? textAt(project, "packageManager");
      const ids = ["CVE", "GHSA"].flatMap((kind) => textsIn(listAt(item, "identifiers", kind)));
      for (const flaw of named([...ids, id]))
        out.finding(id, {
          ...flaw,
          package: textAt(item, "packageName"),
          version: textAt(item, "version"),
          ecosystem: ecosystemOf(manager?.split(":", 1)[0]),
          fixedIn: textsIn(listAt(item, "fixedIn")).join(", "),
          location,
          severity: textAt(item, "severityWithCritical") ?? textAt(item, "severity"),
        });
    }
    for (const id of textsIn(listAt(project, "filtered", "ignore"), "id"))
      out.skip(id, "A policy of Snyk's ignores it.");
  }
}

/** Dependency scanning and container scanning. */
export function readGitLab(report: unknown, out: ReportBuilder): void {
  const managers = new Map(
    listAt(report, "dependency_files").map((file) => [textAt(file, "path"), textAt(file, "package_manager")]),
  );
  for (const [index, item] of listAt(report, "vulnerabilities").entries()) {
    const where = `vulnerability ${index + 1}`;
    const identifiers = listAt(item, "identifiers");
    const ids = [...textsIn(identifiers, "value"), ...textsIn(identifiers, "name")].filter(isId);
    if (ids.length === 0)
      out.skip(
        where,
        `It is known only as ${textsIn(identifiers, "name").join(", ") || "an entry"}, which no feed has.`,
      );
    const file = textAt(item, "location", "file");
    const ecosystem = ecosystemOf(managers.get(file) ?? textAt(item, "location", "operating_system")?.split(":", 1)[0]);
    const name = textAt(item, "location", "dependency", "package", "name");
    for (const flaw of named(ids))
      out.finding(where, {
        ...flaw,
        package: ecosystem === "Maven" ? name?.replace("/", ":") : name,
        version: textAt(item, "location", "dependency", "version"),
        ecosystem,
        location: file ?? textAt(item, "location", "image"),
        severity: textAt(item, "severity"),
      });
  }
}

/** The Finding Packaging Format, or the API's bare list of findings. */
export function readDependencyTrack(report: unknown, out: ReportBuilder): void {
  out.target = textAt(report, "project", "name");
  for (const [index, item] of (Array.isArray(report) ? report : listAt(report, "findings")).entries()) {
    const where = `finding ${index + 1}`;
    const id = textAt(item, "vulnerability", "vulnId");
    const state = textAt(item, "analysis", "state") ?? "";
    const isSettled = ["NOT_AFFECTED", "FALSE_POSITIVE", "RESOLVED"].includes(state);
    if (isSettled || at(item, "analysis", "isSuppressed") === true) {
      out.skip(where, `${id} is marked ${isSettled ? state : "suppressed"}.`);
      continue;
    }
    const aliases = listAt(item, "vulnerability", "aliases").flatMap((alias) => textsIn(valuesAt(alias)));
    out.finding(where, {
      advisory: id,
      aliases: aliases.filter(isId),
      ...subjectOf(textAt(item, "component", "purl"), {
        package: textAt(item, "component", "name"),
        version: textAt(item, "component", "version"),
      }),
      severity: textAt(item, "vulnerability", "severity"),
    });
  }
}

/** In XML, each list has an element around it, and in JSON it has none. */
const membersOf = (value: unknown, plural: string, singular: string): unknown[] =>
  Array.isArray(at(value, plural)) ? listAt(value, plural) : listAt(value, plural, singular);

/** OWASP Dependency-Check's XML or JSON. It files the jars of one release under one of them. */
export function readDependencyCheck(report: unknown, out: ReportBuilder): void {
  out.target = textAt(report, "projectInfo", "name");
  for (const dependency of membersOf(report, "dependencies", "dependency")) {
    const where = textAt(dependency, "fileName") ?? "";
    const flaws = membersOf(dependency, "vulnerabilities", "vulnerability");
    for (const file of [dependency, ...membersOf(dependency, "relatedDependencies", "relatedDependency")]) {
      const packages = [
        ...listAt(file, "identifiers", "package"),
        ...listAt(file, "packages"),
        ...listAt(file, "packageIds"),
      ];
      const subject = subjectOf(textsIn(packages, "id")[0], {});
      for (const flaw of flaws) {
        const name = textAt(flaw, "name") ?? "";
        const [advisory = /\s/.test(name) ? null : name] = idsIn(name).ids;
        const location = textAt(file, "filePath") ?? textAt(file, "fileName");
        if (advisory) out.finding(where, { advisory, ...subject, location, severity: textAt(flaw, "severity") });
        else out.skip(where, `"${name}" has no id.`);
      }
    }
    const suppressed = [
      ...listAt(dependency, "vulnerabilities", "suppressedVulnerability"),
      ...listAt(dependency, "suppressedVulnerabilities"),
    ];
    for (const name of textsIn(suppressed, "name")) out.skip(where, `${name} is suppressed.`);
  }
}
