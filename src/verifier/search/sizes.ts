import type { Random } from "../derive/random.js";
import { runsOf } from "../derive/sample.js";
import type { ProbeResult, Validity } from "../derive/search.js";
import type { Attempt, GrowingInput, Quarry, Series } from "./attempt.js";
import type { Seed } from "./corpus.js";

// A wrong limit shows only at or near itself. It need not be written in the patch as a number, and it may count the whole
// input and not the part that grows. So wherever two sizes of one input fare differently, the place between is found.

export const FEW_TIMES = 7;
const USUAL_SIZES = [20, 70, 300, 1100];
/** Past what 12, 15 and 16 bits hold, and past the depth of a C program's stack. */
const RARE_SIZES = [5000, 33_000, 66_000, 200_000];
const MOST_LIMITS = 4;
const MOST_WAITING = 2000;
const MOST_NARROWED = 30;
const MOST_NARROWED_ALIKE = 2;

/** Chooses the sizes at which growing inputs are tried. */
export class Sizes {
  readonly mostBytes: number;
  /** The inputs on both sides of each limit that was found. */
  readonly atLimits: Seed[] = [];
  readonly #sizes: number[];
  readonly #waiting: (() => Attempt | undefined)[] = [];
  readonly #between: Attempt[] = [];
  readonly #grown = new Set<string>();
  readonly #narrowed: string[] = [];

  constructor(
    private readonly quarry: Quarry,
    numbers: number[],
    private readonly random: Random,
  ) {
    const most = Math.max(30, ...runsOf(quarry.reproducer).map(({ times }) => times));
    const limits = numbers.filter((number) => number >= FEW_TIMES && number <= 2 ** 26).slice(0, MOST_LIMITS);
    const aroundLimits = limits.flatMap((limit) => [limit + 2, limit - 1, limit, limit + 1]);
    this.#sizes = [...(quarry.isOfSize ? [most, 3 * most] : []), ...aroundLimits, ...USUAL_SIZES];
    const forLimits = Math.min(2 ** 26, 8 * Math.max(0, ...limits));
    this.mostBytes = Math.max(2 ** 18, 8 * quarry.reproducer.length, forLimits);
  }

  #atSize(series: Series, times: number): Attempt | undefined {
    const { input, standing, bytesOfEach } = series;
    return times * bytesOfEach > this.mostBytes
      ? undefined
      : { ...input.make(times), standing, growing: { series, times } };
  }

  /** The first of a series: small, or with `isFullSize` about as large as the reproducer. */
  start(input: GrowingInput, standing: Validity, isFullSize: boolean): Attempt | undefined {
    const times = isFullSize ? (this.random.pick(this.#sizes.slice(0, 2)) ?? 0) : FEW_TIMES;
    const bytesOfEach = input.make(3).bytes - input.make(2).bytes;
    return this.#atSize({ input, bytesOfEach, standing, effects: new Map(), isNarrowed: false }, times);
  }

  /** The next step towards a limit, if it is no larger than this. */
  nextBetween(mostBytes: number): Attempt | undefined {
    const at = this.#between.findIndex(({ bytes }) => bytes <= mostBytes);
    return at < 0 ? undefined : this.#between.splice(at, 1)[0];
  }

  get hasWaiting(): boolean {
    return this.#waiting.length > 0;
  }

  nextWaiting(): Attempt | undefined {
    return this.#waiting.shift()?.();
  }

  /** Repetitions that made some code run again and again, in a way not seen before, are tried at every size. */
  #growIfNew(series: Series, result: ProbeResult, repeated: string, isWatched: boolean): void {
    const { random } = this;
    const isWorthIt = result === "accepted" || result === "flaw" || this.quarry.isOfSize;
    const isByteWise = series.bytesOfEach === 1;
    const key = [series.input.how, isByteWise, result, repeated].join();
    if (!isWorthIt || this.#waiting.length > MOST_WAITING || (this.#grown.has(key) && random.below(20) > 0)) return;
    this.#grown.add(key);
    const chosen = [...this.#sizes.slice(0, 3), random.pick(this.#sizes) ?? 0];
    const rare = isByteWise || isWatched ? [random.pick(RARE_SIZES) ?? 0] : [];
    const sizes = result === "accepted" ? chosen : chosen.slice(0, 1);
    for (const times of [...sizes, ...rare]) {
      const place = random.below(isWatched && result === "accepted" ? 8 : this.#waiting.length + 1);
      this.#waiting.splice(place, 0, () => this.#atSize(series, times));
    }
  }

  #mayNarrow(series: Series, change: string): boolean {
    const key = `${series.input.how} ${change}`;
    const alike = this.#narrowed.filter((other) => other === key).length;
    if (!series.isNarrowed && (this.#narrowed.length >= MOST_NARROWED || alike >= MOST_NARROWED_ALIKE)) return false;
    if (!series.isNarrowed) this.#narrowed.push(key);
    series.isNarrowed = true;
    return true;
  }

  #narrow(series: Series, low: number, high: number): void {
    const [below, above] = [series.effects.get(low), series.effects.get(high)];
    if (!below || !above || below.effect === above.effect) return;
    if (!this.#mayNarrow(series, `${below.effect} ${above.effect}`)) return;
    if (high - low === 1) {
      this.atLimits.push(below.seed, above.seed);
      return;
    }
    const middle = high > 4 * low ? Math.sqrt(low * high) : (low + high) / 2;
    const attempt = this.#atSize(series, Math.floor(middle));
    if (attempt) this.#between.push(attempt);
  }

  /** `effect` says how the input fared, and `repeated` which code it made run again and again. */
  learn(
    { series, times }: NonNullable<Attempt["growing"]>,
    seed: Seed,
    seen: { effect: string; isRefused: boolean; repeated: string; isWatched: boolean },
  ): void {
    if (series.effects.has(times)) return;
    const others = [...series.effects.keys()];
    series.effects.set(times, { effect: seen.effect, seed });
    if (others.length === 0 && times === FEW_TIMES) this.#growIfNew(series, seed.result, seen.repeated, seen.isWatched);
    else if (others.length === 0 && seen.isRefused && this.#narrowed.length < MOST_NARROWED) {
      const small = this.#atSize(series, FEW_TIMES);
      if (small) this.#between.push(small);
    }
    this.#narrow(series, Math.max(...others.filter((other) => other < times)), times);
    this.#narrow(series, times, Math.min(...others.filter((other) => other > times)));
  }
}
