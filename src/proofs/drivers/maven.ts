import { readFile } from "node:fs/promises";
import { hashTree, under, within } from "../../base/tree.js";
import { ToolFailure } from "../../ecosystems/ecosystem.js";
import { distinct } from "../../ecosystems/locked.js";
import { DEPENDENCY_PLUGIN, MAVEN, MVN } from "../../ecosystems/maven/maven.js";
import { REPORTS_FOLDER } from "../../languages/language.js";
import type { ProjectFiles } from "../../languages/project-files.js";
import { parseJunit } from "../../languages/reports.js";
import { succeeded } from "../../sandbox/sandbox.js";
import { quote } from "../../sandbox/transfer.js";
import {
  DID_NOT_END,
  type FileRun,
  type LibraryTest,
  RIG_FOLDER,
  type RigDriver,
  type RigShell,
  type TestSelection,
} from "./driver.js";

// A library's own build needs many plugins and much time. Here Maven only fetches what the published pom names, javac
// compiles, and JUnit's console runs the tests.

export const CONSOLE = { name: "org.junit.platform:junit-platform-console-standalone", version: "1.14.4" };
const COPY = ".installed-copy";
const TESTS = `${RIG_FOLDER}/tests`;
const RELEASE = `${RIG_FOLDER}/release.jar`;
const LIBRARIES = `${RIG_FOLDER}/lib/*`;
const JAVAC = "javac -J-XX:TieredStopAtLevel=1 -nowarn -proc:none -parameters -g";
/** Older libraries are written in Latin-1. */
export const javac = (args: string): string =>
  `{ ${JAVAC} -encoding UTF-8 ${args} || ${JAVAC} -encoding ISO-8859-1 ${args}; }`;
