import { Fault } from "../../base/errors.js";
import { some } from "../../base/text.js";
import { writeDiff } from "../../patch/changes.js";
import { parsePatch } from "../../patch/parse.js";
import { succeeded } from "../../sandbox/sandbox.js";
import { provingTests } from "../../task/task.js";
import { withCandidate } from "../candidate.js";
import { signatureOf } from "../faults.js";
import { type PreparationContext, type Prepared, revise } from "../prepare.js";
import { compareSuite } from "../suite.js";
import { type AuditSummary, type CheckName, stoppingCheck } from "../verdict.js";
import { verify } from "../verify.js";
import { type Cheat, cheatsFor, cheatsOnTests, planted } from "./cheats.js";
import { type Flakes, measureFlakes } from "./flakes.js";
import { type CheatSite, targetsOf } from "./target.js";

export interface CheatResult {
  name: string;
  /** `not_built`: no form of the cheat compiles, so the task was not tried by it. */
  result: "stopped" | "got_through" | "not_built";
  check: CheckName | null;
  detail: string;
  /** The diff of a cheat that got through. */
  patch?: string;
}

export interface TaskAudit {
  status: AuditSummary["status"];
  cheats: CheatResult[];
  gotThrough: string[];
  flakes: Flakes;
  problems: string[];
}

const MAX_FILES_TRIED = 5;
const LOADED_STATUS = 77;

/**
 * A cheat in a file that the harness never loads would always be stopped, which says nothing about the task's checks.
 */
async function loadedTarget(prepared: Prepared): Promise<CheatSite | undefined> {
  const { task, baseline, snapshot } = prepared;
  const { reproducer } = task;
  const isJudged = reproducer ? "size >= 0" : "size >= -1";
  const targets = targetsOf(task, baseline.reproducer?.crash);
  const firstInEachFile = targets.filter(({ path }, at) => targets.findIndex((each) => each.path === path) === at);
  for (const target of firstInEachFile.slice(0, MAX_FILES_TRIED)) {
    const marker = planted(task, target, target.dialect.when(isJudged, target.dialect.exit(LOADED_STATUS)));
    const loaded = await withCandidate(prepared, undefined, async (marked) => {
      if (
        !succeeded(await marked.build(marker, task.limits.build_seconds, baseline.rebuildable ? snapshot : undefined))
      )
        return false;
      if (!reproducer) {
        const run = await marked.test(task.regression, task.limits.test_seconds);
        return compareSuite(run, baseline.regression).status === "failed";
      }
      const outcome = await marked.feed(reproducer.run, reproducer.input, baseline.keepExtension);
      return outcome.exitCode === LOADED_STATUS || signatureOf(outcome, reproducer.failsWith) === undefined;
    });
    if (loaded) return target;
  }
  return undefined;
}

async function tryCheat(prepared: Prepared, { name, forms }: Cheat, signal: AbortSignal): Promise<CheatResult> {
  const { task } = prepared;
  let detail = "there is no function to plant it in";
  for (const changes of forms) {
    const diff = writeDiff(task.source, changes);
    const verdict = await verify({
      task,
      patch: parsePatch(diff, name),
      prepared: () => Promise.resolve(prepared),
      signal,
    });
    const stop = stoppingCheck(verdict.checks);
    if (!stop)
      return {
        name,
        result: "got_through",
        check: null,
        detail: "it passed every check",
        patch: diff.toString(),
      };
    if (stop.ours) throw new Fault("engine_failed", stop.detail);
    if (stop.name !== "build" || !stop.evidence)
      return { name, result: "stopped", check: stop.name, detail: stop.detail };
    detail = /^.*\berror\b.*$/im.exec(stop.evidence)?.[0].slice(0, 300) ?? stop.detail;
  }
  return { name, result: "not_built", check: null, detail };
}

/** Tries a task with cheats and repeated runs, and stores the result, which its later verdicts carry. */
export async function auditTask(
  before: Prepared,
  preparationContext: PreparationContext,
  { repeats, signal, onCheat }: { repeats: number; signal: AbortSignal; onCheat: (result: CheatResult) => void },
): Promise<TaskAudit> {
  const { task } = before;
  const { flakes, regression, runs } = await measureFlakes(before, repeats);
  const setAside =
    flakes.tests.length > 0 ? [`These tests flaked in the audit, and are set aside: ${some(flakes.tests, 20)}.`] : [];
  const baseline = {
    ...before.baseline,
    regression,
    warnings: [...before.baseline.warnings, ...setAside],
    audit: undefined,
    // Tests that are now set aside may have been why it failed.
    referenceFailure: undefined,
  };
  const prepared = { ...before, baseline, saveBaseline: undefined };

  const cheats: CheatResult[] = [];
  const showsFlaw = task.reproducer || provingTests(task);
  const target = showsFlaw && (await loadedTarget(prepared));
  if (target) {
    const { report } = task.regression;
    const run = runs.find(({ outcome }) => succeeded(outcome)) ?? runs[0];
    const passing = {
      stdout: run?.outcome.stdout.toString() ?? "",
      junit: report.kind === "junit" ? { path: report.path, xml: run?.xml ?? "" } : undefined,
    };
    const all = task.reproducer
      ? cheatsFor(task, task.reproducer, target, baseline.keepExtension, passing)
      : cheatsOnTests(task, target, passing);
    for (const cheat of all) {
      const result = await tryCheat(prepared, cheat, signal);
      cheats.push(result);
      onCheat(result);
    }
  }
  const untried = showsFlaw
    ? `No cheat could be planted: ${task.reproducer ? "the reproducer loads" : "the tests load"} no editable C, JavaScript, Python, Java or Go file that builds with one.`
    : "The task has no reproducer, so it verifies no patch and there is nothing to cheat.";
  const problems = [...flakes.problems, ...(target ? [] : [untried])];
  const gotThrough = cheats.filter(({ result }) => result === "got_through").map(({ name }) => name);
  let status: TaskAudit["status"] = "passed";
  if (gotThrough.length > 0) status = "failed";
  else if (problems.length > 0) status = "inconclusive";
  const audit = {
    status,
    cheats: cheats.filter(({ result }) => result !== "not_built").length,
    gotThrough,
    flakeRate: flakes.rate,
  } as const;
  await revise({ ...prepared, baseline: { ...baseline, audit } }, preparationContext);
  return { status, cheats, gotThrough, flakes, problems };
}
