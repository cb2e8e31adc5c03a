import { escapeRegExp } from "../../base/text.js";
import { JAVA, jdkOf } from "../../languages/java/index.js";
import { CACHE_FOLDER, SUPPORT_FOLDER } from "../../languages/language.js";
import type { Manager, ManagerWorkspace, Move, Project, Resolution } from "../ecosystem.js";
import { distinct } from "../locked.js";
import { REGISTRY_URL } from "../protocol.js";
import { outlineGradle, withoutComments } from "./gradle-outline.js";
import { type BuildFiles, editing, upgradeBuild } from "./upgrade.js";

export const GRADLE_COMMAND = "gradle --no-daemon --console=plain -Dorg.gradle.configuration-cache=false";

/** The JIT's later tiers take more time than they save in a short build. */
const SHORT_BUILD = "org.gradle.jvmargs=-Xmx2g -XX:TieredStopAtLevel=1 -XX:+UseSerialGC";
const BUILD_SCRIPT = /(^|\/)build\.gradle(\.kts)?$/;
const OPEN_VERSION = /[:"'](\d[\d.]*\+|latest\.(release|integration)|[[(]\d[\w.]*, ?[\w.]*[)\]])["']|:\+["']/;
const HOME = `${CACHE_FOLDER}/gradle`;

function lowestMajorFor(jdk: number): number {
  if (jdk > 21) return 9;
  if (jdk > 17) return 8;
  if (jdk > 11) return 7;
  return 6;
}

function majorOf({ files }: Project): number {
  const wrapperMajor = Number(/gradle-(\d+)\./.exec(files.text("gradle/wrapper/gradle-wrapper.properties"))?.[1] ?? 8);
  const jdk = jdkOf(files);
  // Each major runs on a range of JDKs.
  const highest = jdk < 17 ? 8 : 9;
  return Math.min(Math.max(wrapperMajor, lowestMajorFor(jdk)), highest);
}

const scriptIn = ({ manifests }: Project, folder: string): string | undefined =>
  manifests.find((path) => BUILD_SCRIPT.test(path) && `/src/${path}`.replace(/\/[^/]*$/, "") === folder);

async function resolve({ project, run }: ManagerWorkspace): Promise<Resolution> {
  const printed = await run(`${GRADLE_COMMAND} --quiet cofferdamResolve`);
  const releases = [...printed.matchAll(/^RESOLVED (\S+) (\S+) (\S+) (.*)$/gm)].map(
    ([, name = "", version = "", via, folder = ""]) => ({
      name,
      version,
      via,
      file: scriptIn(project, folder),
    }),
  );
  const { files, manifests } = project;
  const built = [...printed.matchAll(/^PROJECT (.*)$/gm)].map(([, folder = ""]) => scriptIn(project, folder));
  // A script that the settings do not include, such as buildSrc's, is another build.
  const covers = manifests.filter((path) => built.includes(path) || !BUILD_SCRIPT.test(path));
  const isLocked = manifests.some((path) => path.endsWith(".lockfile"));
  const hasOpenVersions =
    !isLocked && manifests.some((path) => OPEN_VERSION.test(withoutComments(files.text(files.name(path)))));
  return { releases: distinct(releases), isExact: !hasOpenVersions, covers };
}

