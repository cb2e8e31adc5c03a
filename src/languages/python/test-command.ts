import type { ProjectFiles } from "../project-files.js";

const TEST_FILE = /^(?!.*(^|\/)(site-packages|node_modules|\.[^/]+)\/)(.*\/)?(tests?|test_[^/]*|[^/]*_test)\.py$/;
const PYTEST_STYLE = /^(import pytest|from pytest|(async )?def test|class Test\w*(\(object\))?:)/m;
const SETTINGS = ["pyproject.toml", "setup.cfg", "tox.ini", "Pipfile"];

export const testFilesOf = (files: ProjectFiles): string[] => files.matching(TEST_FILE);

export function usesPytest(files: ProjectFiles): boolean {
  const settings = [...SETTINGS, ...files.matching(/^[^/]*requirements[^/]*(\/[^/]+)?\.txt$/)];
  if (files.has("pytest.ini") || settings.some((name) => /\bpytest\b/.test(files.text(name)))) return true;
  return testFilesOf(files).some((name) => PYTEST_STYLE.test(files.text(name)));
}

/** Undefined for a project with no tests. */
export function testCommand(files: ProjectFiles): string | undefined {
  const tests = testFilesOf(files);
  const namesItsOwn = ["pytest.ini", ...SETTINGS].some((name) => /python_files|doctest-modules/.test(files.text(name)));
  if (tests.length === 0 && !namesItsOwn) return undefined;
  if (usesPytest(files)) {
    const hasUsualNames = tests.some((name) => !/(^|\/)tests?\.py$/.test(name));
    return hasUsualNames || tests.length === 0 ? "python -m pytest" : "python -m pytest -o python_files='test*.py'";
  }
  if (files.has("manage.py")) return "python manage.py test -v 2";
  // Discovery does not enter a folder that is not a package.
  const loose = ["tests", "test"].find(
    (folder) => tests.some((name) => name.startsWith(`${folder}/`)) && !files.has(`${folder}/__init__.py`),
  );
  return `python -m unittest discover -v -p '*test*.py'${loose ? ` -s ${loose}` : ""}`;
}