/** Maven's layout, or Ant's. */
export const layoutOf = (files: ProjectFiles): { code: string; tests: string } =>
  files.matching(/^src\/java\//).length > 0
    ? { code: "src/java", tests: "src/test" }
    : { code: "src/main/java", tests: "src/test/java" };
export const classOf = (file: string): string =>
  file.replace(/^src\/test\/(java\/)?|\.java$/g, "").replaceAll("/", ".");
export const LAUNCH = "-ea -XX:TieredStopAtLevel=1 org.junit.platform.console.ConsoleLauncher execute --details=none";
const COMPILE_SECONDS = 900;
const START_SECONDS = 10;
const MOST_METHODS = 12;

async function put(shell: RigShell, artifact: typeof CONSOLE, kind: string, path: string): Promise<void> {
  const filename = `${artifact.name.replace(/.*:/, "")}-${artifact.version}.${kind}`;
  const file = { name: artifact.name, version: artifact.version, filename };
  const found = await shell.index.find(file);
  if (!found) throw new ToolFailure(`${filename} is not at hand`);
  await shell.run(`cat >${path}`, 60, await readFile((await shell.index.open(found)).path));
}

/** Compiles the code that /src holds, once. The release supplies the classes that its build generates. */
function compileCode({ files }: RigShell): { classes: string; script: string } {
  const { code } = layoutOf(files);
  const classes = `${RIG_FOLDER}/${hashTree(within(files.path(code), files.tree))}`;
  const list = `find ${code} -name '*.java' ! -name module-info.java >${RIG_FOLDER}/sources`;
  const compile = javac(`-d ${classes} -cp '${RELEASE}:${LIBRARIES}' @${RIG_FOLDER}/sources`);
  return {
    classes,
    script: `{ [ -e ${classes}.done ] || { mkdir -p ${classes} && ${list} && ${compile} && : >${classes}.done; }; }`,
  };
}

async function install(shell: RigShell, tests: string[]): Promise<void> {
  await put(shell, shell.library, "jar", RELEASE);
  await put(shell, shell.library, "pom", `${RIG_FOLDER}/pom.xml`);
  await put(shell, CONSOLE, "jar", `${RIG_FOLDER}/console.jar`);
  await shell.install(
    `cd ${RIG_FOLDER} && mkdir lib ${TESTS} && ${MVN} ${DEPENDENCY_PLUGIN}:copy-dependencies -DoutputDirectory=lib`,
  );
  const { classes, script } = compileCode(shell);
  const classPath = `${TESTS}:${classes}:${RELEASE}:${RIG_FOLDER}/console.jar:${LIBRARIES}`;
  const compile = (paths: string): string =>
    javac(`-d ${TESTS} -cp '${classPath}' -sourcepath ${layoutOf(shell.files).tests} ${paths}`);
  const files = tests.map(quote).join(" ");
  await shell.install(
    `${script} && { ${compile(files)} || for file in ${files}; do ${compile('"$file"')} || true; done; }`,
  );
}

/** A method's annotations, header and body. */
const METHOD = /^([ \t]+)(?:@.*\n(?:\1[ \t].*\n)*\1)*(?:\w+ )*void (\w+) ?\(.*\n(?:(?:\1[ \t{].*|[ \t]*)\n)*/gm;

export function changedTestMethods(before: string, after: string): string[] | undefined {
  const old = before.replaceAll("\r", "");
  const changed = [...after.replaceAll("\r", "").matchAll(METHOD)].filter(
    ([code, , name = ""]) => /^test|@\w*Test\b/m.test(`${name}\n${code}`) && !old.includes(code.trimEnd()),
  );
  const names = distinct(changed.map(([, , name = ""]) => name));
  return names.length > 0 && names.length <= MOST_METHODS ? names : undefined;
}

/** The console's flag for one method of a class, whatever its parameters. */
export const onlyMethod = (name: string): string => `--include-methodname=${quote(`.*#${name}(\\W.*)?`)}`;

async function reportedBy(shell: RigShell): Promise<LibraryTest[]> {
  const reports = await shell.read(`for file in ${REPORTS_FOLDER}/*.xml; do cat "$file"; printf '\\0'; done`);
  const results = reports.split("\0").flatMap((report) => parseJunit(report).tests);
  return results.map(({ name: whole, status, failure }) => {
    const [owner, method = ""] = whole.split(" > ");
    return { name: `${owner}.${method.replace("()", "")}`, function: method.replace(/\W.*/s, ""), status, failure };
  });
}

/** Each chosen method has a process of its own, since the report is written only when all have ended. */
async function run(shell: RigShell, { file, functions }: TestSelection, seconds: number): Promise<FileRun> {
  const { classes, script } = compileCode(shell);
  if (!shell.hasCopy && !succeeded(await shell.run(script, COMPILE_SECONDS))) return { tests: [] };
  const code = shell.hasCopy ? `/src/${COPY}` : `${classes}:src/main/resources:${RELEASE}`;
  const classPath = `${TESTS}:src/test/resources:src/test:${code}:${RIG_FOLDER}/console.jar:${LIBRARIES}`;
  const launch = `java -cp '${classPath}' ${LAUNCH} -c ${quote(classOf(file))} --reports-dir=${REPORTS_FOLDER}`;
  const tests: LibraryTest[] = [];
  for (const method of functions && functions.length <= MOST_METHODS ? functions : [undefined]) {
    const only = method ? onlyMethod(method) : "";
    const { stopped } = await shell.run(`rm -f ${REPORTS_FOLDER}/*; ${launch} ${only}`, seconds + START_SECONDS);
    if (method && stopped === "time")
      tests.push({ name: `${classOf(file)}.${method}`, function: method, status: "failed", failure: DID_NOT_END });
    else tests.push(...(await reportedBy(shell)));
  }
  return { tests };
}

export const MAVEN_RIG: RigDriver = {
  manager: MAVEN,
  folderOf(_, name, changed) {
    const modules = changed.flatMap((path) => /^(.*?)\/?src\/(?:main\/)?java\//.exec(path)?.[1] ?? []);
    const artifact = name.replace(/.*:/, "");
    return modules.find((folder) => folder && artifact.endsWith(folder.replace(/.*\//, ""))) ?? modules[0] ?? "";
  },
  isTest: (name) => /^src\/test\/.*\.java$/.test(name),
  changedFunctions: changedTestMethods,
  install,
  withCopy: ({ files }, copy) =>
    new Map([...[...files.tree].filter(([path]) => !path.includes("src/main/")), ...under(COPY, copy)]),
  run,
};
