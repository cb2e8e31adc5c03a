import semver from "semver";
import { importsOf } from "../../ecosystems/npm/imports.js";
import { manifestAt, type PackageJson, valueAt } from "../../ecosystems/npm/manifest.js";
import { REPORTS_FOLDER } from "../../languages/language.js";
import { ProjectFiles } from "../../languages/project-files.js";
import { quote } from "../../sandbox/transfer.js";

// How one file of a Node library's tests is run.

/** A workspace keeps its tools at the root. */
const manifestsOf = (files: ProjectFiles): PackageJson[] => [
  manifestAt(new ProjectFiles(files.tree, "")),
  manifestAt(files),
];

export function developmentRanges(files: ProjectFiles): Record<string, string> {
  return Object.assign({}, ...manifestsOf(files).map(({ devDependencies }) => devDependencies));
}

interface Runner {
  /** Its package. */
  name?: string;
  command: string;
  /** `tap`: assertions under headings. `exit`: no report at all. */
  report: "tests" | "tap" | "exit";
}

/** How the library's own script loads its tests into this runner. */
function loadingFlags(files: ProjectFiles, runner: "mocha" | "uvu"): string {
  const call = new RegExp(`\\b_?${runner} [^&|;]*`);
  const [command] = Object.values(manifestAt(files).scripts).flatMap((script) => call.exec(script) ?? []);
  const flags = command?.match(/ (-r|--require|--compilers|-u|--ui|--loader)[ =][\w@./:-]+/g);
  return flags?.join("") ?? "";
}

export function runnerFor(files: ProjectFiles, file: string): Runner {
  const text = files.text(file);
  const imported = importsOf(text);
  const has = (name: string): boolean => name in developmentRanges(files);
  const path = quote(`./${file}`);
  const node = /\.[cm]?tsx?$/.test(file) && has("tsx") ? "tsx" : "node";
  if (imported.includes("node:test")) return { command: `${node} --test-reporter=tap ${path}`, report: "tests" };
  if (imported.includes("tap")) return { command: `${node} ${path}`, report: "tests" };
  if (imported.includes("tape")) return { command: `${node} ${path}`, report: "tap" };
  if (imported.includes("ava")) return { command: `ava --tap ${path}`, report: "tests" };
  if (imported.includes("vows")) return { command: `vows --tap ${path}`, report: "tests" };
  if (imported.includes("uvu")) return { command: `${node}${loadingFlags(files, "uvu")} ${path}`, report: "exit" };
  const lab = imported.find((name) => /^(@hapi\/)?lab$/.test(name));
  if (lab) return { command: `lab -l -r tap ${path}`, report: "tests" };
  if (/\b(describe|it|test|suite)(\.\w+)?\s*\(/.test(text)) {
    const junit = `--reporter=junit --outputFile=${REPORTS_FOLDER}/report`;
    if (has("vitest"))
      return { name: "vitest", command: `vitest run --coverage.enabled=false ${junit} ${path}`, report: "tests" };
    const json = `--json --outputFile=${REPORTS_FOLDER}/report`;
    if (has("jest"))
      return {
        name: "jest",
        command: `jest -i --coverage=false --forceExit ${json} --runTestsByPath ${path}`,
        report: "tests",
      };
    if (has("mocha")) {
      // Mocha ends without being asked before version 4.
      const exit = semver.intersects(semver.validRange(developmentRanges(files).mocha) ?? "*", ">=4") ? " --exit" : "";
      return {
        name: "mocha",
        command: `mocha${loadingFlags(files, "mocha")}${exit} --reporter tap ${path}`,
        report: "tests",
      };
    }
    if (has("jasmine")) return { name: "jasmine", command: `jasmine ${path}`, report: "exit" };
  }
  return { command: `${node} ${path}`, report: "exit" };
}

/** Whether the package's entry is made by its build. */
export function needsBuild(files: ProjectFiles): boolean {
  const main = valueAt(files.text("package.json"), ["main"]);
  const isThere = typeof main !== "string" || ["", ".js", "/index.js"].some((ending) => files.has(main + ending));
  return !isThere && "build" in manifestAt(files).scripts;
}
