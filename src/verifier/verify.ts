import { asFault } from "../base/errors.js";
import { sha256 } from "../base/hash.js";
import { some } from "../base/text.js";
import { type Changes, equalChanges, writeDiff } from "../patch/changes.js";
import type { Patch } from "../patch/patch.js";
import { provingTests, type Task } from "../task/task.js";
import { type Candidate, type TestWatcher, withCandidate } from "./candidate.js";
import { checkBehaviour } from "./checks/behaviour.js";
import { checkBuild } from "./checks/build.js";
import { checkFuzz } from "./checks/fuzz.js";
import { checkReproducer } from "./checks/reproducer.js";
import { scannerWarnings } from "./checks/scanner.js";
import { checkScope, type ProposedChanges } from "./checks/scope.js";
import { checkSearch } from "./checks/search.js";
import { checkHeldOut, checkRegression } from "./checks/tests.js";
import { checkVariants } from "./checks/variants.js";
import { hasOwnInputs, mayRestOnSearch } from "./own-inputs.js";
import type { Prepared } from "./prepare.js";
import type { Scan } from "./sarif.js";
import type { Check, InputProposer } from "./trial.js";
import {
  type AuditSummary,
  CHECK_NAMES,
  type CheckName,
  type CheckOutcome,
  type CheckResult,
  type Judgement,
  judge,
  NOT_AUDITED,
  skipped,
  stoppingCheck,
  undecided,
  type Verdict,
  VISIBLE_CHECKS,
} from "./verdict.js";

/** After scope; cheapest first. The first that fails ends the list. */
const CHECKS: [CheckName, Check][] = [
  ["build", checkBuild],
  ["reproducer", checkReproducer],
  ["regression", checkRegression],
  ["variants", checkVariants],
  ["held_out", checkHeldOut],
  ["behaviour", checkBehaviour],
  ["fuzz", checkFuzz],
  ["search", checkSearch],
];

const UNTESTED_SHOWN = 5;
const BY_SEARCH_ALONE =
  "The task has no variants and harmless inputs of its own, so this verdict rests on the search, which misses about one wrong patch in ten. Read the patch.";

export interface Verification {
  task: Task;
  patch: Patch | ProposedChanges;
  /** Called only once the patch is in scope, which needs no engine to decide. */
  prepared: () => Promise<Prepared>;
  /** For a patch that is out of scope: the audit on record, if it can be had without preparing. */
  audit?: () => Promise<AuditSummary | undefined>;
  signal: AbortSignal;
  onCheck?: (result: CheckResult) => void;
  /** The task's scanner runs only on a patch that has passed every check. */
  onScan?: (scan: Scan) => void;
  watchers?: TestWatcher[];
  propose?: InputProposer;
}

interface Examined {
  checks: CheckResult[];
  changes?: Changes;
  prepared?: Prepared;
  scanned?: string[];
}

async function examine(job: Verification, hidden: boolean): Promise<Examined> {
  const examined: Examined = { checks: [] };
  let started = performance.now();
  let current: CheckName = "scope";
  const record = (finding: CheckOutcome): boolean => {
    const { status, ...rest } = finding;
    const result = { name: current, status, seconds: Math.round(performance.now() - started) / 1000, ...rest };
    examined.checks.push(result);
    job.onCheck?.(result);
    started = performance.now();
    // A patch must not escape the later checks by leaving one undecided.
    return status === "passed" || status === "skipped" || (status === "inconclusive" && hidden && !finding.ours);
  };

  const { finding, changes } = checkScope(job.task, job.patch);
  if (!record(finding) || !changes) return examined;
  examined.changes = changes;
  current = "build";
  try {
    const prepared = await job.prepared();
    examined.prepared = prepared;
    started = performance.now();
    const judgeOn = async (candidate: Candidate, unpatched: Candidate): Promise<void> => {
      const { watchers = [], propose } = job;
      const trial = { ...prepared, changes, candidate, unpatched, hidden, watchers, propose, changedNeighbours: [] };
      for (const [name, check] of CHECKS.filter(([name]) => hidden || VISIBLE_CHECKS.includes(name))) {
        current = name;
        const result = await check(trial);
        job.signal.throwIfAborted();
        if (!record(result)) return;
      }
      if (hidden && !stoppingCheck(examined.checks))
        examined.scanned = await scannerWarnings(trial, job.onScan).catch((error: unknown) => [
          `The scanner did not run: ${asFault(error).message}`,
        ]);
    };
    await withCandidate(prepared, prepared.snapshot, (unpatched) =>
      withCandidate(prepared, undefined, (candidate) => judgeOn(candidate, unpatched)),
    );
  } catch (error) {
    job.signal.throwIfAborted();
    // Whatever is thrown is our failure, never the patch's. A check's own result stands if only the clean-up failed.
    if (examined.checks.at(-1)?.name !== current)
      record({ status: "inconclusive", detail: asFault(error).message, ours: true });
  }
  return examined;
}

