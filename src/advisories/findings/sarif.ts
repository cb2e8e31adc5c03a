import { ecosystemOf } from "../ecosystem-names.js";
import { idsIn, isId } from "./ids.js";
import type { ReportBuilder } from "./report.js";
import { subjectOf } from "./subject.js";
import { at, listAt, textAt, textsIn } from "./values.js";

/** SARIF has no place for a package, so Trivy and Grype write `Label: value` lines. The first of each label counts. */
function labelsIn(text: string | null): Map<string, string> {
  const lines = [...(text ?? "").slice(0, 4000).matchAll(/^([A-Z][A-Za-z ]{1,20}):(.*)/gm)];
  return new Map(lines.reverse().map(([, label = "", value = ""]) => [label, value.trim()]));
}

/** The sentences of OSV-Scanner, and of Grype's newer and older releases. */
const SENTENCES = [
  /^Package '(?<name>@?[^@']+)@(?<version>[^']*)' is vulnerable/,
  / package: (?<name>\S+), version (?<version>\S+) was found/,
  / reports (?<name>\S+) at version (?<version>\S+)/,
];

function readResult(result: unknown, rule: unknown, where: string, out: ReportBuilder): void {
  const ruleId = (textAt(result, "ruleId") ?? textAt(rule, "id") ?? "").slice(0, 1000);
  const message = (textAt(result, "message", "text") ?? "").slice(0, 2000);
  const own = labelsIn(message);
  const help = labelsIn(textAt(rule, "help", "text"));
  const stated =
    /^Vulnerability (\S+)$/m.exec(message)?.[1] ??
    /^Package '[^']*' is vulnerable to '([^' ]+)'/.exec(message)?.[1] ??
    /^Vulnerability (\S{1,100})\n/.exec(textAt(rule, "help", "text") ?? "")?.[1];
  const advisory = stated ?? idsIn(ruleId).ids[0];
  if (!advisory || ["pass", "notApplicable"].includes(textAt(result, "kind") ?? "")) {
    out.skip(
      where,
      advisory ? `${advisory} is marked ${textAt(result, "kind")}.` : `The rule ${ruleId} names no advisory.`,
    );
    return;
  }
  const fromSentence = SENTENCES.map((sentence) => sentence.exec(message)?.groups).find(Boolean);
  const name = own.get("Package") ?? fromSentence?.name ?? help.get("Package");
  const version = own.get("Installed Version") ?? fromSentence?.version ?? help.get("Version");
  // Several packages may share a rule, whose help then describes only one of them.
  const isOwn = help.get("Package") === name && (help.get("Version") ?? version) === version;
  const place = at(listAt(result, "locations")[0], "physicalLocation", "artifactLocation");
  const uri = textAt(place, "uri");
  const purlInUri = uri?.startsWith("pkg:") ? uri : null;
  const purl = isOwn ? textAt(listAt(rule, "properties", "purls")[0]) : purlInUri;
  out.finding(where, {
    advisory,
    ...subjectOf(purl, { package: name, version, ecosystem: ecosystemOf(help.get("Type")) }),
    fixedIn: own.get("Fixed Version") ?? (isOwn ? (help.get("Fix Version") ?? help.get("Fixed Version")) : null),
    location: uri?.replace(/^file:\/*(?=\/)/, ""),
    severity: own.get("Severity") ?? help.get("Severity") ?? textAt(result, "properties", "severity"),
    aliases: [
      ...textsIn(listAt(rule, "deprecatedIds").slice(0, 1000)),
      ...textsIn(listAt(rule, "properties", "tags").slice(0, 1000)).filter(isId),
    ],
  });
}

export function readSarif(log: unknown, out: ReportBuilder): void {
  for (const [number, run] of listAt(log, "runs").entries()) {
    out.target ??= textAt(run, "properties", "imageName");
    const rules = listAt(run, "tool", "driver", "rules");
    const byId = new Map(rules.map((rule) => [textAt(rule, "id"), rule]));
    for (const [index, result] of listAt(run, "results").entries()) {
      const id = textAt(result, "ruleId");
      const rule = id ? byId.get(id) : rules[Number(textAt(result, "ruleIndex") ?? -1)];
      readResult(result, rule, `run ${number + 1}, result ${index + 1}`, out);
    }
  }
}
