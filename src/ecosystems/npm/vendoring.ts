import { posix } from "node:path";
import { gzipSync } from "node:zlib";
import { packTree } from "../../base/archive.js";
import { file, type Tree, under } from "../../base/tree.js";
import { ProjectFiles } from "../../languages/project-files.js";
import { ToolFailure } from "../ecosystem.js";
import { folderOf } from "../inventory/format.js";
import { textOfRelease } from "../release-files.js";
import type { Vendoring } from "../vendoring.js";
import { resolved, withImported } from "./imports.js";
import { valueAt, withValue } from "./manifest.js";
import { tarballOf } from "./registry.js";
import { BERRY_TOOL, NPM_TOOL, PNPM_TOOL, YARN_TOOL } from "./tools.js";

const GROUPS = ["dependencies", "devDependencies", "optionalDependencies"];
/** The project's own test runner would find these. */
const TESTS = /^(tests?|__tests__|spec)\/|(^|\/|[._-])(test|spec)\.[cm]?js$|^\.|(^|\/)(package-lock\.json|yarn\.lock)$/;

const SCRIPT = /\.[cm]?js$/;
const BUILT =
  /(^|\/)(dist|build|out|bundles?|browser|umd|esm?|cjs)\/|\.(min|umd|esm|bundle|browser)\.js$|^[^/]+\.[cm]js$/;
/** A shorter file only passes another's exports on. */
const SHORTEST_BUNDLE = 500;

const manifestIn = (files: Tree): string => new ProjectFiles(files, "").text("package.json");

function unusedTests(tree: Tree): string[] {
  const files = new ProjectFiles(tree, "");
  const used = withImported(
    files,
    files.matching(SCRIPT).filter((name) => !TESTS.test(name)),
  );
  return files.matching(TESTS).filter((name) => !used.has(name));
}

/** A package may ship its code several times over, as sources, translations and bundles. */
function otherBuilds(tree: Tree, changed: string[]): string[] {
  const files = new ProjectFiles(tree, "");
  const reachesChange = (name: string): boolean =>
    [...withImported(files, [name])].some((each) => changed.includes(each));
  const innerPathOf = (name: string): string => name.replace(/^[^/]+\/|\.\w+$/g, "");
  const isBuild = (name: string): boolean =>
    BUILT.test(name)
      ? files.text(name).length > SHORTEST_BUNDLE
      : changed.some((each) => innerPathOf(each) === innerPathOf(name));
  const main = resolved(files, String(valueAt(manifestIn(tree), ["main"]) ?? "index"));
  const candidates = files.matching(SCRIPT).filter((name) => !TESTS.test(name) && (name === main || isBuild(name)));
  return candidates.filter((name) => !reachesChange(name));
}

export const NPM_VENDORING: Vendoring = {
  ecosystem: "npm",
  otherBuilds,
  async filesOf(index, { name, version }) {
    const files = await textOfRelease(
      index,
      { name, version, filename: tarballOf(name, version) },
      { leftOut: unusedTests, mayBeNeeded: (path) => !/\.(png|jpe?g|gif|ico|pdf)$/.test(path) },
    );
    // A folder's tools for development would be installed, and its `prepare` script run.
    const scripts = Object.entries(valueAt(manifestIn(files), ["scripts"]) ?? {}).filter(([key]) =>
      /^(pre|post)?install$/.test(key),
    );
    const manifest = {
      ...(valueAt(manifestIn(files), []) as object),
      devDependencies: undefined,
      files: undefined,
      scripts: scripts.length > 0 ? Object.fromEntries(scripts) : undefined,
    };
    return files.set("package.json", file(`${JSON.stringify(manifest, null, 2)}\n`));
  },

  async adopt(workspace, { name, version }, folder, current) {
    const { files, manifests, manager } = workspace.project;
    const tool = [PNPM_TOOL, YARN_TOOL, BERRY_TOOL].find((each) => each.name === manager.name) ?? NPM_TOOL;
    if (current.some((each) => each.name === name && each.version !== version))
      throw new ToolFailure(`the project uses several releases of ${name}, and an override would replace them all`);
    const specFrom = (path: string): string => `file:${posix.relative(`/${folderOf(path)}`, `/${files.path(folder)}`)}`;
    const groupsIn = (text: string): string[] => GROUPS.filter((group) => valueAt(text, [group, name]));
    for (const path of manifests.filter((each) => each.endsWith("package.json"))) {
      await workspace.edit(path, (text) =>
        groupsIn(text).reduce((edited, group) => withValue(edited, [group, name], specFrom(path)), text),
      );
    }
    const root = files.path("package.json");
    await workspace.edit(root, (text) => {
      if (tool !== NPM_TOOL) return withValue(text, tool.override(name), specFrom(root));
      // npm reads a path in an override from the folder of each package that it applies to.
      const direct = groupsIn(text).length > 0 ? text : withValue(text, ["dependencies", name], specFrom(root));
      return withValue(direct, tool.override(name), `$${name}`);
    });
    await tool.relock(workspace, [{ name, from: version, to: version }]);
  },

  async pack(files, { name, version }, number) {
    const own = `${version}-backport.${number}`;
    const whole = new Map(files).set("package.json", file(withValue(manifestIn(files), ["version"], own)));
    const bytes = gzipSync(await packTree(under("package", whole)));
    return { filename: tarballOf(name, own), purl: `pkg:npm/${name.replace("@", "%40")}@${own}`, bytes };
  },
};
