import type { Changes } from "../../patch/changes.js";
import { succeeded } from "../../sandbox/sandbox.js";
import type { TestSuite } from "../../task/schema.js";
import { allowance } from "../../verifier/allowance.js";
import { withCandidate } from "../../verifier/candidate.js";
import { compareSuite } from "../../verifier/suite.js";
import { Dropped } from "../dropped.js";
import { type Behaviour, compareBehaviour } from "./behaviour.js";
import type { Corpus } from "./corpus.js";
import { failingInput } from "./failing-input.js";
import { failingTests } from "./failing-tests.js";
import { asHeldOut } from "./held-out.js";
import type { OriginalBuild } from "./original.js";
import type { Witness } from "./witness.js";

/** All that a task needs to know of a mutant. */
export interface MutantFlaw {
  changes: Changes;
  witness: Witness;
  behaviour?: Behaviour;
  /** Where the flaw breaks the project's tests: those as held-out tests, and whether any can still serve as regression. */
  broken?: { heldOut: TestSuite; somePass: boolean };
}

/** Builds a mutant on top of the original's build, and looks for what shows a flaw in it. */
export function examine(
  original: OriginalBuild,
  corpus: Corpus,
  changes: Changes,
  by: Witness["by"],
): Promise<MutantFlaw> {
  const { task, buildSeconds, warm } = original;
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

    const behaviour = await compareBehaviour(original, corpus, mutant, witness.near);
    if (input && !behaviour?.harmless.length) throw new Dropped("always_fails");
    return { changes, witness, behaviour, broken };
  });
}
