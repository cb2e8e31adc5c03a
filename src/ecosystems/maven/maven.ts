import { JAVA } from "../../languages/java/index.js";
import { CACHE_FOLDER } from "../../languages/language.js";
import { quote } from "../../sandbox/transfer.js";
import type { Manager, ManagerWorkspace, Move, Resolution, Resolved } from "../ecosystem.js";
import { distinct } from "../locked.js";
import { REGISTRY_URL } from "../protocol.js";
import { propertiesStated, propertyNames, versionsStated, withManaged, withStatedMoved } from "./pom-edit.js";
import { identityOf, outlinePoms, pomAt, STAND_IN } from "./pom-outline.js";
import { type BuildFiles, editing, upgradeBuild } from "./upgrade.js";

export const MVN = "mvn --batch-mode --no-transfer-progress";
export const DEPENDENCY_PLUGIN = "org.apache.maven.plugins:maven-dependency-plugin:3.6.1";

const HOME = `${CACHE_FOLDER}/maven`;
/** It is called `central` so that files which a connected Maven fetched count as its own. */
const SETTINGS = `<settings><mirrors><mirror><id>central</id><mirrorOf>*</mirrorOf><url>${REGISTRY_URL}/maven</url></mirror></mirrors></settings>`;
/** Checks of style, licences and history, which often need a network or the real repository. */
const WITHOUT_CHECKS =
  "checkstyle spotless.check spotless.apply fmt formatter enforcer license rat maven.gitcommitid maven.buildNumber"
    .split(" ")
    .map((plugin) => `-D${plugin}.skip`)
    .join(" ");
const TREE = "/tmp/dependency-tree";
/** Maven remembers that a file was missing, and would not ask again once it has come. */
const FORGET_MISSES = `find ${HOME} \\( -name '*.lastUpdated' -o -name resolver-status.properties \\) -delete`;

