import type { Material } from "../derive/material.js";
import { Random } from "../derive/random.js";
import { runsOf } from "../derive/sample.js";
import type { ProbeResult, Validity } from "../derive/search.js";
import type { Aim } from "./aim.js";
import { Corpus, type Seed } from "./corpus.js";
import { type GrowingInput, type Mutant, Mutator } from "./mutator.js";
import type { Probe } from "./probes.js";

/** An input to run. */
export interface Attempt extends Mutant {
  standing: Validity;
  /** What it does on the unpatched build, where that is known. */
  result?: ProbeResult;
  /** Set on a few repetitions that may be worth many. */
  growing?: GrowingInput;
}

/** What the search knows of the flaw. */
export interface Quarry {
  reproducer: string;
  triggers: string[];
  /** Whether it is one of time, memory or depth, which only a large input shows. */
  isOfSize: boolean;
  /** Whether an input that shows it is slow on the unpatched build. */
  isSlow: boolean;
}

const BATCH = 96;
/** An input above this size is large. Large ones may use up only a share of the budget. */
const LARGE = 1024;
const LARGE_IN_A_BATCH = 16;
/** Batches of inputs that cost more than this are smaller. */
const CHEAP = 6;
/** Times the usual cost. */
const COSTLY = 40;
const MOST_WASTED = 0.04;
const FEW_TIMES = 7;
const USUAL_SIZES = [20, 70, 300, 1100];
const MOST_WAITING = 2000;

/** Proposes inputs, and learns from what each reached. Its course depends on those results alone. */
export class Explorer {
  readonly corpus: Corpus;
  readonly #random: Random;
  readonly #mutator: Mutator;
  readonly #tried = new Set<string>();
  readonly #watched = new Set<number>();
  readonly #grown = new Set<string>();
  readonly #known: Attempt[];
  readonly #large: (() => Attempt | undefined)[] = [];
  readonly #knownLarge: (() => Attempt)[] = [];
  readonly #sizes: number[];
  readonly #mostBytes: number;
  /** What each kind of change has spent on costly inputs. */
  readonly #wasted = new Map<string, number>();
  #cost = 0;
  #costOfLarge = 0;
  #largeTried = 0;
  /** It moves towards the median. */
  #usualCost = 8;

