import type { FindingSubject, ReportBuilder } from "./report.js";
import { fromPurl, subjectOf } from "./subject.js";
import { at, listAt, textAt, textsIn } from "./values.js";

const SETTLED = ["not_affected", "false_positive", "resolved", "resolved_with_pedigree"];
const SEVERITIES = ["critical", "high", "medium", "low", "info", "none"];
const LOCATIONS = ["syft:location:0:path", "aquasecurity:trivy:FilePath", "SrcFile"];

type Part = FindingSubject & { location?: string | null };

/** JSON has a list where XML has an element around repeated ones. */
function childrenOf(value: unknown, plural: string, singular: string): unknown[] {
  return listAt(value, plural).flatMap((item) => (Array.isArray(at(value, plural)) ? [item] : listAt(item, singular)));
}

function propertyOf(component: unknown, ...names: string[]): string | null {
  const property = childrenOf(component, "properties", "property").find((it) =>
    names.includes(textAt(it, "name") ?? ""),
  );
  return textAt(property, "value") ?? textAt(property, "#text");
}

function trivySourceOf(component: unknown): FindingSubject["source"] {
  const part = (key: string): string | null => propertyOf(component, `aquasecurity:trivy:Src${key}`);
  const name = part("Name");
  const release = part("Version") && [part("Version"), part("Release")].filter(Boolean).join("-");
  return name ? { name, version: release && [part("Epoch"), release].filter(Boolean).join(":") } : undefined;
}

function partOf(component: unknown): Part {
  const group = textAt(component, "group");
  const name = textAt(component, "name");
  return {
    ...subjectOf(textAt(component, "purl"), {
      package: group && name ? `${group}${group.startsWith("@") ? "/" : ":"}${name}` : name,
      version: textAt(component, "version"),
      source: trivySourceOf(component),
    }),
    location: propertyOf(component, ...LOCATIONS),
  };
}

const nameKey = (part: Part): string => `\0${part.ecosystem}/${part.package}`;

/** A reference into another BOM ends in that BOM's own reference, which is most often a package URL. */
function linked(ref: string, parts: Map<string, Part>): Part | undefined {
  const own = ref.replace(/^urn:cdx:[^#]*#/, "");
  const named = fromPurl(own.startsWith("pkg%3A") ? (new URLSearchParams(`ref=${own}`).get("ref") ?? "") : own);
  // OSV-Scanner refers to a package without its version.
  return named && !named.version ? (parts.get(nameKey(named)) ?? named) : named;
}

function readFlaw(flaw: unknown, where: string, parts: Map<string, Part>, out: ReportBuilder, holder?: Part): void {
  const advisory = textAt(flaw, "id");
  const state = textAt(flaw, "analysis", "state") ?? "";
  if (SETTLED.includes(state)) {
    out.skip(where, `${advisory} is marked ${state}.`);
    return;
  }
  const rated = textsIn(childrenOf(flaw, "ratings", "rating"), "severity").map((word) => word.toLowerCase());
  const severity = SEVERITIES.find((word) => rated.includes(word)) ?? rated[0];
  const common = { advisory, severity, aliases: textsIn(childrenOf(flaw, "references", "reference"), "id") };
  const targets = childrenOf(flaw, "affects", "target");
  // The extension that came before version 1.4 has the reference on the vulnerability, or nests it in the component.
  if (targets.length === 0) out.finding(where, { ...common, ...(holder ?? parts.get(textAt(flaw, "ref") ?? "")) });
  for (const target of targets) {
    const ref = textAt(target, "ref") ?? "";
    const part = parts.get(ref) ?? parts.get(ref.replace(/^urn:cdx:[^#]*#/, "")) ?? linked(ref, parts);
    const versions = childrenOf(target, "versions", "version");
    const versionsWhere = (isUnaffected: boolean): string[] =>
      textsIn(
        versions.filter((it) => (textAt(it, "status") === "unaffected") === isUnaffected),
        "version",
      );
    const unaffected = versionsWhere(true);
    if (part?.version && unaffected.includes(part.version))
      out.skip(where, `${advisory} is marked unaffected in ${part.package} ${part.version}.`);
    else {
      const affected = part?.version ? [part.version] : versionsWhere(false);
      for (const version of affected.length > 0 ? affected : [null])
        out.finding(where, { ...common, ...part, version });
    }
  }
}

export function readCycloneDx(bom: unknown, out: ReportBuilder): void {
  const root = at(bom, "metadata", "component");
  out.target = textAt(root, "name");
  const parts = new Map<string, Part>();
  const queue = [...listAt(bom, "metadata", "component"), ...childrenOf(bom, "components", "component")];
  for (const [index, component] of queue.entries()) {
    const part = partOf(component);
    const where = `component ${index + (root ? 0 : 1)}`;
    for (const ref of textsIn([at(component, "bom-ref"), at(component, "purl")]))
      if (!parts.has(ref)) parts.set(ref, part);
    const sameName = parts.get(nameKey(part));
    const isAlone = !sameName || sameName.version === part.version;
    parts.set(nameKey(part), isAlone ? part : { ecosystem: part.ecosystem, package: part.package });
    const isPackage = component !== root && !["file", "operating-system"].includes(textAt(component, "type") ?? "");
    if (isPackage || (part.ecosystem && part.version)) out.component(where, part);
    for (const flaw of childrenOf(component, "vulnerabilities", "vulnerability"))
      readFlaw(flaw, where, parts, out, part);
    for (const nested of childrenOf(component, "components", "component")) queue.push(nested);
  }
  for (const [index, flaw] of childrenOf(bom, "vulnerabilities", "vulnerability").entries())
    readFlaw(flaw, `vulnerability ${index + 1}`, parts, out);
}
