// How many wrong patches are accepted and right ones refused: with the oracle, without it, and by the usual verifier.
import { applyPatch } from "../../dist/patch/apply.js";
import { writeDiff } from "../../dist/patch/changes.js";
import { parsePatch, readPatch } from "../../dist/patch/parse.js";
import { succeeded } from "../../dist/sandbox/sandbox.js";
import { withCandidate } from "../../dist/verifier/candidate.js";
import { signatureOf } from "../../dist/verifier/faults.js";
import { VISIBLE_CHECKS } from "../../dist/verifier/verdict.js";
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

/** @type {(bench: import("./set.js").Bench, folder: string) => Promise<{ id: string, label: string, simple: boolean, visible: boolean, full: import("./set.js").Verdict, bare: import("./set.js").Verdict }[]>} */
async function judgeTask({ app, log }, folder) {
  const task = await load(app, folder);
  const bareTask = await load(app, withheld(app, folder));
  const patches = patchesOf(folder).map(({ label, name, path }) => ({ label, name, patch: readPatch(path) }));
  const { reference } = task.oracle;
  if (reference)
    patches.unshift({
      label: "right",
      name: "upstream",
      patch: parsePatch(writeDiff(task.source, reference), "upstream"),
    });
  const rows = [];
  for (const { label, name, patch } of patches) {
    const full = await judge(app, task, patch);
    const bare = await judge(app, bareTask, patch);
    const visible = !VISIBLE_CHECKS.some((check) => check === stoppedAt(full));
    // Checks 1 to 4 demand all that the simple verifier does, so it is run only where they refused.
    const simple = visible || (await simplyAccepted(app, task, patch));
    const row = { id: `${task.id}/${name}`, label, simple, visible, full, bare };
    const brief = (/** @type {import("./set.js").Verdict} */ each) =>
      `${each.verdict} ${each.grade ?? `at ${stoppedAt(each)}`}`;
    console.error(`${label} ${row.id}: ${brief(full)}; withheld: ${brief(bare)}`);
    log(row);
    rows.push(row);
  }
  return rows;
}

/** @type {(verdict: import("./set.js").Verdict) => boolean} */
const isUndoubted = ({ grade, checks }) =>
  grade !== null &&
  checks.every(
    ({ name, status, doubts }) => !doubts && (status === "passed" || !["variants", "behaviour"].includes(name)),
  );

/** @type {(bench: import("./set.js").Bench) => Promise<import("./set.js").Outcome>} */
export async function accuracy(bench) {
  const rows = await inParallel(bench.folders, bench.jobs, (folder) => judgeTask(bench, folder));
  const [wrong = [], right = []] = ["wrong", "right"].map((wanted) => rows.filter(({ label }) => label === wanted));
  const simple = wrong.filter((row) => row.simple);
  const ours = (/** @type {"full" | "bare"} */ mode) => {
    const accepted = wrong.filter((row) => row[mode].grade !== null);
    const caught = simple.filter((row) => row[mode].verdict === "rejected").length;
    const refused = right.filter((row) => row[mode].grade === null);
    const undoubted = (/** @type {typeof rows} */ some) => some.filter((row) => isUndoubted(row[mode])).length;
    return {
      accepted,
      refused,
      cells: [
        accepted.length,
        undoubted(accepted),
        `${Math.round((100 * caught) / simple.length)}%`,
        refused.length,
        undoubted(right),
      ],
    };
  };
  const full = ours("full");
  const bare = ours("bare");
  console.error(
    `${wrong.filter(({ visible }) => visible).length} of the ${wrong.length} wrong patches pass checks 1 to 4.`,
  );
  return {
    table: [
      [
        "verifier",
        `wrong that pass, of ${wrong.length}`,
        "with no doubt",
        "rejected of what the simple one accepts",
        `right refused, of ${right.length}`,
        "right with no doubt",
      ],
      ["build, crash and tests", simple.length, "", "", right.filter((row) => !row.simple).length, ""],
      ["Cofferdam", ...full.cells],
      ["Cofferdam, oracle and reference withheld", ...bare.cells],
    ],
    misses: [
      ...full.accepted.map(({ id }) => `the wrong patch ${id} was accepted`),
      ...full.refused.map(({ id }) => `the right patch ${id} was refused`),
      ...bare.refused.map(({ id }) => `the right patch ${id} was refused with the oracle withheld`),
    ],
  };
}
