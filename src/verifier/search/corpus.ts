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

function featuresOf(hits: Uint32Array): number[] {
  const features: number[] = [];
  for (let at = 0; at < hits.length; at += 2) features.push((hits[at] ?? 0) * BUCKETS + bucketOf(hits[at + 1] ?? 1));
  return features;
}

/** What sets a run apart from others. */
export interface Traits {
  hits: Uint32Array;
  /** Its way through the patched functions. Empty if it did not reach them. */
  path: string;
  shapes: number[];
  isChanged: boolean;
  isThroughPatch: boolean;
}

/** For each feature, the shortest input that has shown it. */
class Coverage {
  readonly #holders = new Map<number, Seed>();
  readonly #held = new Map<Seed, number>();
  #seeds: Seed[] | undefined;

  add(seed: Seed, features: number[]): void {
    for (const feature of features) {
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
  readonly #flawedShapes = new Coverage();
  readonly #acceptedShapes = new Coverage();
  /** Harmless inputs that the patch alters. It may alter one into the flaw. */
  readonly #changedShapes = new Coverage();
  readonly #flawedSample: Sample;
  readonly #validSample: Sample;
  readonly #throughPatch: Sample;
  /** The shortest input for each way through the patched functions. */
  readonly #paths = new Map<string, number>();
  readonly #onPaths: Seed[] = [];

  constructor(private readonly random: Random) {
    this.#flawedSample = new Sample(random);
    this.#validSample = new Sample(random);
    this.#throughPatch = new Sample(random);
  }

  add(seed: Seed, { hits, path, shapes, isChanged, isThroughPatch }: Traits): void {
    const features = featuresOf(hits);
    if (isThroughPatch && seed.result === "accepted") this.#throughPatch.add(seed);
    if (isChanged) this.#changedShapes.add(seed, shapes);
    if (seed.result === "flaw" || seed.result === "nearby") {
      this.#flawed.add(seed, features);
      this.#flawedShapes.add(seed, shapes);
      this.#flawedSample.add(seed);
    } else if (seed.result !== "accepted") this.#others.add(seed, features);
    else if (seed.standing === "rough") {
      this.#accepted.add(seed, features);
      this.#acceptedShapes.add(seed, shapes);
    } else {
      this.#valid.add(seed, features);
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
    const flawed = [this.#flawed.seeds, this.#flawed.seeds, this.#flawedSample.seeds];
    const shapes = [this.#flawedShapes, this.#flawedShapes, this.#acceptedShapes, this.#changedShapes];
    const valid = [this.#valid.seeds, this.#validSample.seeds, this.#throughPatch.seeds];
    const onPaths = [this.#onPaths, this.#onPaths, this.#onPaths];
    const others = [...shapes, this.#accepted, this.#others].map(({ seeds }) => seeds);
    return this.#pickFrom([...flawed, ...valid, ...onPaths, ...others]);
  }

  pickFlawed(): Seed | undefined {
    return this.#pickFrom([this.#flawed.seeds, this.#flawedSample.seeds]);
  }

  pickAccepted(): Seed | undefined {
    const pools = [this.#valid, this.#validSample, this.#accepted, this.#acceptedShapes, this.#throughPatch];
    return this.#pickFrom(pools.map(({ seeds }) => seeds));
  }

  /** By pool, the most useful to a later search first. */
  pools(): Seed[][] {
    const kept = [this.#flawed, this.#valid, this.#flawedSample, this.#validSample, this.#accepted, this.#others];
    const shapes = [this.#flawedShapes, this.#acceptedShapes, this.#throughPatch];
    return [this.#onPaths, ...[...kept, ...shapes].map(({ seeds }) => seeds)];
  }
}
