import { z } from "zod";
import { parseXml, repeated } from "../../base/xml.js";
import { entries, type ManifestFormat, maybeText, type Reading, shaped } from "./format.js";

const lockSchema = z.object({
  version: z.number(),
  dependencies: entries(entries(z.object({ type: maybeText, resolved: maybeText }))),
});

function lockfile(text: string): Reading {
  const packages = shaped(lockSchema, JSON.parse(text)).dependencies.flatMap(([, framework]) => framework);
  return {
    dependencies: packages.flatMap(([name, { type, resolved }]) =>
      type === "Project" ? [] : { name, version: resolved ?? null },
    ),
  };
}

const references = repeated(z.object({ Include: maybeText, Version: maybeText }));
const projectSchema = z.object({
  Project: repeated(z.object({ ItemGroup: repeated(z.object({ PackageReference: references })) })),
});

function project(text: string): Reading {
  const groups = shaped(projectSchema, parseXml(text, { attributes: true })).Project.flatMap(
    ({ ItemGroup }) => ItemGroup,
  );
  const dependencies = groups
    .flatMap(({ PackageReference }) => PackageReference)
    // NuGet takes the lowest version that a reference allows, so a bare one is what is installed.
    .flatMap(({ Include, Version = "" }) =>
      Include ? { name: Include, version: /^\[?(\d[\w.+-]*)\]?$/.exec(Version)?.[1] ?? null } : [],
    );
  return { dependencies };
}

const configSchema = z.object({
  packages: repeated(z.object({ package: repeated(z.object({ id: z.string(), version: z.string() })) })),
});

function packagesConfig(text: string): Reading {
  const packages = shaped(configSchema, parseXml(text, { attributes: true })).packages.flatMap((list) => list.package);
  return { dependencies: packages.map(({ id, version }) => ({ name: id, version })) };
}

export const NUGET: ManifestFormat[] = [
  { ecosystem: "NuGet", role: "lockfile", path: /(^|\/)packages\.lock\.json$/, read: lockfile },
  { ecosystem: "NuGet", role: "lockfile", path: /(^|\/)packages\.config$/, read: packagesConfig },
  { ecosystem: "NuGet", role: "manifest", path: /\.(cs|fs|vb)proj$/, read: project },
];
