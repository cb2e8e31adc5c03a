import { setImmediate } from "node:timers/promises";
import type { FedOutcome } from "../../sandbox/sandbox.js";
import { isAccepted } from "../derive/derived.js";
import type { ProbeResult } from "../derive/search.js";
import type { CheckOutcome } from "../verdict.js";
import type { Attempt } from "./attempt.js";
import { Reached } from "./branches.js";
import type { Comparison, Tried } from "./comparison.js";
import { Cures } from "./cures.js";
import { Differences } from "./differences.js";
import { hasChanged, isSame } from "./outcomes.js";
import { RemainingFaults } from "./remaining-faults.js";
import { affordable } from "./slow-inputs.js";
import { RefusedInputs, stateDoubt } from "./state.js";

const LONGEST_CANARY = 600;
/** A slow harness gets a larger budget, until it has had this many tries. */
const ENOUGH_TRIES = 1200;
const MOST_STRETCH = 2.5;

/** Runs one patch's search: the same inputs on the patched build and the unpatched one. */
export class Hunt {
  readonly reached = new Reached();
  readonly differences: Differences;
  readonly cures: Cures;
  readonly #stateDoubts: string[] = [];
  #batch: Attempt[] | undefined;
  tries = 0;
  rounds = 0;
  #unchangedInFunctions = 0;
  #unchangedInBranches = 0;
  /** Whether a run that passes the patch's own branches can end well. If not, they lie on the way to a refusal. */
  #canSucceedInPatch = false;
  readonly #refused = new RefusedInputs();

  private constructor(
    private readonly comparison: Comparison,
    readonly faults: RemainingFaults,
    /** An input that is run again after each batch, with its first results, to see that no state has built up. */
    private canary: { data: string; before: FedOutcome; after: FedOutcome } | undefined,
  ) {
    this.differences = new Differences(comparison);
    this.cures = new Cures(comparison);
  }

  static async start(comparison: Comparison): Promise<Hunt> {
    const { unpatched, patched, derived, quarry } = comparison;
    const accepted = derived.search.seeds.filter(
      ({ result, data }) => result === "accepted" && data.length < LONGEST_CANARY,
    );
    const inputs = accepted.slice(0, 16).map(({ data }) => data);
    const [befores, afters] = await Promise.all([unpatched.run(inputs), patched.run(inputs)]);
    const runs = inputs.map((data, at) => ({
      data,
      before: befores[at] as FedOutcome,
      after: afters[at] as FedOutcome,
    }));
    const reach = ({ after }: (typeof runs)[number]): number => comparison.explorer.pathOf(after.hits).length;
    const [canary] = runs
      .filter(({ before, after }) => before.exitCode === 0 && isSame(before, after))
      .sort((a, b) => reach(b) - reach(a));
    const onReproducer = await patched.runOne(quarry.reproducer);
    const hunt = new Hunt(comparison, new RemainingFaults(comparison, onReproducer.stopped !== null), canary);
    hunt.reached.add(onReproducer.hits);
    hunt.cures.reached.add(onReproducer.hits);
    return hunt;
  }

  /** Accepted inputs that run through the patch, and keep their result. */
  get unchanged(): number {
    return this.#canSucceedInPatch ? this.#unchangedInBranches : this.#unchangedInFunctions;
  }

