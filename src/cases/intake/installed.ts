import { fileAt, parentsOf, type Tree } from "../../base/tree.js";

/** Where each toolchain's recognised commands look for installed dependencies. */
export const INSTALLED = ["node_modules", ".deps", "vendor", ".m2"];

function isIgnored(tree: Tree, folder: string): boolean {
  return ["", ...parentsOf(folder).map((parent) => `${parent}/`)].some((above) => {
    const [within, name] = [folder.slice(above.length), folder.slice(folder.lastIndexOf("/") + 1)];
    const lines = fileAt(tree, `${above}.gitignore`)?.bytes.toString().split("\n") ?? [];
    return lines.some((line) => [name, `**/${name}`, within, `/${within}`].includes(line.trim().replace(/\/\**$/, "")));
  });
}

/**
 * A working copy holds more than its repository does, and a patch to the rest would not apply there. Installed
 * dependencies that git ignores are set apart, and Python's virtual environments, which work on no other machine, are left out.
 */
export function withoutInstalled(whole: Tree): { tree: Tree; dependencies: Tree } {
  const folders = [...new Set([...whole.keys()].flatMap(parentsOf))];
  const environments = new Set(folders.filter((folder) => whole.has(`${folder}/pyvenv.cfg`)));
  const installed = new Set(
    folders.filter(
      (folder) => INSTALLED.includes(folder.slice(folder.lastIndexOf("/") + 1)) && isIgnored(whole, folder),
    ),
  );
  const isIn = (set: Set<string>, path: string): boolean => [...parentsOf(path), path].some((each) => set.has(each));
  const kept = [...whole].filter(([path]) => !isIn(environments, path));
  return {
    tree: new Map(kept.filter(([path]) => !isIn(installed, path))),
    dependencies: new Map(kept.filter(([path]) => isIn(installed, path))),
  };
}
