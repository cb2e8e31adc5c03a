import { PackageURL } from "packageurl-js";
import { ecosystemOf } from "../ecosystem-names.js";
import type { FindingSubject } from "./report.js";
import { textAt } from "./values.js";

/** Syft names the source package in `upstream`: as a name, as NAME@VERSION, or as a source rpm's file. */
function upstreamIn(qualifiers: unknown): FindingSubject["source"] {
  const upstream = qualifiers instanceof URLSearchParams ? qualifiers.get("upstream") : textAt(qualifiers, "upstream");
  if (!upstream) return undefined;
  const [, name = upstream, version] =
    /^(.+?)@(.+)$/.exec(upstream) ?? /^(.+)-[^-]+-[^-]+\.src\.rpm$/.exec(upstream) ?? [];
  return { name, version };
}

export function fromPurl(purl: string | null | undefined): FindingSubject | undefined {
  if (!purl?.startsWith("pkg:") || purl.length > 4096) return undefined;
  try {
    // This leaves the case of names alone, which matters to npm and Go.
    const [type = "", namespace, name, version, qualifiers] = PackageURL.parseString(purl);
    if (!name) return undefined;
    if (["deb", "apk", "rpm"].includes(type))
      return { ecosystem: ecosystemOf(namespace), package: name, version, source: upstreamIn(qualifiers) };
    const joined = namespace ? `${namespace}${type === "maven" ? ":" : "/"}${name}` : name;
    return { ecosystem: ecosystemOf(type), package: joined, version };
  } catch {
    return undefined;
  }
}

/** The package URL names the package best. The stated version is exact, where a URL may leave out an epoch. */
export function subjectOf(purl: string | null | undefined, stated: FindingSubject): FindingSubject {
  const found = fromPurl(purl);
  // Some writers put Go's names in lower case, or leave an npm scope out of the URL.
  const name = stated.package?.slice(0, 2000);
  const theirs = found?.package?.toLowerCase();
  const isBetter = name?.toLowerCase() === theirs || (name?.startsWith("@") && name.endsWith(`/${theirs}`));
  return {
    package: isBetter ? name : (found?.package ?? name),
    version: stated.version ?? found?.version,
    ecosystem: found?.ecosystem ?? stated.ecosystem,
    source: stated.source ?? found?.source,
  };
}
