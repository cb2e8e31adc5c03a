import { parse as parseToml } from "smol-toml";
import { z } from "zod";
import { entries, type ManifestFormat, maybeText, named, type Reading, shaped } from "../inventory/format.js";

const table = entries(
  z.union([
    z.string(),
    z.object({ package: maybeText, version: maybeText, path: maybeText, registry: maybeText, git: maybeText }),
  ]),
);
const tables = z.object({ dependencies: table, "dev-dependencies": table, "build-dependencies": table });
const manifestSchema = tables.extend({
  package: z.object({ name: maybeText, version: maybeText }).optional(),
  target: entries(tables),
});

function manifest(text: string): Reading {
  const { package: self, target, ...own } = shaped(manifestSchema, parseToml(text));
  const wanted = [own, ...target.map(([, lists]) => lists)].flatMap((lists) => Object.values(lists).flat());
  const dependencies = wanted.flatMap(([key, value]) => {
    const {
      package: name = key,
      version = "",
      path,
      registry,
      git,
    } = typeof value === "string" ? { version: value } : value;
    // A bare 1.2.3 is a range in Cargo; only =1.2.3 pins.
    const pinned = /^= ?(\d+\.\d+\.\d[\w.+-]*)$/.exec(version)?.[1] ?? null;
    return path ? [] : [{ name, version: pinned, range: version, origin: registry ?? git }];
  });
  return { self: named(self?.name, self?.version), dependencies };
}

const lockSchema = z.object({
  package: z.array(z.object({ name: z.string(), version: z.string(), source: maybeText })),
});

/** A package with no source is one of the tree's own. */
function lockfile(text: string): Reading {
  const packages = shaped(lockSchema, parseToml(text)).package.filter(({ source }) => source);
  return { dependencies: packages.map(({ name, version, source }) => ({ name, version, origin: source })) };
}

export const CARGO: ManifestFormat[] = [
  { ecosystem: "crates.io", role: "manifest", path: /(^|\/)Cargo\.toml$/, read: manifest },
  { ecosystem: "crates.io", role: "lockfile", path: /(^|\/)Cargo\.lock$/, read: lockfile },
];
