import { decodeText } from "../base/text.js";
import { fileAt, fileSize, type Tree } from "../base/tree.js";
import { recogniseBuild, SANITIZING_CLANG } from "../languages/c/builds.js";
import { LANGUAGES } from "../languages/index.js";
import { ProjectFiles } from "../languages/project-files.js";
import type { Toolchain } from "../sandbox/toolchains.js";

/** How a source tree is built and tested, as far as its files tell. */
export interface RecognisedBuild {
  system: string;
  toolchain: Toolchain;
  /** The files that hold the program's code. */
  code: RegExp;
  build?: string;
  regression: { run: string; report: string };
  /** How a harness in public/ would be run, and what would show the flaw. */
  harness: { run: string; failsWith: string };
  lockfile?: string;
  /** What the user must still do. */
  todo: string[];
}

function sizeAt(tree: Tree, path: string): number {
  const entry = fileAt(tree, path);
  return entry ? fileSize(entry) : 0;
}

const textAt = (tree: Tree, path: string): string => decodeText(fileAt(tree, path)?.bytes ?? Buffer.alloc(0));
const firstExisting = (tree: Tree, ...paths: string[]): string | undefined => paths.find((path) => tree.has(path));
const hasPathMatching = (tree: Tree, pattern: RegExp): boolean => [...tree.keys()].some((path) => pattern.test(path));
const todoIf = (condition: unknown, todo: string): string[] => (condition ? [todo] : []);

function c(tree: Tree): RecognisedBuild | undefined {
  const found = recogniseBuild(new ProjectFiles(tree, ""), SANITIZING_CLANG, "report.xml");
  if (!found) return undefined;
  const { system, build, test } = found;
  return {
    system,
    toolchain: "c",
    code: LANGUAGES.c.code,
    build,
    regression: { run: test ?? "make check", report: system === "CMake" ? "junit:build/report.xml" : "exit-code" },
    harness: { run: "./harness {input}", failsWith: "sanitizer" },
    todo: [
      "Extend `build` to compile your harness, public/harness.c, against the library.",
      ...todoIf(!test, "The makefile has no `check` or `test` target: set `regression.run`."),
    ],
  };
}

function go(tree: Tree): RecognisedBuild | undefined {
  if (!tree.has("go.mod")) return undefined;
  const tool = "GOCACHE=/tmp/go-cache CGO_ENABLED=0 go";
  const unvendored = /^require\b/m.test(textAt(tree, "go.mod")) && !tree.has("vendor/modules.txt");
  return {
    system: "Go modules",
    toolchain: "go",
    code: LANGUAGES.go.code,
    build: `${tool} build ./...`,
    regression: { run: `${tool} test -v -vet=off -count=1 ./...`, report: "go" },
    harness: { run: "./harness {input}", failsWith: "^panic: " },
    todo: [
      ...todoIf(unvendored, "Run `go mod vendor` in source/ while connected."),
      "Extend `build` to compile your harness.",
    ],
  };
}

function maven(tree: Tree): RecognisedBuild | undefined {
  if (!tree.has("pom.xml")) return undefined;
  const tool = "mvn -o -B -q -Dmaven.repo.local=/src/.m2";
  return {
    system: "Maven",
    toolchain: "java",
    code: LANGUAGES.java.code,
    build: `${tool} test-compile`,
    regression: { run: `${tool} test`, report: "junit:target/surefire-reports" },
    harness: { run: "java -cp target/classes /public/Harness.java {input}", failsWith: '^Exception in thread "main"' },
    todo: todoIf(!tree.has(".m2"), "Run `mvn -Dmaven.repo.local=.m2 test clean` in source/ while connected."),
  };
}

/** Test runners that can print TAP, and the flag that makes them. */
const TAP_FLAGS: [runner: RegExp, flag: string][] = [
  [/\bmocha\b/, " --reporter tap"],
  [/\bava\b/, " --tap"],
  [/\btap\b/, " --reporter=tap --no-coverage"],
  [/\btape\b|\bnode --test\b/, ""],
];

