import { some } from "../../base/text.js";
import type { Tree } from "../../base/tree.js";
import { describeEnd, succeeded } from "../../sandbox/sandbox.js";
import { treeOf } from "../../sandbox/transfer.js";
import { provingTests, type Task } from "../../task/task.js";
import { type BuildSite, type Candidate, withCandidate } from "../candidate.js";
import { findControls } from "../controls.js";
import type { Crash } from "../crashes.js";
import { deriveOracle } from "../derive/derive.js";
import { uncured } from "../faults.js";
import { fuzzerBeats, fuzzUnpatched } from "../fuzzer.js";
import { findOldLeaks } from "../leaks.js";
import { scan } from "../scanner.js";
import type { ProbedSnapshots } from "../search/builds.js";
import { reproduce, tryHarmless, tryVariants } from "./inputs.js";
import { tryProvingTests } from "./proving-tests.js";
import type { Baseline } from "./record.js";
import { unusable } from "./runs.js";
import { tryHeldOut, tryRegression, unendedSuites } from "./suites.js";

/** A build this quick is always made from scratch, which is the most reliable way. */
const QUICK_BUILD_SECONDS = 2;

const fileCount = (tree: Tree): number => [...tree.values()].filter(({ kind }) => kind === "file").length;

/** The build of the reference fix. One that does not build or cure is not used; `task check` reports it. */
async function buildReference(
  task: Task,
  fixed: Candidate,
  keepExtension: boolean,
  warm?: Buffer,
): Promise<Candidate | undefined> {
  const { oracle, reproducer, limits } = task;
  if (!oracle.reference || !succeeded(await fixed.build(oracle.reference, limits.build_seconds, warm)))
    return undefined;
  await fixed.keep();
  const fails =
    reproducer && uncured(await fixed.feed(reproducer.run, reproducer.input, keepExtension), reproducer.failsWith);
  return fails ? undefined : fixed;
}

async function oldLeaksOf(task: Task, unpatched: Candidate, keepExtension: boolean, flaw?: Crash): Promise<string[]> {
  const { reproducer, oracle } = task;
  if (!reproducer || !/Sanitizer|runtime error/.test(flaw?.kind ?? "") || flaw?.kind.startsWith("Leak")) return [];
  const { name, bytes } = reproducer.input;
  const start = { name, bytes: bytes.subarray(0, bytes.length >> 1) };
  return findOldLeaks(unpatched, reproducer.run, [start, ...(oracle.behaviour?.inputs ?? [])], keepExtension);
}

async function measure(
  site: BuildSite,
  unpatched: Candidate,
  reference: Candidate,
  onStep: (step: string) => void,
): Promise<Measured> {
  const { task } = site;
  onStep("building the unpatched source");
  const built = await unpatched.build(new Map(), task.limits.build_seconds);
  if (!succeeded(built)) throw unusable(task, `the build of the unpatched source ${describeEnd(built)}`, built);
  const snapshot = await unpatched.keep();
  const rebuildable =
    !task.project &&
    built.seconds > QUICK_BUILD_SECONDS &&
    (await treeOf(snapshot).then(fileCount, () => Number.POSITIVE_INFINITY)) > fileCount(task.source) &&
    succeeded(
      await withCandidate(site, undefined, (again) => again.build(new Map(), task.limits.build_seconds, snapshot)),
    );

  if (task.reproducer) onStep("showing the flaw");
  const warnings: string[] = [];
  const { keepExtension, reproducer, outcome } = task.reproducer
    ? await reproduce(task, task.reproducer, unpatched)
    : { keepExtension: true };
  const oldLeaks = await oldLeaksOf(task, unpatched, keepExtension, reproducer?.crash);
  reference.ignoresLeaks = unpatched.ignoresLeaks;
  if (oldLeaks.length > 0)
    warnings.push(
      `The unpatched harness leaks in ${some(oldLeaks)}, so only the reproducer is checked for other leaks.`,
    );
  const controls = task.reproducer ? await findControls(unpatched, task.reproducer, keepExtension) : [];
  const variants = await tryVariants(task, unpatched, keepExtension, warnings);
  const behaviour = await tryHarmless(task, unpatched, keepExtension, warnings);
  onStep("running the tests");
  const ofUnpatched = await tryRegression(task, unpatched, warnings);
  const builds = {
    unpatched,
    fixed: await buildReference(task, reference, keepExtension, rebuildable ? snapshot : undefined),
  };
  const { regression, heldOut } = provingTests(task)
    ? await tryProvingTests(task, builds, ofUnpatched, warnings)
    : { regression: ofUnpatched, heldOut: await tryHeldOut(task, builds) };
  warnings.push(...unendedSuites({ regression, held_out: heldOut }));

  if (outcome && task.limits.derive_seconds > 0) onStep("deriving variants and harmless inputs");
  const fuzzing = task.fuzz && (await fuzzUnpatched(task, task.fuzz, unpatched, warnings));
  const fuzzed = fuzzing?.fuzzed;
  const finds = fuzzing?.finds ?? [];
  const warm = rebuildable ? snapshot : undefined;
  const derivation =
    outcome &&
    (await deriveOracle(site, builds, {
      outcome,
      crash: reproducer?.crash,
      keepExtension,
      controls,
      warm,
      fuzzed: finds,
    }));
  const derived = derivation?.derived;
  if (fuzzed && builds.fixed)
    fuzzed.beatsReference = await fuzzerBeats(task, unpatched, builds.fixed, { fuzzed, derived });
  const results = task.scanner && (await scan(task, unpatched, "unpatched"));
  if (typeof results === "string") warnings.push(results);
  const scanned = typeof results === "string" ? undefined : results;

  const measured = {
    keepExtension,
    reproducer,
    controls,
    oldLeaks,
    variants,
    regression,
    heldOut,
    behaviour,
    derived,
    fuzzed,
    scanned,
  };
  return {
    baseline: { buildSeconds: built.seconds, rebuildable, ...measured, warnings },
    snapshot,
    probed: derivation?.snapshots,
  };
}

export interface Measured {
  baseline: Baseline;
  /** The unpatched tree, built. */
  snapshot: Buffer;
  probed?: ProbedSnapshots;
}

export function measureBaseline(site: BuildSite, onStep: (step: string) => void): Promise<Measured> {
  return withCandidate(site, undefined, (unpatched) =>
    withCandidate(site, undefined, (reference) => measure(site, unpatched, reference, onStep)),
  );
}
