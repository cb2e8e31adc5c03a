import { type FastRunner, searchFile } from "../fast-runner.js";

const IMPORTS = ["fmt", "os", "strings", "syscall", "unsafe"];
const MAIN = /^func main\(\)/m;

function loopingHarness(text: string): string {
  if (!MAIN.test(text)) return text;
  const renamed = text
    .replace(MAIN, "func cofferdamMain()")
    .replace(/^package main\b/m, 'package main; import cofferdamloopos "os"')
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
    top: IMPORTS.map((name) => `; import cofferdam${name} "${name}"`).join(""),
    end: searchFile("probe.go.txt").replaceAll("TAG", tag),
  }),
  support: [],
  environment: "",
  looping: (run) => run,
  loopingHarness,
  costs: { triesASecond: 4000, stepsATry: 20_000, start: 20, slow: 1600 },
};