async function resolve({ project, run }: ManagerWorkspace): Promise<Resolution> {
  const { files, manifests } = project;
  // Maven only warns of a pom that it cannot read, and leaves out all that it would bring in.
  const checkPomsWereRead = `! grep -E 'The POM for .* is (missing|invalid)' ${TREE}.log >&2`;
  const list = `${MVN} ${DEPENDENCY_PLUGIN}:tree -DoutputFile=${TREE} -DappendOutput >${TREE}.log || { cat ${TREE}.log; exit 1; }`;
  const tree = await run(`rm -f ${TREE}; ${FORGET_MISSES}; ${list}; ${checkPomsWereRead} && cat ${TREE}`);
  const own = new Map(manifests.map((path) => [identityOf(pomAt(files, files.name(path))).name, path]));
  const releases: Resolved[] = [];
  const covers: string[] = [];
  let file: string | undefined;
  let via: string | undefined;
  for (const [, branches = "", coordinates = ""] of tree.matchAll(/^([-+|\\ ]*)(\S+:\S+)/gm)) {
    const parts = coordinates.split(":");
    const name = parts.slice(0, 2).join(":");
    if (branches === "") file = own.get(name);
    if (branches === "" && file) covers.push(file);
    if (branches.length === 3) via = name;
    if (branches !== "" && !own.has(name)) releases.push({ name, version: parts.at(-2) ?? null, file, via });
  }
  const hasOpenVersions = outlinePoms(project).some(
    ({ role, version = "" }) => role !== "tool" && /^[[(].*,|^(LATEST|RELEASE)$/.test(version),
  );
  return { releases, isExact: !hasOpenVersions, covers };
}

async function setVersion(workspace: ManagerWorkspace, move: Move): Promise<boolean> {
  const { files, manifests } = workspace.project;
  const texts = manifests.map((path) => files.text(files.name(path)));
  const keyIn = ({ value }: { value: string }): string[] => /^\$\{([^}]+)\}$/.exec(value)?.slice(1) ?? [];
  const keys = new Set(texts.flatMap((text) => versionsStated(text, move.name)).flatMap(keyIn));
  // A property that nothing here refers to may overrule the parent's, as `tomcat.version` does.
  const words = move.name.split(/[:.-]/);
  for (const key of texts.flatMap(propertyNames)) {
    const word = /^([a-z\d]+)[\w.-]*version$/.exec(key)?.[1] ?? "";
    if (move.from !== null && words.includes(word)) keys.add(key);
  }
  for (const key of keys)
    for (const next of texts.flatMap((text) => propertiesStated(text, key)).flatMap(keyIn)) keys.add(next);
  return editing(workspace, manifests, (text) =>
    withStatedMoved(
      text,
      [...versionsStated(text, move.name), ...[...keys].flatMap((key) => propertiesStated(text, key))],
      move,
    ),
  );
}

const POMS: BuildFiles = {
  resolve,
  setVersion,
  platforms({ project }) {
    const entries = outlinePoms(project);
    const expanded = (version: string): string =>
      entries.find(({ role, name }) => role === "property" && version === `\${${name}}`)?.version ?? version;
    const outside = entries.filter(
      ({ role, name }) => (role === "parent" || role === "bom") && !name.startsWith(STAND_IN),
    );
    return outside.map(({ name, version = "" }) => ({ name, version: expanded(version) }));
  },
  overrides(workspace, moves, { current }) {
    const { manifests } = workspace.project;
    const using = current.filter((each) => moves.some(({ name, from }) => name === each.name && from === each.version));
    const manage = (text: string, move: Move): string =>
      versionsStated(text, move.name).length > 0 ? text : withManaged(text, move);
    // The root pom is enough where the modules inherit from it.
    const places = distinct([manifests.slice(0, 1), distinct(using.flatMap(({ file }) => file ?? []))]);
    return places.map(
      (paths) => async () => void (await editing(workspace, paths, (text) => moves.reduce(manage, text))),
    );
  },
};

export const MAVEN: Manager = {
  name: "maven",
  ecosystem: "Maven",
  language: JAVA,
  isInToolchain: true,
  tools: () => ["conda maven=3.9"],
  environment: ({ files }) => [
    `mkdir -p ${HOME}/.m2/repository && echo ${quote(SETTINGS)} >${HOME}/.m2/settings.xml`,
    // The JIT's later tiers take more time than they save in a short build.
    `export MAVEN_OPTS="-Duser.home=${HOME} -XX:TieredStopAtLevel=1" MVNW_REPOURL=${REGISTRY_URL}/maven`,
    // A repository that came with the source is copied out of it, so that the project's own checks do not scan it.
    ...(files.has(".m2")
      ? [
          `if [ -d .m2 ]; then cp -an .m2/. ${HOME}/.m2/repository/ && [ -n "$COFFERDAM_OWN_COMMANDS" ] || rm -rf .m2; fi`,
        ]
      : []),
  ],
  installs: () => [FORGET_MISSES],
  commands: () => [
    { build: `${MVN} test-compile`, test: `${MVN} test -Dmaven.test.failure.ignore` },
    // A module may need another's jar, or its jar of tests.
    { build: `${MVN} package -DskipTests`, test: `${MVN} package -Dmaven.test.failure.ignore` },
    {
      build: `${MVN} ${WITHOUT_CHECKS} test-compile`,
      test: `${MVN} ${WITHOUT_CHECKS} test -Dmaven.test.failure.ignore`,
    },
  ],
  classpath: `find . -path '*/target/classes' -printf '%p:'; ${MVN} --quiet ${DEPENDENCY_PLUGIN}:build-classpath -Dmdep.outputFile=/tmp/classpath >&2 && cat /tmp/classpath || find . -name '*.jar' -printf '%p:'`,
  resolverFor: () => resolve,
  upgrade: (workspace, goal) => upgradeBuild(POMS, workspace, goal),
};
