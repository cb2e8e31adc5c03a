import { posix } from "node:path";
import type { Tree } from "../../base/tree.js";
import { folderOf } from "../../ecosystems/inventory/format.js";
import { distinct } from "../../ecosystems/locked.js";
import type { ProjectFiles } from "../../languages/project-files.js";
import { changesBetween } from "../../patch/changes.js";
import { editableMatcher, isAside, isProgram } from "../../task/editable.js";

// Which of a library's files a minted task lets the model change, lets it run, and hides.

const MOST_REGRESSION_FILES = 3;
const USUAL_TESTS = ["**/*_test.go", "**/test/**", "**/tests/**", "**/__tests__/**", "**/testdata/**", "**/*.test.*"];

type IsTest = (name: string) => boolean;

/** A glob that matches this path alone. */
export const literally = (path: string): string => path.replace(/[\\*?[\]{}()!+@|]/g, "\\$&");

/** All the library's code, so that the list does not say where the flaw is. */
export function editableIn(source: ProjectFiles, isTest: IsTest): string[] {
  const isCode = (name: string): boolean => isProgram(name) && !isTest(name);
  const names = source.matching(/./);
  const globOf = (name: string): string => {
    const top = /^(src\/(main\/)?java|[^/]+)\//.exec(name)?.[1];
    return source.path(`${top ? `${literally(top)}/**/` : ""}*${posix.extname(name)}`);
  };
  const globs = distinct(names.filter(isCode).map(globOf));
  const isCaught = editableMatcher(globs);
  const caught = names.filter((name) => !isCode(name) && isCaught(source.path(name))).map((name) => source.path(name));
  const usual = USUAL_TESTS.filter((glob) => caught.some(editableMatcher([glob])));
  const rest = caught.filter((path) => usual.length === 0 || !editableMatcher(usual)(path));
  return [...globs, ...[...usual, ...rest.map(literally)].map((glob) => `!${glob}`)];
}

/** Of `wanted`, those that the source has; or else its tests beside them. */
export function regressionIn(source: ProjectFiles, wanted: string[], isTest: IsTest): string[] {
  const present = distinct(wanted).filter((name) => source.has(name));
  const folders = wanted.map(folderOf);
  const beside = source.matching(/./).filter((name) => isTest(name) && folders.includes(folderOf(name)));
  return (present.length > 0 ? present : beside).slice(0, MOST_REGRESSION_FILES);
}

/** The files of the proofs, with the helpers and data that came with them. */
export function hiddenIn(before: Tree, tests: ProjectFiles, proofFiles: string[], isTest: IsTest): string[] {
  const isOfTests = (path: string): boolean =>
    isTest(tests.name(path)) || (isAside(path) && /test|spec|fixture/i.test(path) && !path.startsWith("."));
  const changed = [...changesBetween(before, tests.tree)].flatMap(([path, entry]) => (entry ? path : []));
  return distinct([...proofFiles.map((name) => tests.path(name)), ...changed.filter(isOfTests)]);
}
