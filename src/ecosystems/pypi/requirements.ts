import pep440 from "@renovatebot/pep440";
import type { FileEntry } from "../../base/file-entry.js";
import { sniffText } from "../../base/text.js";
import { sliceOf, type Tree } from "../../base/tree.js";
import { beside, type Dependency, isBorrowed, isSample, linesOf, quoted, type Reading } from "../inventory/format.js";

const NAME = /^([a-z\d][\w.-]*)\s*(?:\[[^\]]*\]\s*)?(?=$|[@(<>=!~])/i;

/** One requirement as PEP 508 writes it. Its marker is ignored: the tree may be installed on any platform. */
export function requirement(text: string): Dependency | undefined {
  const line = text.slice(0, 2000).split(";", 1)[0]?.trim() ?? "";
  const [start, name] = NAME.exec(line) ?? [];
  if (!start || !name || /\.(whl|zip|tar\.gz)$/.test(name)) return undefined;
  const range = line.slice(start.length).replace(/[\s()]/g, "");
  const pin = range.split(",").find((clause) => /^===?[\w.!+-]+$/.test(clause));
  const accepts = (locked: string): boolean =>
    !range ||
    !pep440.validRange(range) ||
    (!!pep440.valid(locked) && pep440.satisfies(locked, range, { prereleases: true }));
  const wanted = !range || pep440.validRange(range) ? text.slice(0, 2000).trim() : undefined;
  return { name, version: pin?.replace(/^=+/, "") ?? null, accepts, range, wanted };
}

/** A link or a path tells its package only by `#egg=` or by the name of the archive. */
function linked(line: string): Dependency | undefined {
  const archive = line.split("#", 1)[0]?.split("/").at(-1)?.slice(0, 255) ?? "";
  const [, name, version] = /^([a-z][\w.-]*?)-(\d[\w.!+]*?)(?:-.+\.whl|\.tar\.gz|\.zip)$/i.exec(archive) ?? [];
  const egg = /[#&]egg=([\w.-]+)/.exec(line)?.[1];
  if (egg) return { name: egg, version: null };
  return name && version ? { name, version } : undefined;
}

export function requirementsFile(text: string, path: string): Reading {
  const reading = { dependencies: [] as Dependency[], includes: [] as string[], skipped: [] as string[] };
  const joined = text.replace(/(^|[ \t])#.*/gm, "").replace(/\\[ \t]*(\n|$)/g, "");
  for (const line of linesOf(joined)) {
    const included = /^(?:-[rc]|--requirement|--constraint)[\s=]*(\S+)/.exec(line)?.[1];
    const wanted = line.replace(/^(-e|--editable)[\s=]*/, "").split(/\s--[a-z]/, 1)[0] ?? "";
    const dependency = requirement(wanted) ?? linked(wanted);
    if (included) reading.includes.push(beside(path, included));
    else if (dependency) reading.dependencies.push(dependency);
    // Options, and folders of this tree, whose own manifests are read.
    else if (!/^($|-|\.|file:\.)/.test(wanted)) reading.skipped.push(`the line ${quoted(line)} names no package`);
  }
  // Pins that a person wrote leave out what those packages need. A compiled file, or one with hashes, cannot.
  const isCompiled = /--hash[= ]|^#.*(pip[- ]compile|uv export)|# via\b/m.test(text);
  return { ...reading, more: isCompiled || reading.dependencies.length === 0 ? undefined : "unlocked" };
}

const HEAD_BYTES = 4096;

/** pip reads a file of any name, such as deps/prod.txt or requirements.lock. It is one if it starts with requirements alone, and some have versions. */
export function isRequirementsFile(path: string, entry: FileEntry, tree: Tree): boolean {
  const isCompiled = path.endsWith(".in") && tree.has(path.replace(/in$/, "txt"));
  if (isCompiled) return false;
  // A copy's own pins are not the project's, but a folder such as deps/ may hold the project's directly.
  if (!/\.(txt|in|pip|lock)$/i.test(path) || isSample(path) || isBorrowed(path.replace(/\/[^/]*$/, ""))) return false;
  const head = sliceOf(entry, 0, HEAD_BYTES);
  const text = sniffText(head).replace(/\r\n?/g, "\n");
  const wholeLines = head.length < HEAD_BYTES ? text : text.slice(0, text.lastIndexOf("\n") + 1);
  const { dependencies = [], skipped = [] } = requirementsFile(wholeLines, path);
  const links = wholeLines.match(/^(-e )?(git\+)?(https?|ssh):\/\/\S+$/gm) ?? [];
  return skipped.length <= links.length && dependencies.some(({ range }) => range && pep440.validRange(range));
}
