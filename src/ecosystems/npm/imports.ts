import { posix } from "node:path";
import { fileAt } from "../../base/tree.js";
import type { ProjectFiles } from "../../languages/project-files.js";
import { folderOf } from "../inventory/format.js";

const IMPORT = /(?:require\s*\(|import\s*\(|from|import)\s*["']([^"'\n]+)["']/g;
const ENDINGS = ["", ".js", ".cjs", ".mjs", ".ts", "/index.js", "/index.ts"];

export const importsOf = (text: string): string[] => [...text.matchAll(IMPORT)].map(([, name = ""]) => name);

export const resolved = (files: ProjectFiles, stem: string): string | undefined =>
  ENDINGS.map((ending) => posix.normalize(stem + ending)).find((each) => fileAt(files.tree, files.path(each)));

/** The files, with all that they import by a relative path. */
export function withImported(files: ProjectFiles, names: string[]): Set<string> {
  const found = new Set(names);
  for (const name of found) {
    for (const imported of importsOf(files.text(name)).filter((each) => each.startsWith("."))) {
      const file = resolved(files, posix.join(folderOf(name), imported));
      if (file) found.add(file);
    }
  }
  return found;
}
