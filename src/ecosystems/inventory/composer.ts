import { z } from "zod";
import { entries, type ManifestFormat, maybeText, named, type Reading, shaped } from "./format.js";

const packages = z.array(z.object({ name: z.string(), version: z.string() }));
const lockSchema = z.object({ packages, "packages-dev": packages.nullish() });

function lockfile(text: string): Reading {
  const lock = shaped(lockSchema, JSON.parse(text));
  return { dependencies: [...lock.packages, ...(lock["packages-dev"] ?? [])] };
}

/** PHP writes an empty table as a list. */
const table = z.union([entries(z.string()), z.tuple([])]).default([]);
const manifestSchema = z.object({ name: maybeText, version: maybeText, require: table, "require-dev": table });

function manifest(text: string): Reading {
  const json = shaped(manifestSchema, JSON.parse(text));
  // A name with no vendor, such as php or ext-json, is part of the platform.
  const dependencies = [...json.require, ...json["require-dev"]]
    .filter(([name]) => name.includes("/"))
    .map(([name, range]) => ({ name, version: /^v?\d+(\.\d+)+$/.test(range) ? range : null }));
  return { self: named(json.name, json.version), dependencies };
}

export const COMPOSER: ManifestFormat[] = [
  { ecosystem: "Packagist", role: "lockfile", path: /(^|\/)composer\.lock$/, read: lockfile },
  { ecosystem: "Packagist", role: "manifest", path: /(^|\/)composer\.json$/, read: manifest },
];
