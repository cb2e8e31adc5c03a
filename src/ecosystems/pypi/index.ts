import { packageKey } from "../../advisories/advisory.js";
import type { Tree } from "../../base/tree.js";
import { ProjectFiles } from "../../languages/project-files.js";
import { testFilesOf, usesPytest } from "../../languages/python/test-command.js";
import { quote } from "../../sandbox/transfer.js";
import type { Ecosystem, Outline, Project } from "../ecosystem.js";
import { folderOf } from "../inventory/format.js";
import {
  asLocked,
  dependenciesIn,
  distinct,
  hostOf,
  isPublicByOrigin,
  ownFiles,
  readingOf,
  teamManifests,
} from "../locked.js";
import type { Requirement } from "../order.js";
import { LOCKFILE, pyprojectOf } from "./common.js";
import { PYTHON } from "./formats.js";
import { gatherPypi } from "./gather.js";
import { LOCK_MANAGERS } from "./lock-managers.js";
import { isPackage, PIP, requirementsOf, wantedBy } from "./pip.js";
import { PYPI_HOSTS, PYPI_PROTOCOL } from "./registry.js";
import { requirement } from "./requirements.js";

const MANIFEST = /(^|\/)(pyproject\.toml|setup\.py|setup\.cfg|Pipfile)$/;
const REQUIREMENTS = /(^|\/)(([\w.-]{0,99}[_.-])?(requirements|constraints)[^/]*|requirements\/.+)\.(txt|in)$/i;
/** Many unrelated public packages have these prefixes. */
const SHARED_PREFIX =
  /^(django|flask|fastapi|pytest|python|py|sphinx|mkdocs|types|google|azure|aws|jupyter|opentelemetry)$/;

/** A requirements file in one of these folders belongs to the project above. */
const ownerOf = (path: string): string =>
  REQUIREMENTS.test(path)
    ? folderOf(path).replace(/(^|\/)(tests?\/)?(requirements(\/.*)?|tests?)$/, "")
    : folderOf(path);

function findProjects(tree: Tree): Project[] {
  const paths = [...ownFiles(tree, MANIFEST), ...ownFiles(tree, REQUIREMENTS)];
  const hasLooseTests = paths.length === 0 && testFilesOf(new ProjectFiles(tree, "")).length > 0;
  const projects: Project[] = [];
  for (const folder of hasLooseTests ? [""] : distinct(paths.map(ownerOf))) {
    const files = new ProjectFiles(tree, folder);
    const own = paths.filter((path) => ownerOf(path) === folder);
    for (const path of own)
      own.push(
        ...(readingOf(PYTHON, tree, path).includes ?? []).filter((each) => tree.has(each) && !own.includes(each)),
      );
    const lockfiles = Object.entries(LOCK_MANAGERS).filter(([name]) => files.has(name));
    const workspace = projects.find(
      (each) => each.manager.name === "uv" && each.files.text("uv.lock").includes(`= "${each.files.name(folder)}" }`),
    );
    if (workspace && lockfiles.length === 0) {
      workspace.manifests.push(...own.filter((path) => MANIFEST.test(path)));
      continue;
    }
    const written = own.filter((path) => MANIFEST.test(path));
    for (const [name, manager] of lockfiles)
      projects.push({ manager, files, manifests: [...written, files.path(name)] });
    const manifests = lockfiles.length > 0 ? own.filter((path) => !written.includes(path)) : own;
    if (lockfiles.length === 0 || manifests.length > 0) projects.push({ manager: PIP, files, manifests });
  }
  return projects;
}

function asRequirements(role: "wanted" | "tool", module: number, texts: string[]): Requirement[] {
  return distinct(texts).flatMap((text) => {
    const name = requirement(text)?.name;
    return name && !text.includes("@")
      ? { role, name, version: text.trim().slice(name.length) || undefined, module }
      : [];
  });
}

function wantedInFiles({ files }: Project, names: string[]): string[] {
  const paths = new Set(names.map((name) => files.path(name)));
  for (const path of paths)
    for (const included of readingOf(PYTHON, files.tree, path).includes ?? []) paths.add(included);
  // An included file may have any name, so each is read as if it had the usual one.
  const format = PYTHON.find(({ role }) => role === "pins");
  return [...paths]
    .flatMap((path) => format?.read(files.text(files.name(path)), path, files.tree).dependencies ?? [])
    .flatMap(({ wanted }) => wanted ?? []);
}

