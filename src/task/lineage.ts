import { posix } from "node:path";
import { z } from "zod";
import { oneLine } from "../base/text.js";
import { fileAt, type Tree } from "../base/tree.js";
import type { TaskFile } from "./schema.js";
import type { Lineage } from "./task.js";

/** SPDX's word for a licence that nobody has stated. */
export const NO_LICENCE = "NOASSERTION";

const LICENCE_FILE = /^(META-INF\/)?(licen[cs]e|copying|copyright)([-.][\w.-]+)?$/i;
/** By a phrase that only this licence has. Of two in one family, the narrower comes first. */
const FAMILIES: [spdx: string, phrase: RegExp][][] = [
  [["Apache-2.0", /Apache License,? Version 2\.0/i]],
  [["MPL-2.0", /Mozilla Public License,? (Version|v\.) 2\.0/i]],
  [
    ["AGPL-3.0", /GNU AFFERO GENERAL PUBLIC LICENSE Version 3/],
    ["LGPL-3.0", /GNU LESSER GENERAL PUBLIC LICENSE Version 3/],
    ["LGPL-2.1", /GNU LESSER GENERAL PUBLIC LICENSE Version 2\.1/],
    ["GPL-3.0", /GNU GENERAL PUBLIC LICENSE Version 3/],
    ["GPL-2.0", /GNU GENERAL PUBLIC LICENSE Version 2/],
  ],
  [["MIT", /Permission is hereby granted, free of charge, to any person obtaining a copy of this software/i]],
  [["ISC", /Permission to use, copy, modify, and(\/or)? distribute this software for any purpose with or without/i]],
  [
    ["BSD-4-Clause", /Redistributions in binary form must.*All advertising materials/i],
    ["BSD-3-Clause", /Redistributions in binary form must.*to endorse or promote/i],
    ["BSD-2-Clause", /Redistributions in binary form must/i],
  ],
];

const packageSchema = z.object({ name: z.string().optional(), license: z.string().optional().catch(undefined) });

function packageIn(source: Tree): z.infer<typeof packageSchema> {
  try {
    return packageSchema.parse(JSON.parse(fileAt(source, "package.json")?.bytes.toString().trim() ?? ""));
  } catch {
    return {};
  }
}

/** What the tree's own package.json or licence files say. Several licences are all named. */
export function licenceOf(source: Tree): string {
  const stated = packageIn(source).license?.trim();
  if (stated) return oneLine(stated, 200);
  const found = [...source.keys()]
    .filter((path) => LICENCE_FILE.test(path))
    .map(
      (path) =>
        fileAt(source, path)
          ?.bytes.toString("utf8", 0, 100_000)
          .replace(/[\s*#]+/g, " ") ?? "",
    )
    .flatMap((text) => FAMILIES.flatMap((family) => family.find(([, phrase]) => phrase.test(text))?.[0] ?? []));
  return [...new Set(found)].sort().join(" AND ") || NO_LICENCE;
}

function releaseName(source: TaskFile["source"]): string | undefined {
  if (typeof source === "string") return undefined;
  if ("npm" in source) return source.npm.replace(/@[^@]*$/, "");
  if ("pypi" in source) return source.pypi.split("==")[0];
  if ("maven" in source) return source.maven.split(":")[1];
  if ("go" in source) return posix.basename(source.go.replace(/(\/v\d+)?@.*/, ""));
  if ("git" in source) return posix.basename(source.git.replace(/@.*/, ""));
  return source.debian.split("_")[0];
}

export const projectInId = (id: string): string => id.replace(/[-_.](cve|ghsa)-.*/i, "").toLowerCase();

/** What task.yaml says, or else what the source shows. */
export function lineageOf({ id, project, licence, date, synthetic, source }: TaskFile, tree: Tree): Lineage {
  return {
    project: oneLine(project ?? releaseName(source) ?? packageIn(tree).name ?? projectInId(id)).toLowerCase(),
    licence: licence ?? licenceOf(tree),
    date: date ?? null,
    synthetic,
  };
}
