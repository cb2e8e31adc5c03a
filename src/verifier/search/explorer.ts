import type { FedOutcome } from "../../sandbox/sandbox.js";
import type { Material } from "../derive/material.js";
import { Random } from "../derive/random.js";
import type { ProbeResult } from "../derive/search.js";
import type { Aim } from "./aim.js";
import type { Attempt, Quarry } from "./attempt.js";
import { Corpus, type Seed } from "./corpus.js";
import { Edits } from "./edits.js";
import { type Hints, joined } from "./hints.js";
import { Mutator } from "./mutator.js";
import type { Probe } from "./probes.js";
import { Shapes, sizeShapeOf } from "./shapes.js";
import { FEW_TIMES, Sizes } from "./sizes.js";

/** What an input did. */
export interface Lesson {
  result: ProbeResult;
  /** Its run on the build that guides the search. */
  guide: Pick<FedOutcome, "hits" | "exitCode" | "stdout">;
  /** Whether it was harmless, and that build gives it another result. */
  isChanged?: boolean;
  /** What all builds spent on it. */
  cost: number;
}

/** What the build that guides a search was made from. */
export interface Guidance {
  aim: Aim;
  probes: Probe[];
  /** From the harness, and from the reference fix. */
  otherHints: Hints;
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
const LONGEST_OUTPUT = 300;

/** The slots that were hit at least `fewest` times, as a key. With `among`, only those. */
function slotsIn(hits: Uint32Array, among?: Set<number>, fewest = 1): string {
  let slots = "";
  for (let at = 0; at < hits.length; at += 2) {
    const slot = hits[at] ?? 0;
    if ((hits[at + 1] ?? 0) >= fewest && (among?.has(slot) ?? true)) slots += String.fromCharCode(slot & 0xffff);
  }
  return slots;
}

/** Proposes inputs, and learns from what each reached. Its course depends on those results alone. */
export class Explorer {
  readonly corpus: Corpus;
  readonly sizes: Sizes;
  readonly #random: Random;
  readonly #mutator: Mutator;
  readonly #tried = new Set<string>();
  readonly #watched: Set<number>;
  readonly #written: Set<number>;
  readonly #known: Attempt[];
  readonly #knownLarge: Attempt[] = [];
  readonly #shapes: Shapes;
  /** What each kind of change has spent on costly inputs. */
  readonly #wasted = new Map<string, number>();
  #cost = 0;
  #costOfLarge = 0;
  #largeTried = 0;
  /** It moves towards the median. */
  #usualCost = 8;

