import { idsIn, named } from "./ids.js";
import type { ReportBuilder } from "./report.js";
import { at, listAt, textAt, textsIn, valuesAt } from "./values.js";

// The reports of the languages' own tools.

/** npm 6, and pnpm today. */
function readNpmAdvisories(report: unknown, out: ReportBuilder): void {
  for (const advisory of valuesAt(report, "advisories")) {
    const number = textAt(advisory, "id");
    const name = textAt(advisory, "module_name");
    const ids = [
      ...textsIn(listAt(advisory, "cves")),
      ...idsIn(`${textAt(advisory, "github_advisory_id")} ${textAt(advisory, "url")}`).ids,
    ];
    const where = `advisory ${number}`;
    if (ids.length === 0) out.skip(where, `npm's advisory ${number} on ${name} has no CVE or GHSA id.`);
    const versions = textsIn(listAt(advisory, "findings"), "version");
    for (const flaw of named(ids))
      for (const version of versions.length > 0 ? versions : [null])
        out.finding(where, {
          ...flaw,
          package: name,
          version,
          ecosystem: "npm",
          fixedIn: /^>= ?(\S+)$/.exec(textAt(advisory, "patched_versions") ?? "")?.[1],
          severity: textAt(advisory, "severity"),
        });
  }
}

export function readNpmAudit(report: unknown, out: ReportBuilder): void {
  readNpmAdvisories(report, out);
  for (const item of valuesAt(report, "vulnerabilities")) {
    const name = textAt(item, "name");
    // A bare name in `via` is a dependency that has an entry of its own.
    for (const cause of listAt(item, "via").filter((each) => typeof each === "object")) {
      const [advisory] = idsIn(textAt(cause, "url") ?? "").ids;
      if (!advisory) out.skip(name ?? "", `npm's advisory ${textAt(cause, "source")} has no CVE or GHSA id.`);
      else
        out.finding(name ?? "", {
          advisory,
          package: name,
          ecosystem: "npm",
          location: textsIn(listAt(item, "nodes"))[0],
          severity: textAt(cause, "severity"),
        });
    }
  }
}

/** Before 2.7, a report was the bare list of dependencies. */
export function readPipAudit(report: unknown, out: ReportBuilder): void {
  for (const item of listAt(at(report, "dependencies") ?? report)) {
    const name = textAt(item, "name") ?? "";
    const skipReason = textAt(item, "skip_reason");
    if (skipReason) out.skip(name, `pip-audit did not check it: ${skipReason}`);
    for (const flaw of listAt(item, "vulns"))
      out.finding(name, {
        advisory: textAt(flaw, "id"),
        aliases: textsIn(listAt(flaw, "aliases")),
        package: name,
        version: textAt(item, "version"),
        ecosystem: "PyPI",
        fixedIn: textsIn(listAt(flaw, "fix_versions")).join(", "),
      });
  }
}

/** Its messages include every record that it looked at. Only a `finding` says that one applies. */
export function readGovulncheck(messages: unknown, out: ReportBuilder): void {
  const records = listAt(messages).flatMap((message) => at(message, "osv") ?? []);
  const aliases = new Map(records.map((record) => [textAt(record, "id"), textsIn(listAt(record, "aliases"))]));
  for (const [index, message] of listAt(messages).entries()) {
    const finding = at(message, "finding");
    if (!finding) continue;
    const advisory = textAt(finding, "osv");
    const [flawed] = listAt(finding, "trace");
    out.finding(`message ${index + 1}`, {
      advisory,
      aliases: aliases.get(advisory),
      package: textAt(flawed, "module"),
      version: textAt(flawed, "version"),
      ecosystem: "Go",
      fixedIn: textAt(finding, "fixed_version"),
    });
  }
}
