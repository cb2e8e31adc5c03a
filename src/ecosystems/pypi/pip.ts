import { z } from "zod";
import { packageKey } from "../../advisories/advisory.js";
import type { ProjectFiles } from "../../languages/project-files.js";
import { PYTHON as LANGUAGE } from "../../languages/python/index.js";
import { quote } from "../../sandbox/transfer.js";
import type { Goal, Manager, ManagerWorkspace, Move, Project, Resolution, UpgradeOption } from "../ecosystem.js";
import { dependenciesIn, distinct, readingOf } from "../locked.js";
import { describeMoves } from "../plan.js";
import {
  commandsOf,
  environmentOf,
  FOR_TESTS,
  installing,
  isFlawed,
  moveRanges,
  movesFor,
  pinOf,
  pyprojectOf,
  withVirtualEnvironment,
} from "./common.js";
import { PYTHON } from "./formats.js";
import { withFloor, withHashes } from "./ranges.js";
import { filesOf, releaseOf } from "./registry.js";

const MANIFEST = /(pyproject\.toml|setup\.py|setup\.cfg|Pipfile)$/;
const COMPILE = /^# +((?:pip-compile|uv pip compile)\b.*)$/m;
const HEADER = /^(#.*\n)*/;

/** The requirements files that the tests need: the main ones first. Those for docs or linting are left out. */
export function requirementsOf({ files, manifests }: Project): { main: string[]; tests: string[] } {
  const names = manifests.filter((path) => path.endsWith(".txt")).map((path) => files.name(path));
  const purposeOf = (name: string): string =>
    name.replace(/requirements|\.txt$/gi, "").replace(/^[-_./]+|[-_./]+$/g, "");
  const main = names.filter((name) => /^(|base|common|main|prod|production)$/.test(purposeOf(name)));
  const forTests = names.filter((name) => /^(tests?|testing|ci)$/.test(purposeOf(name)));
  const forDevelopers = names.filter((name) => /^(dev|develop|development|local)$/.test(purposeOf(name)));
  const tests = forTests.length > 0 ? forTests : forDevelopers;
  return main.length + tests.length > 0 ? { main, tests } : { main: names.slice(0, 1), tests };
}

export const isPackage = (files: ProjectFiles): boolean =>
  files.has("setup.py") || /^\[(project|tool\.poetry|build-system)\]/m.test(files.text("pyproject.toml"));

function testExtrasOf(files: ProjectFiles): string[] {
  const ofSetup = /extras_require[\s\S]*/.exec(files.text("setup.py") + files.text("setup.cfg"))?.[0] ?? "";
  const written = [...ofSetup.matchAll(/(?:^|["'])([\w-]+)["']? *[:=]/gm)].map(([, name = ""]) => name);
  const declared = Object.keys(pyprojectOf(files).project?.["optional-dependencies"] ?? {});
  return distinct([...declared, ...written]).filter((name) => FOR_TESTS.test(name));
}

/** What the manifests ask for, as pip takes it: always, and for tests. */
export function wantedBy(project: Project): { always: string[]; forTests: string[] } {
  const { project: own, "dependency-groups": groups } = pyprojectOf(project.files);
  const lists = [...Object.entries(own?.["optional-dependencies"] ?? {}), ...Object.entries(groups)];
  const listed = lists.flatMap(([name, list]) => (FOR_TESTS.test(name) ? list : []));
  const always = dependenciesIn(PYTHON, project, MANIFEST).filter(({ optional }) => !optional);
  return {
    always: always.map(({ name, wanted }) => wanted ?? name),
    forTests: listed.filter((each) => typeof each === "string"),
  };
}

/** Each is the arguments of one or more `pip install`. The fullest comes first. */
function argumentsFor(project: Project): string[][] {
  const { files } = project;
  const { main, tests } = requirementsOf(project);
  const { always, forTests } = wantedBy(project);
  const fromFiles = (names: string[]): string => names.map((name) => `-r ${quote(name)}`).join(" ");
  const isHashed = [...main, ...tests].some((name) => files.text(name).includes("--hash="));
  // pip takes nothing without a hash in a command that has one.
  const joined = (...parts: string[]): string[] => (isHashed ? parts : [parts.join(" ").trim()]).filter(Boolean);
  const extras = testExtrasOf(files);
  const itself = isPackage(files)
    ? `-e ${quote(extras.length > 0 ? `.[${extras}]` : ".")}`
    : always.map(quote).join(" ");
  const everyFile = fromFiles([...main, ...tests]);
  return distinct([
    joined(everyFile, [itself, ...forTests.map(quote)].join(" ").trim()),
    joined(everyFile, always.map(quote).join(" ")),
    joined(fromFiles(main), always.map(quote).join(" ")),
  ]);
}

const reportSchema = z.object({
  install: z.array(
    z.object({ is_direct: z.boolean().optional(), metadata: z.object({ name: z.string(), version: z.string() }) }),
  ),
});

async function resolve({ project, run }: ManagerWorkspace): Promise<Resolution> {
  const dryRun = ([given]: string[]): string =>
    given
      ? `python -m pip install --dry-run --ignore-installed --quiet --report /tmp/resolved.json ${given} >&2 && echo ${quote(given)}`
      : `echo '{"install":[]}' >/tmp/resolved.json && echo`;
  const tries = argumentsFor(project)
    .map((each) => `{ ${dryRun(each)}; }`)
    .join(" || ");
  const printed = await run(withVirtualEnvironment(`{ ${tries}; } && cat /tmp/resolved.json`));
  const [taken = "", ...lines] = printed.split("\n");
  const report = reportSchema.parse(JSON.parse(lines.join("\n")));
  const releases = report.install.filter(({ is_direct }) => !is_direct).map(({ metadata }) => metadata);
  const pinned = dependenciesIn(PYTHON, project, /./).flatMap(({ name, version }) =>
    version ? packageKey("PyPI", name) : [],
  );
  // Nobody pins these, and `pip freeze` leaves them out.
  const isPinned = (name: string): boolean =>
    [...pinned, "pip", "setuptools", "wheel"].includes(packageKey("PyPI", name));
  const covers = Object.values(requirementsOf(project))
    .flat()
    .filter((name) => taken.includes(`-r ${quote(name)}`))
    .map((name) => project.files.path(name));
  return { releases, isExact: releases.every(({ name }) => isPinned(name)), covers };
}

const compiledFiles = ({ files, manifests }: Project): string[] =>
  manifests.filter((path) => path.endsWith(".txt") && COMPILE.test(files.text(files.name(path))));

const names = (project: Project, path: string, { name }: Move): boolean =>
  (readingOf(PYTHON, project.files.tree, path).dependencies ?? []).some(
    (each) => packageKey("PyPI", each.name) === packageKey("PyPI", name),
  );

/** Runs the command that a compiled file's header gives, and keeps that header, which names the team's Python. */
async function compileAgain(workspace: ManagerWorkspace, goal: Goal, moves: Move[]): Promise<void> {
  const { project, run, edit } = workspace;
  const { files } = project;
  const compiled = compiledFiles(project);
  await moveRanges(
    workspace,
    goal,
    moves,
    project.manifests.filter((path) => !compiled.includes(path)),
  );
  const includesAnother = (path: string): number => Number(/^ +# .*-[cr] \S+\.txt/m.test(files.text(files.name(path))));
  for (const path of compiled.toSorted((a, b) => includesAnother(a) - includesAnother(b))) {
    const own = moves.filter((move) => names(project, path, move));
    if (own.length === 0) continue;
    const text = files.text(files.name(path));
    const command = `${COMPILE.exec(text)?.[1]} ${own.map((move) => `--upgrade-package ${quote(pinOf(move))}`).join(" ")}`;
    const folder = quote(files.name(path).replace(/[^/]*$/, "") || ".");
    await run(withVirtualEnvironment(`{ ${command} || { cd ${folder} && ${command}; }; }`));
    await edit(path, (written) => written.replace(HEADER, () => HEADER.exec(text)?.[0] ?? ""));
  }
}

/** An indirect dependency gets a requirement of its own, with the fixed version as its minimum. */
async function addFloor({ project, edit }: ManagerWorkspace, { name, to }: Move): Promise<void> {
  const { main, tests } = requirementsOf(project);
  const [file] = [...main, ...tests];
  if (file)
    return edit(project.files.path(file), (text) => `${text.replace(/(?<=[^\n])$(?!\n)/, "\n")}${name}>=${to}\n`);
  for (const path of project.manifests.filter((each) => MANIFEST.test(each))) {
    await edit(path, (text) =>
      text.replace(
        /\b(?:dependencies|install_requires) *= *\[(\s*)/,
        (start, gap: string) => `${start}"${name}>=${to}",${gap || " "}`,
      ),
    );
  }
}

async function editPins(workspace: ManagerWorkspace, goal: Goal, moves: Move[]): Promise<void> {
  const { project, index, edit } = workspace;
  await moveRanges(workspace, goal, moves, project.manifests);
  for (const move of moves) {
    const naming = project.manifests.filter((path) => names(project, path, move));
    const release = await releaseOf(index, move.name, move.to);
    const hashes = (release ? filesOf(release) : []).flatMap(({ sha256 }) => sha256 ?? []).sort();
    const isPinned = dependenciesIn(PYTHON, project, /./).some(({ name, version }) => name === move.name && version);
    const needsFloor = isFlawed(goal, move) && !isPinned;
    for (const path of naming)
      await edit(path, (text) => withHashes(needsFloor ? withFloor(text, move) : text, move, hashes));
    if (naming.length === 0 && needsFloor) await addFloor(workspace, move);
  }
}

async function* upgrade(workspace: ManagerWorkspace, goal: Goal): AsyncIterable<UpgradeOption> {
  const moves = await movesFor(workspace, goal);
  const detail = `Moved ${describeMoves(moves)}.`;
  if (compiledFiles(workspace.project).length > 0) yield { detail, apply: () => compileAgain(workspace, goal, moves) };
  yield { detail, apply: () => editPins(workspace, goal, moves) };
}

export const PIP: Manager = {
  name: "pip",
  ecosystem: "PyPI",
  language: LANGUAGE,
  isInToolchain: true,
  tools(project) {
    const commands = compiledFiles(project).map(
      (path) => COMPILE.exec(project.files.text(project.files.name(path)))?.[1],
    );
    return distinct(commands.map((command) => (command?.startsWith("uv") ? "pypi uv" : "pypi pip-tools")));
  },
  environment: environmentOf,
  installs: (project) =>
    argumentsFor(project).map((each) =>
      installing(project.files, each.map((part) => `python -m pip install ${part}`).join(" && ") || "true"),
    ),
  commands: commandsOf,
  resolverFor(project) {
    const { main, tests } = requirementsOf(project);
    const compiled = compiledFiles(project).map((path) => project.files.name(path));
    const isSettled = main.length > 0 && [...main, ...tests].every((name) => compiled.includes(name));
    return isSettled || argumentsFor(project)[0]?.length === 0 ? undefined : resolve;
  },
  upgrade,
};
