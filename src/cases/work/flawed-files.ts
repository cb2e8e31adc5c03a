import { posix } from "node:path";
import { some } from "../../base/text.js";
import { fileAt, type Tree } from "../../base/tree.js";
import type { Component } from "../../ecosystems/component.js";
import { productKey } from "../../ecosystems/inventory/products.js";
import type { FilePatch } from "../../patch/patch.js";
import { prefixOf } from "../../patch/placement.js";
import { isHeader, languageOf, versionsOf } from "../../patch/versions.js";
import { isAside, isProgram } from "../../task/editable.js";
import type { Supplied } from "../shapes.js";
import { codeOf, type UpstreamFix } from "./fixes.js";
import type { CaseSubject } from "./subject.js";

// A project often copies only a part of a library. To say that the flawed part was left out, the part that was taken
// must be there as readable source, and no file in the tree may contain the flawed files' identifiers. Those
// identifiers survive renaming a file, joining files, reformatting and, mostly, compiling.

/** One file may share fewer of the flawed files' names by chance. */
const MIN_MATCHING_NAMES = 3;
const PACKED =
  /\.(zip|[jwea]ar|tar|t[gx]z|[gx]z|bz2|zst|7z|whl|egg|deb|rpm|a|o|so(\.\d+)*|dll|lib|dylib|wasm|pyc|class)$/i;
const PROSE = /\.(md|rst|adoc|patch|diff)$/i;
const MAY_HOLD_SCRIPTS = /\.([cm]?[jt]sx?|html?|vue|svelte)$/i;

/** Identifiers that show that the flawed files' code is present. */
interface Marks {
  /** Any one of these is enough. */
  sure: Set<string>;
  /** Several of these in one file are enough. */
  likely: Set<string>;
}

/** Names of several words, such as `parse_index` or `parseIndex`, which unrelated code seldom shares. */
function namesIn(text: string): string[] {
  return (text.match(/\w{8,}/g) ?? []).filter((name) => /^[a-z]/i.test(name) && /[a-z\d]_[a-z]|[a-z][A-Z]/.test(name));
}

const textOf = (tree: Tree, path: string): string => fileAt(tree, path)?.bytes.toString("latin1") ?? "";
const stemOf = (path: string): string => posix.basename(path).replace(/\..*/, "").toLowerCase();
const isImplementation = (path: string): boolean => isProgram(path) && !isHeader(path);

/** Comments are removed because they may mention identifiers that other files define. */
function withoutComments(code: string): string {
  return code.replace(/"(?:[^"\\\n]|\\.)*"|\/\*[\s\S]*?\*\/|\/\/.*/g, (found) => (found.startsWith('"') ? found : " "));
}

function namesChanged(parts: FilePatch[]): string[] {
  const lines = parts.flatMap(({ hunks }) => hunks.flatMap((hunk) => hunk.lines));
  return lines.flatMap(({ kind, text }) => (kind === "+" ? [] : namesIn(text)));
}

/** With the library at hand: the copy must hold another of its files, and the marks are what only the flawed ones have. */
function marksFromLibrary(library: Tree, parts: FilePatch[], tree: Tree, inFolder: string[]): Marks | undefined {
  const flawed = parts.map(({ from }) => from ?? "");
  const code = [...library.keys()].filter((path) => isProgram(path) || flawed.includes(path));
  const others = code.filter((path) => isImplementation(path) && !flawed.includes(path));
  const taken = versionsOf(library, code, tree, inFolder).map(({ theirs }) => theirs);
  if (taken.some((path) => flawed.includes(path)) || !taken.some((path) => others.includes(path))) return undefined;
  const namesOf = (paths: string[]): string[] =>
    paths.flatMap((path) => namesIn(withoutComments(textOf(library, path))));
  const common = new Set(namesOf(others));
  const isOwn = (name: string): boolean => !common.has(name);
  if (flawed.some((path) => new Set(namesOf([path]).filter(isOwn)).size < MIN_MATCHING_NAMES)) return undefined;
  const likely = new Set(namesOf(flawed).filter(isOwn));
  // Code that calls what a header declares gets it from somewhere, such as a library of the system.
  const declared = namesOf(code.filter(isHeader)).filter((name) => likely.has(name));
  return { sure: new Set([...declared, ...namesChanged(parts).filter(isOwn)]), likely };
}

