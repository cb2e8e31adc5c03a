import pep440 from "@renovatebot/pep440";
import { type Language, REPORTS_FOLDER, type RuntimeChoice } from "../language.js";
import type { ProjectFiles } from "../project-files.js";
import { parseJunit, type TestResult } from "../reports.js";
import { fromPoetryRange } from "./poetry-range.js";
import { PYTHON_RUNNER } from "./runner.js";

export const VIRTUAL_ENVIRONMENT = "/tmp/venv";

/** In the order in which a project that allows several most likely has wheels for all its pins. */
const MINORS = ["3.11", "3.12", "3.10", "3.13", "3.9", "3.14", "3.15"];
const TOOLCHAIN_MINOR = "3.11";
const OLDEST_MINOR = "3.9";
const MANIFESTS = ["pyproject.toml", "setup.cfg", "setup.py"];

const minorIn = (text: string | undefined): string | undefined => /\b3\.\d+/.exec(text ?? "")?.[0];
const supported = (minor: string): string => (Number(minor.slice(2)) < 9 ? OLDEST_MINOR : minor);

function namedMinor(files: ProjectFiles): string | undefined {
  const places = [
    /^python_(?:full_)?version *=.*/m.exec(files.text("Pipfile"))?.[0],
    files.nearest(".python-version"),
    files.text("runtime.txt"),
    files.toolVersion("python"),
    /pip-compile with python \S+|--python-version[ =]\S+/i.exec(files.text("requirements.txt"))?.[0],
  ];
  return places.map(minorIn).find(Boolean);
}

function allowedMinors(files: ProjectFiles): string[] {
  const text = MANIFESTS.map((name) => files.text(name)).join("\n");
  const written = /^\s*(?:requires-python|python_requires|python) *= *["']?([<>=~^!\d][^"'\n]*)/m.exec(text)?.[1];
  const ranges = fromPoetryRange(written ?? "").filter((range) => pep440.validRange(range));
  if (ranges.length === 0) return MINORS;
  return MINORS.filter((minor) => ranges.some((range) => pep440.satisfies(`${minor}.99`, range)));
}

function runtimeOf(files: ProjectFiles): RuntimeChoice {
  const allowed = allowedMinors(files);
  const seen = [...files.versionsInCi("python(?:[-_]versions?)?"), files.versionInDockerfile("python")];
  const used = seen.flatMap((version) => minorIn(version) ?? []).map(supported);
  const manifests = MANIFESTS.map((name) => files.text(name)).join("\n");
  const claimed = [...manifests.matchAll(/Python :: (3\.\d+)/g)].map(([, minor = ""]) => supported(minor));
  const named = namedMinor(files);
  const likeliest =
    allowed.find((minor) => (used.length > 0 ? used : claimed).includes(minor)) ?? allowed[0] ?? OLDEST_MINOR;
  const minor = named ? supported(named) : likeliest;
  const allowsToolchain = !named && allowed.includes(TOOLCHAIN_MINOR);
  return { programs: [`python=${minor}`, "pip"], suitsToolchain: minor === TOOLCHAIN_MINOR || allowsToolchain };
}

/** What unittest and Django print with -v. A test's own output may stand between its name and its result. */
function parseUnittest(text: string): TestResult[] {
  const failed = new Set([...text.matchAll(/^(?:FAIL|ERROR): (\w+ \([\w.]+\))/gm)].map(([, name]) => name));
  const hasEnded = /^Ran \d+ tests? in /m.test(text);
  return text.split(/^(?=\w+ \([\w.]+\)(?: \.\.\. |$))/m).flatMap((part): TestResult[] => {
    const name = /^\w+ \([\w.]+\)/.exec(part)?.[0];
    if (!name) return [];
    if (/ \.\.\. (skipped|expected failure)/.test(part)) return [{ name, status: "skipped" }];
    return [{ name, status: hasEnded && !failed.has(name) ? "passed" : "failed" }];
  });
}

export const PYTHON: Language = {
  name: "python",
  runner: PYTHON_RUNNER,
  code: /(?<!(^|\/)(setup|conftest|noxfile|test_[^/]*|[^/]*_test))\.py$/,
  runtimeOf,
  environment: [
    `export VIRTUAL_ENV=${VIRTUAL_ENVIRONMENT} PATH="${VIRTUAL_ENVIRONMENT}/bin:$PATH"`,
    'export PYTHONPATH="$PWD$(for folder in src lib; do [ ! -d $folder ] || printf :%s "$PWD/$folder"; done)"',
    `export PYTEST_ADDOPTS="--junitxml=${REPORTS_FOLDER}/pytest.xml --continue-on-collection-errors --maxfail=0"`,
  ],
  readTests: ({ printed, reports }) =>
    reports.length > 0 ? reports.flatMap((report) => parseJunit(report).tests) : parseUnittest(printed),
};
