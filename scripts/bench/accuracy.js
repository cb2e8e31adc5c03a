// How many wrong patches are accepted and right ones refused: by what the task gives, and by the usual verifier.
import { applyPatch } from "../../dist/patch/apply.js";
import { writeDiff } from "../../dist/patch/changes.js";
import { parsePatch, readPatch } from "../../dist/patch/parse.js";
import { succeeded } from "../../dist/sandbox/sandbox.js";
import { withCandidate } from "../../dist/verifier/candidate.js";
import { signatureOf } from "../../dist/verifier/faults.js";
import { VISIBLE_CHECKS } from "../../dist/verifier/verdict.js";
import { median } from "./report.js";
import { inParallel, judge, load, onPrepared, patchesOf, stoppedAt, withheld } from "./set.js";

/**
 * The usual verifier: the patch builds, the crash is gone, and no test starts to fail.
 * @type {(app: import("./set.js").App, task: import("./set.js").Task, patch: import("../../dist/patch/patch.js").Patch) => Promise<boolean>}
 */
const simplyAccepted = (app, task, patch) =>
  onPrepared(app, task, (prepared) =>
    withCandidate(prepared, undefined, async (candidate) => {
      const { baseline, snapshot } = prepared;
      const { reproducer, limits } = task;
      const applied = applyPatch(task.source, patch, { isEditable: () => true });
      if ("refusal" in applied || !reproducer) return false;
      if (
        !succeeded(
          await candidate.build(applied.changes, limits.build_seconds, baseline.rebuildable ? snapshot : undefined),
        )
      )
        return false;
      const run = await candidate.feed(reproducer.run, reproducer.input, baseline.keepExtension);
      if (run.exitCode === null || signatureOf(run, reproducer.failsWith)) return false;
      const { outcome, report } = await candidate.test(task.regression, 120);
      const mayFail = new Map(baseline.regression.mayFail);
      const broken = report?.tests.some(({ name, status }) => status === "failed" && !mayFail.has(name));
      return !broken && (succeeded(outcome) || !baseline.regression.mustSucceed);
    }),
  );

/** What a task may give, with the most wrong and the fewest right patches that may then have nothing open. */
export const GIVEN = {
  reproducer: { title: "A reproducer and tests", mostWrong: 0.1, fewestRight: 0.5 },
  fix: { title: "Upstream's fix too", mostWrong: 0.05, fewestRight: 0.9 },
  oracle: { title: "Its own variants and harmless inputs too", mostWrong: 0, fewestRight: 0 },
};

/** @typedef {{ id: string, label: string, given: string, simple: boolean, verdict: import("./set.js").Verdict }} Row */

/** @type {(bench: import("./set.js").Bench, folder: string) => Promise<Row[]>} */
async function judgeTask({ app, given, log }, folder) {
  const whole = await load(app, folder);
  /** @type {Map<string, import("./set.js").Task>} */
  const tasks = new Map();
  if (given.includes("reproducer")) tasks.set("reproducer", await load(app, withheld(app, folder)));
  if (given.includes("fix")) tasks.set("fix", await load(app, withheld(app, folder, true)));
  if (given.includes("oracle") && whole.oracle.variants.length > 0) tasks.set("oracle", whole);
  const patches = patchesOf(folder).map(({ label, name, path }) => ({ label, name, patch: readPatch(path) }));
  const { reference } = whole.oracle;
  const upstream = reference && parsePatch(writeDiff(whole.source, reference), "upstream");
  if (upstream) patches.unshift({ label: "upstream", name: "upstream", patch: upstream });
  const rows = [];
  for (const { label, name, patch } of patches) {
    /** @type {Row | undefined} */
    let first;
    for (const [kind, task] of tasks) {
      // Checks 1 to 4 do not depend on what else the task gives. They demand all that the simple verifier does.
      const isRefusedEarly = (/** @type {import("./set.js").Verdict} */ verdict) =>
        verdict.verdict === "rejected" && VISIBLE_CHECKS.some((check) => check === stoppedAt(verdict));
      const verdict = first && isRefusedEarly(first.verdict) ? first.verdict : await judge(app, task, patch);
      const simple = first?.simple ?? (!isRefusedEarly(verdict) || (await simplyAccepted(app, task, patch)));
      const row = { id: `${task.id}/${name}`, label, given: kind, simple, verdict };
      first ??= row;
      console.error(
        `${label} ${row.id}, given ${kind}: ${verdict.verdict} ${verdict.grade ?? `at ${stoppedAt(verdict)}`}`,
      );
      log(row);
      rows.push(row);
    }
  }
  return rows;
}

