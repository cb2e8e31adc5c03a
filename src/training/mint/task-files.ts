import { stringify } from "yaml";
import type { Advisory } from "../../advisories/advisory.js";
import { type Entry, file, type Tree } from "../../base/tree.js";
import { shortNameOf } from "../../ecosystems/git/forges.js";
import type { Repository } from "../../ecosystems/git/repository.js";
import { distinct } from "../../ecosystems/locked.js";
import { ProjectFiles } from "../../languages/project-files.js";
import { changesBetween } from "../../patch/changes.js";
import type { FixHistory } from "../../proofs/history.js";
import { tieOf } from "../../proofs/relevance.js";
import type { Rig } from "../../proofs/rig.js";
import type { FlawProof } from "../../proofs/shapes.js";
import { editableMatcher } from "../../task/editable.js";
import { RELEASED_TESTS } from "../../task/load.js";
import type { GitRelease } from "../../task/release-schema.js";
import type { Releases } from "../../task/releases.js";
import { goRecipe } from "./go.js";
import { editableIn, hiddenIn, literally, regressionIn } from "./layout.js";
import { mavenRecipe } from "./maven.js";
import { npmRecipe } from "./npm.js";
import { pypiRecipe } from "./pypi.js";
import { type RecipeMaker, Unmintable } from "./recipe.js";
import { describeFlaw, expectedMessages, expectedNames, newLinesOf } from "./secrets.js";

const RECIPES: Record<string, RecipeMaker> = { npm: npmRecipe, PyPI: pypiRecipe, Go: goRecipe, Maven: mavenRecipe };
const LOCKFILE = "dependencies.lock.json";
const TEST_SECONDS = 180;

/** All that one task is made from. */
export interface Material {
  advisory: Advisory;
  history: FixHistory;
  /** The trusted ones. */
  proofs: FlawProof[];
  repository: Repository;
  /** The fixed release's commit. */
  head: string;
  rig: Rig;
  releases: Releases;
}

export const taskIdOf = ({ name }: FixHistory, { id }: Advisory): string =>
  `${shortNameOf(name)}-${id}`.toLowerCase().replace(/[^\w.+-]+/g, "-");

/** The commit before the first that makes a proof pass, and the last commit of the fix. */
async function spanOfFix({ advisory, history, proofs, repository }: Material): Promise<[before: string, last: string]> {
  const proved = distinct(proofs.flatMap(({ commit }) => commit?.hash ?? [])).filter((hash) =>
    /^[\da-f]{40}$/.test(hash),
  );
  const tied = history.commits.filter((commit) => tieOf(commit, advisory, history).kind === "fix");
  let [first] = proved;
  if (!first) throw new Unmintable("no commit of upstream's is known to make a proof pass");
  for (const hash of proved) if (await repository.holds(first, hash)) first = hash;
  let last = first;
  for (const hash of [...proved, ...tied.map((commit) => commit.hash)])
    if (await repository.holds(hash, last)) last = hash;
  const before = await repository.commit(`${first}^`);
  if (!before) throw new Unmintable(`${repository.address} no longer has the commit ${first}`);
  return [before, last];
}

/** The task's folder. It names upstream's code and tests by commit and hash, and holds none of them. */
export async function taskFiles(material: Material): Promise<Tree> {
  const { advisory, history, proofs, repository, rig, releases } = material;
  const { isTest } = rig.driver;
  const filesAt = async (commit: string): Promise<{ files: ProjectFiles; release: GitRelease }> => {
    const tree = await repository.tree(commit);
    const release = await releases.keepCommit(repository.address, commit, tree);
    return { files: new ProjectFiles(tree, rig.selection.library.files.folder), release };
  };
  const hasTest = (files: ProjectFiles, { file: name, code }: FlawProof): boolean => files.text(name).includes(code);
  const [first, last] = await spanOfFix(material);
  const before = await filesAt(first);
  const fixed = await filesAt(last);
  const tests = proofs.every((proof) => hasTest(fixed.files, proof)) ? fixed : await filesAt(material.head);

  const proofFiles = distinct(proofs.map((proof) => proof.file));
  // A test may have been committed before its fix.
  const shown = proofs.filter((proof) => before.files.text(proof.file) === tests.files.text(proof.file));
  const withheld = distinct(shown.map((proof) => before.files.path(proof.file)));
  const tree = new Map([...before.files.tree].filter(([path]) => !withheld.includes(path)));
  const source = new ProjectFiles(tree, before.files.folder);
  const regression = regressionIn(source, [...proofFiles, ...rig.selection.related], isTest);
  if (regression.length === 0) throw new Unmintable("the library had no other test of that code");
  const editable = editableIn(source, isTest);
  const isEditable = editableMatcher(editable);
  const fix = new Map([...changesBetween(tree, fixed.files.tree)].filter(([path]) => isEditable(path)));
  if (fix.size === 0) throw new Unmintable("the fix changes none of the library's own code");

  const recipe = await (RECIPES[history.ecosystem] as RecipeMaker)({ rig, source, regression });
  const codes = proofs.map(({ code }) => code);
  const messages = expectedMessages(codes, tree, fix);
  const task = {
    format: 1,
    id: taskIdOf(history, advisory),
    advisories: [advisory.id, ...advisory.aliases],
    description: describeFlaw(
      advisory,
      [...codes, ...newLinesOf(tree, fix)],
      messages,
      expectedNames(codes, tree, fix),
    ),
    project: shortNameOf(history.name),
    date: advisory.published?.slice(0, 10),
    toolchain: recipe.toolchain,
    source: {
      ...before.release,
      only: withheld.length > 0 ? ["**", ...withheld.map((path) => `!${literally(path)}`)] : undefined,
    },
    dependencies: recipe.lockfile ? LOCKFILE : recipe.dependencies,
    editable,
    build: recipe.build,
    regression: { run: recipe.test(source, regression), report: recipe.report },
    held_out: {
      files: { ...tests.release, only: hiddenIn(tree, tests.files, proofFiles, isTest).map(literally) },
      run: `cp -R --no-preserve=mode /oracle/${RELEASED_TESTS}/. /src\n${recipe.test(tests.files, proofFiles)}`,
      report: recipe.report,
      proves: distinct(proofs.map((proof) => proof.function)),
    },
    reference: fixed.release,
    limits: { test_seconds: TEST_SECONDS },
  };
  const files = new Map<string, Entry>([
    ["task.yaml", file(stringify(task, { lineWidth: 120, blockQuote: "literal", aliasDuplicateObjects: false }))],
  ]);
  return recipe.lockfile ? files.set(LOCKFILE, file(recipe.lockfile)) : files;
}
