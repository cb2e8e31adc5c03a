import { posix } from "node:path";
import type { FileEntry } from "../../base/file-entry.js";
import { file, fileAt, type Tree } from "../../base/tree.js";
import { type Include, includedFile, includesOf } from "../../patch/includes.js";
import { moved, type Placement, reversed } from "../../patch/placement.js";
import { languageOf } from "../../patch/versions.js";

// A copy's files are placed at the library's paths with their bytes unchanged, so that a patch fits both trees. They
// still refer to each other, and to their host project, by the host's paths. Adapters are extra files at those paths.

/** A copy that needs more of its host than this is no longer the library, and is left to fail its build. */
const MOST_HEADERS = 200;
const TEMPLATE_ENDINGS = [".in", ".cmake", ".cmake.in", ".cmakein"];

export interface Adapters {
  /** By the task's paths. */
  files: Map<string, FileEntry>;
  /** The host's own headers among them: from the task's path to the source's. */
  borrowed: Map<string, string>;
  /** Headers that the host's build would generate, for which a stand-in was written. */
  guessed: string[];
}

/** Defines a configuration template's `HAVE_*_H` settings for the system headers that exist. Its other settings stay undefined. */
function configHeaderFrom(template: Buffer): string {
  const settings = template.toString("latin1").matchAll(/^#[ \t]*(?:undef|cmakedefine)[ \t]+HAVE_(\w+)_H\b/gm);
  const answers = [...settings].map(([, name = ""]) => {
    const header = `${name.toLowerCase()}.h`;
    const found = `__has_include(<${header}>) || __has_include(<${header.replace("_", "/")}>)`;
    return `#if ${found}\n#define HAVE_${name}_H 1\n#endif\n`;
  });
  return answers.join("");
}

/** Stands for a header that is nowhere in the source, without hiding a system header of that name. */
const forwardingHeader = (name: string): string =>
  `#if __has_include_next(<${name}>)\n#include_next <${name}>\n#endif\n`;

const pathBetween = (from: string, to: string): string => posix.relative(`/${posix.dirname(from)}`, `/${to}`);

/** The text of a module at `path` that re-exports the one at `libraryPath`. */
function alias(path: string, libraryPath: string): string | undefined {
  if (/\.c?js$/.test(path))
    return `module.exports = require(${JSON.stringify(`./${pathBetween(path, libraryPath)}`)});\n`;
  if (!path.endsWith(".py") || posix.dirname(path) !== posix.dirname(libraryPath)) return undefined;
  return `import sys\nfrom . import ${posix.basename(libraryPath, ".py")} as module\nsys.modules[__name__] = module\n`;
}

function moduleAliases(library: Tree, { from, to, renamed }: Placement): Map<string, FileEntry> {
  const files = new Map<string, FileEntry>();
  for (const [libraryPath, hostPath] of renamed ?? []) {
    const path = moved({ from: to, to: from }, hostPath);
    const text = path && !library.has(path) ? alias(path, libraryPath) : undefined;
    if (path && text) files.set(path, file(text));
  }
  return files;
}

/** What the `laid` files of `host` need, besides the library's source, to build there. */
export function adaptersFor(library: Tree, placement: Placement, laid: Set<string>, host: Tree): Adapters {
  const adapters: Adapters = { files: moduleAliases(library, placement), borrowed: new Map(), guessed: [] };
  const toLibrary = reversed(placement);
  const placed = new Map([...laid].map((hostPath) => [moved(toLibrary, hostPath) ?? "", hostPath]));
  const pending = [...placed].filter(([libraryPath]) => languageOf(libraryPath) === "c");
  // What the library includes itself, its own build provides.
  const provided = new Set(
    pending.flatMap(([libraryPath]) => includesOf(fileAt(library, libraryPath)?.bytes).map(({ name }) => name)),
  );

  function headerFor({ name, quoted }: Include, includer: string, path: string): FileEntry | undefined {
    const hostPath = includedFile(host, includer, name);
    const libraryPath = hostPath && laid.has(hostPath) ? moved(toLibrary, hostPath) : undefined;
    if (libraryPath) return file(`#include "${pathBetween(path, libraryPath)}"\n`);
    if (hostPath && quoted) {
      adapters.borrowed.set(path, hostPath);
      pending.push([path, hostPath]);
      return fileAt(host, hostPath);
    }
    const template = TEMPLATE_ENDINGS.map((ending) => includedFile(host, includer, name + ending)).find(Boolean);
    const bytes = template && fileAt(host, template)?.bytes;
    if (!bytes && !quoted) return undefined;
    adapters.guessed.push(name);
    return file(bytes ? configHeaderFrom(bytes) : forwardingHeader(name));
  }

  for (const [libraryPath, hostPath] of pending) {
    for (const include of includesOf(fileAt(host, hostPath)?.bytes)) {
      const path = posix.join(posix.dirname(libraryPath), include.name);
      const isProvided = provided.has(include.name) || [library, placed, adapters.files].some((each) => each.has(path));
      if (isProvided || path.startsWith("../") || adapters.files.size >= MOST_HEADERS) continue;
      const header = headerFor(include, hostPath, path);
      if (header) adapters.files.set(path, header);
    }
  }
  return adapters;
}