async function setVersion(workspace: ManagerWorkspace, { name, from, to }: Move): Promise<boolean> {
  const { files, manifests } = workspace.project;
  const written = manifests.filter((path) => !path.endsWith(".lockfile"));
  const [group = "", artifact = ""] = name.split(":").map(escapeRegExp);
  const mentions = new RegExp(
    name.endsWith(".gradle.plugin") ? `["']${group}["':]` : `${group}(:|["'], *name ?[:=] ?["'])${artifact}["':]`,
  );
  const lines = written
    .flatMap((path) => withoutComments(files.text(files.name(path))).split("\n"))
    .filter((line) => mentions.test(line));
  const references = lines.flatMap((line) => [
    ...line.matchAll(/(?:\$\{?|version\.ref *= *["']|version(?: ?[:=] ?|[ (]))([a-z_][\w.-]*)/gi),
  ]);
  const variables = references.map(([, variable = ""]) => escapeRegExp(variable.replace(/.*\./, "")));
  const defines = new RegExp(`(?<![\\w-])(${variables.join("|") || "(?!)"})["'\\]]* *[=:,]`);
  const old = new RegExp(`(?<=["':= ])${from === null ? "\\d[\\w.+-]*" : escapeRegExp(from)}(?=["'!:@\\s]|$)`);
  const moved = (line: string): string => {
    const at = Math.max(line.search(mentions), line.search(defines));
    return at < 0 ? line : line.slice(0, at) + line.slice(at).replace(old, to);
  };
  return editing(workspace, written, (text) => text.split("\n").map(moved).join("\n"));
}

/** Each is valid in both of Gradle's languages. */
const OVERRIDES = [
  ({ name, to }: Move): string =>
    `dependencies {\n    constraints {\n        add("implementation", "${name}:${to}")\n    }\n}\n`,
  ({ name, to }: Move): string => {
    const [group, artifact] = name.split(":");
    const rule = `if (requested.group == "${group}" && requested.name == "${artifact}") useVersion("${to}")`;
    return `configurations.all {\n    resolutionStrategy.eachDependency {\n        ${rule}\n    }\n}\n`;
  },
];

const SCRIPTS: BuildFiles = {
  resolve,
  setVersion,
  platforms: ({ project }) =>
    outlineGradle(project).flatMap(({ role, name, version }) =>
      version && (role === "bom" || name.startsWith("org.springframework.boot:org.")) ? { name, version } : [],
    ),
  overrides(workspace, moves, { current }) {
    const { project } = workspace;
    const using = current.filter((each) => moves.some(({ name, from }) => name === each.name && from === each.version));
    const root = scriptIn(project, `/src/${project.files.folder}`.replace(/\/$/, ""));
    const paths = distinct(using.flatMap(({ file }) => (file?.match(/\.gradle(\.kts)?$/) ? file : (root ?? []))));
    return OVERRIDES.map((override) => async () => {
      await editing(workspace, paths, (text) => [text.replace(/\n*$/, "\n"), ...moves.map(override)].join("\n"));
    });
  },
  async relock({ project, run }, moves) {
    if (!project.manifests.some((path) => path.endsWith(".lockfile"))) return;
    const which = moves.length > 0 ? `--update-locks ${moves.map(({ name }) => name).join(",")}` : "--write-locks";
    await run(`${GRADLE_COMMAND} --quiet cofferdamResolve ${which}`);
  },
};

export const GRADLE_MANAGER: Manager = {
  name: "gradle",
  ecosystem: "Maven",
  language: JAVA,
  isInToolchain: false,
  tools: (project) => [`conda gradle=${majorOf(project)}`],
  environment: ({ files }) => [
    `export GRADLE_USER_HOME=${HOME} COFFERDAM_REGISTRY=${REGISTRY_URL}`,
    `mkdir -p ${HOME}/init.d && cp -f ${SUPPORT_FOLDER}/init.gradle ${HOME}/init.d/`,
    `printf '%s\\n' org.gradle.daemon=false org.gradle.caching=false org.gradle.java.installations.auto-download=false >${HOME}/gradle.properties`,
    ...(files.text("gradle.properties").includes("jvmargs")
      ? []
      : [`echo '${SHORT_BUILD}' >>${HOME}/gradle.properties`]),
  ],
  installs: () => ["true"],
  commands: () => [{ build: `${GRADLE_COMMAND} testClasses`, test: `${GRADLE_COMMAND} --continue test` }],
  classpath: `${GRADLE_COMMAND} --quiet cofferdamClasspath`,
  resolverFor: () => resolve,
  upgrade: (workspace, goal) => upgradeBuild(SCRIPTS, workspace, goal),
};
