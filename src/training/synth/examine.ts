import type { Changes } from "../../patch/changes.js";
import { succeeded } from "../../sandbox/sandbox.js";
import type { Suite } from "../../task/schema.js";
import { type Candidate, withCandidate } from "../../verifier/candidate.js";
import { interleave } from "../../verifier/derive/random.js";
import { otherFault } from "../../verifier/faults.js";
import { observe, sameObservation } from "../../verifier/observation.js";
import { compareSuite } from "../../verifier/suite.js";
import { allowance } from "../../verifier/trial.js";
import type { Corpus } from "./corpus.js";
import { Dropped } from "./dropped.js";
import { failingInput } from "./failing-input.js";
import { failingTests } from "./failing-tests.js";
import { asHeldOut } from "./held-out.js";
import { feed, type Original } from "./original.js";
import type { Witness } from "./witness.js";

/** All that a task needs to know of a mutant. */
export interface Flaw {
  changes: Changes;
  witness: Witness;
  behaviour?: { run: string; inputs: string[] };
  /** Where the flaw breaks the project's tests: those as held-out tests, and whether any can still serve as regression. */
  broken?: { heldOut: Suite; somePass: boolean };
}

const MAX_HARMLESS = 16;
const MAX_HARMLESS_TRIES = 100;

/** Inputs that the original accepts, and to which the mutant gives the same answer. */
async function harmless(original: Original, corpus: Corpus, mutant: Candidate, run: string): Promise<string[]> {
  const { task, build } = original;
  const kept: string[] = [];
  const inputs = new Set([...corpus.given, ...interleave([corpus.edges, corpus.fuzzed])]);
  for (const data of [...inputs].slice(0, MAX_HARMLESS_TRIES)) {
    const before = await feed(build, task, run, data);
    if (!succeeded(before) || otherFault(before)) continue;
    const after = await feed(mutant, task, run, data);
    if (!otherFault(after) && sameObservation(observe(before), observe(after))) kept.push(data);
    if (kept.length === MAX_HARMLESS || after.stopped) break;
  }
  return kept;
}

/** Builds a mutant on top of the original's build, and looks for what shows a flaw in it. */
export function examine(original: Original, corpus: Corpus, changes: Changes, by: Witness["by"]): Promise<Flaw> {
  const { task, harnesses, buildSeconds, warm } = original;
  return withCandidate(original, undefined, async (mutant) => {
    const built = await mutant.build(changes, allowance(buildSeconds, task.limits.build_seconds), warm);
    if (!succeeded(built)) throw new Dropped("not_built");
    await mutant.keep();
    const input = by === "input" ? await failingInput(original, corpus, mutant) : undefined;

    const suite = await mutant.test(task.regression, allowance(original.tests.seconds, task.limits.test_seconds));
    if (suite.outcome.stopped) throw new Dropped("tests_hang");
    const passes = compareSuite(suite, original.tests).status !== "failed";
    if (passes && !input) throw new Dropped("no_failure");
    const witness = input ?? (await failingTests(original, mutant, suite));
    const somePass =
      task.regression.report.kind !== "exit-code" && !!suite.report?.tests.some(({ status }) => status === "passed");
    const broken = passes ? undefined : { heldOut: asHeldOut(task.regression, original.tests), somePass };

    const run = task.oracle.behaviour?.run ?? harnesses[0];
    const inputs = run ? await harmless(original, corpus, mutant, run) : [];
    if (input && inputs.length === 0) throw new Dropped("always_fails");
    const behaviour = run && inputs.length > 0 ? { run, inputs } : undefined;
    return { changes, witness, behaviour, broken };
  });
}
