import { posix } from "node:path";
import { decodeText } from "../base/text.js";
import { distinct } from "../ecosystems/locked.js";
import { ProjectFiles } from "../languages/project-files.js";
import { withChanges } from "../patch/changes.js";
import { isAside, isProgram } from "../task/editable.js";
import type { Library, RigDriver, TestSelection } from "./drivers/driver.js";
import type { FixCommit, FixHistory } from "./history.js";
import { addedLines } from "./relevance.js";

// Both sides of the gap choose the tests from the history alone, so the connected side fetches what the site will need.

const MOST_FILES = 6;
const MOST_RELATED = 4;

export interface Selection {
  library: Library;
  /** The tests that the linked commits changed. */
  linked: TestSelection[];
  /** The others that the release changed. */
  others: TestSelection[];
  /** Tests that are named after the code that the fix changes. */
  related: string[];
}

export const pathsIn = ({ diff }: Pick<FixCommit, "diff">): string[] =>
  [...diff.matchAll(/^diff --git a\/\S+ b\/(\S+)$/gm)].map(([, path = ""]) => path);

const stemOf = (path: string): string =>
  posix
    .basename(path)
    .toLowerCase()
    .replace(/\..*/, "")
    .replace(/^tests?[_-]?|[_-]?(tests?|spec)$|^_/g, "");

/** How many words of the linked commits' subjects stand in the lines that they add to a file. */
function echoesOf({ commits }: FixHistory, path: string): number {
  const echoes = commits
    .filter(({ link }) => link !== "none")
    .flatMap(({ message, diff }) => {
      const part = diff.split(/^(?=diff --git )/m).find((each) => pathsIn({ diff: each })[0] === path) ?? "";
      const words =
        message
          .split("\n")[0]
          ?.toLowerCase()
          .match(/[a-z]{4,}/g) ?? [];
      return words.filter((word) => addedLines(part).toLowerCase().includes(word));
    });
  return echoes.length;
}

export function selectTests(history: FixHistory, driver: RigDriver): Selection {
  const previous = history.states.get("previous") ?? new Map();
  const ofCommits = history.commits.filter(({ link }) => link !== "none").flatMap(pathsIn);
  const code = [...ofCommits, ...previous.keys()].filter(isProgram);
  const files = new ProjectFiles(history.tree, driver.folderOf(history.tree, history.name, code));
  const tests = files.matching(/./).filter(driver.isTest);

  /** A changed file of data counts as a change to the tests that name it, or its folder. */
  const testsChangedWith = (paths: string[]): string[] => {
    const names = paths.map((path) => files.name(path));
    const data = names.filter((name) => /test|spec|fixture/i.test(name) && isAside(name) && !tests.includes(name));
    const naming = (words: string[]): string[] =>
      tests.filter((test) => words.some((word) => word.length > 3 && files.text(test).includes(word)));
    const direct = names.filter((name) => tests.includes(name));
    if (direct.length > 0 || data.length === 0) return direct;
    const byName = naming(data.map((name) => posix.parse(name).name));
    return byName.length > 0 ? byName : naming(data.map((name) => posix.basename(posix.dirname(name))));
  };
  const selected = (file: string): TestSelection => {
    const before = previous.get(files.path(file));
    return {
      file,
      functions: before ? driver.changedFunctions?.(decodeText(before.bytes), files.text(file)) : undefined,
    };
  };

  const linked = distinct(testsChangedWith(ofCommits))
    .sort((a, b) => echoesOf(history, files.path(b)) - echoesOf(history, files.path(a)))
    .slice(0, MOST_FILES);
  const fixStems = new Set((ofCommits.some(isProgram) ? ofCommits.filter(isProgram) : code).map(stemOf));
  const isRelated = (name: string): boolean => fixStems.has(stemOf(name));
  const others = testsChangedWith([...previous.keys()])
    .filter((name) => !linked.includes(name))
    .sort((a, b) => Number(isRelated(b)) - Number(isRelated(a)))
    .slice(0, MOST_FILES);
  return {
    library: {
      name: history.name,
      version: history.fixed,
      files,
      previous: new ProjectFiles(withChanges(history.tree, previous), files.folder),
    },
    linked: linked.map(selected),
    others: others.map(selected),
    related: tests.filter(isRelated).slice(0, MOST_RELATED),
  };
}

export const filesIn = ({ linked, others, related }: Selection): string[] =>
  distinct([...[...linked, ...others].map(({ file }) => file), ...related]);
