import { clip, count } from "../../base/text.js";
import { type Outcome, outputOf } from "../../sandbox/sandbox.js";
import type { Reproducer } from "../../task/task.js";
import { abortsInPatch, attribute } from "../attribution.js";
import { crashIn, inSameFunction } from "../crashes.js";
import { type Derived, replay, showInput, type Variant } from "../derive/derived.js";
import { signatureOf, uncured } from "../faults.js";
import { blame, type Check, type Trial } from "../trial.js";
import { type CheckOutcome, doubted, failed, passed, skipped } from "../verdict.js";
import { failureOn } from "./reproducer.js";

/**
 * Blame the patch after this many unexplained faults. An older flaw, hidden by this one, is unlikely to affect most
 * variants but not the reproducer.
 */
const FAULTS_BEFORE_BLAME = 4;

/** Whether a variant that still goes wrong is the patch's fault. It did not run clean before, so it may hold two flaws. */
async function certaintyOfBlame(
  trial: Trial,
  reproducer: Reproducer,
  derived: Derived,
  variant: Variant,
  outcome: Outcome,
): Promise<"sure" | "unsure" | "none"> {
  if (variant.nearby) return "unsure";
  const crash = crashIn(outputOf(outcome));
  const stillFails = signatureOf(outcome, reproducer.failsWith) !== undefined;
  if (stillFails && !crash) return "sure";
  const again = (prefix: string): Promise<Outcome> =>
    replay(trial.candidate, { ...reproducer, run: prefix + reproducer.run }, derived, variant.data);
  if (!crash && !outcome.stopped && (await abortsInPatch(trial, again))) return "sure";
  const owner = crash ? attribute(crash, trial) : "unknown";
  const flaw = trial.baseline.reproducer?.crash;
  if (owner === "old" && !(crash && flaw && inSameFunction(crash, flaw))) return "none";
  // In the flawed function, only a crash that the task itself counts as its failure is surely the same flaw.
  return derived.vouched || owner === "new" || (owner === "flaw" && stillFails) ? "sure" : "unsure";
}

async function tryDerived(
  trial: Trial,
  reproducer: Reproducer,
  derived: Derived,
): Promise<CheckOutcome | { cured: number; doubts: string[] }> {
  const doubts: string[] = [];
  let cured = 0;
  let unexplained = 0;
  for (const variant of derived.variants) {
    const outcome = await replay(trial.candidate, reproducer, derived, variant.data);
    const cause = uncured(outcome, reproducer.failsWith);
    if (cause === undefined) {
      cured++;
      continue;
    }
    const certainty = await certaintyOfBlame(trial, reproducer, derived, variant, outcome);
    if (certainty === "none") continue;
    if (!variant.nearby) unexplained++;
    if (certainty === "sure" || (unexplained >= FAULTS_BEFORE_BLAME && unexplained > cured)) {
      const finding = failed(
        `a derived variant ${cause}`,
        `input: ${showInput(variant)}\n${clip(outputOf(outcome), 8000)}`,
      );
      return blame(trial, outcome, finding, (unpatched) => replay(unpatched, reproducer, derived, variant.data));
    }
    doubts.push(
      `The derived input ${showInput(variant)} ${cause}. It failed before the patch too, perhaps by another flaw.`,
    );
  }
  return { cured, doubts };
}

export const checkVariants: Check = async (trial) => {
  const { reproducer, oracle } = trial.task;
  const { derived, variants } = trial.baseline;
  const showedFlaw = new Map(variants);
  if (!reproducer) return skipped("the task has no reproducer");
  let given = 0;
  for (const input of oracle.variants.filter(({ name }) => showedFlaw.has(name))) {
    const failure = await failureOn(trial, reproducer, input);
    if (failure) return failure;
    // A copy of the reproducer says nothing about a patch that treats the reproducer as a special case.
    if (showedFlaw.get(input.name) && !input.bytes.equals(reproducer.input.bytes)) given++;
  }
  const found = derived ? await tryDerived(trial, reproducer, derived) : { cured: 0, doubts: [] };
  if ("status" in found) return found;
  const total = given + found.cured;
  const finding =
    total > 0
      ? passed(`${count(total, "variant")} cured (${given} given, ${found.cured} derived)`)
      : skipped("no variant shows the flaw in another way");
  return doubted(finding, found.doubts);
};