/** With only a patch, every name in it counts, and each of its files must have some. */
function marksFromPatch(parts: FilePatch[], { file }: Component, inFolder: string[]): Marks | undefined {
  const languages = parts.map(({ from }) => languageOf(from ?? ""));
  const code = inFolder.filter((path) => !isHeader(path) && languages.includes(languageOf(path)));
  // A header alone belongs to a library that is built elsewhere.
  const isSource = isHeader(file) ? code.some((path) => stemOf(path) === stemOf(file)) : code.length > 0;
  if (!isSource || parts.some((part) => new Set(namesChanged([part])).size < MIN_MATCHING_NAMES)) return undefined;
  return { sure: new Set(namesChanged(parts)), likely: new Set() };
}

/** Minified code has lost its identifiers, so their absence proves nothing. */
function isMinified(path: string, text: string): boolean {
  if (/[.-]min\.\w+$/.test(path)) return true;
  return text.split("\n").some((line) => line.length > 100 && (line.match(/[;{}][\w$]/g) ?? []).length >= 4);
}

function mayHold(tree: Tree, { sure, likely }: Marks, isScript: boolean): boolean {
  return [...tree.keys()].some((path) => {
    const text = PROSE.test(path) ? "" : textOf(tree, path);
    if (isScript && MAY_HOLD_SCRIPTS.test(path) && isMinified(path, text)) return true;
    const names = [...new Set(namesIn(text))];
    return (
      names.some((name) => sure.has(name)) || names.filter((name) => likely.has(name)).length >= MIN_MATCHING_NAMES
    );
  });
}

/** The files that the fix changes, if the source is known to have none of them. */
function lackingFiles(
  { tree, advisory }: Pick<CaseSubject, "tree" | "advisory">,
  component: Component,
  fix: UpstreamFix,
): string[] {
  const parts = codeOf(fix).flatMap(({ files }) => files.filter(({ from }) => from !== null && !isAside(from)));
  const flawed = [...new Set(parts.map(({ from }) => from ?? ""))];
  const folder = prefixOf(component.folder);
  const inFolder = [...tree.keys()].filter((path) => path.startsWith(folder) && tree.get(path)?.kind !== "folder");
  if (flawed.length === 0 || inFolder.some((path) => PACKED.test(path) || tree.get(path)?.kind === "link")) return [];

  // The flaw may as well be in a grammar or a table that the fix changes.
  const changed = fix.parts.flatMap(({ patch }) =>
    patch.files.flatMap(({ from }) => (from && !isAside(from) ? from : [])),
  );
  const stems = new Set(changed.map(stemOf));
  if (inFolder.some((path) => stems.has(stemOf(path)))) return [];

  // Code that still imports a flawed file gets it from somewhere, as from a step of the build.
  const flawedStems = new Set(flawed.map(stemOf));
  const wordsOf = (path: string): string[] =>
    withoutComments(textOf(tree, path))
      .toLowerCase()
      .match(/[\w-]+/g) ?? [];
  const code = inFolder.filter((path) => isProgram(path.slice(folder.length)));
  if (code.some((path) => wordsOf(path).some((word) => flawedStems.has(word)))) return [];

  const { library } = fix;
  const hasOriginals = library && flawed.every((path) => library.has(path));
  // A patch does not say which of several products it is for.
  const products = new Set(advisory?.affected.map(({ name }) => productKey(name)));
  if (!hasOriginals && products.size !== 1) return [];
  const marks = hasOriginals
    ? marksFromLibrary(library, parts, tree, inFolder)
    : marksFromPatch(parts, component, inFolder);
  const isScript = flawed.some((path) => languageOf(path) === "javascript");
  return marks && !mayHold(tree, marks, isScript) ? flawed : [];
}

export interface Clearance {
  reason: string;
  clearedBy: Supplied[];
}

/** Clears a vendored copy that was taken without the files that hold the flaw. Every known fix must agree. */
export function withoutFlawedFiles(
  subject: Pick<CaseSubject, "tree" | "advisory">,
  component: Component,
  fixes: UpstreamFix[],
): Clearance | undefined {
  const [first] = fixes;
  if (!first || component.kind !== "vendored" || fixes.some(({ mayBeRelease }) => mayBeRelease)) return undefined;
  const lacking = fixes.map((fix) => lackingFiles(subject, component, fix));
  if (lacking.some((files) => files.length === 0)) return undefined;
  const files = some(lacking[0] ?? []);
  return {
    reason: `The flaw is in ${files}, by ${first.origin}. The copy of ${component.name} was taken without that code, and no file of the source holds it under any name.`,
    clearedBy: fixes.flatMap(({ parts }) => parts.flatMap(({ supplied }) => supplied)),
  };
}
