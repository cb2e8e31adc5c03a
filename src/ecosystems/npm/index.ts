import picomatch from "picomatch";
import semver from "semver";
import { parse as parseYaml } from "yaml";
import { z } from "zod";
import type { Tree } from "../../base/tree.js";
import { ProjectFiles } from "../../languages/project-files.js";
import { quote } from "../../sandbox/transfer.js";
import type { Ecosystem, Manager, Outline, Project } from "../ecosystem.js";
import { folderOf } from "../inventory/format.js";
import { asLocked, dependenciesIn, distinct, hostOf, isPublicByOrigin, ownFiles, teamManifests } from "../locked.js";
import type { Requirement } from "../order.js";
import { NPM } from "./formats.js";
import { gatherNpm } from "./gather.js";
import { NODE_MANAGERS } from "./managers.js";
import { manifestAt, rangesIn } from "./manifest.js";
import { NPM_HOSTS, NPM_PROTOCOL } from "./registry.js";
import { npmLockfileOf } from "./tools.js";

const MANIFEST = /(^|\/)package\.json$/;
const LOCKFILE = /(package-lock\.json|npm-shrinkwrap\.json|yarn\.lock|pnpm-lock\.yaml)$/;

function lockfilesOf(files: ProjectFiles): [lockfile: string, manager: Manager][] {
  const yarn = /^"?__metadata"?:/m.test(files.text("yarn.lock")) ? NODE_MANAGERS.berry : NODE_MANAGERS.yarn;
  const all: [string, Manager][] = [
    ["pnpm-lock.yaml", NODE_MANAGERS.pnpm],
    ["yarn.lock", yarn],
    [npmLockfileOf(files) ?? "package-lock.json", NODE_MANAGERS.npm],
  ];
  return all.filter(([name]) => files.has(name));
}

function membersOf(files: ProjectFiles, manifests: string[]): string[] {
  const ofPnpm = z.object({ packages: z.array(z.string()) }).catch({ packages: [] });
  const listed = ofPnpm.parse(parseYaml(files.text("pnpm-workspace.yaml"), { logLevel: "silent" })).packages;
  const globs = [...manifestAt(files).workspaces, ...listed].map((glob) => glob.replace(/^(!?)\.\/|\/$/g, "$1"));
  const ignore = globs.filter((glob) => glob.startsWith("!")).map((glob) => glob.slice(1));
  const isMember = picomatch(
    globs.filter((glob) => glob && !glob.startsWith("!")),
    { ignore },
  );
  return manifests.filter((path) => folderOf(path) !== files.folder && isMember(files.name(folderOf(path))));
}

function findProjects(tree: Tree): Project[] {
  const manifests = ownFiles(tree, MANIFEST);
  const projects: Project[] = [];
  for (const manifest of manifests) {
    const files = new ProjectFiles(tree, folderOf(manifest));
    const lockfiles = lockfilesOf(files);
    if (lockfiles.length === 0 && projects.some((each) => each.manifests.includes(manifest))) continue;
    const own = [manifest, ...membersOf(files, manifests)];
    for (const [name, manager] of lockfiles) projects.push({ manager, files, manifests: [...own, files.path(name)] });
    if (lockfiles.length === 0) projects.push({ manager: NODE_MANAGERS.npm, files, manifests: own });
  }
  return projects;
}

const scopeOf = (name: string): string | undefined => /^@[^/]+/.exec(name)?.[0];

function outline(project: Project): Outline {
  const { files } = project;
  const own = project.manifests
    .filter((path) => !LOCKFILE.test(path))
    .map((path) => manifestAt(files, files.name(path)));
  const locked = dependenciesIn(NPM, project, LOCKFILE);
  const isLocked = project.manifests.some((path) => LOCKFILE.test(path));
  const wanted = (isLocked ? [] : own.flatMap(rangesIn))
    .filter(([name, range]) => semver.validRange(range) && !own.some((member) => member.name === name))
    .map(([name, version]): Requirement => ({ role: "wanted", name, version }));

  const settings = [".npmrc", ".yarnrc", ".yarnrc.yml"].map((name) => files.nearest(name)).join("\n");
  const configured = [...settings.matchAll(/registry(?:Server)?"?\s*[=: ]\s*["']?(https?:[^"'\s]+)/gi)];
  const tarballs = locked.flatMap(({ origin }) => (origin?.includes("/-/") ? origin : []));
  const others = (addresses: (string | undefined)[]): string[] =>
    distinct(addresses.flatMap((address) => hostOf(address) ?? [])).filter((host) => !NPM_HOSTS.includes(host));
  const berryScopes = /^npmScopes:\n((?: .*\n?|\n)*)/m.exec(settings)?.[1] ?? "";
  const scopes = new Set([
    ...teamManifests(project, MANIFEST).flatMap((path) => scopeOf(manifestAt(files, files.name(path)).name) ?? []),
    ...(settings.match(/@[\w.-]+(?=:registry)/g) ?? []),
    ...[...berryScopes.matchAll(/^ {2}["']?([\w.-]+)["']?:/gm)].map(([, scope]) => `@${scope}`),
  ]);
  const everything = [...settings.matchAll(/^"?(?:npmRegistryServer|registry)"?\s*[=: ]\s*["']?([^"'\s]+)/gm)];
  const isAllElsewhere = others(everything.map(([, address]) => address)).length > 0;
  const isPublic = isPublicByOrigin("npm", locked, NPM_HOSTS);
  return {
    requirements: [...asLocked(locked), ...distinct(wanted)],
    registries: others([...configured.map(([, address]) => address), ...tarballs]),
    mayBePrivate(name) {
      const isFromPublicRegistry = isPublic(name);
      if (isFromPublicRegistry !== undefined) return !isFromPublicRegistry;
      return isAllElsewhere || scopes.has(scopeOf(name) ?? "");
    },
  };
}

/** An alias installs a package under another name. pnpm puts the version in a copy's path, so its copies are numbered. */
const LIST_COPIES = `const { readFileSync } = require("node:fs");
let number = 0;
for (const folder of readFileSync(0, "utf8").split("\\n")) {
  let manifest = {};
  try { manifest = JSON.parse(readFileSync(folder + "/package.json", "utf8").trim()); } catch {}
  if (manifest?.name !== process.argv[1]) continue;
  const place = folder.includes(".pnpm/") ? "node_modules/.pnpm/" + ++number + "/node_modules/" + manifest.name : folder.slice(2);
  console.log([place, folder, manifest.version].join("\\t"));
}`;

const locateInstalled = (name: string): string =>
  `find . -xtype d -regex '.*/node_modules/\\(@[^/]+/\\)?[^/]+' | sort -V | node -e ${quote(LIST_COPIES)} ${quote(name)}`;

export const NPM_ECOSYSTEM: Ecosystem = {
  name: "npm",
  protocol: NPM_PROTOCOL,
  findProjects,
  outline,
  gather: gatherNpm,
  locateInstalled,
  loadInstalled: `node -e ${quote("import(require.resolve(path.resolve(process.argv[1]))).then(() => process.exit())")} "$path"`,
};
