import { posix } from "node:path";
import { fileAt, type Tree, textFiles } from "../base/tree.js";
import type { Changes } from "../patch/changes.js";

// Building on top of the unpatched build is fast, and wrong if the build tool misses a dependency: the tests would
// then run the old code. These two functions close the usual gaps.

/** Adding, removing or renaming a file, or changing a mode, can leave products that no rule cleans up. */
export function onlyEditsFiles(source: Tree, changes: Changes): boolean {
  return [...changes].every(([path, entry]) => entry !== null && fileAt(source, path)?.executable === entry.executable);
}

/** The files that `#include` a changed one, directly or not. Hand-written makefiles rarely list these. */
export function includersOf(source: Tree, changes: Changes): string[] {
  const includers = new Map<string, string[]>();
  for (const [path, bytes] of textFiles(source)) {
    if (!bytes.includes("include")) continue;
    for (const [, included = ""] of bytes.toString("latin1").matchAll(/^[ \t]*#[ \t]*include[ \t]*["<]([^">\n]+)/gm)) {
      const name = posix.basename(included);
      includers.set(name, [...(includers.get(name) ?? []), path]);
    }
  }
  const affected = new Set(changes.keys());
  for (const path of affected) for (const includer of includers.get(posix.basename(path)) ?? []) affected.add(includer);
  return [...affected].filter((path) => !changes.has(path));
}
