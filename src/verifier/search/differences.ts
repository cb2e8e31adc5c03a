import type { FedOutcome, Outcome } from "../../sandbox/sandbox.js";
import { type DerivedInput, isAccepted, replay } from "../derive/derived.js";
import { interleave } from "../derive/random.js";
import { uncured } from "../faults.js";
import { isSteady, observe } from "../observation.js";
import { type Difference, sameShape } from "../questions.js";
import type { Comparison, Tried } from "./comparison.js";
import { isFairLimit, isNearMiss, noteOnSize } from "./excuses.js";
import { hasChanged, isSame } from "./outcomes.js";
import { shrink } from "./shrink.js";
import { stateDoubt } from "./state.js";

const MOST_KEPT_OF_A_KIND = 6;
const LARGE = 200;
const LONGEST_FOR_STATE = 1000;
const MOST_KINDS = 200;
const MOST_EXAMINED = 80;
const REPEATS = 5;
const REPEATS_IN_ONE_PROCESS = 24;
const MOST_REPLAYS = 3;
const MOST_SHRUNK = 12;
export const MOST_QUESTIONS = 3;

/** Judges the inputs that were harmless, and that the patch gives another result. */
export class Differences {
  total = 0;
  readonly doubts: string[] = [];
  /** An input whose result varies on the unpatched build. */
  unsteady: DerivedInput | undefined;
  #replays = 0;
  readonly #byKind = new Map<string, Tried[]>();

  constructor(private readonly comparison: Comparison) {}

