// `npm run bench:proofs -- SET --home DIR [--only PATTERN] [--steps upgrade,backport] [--confirm FILE] [--lanes N]`
// Takes each advisory of a set in bench/sets/proofs to a case, with no model, on a project that pins the affected release;
// then to a backport, on one that pins the older release. It needs npm, pip, Go and git, and it clones public repositories.
// The step `sieve` only finds the proofs, and `mint` makes a task of them in DIR/minted.
// `--confirm` names a JSON file that lists, for each advisory, the test functions to confirm first.
// The set `breaking` has projects that the fixed release breaks. Run it with `--steps adapt --model GGUF`.
// The results of each advisory are kept in DIR/results, so that a later run can add steps.
import { execFile } from "node:child_process";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { parseArgs } from "node:util";
import pLimit from "p-limit";
import { readFolder } from "../dist/base/tree.js";
import { App } from "../dist/cli/app.js";
import { inventory } from "../dist/ecosystems/inventory/inventory.js";
import { backportOf } from "../dist/ecosystems/match.js";
import { condaChannel, goProxy, mavenRepository, npmRegistry, pythonIndex } from "../dist/net/mirrors.js";
import { applyPatch } from "../dist/patch/apply.js";
import { withChanges } from "../dist/patch/changes.js";
import { parsePatch } from "../dist/patch/parse.js";
import { PROJECT_MAKERS } from "./bench-proofs/projects.js";
import { root } from "./refresh.js";

/** @typedef {import("../src/cases/shapes.js").Case} Case */
/** @typedef {import("../src/proofs/shapes.js").FlawProof} FlawProof */
/**
 * @typedef {{ id: string, aliases: string[], ecosystem: string, package: string, summary: string, pinned: string,
 *   older: string | null, ranges: { introduced: string, fixed: string }[], references: object[],
 *   files?: Record<string, string> }} Entry
 * @typedef {{ id?: number, grade?: string | null, route?: string | null, said: string[], scansAsFixed?: boolean }} Ending
 * @typedef {{ fetched?: string[], unsieved?: string[], proofs?: FlawProof[], upgrade?: Ending, confirmed?: Ending,
 *   backport?: Ending, adapted?: Ending }} Result
 */

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    home: { type: "string" },
    only: { type: "string", default: "" },
    steps: { type: "string", default: "upgrade,backport" },
    model: { type: "string", default: "none" },
    confirm: { type: "string" },
    lanes: { type: "string", default: "2" },
  },
});
if (!values.home || !positionals[0]) throw new Error("Name a set, and a folder with --home.");
const home = resolve(values.home);
const steps = values.steps.split(",");
/** @type {<T>(path: string) => T} */
const readJson = (path) => JSON.parse(readFileSync(path, "utf8"));
/** @type {Entry[]} */
const whole = readJson(`${root}scripts/bench/sets/proofs/${positionals[0]}.json`);
const entries = whole.filter((entry) =>
  new RegExp(values.only).test(`${entry.id} ${entry.ecosystem} ${entry.package}`),
);
/** @type {Record<string, string[]>} */
const confirmations = values.confirm ? readJson(values.confirm) : {};

/** @type {<T>(...args: string[]) => Promise<T>} */
function cofferdam(...args) {
  // PyPI stands in for a site's mirror, and keeps its files on another host.
  const options = {
    env: { COFFERDAM_ALLOW: "https://files.pythonhosted.org", ...process.env, COFFERDAM_HOME: home },
    maxBuffer: 2 ** 28,
  };
  return new Promise((done, fail) =>
    execFile(process.execPath, [`${root}dist/cli/main.js`, "--json", ...args], options, (_, stdout, stderr) => {
      const printed = stdout && JSON.parse(stdout);
      if (printed && !printed.error) done(printed);
      else fail(new Error(`${args.slice(0, 2).join(" ")}: ${printed.error?.message ?? stderr}`));
    }),
  );
}

async function setUp() {
  if (!existsSync(join(home, "results"))) {
    mkdirSync(join(home, "results"), { recursive: true });
    const mirrors = {
      npm: await npmRegistry(),
      pypi: await pythonIndex(),
      go: await goProxy(),
      maven: mavenRepository(),
      conda: condaChannel(),
    };
    for (const [kind, url] of Object.entries(mirrors)) await cofferdam("mirror", "set", kind, url);
  }
  const records = entries.map(({ id, aliases, ecosystem, package: name, summary, ranges, references }) => {
    const events = ranges.map(({ introduced, fixed }) => ({ type: "ECOSYSTEM", events: [{ introduced }, { fixed }] }));
    const affected = [{ package: { ecosystem, name }, ranges: events }];
    return { id, aliases, modified: "2026-01-01T00:00:00Z", summary, affected, references };
  });
  const paths = records.map((record) => join(home, `${record.id}.json`));
  for (const [at, path] of paths.entries()) writeFileSync(path, JSON.stringify(records[at]));
  await cofferdam("advisory", "import", ...paths);
}

/** @type {(shown: Case) => Ending} */
function endingOf({ id, grade, route, latest: { result } }) {
  const routes = result?.routes.map((each) => `${each.route}, ${each.outcome}: ${each.detail}`) ?? [];
  const needs = result?.needs.map(({ text, output = "" }) => `${text} ${output}`) ?? [];
  const usage = result?.usage?.map(({ text }) => text) ?? [];
  return {
    id,
    grade,
    route,
    said: [result?.reason ?? "", ...routes, ...(result?.notProved ?? []), ...needs, ...usage],
  };
}

