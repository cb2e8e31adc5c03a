import { parentsOf, type Tree } from "../../base/tree.js";
import type { Component } from "../component.js";
import { versionInCode } from "../pypi/formats.js";
import { folderOf } from "./format.js";
import { productKey } from "./products.js";

/** Only folders that hold nothing but others' code. A lib/ or a contrib/ is as often the project's own. */
const VENDOR_FOLDER = /^(?:.*?\/)??(?:_?vendor(?:ed)?|(?:third|3rd)[_-]?party|_?deps|extern(?:als?)?|bundled)\//i;

const LANGUAGES: [ecosystem: string, code: RegExp][] = [
  ["", /\.(c|cc|cpp|cxx|h|hpp)$/],
  ["npm", /\.[cm]?js$/],
  ["PyPI", /\.py$/],
  ["Go", /\.go$/],
  ["Maven", /\.java$/],
  ["crates.io", /\.rs$/],
];

/** The file or folder directly in the vendor folder. For Go, up to three levels: host/owner/name. */
function itemOf(inner: string): string {
  const folders = inner.split("/").slice(0, -1);
  const isImportPath = inner.endsWith(".go") && /\.[a-z]+$/.test(folders[0] ?? "");
  return folders.slice(0, isImportPath ? 3 : 1).join("/") || inner;
}

/** Vendored copies that state no name take that of their folder or file, so that they are not reported as absent. */
export function unlabelled(tree: Tree, known: Component[]): Component[] {
  const labelled = new Set(known.flatMap(({ file, folder = "" }) => [file, folder]));
  // A library's header identifies the sources around it: cJSON.h for cJSON.c, and tiff/libtiff/ for tiff/tools/.
  // So does vendor.txt for a module of one file. A banner identifies only its own file.
  const libraries = new Set(
    known.flatMap(({ ecosystem, name, file }) =>
      ecosystem === "npm" ? [] : parentsOf(file).map((above) => `${ecosystem}\0${above}\0${productKey(name)}`),
    ),
  );
  const items = new Map<string, { vendorFolder: string; files: Map<string, string[]> }>();
  for (const [path, { kind }] of tree) {
    const vendorFolder = VENDOR_FOLDER.exec(path)?.[0];
    const ecosystem = LANGUAGES.find(([, code]) => code.test(path))?.[0];
    if (kind !== "file" || !vendorFolder || ecosystem === undefined || /(^|\/)node_modules\//.test(path)) continue;
    const item = vendorFolder + itemOf(path.slice(vendorFolder.length));
    const isCovered = [path, ...parentsOf(path)].some(
      (place) => place.length > vendorFolder.length && labelled.has(place),
    );
    if (isCovered || item === `${vendorFolder}__init__.py`) continue;
    const { files } = items.get(item) ?? { files: new Map<string, string[]>() };
    const paths = files.get(ecosystem) ?? [];
    paths.push(path);
    files.set(ecosystem, paths);
    items.set(item, { vendorFolder, files });
  }
  return [...items].flatMap(([item, { vendorFolder, files }]): Component[] => {
    const [ecosystem, [file = item]] = [...files].reduce((most, next) =>
      next[1].length > most[1].length ? next : most,
    );
    const title = item.slice(vendorFolder.length);
    const name =
      (item === file ? title.replace(/(\.min)?\.\w+$/, "") : title).replace(/[-_@]v?\d+\.\d.*$/, "") || title;
    const folder = item === file ? folderOf(file) : item;
    if (libraries.has(`${ecosystem}\0${folder}\0${productKey(name)}`)) return [];
    const version = ecosystem === "PyPI" ? pythonVersion(tree, item, name) : null;
    return [{ ecosystem, name, version, kind: "vendored", file, folder }];
  });
}

function pythonVersion(tree: Tree, item: string, name: string): string | null {
  try {
    return versionInCode(tree, item, name) ?? versionInCode(tree, `${item}/setup.py`, name) ?? null;
  } catch {
    // A file past the size limit states no version that we can read.
    return null;
  }
}
