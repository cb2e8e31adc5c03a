import semver from "semver";
import { z } from "zod";
import { type Language, RUNTIME_FOLDER, type RuntimeChoice, SUPPORT_FOLDER } from "../language.js";
import type { ProjectFiles } from "../project-files.js";
import { parseJunit, type TestResult, tapTestsIn } from "../reports.js";
import { NODE_RUNNER } from "./runner.js";

/** The long-term releases, in the order in which a project that allows several most likely works. */
const MAJORS = [20, 22, 24, 18, 26];
const TOOLCHAIN_MAJOR = 18;
const CODE_NAMES: Record<string, string> = { hydrogen: "18", iron: "20", jod: "22", krypton: "24" };

function namedMajor(files: ProjectFiles): number | undefined {
  const file = (files.nearest(".nvmrc") || files.nearest(".node-version")).toLowerCase();
  const volta = /"volta": *\{[^}]*"node": *"(\d+)/.exec(files.text("package.json"))?.[1];
  const codeName = CODE_NAMES[/lts\/(\w+)/.exec(file)?.[1] ?? ""];
  const named = /^\s*v?(\d+)/.exec(file)?.[1] ?? codeName ?? volta ?? files.toolVersion("nodejs|node");
  return named === undefined ? undefined : Number(named);
}

const nearestMajor = (major: number): number => MAJORS.toSorted((a, b) => a - b).find((each) => each >= major) ?? 26;

function runtimeOf(files: ProjectFiles): RuntimeChoice {
  const range = semver.validRange(/"engines": *\{[^}]*"node": *"([^"]+)"/.exec(files.text("package.json"))?.[1]) ?? "*";
  const allowed = MAJORS.filter((major) => semver.intersects(range, `${major}.x`));
  const seen = [...files.versionsInCi("node(?:[-_]versions?|_js)?"), files.versionInDockerfile("node") ?? []].flat();
  const used = seen.map((version) => nearestMajor(Number.parseInt(version, 10)));
  const named = namedMajor(files);
  const likeliest = allowed.find((major) => used.includes(major)) ?? allowed[0] ?? TOOLCHAIN_MAJOR;
  const major = named === undefined ? likeliest : nearestMajor(named);
  const allowsToolchain = named === undefined && allowed.includes(TOOLCHAIN_MAJOR);
  return { programs: [`nodejs=${major}`], suitsToolchain: major === TOOLCHAIN_MAJOR || allowsToolchain };
}

const jestSchema = z.object({
  testResults: z.array(
    z.object({
      name: z.string(),
      status: z.string(),
      assertionResults: z.array(
        z.object({ fullName: z.string(), status: z.string(), failureMessages: z.array(z.string()).catch([]) }),
      ),
    }),
  ),
});

function parseJest(json: string): TestResult[] {
  let files: z.infer<typeof jestSchema>["testResults"];
  try {
    files = jestSchema.parse(JSON.parse(json)).testResults;
  } catch {
    return [];
  }
  return files.flatMap(({ name: path, status: fileStatus, assertionResults }): TestResult[] => {
    const file = path.replace(/^\/src\//, "");
    // A file that throws as it loads has no tests to fail.
    if (assertionResults.length === 0 && fileStatus === "failed") return [{ name: file, status: "failed" }];
    return assertionResults.map(({ fullName, status, failureMessages: [failure] }) => ({
      name: `${file} > ${fullName}`,
      status: status === "passed" || status === "failed" ? status : "skipped",
      ...(failure && { failure }),
    }));
  });
}

export const NODE: Language = {
  name: "node",
  runner: NODE_RUNNER,
  code: /(?<![.-](test|spec|config|min))\.[cm]?js$/,
  runtimeOf,
  environment: [
    'export PATH="$PWD/node_modules/.bin:$PATH"',
    `export NODE_OPTIONS="--require ${SUPPORT_FOLDER}/node-reporters.cjs"`,
    // node-gyp would download the headers.
    `if [ -d ${RUNTIME_FOLDER}/include/node ]; then export npm_config_nodedir=${RUNTIME_FOLDER}; fi`,
  ],
  readTests: ({ printed, reports }) => [
    ...reports.flatMap((report) => (report.startsWith("{") ? parseJest(report) : parseJunit(report).tests)),
    // Turbo, Lerna and pnpm put a package's name before each line that it prints.
    ...tapTestsIn(printed.replace(/^\S+[ :]test\S*: /gm, "")),
  ],
};
