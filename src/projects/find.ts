import { fileAt, fileSize, type Tree } from "../base/tree.js";
import type { Manager, Project, ProjectCommands } from "../ecosystems/ecosystem.js";
import { ECOSYSTEMS } from "../ecosystems/index.js";
import { folderOf, isSample } from "../ecosystems/inventory/format.js";
import { distinct, ownFiles } from "../ecosystems/locked.js";
import { GCC, recogniseBuild, SANITIZING_CLANG } from "../languages/c/builds.js";
import { LANGUAGES } from "../languages/index.js";
import { type LanguageName, REPORTS_FOLDER } from "../languages/language.js";
import { ProjectFiles } from "../languages/project-files.js";

/** What a source's team has said of how it is built. */
export interface BuildSettings {
  toolchain?: LanguageName;
  build?: string;
  test?: string;
  image?: string;
  packages?: string[];
}

const C_BUILD_FILE = /(^|\/)(CMakeLists\.txt|configure(\.ac|\.in)?|(GNU)?[Mm]akefile)$/;

/** For a project with no package manager. */
function bareManager(name: string, language: LanguageName, commands: (project: Project) => ProjectCommands[]): Manager {
  return {
    name,
    ecosystem: "",
    language: LANGUAGES[language],
    isInToolchain: true,
    tools: () => [],
    environment: () => [],
    installs: () => ["true"],
    commands,
    upgrade: async function* () {},
  };
}

/** Sanitizers show more, and not every project builds or passes its tests with them. */
const cCommands = ({ files }: Project): ProjectCommands[] =>
  [SANITIZING_CLANG, GCC].flatMap((compiler) => recogniseBuild(files, compiler, `${REPORTS_FOLDER}/ctest.xml`) ?? []);

function cProjects(tree: Tree): Project[] {
  const projects: Project[] = [];
  for (const folder of distinct(ownFiles(tree, C_BUILD_FILE).map(folderOf))) {
    const files = new ProjectFiles(tree, folder);
    if (projects.some((above) => !above.files.name(folder).startsWith(".."))) continue;
    const system = recogniseBuild(files, GCC, "")?.system;
    if (system) projects.push({ manager: bareManager(system, "c", cCommands), files, manifests: [] });
  }
  return projects;
}

function codeBytes({ files, manager }: Project): number {
  const names = files
    .matching(manager.language.code)
    .filter((name) => !/(^|\/)(node_modules|vendor|\.deps)\//.test(name));
  return names.reduce((sum, name) => {
    const entry = fileAt(files.tree, files.path(name));
    return sum + (entry ? fileSize(entry) : 0);
  }, 0);
}

/** Every project in a source. Of several in one folder, that of the language with the most code comes first. */
export function findProjects(tree: Tree, { toolchain, image, test }: BuildSettings = {}): Project[] {
  const found = [...ECOSYSTEMS.flatMap((ecosystem) => ecosystem.findProjects(tree)), ...cProjects(tree)];
  const atRoot = found.filter(({ files }) => files.folder === "");
  const isNamed = ({ manager }: Project): boolean => manager.language.name === toolchain;
  const lacksRoot = toolchain ? !atRoot.some(isNamed) : !!image && !!test && atRoot.length === 0;
  if (lacksRoot)
    found.push({
      manager: bareManager("its own commands", toolchain ?? "c", () => []),
      files: new ProjectFiles(tree, ""),
      manifests: [],
    });
  const isShared = (project: Project): boolean =>
    found.some((other) => other !== project && other.files.folder === project.files.folder);
  const weights = new Map(found.map((project) => [project, isShared(project) ? codeBytes(project) : 0]));
  return found.sort(
    (a, b) =>
      a.files.folder.length - b.files.folder.length ||
      Number(isNamed(b)) - Number(isNamed(a)) ||
      (weights.get(b) ?? 0) - (weights.get(a) ?? 0),
  );
}

/** The project that builds the code in a folder. A sample's or a copy's own manifest does not make it one. */
export function projectHolding(projects: Project[], folder: string): Project | undefined {
  const around = projects.filter(({ files }) => !files.name(folder).startsWith("..") && !isSample(`${files.folder}/`));
  return around.find(({ files }) => files.folder === around.at(-1)?.files.folder);
}

export const titleOf = ({ files, manager }: Project): string =>
  `the ${manager.name} project${files.folder && ` in ${files.folder}/`}`;
