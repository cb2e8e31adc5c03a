import { clip, count } from "../../base/text.js";
import { describeEnd, outputOf } from "../../sandbox/sandbox.js";
import { attribute } from "../attribution.js";
import { type Crash, describeCrash, sameSignature } from "../crashes.js";
import { showInput } from "../derive/derived.js";
import { faultOf, fuzz, seedsFor } from "../fuzzer.js";
import { blame, type Check, type Trial } from "../trial.js";
import { type CheckOutcome, doubted, failed, passed, skipped } from "../verdict.js";

/** libFuzzer stops at its first fault. After one that is not the patch's, it starts again with another seed. */
const MAX_ROUNDS = 12;

/** A rejection if this fault is the task's flaw or the patch's own; the crash if it is an older one. */
async function judgeFault(trial: Trial, data: string): Promise<CheckOutcome | Crash | undefined> {
  const { task, baseline } = trial;
  const { outcome, crash } = await faultOf(trial.candidate, task, data);
  if (!crash) return undefined;
  const evidence = `input: ${showInput({ data, how: "libFuzzer" })}\n${clip(outputOf(outcome), 8000)}`;
  const before = (await faultOf(trial.unpatched, task, data)).crash;
  if (!before) return failed(`fuzzing found a fault that the unpatched build lacks: ${describeCrash(crash)}`, evidence);
  const flaw = baseline.fuzzed?.crash ?? baseline.reproducer?.crash;
  const wasTheFlaw = flaw !== undefined && sameSignature(before, flaw) && !baseline.fuzzed?.beatsReference;
  const owner = wasTheFlaw ? attribute(crash, trial, flaw) : "old";
  return owner === "flaw" || owner === "new"
    ? failed(`fuzzing found the flaw again: ${describeCrash(crash)}`, evidence)
    : crash;
}

export const checkFuzz: Check = async (trial) => {
  const { task, baseline, candidate } = trial;
  if (!task.fuzz) return skipped("the task has no fuzz target");
  if (!baseline.fuzzed) return skipped("the fuzz target was set aside");
  const seeds = new Set(seedsFor(task, baseline));
  const old = new Set<string>();
  let seconds = task.limits.fuzz_seconds;
  let finished = false;
  for (let seed = 1; seed <= MAX_ROUNDS && seconds > 0 && !finished; seed++) {
    const run = { seed, seconds };
    const round = await fuzz(candidate, task, [...seeds], run);
    const [fault] = round.faults;
    finished = round.finished;
    if (fault === undefined && !finished) {
      const end = round.outcome.stopped ? describeEnd(round.outcome) : "ended before its run was done";
      const finding = failed(`the fuzz target ${end}`, clip(outputOf(round.outcome), 4000));
      return blame(trial, round.outcome, finding, async (unpatched) => (await fuzz(unpatched, task, [], run)).outcome);
    }
    const judged = fault === undefined ? undefined : await judgeFault(trial, fault);
    if (judged && "status" in judged) return judged;
    if (judged) old.add(describeCrash(judged));
    // A round that ended on a crashing seed did no fuzzing, so its time is not counted.
    if (fault === undefined || !seeds.delete(fault)) seconds -= round.outcome.seconds;
  }
  const met =
    old.size > 0
      ? `; it ${finished ? "met" : "was cut short by"} ${count(old.size, "older fault")}: ${[...old].join(", ")}`
      : "";
  const finding = passed(`a run from ${count(seeds.size, "seed")} found neither the flaw nor a new fault${met}`);
  return doubted(
    finding,
    baseline.fuzzed.beatsReference
      ? ["Fuzzing finds the flaw even in the reference fix, so it could not judge that here."]
      : [],
  );
};
