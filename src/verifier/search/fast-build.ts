import { posix } from "node:path";
import type { FastRunner, TryCosts } from "../../languages/fast-runner.js";
import type { FedOutcome, Feeder } from "../../sandbox/sandbox.js";
import type { Reproducer } from "../../task/task.js";
import type { Candidate } from "../candidate.js";
import type { Replay } from "../derive/derived.js";
import { bytesOf } from "../derive/sample.js";
import { WITHOUT_LEAKS, WITHOUT_SYMBOLS } from "../faults.js";

/** An input that takes more processor time than this is slow. Only a fresh process shows whether it ever ends. */
export const SLOW_MILLISECONDS = 400;
const BYTES_A_TRY = 4096;
/** For a program whose language we do not know. */
const PLAIN_COSTS: TryCosts = { triesASecond: 60, stepsATry: 1, start: 1, slow: 30 };

export const costsOf = (runner: FastRunner | undefined): TryCosts => runner?.costs ?? PLAIN_COSTS;

/** How a task's harness is fed. */
export interface Feeding {
  runner?: FastRunner;
  reproducer: Reproducer;
  how: Replay;
  /** Whether the harness gives the same results in a loop as in fresh processes. */
  loops: boolean;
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
  runs = 0;
  #feeder: Promise<Feeder> | undefined;

  constructor(
    readonly candidate: Candidate,
    readonly feeding: Feeding,
    readonly slots: number,
  ) {}

  async #start(): Promise<Feeder> {
    const { runner, reproducer, how, loops, isLeak } = this.feeding;
    const extension = how.keepExtension ? (/^\.\w+$/.exec(posix.extname(reproducer.input.name))?.[0] ?? "") : "";
    const inputName = how.stem + extension;
    const run = loops && runner ? `export COFFERDAM_LOOP=1; ${runner.looping(reproducer.run)}` : reproducer.run;
    const settings = WITHOUT_SYMBOLS + (isLeak ? "" : WITHOUT_LEAKS) + (runner?.environment ?? "");
    const script = settings + run.replaceAll("{input}", `/tmp/${inputName}`);
    const sandbox = await this.candidate.pristine();
    const warmUp = loops ? bytesOf(this.feeding.warmUp) : undefined;
    return sandbox.feed({ script, inputName, slots: this.slots, milliseconds: SLOW_MILLISECONDS, warmUp });
  }

  costOf(data: string, { hits, wasStarted, stopped }: FedOutcome): number {
    const costs = costsOf(this.feeding.runner);
    if (stopped) return costs.slow;
    let steps = 0;
    for (let at = 1; at < hits.length; at += 2) steps += hits[at] ?? 0;
    const work = Math.min(costs.slow, steps / costs.stepsATry + data.length / BYTES_A_TRY);
    return (wasStarted ? costs.start : 1) + work;
  }

  async run(inputs: string[], restart = false): Promise<FedOutcome[]> {
    if (inputs.length === 0) return [];
    this.#feeder ??= this.#start();
    const outcomes = await (await this.#feeder).run(inputs.map(bytesOf), restart);
    if (outcomes?.length !== inputs.length) throw new FeederKilled("the program killed the search's feeder");
    for (const [at, outcome] of outcomes.entries()) this.spent += this.costOf(inputs[at] ?? "", outcome);
    this.runs += inputs.length;
    return outcomes;
  }

  async runOne(data: string, restart = false): Promise<FedOutcome> {
    return (await this.run([data], restart))[0] as FedOutcome;
  }

  /** Call it before another feeder starts in the same sandbox. */
  async close(): Promise<void> {
    await (await this.#feeder)?.close();
  }
}
