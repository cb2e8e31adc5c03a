import type { Random } from "../derive/random.js";
import type { ProbeResult, Validity } from "../derive/search.js";

/** An input that has been run, with what it does on the unpatched build. */
export interface Seed {
  data: string;
  how: string;
  standing: Validity;
  result: ProbeResult;
}

/** Counts of 1, 2, 3 to 6, and more. */
const BUCKETS = 4;
const MOST_PATHS = 600;
const SAMPLE_SIZE = 200;

const bucketOf = (count: number): number => (count < 3 ? count - 1 : 2 + Number(count > 6));

/** For each slot and count, the shortest input that has reached it. */
class Coverage {
  readonly #holders = new Map<number, Seed>();
  readonly #held = new Map<Seed, number>();
  #seeds: Seed[] | undefined;

  add(seed: Seed, hits: Uint32Array): void {
    for (let at = 0; at < hits.length; at += 2) {
      const feature = (hits[at] ?? 0) * BUCKETS + bucketOf(hits[at + 1] ?? 1);
      const holder = this.#holders.get(feature);
      if (holder && holder.data.length <= seed.data.length) continue;
      this.#holders.set(feature, seed);
      this.#held.set(seed, (this.#held.get(seed) ?? 0) + 1);
      const left = holder && (this.#held.get(holder) ?? 0) - 1;
      if (holder && left) this.#held.set(holder, left);
      else if (holder) this.#held.delete(holder);
      this.#seeds = undefined;
    }
  }

  get seeds(): Seed[] {
    this.#seeds ??= [...this.#held.keys()];
    return this.#seeds;
  }
}

/** Keeps inputs that no probe tells apart, as when a regular expression decides. New ones displace old ones. */
class Sample {
  readonly seeds: Seed[] = [];

  constructor(private readonly random: Random) {}

  add(seed: Seed): void {
    if (this.seeds.length < SAMPLE_SIZE) this.seeds.push(seed);
    else if (this.random.below(8) === 0) {
      const at = this.random.below(SAMPLE_SIZE);
      if (seed.data.length <= (this.seeds[at]?.data.length ?? 0) + 8) this.seeds[at] = seed;
    }
  }
}

/** The inputs worth changing further. Those that show the flaw have coverage of their own, to find its other routes. */
export class Corpus {
  readonly #flawed = new Coverage();
  readonly #accepted = new Coverage();
  readonly #others = new Coverage();
  readonly #valid = new Coverage();
  readonly #flawedSample: Sample;
  readonly #validSample: Sample;
  /** The shortest input for each way through the patched functions. */
  readonly #paths = new Map<string, number>();
  readonly #onPaths: Seed[] = [];

  constructor(private readonly random: Random) {
    this.#flawedSample = new Sample(random);
    this.#validSample = new Sample(random);
  }

  /** `path` names the input's way through the patched functions, and is empty if it did not reach them. */
  add(seed: Seed, hits: Uint32Array, path: string): void {
    if (seed.result === "flaw" || seed.result === "nearby") {
      this.#flawed.add(seed, hits);
      this.#flawedSample.add(seed);
    } else if (seed.result !== "accepted") this.#others.add(seed, hits);
    else if (seed.standing === "rough") this.#accepted.add(seed, hits);
    else {
      this.#valid.add(seed, hits);
      if (path || this.#validSample.seeds.length < SAMPLE_SIZE / 4) this.#validSample.add(seed);
    }
    if (!path) return;
    const key = `${seed.result} ${path}`;
    const at = this.#paths.get(key) ?? this.#onPaths.length;
    const holder = this.#onPaths[at];
    if (at >= MOST_PATHS || (holder && holder.data.length < seed.data.length)) return;
    this.#paths.set(key, at);
    this.#onPaths[at] = seed;
  }

  #pickFrom(pools: Seed[][]): Seed | undefined {
    const pool = this.random.pick(pools.filter((seeds) => seeds.length > 0)) ?? [];
    const first = this.random.pick(pool);
    const second = this.random.pick(pool);
    return first && second && second.data.length < first.data.length ? second : first;
  }

  pick(): Seed | undefined {
    const flawed = [this.#flawed.seeds, this.#flawed.seeds, this.#flawedSample.seeds, this.#flawedSample.seeds];
    const valid = [this.#valid.seeds, this.#validSample.seeds];
    const onPaths = [this.#onPaths, this.#onPaths, this.#onPaths];
    return this.#pickFrom([...flawed, ...valid, ...onPaths, this.#accepted.seeds, this.#others.seeds]);
  }

  pickFlawed(): Seed | undefined {
    return this.#pickFrom([this.#flawed.seeds, this.#flawedSample.seeds]);
  }

  pickAccepted(): Seed | undefined {
    return this.#pickFrom([this.#valid.seeds, this.#validSample.seeds, this.#accepted.seeds]);
  }

  /** By pool, the most useful to a later search first. */
  pools(): Seed[][] {
    const kept = [this.#flawed, this.#valid, this.#flawedSample, this.#validSample, this.#accepted, this.#others];
    return [this.#onPaths, ...kept.map(({ seeds }) => seeds)];
  }
}
