import { posix } from "node:path";
import { file, parentsOf, type Tree, within } from "../../../base/tree.js";
import { lay, removeWhere, staysInside, textAt } from "../draft.js";
import type { Draft } from "../outcome.js";
import { type Distribution, describedBy } from "./distribution.js";
import { keyOf } from "./requirement.js";

export const SITE = ".deps";
/** What comes before SITE on the recognised command's PYTHONPATH. */
const EARLIER = ["", "src/", "lib/"];

const importPath = (home: string): string => home.replace(/(\.[\w-]+)?\.(py|so)$/, "");
const isNamespace = (files: Tree, folder: string): boolean =>
  /\b(extend_path|declare_namespace)\b/.test(textAt(files, `${folder}/__init__.py`) ?? "");

/** The folders and single modules that are a distribution's own. A namespace's folder belongs to none. */
export function homesOf(files: Tree): string[] {
  const folders = [...files.keys()].flatMap((path) => (path.endsWith("/__init__.py") ? posix.dirname(path) : []));
  const packages = new Set(folders.filter((folder) => !isNamespace(files, folder)));
  const homes = [...files.keys()].flatMap((path) => {
    if (!/\.(py|so)$/.test(path) || /^[^/]*\.[^/]*\//.test(path)) return [];
    const home = parentsOf(path).find((folder) => packages.has(folder));
    return home ?? (posix.basename(path) === "__init__.py" ? [] : path);
  });
  const size = new Map<string, number>();
  for (const home of homes) size.set(home, (size.get(home) ?? 0) + 1);
  return [...size].sort(([, a], [, b]) => b - a).map(([home]) => home);
}

/** What the source already has in SITE, by each distribution's RECORD. */
export function alreadyIn(tree: Tree): Map<string, Required<Distribution>> {
  const site = within(SITE, tree);
  const records = [...site.keys()].flatMap((path) => /^([^/]+\.dist-info)\/METADATA$/.exec(path)?.[1] ?? []);
  return new Map(
    records.map((record) => {
      const listed = (textAt(site, `${record}/RECORD`) ?? "").split("\n").map((line) => line.split(",")[0] ?? "");
      const files = [...listed, `${record}/METADATA`].flatMap((path) => {
        const entry = site.get(path);
        return entry ? [[path, entry] as const] : [];
      });
      const described = describedBy(textAt(site, `${record}/METADATA`) ?? "");
      return [keyOf(described.name), { ...described, files: new Map(files) }];
    }),
  );
}

export function takeOut(draft: Draft, files: Tree): void {
  const homes = new Set(homesOf(files).map((home) => `${SITE}/${home}`));
  for (const path of files.keys()) draft.delete(`${SITE}/${path}`);
  removeWhere(draft, (path) => [...parentsOf(path), path].some((it) => homes.has(it)));
}

/** The source's own copy of one of these modules, which Python would load first. */
export function shadowOf(tree: Tree, files: Tree): string | undefined {
  return homesOf(files)
    .flatMap((home) => EARLIER.flatMap((root) => [".py", "/__init__.py"].map((end) => root + importPath(home) + end)))
    .find((path) => tree.has(path));
}

/** Lays a distribution into SITE, unless it would change what another holds. Returns the path that is taken, if so. */
export function putIn(draft: Draft, files: Tree): string | undefined {
  const site = new Map([...within(SITE, draft)].filter(([, { kind }]) => kind !== "folder"));
  const theirs = new Set(homesOf(site).map(importPath));
  const ours = new Set(homesOf(files).map(importPath));
  const isUnder = (homes: Set<string>, path: string): boolean =>
    [...parentsOf(path), importPath(path)].some((it) => homes.has(it));
  const paths = [...files.keys()].filter(staysInside);
  const isShared = (path: string): boolean => path.endsWith("/__init__.py") && isNamespace(files, posix.dirname(path));
  const taken =
    paths.find((path) => isUnder(theirs, path) || (site.has(path) && !isShared(path))) ??
    paths.flatMap(parentsOf).find((folder) => site.has(folder)) ??
    [...site.keys()].find((path) => isUnder(ours, path));
  if (taken) return taken;
  const laid = new Map([...files].filter(([path]) => !site.has(path)));
  const record = paths.find((path) => /^[^/]+\.dist-info\/METADATA$/.test(path))?.replace(/METADATA$/, "RECORD");
  if (record) laid.set(record, file([...new Set([...laid.keys(), record])].map((path) => `${path},,\n`).join("")));
  lay(draft, SITE, laid);
  return undefined;
}
