import { type FastRunner, searchFile } from "../fast-runner.js";

const MAIN = /^func main\(\)/m;

/** Under names of our own, and on the package clause's line, so that nothing clashes and no line moves. */
const importsAs = (prefix: string, packages: string[]): string =>
  packages.map((name) => `; import ${prefix}${name} "${name}"`).join("");

function loopingHarness(text: string): string {
  if (!MAIN.test(text)) return text;
  const renamed = text
    .replace(MAIN, "func cofferdamMain()")
    .replace(/^package main\b/m, `package main${importsAs("cofferdamloop", ["fmt", "os", "runtime", "strings"])}`)
    .replaceAll(/\bos\.Exit\(/g, "cofferdamExit(");
  // An import that is no longer used would not compile.
  const keepsImport = /\bos\.Exit\(/.test(text) ? "\nvar _ = os.Exit\n" : "";
  return renamed + keepsImport + searchFile("loop.go.txt");
}

export const GO_RUNNER: FastRunner = {
  files: /(?<!_test)\.go$/,
  isCompiled: true,
  records: true,
  aroundCondition: (slot, tag) => [` cofferdamTaken${tag}(${slot}, bool(`, "))"],
  statement(slot, tag, parameters) {
    const records = parameters.flatMap(({ name, type }, place) =>
      ["string", "[]byte"].includes(type) && name !== "_"
        ? [` if cofferdamWanted${tag} != "" { cofferdamRecord${tag}(${slot}, ${place}, string(${name})) };`]
        : [],
    );
    return `cofferdamHit${tag}(${slot});${records.join("")}`;
  },
  helpers: (tag) => ({
    top: importsAs("cofferdam", ["fmt", "os", "strings", "syscall", "unsafe"]),
    end: searchFile("probe.go.txt").replaceAll("TAG", tag),
  }),
  support: [],
  environment: "",
  loops: ["process"],
  looping: (run) => run,
  loopingHarness,
  costs: { triesASecond: 3500, stepsATry: 20_000, start: 35 },
};
