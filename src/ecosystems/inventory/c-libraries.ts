import { sniffText } from "../../base/text.js";
import { fileAt, parentsOf, sliceOf, type Tree } from "../../base/tree.js";
import type { Component } from "../component.js";
import { autoconfProject, cmakeProject } from "./c-builds.js";
import { beside, folderOf, isBorrowed, isSample, type NameAndVersion } from "./format.js";
import { versionMacros } from "./macros.js";
import { productKey } from "./products.js";

const HEADER = /\.(h|hh|hpp|hxx)(\.in|\.generic)?$|(^|\/)sqlite3\.c$/;
const BUILD = /(^|\/)(configure\.(ac|in)|CMakeLists\.txt)$/;

type Located = Component & { folder: string };

/** The start of a file, which is where a version is stated. */
function startOf(tree: Tree, path: string): string {
  const entry = fileAt(tree, path);
  if (!entry) return "";
  return sniffText(sliceOf(entry, 0, 2 ** 20)).replace(/\r\n?/g, "\n");
}

const located = (found: NameAndVersion, kind: Component["kind"], file: string, folder: string): Located => ({
  ecosystem: "",
  ...found,
  kind,
  file,
  folder,
});
const foldersAbove = (path: string): string[] => ["", ...parentsOf(path)];

/** The projects that build files declare, by folder: the topmost, and those in folders for others' code. */
function declared(tree: Tree, paths: string[]): Map<string, Located> {
  const projects = new Map<string, Located>();
  for (const path of paths
    .filter((path) => BUILD.test(path) && !isSample(path))
    .sort((a, b) => parentsOf(a).length - parentsOf(b).length)) {
    const found = (path.endsWith(".txt") ? cmakeProject : autoconfProject)(startOf(tree, path));
    const folder = folderOf(path);
    if (!found || projects.get(folder)?.version) continue;
    const outer = foldersAbove(path)
      .slice(0, -1)
      .findLast((above) => projects.has(above));
    // A project's own lib/ is no copy, but lib/zlib/ is.
    const isVendored = isBorrowed(outer ? folder.slice(outer.length) : folder);
    const stated = [".tarball-version", "VERSION"].map(
      (name) => /^v?(\d+\.\d[\w.-]*)\s*$/.exec(startOf(tree, beside(path, name)))?.[1],
    );
    const version = found.version ?? stated.find(Boolean) ?? null;
    if (isVendored || outer === undefined)
      projects.set(folder, located({ ...found, version }, isVendored ? "vendored" : "self", path, folder));
  }
  return projects;
}

/** third_party/expat for third_party/expat/lib/expat.h. */
function copyFolder(header: string): string {
  const folder = folderOf(header);
  const root = folder.replace(/\/(include(\/[^/]+)?|lib|src)$/, "");
  return isBorrowed(root) ? root : folder;
}

/** With no build file to name the project, a library is the project itself if the README's first lines name it. */
function isNamedInReadme(tree: Tree, name: string): boolean {
  const readme = ["README", "README.md", "README.txt", "README.adoc", "README.rst"].find((path) => tree.has(path));
  const words =
    startOf(tree, readme ?? "")
      .trimStart()
      .split("\n", 1)[0]
      ?.slice(0, 200)
      .match(/[\w-]+/g) ?? [];
  return words.some((word) => productKey(word) === productKey(name));
}

/** C and C++ code: the project itself, and the libraries copied into it. */
export function cLibraries(tree: Tree): Component[] {
  const paths = [...tree.keys()].filter((path) => !/(^|\/)node_modules\//.test(path));
  const projects = declared(tree, paths);
  const confirmed = new Set<Located>();
  const others: Located[] = [];
  for (const path of paths.filter((path) => HEADER.test(path))) {
    for (const found of versionMacros(startOf(tree, path))) {
      const project = foldersAbove(path)
        .map((folder) => projects.get(folder))
        .findLast(Boolean);
      const isSame = project && productKey(project.name) === productKey(found.name);
      if (isSame && !confirmed.has(project)) {
        // The header is what gets compiled, so it overrules the build file.
        confirmed.add(Object.assign(project, found, { file: path }));
      } else if (!project && !isBorrowed(folderOf(path)) && isNamedInReadme(tree, found.name)) {
        const self = located(found, "self", path, "");
        projects.set("", self);
        confirmed.add(self);
      } else if (!isSame || project.version !== found.version)
        others.push(located(found, "vendored", path, copyFolder(path)));
    }
  }
  return [...projects.values(), ...others];
}