function npm(tree: Tree): RecognisedBuild | undefined {
  if (!tree.has("package.json")) return undefined;
  const manifest = JSON.parse(textAt(tree, "package.json")) as Record<string, Record<string, unknown> | undefined>;
  const script = (name: string, depth = 0): string => {
    const command = manifest.scripts?.[name];
    const text = typeof command === "string" && depth < 5 && !command.includes("no test specified") ? command : "";
    // The runner's own command is wanted, to give it the flag for TAP.
    return text.replace(
      /\b(?:npm run(?: -s| --silent)?|yarn(?: run)?) ([\w:.-]+)/g,
      (_, other: string) => script(other, depth + 1) || "true",
    );
  };
  const whole = script("test") || "node --test";
  const steps = whole.split(/ *&& */).map((step) => step.replace(/^(?:nyc|c8|npx) +(?=\w)/, ""));
  const known = steps.flatMap((step) =>
    TAP_FLAGS.flatMap(([runner, flag]) => (runner.test(step) && !step.includes("|") ? [step + flag] : [])),
  );
  const lockfile = firstExisting(tree, "package-lock.json", "npm-shrinkwrap.json");
  const needs =
    Object.keys({ ...manifest.dependencies, ...manifest.devDependencies }).length > 0 && !tree.has("node_modules");
  return {
    system: "npm",
    toolchain: "node",
    code: LANGUAGES.node.code,
    regression: {
      run: `export PATH=/src/node_modules/.bin:$PATH; ${known[0] ?? whole}`,
      report: known[0] ? "tap" : "exit-code",
    },
    harness: { run: "node /public/harness.cjs {input}", failsWith: "^FLAW" },
    lockfile: needs ? lockfile : undefined,
    todo: todoIf(
      needs && !lockfile,
      "Run `npm install --package-lock-only` in source/, and set `dependencies: source/package-lock.json`.",
    ),
  };
}

function pythonPath(tree: Tree): string {
  const folders = ["src", "lib", ".deps"].filter((folder) =>
    hasPathMatching(tree, new RegExp(`^${folder}/.*\\.(py|so)$`)),
  );
  return `PYTHONPATH=/src${folders.map((folder) => `:/src/${folder}`).join("")}`;
}

function python(tree: Tree): RecognisedBuild | undefined {
  if (
    !firstExisting(tree, "pyproject.toml", "setup.py", "setup.cfg") &&
    !hasPathMatching(tree, /(^|\/)(test_[^/]*|[^/]*_test)\.py$/)
  )
    return undefined;
  const path = pythonPath(tree);
  const needs = /^\s*(dependencies|install_requires) *= *(\[\s*["']|\n\s+\w)/m.test(
    ["pyproject.toml", "setup.py", "setup.cfg"].map((name) => textAt(tree, name)).join("\n"),
  );
  return {
    system: "pytest",
    toolchain: "python",
    code: LANGUAGES.python.code,
    regression: {
      run: `${path} python3 -m pytest -q -p no:cacheprovider --junitxml=report.xml`,
      report: "junit:report.xml",
    },
    harness: { run: `${path} python3 /public/harness.py {input}`, failsWith: "^Traceback" },
    todo: todoIf(
      needs,
      "List the packages that it needs under `dependencies`, as PyPI releases, and add their folder to PYTHONPATH.",
    ),
  };
}

export const SYSTEMS = "CMake, Autotools, Make, Go modules, Maven, npm and pytest";

/** A tree may have several build files, such as a package.json for its docs. The language with the most code wins. */
export function recognise(tree: Tree): RecognisedBuild | undefined {
  const files = [...tree.keys()].filter((path) => !/(^|\/)(node_modules|vendor|\.deps|\.m2)\//.test(path));
  const size = ({ code }: RecognisedBuild): number =>
    files.reduce((sum, path) => sum + (code.test(path) ? sizeAt(tree, path) : 0), 0);
  const recipes = [c, go, maven, npm, python].flatMap((system) => system(tree) ?? []);
  return recipes.filter(size).sort((a, b) => size(b) - size(a))[0];
}