  /** What the patch does with the input, and by which way through its code. */
  #effectOf(after: FedOutcome): string {
    return `${isAccepted(after, this.comparison.derived)} ${this.comparison.explorer.pathOf(after.hits)}`;
  }

  /** Those that the reference fix leaves as they were. A right patch may change the others too, in its own way. */
  async #notChangedByReference<T extends { data: string; before: FedOutcome }>(changed: T[]): Promise<T[]> {
    const { fixed, derived } = this.comparison;
    const results = await fixed?.run(changed.map(({ data }) => data));
    return changed.filter(({ before }, at) => !results || !hasChanged(before, results[at] as FedOutcome, derived));
  }

  #keep(tried: Tried): void {
    const isLarge = tried.data.length > LARGE;
    const kind = [tried.isWellFormed, isLarge && tried.how, this.#effectOf(tried.after)].join();
    const kept = this.#byKind.get(kind) ?? [];
    if (kept.length === 0 && this.#byKind.size >= MOST_KINDS) return;
    const others = kept.filter(({ how }) => how !== tried.how);
    const shortest = [...kept.filter(({ how }) => how === tried.how), tried].sort(byLength).slice(0, 2);
    this.#byKind.set(kind, [...others, ...shortest].sort(byLength).slice(0, MOST_KEPT_OF_A_KIND));
  }

  async add(changed: (Tried & { before: FedOutcome })[]): Promise<void> {
    const unexplained = await this.#notChangedByReference(changed);
    this.total += unexplained.length;
    for (const tried of unexplained) this.#keep(tried);
  }

  /** Adds inputs that changed in fresh processes. Returns those that do not change here. */
  async addKnown(inputs: DerivedInput[]): Promise<DerivedInput[]> {
    const afters = await this.changesIn(inputs.map(({ data }) => data));
    for (const [at, { data, how }] of inputs.entries()) {
      const after = afters[at];
      if (after) this.#keep({ data, how, isWellFormed: false, after });
    }
    return inputs.filter((_, at) => !afters[at]);
  }

  /** For each input, its run on the patched build if it is such a difference. */
  async changesIn(inputs: string[]): Promise<(FedOutcome | undefined)[]> {
    const { unpatched, patched, reproducer, derived } = this.comparison;
    const [befores, afters] = await Promise.all([unpatched.run(inputs), patched.run(inputs)]);
    const runs = inputs.map((data, at) => ({
      data,
      before: befores[at] as FedOutcome,
      after: afters[at] as FedOutcome,
    }));
    const isClean = (outcome: FedOutcome): boolean => !uncured(outcome, reproducer.failsWith);
    const changed = runs.filter(
      ({ before, after }) => hasChanged(before, after, derived) && isClean(before) && isClean(after),
    );
    const unexplained = await this.#notChangedByReference(changed);
    return runs.map((run) => (unexplained.includes(run) ? run.after : undefined));
  }

  /** Undefined if fresh processes do not show it, or if the unpatched build's own result varies. */
  async confirm(data: string): Promise<Difference | undefined> {
    const { trial, reproducer, derived } = this.comparison;
    const onUnpatched = (): Promise<Outcome> => replay(trial.unpatched, reproducer, derived, data);
    // In this order, so that a clock in the output cannot move unnoticed.
    const before = await onUnpatched();
    const after = await replay(trial.candidate, reproducer, derived, data);
    if (uncured(before, reproducer.failsWith) || !hasChanged(before, after, derived)) return undefined;
    if (await isSteady(observe(before), onUnpatched, REPEATS)) return { data, before, after };
    this.unsteady ??= { data, how: "changed" };
    return undefined;
  }

  /** For a difference that does not show a second time. */
  async #lookForState(tried: Tried): Promise<void> {
    // How deep a runtime can recurse depends on what it has compiled so far.
    if (tried.data.length > LONGEST_FOR_STATE) return;
    if (this.doubts.length > 0 || this.#replays++ >= MOST_REPLAYS) return;
    const { patched, unpatched } = this.comparison;
    const [first, ...others] = await unpatched.run(Array.from({ length: REPEATS_IN_ONE_PROCESS }, () => tried.data));
    if (first && others.some((other) => !isSame(first, other))) {
      this.unsteady ??= tried;
      return;
    }
    const doubt = await stateDoubt(patched, tried, tried.after);
    if (doubt) this.doubts.push(doubt);
  }

  async #shrunk(tried: Tried): Promise<string> {
    const { derived } = this.comparison;
    const wasAccepted = isAccepted(tried.after, derived);
    const holds = async (inputs: string[]): Promise<boolean[]> =>
      (await this.changesIn(inputs)).map((after) => !!after && isAccepted(after, derived) === wasAccepted);
    return shrink(tried.data, holds, tried.isWellFormed);
  }

  /** The differences that nothing explains: shrunk, each of another shape, and the likeliest to be valid first. */
  async open(isAllowed: (data: string, isWellFormed: boolean) => boolean): Promise<Difference[]> {
    const kinds = [...this.#byKind.values()].sort(([a], [b]) => (a?.data.length ?? 0) - (b?.data.length ?? 0));
    const [wellFormed = [], others = []] = [true, false].map((wanted) =>
      interleave(kinds.filter(([first]) => first?.isWellFormed === wanted)),
    );
    const open: Difference[] = [];
    let shrunk = 0;
    for (const tried of interleave([wellFormed, others]).slice(0, MOST_EXAMINED)) {
      if (this.unsteady && shrunk >= MOST_QUESTIONS) break;
      if (open.length >= MOST_QUESTIONS || (shrunk >= MOST_SHRUNK && open.length > 0)) break;
      if (isAllowed(tried.data, tried.isWellFormed)) continue;
      if (!(await this.changesIn([tried.data]))[0]) {
        await this.#lookForState(tried);
        continue;
      }
      if ((await isFairLimit(this.comparison, this, tried)) || (await isNearMiss(this.comparison, this, tried)))
        continue;
      shrunk++;
      const data = await this.#shrunk(tried);
      if (isAllowed(data, tried.isWellFormed) || open.some((other) => asksTheSame(other.data, data))) continue;
      const difference =
        (await this.confirm(data)) ?? (data === tried.data ? undefined : await this.confirm(tried.data));
      if (difference) open.push({ ...difference, note: await noteOnSize(this.comparison, difference.data) });
    }
    return open;
  }
}

/** Three questions that differ only in their words would tell a reviewer no more than one. */
const asksTheSame = (a: string, b: string): boolean =>
  sameShape(a.replace(/[a-z_]+/gi, "a"), b.replace(/[a-z_]+/gi, "a"));

const byLength = (a: Tried, b: Tried): number => a.data.length - b.data.length;