/** @type {(entry: Entry, version: string, ...flags: string[]) => Promise<Ending>} */
async function runCase(entry, version, ...flags) {
  const name = `${entry.id}-${Date.now()}`;
  const folder = join(home, "projects", name);
  await PROJECT_MAKERS[entry.ecosystem]?.(folder, entry, version);
  for (const [path, text] of Object.entries(entry.files ?? {})) writeFileSync(join(folder, path), text);
  await cofferdam("source", "add", folder, "--name", name);
  /** @type {{ cases: Case[] }} */
  const { cases } = await cofferdam(
    "case",
    "submit",
    entry.id,
    "--source",
    name,
    "--model",
    values.model,
    "--wait",
    ...flags,
  );
  /** @type {Case} */
  const shown = await cofferdam("case", "show", String(cases[0]?.id));
  const ending = endingOf(shown);
  if (!shown.grade || shown.route !== "backport") return ending;
  const tree = readFolder(folder);
  const applied = applyPatch(tree, parsePatch(Buffer.from(shown.latest.patch ?? ""), name), { isEditable: () => true });
  const { components } = inventory("changes" in applied ? withChanges(tree, applied.changes) : tree);
  return { ...ending, scansAsFixed: components.some((each) => backportOf({ ...entry, affected: [] }, each)?.isWhole) };
}

/** @type {(entry: Entry, result: Result) => Promise<void>} */
async function runSteps(entry, result) {
  if (steps.includes("adapt")) {
    result.adapted = await runCase(entry, entry.pinned, "--route", "model", "--attempts", "1");
    return;
  }
  if (!result.proofs) {
    /** @type {{ warnings: string[] }} */
    const { warnings } = await cofferdam("proof", "fetch", entry.id);
    result.fetched = warnings;
  }
  if (steps.includes("sieve")) {
    /** @type {{ warnings: string[] }} */
    const { warnings } = await cofferdam("proof", "list", entry.id);
    result.unsieved = warnings;
  }
  if (steps.includes("upgrade")) result.upgrade = await runCase(entry, entry.pinned);
  result.proofs = (await app.caseStore()).proofs.list([entry.id, ...entry.aliases]);
  const confirming =
    result.proofs?.filter((proof) => !proof.trusted && confirmations[entry.id]?.includes(proof.function)) ?? [];
  for (const { id } of confirming) await cofferdam("proof", "confirm", id);
  if (confirming.length > 0 && result.upgrade?.id)
    result.confirmed = endingOf(
      await cofferdam("case", "retry", String(result.upgrade.id), "--model", "none", "--wait"),
    );
  const hasProof = confirming.length > 0 || result.proofs?.some(({ trusted }) => trusted);
  if (steps.includes("mint") && hasProof)
    console.log(await cofferdam("task", "mint", entry.id, "--out", join(home, "minted")));
  if (steps.includes("backport") && hasProof && entry.older && entry.ecosystem !== "Maven")
    result.backport = await runCase(entry, entry.older, "--route", "backport");
}

/** @type {(entry: Entry) => Promise<Result>} */
async function measure(entry) {
  const path = join(home, "results", `${entry.id}.json`);
  /** @type {Result} */
  const result = existsSync(path) ? readJson(path) : {};
  const started = Date.now();
  if (PROJECT_MAKERS[entry.ecosystem])
    await runSteps(entry, result).catch((error) => console.error(`${entry.id}: ${error.message.slice(0, 1000)}`));
  writeFileSync(path, JSON.stringify(result, null, 1));
  const trusted = result.proofs?.filter((proof) => proof.trusted).length ?? 0;
  const grades = [result.upgrade, result.confirmed, result.backport, result.adapted].map((ending) =>
    ending ? (ending.grade ?? "none") : "-",
  );
  const seconds = Math.round((Date.now() - started) / 1000);
  console.log(
    [entry.id, entry.package, `${trusted} of ${result.proofs?.length ?? 0} trusted`, ...grades, `${seconds} s`].join(
      "\t",
    ),
  );
  return result;
}

await setUp();
const app = new App({ COFFERDAM_HOME: home }, new AbortController().signal);
const limit = pLimit(Number(values.lanes));
const results = await Promise.all(entries.map((entry) => limit(() => measure(entry))));
const isVerified = (/** @type {Ending | undefined} */ ending) => ending?.grade === "A" || ending?.grade === "B";
const rows = [...new Set(entries.map(({ ecosystem }) => ecosystem))].map((ecosystem) => {
  const own = results.filter((_, at) => entries[at]?.ecosystem === ecosystem);
  return {
    ecosystem,
    advisories: own.length,
    verified: own.filter(({ upgrade }) => isVerified(upgrade)).length,
    "with confirmation": own.filter(({ upgrade, confirmed }) => isVerified(upgrade) || isVerified(confirmed)).length,
    "backports tried": own.filter(({ backport }) => backport).length,
    "backports verified": own.filter(({ backport }) => isVerified(backport) && backport?.scansAsFixed).length,
  };
});
console.table(rows);
await app.close();
