import type { FedOutcome } from "../../sandbox/sandbox.js";
import { type DerivedInput, showInput } from "../derive/derived.js";
import type { FastBuild } from "./fast-build.js";
import { isSame } from "./outcomes.js";

/**
 * A doubt, if the patched build gave `after` only because of what its process was given before, as when a counter is
 * not counted down. The same inputs must bring it about again in a new process.
 */
export async function stateDoubt(
  patched: FastBuild,
  input: DerivedInput,
  after: FedOutcome,
): Promise<string | undefined> {
  const history = patched.historyOf(after);
  if (history.length < 2 || isSame(await patched.runOne(input.data, true), after)) return undefined;
  const again = (await patched.run(history, true)).at(-1) as FedOutcome;
  // Leave a new process behind, for the runs that follow.
  await patched.runOne(input.data, true);
  return isSame(again, after)
    ? `The input ${showInput(input)} gives another result after ${history.length - 1} others in one process.`
    : undefined;
}

const MOST_REPEATS = 1100;
const MOST_REFUSED = 3;
const ROUND = 50;

/** Inputs that the patched functions refuse, one for each way through them. An error may skip their cleaning up. */
export class RefusedInputs {
  readonly #byPath = new Map<string, string>();

  add(data: string, path: string): void {
    if (path && data.length < (this.#byPath.get(path)?.length ?? 200)) this.#byPath.set(path, data);
  }

  /**
   * Runs each more often than the patch's lowest limit allows, with an accepted input after every run, while that costs
   * less than `budget`. Returns a doubt if the accepted one changes.
   */
  async repeat(
    patched: FastBuild,
    accepted: { data: string; after: FedOutcome },
    limits: number[],
    budget: number,
  ): Promise<string | undefined> {
    const limit = Math.min(...limits.filter((each) => each >= 8));
    if (limit > MOST_REPEATS) return undefined;
    // The shortest leave least behind, so the count cannot step over the limit between two accepted inputs.
    const shortest = [...this.#byPath.values()].sort((a, b) => a.length - b.length).slice(0, MOST_REFUSED);
    const rounds = Math.ceil((limit + 2) / ROUND);
    const end = patched.spent + budget;
    for (const data of shortest) {
      for (let round = 0; round < rounds && patched.spent < end; round++) {
        const outcomes = await patched.run(Array.from({ length: ROUND }, () => [data, accepted.data]).flat());
        const changed = outcomes.find((outcome, at) => at % 2 === 1 && !isSame(outcome, accepted.after));
        if (changed) return stateDoubt(patched, { data: accepted.data, how: "accepted before" }, changed);
      }
    }
    return undefined;
  }
}