/** @typedef {(verdict: import("./set.js").Verdict) => boolean} Outcome */

/** @type {Outcome} */
const isVerified = ({ verdict }) => verdict === "verified";
/** @type {Outcome} */
const isRejected = ({ verdict }) => verdict === "rejected";
/**
 * Whether it would be verified if the search could stand in for the task's own inputs.
 * @type {Outcome}
 */
const hasNothingOpen = ({ verdict, grade, checks }) =>
  verdict === "verified" ||
  (grade !== null &&
    checks.every(({ doubts, questions, untested }) => !doubts && !questions && !untested) &&
    checks.every(({ name, status }) => status === "passed" || !["variants", "behaviour", "search"].includes(name)));

/** @type {(rows: Row[], label: string, outcome?: Outcome) => Row[]} */
const among = (rows, label, outcome) => rows.filter((row) => row.label === label && (outcome?.(row.verdict) ?? true));

/** @type {(rows: Row[], label: string, outcome: Outcome) => string} */
function share(rows, label, outcome) {
  const found = among(rows, label, outcome).length;
  const all = among(rows, label).length;
  return `${found} of ${all} (${Math.round((100 * found) / Math.max(1, all))}%)`;
}

/** @type {(rows: Row[], bar: typeof GIVEN.fix) => string[]} */
function missesOf(rows, { title, mostWrong, fewestRight }) {
  const wrong = among(rows, "wrong", hasNothingOpen);
  const isTooMany = wrong.length > mostWrong * among(rows, "wrong").length;
  const isTooFew = among(rows, "right", hasNothingOpen).length < fewestRight * among(rows, "right").length;
  const refused = rows.filter(({ label, verdict }) => label !== "wrong" && verdict.grade === null);
  return [
    ...(isTooMany ? wrong.map(({ id }) => `nothing was found against the wrong patch ${id}`) : []),
    ...refused.map(({ id }) => `the right patch ${id} was refused`),
    ...(isTooFew ? ["too many right patches were left with something open"] : []),
  ].map((miss) => `${title}: ${miss}`);
}

/** @type {[title: string, label: string, outcome: Outcome][]} */
const COLUMNS = [
  ["wrong verified", "wrong", isVerified],
  ["wrong with nothing open", "wrong", hasNothingOpen],
  ["wrong rejected", "wrong", isRejected],
  ["right rejected", "right", isRejected],
  ["right with nothing open", "right", hasNothingOpen],
  ["right verified", "right", isVerified],
];

/** @type {(bench: import("./set.js").Bench) => Promise<import("./set.js").Outcome>} */
export async function accuracy(bench) {
  const all = await inParallel(bench.folders, bench.jobs, (folder) => judgeTask(bench, folder));
  const kinds = Object.entries(GIVEN)
    .map(([kind, bar]) => ({ bar, rows: all.filter(({ given }) => given === kind) }))
    .filter(({ rows }) => rows.length > 0);
  const wrong = among(kinds[0]?.rows ?? [], "wrong");
  const bySimpleRule = `${wrong.filter(({ simple }) => simple).length} of ${wrong.length}`;
  const secondsOf = (/** @type {Row} */ { verdict }) => verdict.checks.reduce((sum, { seconds }) => sum + seconds, 0);
  return {
    table: [
      ["the task has", ...COLUMNS.map(([title]) => title), "median s, right"],
      ["(build, crash and tests alone)", bySimpleRule, ...COLUMNS.map(() => "")],
      ...kinds.map(({ bar, rows }) => [
        bar.title,
        ...COLUMNS.map(([, label, outcome]) => share(rows, label, outcome)),
        median(among(rows, "right").map(secondsOf)).toFixed(1),
      ]),
    ],
    misses: kinds.flatMap(({ bar, rows }) => missesOf(rows, bar)),
  };
}
