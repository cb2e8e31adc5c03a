import { type FastRunner, SEARCH_FOLDER, searchFile } from "../fast-runner.js";

const COMPILE_AGENT = [
  "cd $(mktemp -d)",
  `javac -J-XX:TieredStopAtLevel=1 -nowarn -d . ${SEARCH_FOLDER}/CofferdamLoop.java >&2`,
  "echo 'Premain-Class: CofferdamLoop' >manifest",
  "jar -cfm loop.jar manifest *.class",
  "cat loop.jar",
].join(" && ");

export const JAVA_RUNNER: FastRunner = {
  files: /\.java$/,
  isCompiled: true,
  records: true,
  aroundCondition: (slot, tag) => [` CofferdamProbes${tag}.taken(${slot}, `, ")"],
  statement(slot, tag, parameters) {
    const records = parameters.flatMap(({ name, type }, place) =>
      ["String", "CharSequence", "byte[]"].includes(type)
        ? [` CofferdamProbes${tag}.record(${slot}, ${place}, ${name});`]
        : [],
    );
    return `CofferdamProbes${tag}.hit(${slot});${records.join("")}`;
  },
  helpers: (tag) => ({ top: "", end: searchFile("probe.java.txt").replaceAll("TAG", tag) }),
  support: ["CofferdamLoop.java"],
  compiled: { name: "loop.jar", script: COMPILE_AGENT },
  environment: "",
  loops: ["process"],
  looping: (run) =>
    run.replace(/(?<=^|[\s/])java(?=\s)/, `java -XX:-OmitStackTraceInFastThrow -javaagent:${SEARCH_FOLDER}/loop.jar`),
  costs: { triesASecond: 3500, stepsATry: 10_000, start: 1000 },
};
