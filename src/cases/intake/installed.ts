import { type Entry, fileAt, parentsOf, sliceOf, type Tree } from "../../base/tree.js";

/** Where each toolchain's recognised commands look for installed dependencies. */
export const INSTALLED = ["node_modules", ".deps", "vendor", ".m2"];

const GITIGNORE_BYTES = 2 ** 20;

function isIgnored(tree: Tree, folder: string): boolean {
  return ["", ...parentsOf(folder).map((parent) => `${parent}/`)].some((above) => {
    const within = folder.slice(above.length);
    const name = folder.slice(folder.lastIndexOf("/") + 1);
    const rules = fileAt(tree, `${above}.gitignore`);
    const lines = rules ? sliceOf(rules, 0, GITIGNORE_BYTES).toString().split("\n") : [];
    return lines.some((line) => [name, `**/${name}`, within, `/${within}`].includes(line.trim().replace(/\/\**$/, "")));
  });
}

/**
 * A working copy holds more than its repository does, and a patch to the rest would not apply there. Installed
 * dependencies that git ignores are set apart, and Python's virtual environments, which work on no other machine, are left out.
 */
export function withoutInstalled(whole: Tree): { tree: Tree; dependencies: Tree } {
  const parents = new Set<string>();
  for (const path of whole.keys()) for (const parent of parentsOf(path)) parents.add(parent);
  const folders = [...parents];
  const environments = new Set(folders.filter((folder) => whole.has(`${folder}/pyvenv.cfg`)));
  const installed = new Set(
    folders.filter(
      (folder) => INSTALLED.includes(folder.slice(folder.lastIndexOf("/") + 1)) && isIgnored(whole, folder),
    ),
  );
  const isIn = (set: Set<string>, path: string): boolean => [...parentsOf(path), path].some((each) => set.has(each));
  if (environments.size === 0 && installed.size === 0) return { tree: whole, dependencies: new Map() };
  const tree = new Map<string, Entry>();
  const dependencies = new Map<string, Entry>();
  for (const [path, entry] of whole) {
    if (isIn(environments, path)) continue;
    if (isIn(installed, path)) dependencies.set(path, entry);
    else tree.set(path, entry);
  }
  return { tree, dependencies };
}
