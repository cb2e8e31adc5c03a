import { messageOf } from "../../base/errors.js";
import { fileAt, type Tree } from "../../base/tree.js";
import { isInstalled, type ManifestFormat, malformed, type Reading, textAt } from "./format.js";
import { FORMATS } from "./formats.js";
import { isJar, readJar } from "./jars.js";

/** One file, and what it says. */
export interface ReadManifest extends Reading, Pick<ManifestFormat, "ecosystem" | "role"> {
  file: string;
  unreadable?: boolean;
}

/** Within an installed package, only its own top package.json tells what it is. */
const INSTALLED_PACKAGE = /(^|\/)node_modules\/(@[^/]+\/)?[^/]+\/package\.json$/;

function isWanted({ role }: ManifestFormat, path: string): boolean {
  if (/(^|\/)node_modules\//.test(path)) return INSTALLED_PACKAGE.test(path);
  return !isInstalled(path) || role === "record" || role === "manifest" || /(^|\/)go\.mod$/.test(path);
}

function attempt(
  file: string,
  { ecosystem, role }: Pick<ManifestFormat, "ecosystem" | "role">,
  read: () => Reading,
): ReadManifest {
  try {
    return { ...read(), file, ecosystem, role };
  } catch (error) {
    const cause = messageOf(error).split("\n", 1)[0]?.slice(0, 200).replace(/\.$/, "");
    return { file, ecosystem, role, unreadable: true, skipped: [`it could not be read: ${cause}`] };
  }
}

function readAs(format: ManifestFormat, path: string, tree: Tree): ReadManifest {
  const source = attempt(path, format, () => {
    const text = textAt(tree, path);
    if (text === undefined) throw malformed(tree.has(path) ? "it is a link" : "it is not in the tree");
    if (text.includes("\0")) throw malformed("it is not text");
    // No tool writes an empty lockfile, and one would pass for a project that needs nothing.
    if (format.role === "lockfile" && !text.trim() && !path.endsWith("go.mod")) throw malformed("it is empty");
    return format.read(text, path, tree);
  });
  // An installed package's manifest tells what it is. What it needs was installed beside it.
  const isCopy = format.role !== "record" && format.role !== "pins" && isInstalled(path);
  return isCopy && !source.unreadable
    ? { file: path, ecosystem: format.ecosystem, role: "record", self: source.self }
    : source;
}

function jarAt(tree: Tree, path: string): ReadManifest {
  return attempt(path, { ecosystem: "Maven", role: "record" }, () => {
    const jar = fileAt(tree, path);
    if (!jar) throw malformed("it is a link");
    return readJar(jar, path);
  });
}

/** Reads every lockfile, manifest and jar. A file that cannot be read comes back with the cause. */
export function survey(tree: Tree): ReadManifest[] {
  const sources: ReadManifest[] = [];
  const queue = new Map<string, ManifestFormat>();
  for (const [path, entry] of tree) {
    if (entry.kind === "folder") continue;
    const format =
      FORMATS.find((candidate) => candidate.path.test(path)) ??
      FORMATS.find((candidate) => entry.kind === "file" && candidate.recognises?.(path, entry, tree));
    if (format && isWanted(format, path)) queue.set(path, format);
    else if (isJar(path)) sources.push(jarAt(tree, path));
  }
  for (const [path, format] of queue) {
    const source = readAs(format, path, tree);
    sources.push(source);
    for (const included of source.includes ?? []) if (!queue.has(included)) queue.set(included, format);
  }
  return sources;
}
