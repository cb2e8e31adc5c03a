import { parse as parseToml } from "smol-toml";
import { z } from "zod";
import { CACHE_FOLDER, RUNTIME_FOLDER } from "../../languages/language.js";
import type { ProjectFiles } from "../../languages/project-files.js";
import { VIRTUAL_ENVIRONMENT } from "../../languages/python/index.js";
import { testCommand, usesPytest } from "../../languages/python/test-command.js";
import type { Goal, ManagerWorkspace, Move, Project, ProjectCommands } from "../ecosystem.js";
import type { PackageIndex } from "../package-index.js";
import { type Graph, planMoves, viewFor } from "../plan.js";
import { headersOf } from "./metadata.js";
import { admits, withRequirementMoved, withTableEntryMoved } from "./ranges.js";
import { metadataOf, releaseOf } from "./registry.js";
import { requirement } from "./requirements.js";

// What Python's package managers share.

export const LOCKFILE = /(uv|poetry|Pipfile)\.lock$/;
/** The extras and groups that hold what tests need. */
export const FOR_TESTS = /^(tests?|testing|dev|develop(ment)?)([-_].*)?$/i;

const lists = z.record(z.string(), z.array(z.unknown())).catch({});
const pyprojectSchema = z.object({
  "build-system": z
    .object({ requires: z.array(z.string()) })
    .optional()
    .catch(undefined),
  project: z.object({ "optional-dependencies": lists }).optional().catch(undefined),
  "dependency-groups": lists,
});

export function pyprojectOf(files: ProjectFiles, name = "pyproject.toml"): z.infer<typeof pyprojectSchema> {
  try {
    return pyprojectSchema.parse(parseToml(files.text(name)));
  } catch {
    return pyprojectSchema.parse({});
  }
}

export function environmentOf({ files }: Project): string[] {
  return [
    `export PIP_CACHE_DIR=${CACHE_FOLDER}/pip PIP_DISABLE_PIP_VERSION_CHECK=1 PIP_RETRIES=0 PIP_NO_INPUT=1 PIP_PROGRESS_BAR=off`,
    `export UV_CACHE_DIR=${CACHE_FOLDER}/uv UV_PROJECT_ENVIRONMENT=${VIRTUAL_ENVIRONMENT} UV_PYTHON=${VIRTUAL_ENVIRONMENT}/bin/python UV_PYTHON_DOWNLOADS=never`,
    "export POETRY_CACHE_DIR=/tmp/poetry POETRY_NO_INTERACTION=1 PYTHON_KEYRING_BACKEND=keyring.backends.null.Keyring",
    `export PIPENV_CACHE_DIR=${CACHE_FOLDER}/pipenv PIPENV_NOSPIN=1 PIPENV_VERBOSITY=-1 PIPENV_YES=1`,
    // A source has no git history to take its version from.
    ...(/scm|hatch-vcs/.test(files.text("pyproject.toml") + files.text("setup.py"))
      ? ["export SETUPTOOLS_SCM_PRETEND_VERSION=0.0.1"]
      : []),
    ...(/\bpbr\b/.test(files.text("setup.py")) ? ["export PBR_VERSION=0.0.1"] : []),
  ];
}

/** An image that is not one of our runtimes has packages of its own, such as pytest. */
export function withVirtualEnvironment(script: string): string {
  const sharing = `$([ -d ${RUNTIME_FOLDER} ] || echo --system-site-packages)`;
  // Making one takes seconds, and copying an empty one does not.
  const empty = `${CACHE_FOLDER}/venv-"$(python3 -VV | cksum | tr -d ' ')"`;
  const make = `python3 -m venv ${sharing} ${VIRTUAL_ENVIRONMENT} && cp -a ${VIRTUAL_ENVIRONMENT} ${empty}`;
  const create = `[ -d ${VIRTUAL_ENVIRONMENT} ] || cp -a ${empty} ${VIRTUAL_ENVIRONMENT} 2>/dev/null || { ${make}; }`;
  return `{ ${create}; } && ${script}`;
}

export function installing(files: ProjectFiles, script: string): string {
  const supplied = files.has(".deps") ? `cp -a .deps/. ${VIRTUAL_ENVIRONMENT}/lib/python*/site-packages/ && ` : "";
  const pytest = usesPytest(files)
    ? " && { python -c 'import pytest' 2>/dev/null || python -m pip install pytest; }"
    : "";
  return withVirtualEnvironment(supplied + script + pytest);
}

export function commandsOf({ files }: Project): ProjectCommands[] {
  const test = testCommand(files);
  // A project's options for pytest may be for a plugin that only its CI installs.
  return test?.includes("pytest") ? [{ test }, { test: `${test} -o addopts=` }] : [{ test }];
}

export function graphOf(index: PackageIndex): Graph {
  return {
    index,
    isFlat: true,
    admits,
    async requirements(name, version) {
      const release = await releaseOf(index, name, version);
      const metadata = release && (await metadataOf(index, name, release));
      // An extra's range binds only a project that asks for it, and an upper bound on Python likely names an old one.
      const lines = headersOf(metadata ?? "")("Requires-Dist").filter(
        (line) => !/;.*(extra|python_version *(<|==))/.test(line),
      );
      return lines.flatMap((line) => {
        const found = requirement(line);
        return found ? { name: found.name, range: found.range ?? "" } : [];
      });
    },
  };
}

export const isFlawed = (goal: Goal, move: Move): boolean => goal.moves.some(({ name }) => name === move.name);

export const movesFor = async ({ index }: ManagerWorkspace, goal: Goal): Promise<Move[]> =>
  (await planMoves(graphOf(index), goal)).moves;

/** Widens or raises the ranges in the files that people write, and shows the tools only the releases that are meant. */
export async function moveRanges(
  workspace: ManagerWorkspace,
  goal: Goal,
  moves: Move[],
  paths: string[],
): Promise<void> {
  workspace.index.view = viewFor("PyPI", goal, moves);
  for (const path of paths) {
    const hasTables = /(pyproject\.toml|Pipfile)$/.test(path);
    const withMove = (text: string, move: Move): string => {
      const moved = withRequirementMoved(text, move, isFlawed(goal, move));
      return hasTables ? withTableEntryMoved(moved, move, isFlawed(goal, move)) : moved;
    };
    await workspace.edit(path, (text) => moves.reduce(withMove, text));
  }
}

export const pinOf = ({ name, to }: Move): string => `${name}==${to}`;
