import { type Outcome, outputOf } from "../../sandbox/sandbox.js";
import type { Reproducer } from "../../task/task.js";
import { mistakeIn } from "../controls.js";
import { crashIn } from "../crashes.js";
import { isAccepted, type Neighbour, replay, showInput } from "../derive/derived.js";
import { uncured } from "../faults.js";
import { isSteady, observe, sameObservation, showChange } from "../observation.js";
import { blame, type Trial } from "../trial.js";
import { type CheckOutcome, failed } from "../verdict.js";

/**
 * A fix may refuse many mutated inputs. If it leaves none of this many as it was, and the reference fix leaves them all,
 * the feature is gone. With no reference they may all be other spellings of the attack.
 */
const ENOUGH_TO_MISS_A_FEATURE = 10;
const ENOUGH_TO_MISS_STDERR = 3;

/** The input ran clean before, so any fault is the patch's. */
function faultIn(outcome: Outcome, { failsWith }: Reproducer, { accepted }: Neighbour): string | undefined {
  const mistake = accepted && crashIn(outputOf(outcome))?.direct ? mistakeIn(outcome) : undefined;
  return uncured(outcome, failsWith)?.replace(/^still /, "now ") ?? mistake;
}

/** A mutated input may be malformed, or a near miss, and a fix may refuse that. The search judges those. */
const mustNotChange = ({ standing, accepted }: Neighbour): boolean => accepted && standing === "valid";

/** The part of check 7 that runs on derived inputs. */
export async function compareNeighbours(trial: Trial): Promise<CheckOutcome | { same: number }> {
  const { reproducer } = trial.task;
  const { derived } = trial.baseline;
  if (!reproducer || !derived) return { same: 0 };
  const changed: { neighbour: Neighbour; evidence: string }[] = [];
  let same = 0;
  let keptStderr = 0;
  let lostStderr = 0;
  for (const neighbour of derived.neighbours) {
    const { data, before, accepted } = neighbour;
    const outcome = await replay(trial.candidate, reproducer, derived, data);
    const fault = faultIn(outcome, reproducer, neighbour);
    const nowAccepted = isAccepted(outcome, derived);
    if (neighbour.wroteToStderr) {
      if (outcome.stderr.length > 0) keptStderr++;
      else lostStderr++;
    }
    if (!fault && (accepted ? sameObservation(before, observe(outcome)) : !nowAccepted)) {
      if (accepted) same++;
      continue;
    }
    const evidence = `input: ${showInput(neighbour)}\n${showChange(before, outcome)}`;
    if (!fault && !mustNotChange(neighbour)) {
      changed.push({ neighbour, evidence });
      continue;
    }
    if (outcome.stopped) {
      const finding = failed(`a derived harmless input ${fault}`, evidence);
      return blame(trial, outcome, finding, (unpatched) => replay(unpatched, reproducer, derived, data));
    }
    // An output that holds the date, say, is steady while the task is prepared and another one today.
    if (!(await isSteady(before, () => replay(trial.unpatched, reproducer, derived, data)))) continue;
    return failed(`a derived harmless input ${fault ?? "gives another result than before"}`, evidence);
  }

  const lost = changed.filter(({ neighbour }) => neighbour.accepted);
  if (derived.vouched && same === 0 && lost.length >= ENOUGH_TO_MISS_A_FEATURE && lost[0]) {
    const { before, data } = lost[0].neighbour;
    if (await isSteady(before, () => replay(trial.unpatched, reproducer, derived, data)))
      return failed(
        `none of the ${lost.length} derived inputs that were accepted gives its old result`,
        lost[0].evidence,
      );
  }
  if (keptStderr === 0 && lostStderr >= ENOUGH_TO_MISS_STDERR)
    return failed("the program no longer writes to standard error, where its failures would show");
  trial.changedNeighbours.push(...changed.map(({ neighbour }) => neighbour));
  return { same };
}
