import { z } from "zod";
import { packageKey } from "../../advisories/advisory.js";
import { clip } from "../../base/text.js";
import { type Entry, type Tree, within } from "../../base/tree.js";
import { folderOf } from "../../ecosystems/inventory/format.js";
import { distinct, readingOf } from "../../ecosystems/locked.js";
import { withVirtualEnvironment } from "../../ecosystems/pypi/common.js";
import { PYTHON } from "../../ecosystems/pypi/formats.js";
import { PIP } from "../../ecosystems/pypi/pip.js";
import { REPORTS_FOLDER, SUPPORT_FOLDER } from "../../languages/language.js";
import type { ProjectFiles } from "../../languages/project-files.js";
import { outputOf } from "../../sandbox/sandbox.js";
import { quote } from "../../sandbox/transfer.js";
import { isAside } from "../../task/editable.js";
import {
  DID_NOT_END,
  type FileRun,
  type Library,
  RIG_FOLDER,
  type RigDriver,
  type RigShell,
  type TestSelection,
} from "./driver.js";

const TEST = /(^|\/)(test[^/]*|[^/]*_tests?)\.py$/;
const IN_TESTS = /(^|\/)tests?\//;
const DECLARING = /(^|\/)(setup\.(py|cfg)|pyproject\.toml|tox\.ini|Pipfile)$|requirements.*\.(txt|in)$/;
/** Plugins that give tests their fixtures. The others measure, lint or spread a run. */
const PLUGINS = ["asyncio", "mock", "httpbin", "httpserver", "django", "trio", "freezegun", "subtests", "xprocess"];
const RELEASED = `${RIG_FOLDER}/released`;
const REPORT = `${REPORTS_FOLDER}/rig`;
const FILE_SECONDS = 120;
export const PYTEST_FLAGS = "-q --tb=short -o addopts= -o filterwarnings= -p no:cacheprovider --rootdir=.";

/** Takes the release's code out of the environment, so that no test can reach it in place of the code on trial. */
const SET_ASIDE = `
import importlib.metadata, shutil, sys
found = importlib.metadata.distribution(sys.argv[1])
for top in {file.parts[0] for file in found.files if file.suffix in (".py", ".so") and file.parts[0] != ".."}:
    shutil.move(found.locate_file(top), "${RELEASED}/")`;

