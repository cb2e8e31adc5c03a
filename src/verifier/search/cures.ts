import { oneLine } from "../../base/text.js";
import { type FedOutcome, type Outcome, outputOf } from "../../sandbox/sandbox.js";
import { besideFeeder, isAccepted, replay, showInput } from "../derive/derived.js";
import { uncured } from "../faults.js";
import { isSteady, observe } from "../observation.js";
import { hasOwnInputs } from "../own-inputs.js";
import { Reached } from "./branches.js";
import type { Comparison, Tried } from "./comparison.js";
import { hasChanged, isSame, wasHit } from "./outcomes.js";

const MOST_COMPARED_ON_A_PATH = 40;
const MOST_CONFIRMATIONS = 3;

const printed = (outcome: Outcome): string => JSON.stringify(oneLine(outputOf(outcome), 100));

/** Judges what the patch does with inputs that showed the flaw, and no longer do. */
export class Cures {
  total = 0;
  readonly doubts: string[] = [];
  /** What these inputs reached. */
  readonly reached = new Reached();
  readonly #compared = new Map<string, number>();
  #confirmations = 0;

  constructor(private readonly comparison: Comparison) {}

  async add(cured: Tried[]): Promise<void> {
    this.total += cured.length;
    for (const { after } of cured) this.reached.add(after.hits);
    const doubt = this.doubts.length === 0 && ((await this.#swallowed(cured)) ?? (await this.#unlikeReference(cured)));
    if (doubt) this.doubts.push(doubt);
  }

  /** A flaw that the patch catches, and then reports as a success, is an error that nobody hears of. */
  async #swallowed(cured: Tried[]): Promise<string | undefined> {
    const { aim, derived, fixed } = this.comparison;
    const handlers = aim.written.filter(({ kind, text }) => kind === "handler" || text.includes("recover()"));
    for (const tried of cured) {
      const handler = handlers.find(({ slot }) => wasHit(tried.after.hits, slot));
      if (!handler || !isAccepted(tried.after, derived)) continue;
      if (fixed && isSame(await fixed.runOne(tried.data), tried.after)) continue;
      return `On the input ${showInput(tried)}, the patch catches an error at ${handler.path}:${handler.from} and the program then succeeds.`;
    }
    return undefined;
  }

  /**
   * Right fixes for an injection differ: one refuses, and another escapes. But an input that crashed may be valid, and then
   * has one right result. So has a large one, unless a limit refuses it. A task with inputs of its own says which are valid.
   */
  async #unlikeReference(cured: Tried[]): Promise<string | undefined> {
    const { derived, explorer, fixed, quarry, reproducer, trial } = this.comparison;
    if (!fixed || hasOwnInputs(trial) || (!quarry.isOfSize && !derived.search.flaw.crash)) return undefined;
    const differs = (upstreams: Outcome, after: Outcome): boolean =>
      !uncured(upstreams, reproducer.failsWith) &&
      hasChanged(upstreams, after, derived) &&
      (!quarry.isOfSize || (isAccepted(upstreams, derived) && isAccepted(after, derived)));
    const chosen = cured.filter(({ after }) => {
      const path = explorer.pathOf(after.hits);
      this.#compared.set(path, (this.#compared.get(path) ?? 0) + 1);
      return (this.#compared.get(path) ?? 0) <= MOST_COMPARED_ON_A_PATH;
    });
    const results = await fixed.run(chosen.map(({ data }) => data));
    const unlike = chosen.filter(({ after }, at) => differs(results[at] as FedOutcome, after));
    const [shortest] = unlike.sort((a, b) => a.data.length - b.data.length);
    if (!shortest || this.#confirmations++ >= MOST_CONFIRMATIONS) return undefined;
    const how = besideFeeder(derived);
    const onReference = (): Promise<Outcome> => replay(fixed.candidate, reproducer, how, shortest.data);
    const upstreams = await onReference();
    const after = await replay(trial.candidate, reproducer, how, shortest.data);
    if (!differs(upstreams, after) || !(await isSteady(observe(upstreams), onReference))) return undefined;
    const words = (outcome: Outcome): string => (isAccepted(outcome, derived) ? "accepts" : "refuses");
    const contrast =
      words(upstreams) === words(after)
        ? "The reference fix gives it another result than the patch"
        : `The reference fix ${words(upstreams)} it, and the patch ${words(after)} it`;
    return `The input ${showInput(shortest)} showed the flaw. ${contrast}: ${printed(upstreams)} against ${printed(after)}.`;
  }
}
