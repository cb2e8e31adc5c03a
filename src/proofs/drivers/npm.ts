import { stripVTControlCharacters } from "node:util";
import semver from "semver";
import { clip, escapeRegExp } from "../../base/text.js";
import { type Tree, under, within } from "../../base/tree.js";
import { folderOf } from "../../ecosystems/inventory/format.js";
import { importsOf, resolved, withImported } from "../../ecosystems/npm/imports.js";
import { NODE_MANAGERS } from "../../ecosystems/npm/managers.js";
import { manifestAt, valueAt } from "../../ecosystems/npm/manifest.js";
import { REPORTS_FOLDER } from "../../languages/language.js";
import { NODE } from "../../languages/node/index.js";
import { ProjectFiles } from "../../languages/project-files.js";
import { parseTap } from "../../languages/reports.js";
import { outputOf, succeeded } from "../../sandbox/sandbox.js";
import { quote } from "../../sandbox/transfer.js";
import { isAside } from "../../task/editable.js";
import {
  DID_NOT_END,
  type FileRun,
  type Library,
  type LibraryTest,
  RIG_FOLDER,
  type RigDriver,
  type RigShell,
  type TestSelection,
  withCodeOf,
} from "./driver.js";
import { developmentRanges, needsBuild, runnerFor } from "./node-runners.js";

const SCRIPT = /\.[cm]?[jt]sx?$/;
const TEST = /(^|\/)(tests?|specs?|__tests__)\/|(^|[/._-])(tests?|spec)\.\w+$/;
const NO_TEST = /(^|\/)(node_modules|_*fixtures?_*|_*helpers?_*|support|utils?|tap-snapshots)\/|\.d\.[cm]?ts$/;
const SETTINGS = /(^|\/)(\.babelrc.*|\.mocharc.*|mocha\.opts|tsconfig.*|(babel|jest|vite|vitest|ava)\.config\..*)$/;
const COMPILERS = /babel(?!.*eslint)|^(typescript|ts-node|ts-jest|tsx|esm)$|^@swc\/|^@types\/|^jest-environment/;
const BUILD_SECONDS = 300;
/** Starting a runner, and compiling for it, counts against no test. */
const START_SECONDS = 10;

const packageOf = (name: string): string => name.split("/", name.startsWith("@") ? 2 : 1).join("/");
const isTest = (name: string): boolean => SCRIPT.test(name) && TEST.test(name) && !NO_TEST.test(name);

/** Linters and bundlers are most of a library's tools, and no test needs them. */
function rangesFor(files: ProjectFiles, tests: string[]): Record<string, string> {
  const runners = tests.map((file) => runnerFor(files, file));
  const settings = files.matching(SETTINGS);
  const commands = [...runners.map(({ command }) => command), ...settings.map((name) => files.text(name))];
  const inManifest = ["jest", "mocha", "ava", "babel"].map((key) => valueAt(files.text("package.json"), [key]));
  const words = [...commands, JSON.stringify(inManifest)].join(" ").match(/[\w@./-]+/g) ?? [];
  const read = withImported(files, [...tests, ...words.filter((word) => SCRIPT.test(word))]);
  const named = new Set([...words, ...[...read].flatMap((name) => importsOf(files.text(name)))].map(packageOf));
  const isCompiled = /babel|register/.test(words.join(" ") + settings) || [...read].some((name) => /tsx?$/.test(name));
  const tools = Object.entries(developmentRanges(files)).filter(
    ([name]) => needsBuild(files) || named.has(name) || (isCompiled && COMPILERS.test(name)),
  );
  const all = [...tools, ...Object.entries(manifestAt(files).dependencies)];
  return Object.fromEntries(all.filter(([, range]) => semver.validRange(range) || range.startsWith("npm:")));
}

async function install({ library, index, install: run }: RigShell, tests: string[]): Promise<void> {
  const dependencies = { ...manifestAt(library.previous).dependencies, ...rangesFor(library.files, tests) };
  // One that has left the registry must not stop the tests that do without it.
  for (const [name, range] of Object.entries(dependencies))
    if (!range.startsWith("npm:") && (!semver.validRange(range) || (await index.versions(name)).length === 0))
      delete dependencies[name];
  const manifest = JSON.stringify({ dependencies });
  await run(`cd ${RIG_FOLDER} && echo ${quote(manifest)} >package.json && mkdir -p node_modules &&
    npm install --ignore-scripts --legacy-peer-deps && mkdir -p node_modules && mv node_modules /src/`);
}

