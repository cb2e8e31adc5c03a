import { type Language, RUNTIME_FOLDER, type RuntimeChoice } from "../language.js";
import type { ProjectFiles } from "../project-files.js";
import { parseJunit } from "../reports.js";
import { JAVA_RUNNER } from "./runner.js";

const LONG_TERM = [8, 11, 17, 21, 25];
const TOOLCHAIN_RELEASE = 17;
const BUILD_FILE = /(^|\/)(pom\.xml|[^/]*\.gradle(\.kts)?)$/;
const LEVEL =
  /(?:<(?:[\w.]*\.)?(?:release|source|target|java\.?version|jdk\.version|jvmTarget)>|(?:source|target)Compatibility\W+(?:JavaVersion\.VERSION_)?|release\W{1,4}(?:set\()?)(?:1[._])?(\d\d?)\b/gi;
const GRADLE_TOOLCHAIN = /(?:JavaLanguageVersion\.of|jvmToolchain)\(["']?(\d+)/;

const releaseIn = (version: string): number => Number(/(?:1\.)?(\d+)/.exec(version)?.[1]);
const longTermFor = (release: number): number => LONG_TERM.find((each) => each >= release) ?? 25;

/** The release that the project's own files ask for, and the least that its code compiles with. */
function releasesOf(files: ProjectFiles): { named?: number; least: number } {
  const builds = files.matching(BUILD_FILE).map((name) => files.text(name));
  const levels = builds.flatMap((text) => [...text.matchAll(LEVEL)].map(([, level]) => Number(level)));
  const places = [
    GRADLE_TOOLCHAIN.exec(builds.join("\n"))?.[1],
    files.nearest(".java-version"),
    /^java=(.*)/m.exec(files.nearest(".sdkmanrc"))?.[1],
    files.toolVersion("java"),
  ];
  const named = places.find((place) => place && /\d/.test(place));
  return { named: named ? releaseIn(named) : undefined, least: Math.max(0, ...levels.filter((level) => level <= 25)) };
}

export function jdkOf(files: ProjectFiles): number {
  const { named, least } = releasesOf(files);
  if (named) return longTermFor(named);
  const used = files.versionsInCi("(?:java|jdk)(?:[-_]versions?)?").map(releaseIn).map(longTermFor);
  // Build plugins drop support for Java 8 sooner than the code that they build does.
  const likeliest = [17, 11, 21, 8, 25].find((release) => release >= least && used.includes(release));
  return likeliest ?? (least > 0 ? longTermFor(least) : TOOLCHAIN_RELEASE);
}

function runtimeOf(files: ProjectFiles): RuntimeChoice {
  const { named = TOOLCHAIN_RELEASE, least } = releasesOf(files);
  return {
    programs: [`openjdk=${jdkOf(files)}`],
    suitsToolchain: named === TOOLCHAIN_RELEASE && least <= TOOLCHAIN_RELEASE,
  };
}

export const JAVA: Language = {
  name: "java",
  runner: JAVA_RUNNER,
  code: /\.java$/,
  runtimeOf,
  environment: [
    `if [ -x ${RUNTIME_FOLDER}/bin/javac ]; then export JAVA_HOME="$(dirname "$(dirname "$(readlink -f ${RUNTIME_FOLDER}/bin/javac)")")"; fi`,
  ],
  readTests: ({ reports }) => reports.flatMap((report) => parseJunit(report).tests),
};
