import { idsIn } from "./ids.js";
import type { FindingSubject, ReportBuilder } from "./report.js";
import { subjectOf } from "./subject.js";
import { listAt, textAt, textsIn } from "./values.js";

const known = (text: string | null): string | null => (text === "NOASSERTION" ? null : text);

export function readSpdx(document: unknown, out: ReportBuilder): void {
  out.target = textAt(document, "name");
  for (const [index, item] of listAt(document, "packages").entries()) {
    const where = `package ${index + 1}`;
    const refs = listAt(item, "externalRefs");
    const [purl] = textsIn(
      refs.filter((ref) => textAt(ref, "referenceType")?.trim().toLowerCase() === "purl"),
      "referenceLocator",
    );
    // Trivy's wording.
    const [, name, version] = /^built package from: (\S+)(?: (\S+))?/.exec(textAt(item, "sourceInfo") ?? "") ?? [];
    const subject = subjectOf(purl, {
      package: textAt(item, "name"),
      version: known(textAt(item, "versionInfo")),
      source: name ? { name, version } : undefined,
    });
    out.component(where, subject);
    for (const ref of refs) {
      const type = textAt(ref, "referenceType") ?? "";
      const locator = textAt(ref, "referenceLocator") ?? "";
      if (textAt(ref, "referenceCategory")?.toUpperCase() !== "SECURITY" || /cpe2|swid/.test(type)) continue;
      const ids = [locator, textAt(ref, "comment") ?? ""]
        .map((text) => idsIn(text).ids)
        .find(({ length }) => length > 0);
      if (type === "fix")
        out.skip(where, `${locator} refers to a fix, which does not say that the package is affected.`);
      else if (!ids) out.skip(where, `${locator} names no advisory.`);
      else for (const advisory of ids) out.finding(where, { advisory, ...subject });
    }
  }
}

/** Turns the tag-value form into the JSON form, as far as `readSpdx` reads it. */
export function fromTagValue(text: string): unknown {
  const packages: {
    name: string;
    versionInfo?: string;
    sourceInfo?: string;
    externalRefs: Record<string, string | undefined>[];
  }[] = [];
  let name: string | undefined;
  const tags = /^[ \t]{0,40}(\w{1,60}):(.*)/gm;
  for (let match = tags.exec(text); match; match = tags.exec(text)) {
    const tag = match[1];
    const last = packages.at(-1);
    let value = (match[2] ?? "").trim();
    if (value.startsWith("<text>")) {
      const start = text.indexOf("<text>", match.index) + "<text>".length;
      tags.lastIndex = text.indexOf("</text>", start);
      if (tags.lastIndex < 0) throw new Error("it ends inside a <text> block");
      value = text.slice(start, tags.lastIndex);
    }
    if (tag === "DocumentName") name = value;
    else if (tag === "PackageName") packages.push({ name: value, externalRefs: [] });
    else if (tag === "PackageVersion" && last) last.versionInfo = value;
    else if (tag === "PackageSourceInfo" && last) last.sourceInfo = value;
    else if (tag === "ExternalRefComment") Object.assign(last?.externalRefs.at(-1) ?? {}, { comment: value });
    else if (tag === "ExternalRef") {
      const [referenceCategory, referenceType, referenceLocator] = value.split(/\s+/, 3);
      last?.externalRefs.push({ referenceCategory, referenceType, referenceLocator });
    }
  }
  return { name, packages };
}

function identifiers(element: unknown, types: RegExp): string[] {
  const all = listAt(element, "externalIdentifier");
  return textsIn(
    all.filter((it) => types.test(textAt(it, "externalIdentifierType") ?? "")),
    "identifier",
  );
}

/** Version 3 is a graph, in which relationships join packages to vulnerabilities. */
export function readSpdx3(document: unknown, out: ReportBuilder): void {
  const graph = listAt(document, "@graph");
  const packages = new Map<string, FindingSubject>();
  const flaws = new Map<string, string[]>();
  const links = new Map<string, Map<string, string | null>>();
  const link = (flaw: string, item: string, settled: string | null): void => {
    const linked = links.get(flaw) ?? new Map<string, string | null>();
    links.set(flaw, linked.set(item, settled ?? linked.get(item) ?? null));
  };
  for (const [index, element] of graph.entries()) {
    const type = textAt(element, "type") ?? textAt(element, "@type");
    const name = textAt(element, "name");
    const id = textAt(element, "spdxId") ?? textAt(element, "@id") ?? "";
    if (type === "SpdxDocument") out.target = name;
    else if (type === "software_Package") {
      const purl = textAt(element, "software_packageUrl") ?? identifiers(element, /^packageUrl$/)[0];
      const subject = subjectOf(purl, { package: name, version: known(textAt(element, "software_packageVersion")) });
      packages.set(id, subject);
      out.component(`element ${index + 1}`, subject);
    } else if (type === "security_Vulnerability")
      flaws.set(id, [...identifiers(element, /^(cve|securityOther)$/), ...idsIn(name ?? "").ids]);
    const relation = textAt(element, "relationshipType") ?? "";
    const from = textAt(element, "from") ?? "";
    for (const to of textsIn(listAt(element, "to"))) {
      if (relation === "hasAssociatedVulnerability") link(to, from, null);
      else if (["affects", "underInvestigationFor"].includes(relation)) link(from, to, null);
      else if (["doesNotAffect", "fixedIn"].includes(relation)) link(from, to, relation);
    }
  }
  for (const [id, [advisory = null, ...aliases]] of flaws) {
    for (const [item, settled] of links.get(id) ?? [["", null] as const]) {
      if (settled) out.skip(id, `${advisory} is marked ${settled} for ${packages.get(item)?.package ?? item}.`);
      else out.finding(id, { advisory, aliases, ...packages.get(item) });
    }
  }
}