/** Tests often import the sources, where the package holds only a build of them. That build then stands in their place. */
function builtAsSources(files: ProjectFiles, copy: Tree): Tree {
  const own = new ProjectFiles(copy, "");
  const main = resolved(own, String(valueAt(own.text("package.json"), ["main"]) ?? "index")) ?? "";
  const isBuilt = main.includes("/") && !files.has(main) && own.matching(/^src\//).length === 0;
  if (!isBuilt || files.matching(/^src\//).length === 0) return new Map();
  return under(files.path("src"), within(folderOf(main), copy));
}

/** The copy's package.json comes too, as it names the entry. The repository's settings for its tools stay in it. */
function withCopy({ files }: Library, copy: Tree): Tree {
  const isCode = (name: string): boolean =>
    (SCRIPT.test(name) || copy.has(name)) &&
    !isAside(name) &&
    !TEST.test(name) &&
    !SETTINGS.test(name) &&
    name !== "package.json";
  const tree = new Map([...withCodeOf(files, copy, isCode), ...builtAsSources(files, copy)]);
  const own = new ProjectFiles(copy, "").text("package.json");
  const entries = ["main", "exports", "type", "imports", "version", "dependencies"].map((key) => [
    key,
    valueAt(own, [key]),
  ]);
  const manifest = { ...(valueAt(files.text("package.json"), []) as object), ...(own && Object.fromEntries(entries)) };
  tree.set(files.path("package.json"), {
    kind: "file",
    bytes: Buffer.from(JSON.stringify(manifest)),
    executable: false,
  });
  return tree;
}

/** An older copy may need packages that the fixed release has dropped. The project that installs it has brought them. */
async function installDropped(shell: RigShell): Promise<void> {
  const present = (await shell.read("cd /src/node_modules && ls -d * @*/*")).split("\n");
  const dropped = Object.entries(manifestAt(shell.files).dependencies).filter(([name]) => !present.includes(name));
  if (dropped.length === 0) return;
  const manifest = quote(JSON.stringify({ dependencies: Object.fromEntries(dropped) }));
  await shell.install(`cd "$(mktemp -d)" && echo ${manifest} >package.json &&
    { npm install --ignore-scripts --legacy-peer-deps --install-strategy=nested && cp -rn node_modules /src/ || true; }`);
}

async function run(shell: RigShell, { file, functions }: TestSelection, seconds: number): Promise<FileRun> {
  const { files } = shell.library;
  const start = `unset NODE_OPTIONS; export NODE_ENV=test PATH="/src/node_modules/.bin:$PATH"; rm -f ${REPORTS_FOLDER}/report`;
  if (shell.hasCopy) await installDropped(shell);
  if (!shell.hasCopy && needsBuild(files))
    await shell.run(`${start}; [ -e .built ] || { : >.built; NODE_ENV= npm run build; }`, BUILD_SECONDS);
  const { name: runner, command, report } = runnerFor(files, file);
  // On older code, an earlier test may bring Mocha down. Its report leaves `#` out of titles.
  const chosen = runner === "mocha" ? functions : undefined;
  const titles = chosen?.map((title) => [...title].map(escapeRegExp).join("#?"));
  const only = titles ? ` --grep ${quote(`(${titles.join("|")})\\W*$`)}` : "";
  const outcome = await shell.run(`${start}; ${command}${only}`, seconds + START_SECONDS);
  const printed = stripVTControlCharacters(outputOf(outcome));
  const complaint = stripVTControlCharacters(outcome.stderr.toString().trim() || printed);
  const ending = outcome.stopped === "time" ? DID_NOT_END : clip(complaint, 4000);
  if (report === "exit") {
    const result = succeeded(outcome) ? { status: "passed" as const } : { status: "failed" as const, failure: ending };
    return { tests: [{ name: file, function: file, ...result }] };
  }
  const written = await shell.read(`cat ${REPORTS_FOLDER}/report`);
  const tap = parseTap(outcome.stdout.toString());
  const found = written ? NODE.readTests({ printed: "", reports: [written] }) : tap.tests;
  const tests = found.map(({ name: given, section, status, failure: own }): LibraryTest => {
    const failure = own ?? found.find((inner) => inner.failure && inner.name.startsWith(`${given} > `))?.failure;
    const name = report === "tap" && section ? `${section} > ${given}` : given;
    return { name, function: (report === "tap" && section) || name, status, failure };
  });
  const cutShort = written || tap.complete || succeeded(outcome) ? undefined : ending;
  if (!chosen) return { tests, cutShort, printed: clip(printed, 20_000) };
  const running =
    cutShort === undefined ? undefined : chosen.find((title) => !tests.some(({ name }) => name === title));
  return {
    tests: running ? [...tests, { name: running, function: running, status: "failed", failure: cutShort }] : tests,
  };
}

export const NPM_RIG: RigDriver = {
  manager: NODE_MANAGERS.npm,
  folderOf(tree, name) {
    const manifests = [...tree.keys()].filter((path) => /(^|\/)package\.json$/.test(path) && !isAside(path));
    // A library may keep a second manifest of its name, for a package of its build.
    const own = manifests
      .sort((a, b) => a.length - b.length)
      .find((path) => manifestAt(new ProjectFiles(tree, folderOf(path))).name === name);
    return folderOf(own ?? "");
  },
  isTest,
  install,
  withCopy,
  run,
};
