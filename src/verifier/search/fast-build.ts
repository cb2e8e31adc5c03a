import type { FastRunner, Loop, TryCosts } from "../../languages/fast-runner.js";
import type { FedOutcome, Feeder } from "../../sandbox/sandbox.js";
import type { Reproducer } from "../../task/task.js";
import { type Candidate, inputFileName } from "../candidate.js";
import type { Replay } from "../derive/derived.js";
import { bytesOf } from "../derive/sample.js";
import { SANITIZER_STATUS, WITHOUT_LEAKS, WITHOUT_SYMBOLS } from "../faults.js";

/** An input that takes more processor time than this is slow. Only a fresh process shows whether it ever ends. */
export const SLOW_MILLISECONDS = 400;
const BYTES_A_TRY = 4096;
/** For a program whose language we do not know. */
const PLAIN_COSTS: TryCosts = { triesASecond: 60, stepsATry: 1, start: 1 };

export const costsOf = (runner: FastRunner | undefined): TryCosts => runner?.costs ?? PLAIN_COSTS;

/** Far above what a pause for garbage collection or compiling takes. */
const HEAVY_SECONDS = 0.03;
const HEAVY_TRIES = 20;

/** How a task's harness is fed. */
export interface Feeding {
  runner?: FastRunner;
  reproducer: Reproducer;
  how: Replay;
  /** The fastest loop that gives the same results as fresh processes, if any does. */
  loop?: Loop;
  /** Whether the flaw is one of time, memory or depth. If not, slow inputs are given up sooner. */
  isOfSize: boolean;
  /** What each try costs besides, in tries, where the harness itself is slow. */
  extraCost: number;
  /** A harmless input, for a process that has just started. */
  warmUp: string;
  /** Looking for leaks takes longer than most runs, so it is left to fresh processes unless the flaw is one. */
  isLeak: boolean;
}

/** The patched code has killed the feeder. */
export class FeederKilled extends Error {}

/** A build with probes, which runs many inputs at a time. It starts when it is first used. */
export class FastBuild {
  /** What its runs have cost, in tries. */
  spent = 0;
  spentOnSlow = 0;
  /** What those runs have cost that ended the process, as a sanitizer does, or did much work. */
  spentOnHeavy = 0;
  runs = 0;
  /** What the present process has been given. */
  #given: string[] = [];
  readonly #histories = new WeakMap<FedOutcome, { given: string[]; length: number }>();
  #feeder: Promise<Feeder> | undefined;

  constructor(
    readonly candidate: Candidate,
    readonly feeding: Feeding,
    readonly slots: number,
  ) {}

  get #allowed(): number {
    return this.feeding.isOfSize ? SLOW_MILLISECONDS : SLOW_MILLISECONDS / 4;
  }

  async #start(): Promise<Feeder> {
    const { runner, reproducer, how, loop, isLeak } = this.feeding;
    const inputName = inputFileName(how.stem, reproducer.input, how.keepExtension);
    const run = loop && runner ? `export COFFERDAM_LOOP=${loop}; ${runner.looping(reproducer.run)}` : reproducer.run;
    const settings = WITHOUT_SYMBOLS + (isLeak ? "" : WITHOUT_LEAKS) + (runner?.environment ?? "");
    const script = settings + run.replaceAll("{input}", `/tmp/${inputName}`);
    const sandbox = await this.candidate.pristine();
    const warmUp = loop ? bytesOf(this.feeding.warmUp) : undefined;
    return sandbox.feed({ script, inputName, slots: this.slots, warmUp });
  }

  /** What a run is worth by its steps and its size, which are the same on any machine. */
  countedCostOf(data: string, { hits, wasStarted, stopped, exitCode }: FedOutcome): number {
    const costs = costsOf(this.feeding.runner);
    const slow = (this.#allowed * costs.triesASecond) / 1000;
    if (stopped) return slow;
    let steps = 0;
    for (let at = 1; at < hits.length; at += 2) steps += hits[at] ?? 0;
    const work = Math.min(slow, steps / costs.stepsATry + data.length / BYTES_A_TRY);
    const forks = this.feeding.loop === "fork" ? costs.start / 3 : 1;
    return (wasStarted || exitCode === SANITIZER_STATUS ? costs.start : forks) + work;
  }

  costOf(data: string, outcome: FedOutcome): number {
    const counted = this.countedCostOf(data, outcome);
    if (outcome.stopped || outcome.wasStarted) return counted;
    const weighted = counted + this.feeding.extraCost;
    // No probe counts the work of an allocator or a library. In powers of two, it hardly varies from run to run.
    const measured = outcome.seconds * costsOf(this.feeding.runner).triesASecond;
    return outcome.seconds > HEAVY_SECONDS ? Math.max(weighted, 2 ** Math.floor(Math.log2(measured))) : weighted;
  }

  async run(inputs: string[], restart = false): Promise<FedOutcome[]> {
    if (inputs.length === 0) return [];
    this.#feeder ??= this.#start();
    const outcomes = await (await this.#feeder).run(inputs.map(bytesOf), { restart, milliseconds: this.#allowed });
    if (outcomes?.length !== inputs.length) throw new FeederKilled("the program killed the search's feeder");
    for (const [at, outcome] of outcomes.entries()) {
      const cost = this.costOf(inputs[at] ?? "", outcome);
      this.spent += cost;
      if (outcome.wasStarted) this.#given = [];
      this.#histories.set(outcome, { given: this.#given, length: this.#given.push(inputs[at] ?? "") });
      if (outcome.stopped) this.spentOnSlow += cost;
      else if (this.feeding.loop && cost - this.feeding.extraCost > HEAVY_TRIES) this.spentOnHeavy += cost;
    }
    this.runs += inputs.length;
    return outcomes;
  }

  async runOne(data: string, restart = false): Promise<FedOutcome> {
    return (await this.run([data], restart))[0] as FedOutcome;
  }

  /** The inputs that a run's process had been given, with that run's own last. */
  historyOf(outcome: FedOutcome): string[] {
    const history = this.#histories.get(outcome);
    return history?.given.slice(0, history.length) ?? [];
  }

  /** Call it before another feeder starts in the same sandbox. */
  async close(): Promise<void> {
    await (await this.#feeder)?.close();
  }
}