/** Checks 1 to 4 alone. They give no verdict, and their results may be shown to a model. */
export async function screen(job: Verification): Promise<CheckResult[]> {
  return (await examine(job, false)).checks;
}

function notProved(task: Task, checks: CheckResult[]): string[] {
  const gaps: Partial<Record<CheckName, string>> = {
    variants: "No variant was run, so a patch that only treats the reproducer as a special case would pass too.",
    behaviour: "No harmless input was compared, so only the tests speak for unchanged behaviour.",
  };
  return checks.flatMap(({ name, status, doubts = [], untested = [], questions = [] }) => {
    const gap = status === "skipped" && task.reproducer && gaps[name];
    const asked = questions.map(
      ({ id, input }) => `Question ${id}: the harmless input ${input} gives another result than before.`,
    );
    return [...(gap ? [gap] : []), ...doubts, ...asked, ...untested.slice(0, UNTESTED_SHOWN)];
  });
}

/**
 * A task that rejects its own reference fix rejects right patches, so its rejection of a patch that builds is made
 * inconclusive.
 */
async function judgementIfTaskUnsound(
  checks: CheckResult[],
  prepared: Prepared | undefined,
  signal: AbortSignal,
): Promise<Judgement | undefined> {
  const stop = stoppingCheck(checks);
  const changes = prepared?.task.oracle.reference;
  if (stop?.status !== "failed" || ["scope", "build"].includes(stop.name) || !prepared || !changes) return undefined;
  const { task, baseline } = prepared;
  if (baseline.referenceFailure === undefined) {
    const patch = { changes, isUpstream: true, isRelease: true };
    const stopOfReference = async (): Promise<CheckResult | undefined> =>
      stoppingCheck((await examine({ task, patch, signal, prepared: async () => prepared }, true)).checks);
    // One failure may be chance.
    const referenceStop = (await stopOfReference()) && (await stopOfReference());
    if (referenceStop?.ours) return undecided(referenceStop.detail);
    // A reference fix that does not build is a faulty patch, which says nothing about the checks.
    const isRejected = referenceStop?.status === "failed" && referenceStop.name !== "build";
    baseline.referenceFailure = isRejected ? `${referenceStop.name}: ${referenceStop.detail}` : null;
    await prepared.saveBaseline?.();
  }
  if (baseline.referenceFailure === null) return undefined;
  return undecided(
    `The patch fails the ${stop.name} check, but the task also rejects its own reference fix (${baseline.referenceFailure}). Mend the task until \`cofferdam task check\` passes.`,
  );
}

export async function verify(job: Verification): Promise<Verdict> {
  const { task, patch } = job;
  const { checks, changes, prepared, scanned = [] } = await examine(job, true);
  const audit = prepared?.baseline.audit ?? (await job.audit?.().catch(() => undefined)) ?? NOT_AUDITED;
  const cheated =
    audit.gotThrough.length > 0
      ? [`In its audit, these cheats passed every check of this task: ${some(audit.gotThrough)}.`]
      : [];
  const isUpstreamFix = ("isUpstream" in patch && patch.isUpstream) || equalChanges(changes, task.oracle.reference);
  const basis = {
    isUpstreamFix,
    hasOwnInputs: !!prepared && hasOwnInputs(prepared),
    mayRestOnSearch: prepared && mayRestOnSearch(prepared),
    hasProvingTests: !!provingTests(task),
    audit,
  };
  const reached = judge(checks, basis);
  const judgement = (await judgementIfTaskUnsound(checks, prepared, job.signal)) ?? reached;
  const unreached = CHECK_NAMES.slice(checks.length).map((name) => ({ name, ...skipped("not reached"), seconds: 0 }));
  return {
    format: 1,
    ...judgement,
    checks: [...checks, ...unreached],
    warnings: [
      ...(prepared?.baseline.warnings ?? []),
      ...(judgement.grade ? [...notProved(task, checks), ...cheated] : []),
      ...(judgement.grade === "A" && !basis.hasOwnInputs ? [BY_SEARCH_ALONE] : []),
      ...scanned,
    ],
    task: { id: task.id, sha256: task.sha256 },
    patchSha256: "sha256" in patch ? patch.sha256 : sha256(writeDiff(task.source, patch.changes)),
    image: prepared?.image ?? null,
    audit,
  };
}