  get doubts(): string[] {
    return [...this.faults.doubts, ...this.cures.doubts, ...this.#stateDoubts, ...this.differences.doubts];
  }

  /** Goes on from where it stopped. Returns a rejection as soon as there is one. */
  async run(budget: number): Promise<CheckOutcome | undefined> {
    const { explorer, unpatched, patched, fixed, quarry } = this.comparison;
    const spent = (): number => unpatched.spent + patched.spent + (fixed?.spent ?? 0);
    this.rounds++;
    const start = spent();
    const hasBudget = (): boolean => spent() - start < (this.tries < ENOUGH_TRIES ? MOST_STRETCH : 1) * budget;
    let batch = this.#batch ?? explorer.next();
    while (batch.length > 0 && hasBudget() && !this.faults.hasEnough) {
      const mayBeHarmless = batch.filter(({ result }) => !result || result === "accepted" || result === "refused");
      const compared = affordable(mayBeHarmless, unpatched, quarry);
      const canary = this.canary ? [this.canary] : [];
      // The next batch is made while this one runs.
      const [befores, afters, next] = await Promise.all([
        unpatched.run([...compared, ...canary].map(({ data }) => data)),
        patched.run([...batch, ...canary].map(({ data }) => data)),
        setImmediate().then(() => explorer.next()),
      ]);
      const rejection = await this.#judgeBatch(batch, compared, befores, afters);
      if (rejection) return rejection;
      batch = next;
    }
    this.#batch = batch;
    return undefined;
  }

  /** Looks for state that errors leave behind. */
  async repeatRefusals(budget: number): Promise<void> {
    const { patched, aim } = this.comparison;
    const doubt = this.canary && (await this.#refused.repeat(patched, this.canary, aim.numbers, budget));
    if (doubt) this.#stateDoubts.push(doubt);
  }

  /** `befores` are the runs of `compared`, and `afters` of the whole batch. The canary's are last in both. */
  async #judgeBatch(
    batch: Attempt[],
    compared: Attempt[],
    befores: FedOutcome[],
    afters: FedOutcome[],
  ): Promise<CheckOutcome | undefined> {
    const { explorer, unpatched, patched, prober, derived } = this.comparison;
    this.tries += batch.length;

    const faults: (Tried & { result: ProbeResult })[] = [];
    const changed: (Tried & { before: FedOutcome })[] = [];
    const cured: Tried[] = [];
    for (const [at, attempt] of batch.entries()) {
      const { data, how, standing } = attempt;
      const after = afters[at] as FedOutcome;
      const before = befores[compared.indexOf(attempt)];
      const isFault = this.faults.isFault(after);
      const presumed = attempt.result ?? (isFault ? "flaw" : "other");
      const result = before ? await prober.sort(data, before) : presumed;
      const tried = { data, how, isWellFormed: standing === "valid" && result === "accepted", after };
      this.reached.add(after.hits);
      const cost = patched.costOf(data, after) + (before ? unpatched.costOf(data, before) : 0);
      const wasHarmless = !!before && (result === "accepted" || result === "refused");
      const isChanged = wasHarmless && !isFault && hasChanged(before, after, derived);
      explorer.learn(attempt, { result, guide: after, isChanged, cost });
      const ranWrittenCode = explorer.writtenPathOf(after.hits) !== "";
      if (result === "refused" && ranWrittenCode) this.#refused.add(data, explorer.pathOf(after.hits));
      this.#canSucceedInPatch ||= ranWrittenCode && !isFault && isAccepted(after, derived);
      if (isFault) faults.push({ ...tried, result });
      else if (result === "flaw") cured.push(tried);
      else if (isChanged) changed.push({ ...tried, before });
      else if (wasHarmless && result === "accepted") {
        if (this.#reachesPatch(after)) this.#unchangedInFunctions++;
        if (ranWrittenCode) this.#unchangedInBranches++;
      }
    }
    await this.#watchState(befores.at(-1), afters.at(-1));
    await this.differences.add(changed);
    await this.cures.add(cured);
    return this.faults.judge(faults);
  }

  #reachesPatch({ hits }: FedOutcome): boolean {
    const { aim, explorer } = this.comparison;
    return aim.functions.length === 0 || explorer.pathOf(hits) !== "";
  }

  /** Starts both processes again if they no longer answer as new ones do. If only the patched one does not, the patch keeps state. */
  async #watchState(before: FedOutcome | undefined, after: FedOutcome | undefined): Promise<void> {
    const { unpatched, patched } = this.comparison;
    const { canary } = this;
    if (!canary || !before || !after) return;
    const isUnpatchedSteady = isSame(before, canary.before);
    if (isUnpatchedSteady && isSame(after, canary.after)) return;
    const doubt =
      isUnpatchedSteady && (await stateDoubt(patched, { data: canary.data, how: "accepted before" }, after));
    if (doubt) {
      this.#stateDoubts.push(doubt);
      this.canary = undefined;
    }
    const [fresh] = await Promise.all([unpatched.runOne(canary.data, true), patched.runOne(canary.data, true)]);
    // A result that holds the time, say, is never steady.
    if (!isSame(fresh, canary.before)) this.canary = undefined;
  }
}
