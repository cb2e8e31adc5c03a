import type { FedOutcome } from "../../sandbox/sandbox.js";
import { type Guard, isAccepted, type Replay, writeInput } from "../derive/derived.js";
import type { ProbeResult } from "../derive/search.js";
import type { Aim } from "./aim.js";
import type { FastBuild } from "./fast-build.js";
import { isSame } from "./outcomes.js";
import type { Probe } from "./probes.js";

// Upstream may close a route to the flaw that the search can enter, but cannot follow to its end. A patch that lets all
// such inputs through may have left that route open.

const MOST_INPUTS = 8;

/** Watches the reference fix's runs while a task is prepared. */
export class GuardFinder {
  readonly #conditions = new Map<number, Probe>();
  readonly #refused = new Map<number, string[]>();
  /** The slots that an input reached which shows the flaw, or which the fix accepts. */
  readonly #explained = new Set<number>();
  readonly #reachedByFlaw = new Set<number>();

  constructor(
    private readonly aim: Aim,
    private readonly how: Replay,
  ) {
    for (const probe of aim.written.filter(({ kind }) => kind === "condition"))
      this.#conditions.set(probe.slot, probe).set(probe.slot + 1, probe);
  }

  /** `result` is the input's on the unpatched build, and `fixed` its run with the reference fix. */
  observe(data: string, result: ProbeResult, fixed: FedOutcome): void {
    const isFlaw = result === "flaw" || result === "nearby";
    const isExplained = isFlaw || isAccepted(fixed, this.how);
    for (let at = 0; at < fixed.hits.length; at += 2) {
      const slot = fixed.hits[at] ?? 0;
      if (isFlaw) this.#reachedByFlaw.add(slot);
      if (!this.#conditions.has(slot)) continue;
      const inputs = this.#refused.get(slot) ?? [];
      if (isExplained) this.#explained.add(slot);
      else if (result === "accepted" && inputs.length < MOST_INPUTS) this.#refused.set(slot, [...inputs, data]);
    }
  }

  /** Only those in functions that the flaw runs through, since a release also fixes other things. */
  guards(): Guard[] {
    const flawed = this.aim.functions.filter(({ slot }) => this.#reachedByFlaw.has(slot));
    return [...this.#refused].flatMap(([slot, inputs]) => {
      const { path, from } = this.#conditions.get(slot) as Probe;
      const isNearFlaw = flawed.some((each) => each.path === path && each.from <= from && from <= each.to);
      return isNearFlaw && !this.#explained.has(slot) ? [{ place: `${path}:${from}`, inputs }] : [];
    });
  }
}

/** The reference fix's guards for which the patch has nothing of its own. */
export async function missingGuards(guards: Guard[], unpatched: FastBuild, patched: FastBuild): Promise<string[]> {
  const missing: string[] = [];
  for (const { place, inputs } of guards) {
    const [befores, afters] = await Promise.all([unpatched.run(inputs), patched.run(inputs)]);
    const shortest = writeInput(inputs.toSorted((a, b) => a.length - b.length)[0] ?? "");
    if (befores.every((before, at) => isSame(before, afters[at] as FedOutcome)))
      missing.push(
        `The reference fix refuses inputs such as ${shortest} at its ${place}, and the patch lets them all through.`,
      );
  }
  return missing;
}
