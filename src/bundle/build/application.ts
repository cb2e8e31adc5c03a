import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { PackageURL } from "packageurl-js";
import { Fault } from "../../base/errors.js";
import { packaged } from "../../base/files.js";
import type { BundleContents } from "./bundle-contents.js";

interface ApplicationPackage {
  name: string;
  version: string;
  license?: string | { type?: string };
  dependencies?: object;
  optionalDependencies?: object;
}

export const OWN = [
  "package.json",
  "LICENSE",
  "README.md",
  "dist",
  "docs",
  "models",
  "prompts",
  "bundles",
  "appliance",
  "python",
];
/**
 * Only these files are shipped from these folders, since people also keep their own bundles, keys, weights and tools
 * there.
 */
const SHIPPED: Record<string, RegExp> = {
  bundles: /^[^/]+\.yaml$/,
  models: /^[^/]+\.json$/,
  python: /^(pyproject\.toml|cofferdam\/(\w+\.py|py\.typed)?)$/,
};
const NOTICE = /^(licen[cs]e|copying|notice)/i;
/** Types, sources of what is compiled, and binaries for other runtimes. */
const UNUSED = /(^|\/)(node_modules|prebuilds|\.github)\/$|\.(map|[cm]?tsx?|bundle|tsbuildinfo)$|^\.built$/;
export const SQLITE_MODULE = "build/Release/better_sqlite3.node";

const readPackage = (folder: string): ApplicationPackage =>
  JSON.parse(readFileSync(join(folder, "package.json"), "utf8"));

/** Finds a package's folder the way Node resolves it. */
function locate(name: string, from: string): string | undefined {
  const folder = join(from, "node_modules", name);
  if (existsSync(join(folder, "package.json"))) return folder;
  return dirname(from) === from ? undefined : locate(name, dirname(from));
}

/** The installed packages that `root` needs at run time, by folder. */
export function closureOf(root: string, isWanted: (name: string) => boolean): Map<string, ApplicationPackage> {
  const found = new Map([[root, readPackage(root)]]);
  for (const [folder, { name: dependent, dependencies = {}, optionalDependencies = {} }] of found)
    for (const name of Object.keys({ ...dependencies, ...optionalDependencies }).filter(isWanted)) {
      const place = locate(name, folder);
      if (place && !found.has(place)) found.set(place, readPackage(place));
      if (!place && !(name in optionalDependencies))
        throw new Fault("not_set_up", `${name}, which ${dependent} needs, is not installed. Run \`npm ci\`.`);
    }
  return found;
}

/** Adds Cofferdam and its dependencies, but not its tasks. Returns the path and the folder of better-sqlite3. */
export async function addApplication(
  contents: BundleContents,
  cuda: boolean,
): Promise<{ path: string; folder: string }> {
  const root = packaged("").replace(/\/$/, "");
  const builds = ["", ...(cuda ? ["-cuda", "-cuda-ext"] : [])].map(
    (kind) => `@node-llama-cpp/linux-${process.arch}${kind}`,
  );
  const packages = closureOf(root, (name) => !name.startsWith("@node-llama-cpp/") || builds.includes(name));
  const absent = builds.find((build) => ![...packages.values()].some(({ name }) => name === build));
  if (absent) throw new Fault("not_set_up", `${absent} is not installed. Run \`npm ci\` with optional dependencies.`);

  for (const name of OWN) {
    const isShipped = (path: string): boolean => SHIPPED[name]?.test(path) ?? (path !== "tasks/" && !UNUSED.test(path));
    await contents.add(`app/${name}`, join(root, name), isShipped);
  }
  await contents.addFile("cofferdam", packaged("appliance/installer/launch.sh"), { executable: true });
  // When Cofferdam is installed into a project, its dependencies are beside it rather than under it.
  const pathOf = (folder: string): string =>
    `app/${folder.startsWith(`${root}/`) ? relative(root, folder) : folder.slice(folder.indexOf("node_modules/"))}`;
  for (const [folder, { name, version, license }] of packages) {
    const isBuilt = (path: string): boolean => name === "better-sqlite3" && /^(build|deps|src)\//.test(path);
    if (folder !== root) await contents.add(pathOf(folder), folder, (path) => !UNUSED.test(path) && !isBuilt(path));
    const [, scope, unscopedName] = /^(?:(@.+)\/)?(.+)$/.exec(name) ?? [];
    contents.components.push({
      type: folder === root ? "application" : "library",
      name,
      version,
      purl: folder === root ? undefined : new PackageURL("npm", scope, unscopedName ?? name, version).toString(),
      licence: typeof license === "object" ? license.type : license,
      notices: readdirSync(folder, { withFileTypes: true }).flatMap((entry) =>
        entry.isFile() && NOTICE.test(entry.name) ? join(folder, entry.name) : [],
      ),
    });
  }
  const folder = locate("better-sqlite3", root) as string;
  return { path: pathOf(folder), folder };
}
