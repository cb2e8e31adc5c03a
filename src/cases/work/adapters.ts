import { posix } from "node:path";
import type { FileEntry } from "../../base/file-entry.js";
import { file, fileAt, type Tree } from "../../base/tree.js";
import { type Include, includedFile, includesOf } from "../../patch/includes.js";
import { moved, type Placement, reversed } from "../../patch/placement.js";
import { languageOf } from "../../patch/versions.js";

// A copy's files are laid under the library's names with their bytes unchanged, so that a patch fits both trees. They
// still refer to each other, and to their host project, by the host's names. These extra files answer to those names.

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

/** Answers a configuration template's questions about system headers. Its other settings stay undefined. */
function configured(template: Buffer): string {
  const settings = template.toString("latin1").matchAll(/^#[ \t]*(?:undef|cmakedefine)[ \t]+HAVE_(\w+)_H\b/gm);
  const answers = [...settings].map(([, name = ""]) => {
    const header = `${name.toLowerCase()}.h`;
    const found = `__has_include(<${header}>) || __has_include(<${header.replace("_", "/")}>)`;
    return `#if ${found}\n#define HAVE_${name}_H 1\n#endif\n`;
  });
  return answers.join("");
}

/** Stands for a header that is nowhere in the source, without hiding a system header of that name. */
const passingOn = (name: string): string => `#if __has_include_next(<${name}>)\n#include_next <${name}>\n#endif\n`;

const pathBetween = (from: string, to: string): string => posix.relative(`/${posix.dirname(from)}`, `/${to}`);

/** A module that is another name for the one at `theirs`. */
function alias(path: string, theirs: string): string | undefined {
  if (/\.c?js$/.test(path)) return `module.exports = require(${JSON.stringify(`./${pathBetween(path, theirs)}`)});\n`;
  if (!path.endsWith(".py") || posix.dirname(path) !== posix.dirname(theirs)) return undefined;
  return `import sys\nfrom . import ${posix.basename(theirs, ".py")} as module\nsys.modules[__name__] = module\n`;
}

function moduleAliases(library: Tree, { from, to, renamed }: Placement): Map<string, FileEntry> {
  const files = new Map<string, FileEntry>();
  for (const [theirs, ours] of renamed ?? []) {
    const path = moved({ from: to, to: from }, ours);
    const text = path && !library.has(path) ? alias(path, theirs) : undefined;
    if (path && text) files.set(path, file(text));
  }
  return files;
}

/** What the `laid` files of `host` need, besides the library's source, to build there. */
export function adaptersFor(library: Tree, placement: Placement, laid: Set<string>, host: Tree): Adapters {
  const adapters: Adapters = { files: moduleAliases(library, placement), borrowed: new Map(), guessed: [] };
  const back = reversed(placement);
  const placed = new Map([...laid].map((ours) => [moved(back, ours) ?? "", ours]));
  const pending = [...placed].filter(([theirs]) => languageOf(theirs) === "c");
  // What the library includes itself, its own build provides.
  const provided = new Set(
    pending.flatMap(([theirs]) => includesOf(fileAt(library, theirs)?.bytes).map(({ name }) => name)),
  );

  function headerFor({ name, quoted }: Include, includer: string, path: string): FileEntry | undefined {
    const ours = includedFile(host, includer, name);
    const theirs = ours && laid.has(ours) ? moved(back, ours) : undefined;
    if (theirs) return file(`#include "${pathBetween(path, theirs)}"\n`);
    if (ours && quoted) {
      adapters.borrowed.set(path, ours);
      pending.push([path, ours]);
      return fileAt(host, ours);
    }
    const template = TEMPLATE_ENDINGS.map((ending) => includedFile(host, includer, name + ending)).find(Boolean);
    const bytes = template && fileAt(host, template)?.bytes;
    if (!bytes && !quoted) return undefined;
    adapters.guessed.push(name);
    return file(bytes ? configured(bytes) : passingOn(name));
  }

  for (const [theirs, ours] of pending) {
    for (const include of includesOf(fileAt(host, ours)?.bytes)) {
      const path = posix.join(posix.dirname(theirs), include.name);
      const isAnswered = provided.has(include.name) || [library, placed, adapters.files].some((each) => each.has(path));
      if (isAnswered || path.startsWith("../") || adapters.files.size >= MOST_HEADERS) continue;
      const header = headerFor(include, ours, path);
      if (header) adapters.files.set(path, header);
    }
  }
  return adapters;
}