  /** `known` are tried early, in their order. */
  constructor(
    readonly quarry: Quarry,
    material: Material,
    { aim, probes, otherHints }: Guidance,
    known: Attempt[],
    seed: number,
  ) {
    this.#random = new Random(seed);
    this.corpus = new Corpus(this.#random);
    const hints = joined(aim, otherHints);
    const words = [...aim.words.slice(0, 20), ...material.words];
    const otherInput = (): string | undefined =>
      (this.#random.below(3) ? this.corpus.pickAccepted() : this.corpus.pick())?.data.slice(0, 4 * LARGE);
    const edits = new Edits(this.#random, { ...material, words }, hints, quarry, otherInput);
    this.#mutator = new Mutator(this.#random, { ...material, words }, hints, edits);
    this.#shapes = new Shapes(edits.pieces);
    this.sizes = new Sizes(quarry, hints.numbers, this.#random);
    this.#known = known.toReversed();
    const slotsOf = ({ kind, slot }: Probe): number[] => (kind === "condition" ? [slot, slot + 1] : [slot]);
    const isInChangedFunction = (probe: Probe): boolean =>
      aim.functions.some(({ path, from, to }) => path === probe.path && from <= probe.from && probe.to <= to);
    this.#watched = new Set(probes.filter(isInChangedFunction).flatMap(slotsOf));
    this.#written = new Set(aim.written.flatMap(slotsOf));
  }

  /** The input's way through the functions that the patch changed. Empty if it reached none. */
  pathOf(hits: Uint32Array): string {
    return slotsIn(hits, this.#watched);
  }

  /** Its way through the branches that the patch wrote. */
  writtenPathOf(hits: Uint32Array): string {
    return slotsIn(hits, this.#written);
  }

  #invent(mayBeLarge: boolean): Attempt | undefined {
    const random = this.#random;
    const { isOfSize, isSlow, reproducer } = this.quarry;
    const wantsLarge = mayBeLarge && isOfSize && random.below(2) === 0;
    const parent = wantsLarge ? this.corpus.pickFlawed() : this.corpus.pick();
    const data = parent?.data ?? reproducer;
    if (random.below(isOfSize ? 3 : 10) > 0) {
      const mutant = this.#mutator.mutate(mayBeLarge ? data : this.#mutator.shortened(data));
      return { ...mutant, standing: "rough", isFromFlawed: (parent?.result ?? "flaw") === "flaw" };
    }
    const grown = (random.below(2) ? this.corpus.pickAccepted() : undefined) ?? parent;
    const growing = this.#mutator.grow(grown?.data ?? data);
    if (!growing) return undefined;
    const keepsShape = grown?.result === "accepted" && grown.standing !== "rough" && /wide|deep/.test(growing.how);
    // Time that is lost inside a pattern or a library shows on no probe, so such an input is tried at full size.
    return this.sizes.start(growing, keepsShape ? "gentle" : "rough", isSlow && mayBeLarge);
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
    const between = this.sizes.nextBetween(mayBeLarge && random.below(2) ? Infinity : LARGE);
    if (between) return between;
    if (mayBeLarge && random.below(3) > 0) {
      if (random.below(2) && this.#knownLarge.length > 0) return this.#knownLarge.shift();
      if (this.sizes.hasWaiting) return this.sizes.nextWaiting();
    }
    const known = this.#cost === 0 || random.below(2) ? this.#known.pop() : undefined;
    if (!known || known.bytes <= LARGE || mayBeLarge) return known ?? this.#invent(mayBeLarge);
    this.#knownLarge.push(known);
    return undefined;
  }

  /** Empty when nothing new comes to mind. */
  next(): Attempt[] {
    const batch: Attempt[] = [];
    const size = Math.max(BATCH / 6, Math.min(BATCH, Math.floor((BATCH * CHEAP) / this.#usualCost)));
    let roomForLarge = this.#roomForLarge();
    for (let turns = 0; batch.length < size && turns < 20 * BATCH; turns++) {
      const attempt = this.#propose(roomForLarge > 0);
      if (!attempt || this.#tried.has(attempt.data) || attempt.bytes > this.sizes.mostBytes) continue;
      const isLarge = attempt.bytes > LARGE;
      if (isLarge ? roomForLarge === 0 : (this.#wasted.get(attempt.how) ?? 0) > MOST_WASTED * this.#cost) continue;
      if (isLarge) roomForLarge--;
      this.#tried.add(attempt.data);
      batch.push(attempt);
    }
    return batch;
  }

  #learnSize(growing: NonNullable<Attempt["growing"]>, seed: Seed, { guide }: Lesson): void {
    const { hits, exitCode } = guide;
    // Where size is the flaw, it starts by degrees and is costly to run.
    const effect = [this.quarry.isOfSize ? "" : seed.result, exitCode === 0, this.writtenPathOf(hits)].join();
    const isWatched = slotsIn(hits, this.#watched, FEW_TIMES - 1) !== "";
    const repeated = (isWatched ? this.pathOf(hits) : "") + slotsIn(hits, undefined, FEW_TIMES - 1);
    this.sizes.learn(growing, seed, { effect, isRefused: !!exitCode, repeated, isWatched });
  }

  #shapesOf(data: string, { guide }: Lesson): number[] {
    const printed = guide.exitCode === 0 ? guide.stdout.toString("latin1", 0, LONGEST_OUTPUT) : "";
    const ofInput = this.#shapes.of(data, Number(guide.exitCode === 0));
    return ofInput.length > 0 ? [...ofInput, ...this.#shapes.of(printed, 2)] : [];
  }

  learn(attempt: Attempt, lesson: Lesson): Seed {
    const { result, cost, guide, isChanged = false } = lesson;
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
    const path = this.pathOf(guide.hits);
    if (!isCostly && (bytes <= (path ? 32 : 4) * LARGE || result === "flaw")) {
      const isOfInterest = result === "flaw" || isChanged || (result === "accepted" && (!!path || !this.#watched.size));
      const shapes = isOfInterest ? [...sizeShapeOf(bytes), ...this.#shapesOf(data, lesson)] : [];
      const isThroughPatch = (this.#written.size > 0 ? this.writtenPathOf(guide.hits) : path) !== "";
      this.corpus.add(seed, { hits: guide.hits, path, shapes, isChanged, isThroughPatch });
    }
    if (attempt.growing) this.#learnSize(attempt.growing, seed, lesson);
    return seed;
  }
}
