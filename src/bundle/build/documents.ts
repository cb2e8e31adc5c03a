import { readFileSync } from "node:fs";
import { packaged, productVersion } from "../../base/files.js";
import { type BundleManifest, partsOf, placesIn } from "../manifest.js";
import type { SbomComponent } from "./bundle-contents.js";

const keyOf = ({ type, name, version = "" }: SbomComponent): string => `${type} ${name} ${version}`;

function distinct(components: SbomComponent[]): SbomComponent[] {
  const byKey = new Map(components.map((each) => [keyOf(each), each]));
  return [...byKey.keys()].sort().map((key) => byKey.get(key) as SbomComponent);
}

function toCycloneDx({ type, name, version, purl, sha256, licence, parts = [] }: SbomComponent): object {
  return {
    type,
    name,
    version,
    purl,
    hashes: sha256 && [{ alg: "SHA-256", content: sha256 }],
    licenses: licence && [{ license: { name: licence } }],
    components: parts.length > 0 ? distinct(parts).map(toCycloneDx) : undefined,
  };
}

/** It has no serial number and no time, so that the same contents give the same bytes. */
function sbom({ name, serial }: BundleManifest, components: SbomComponent[]): string {
  const metadata = {
    component: { type: "application", name: `cofferdam bundle ${name}`, version: String(serial) },
    tools: { components: [{ type: "application", name: "cofferdam", version: productVersion() }] },
  };
  return JSON.stringify(
    { bomFormat: "CycloneDX", specVersion: "1.6", version: 1, metadata, components: components.map(toCycloneDx) },
    null,
    1,
  );
}

function licences(components: SbomComponent[]): string {
  const sections = components.flatMap(({ type, name, version = "", licence, notices = [], parts = [] }) => {
    if (type === "data" && !licence) return [];
    const terms = type === "container" ? "see /usr/share/doc/*/copyright in the image" : (licence ?? "none stated");
    const inner = parts.flatMap((part) => (part.licence ? `With ${part.name} ${part.version}: ${part.licence}` : []));
    return [
      `==== ${name} ${version}`.trim(),
      `Licence: ${terms}`,
      ...inner,
      ...notices.map((path) => readFileSync(path, "utf8")),
    ].join("\n\n");
  });
  return ["The sources in archives/, the feeds and the packages keep their own licences.", ...sections].join("\n\n");
}

/**
 * Tells install.sh where in the volumes the Node runtime is. It is empty unless the bundle carries a whole application.
 */
function bootList(manifest: BundleManifest): string {
  const { application, files, volumes } = manifest;
  const places = placesIn(manifest);
  if (!application || Object.values(files).some(({ sha256 }) => !places.has(sha256))) return "";
  const lines = Object.entries(files)
    .filter(([path]) => /^(runtime\/|lib\/libstdc|cofferdam$)/.test(path))
    .flatMap(([path, { sha256 }]) => [
      ...partsOf(volumes, ...(places.get(sha256) ?? [0, 0])).map((part) => `part ${path} ${part.join(" ")}`),
      `hash ${path} ${sha256}`,
    ]);
  return [`machine ${application.machine}`, `glibc ${application.glibc}`, ...lines, ""].join("\n");
}

/** The small files beside the volumes, by name. */
export function documentsFor(manifest: BundleManifest, all: SbomComponent[]): Record<string, string> {
  const components = distinct(all);
  const shipped = (name: string): string => readFileSync(packaged(`appliance/installer/${name}`), "utf8");
  return {
    "manifest.json": `${JSON.stringify(manifest)}\n`,
    "sbom.cdx.json": `${sbom(manifest, components)}\n`,
    "LICENCES.txt": `${licences(components)}\n`,
    "boot.txt": bootList(manifest),
    ...Object.fromEntries(["README.txt", "install.sh", "unpack.cjs"].map((name) => [name, shipped(name)])),
  };
}