/** Only names that the library itself declares are installed. An import's name alone may be anyone's package. */
function packagesFor(files: ProjectFiles, tests: string[], own: string): string[] {
  const declaring = files.matching(DECLARING).map((name) => files.text(name));
  const declared = new Set(
    (declaring.join("\n").match(/[a-z][\w.-]*/gi) ?? []).map((word) => packageKey("PyPI", word)),
  );
  const helpers = files.matching(/(^|\/)(conftest\.py|tests?\/(?!(.*\/)?test_).*\.py)$/);
  const code = [...tests, ...helpers.filter((name) => !/_test\.py$/.test(name))].map((name) => files.text(name));
  const imported = [...code.join("\n").matchAll(/^\s*(?:from|import) +([a-z]\w*)|importorskip\(["'](\w+)/gim)];
  const modules = distinct(imported.map(([, name, optional]) => name ?? optional ?? ""));
  const outside = modules.filter(
    (name) => files.matching(new RegExp(`(^|/)${name}(\\.py|/__init__\\.py)$`)).length === 0,
  );
  const spellings = (name: string): string[] => [
    name,
    `py${name}`,
    `python-${name}`,
    ...(name === "PIL" ? ["pillow"] : []),
  ];
  const wanted = outside.flatMap((name) => {
    const found = spellings(name).find((each) => declared.has(packageKey("PyPI", each)));
    return found && packageKey("PyPI", found) !== packageKey("PyPI", own) ? `${name}:${found}` : [];
  });
  const plugins = PLUGINS.filter((name) => declared.has(`pytest-${name}`));
  return [...wanted, ...plugins.map((name) => `pytest_${name}:pytest-${name}`)];
}

const LACKING = `
import importlib.util, sys
print(*(pair.split(":")[1] for pair in sys.argv[1:] if not importlib.util.find_spec(pair.split(":")[0])))`;

async function install({ library, install: run }: RigShell, tests: string[]): Promise<void> {
  const { name, version, files } = library;
  const pip = "python -m pip install --quiet --no-compile --prefer-binary";
  const pairs = packagesFor(files, tests, name).map(quote).join(" ");
  const release = quote(`${name}==${version}`);
  await run(
    withVirtualEnvironment(`cd ${RIG_FOLDER} && unset PYTHONPATH && ${pip} ${release} 'pytest<9' 'setuptools<81' &&
      lacking=$(python -c ${quote(LACKING)} ${pairs}) &&
      { ${pip} ${release} $lacking || for each in $lacking; do ${pip} ${release} $each || true; done; } &&
      mkdir ${RELEASED} && python -c ${quote(SET_ASIDE)} ${quote(name)}`),
  );
}

/** Where the repository keeps one of the release's top packages or modules. Of python2/ and python3/, the later. */
function placeOf(files: ProjectFiles, top: string): string {
  const wanted = top.endsWith(".py") ? top : `${top}/__init__.py`;
  const found = files.matching(/\.py$/).filter((name) => `/${name}`.endsWith(`/${wanted}`) && !isAside(name));
  const [shortest = wanted] = found.sort((a, b) => a.length - b.length || b.localeCompare(a));
  return shortest.slice(0, -wanted.length) + top;
}

function withCopy({ files }: Library, given: Tree): Tree {
  const copy = [...given.keys()].some((path) => /^src\/.*\.py$/.test(path)) ? within("src", given) : given;
  const code = [...copy].filter(([path, { kind }]) => kind === "file" && !IN_TESTS.test(path));
  const modules = code.map(([path]) => path).filter((path) => /\.py$/.test(path) && !TEST.test(path));
  const tree = new Map<string, Entry>([...files.tree].filter(([, { kind }]) => kind !== "folder"));
  for (const top of distinct(modules.map((path) => path.replace(/\/.*/, "")))) {
    const place = files.path(placeOf(files, top));
    const isUnder = (path: string, folder: string): boolean => `${path}/`.startsWith(`${folder}/`);
    // Tests may take their helpers from a package that an older release lacks.
    const lacksHelpers = !code.some(([path]) => isUnder(path, `${top}/testing`));
    const isKept = (path: string): boolean =>
      IN_TESTS.test(path) || (lacksHelpers && isUnder(path, `${place}/testing`));
    for (const path of tree.keys()) if (isUnder(path, place) && !isKept(path)) tree.delete(path);
    for (const [path, entry] of code) if (isUnder(path, top)) tree.set(place + path.slice(top.length), entry);
  }
  return tree;
}

/** A test's decorators, header and body. */
const TEST_FUNCTION = /^( *)(?:@.*\n(?:\1[ )\]].*\n|\n)*\1)*(?:async )?def (test\w*)\(.*\n(?:\1[ )].*\n|\n)*/gm;

function changedFunctions(before: string, after: string): string[] | undefined {
  const shared = (text: string): string =>
    text.replace(TEST_FUNCTION, "").replace(/^(from \S+ import \([^)]*\)|(import|from|class) .*)|\s+/gm, "");
  const changed = [...after.matchAll(TEST_FUNCTION)].filter(([code]) => !before.includes(code.trimEnd()));
  return changed.length > 0 && shared(before) === shared(after) ? changed.map(([, , name = ""]) => name) : undefined;
}

const lineSchema = z.object({
  name: z.string(),
  function: z.string(),
  status: z.enum(["passed", "failed", "skipped"]),
  failure: z.string().transform((text) => clip(text, 4000)),
});

const topsOf = async (read: RigShell["read"]): Promise<string[]> =>
  (await read(`ls ${RELEASED}`)).split("\n").filter(Boolean);

/** The folders of `files` from which the library is imported. */
export const importFoldersOf = async (read: RigShell["read"], files: ProjectFiles): Promise<string[]> =>
  (await topsOf(read)).map((top) => folderOf(placeOf(files, top)));

/** Puts the library on the path. Compiled and generated files are not in a repository, so the release's are used there. */
async function placeLibrary({ library, hasCopy, read }: RigShell): Promise<string> {
  const steps = (await topsOf(read)).map((top) => {
    const folder = quote(`./${folderOf(placeOf(library.files, top))}`);
    const borrow = hasCopy ? "" : `cp -rn ${RELEASED}/${quote(top)} ${folder}; `;
    return `${borrow}PYTHONPATH="$(realpath ${folder}):$PYTHONPATH"`;
  });
  return steps.join("\n");
}

async function run(shell: RigShell, { file, functions = [] }: TestSelection, seconds: number): Promise<FileRun> {
  const variables = {
    RIG_SECONDS: String(seconds),
    RIG_FUNCTIONS: functions.join(" "),
    RIG_REPORT: REPORT,
    RIG_FILE: file,
    RIG_DID_NOT_END: DID_NOT_END,
  };
  const settings = Object.entries(variables).map(([name, value]) => `${name}=${quote(value)}`);
  const outcome = await shell.run(
    `${await placeLibrary(shell)}
    : >${REPORT}; export ${settings.join(" ")} PYTEST_ADDOPTS= PYTHONPATH="$PYTHONPATH:${SUPPORT_FOLDER}"
    python -m pytest ${PYTEST_FLAGS} -p rig_plugin ${quote(file)}`,
    FILE_SECONDS,
  );
  const lines = (await shell.read(`cat ${REPORT}`)).split("\n").slice(0, -1);
  // The last line for a test stands.
  const tests = lines.map((line) => lineSchema.parse(JSON.parse(line)));
  return { tests: distinct(tests, ({ name }) => name), printed: clip(outputOf(outcome), 20_000) };
}

export const PYPI_RIG: RigDriver = {
  manager: PIP,
  folderOf(tree, name) {
    const manifests = [...tree.keys()].filter((path) => /(^|\/)(pyproject\.toml|setup\.(py|cfg))$/.test(path));
    const isOwn = (path: string): boolean =>
      packageKey("PyPI", readingOf(PYTHON, tree, path).self?.name ?? "") === packageKey("PyPI", name);
    return folderOf(manifests.find(isOwn) ?? "");
  },
  isTest: (name) => TEST.test(name) || /(^|\/)unit\/[a-z]\w*\.py$/.test(name),
  changedFunctions,
  install,
  withCopy,
  run,
};
