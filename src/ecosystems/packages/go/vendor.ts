import { posix } from "node:path";
import { parentsOf, type Tree, within } from "../../../base/tree.js";
import type { Depot } from "../../component.js";
import { lay, lineEndOf, makeParents, removeWhere, rewrite, staysInside, textAt } from "../draft.js";
import { filesOf } from "../identify.js";
import type { Draft } from "../outcome.js";
import { isAtLeast, type ModFile, type Module, modFileOf, replacementOf } from "./modfile.js";
import { MODULES_TXT, modulesTxt, spelt, type Vendored, vendoredIn } from "./modules-txt.js";
import { companionsOf, importsOf, ownFiles, packageIn } from "./source.js";
import { isNewer, type Sum, sumsIn, zipHash } from "./sums.js";

/** A module of the build, with the packages that are imported from it. */
export interface Used extends Vendored {
  /** Whether vendor/ already has it at this version. Its files there then stay as they are. */
  isCurrent: boolean;
  /** The whole module, if it is at hand. */
  whole?: Tree;
  added: Draft;
}

export interface Plan {
  main: ModFile;
  modules: Used[];
  /** As MODULE@VERSION, or an import that no module provides. */
  missing: string[];
}

/** Before Go 1.17, go.mod leaves out most indirect modules, and go.sum has the hash of each selected one. */
export function buildList(main: ModFile, sums: Sum[], vendored: Iterable<Module>): Map<string, string> {
  const implied = new Map<string, string>();
  for (const { path, version } of isAtLeast(main, 17) ? [] : [...vendored, ...sums]) {
    const known = implied.get(path);
    if (!version.endsWith("/go.mod") && (!known || isNewer(version, known))) implied.set(path, version);
  }
  return new Map([...implied, ...main.requires].filter(([path]) => path !== main.path));
}

async function wholeModule(
  tree: Tree,
  { path, version }: Module,
  sums: Sum[],
  depot: Depot,
): Promise<Tree | undefined> {
  if (!version) {
    const folder = posix.normalize(path).replace(/\/$/, "");
    return tree.has(`${folder}/go.mod`) ? within(folder, tree) : undefined;
  }
  const sum = sums.find((it) => it.path === path && it.version === version);
  for (const release of depot.releasesOf("Go", path).filter((it) => it.version === version)) {
    const archive = await depot.read(release);
    if (!sum || sum.hash === (await zipHash(archive))) return filesOf(release, archive);
  }
  return undefined;
}

/** Follows the project's imports, as `go mod vendor` does. `offered` are modules that go.mod does not have yet. */
export async function planVendor(tree: Tree, depot: Depot, offered = new Map<string, string>()): Promise<Plan> {
  const main = modFileOf(textAt(tree, "go.mod") ?? "");
  const [sums, vendored] = [sumsIn(textAt(tree, "go.sum") ?? ""), vendoredIn(textAt(tree, MODULES_TXT) ?? "")];
  const modules = new Map<string, Used>();
  const origin = (module: Module): Module => replacementOf(main, module)?.to ?? module;
  for (const [path, version] of new Map([...offered, ...buildList(main, sums, vendored.values())])) {
    if (!staysInside(path)) continue;
    const [old, replacement] = [vendored.get(path), spelt(replacementOf(main, { path, version })?.to)];
    const isCurrent = old?.version === version && old.replacement === replacement;
    const whole = await wholeModule(tree, origin({ path, version }), sums, depot);
    const go = whole ? modFileOf(textAt(whole, "go.mod") ?? "").go : old?.go;
    modules.set(path, { path, version, replacement, go, packages: [], isCurrent, whole, added: new Map() });
  }
  const [imports, missing, site] = [
    new Set([...importsOf(ownFiles(tree)), ...main.tools]),
    new Set<string>(),
    within("vendor", tree),
  ];
  const provide = (module: Used, name: string): Tree | undefined => {
    if (module.isCurrent && vendored.get(module.path)?.packages.includes(name)) return packageIn(site, name);
    const folder = name.slice(module.path.length + 1) || ".";
    const files = module.whole && packageIn(module.whole, folder);
    for (const [path, entry] of module.whole && files ? [...files, ...companionsOf(module.whole, folder, files)] : [])
      if (!isAtLeast(main, 17) || !/^go\.(mod|sum)$/.test(path)) module.added.set(path, entry);
    return files;
  };
  for (const name of imports) {
    const owners = [name, ...parentsOf(name).reverse()].flatMap((path) => modules.get(path) ?? []);
    const isOwn = `${name}/`.startsWith(`${main.path}/`);
    if (isOwn && owners.every(({ path }) => path.length < main.path.length)) continue;
    const isProvided = owners.some((module) => {
      const files = provide(module, name);
      for (const next of files ? importsOf(files) : []) imports.add(next);
      return files && module.packages.push(name);
    });
    const absent = owners.find(({ whole }) => !whole);
    if (!isProvided)
      missing.add(absent ? spelt(origin(absent)).replace(" ", "@") : `${name} (no module in go.mod has this package)`);
  }
  return { main, modules: [...modules.values()], missing: [...missing] };
}

/** Brings vendor/ into line with the plan. A module's files never land in the folder of one that is nested in it. */
export function writeVendor(draft: Draft, { main, modules }: Plan): void {
  const vendored = vendoredIn(textAt(draft, MODULES_TXT) ?? "");
  const byPath = new Map(modules.map((module) => [module.path, module]));
  const packages = new Map(
    [...vendored.values(), ...modules].flatMap((it) => it.packages.map((name) => [name, it.path])),
  );
  const ownerOf = (path: string): string | undefined =>
    packages.get(posix.dirname(path)) ??
    parentsOf(path).findLast((it) => byPath.get(it)?.packages.length || vendored.get(it)?.packages.length);
  removeWhere(draft, (path) => {
    const owner =
      path.startsWith("vendor/") && draft.get(path)?.kind !== "folder" && ownerOf(path.slice("vendor/".length));
    return !!owner && !byPath.get(owner)?.isCurrent;
  });
  for (const { path, added } of modules) {
    const own = [...added].filter(
      ([name]) => ownerOf(`${path}/${name}`) === path && !draft.has(`vendor/${path}/${name}`),
    );
    lay(draft, `vendor/${path}`, new Map(own));
  }
  const listed = modules.map((module) => {
    const kept = (module.isCurrent && vendored.get(module.path)?.packages) || [];
    return { ...module, packages: [...new Set([...kept, ...module.packages])] };
  });
  makeParents(draft, MODULES_TXT);
  rewrite(draft, MODULES_TXT, (text) => modulesTxt(main, listed).replaceAll("\n", lineEndOf(text)));
}
