import type { Tree } from "../../base/tree.js";
import { ProjectFiles } from "../../languages/project-files.js";
import type { Ecosystem, Outline, Project } from "../ecosystem.js";
import { folderOf } from "../inventory/format.js";
import { distinct, ownFiles, teamManifests } from "../locked.js";
import { GRADLE_MANAGER } from "./gradle.js";
import { outlineGradle } from "./gradle-outline.js";
import { gatherGradle } from "./gradle-stand-in.js";
import { MAVEN } from "./maven.js";
import { identityOf, modulesOf, outlinePoms, pomAt, STAND_IN } from "./pom-outline.js";
import { gatherPoms } from "./pom-stand-in.js";
import { MAVEN_PROTOCOL } from "./registry.js";

const POM = /^(?!.*(META-INF|src\/(main|test|it))\/)(.*\/)?pom\.xml$/;
const GRADLE_FILE = /[^/]\.gradle(\.kts)?$|\.versions\.toml$|\.lockfile$|(^|\/)gradle\.properties$/;
/** Their groups hold public artifacts alone, even for a project that is itself in one. */
const FOUNDATIONS =
  /^(org\.(apache|springframework|eclipse|jetbrains|codehaus|junit|jboss)|com\.(google|fasterxml|squareup)|io\.(quarkus|micronaut|netty))$/;

function mavenProjects(tree: Tree): Project[] {
  const projects: Project[] = [];
  for (const path of ownFiles(tree, POM)) {
    if (projects.some(({ manifests }) => manifests.includes(path))) continue;
    const files = new ProjectFiles(tree, folderOf(path));
    const names = new Set(["pom.xml"]);
    for (const name of names) for (const module of modulesOf(files, name)) if (files.has(module)) names.add(module);
    projects.push({ manager: MAVEN, files, manifests: [...names].map((name) => files.path(name)) });
  }
  return projects;
}

function gradleProjects(tree: Tree): Project[] {
  const paths = ownFiles(tree, GRADLE_FILE);
  const projects: Project[] = [];
  const above = (path: string): Project | undefined =>
    projects.findLast(({ files }) => !files.name(path).startsWith("../"));
  for (const path of paths.filter((each) => /(^|\/)(settings|build)\.gradle(\.kts)?$/.test(each))) {
    const isRoot = /settings\.gradle/.test(path) && !/(buildSrc|build-logic)\//.test(path);
    const folder = folderOf(path);
    if (!above(path) || (isRoot && above(path)?.files.folder !== folder))
      projects.push({ manager: GRADLE_MANAGER, files: new ProjectFiles(tree, folder), manifests: [] });
  }
  for (const path of paths) above(path)?.manifests.push(path);
  return projects;
}

/** Such as `com.acme`. On a forge, the account is a part of it. */
const ownerOf = (name: string): string =>
  name
    .replace(/:.*/, "")
    .split(".", /^(com|io)\.git(hub|lab)\./.test(name) ? 3 : 2)
    .join(".");

function outline(project: Project): Outline {
  const { files, manager, manifests } = project;
  const requirements = manager === MAVEN ? outlinePoms(project) : outlineGradle(project);
  const groupsIn = (path: string): string[] =>
    path.endsWith(".xml")
      ? [identityOf(pomAt(files, files.name(path))).name]
      : [...files.text(files.name(path)).matchAll(/^\s*(?:project\.)?group(?: *= *| +)["']?([\w.-]+)["']?\s*$/gim)].map(
          ([, group = ""]) => group,
        );
  // A Gradle build need not state a group, and then its code's packages show whose it is.
  const packages = files
    .matching(/src\/main\/(java|kotlin)\//)
    .flatMap((name) => /src\/main\/\w+\/(\w+\/\w+(?:\/\w+)?)\//.exec(name)?.[1]?.replaceAll("/", ".") ?? []);
  const buildFiles = distinct([...manifests, ...teamManifests(project, POM), ...teamManifests(project, GRADLE_FILE)]);
  const owners = new Set(
    [...buildFiles.flatMap(groupsIn), ...packages].map(ownerOf).filter((owner) => !FOUNDATIONS.test(owner)),
  );
  const snapshots = requirements.filter(({ version }) => version?.endsWith("-SNAPSHOT")).map(({ name }) => name);
  const isOwn = (name: string): boolean =>
    !name.startsWith(STAND_IN) && (owners.has(ownerOf(name)) || snapshots.includes(name));
  // A property's name may reveal the team's name too.
  const words = [...owners].map((owner) => owner.replace(/.*\./, "")).filter(Boolean);
  return {
    requirements,
    registries: [],
    mayBePrivate: (name) =>
      name.includes(":") ? isOwn(name) : words.some((word) => name.split(/[._-]/).includes(word)),
  };
}

export const MAVEN_ECOSYSTEM: Ecosystem = {
  name: "Maven",
  protocol: MAVEN_PROTOCOL,
  findProjects: (tree) => [...mavenProjects(tree), ...gradleProjects(tree)],
  outline,
  gather: (order, gathering) => (order.manager === MAVEN.name ? gatherPoms : gatherGradle)(order, gathering),
};