function wantedByPip(project: Project): Requirement[] {
  const { main, tests } = requirementsOf(project);
  const { always, forTests } = wantedBy(project);
  const { files } = project;
  // Extras that only running setup.py would show.
  const ofSetup =
    /extras_require[\s\S]*?\}/.exec(files.text("setup.py"))?.[0].match(/(?:test|dev)\w*["']\s*:\s*\[[^\]]*\]/g) ?? [];
  const ofCfg =
    /\[options\.extras_require\][\s\S]*/
      .exec(files.text("setup.cfg"))?.[0]
      .match(/^(?:test|dev)\w* *=.*(\n[ \t]+.*)*/gm) ?? [];
  const extras = [
    ...ofSetup.flatMap((list) =>
      [...list.replace(/^[^[]*/, "").matchAll(/["']([^"'\n]+)["']/g)].map(([, text = ""]) => text),
    ),
    ...ofCfg.flatMap((list) =>
      list
        .replace(/^[^=]*=/, "")
        .split("\n")
        .map((line) => line.trim()),
    ),
  ];
  const least = [...wantedInFiles(project, main), ...always];
  const all = distinct([...least, ...wantedInFiles(project, tests), ...forTests, ...extras]);
  return [
    ...asRequirements("wanted", 0, all),
    ...(all.length > distinct(least).length ? asRequirements("wanted", 1, least) : []),
  ];
}

function toolsOf({ files, manifests }: Project): Requirement[] {
  const pyprojects = manifests.filter((path) => path.endsWith("pyproject.toml"));
  const stated = pyprojects.flatMap((path) => pyprojectOf(files, files.name(path))["build-system"]?.requires ?? []);
  // Build backends ask for these as they run.
  const backend = isPackage(files) ? [...stated, "setuptools", "wheel", "editables"] : [];
  return [...asRequirements("tool", 0, backend), ...asRequirements("tool", 1, usesPytest(files) ? ["pytest"] : [])];
}

function outline(project: Project): Outline {
  const { files, manager, manifests } = project;
  const installed =
    manager === PIP
      ? Object.values(requirementsOf(project))
          .flat()
          .map((name) => files.path(name))
      : [];
  const locked = dependenciesIn(
    PYTHON,
    { ...project, manifests: manager === PIP ? installed : manifests },
    manager === PIP ? /./ : LOCKFILE,
  );
  const keysOf = (paths: string[]): string[] =>
    paths
      .flatMap((path) => readingOf(PYTHON, files.tree, path).self?.name ?? [])
      .map((name) => packageKey("PyPI", name));
  const written = manifests.filter((path) => !LOCKFILE.test(path));
  const ownKeys = keysOf(written);
  const teamKeys = keysOf(teamManifests(project, MANIFEST));
  const settings = written.map((path) => files.text(files.name(path)));
  const indexes = settings
    .join("\n")
    .matchAll(/^\s*(?:-i|--(?:extra-)?index-url|(?:index-)?url *=)[ =]*["']?(https?:[^"'\s]+)(?=["']?\s*$)/gm);
  const hosts = [...indexes].flatMap(([line, address]) =>
    /^\s*-|simple|pypi/.test(line) ? (hostOf(address) ?? []) : [],
  );
  const registries = distinct(hosts).filter((host) => !PYPI_HOSTS.includes(host));
  const prefixes = teamKeys.map((key) => key.replace(/-.*/, "")).filter((prefix) => !SHARED_PREFIX.test(prefix));
  // Requirements files beside a lockfile are a project of their own, and the lockfile speaks for them too.
  const lockfiles = Object.keys(LOCK_MANAGERS).map((name) => files.path(name));
  const lockedBeside = manager === PIP ? dependenciesIn(PYTHON, { ...project, manifests: lockfiles }, LOCKFILE) : [];
  const isPublic = isPublicByOrigin("PyPI", [...locked, ...lockedBeside], PYPI_HOSTS);
  const requirements = [
    ...asLocked(locked),
    ...(manager.resolverFor?.(project) ? wantedByPip(project) : []),
    ...toolsOf(project),
  ];
  const isTool = (name: string): boolean => ["setuptools", "wheel", "editables", "pytest"].includes(name);
  const isDoubtful = (name: string): boolean =>
    (registries.length > 0 && !isTool(name)) || prefixes.includes(packageKey("PyPI", name).replace(/-.*/, ""));
  return {
    requirements: requirements.filter(({ name }) => !ownKeys.includes(packageKey("PyPI", name))),
    registries,
    mayBePrivate(name) {
      const isFromPublicRegistry = isPublic(name);
      if (isFromPublicRegistry !== undefined) return !isFromPublicRegistry;
      return isDoubtful(name);
    },
  };
}

const LOCATE = `
import importlib.metadata, sys
try:
    found = importlib.metadata.distribution(sys.argv[1])
except importlib.metadata.PackageNotFoundError:
    sys.exit()
for top in sorted({file.parts[0] for file in found.files or [] if file.suffix == ".py" and file.parts[0] != ".."}):
    print(".deps/" + top, found.locate_file(top), found.version, sep="\\t")`;

export const PYPI_ECOSYSTEM: Ecosystem = {
  name: "PyPI",
  protocol: PYPI_PROTOCOL,
  findProjects,
  outline,
  gather: gatherPypi,
  locateInstalled: (name) => `python -I -c ${quote(LOCATE)} ${quote(name)}`,
  loadInstalled: 'python -I -c "import $(basename "$path" .py)"',
};
