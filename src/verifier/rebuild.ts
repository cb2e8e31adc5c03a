import { posix } from "node:path";
import { escapeRegExp } from "../base/text.js";
import { fileAt, type Tree, textFiles } from "../base/tree.js";
import type { Changes } from "../patch/changes.js";
import { quote } from "../sandbox/transfer.js";

// Building on top of the unpatched build is fast, and wrong if the build tool misses a dependency: the tests would
// then run the old code. These functions close the usual gaps.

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

/** Made just before a warm build. */
export const STAMP = "/tmp/.before-build";

/**
 * Succeeds when a warm build wrote something, and left behind no program, library or object made from a changed
 * file. Compilers record the names of their sources in what they produce.
 */
export function freshnessScript(changed: Iterable<string>): string {
  const names = [...changed].map((path) => escapeRegExp(posix.basename(path))).join("|");
  const products = "\\( -perm -u+x -o -name '*.[ao]' -o -name '*.so' -o -name '*.so.*' \\)";
  return [
    `written=$(find /src /tmp -type f -newer ${STAMP} | head -n 1)`,
    `left=$(LC_ALL=C find /src /tmp -type f ! -newer ${STAMP} ${products} -exec grep -lzE ${quote(`(^|/)(${names})$`)} {} + 2>&1)`,
    `rm -f ${STAMP}`,
    'test -n "$written" && test -z "$left"',
  ].join("\n");
}
