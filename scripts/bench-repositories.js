// `npm run bench:repositories -- FOLDER [PATTERN] [--second] [--include-private] [--keep DIR]`: takes real repositories
// from an advisory to a tested fix, as a site with no network would. FOLDER has a folder for each, which holds the
// checkout as source/, an OSV record as advisory.json, and case.json with its `advisory` and `manager`.
//
// Each gets an empty home, whose commands run in a network namespace of their own. Only `bundle build` is connected.
import { spawnSync } from "node:child_process";
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { parseArgs } from "node:util";

const MAIN = join(import.meta.dirname, "../dist/cli/main.js");
const MOST_CROSSINGS = 3;
const WITHOUT_NETWORK = ["unshare", "--net", ...(process.getuid?.() === 0 ? [] : ["--map-current-user"])];

/** @typedef {import("../src/cases/shapes.js").Case} Case */
/** @typedef {{ privateKey: string, publicKey: string }} Keys */
/** @typedef {<T>(...args: string[]) => T} Cofferdam */

const { values: options, positionals } = parseArgs({
  allowPositionals: true,
  options: { second: { type: "boolean" }, "include-private": { type: "boolean" }, keep: { type: "string" } },
});
const [folder, pattern = ""] = positionals;
if (!folder) throw new Error("Name the folder that holds the repositories.");
const scratch = options.keep ? resolve(options.keep) : mkdtempSync(join(tmpdir(), "bench-repositories-"));

/** @type {(env: Record<string, string>, prefix?: string[]) => Cofferdam} */
function commandsWith(env, prefix = []) {
  return (...args) => {
    const [program = "", ...rest] = [...prefix, process.execPath, MAIN, "--json", ...args];
    const { stdout, stderr } = spawnSync(program, rest, {
      env: { ...process.env, ...env },
      encoding: "utf8",
      maxBuffer: 2 ** 28,
    });
    const value = JSON.parse(stdout || "null");
    if (!value || value.error) throw new Error(`${args.slice(0, 2).join(" ")}: ${value?.error.message ?? stderr}`);
    return value;
  };
}

/** @type {{ home: string, engine: string }} */
const { home, engine } = commandsWith({})("setup", "--model", "none");
const connected = commandsWith({ COFFERDAM_HOME: join(scratch, "connected"), DOCKER_HOST: engine });

/** @type {(shown: Case) => boolean} */
const isTestedFix = ({ state, grade }) => state === "in_review" && grade !== null && grade !== "E";

/**
 * Also where they never load the package, which makes the grade E.
 * @type {(shown: Case) => boolean}
 */
const passesTests = (shown) => isTestedFix(shown) || !!shown.latest.result?.reason.includes("test command succeeds");

/**
 * False when the site has nothing to ask for.
 * @type {(site: Cofferdam, place: string, keys: Keys) => boolean}
 */
function cross(site, place, keys) {
  /** @type {{ needs: unknown[] }} */
  const request = site(
    "request",
    "export",
    "--out",
    `${place}.yaml`,
    ...(options["include-private"] ? ["--include-private"] : []),
  );
  if (request.needs.length === 0) return false;
  const built = connected("bundle", "build", `${place}.yaml`, "--key", keys.privateKey, "--out", place);
  writeFileSync(`${place}.json`, JSON.stringify(built, null, 2));
  site("bundle", "load", place, "--trust", keys.publicKey);
  rmSync(place, { recursive: true });
  site("work", "--model", "none");
  return true;
}

/**
 * The whole of a later run, against the frozen install, build and tests that are one step of it.
 * @type {(site: Cofferdam) => string}
 */
function timeSecondRun(site) {
  const started = performance.now();
  /** @type {Case} */
  const again = site("case", "retry", "1", "--model", "none", "--wait");
  const seconds = (performance.now() - started) / 1000;
  const checks = again.latest.result?.proofs.flatMap((proof) => proof.checks) ?? [];
  const own = checks.reduce((sum, check) => sum + check.seconds, 0);
  return `second run ${seconds.toFixed(0)} s, ${(seconds / (1.25 * own + 5)).toFixed(2)} of its allowance`;
}

/** @type {(name: string, keys: Keys) => { isFixed: boolean, isLoaded: boolean, crossings: number, line: string }} */
function runOne(name, keys) {
  const given = resolve(String(folder), name);
  const place = join(scratch, name);
  const { advisory, manager } = JSON.parse(readFileSync(join(given, "case.json"), "utf8"));
  rmSync(place, { recursive: true, force: true });
  mkdirSync(join(place, "home"), { recursive: true });
  // Set-up and the installer both give a site the sources of the shipped tasks.
  symlinkSync(join(home, "releases"), join(place, "home/releases"));
  const site = commandsWith({ COFFERDAM_HOME: join(place, "home"), DOCKER_HOST: engine }, WITHOUT_NETWORK);
  site("advisory", "import", join(given, "advisory.json"));
  site("source", "add", join(given, "source"), "--name", name);
  site("case", "submit", advisory, "--source", name, "--model", "none", "--wait");
  /** @type {() => Case} */
  const show = () => site("case", "show", "1");
  let crossings = 0;
  while (
    !passesTests(show()) &&
    crossings < MOST_CROSSINGS &&
    cross(site, join(place, `crossing-${crossings + 1}`), keys)
  )
    crossings++;

  const shown = show();
  writeFileSync(join(place, "case.json"), JSON.stringify(shown, null, 2));
  const { state, grade, latest } = shown;
  const isFixed = passesTests(shown);
  const cause = isFixed
    ? latest.result?.routes.findLast(({ outcome }) => outcome === "taken")?.detail
    : (latest.result?.needs[0]?.text ?? latest.result?.reason);
  const parts = [
    manager,
    `${state}${grade ? ` ${grade}` : ""}${latest.result?.mayRemain ? ", may remain elsewhere" : ""}`,
    `crossings: ${crossings}`,
    ...(isFixed && options.second ? [timeSecondRun(site)] : []),
    cause?.slice(0, 400),
  ];
  return { isFixed, isLoaded: isTestedFix(shown), crossings, line: parts.join(" | ") };
}

mkdirSync(scratch, { recursive: true });
/** @type {Keys} */
const keys = connected("bundle", "keygen", "--out", mkdtempSync(join(scratch, "keys-")));
const names = readdirSync(folder).filter(
  (name) => new RegExp(pattern).test(name) && existsSync(join(folder, name, "case.json")),
);
const results = names.map((name) => {
  const started = performance.now();
  let result;
  try {
    result = runOne(name, keys);
  } catch (error) {
    result = { isFixed: false, isLoaded: false, crossings: 0, line: `stopped: ${error}` };
  }
  console.log(`${name} | ${((performance.now() - started) / 1000).toFixed(0)} s | ${result.line}`);
  return result;
});
const fixed = results.filter(({ isFixed }) => isFixed);
const inOne = fixed.filter(({ crossings }) => crossings <= 1);
console.log(
  `${fixed.length} of ${names.length} have a fix that passes their tests, ${inOne.length} of them in at most one crossing.`,
);
console.log(`In ${fixed.filter(({ isLoaded }) => !isLoaded).length} of those, the tests never load the package.`);
if (!options.keep) rmSync(scratch, { recursive: true });