  /** `known` are tried early, in their order. `probes` are those of the build whose coverage guides it. */
  constructor(
    readonly quarry: Quarry,
    material: Material,
    aim: Aim,
    probes: Probe[],
    known: Attempt[],
    seed: number,
  ) {
    this.#random = new Random(seed);
    this.corpus = new Corpus(this.#random);
    const words = [...aim.words.slice(0, 20), ...material.words];
    const otherInput = (): string | undefined =>
      (this.#random.below(3) ? this.corpus.pickAccepted() : this.corpus.pick())?.data.slice(0, 4 * LARGE);
    this.#mutator = new Mutator(this.#random, { ...material, words }, aim, quarry.triggers, otherInput);
    this.#known = known.toReversed();
    for (const probe of probes) {
      const isWithin = ({ path, from, to }: Probe): boolean =>
        path === probe.path && from <= probe.from && probe.to <= to;
      if (!aim.functions.some(isWithin)) continue;
      this.#watched.add(probe.slot);
      if (probe.kind === "condition") this.#watched.add(probe.slot + 1);
    }
    const most = Math.max(30, ...runsOf(quarry.reproducer).map(({ times }) => times));
    const limits = aim.numbers.filter((number) => number >= FEW_TIMES && number <= 2 ** 26).slice(0, 4);
    const aroundLimits = limits.flatMap((limit) => [limit + 2, limit - 1, limit, limit + 1]);
    this.#sizes = [...(quarry.isOfSize ? [most, 3 * most] : []), ...aroundLimits, ...USUAL_SIZES];
    const forLimits = Math.min(2 ** 26, 8 * Math.max(0, ...limits));
    this.#mostBytes = Math.max(2 ** 16, 8 * quarry.reproducer.length, forLimits);
  }

  /** The input's way through the functions that the patch changed. Empty if it reached none. */
  pathOf(hits: Uint32Array): string {
    let path = "";
    for (let at = 0; at < hits.length; at += 2) {
      const slot = hits[at] ?? 0;
      if (this.#watched.has(slot)) path += String.fromCharCode(slot & 0xffff);
    }
    return path;
  }

  #atSize(growing: GrowingInput, times: number, standing: Validity): Attempt | undefined {
    const each = growing.make(3).bytes - growing.make(2).bytes;
    return times * each > this.#mostBytes ? undefined : { ...growing.make(times), standing };
  }

  #invent(mayBeLarge: boolean): Attempt | undefined {
    const random = this.#random;
    const { isOfSize, isSlow, reproducer } = this.quarry;
    const wantsLarge = mayBeLarge && isOfSize && random.below(2) === 0;
    const parent = wantsLarge ? this.corpus.pickFlawed() : this.corpus.pick();
    const data = parent?.data ?? reproducer;
    if (random.below(isOfSize ? 3 : 10) > 0)
      return { ...this.#mutator.mutate(mayBeLarge ? data : this.#mutator.shortened(data)), standing: "rough" };
    const grown = (random.below(2) ? this.corpus.pickAccepted() : undefined) ?? parent;
    const growing = this.#mutator.grow(grown?.data ?? data);
    if (!growing) return undefined;
    const keepsShape = grown?.result === "accepted" && grown.standing !== "rough" && /wide|deep/.test(growing.how);
    const standing = keepsShape ? "gentle" : "rough";
    // Time that is lost inside a pattern or a library shows on no probe, so such an input is tried at full size.
    if (isSlow && mayBeLarge) return this.#atSize(growing, random.pick(this.#sizes.slice(0, 2)) ?? 0, standing);
    return { ...growing.make(FEW_TIMES), standing, growing };
  }

  /** How many large inputs the next batch may have, for them to stay within their share. */
  #roomForLarge(): number {
    const share = this.quarry.isOfSize ? 0.55 : 0.2;
    if (this.#largeTried === 0) return 2;
    const left = share * this.#cost - this.#costOfLarge;
    return left < 0 ? 0 : Math.min(LARGE_IN_A_BATCH, 1 + Math.floor((left * this.#largeTried) / this.#costOfLarge / 2));
  }

  /** Known inputs take turns with new ones, so that a slow harness still gets some that aim at the patch. */
  #propose(mayBeLarge: boolean): Attempt | undefined {
    const random = this.#random;
    const queue = random.below(2) && this.#knownLarge.length > 0 ? this.#knownLarge : this.#large;
    const waiting = mayBeLarge && random.below(3) > 0 ? queue.shift() : undefined;
    if (waiting) return waiting();
    const known = this.#cost === 0 || random.below(2) ? this.#known.pop() : undefined;
    if (!known || known.bytes <= LARGE || mayBeLarge) return known ?? this.#invent(mayBeLarge);
    this.#knownLarge.push(() => known);
    return undefined;
  }

  /** Empty when nothing new comes to mind. */
  next(): Attempt[] {
    const batch: Attempt[] = [];
    const size = Math.max(BATCH / 6, Math.min(BATCH, Math.floor((BATCH * CHEAP) / this.#usualCost)));
    let roomForLarge = this.#roomForLarge();
    for (let turns = 0; batch.length < size && turns < 20 * BATCH; turns++) {
      const attempt = this.#propose(roomForLarge > 0);
      if (!attempt || this.#tried.has(attempt.data) || attempt.bytes > this.#mostBytes) continue;
      const isLarge = attempt.bytes > LARGE;
      if (isLarge ? roomForLarge === 0 : (this.#wasted.get(attempt.how) ?? 0) > MOST_WASTED * this.#cost) continue;
      if (isLarge) roomForLarge--;
      this.#tried.add(attempt.data);
      batch.push(attempt);
    }
    return batch;
  }

  /** Repetitions that made some code run again and again, in a way not seen before, are tried at every size. */
  #growIfNew({ growing, standing }: Attempt, result: ProbeResult, hits: Uint32Array): void {
    if (!growing || this.#large.length > MOST_WAITING || (result !== "accepted" && !this.quarry.isOfSize)) return;
    let repeated = "";
    let isWatched = false;
    for (let at = 0; at < hits.length; at += 2) {
      if ((hits[at + 1] ?? 0) < FEW_TIMES - 1) continue;
      repeated += String.fromCharCode((hits[at] ?? 0) & 0xffff);
      isWatched ||= this.#watched.has(hits[at] ?? 0);
    }
    const key = `${growing.how} ${result} ${isWatched ? this.pathOf(hits) : ""} ${repeated}`;
    if (this.#grown.has(key) && this.#random.below(20) > 0) return;
    this.#grown.add(key);
    const sizes = [...this.#sizes.slice(0, 3), this.#random.pick(this.#sizes) ?? 0];
    for (const times of result === "accepted" ? sizes : sizes.slice(0, 1)) {
      const place = this.#random.below(isWatched && result === "accepted" ? 8 : this.#large.length + 1);
      this.#large.splice(place, 0, () => this.#atSize(growing, times, standing));
    }
  }

  /** `hits` are those of the guiding build, and `cost` is what all builds spent on the input. */
  learn(attempt: Attempt, result: ProbeResult, hits: Uint32Array, cost: number): Seed {
    const { data, how, standing, bytes } = attempt;
    const seed = { data, how, standing, result };
    this.#cost += cost;
    if (bytes > LARGE) {
      this.#costOfLarge += cost;
      this.#largeTried++;
    }
    // What is made from a costly input is costly too.
    const isCostly = cost > COSTLY * this.#usualCost && !(result === "flaw" && (bytes > LARGE || this.quarry.isSlow));
    if (isCostly && bytes <= LARGE) this.#wasted.set(how, (this.#wasted.get(how) ?? 0) + cost);
    this.#usualCost *= cost > this.#usualCost ? 1.02 : 0.98;
    if (!isCostly && (bytes <= 4 * LARGE || result === "flaw")) this.corpus.add(seed, hits, this.pathOf(hits));
    this.#growIfNew(attempt, result, hits);
    return seed;
  }
}
