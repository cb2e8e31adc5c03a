import { applyEdits, type JSONPath, modify, parse } from "jsonc-parser";
import semver from "semver";
import { z } from "zod";
import type { ProjectFiles } from "../../languages/project-files.js";
import type { Move } from "../ecosystem.js";

const GROUPS = ["dependencies", "devDependencies", "optionalDependencies"] as const;
const OVERRIDES: JSONPath[] = [["overrides"], ["resolutions"], ["pnpm", "overrides"]];

const texts = z.record(z.string(), z.string()).catch({});
const manifestSchema = z.object({
  name: z.string().catch(""),
  packageManager: z.string().catch(""),
  scripts: texts,
  dependencies: texts,
  devDependencies: texts,
  optionalDependencies: texts,
  workspaces: z
    .union([z.array(z.string()), z.object({ packages: z.array(z.string()) }).transform(({ packages }) => packages)])
    .catch([]),
});
export type PackageJson = z.infer<typeof manifestSchema>;

export const manifestAt = (files: ProjectFiles, name = "package.json"): PackageJson =>
  manifestSchema.parse({ ...parse(files.text(name)) });

export const rangesIn = (manifest: PackageJson): [name: string, range: string][] =>
  GROUPS.flatMap((group) => Object.entries(manifest[group]));

export function withValue(text: string, path: JSONPath, value: unknown): string {
  const indent = /^[ \t]+(?=")/m.exec(text)?.[0] ?? "  ";
  const formattingOptions = { insertSpaces: !indent.includes("\t"), tabSize: indent.length, eol: "\n" };
  const isThere = typeof valueAt(text, path) === "string";
  return applyEdits(text, modify(text, path, value, isThere ? {} : { formattingOptions }));
}

export function valueAt(text: string, path: JSONPath): unknown {
  return path.reduce<unknown>((value, key) => (value as Record<string, unknown> | undefined)?.[key], parse(text));
}

/** A plain range keeps its sign and gains the new floor. Any other stays, if it allows the move. */
export function raised(range: string, { from, to }: Move): string {
  if (!semver.validRange(range) || (from !== null && !semver.satisfies(from, range, { includePrerelease: true })))
    return range;
  const sign = /^(\^|~|>=|=|)\d+\.\d+\.\d+[\w.+-]*$/.exec(range)?.[1];
  if (sign !== undefined) return sign + to;
  return from !== null && semver.satisfies(to, range) ? range : `^${to}`;
}

/** Raises each range of the moved package, and each override that holds it where it is. */
export function withMove(text: string, move: Move): string {
  const namesMovedPackage = (key: string): boolean =>
    /((?:@[^/@>]+\/)?[^/@>]+)(?:@[^/]*)?$/.exec(key)?.[1] === move.name;
  const places = (path: JSONPath): JSONPath[] =>
    Object.entries(z.record(z.string(), z.unknown()).catch({}).parse(valueAt(text, path))).flatMap(([key, value]) => {
      if (typeof value !== "string") return places([...path, key]);
      return namesMovedPackage(key) ? [[...path, key]] : [];
    });
  const all = [...GROUPS.map((group) => [group]), ...OVERRIDES].flatMap(places);
  return all.reduce((edited, path) => withValue(edited, path, raised(String(valueAt(text, path)), move)), text);
}
